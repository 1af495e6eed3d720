use proptest::prelude::*;

use super::*;

fn units(path: &str, old: &str, new: &str) -> Vec<Unit> {
    let (path, texts) = (RepoPath::new(path).unwrap(), [old, new].map(Source::new));
    let outlines = texts.each_ref().map(|text| Outline::of(&path, text));
    let side = |index: usize| FileVersion {
        path: &path,
        source: &texts[index],
        outline: &outlines[index],
    };
    split(&side(0), &side(1))
}

#[test]
fn layout_is_no_change_unless_it_has_meaning() {
    assert!(
        units(
            "a.rs",
            "fn f() { g(1, 2) }\n",
            "fn f() {\n    g(\n        1,\n        2,\n    )\n}\n"
        )
        .is_empty()
    );
    assert_eq!(units("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n").len(), 1);
    assert_eq!(units("a.yml", "a:\n  b: 1\n", "a:\nb: 1\n").len(), 1);
    assert_eq!(units("a.rs", "fn f() { \"a b\" }\n", "fn f() { \"a  b\" }\n").len(), 1);
}

#[test]
fn a_removed_function_is_a_unit() {
    let found = units("a.go", "package a\nfunc F() {}\nfunc G() {}\n", "package a\nfunc G() {}\n");
    assert_eq!(
        found.iter().map(|it| (&*it.name, it.is_deletion())).collect::<Vec<_>>(),
        [("F", true)]
    );
}

proptest! {
    #![proptest_config(crate::text::seeded(100))]

    #[test]
    fn a_key_outlives_lines_above_and_every_changed_line_has_a_unit(
        path in prop::sample::select(vec!["a.py", "a.txt"]),
        changed in 0..40_usize,
        above in 1..30_usize,
    ) {
        let old: String = (0..40).map(|n| format!("def f{n}():\n    return {n}\n\n")).collect();
        let new = old.replace(&format!("return {changed}\n"), "return None\n");
        let found = units(path, &old, &new);
        prop_assert!(found.len() == 1 && found[0].new_text().contains("return None"));
        if path == "a.py" {
            let moved = units(path, &old, &("import os\n".repeat(above) + &new));
            prop_assert!(moved.iter().any(|it| it.key == found[0].key));
        }
    }
}
