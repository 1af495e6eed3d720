//! Which findings of the ledger were fixed. One that is merely out of sight leaves the report.

use std::sync::Arc;

use super::part::PathState;
use super::{FileView, Placed, UnitView, place, recheck_of};
use crate::finding::{Finding, Origin, Side, State};
use crate::review::identity;
use crate::review::inputs::Lookup;
use crate::review::inputs::words::{self, word_hash};
use crate::review::ledger::Stored;
use crate::store::Entry;
use crate::text::{Digest, Source, quote};

pub const FIX_APPLIED: &str = "The suggested fix was applied.";

pub struct Mended {
    pub placed: Arc<Placed>,
    /// Its quote is gone from its file, so the code may only have moved.
    may_have_moved: bool,
}

/// `entries` and `present` belong to one path, whose change is `file`.
pub fn among(
    entries: &[Entry],
    file: Option<&FileView>,
    present: &[Placed],
    stored: &Stored,
    lookup: &Lookup,
) -> Vec<Mended> {
    let mut mended = Vec::new();
    for entry in entries.iter().filter(|_| lookup.terms().has_history) {
        let finding = &entry.finding;
        if present.iter().any(|placed| placed.finding.id == finding.id) {
            continue;
        }
        let absence = Absence::of(entry, file, lookup);
        let reason = if absence.is_fix_applied() {
            FIX_APPLIED
        } else if !absence.is_mending(present, stored) {
            continue;
        } else if absence.quote_stands {
            "The code around it changed, and the finding no longer holds."
        } else {
            "The code changed, and the finding no longer holds."
        };
        let mut placed = Placed::nowhere(finding.clone(), State::Fixed, Some(reason.into()));
        place::tune(&mut placed, lookup);
        let may_have_moved =
            reason != FIX_APPLIED && !absence.quote_stands && finding.side() == Side::New;
        mended.push(Mended { placed: Arc::new(placed), may_have_moved });
    }
    mended
}

/// Drops those whose code stands in another file: with the finding, in a function of the same
/// name, or in code that awaits review.
pub fn drop_moved(mended: &mut Vec<&Mended>, present: &[&Arc<Placed>], states: &[Arc<PathState>]) {
    let doubted = || mended.iter().filter(|mended| mended.may_have_moved);
    if doubted().next().is_none() {
        return;
    }
    let short_name = |name: &'_ str| word_hash(name.rsplit('.').next().unwrap_or(name));
    let names: Vec<u32> =
        doubted().map(|mended| short_name(&mended.placed.finding.symbol)).collect();
    let mut homes = Vec::new();
    for file in states.iter().filter_map(|state| state.file.as_ref()) {
        for (view, analysed) in file.units.iter().zip(&file.input.analysis.units) {
            let name = short_name(&view.unit.name);
            let is_namesake = !view.unit.name.is_empty() && names.contains(&name);
            if is_namesake || view.coverage == super::Coverage::Pending {
                homes.push((view, analysed, name));
            }
        }
    }
    mended.retain(|mended| {
        let finding = &mended.placed.finding;
        let Some(anchor) = finding.anchor().filter(|_| mended.may_have_moved) else { return true };
        let longest_word = words::split(&anchor.quote).max_by_key(|word| word.len()).map(word_hash);
        let is_telling = identity::is_telling(&anchor.quote);
        let stands_in_a_home = homes.iter().any(|(view, analysed, name)| {
            let unit = &view.unit;
            let is_likely = *name == short_name(&finding.symbol) && !unit.name.is_empty()
                || is_telling
                    && view.is_unjudged()
                    && longest_word.is_some_and(|word| analysed.words().uses(word));
            is_likely
                && !finding.is_check()
                && !quote::find(&unit.new, unit.new.span_of(unit.new_lines), &anchor.quote)
                    .is_empty()
        });
        let has_returned = |placed: &&Arc<Placed>| {
            placed.finding.path != finding.path
                && identity::may_have_returned(finding, &placed.finding)
        };
        !stands_in_a_home && !present.iter().any(has_returned)
    });
}

