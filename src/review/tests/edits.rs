//! Random edits and reviews, after each of which the invariants must hold.

use std::collections::HashSet;

use proptest::prelude::*;

use super::world::World;
use crate::finding::State;
use crate::review::{Coverage, View};

const FILES: [&str; 3] = ["a.py", "b.py", "c.py"];
const FLAW: &str = "total / count";
const BODIES: [&str; 5] = [
    "return total",
    "return total / count",
    "return b_one(total, count)",
    "return a_two(total) + c_one(count)",
    "count += 1\n    return total / count",
];

#[derive(Clone, Debug)]
enum Move {
    Rewrite { file: usize, function: usize, body: usize },
    Revert(usize),
    Review,
    Commit,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let rewrite = (0..FILES.len(), 0..2usize, 0..BODIES.len())
        .prop_map(|(file, function, body)| Move::Rewrite { file, function, body });
    let one = prop_oneof![
        5 => rewrite,
        1 => (0..FILES.len()).prop_map(Move::Revert),
        2 => Just(Move::Review),
        1 => Just(Move::Commit),
    ];
    prop::collection::vec(one, 1..20)
}

fn text(file: usize, bodies: [usize; 2]) -> String {
    let (name, [one, two]) = (&FILES[file][..1], bodies.map(|index| BODIES[index]));
    format!(
        "def {name}_one(total, count):\n    {one}\n\n\ndef {name}_two(total, count):\n    {two}\n"
    )
}

/// All that a door can tell from a view.
fn shown(view: &View) -> String {
    let units = view.units().map(|own| (own.id(), own.coverage, own.work));
    let findings = view.findings.iter().map(|placed| {
        (&placed.finding.id, placed.state, placed.spot.as_ref().map(|spot| spot.span.clone()))
    });
    format!("{:?}\n{:?}", units.collect::<Vec<_>>(), findings.collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(crate::text::seeded(96))]

    #[test]
    fn every_view_keeps_the_invariants(moves in moves()) {
        let mut bodies = [[0; 2]; FILES.len()];
        let base: Vec<_> = (0..FILES.len()).map(|file| text(file, bodies[file])).collect();
        let files: Vec<_> = FILES.into_iter().zip(base.iter().map(String::as_str)).collect();
        let mut world = World::with_base(&files);
        world.flaws = vec![FLAW];
        let mut seen_by_model = HashSet::new();
        for step in moves {
            match step {
                Move::Rewrite { file, function, body } => {
                    bodies[file][function] = body;
                    world.write(FILES[file], &text(file, bodies[file]));
                }
                Move::Revert(file) => {
                    bodies[file] = [0; 2];
                    world.revert(FILES[file]);
                }
                Move::Commit => world.commit(),
                Move::Review => {
                    world.review();
                    prop_assert_eq!(world.unreviewed(), [""; 0]);
                    seen_by_model.extend(world.view().units().map(|own| own.unit.new_text().to_string()));
                    let flaws: usize = FILES.iter().map(|name| world.text(name).matches(FLAW).count()).sum();
                    let open = world.findings().iter().filter(|(state, _)| *state == State::Open).count();
                    prop_assert_eq!(open, flaws);
                }
            }

            // Building on the last view only saves work.
            let afresh = world.derive(None);
            let view = world.view();
            prop_assert_eq!(shown(&view), shown(&afresh));
            for own in view.units().filter(|own| own.coverage == Coverage::Cached) {
                prop_assert!(seen_by_model.contains(own.unit.new_text()));
            }
            for placed in view.findings.iter().filter(|placed| placed.state == State::Open) {
                prop_assert_eq!(placed.spot.as_ref().map(|spot| spot.text()), Some(FLAW));
            }
        }
    }
}
