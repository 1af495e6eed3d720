//! `demo`: a small repository with a flawed branch, really reviewed.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{Context, INCOMPLETE, PASSED, review};
use crate::git::Repository;
use crate::report::{Format, Gate};

const BASE: [(&str, &str); 4] = [
    (
        "shop/prices.py",
        "def total(items):\n    return sum(item.price * item.count for item in items)\n\n\n\
         def format_price(cents):\n    return f\"${cents / 100:.2f}\"\n",
    ),
    (
        "shop/receipt.py",
        "from shop.prices import format_price, total\n\n\ndef receipt(items):\n    \
         return f\"Total: {format_price(total(items))}\"\n",
    ),
    (
        "web/cart.test.js",
        "test('an empty cart costs nothing', () => {\n  expect(total([])).toBe(0);\n});\n",
    ),
    ("web/rates.json", "{\n  \"vat\": 0.2\n}\n"),
];

/// The checks find four of its flaws. The discount's two need a model.
const BRANCH: [(&str, &str); 3] = [
    (
        "shop/prices.py",
        "def total(items):\n    return sum(item.price * item.count for item in items)\n\n\n\
         def discounted(items, percent):\n    \"\"\"The total less `percent`, and the average price of an item.\"\"\"\n    \
         due = total(items) * percent / 100\n    breakpoint()\n    return due, due / len(items)\n\n\n\
         def as_money(cents):\n    return f\"${cents / 100:.2f}\"\n",
    ),
    (
        "web/cart.test.js",
        "test('an empty cart costs nothing', () => {\n  expect(total([])).toBe(0);\n});\n\n\
         test.only('a discount lowers the total', () => {\n  expect(total(cart, 50)).toBe(5);\n});\n",
    ),
    ("web/rates.json", "{\n  \"vat\": 0.2\n  \"discount\": 10\n}\n"),
];

fn create(dir: &Path) -> Result<()> {
    let write = |files: &[(&str, &str)]| {
        files.iter().try_for_each(|(path, text)| {
            crate::workspace::replace_file(&dir.join(path), text.as_bytes())
        })
    };
    write(&BASE)?;
    Repository::create(dir, "Add the shop")?;
    Repository::run_in(dir, &["checkout", "--quiet", "-b", "discounts"])?;
    write(&BRANCH)
}

pub async fn demo(context: &Context, place: Option<PathBuf>) -> Result<u8> {
    let dir = match place {
        Some(dir) => std::path::absolute(dir)?,
        None => tempfile::Builder::new().prefix("sidelong-demo-").tempdir()?.keep(),
    };
    ensure!(
        dir.read_dir().map_or(!dir.exists(), |mut it| it.next().is_none()),
        "{} is not an empty folder",
        dir.display()
    );
    create(&dir)?;
    let context = Context { dir: dir.clone(), ..context.clone() };
    let (changeset, report) = review::run(&context, &context.changeset()?, false).await?;
    review::print(&context, &report, &Gate::default(), Format::Text);
    let model = if changeset.view.has_model() {
        ""
    } else {
        "\nIt has two more flaws that only a model finds: run `sidelong init`, then `sidelong review` there."
    };
    context.terminal.note(&format!("\nThe repository is in {}. Open it in your editor, or try `sidelong fix --all` there.{model}", dir.display()));
    // Findings are the point here, so they are no failure.
    Ok(if report.failures.is_empty() { PASSED } else { INCOMPLETE })
}