/// What is known about a finding of the ledger that its path no longer has.
struct Absence<'a> {
    entry: &'a Entry,
    file: Option<&'a FileView>,
    /// The changed units of its function.
    units: Vec<&'a UnitView>,
    text: Option<Source>,
    /// The present text has its quote.
    quote_stands: bool,
    lookup: &'a Lookup<'a>,
}

impl<'a> Absence<'a> {
    fn of(entry: &'a Entry, file: Option<&'a FileView>, lookup: &'a Lookup<'a>) -> Self {
        let finding = &entry.finding;
        let all = file.into_iter().flat_map(|file| &file.units);
        let units: Vec<_> = all.filter(|view| view.unit.name == finding.symbol).collect();
        let text = lookup.text(&finding.path);
        let quote_stands = finding.anchor().zip(text.as_ref()).is_some_and(|(anchor, text)| {
            let lines = |span| text.lines_of(&span);
            let mut places =
                lookup.occurrences(anchor, text, 0..text.as_str().len()).into_iter().map(lines);
            // An equal line in another function is not its quote.
            places.any(|place| {
                units.is_empty() || units.iter().any(|view| view.unit.new_lines.overlaps(place))
            })
        });
        Self { entry, file, units, text, quote_stands, lookup }
    }

    fn is_fix_applied(&self) -> bool {
        let (Some(text), Some(fixed_text)) = (&self.text, self.entry.fixed_text) else {
            return false;
        };
        let finding = &self.entry.finding;
        let has_new_text = || {
            let mut own = finding.fix.iter().filter(|edit| edit.path == finding.path);
            own.all(|edit| {
                let new = self.lookup.terms().masks.unmask(&edit.new);
                !quote::find_loosely(text, 0..text.as_str().len(), &new).is_empty()
            })
        };
        // The flaw may have been typed in again since.
        self.entry.fix_applied && (!self.quote_stands || has_new_text())
            || fixed_text == Digest::of([text.as_str()])
    }

    fn is_mending(&self, present: &[Placed], stored: &Stored) -> bool {
        let finding = &self.entry.finding;
        let is_dismissed =
            stored.decisions.dismissals.iter().any(|dismissal| dismissal.finding.id == finding.id);
        // Nobody else has seen a finding that no commit had, so its end is no news.
        if !self.entry.committed || is_dismissed || !self.was_looked_for(finding) {
            return false;
        }
        let has_returned = |placed: &Placed| {
            let is_renamed =
                self.units.is_empty() && identity::may_be_renamed(finding, &placed.finding);
            placed.state != State::Refuted
                && (is_renamed || identity::may_have_returned(finding, &placed.finding))
        };
        if present.iter().any(has_returned) {
            return false;
        }
        if !finding.evidence.is_empty() && recheck_of(finding, self.lookup).is_some() {
            return true;
        }
        // Another model, or another try, may just have missed it.
        let is_untouched =
            self.units.iter().any(|view| Some(view.unit.text) == self.entry.flawed_text)
                || finding.is_elsewhere() && self.quote_stands;
        !is_untouched && !self.is_in_the_base()
    }

    /// No: its file is skipped, its lens is off, or its code awaits review.
    fn was_looked_for(&self, finding: &Finding) -> bool {
        let Some(file) = self.file else { return true };
        if file.change().skipped.is_some() {
            return false;
        }
        if !matches!(finding.origin, Origin::Lens(_)) {
            return true;
        }
        file.brief().is_none_or(|brief| brief.answers_for(finding))
            && !self.units.iter().any(|view| view.is_unjudged())
    }

    /// Whether it went only because the base moved past it.
    fn is_in_the_base(&self) -> bool {
        if self.entry.base == self.lookup.terms().base || self.entry.was_fixed {
            return false;
        }
        let finding = &self.entry.finding;
        let Some(anchor) = finding.anchor() else { return true };
        let base_has_quote = match self.file {
            Some(file) => self.lookup.has_quote(anchor, &file.change().old),
            None => self.quote_stands,
        };
        match finding.side() {
            Side::New => self.quote_stands && base_has_quote,
            Side::Old => !self.quote_stands && !base_has_quote,
        }
    }
}
