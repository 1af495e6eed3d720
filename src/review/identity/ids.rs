//! Gives findings their ids. A problem keeps its id, and no other problem gets it.

use std::collections::HashSet;

use super::{Sameness, compare, compare_words, is_same, same_title};
use crate::finding::Finding;
use crate::review::Placed;
use crate::store::Entry;
use crate::text::quote::squeeze;
use crate::text::secrets::{Masked, Masks};
use crate::text::{Digest, Span, spans_overlap};

/// Mints ids that are not taken.
#[derive(Default)]
pub struct IdGiver(HashSet<String>);

impl IdGiver {
    pub fn reserve(&mut self, id: &str) {
        self.0.insert(id.into());
    }

    /// From what the finding is about, and not from the words that a model chose, so that another
    /// machine is likely to mint the same one.
    pub fn mint(&mut self, finding: &Masked<Finding>) -> String {
        let quote = finding.anchor().map_or(&finding.title, |anchor| &anchor.quote);
        let parts = [finding.path.as_str(), &finding.symbol, &squeeze(quote), &finding.category];
        self.first_free(short_hex(Digest::of(parts)))
    }

    fn first_free(&mut self, mut id: String) -> String {
        while !self.0.insert(id.clone()) {
            id = short_hex(Digest::of([&id]));
        }
        id
    }
}

fn short_hex(digest: Digest) -> String {
    format!("{:08x}", digest.short())
}

/// Equal units share one result, and so its ids. The first in the list keeps its own.
pub fn make_ids_unique(findings: &mut [Placed], masks: &Masks) {
    let mut giver = IdGiver::default();
    for placed in findings {
        let id = giver.first_free(placed.finding.id.clone());
        if id != placed.finding.id {
            placed.finding = placed.finding.changed(masks, |finding| finding.id = id);
        }
    }
}

/// The ids of one file's checks. Checks are found afresh each time, so one that the ledger knows
/// takes its id from there, which carries it through a formatter or a rename.
pub fn name_checks(checks: &[Masked<Finding>], entries: &[Entry]) -> Vec<String> {
    let mut giver = IdGiver::default();
    let mut name = |check: &Masked<Finding>| {
        let mut known = entries.iter().filter(|entry| is_same(&entry.finding, check));
        let has_twin = checks.iter().filter(|other| is_same(other, check)).count() > 1;
        match (known.next(), known.next()) {
            (Some(entry), None) if !has_twin => giver.first_free(entry.finding.id.clone()),
            _ => giver.mint(check),
        }
    };
    checks.iter().map(&mut name).collect()
}

/// For each new finding of a unit, the index of the earlier one that it repeats. None is repeated
/// twice. Each finding comes with the place of its quote in the unit's present text.
pub fn inherited(
    new: &[(&Finding, Option<Span>)],
    earlier: &[(&Finding, Option<Span>)],
) -> Vec<Option<usize>> {
    let mut heirs = vec![None; new.len()];
    // The surest matches go first, so that neither a rewording nor a deleted twin takes their place.
    for (needs_title, needs_place) in [(true, true), (true, false), (false, true), (false, false)] {
        for (index, (finding, span)) in new.iter().enumerate() {
            let is_repeated = |&(_, (old, old_span)): &(usize, &(&Finding, Option<Span>))| {
                let is_taken =
                    heirs.iter().flatten().any(|&taken: &usize| earlier[taken].0.id == old.id);
                !is_taken
                    && (!needs_place || old_span.is_some())
                    && (!needs_title || same_title(old, finding))
                    && repeats((finding, span), (old, old_span))
            };
            if heirs[index].is_none() {
                heirs[index] = earlier.iter().enumerate().find(is_repeated).map(|(at, _)| at);
            }
        }
    }
    heirs
}

fn repeats(
    (new, span): (&Finding, &Option<Span>),
    (old, old_span): (&Finding, &Option<Span>),
) -> bool {
    let sameness = match (new.anchor(), span, old_span) {
        (_, Some(span), Some(old_span)) if !spans_overlap(span, old_span) => Sameness::Different,
        // The quoted line may have been edited without being mended.
        (Some(anchor), Some(_), None) if !old.is_check() && old.side() == new.side() => {
            compare_words(old, new, &anchor.quote)
        }
        _ => compare(old, new),
    };
    sameness == Sameness::Same && old.path == new.path
}
