//! What a finding goes through between its review and its end.

use super::world::World;
use crate::finding::State::{Fixed, Open};

const BASE: &str = "def total(items):\n    return sum(items)\n";
const LOOP: &str = "def total(items):\n    result = 0\n    for item in items:\n        \
                    result += item\n    return result\n";
const FLAW: &str = "result += item";

/// With a committed finding on line 4.
fn flawed() -> World {
    let mut world = World::with_base(&[("a.py", BASE)]);
    world.flaws = vec![FLAW];
    world.write("a.py", LOOP);
    world.commit();
    world.review();
    assert_eq!(world.findings(), [(Open, Some(4))]);
    world
}

#[test]
fn indenting_a_line_is_an_edit_and_its_new_finding_is_kept() {
    let mut world = World::with_base(&[("a.py", BASE)]);
    world.write("a.py", LOOP);
    world.review();
    world.replace("a.py", "    return result", "        return result");
    world.flaws = vec!["return result"];
    assert_eq!(world.review(), ["total"]);
    assert_eq!(world.findings(), [(Open, Some(5))]);
}

#[test]
fn a_finding_keeps_its_place_while_its_function_awaits_review() {
    let mut world = flawed();
    world.replace("a.py", "    result = 0\n", "    print(items)\n    result = 0\n");
    assert_eq!(world.unreviewed(), ["total"]);
    assert_eq!(world.findings(), [(Open, Some(5))]);
}

#[test]
fn a_finding_is_fixed_only_once_a_model_has_seen_the_new_code() {
    let mut world = flawed();
    world.replace("a.py", FLAW, "result = result + item");
    assert!(world.findings().iter().all(|(state, _)| *state != Fixed));
    world.review();
    assert_eq!(world.findings(), [(Fixed, None)]);
    world.write("a.py", LOOP);
    assert_eq!(world.findings(), [(Open, Some(4))]);
}

#[test]
fn a_finding_that_moves_to_another_file_is_not_fixed() {
    let mut world = flawed();
    world.write("a.py", "from b import total\n");
    world.write("b.py", LOOP);
    assert!(world.findings().iter().all(|(state, _)| *state != Fixed));
    world.review();
    assert_eq!(world.findings(), [(Open, Some(4))]);
}

#[test]
fn deriving_a_view_writes_nothing() {
    let mut world = World::with_base(&[("a.py", BASE)]);
    world.flaws = vec![FLAW];
    world.write("a.py", LOOP);
    let view = world.view();
    world.answer(&view, &crate::review::run::plan::wanted(&view, false));
    let before = world.store.write_cursor().unwrap();
    assert_eq!(world.derive(None).findings.len(), 1);
    assert!(world.store.write_cursor().unwrap() == before);
}
