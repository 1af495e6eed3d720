//! `.sidelong/suppressions.toml`: the findings that a team has dismissed for good.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, value};

use crate::agent::Files;
use crate::finding::{Anchor, Finding, Severity, Side};
use crate::git::Repository;
use crate::store::Dismissal;
use crate::text::{RepoPath, Source, encoding};
use crate::workspace::write_file;

const FILE: &str = ".sidelong/suppressions.toml";
const HEADER: &str =
    "# Findings that this team has dismissed. A later one in other words matches too.\n";

#[derive(Deserialize)]
struct Written {
    path: RepoPath,
    title: String,
    #[serde(default)]
    id: String,
    #[serde(default)]
    symbol: String,
    #[serde(default)]
    category: String,
    #[serde(default)]
    lens: String,
    #[serde(default)]
    detail: String,
    quote: Option<String>,
    side: Option<Side>,
    reason: Option<String>,
}

fn read_entry(table: &Table) -> Result<Dismissal> {
    let Written { path, title, id, symbol, category, lens, detail, quote, side, reason } =
        toml::from_str(&table.to_string())
            .map_err(|error| anyhow::anyhow!("{}", error.message()))?;
    let anchor = quote.map(|quote| Anchor { quote, place: Default::default() });
    let finding = Finding {
        id,
        symbol,
        anchor,
        lens,
        side: side.unwrap_or(Side::New),
        ..Finding::new(&path, Severity::Low, &category.to_lowercase(), title, detail)
    };
    Ok(Dismissal { finding, reason })
}

fn parse(text: &str) -> Result<DocumentMut> {
    let document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        anyhow::Error::msg(crate::text::toml_fault(FILE, text, error.span(), error.message()))
    })?;
    let is_known = |(key, item): (&str, &Item)| key == "finding" && item.is_array_of_tables();
    ensure!(document.iter().all(is_known), "{FILE} may hold only [[finding]] tables");
    Ok(document)
}

/// What cannot be read hides nothing, and gets a warning.
pub fn load(files: &Files, warnings: &mut Vec<String>) -> Vec<Dismissal> {
    let text = files.find("", FILE).and_then(|path| files.read(&path)).unwrap_or_default();
    let document = parse(text.as_str()).unwrap_or_else(|error| {
        warnings.push(format!("No finding is suppressed: {error}"));
        DocumentMut::new()
    });
    let tables = document.get("finding").and_then(Item::as_array_of_tables).into_iter().flatten();
    let entries = tables.zip(1..).map(|(table, number)| {
        read_entry(table)
            .map_err(|error| warnings.push(format!("Ignoring entry {number} of {FILE}: {error}")))
    });
    entries.flatten().collect()
}

/// Removes the entries that match and adds one, keeping comments. Returns how many it removed.
pub fn change(
    repository: &Repository,
    remove: impl Fn(&Dismissal) -> bool,
    add: Option<&Dismissal>,
) -> Result<usize> {
    let path = RepoPath::new(FILE).context("a fixed path")?;
    let file = path.under(repository.root());
    let raw = match std::fs::read(&file) {
        Ok(bytes) => {
            encoding::decode(&bytes).with_context(|| format!("{FILE} is not a text file"))?
        }
        Err(_) if !file.exists() => String::new(),
        Err(error) => return Err(error).with_context(|| format!("cannot read {FILE}")),
    };
    let mut document = match parse(Source::new(&raw).as_str()) {
        Err(_) if add.is_none() => return Ok(0),
        document => document?,
    };
    let item = document.entry("finding").or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
    let tables = item.as_array_of_tables_mut().context("checked when parsed")?;
    let before = tables.len();
    let is_removed = |table: &Table| read_entry(table).is_ok_and(|entry| remove(&entry));
    // What people wrote above an entry stays above the one that takes its place.
    let comment =
        tables.iter().find(|it| is_removed(it)).and_then(|it| it.decor().prefix().cloned());
    tables.retain(|table| !is_removed(table));
    let removed = before - tables.len();
    if let Some(entry) = add {
        let mut table = table_of(entry);
        let plain = if tables.is_empty() { format!("{HEADER}\n") } else { "\n".into() };
        table.decor_mut().set_prefix(comment.unwrap_or(plain.into()));
        tables.push(table);
    }
    if removed > 0 || add.is_some() {
        let text = document.to_string().replace('\n', encoding::line_ending(&raw));
        match text.trim().is_empty() {
            true => std::fs::remove_file(file).with_context(|| format!("cannot remove {FILE}"))?,
            false => write_file(repository.root(), &path, text.as_bytes())?,
        }
    }
    Ok(removed)
}

fn table_of(Dismissal { finding, reason }: &Dismissal) -> Table {
    let fields = [
        ("id", finding.id.as_str()),
        ("path", finding.path.as_str()),
        ("symbol", &finding.symbol),
        ("side", if finding.side == Side::Old { "old" } else { "" }),
        ("quote", finding.anchor.as_ref().map_or("", |anchor| &anchor.quote)),
        ("category", &finding.category),
        ("lens", &finding.lens),
        ("title", &finding.title),
        ("detail", &finding.detail),
        ("reason", reason.as_deref().unwrap_or("")),
    ];
    fields
        .into_iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(key, text)| (key, value(text)))
        .collect()
}
