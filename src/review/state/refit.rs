//! Fits one edit of a stored fix to the text as it is now.

use super::imports::{is_import, without_present_imports};
use super::surroundings::{comments_out_what_follows, holds_long_string, is_unsafe_after_its_lead};
use super::{PlacedEdit, Spot};
use crate::finding::{Edit, Finding, Origin, Side, Site, indent_of};
use crate::review::inputs::Lookup;
use crate::text::secrets::has_mask;
use crate::text::spans_overlap;

pub enum Fit {
    /// On the text that it was made for, with the same lines around.
    AsMade(PlacedEdit),
    /// On that text in other surroundings or at another depth.
    Moved(PlacedEdit),
    /// Another fix, or the author, has made this edit already.
    Done,
}

/// `None` unless the edit meets the text that was reviewed. `own` is the finding's spot.
pub fn fit(edit: &Edit, finding: &Finding, own: &Spot, lookup: &Lookup) -> Option<Fit> {
    let masks = &lookup.terms().masks;
    let source = lookup.text(&edit.path).unwrap_or_else(|| own.source.clone());
    let (old, new) = (masks.unmask_in(&edit.old.quote, &source), masks.unmask(&edit.new));
    if has_mask(&new) && !has_mask(&old) {
        return None;
    }
    let on_own_lines =
        (edit.path == own.path && finding.side() == Side::New).then(|| sole_match(own, old.trim()));
    let Some(core) = on_own_lines.flatten().or_else(|| lookup.spot(&edit.path, &edit.old)) else {
        let is_made = new.trim().lines().all(is_import) && source.as_str().contains(new.trim());
        return (is_made && !new.trim().is_empty()).then_some(Fit::Done);
    };

    let here = Site::of(&core.source, &core.span);
    let as_made = (old.clone(), new.clone());
    let (old, new) = match &edit.site {
        Some(then) => (reindented(&old, then, &here, &old)?, reindented(&new, then, &here, &old)?),
        None => (old, new),
    };
    // Locating ignores the space at a quote's ends, which the edit replaces too.
    let start = core.span.start.checked_sub(old.len() - old.trim_start().len())?;
    let spot = Spot { span: start..start + old.len(), ..core };
    let rest = spot.source.as_str().get(start..)?;
    // Inside a string that spans lines, indentation is content.
    let is_reindented = as_made.0 != old || as_made.1 != new;
    if !rest.starts_with(&old) || is_reindented && holds_long_string(&spot, &new) {
        return None;
    }
    if is_applied(&spot, (&old, &new), finding, own) {
        return Some(Fit::Done);
    }

    let now = Site::of(&spot.source, &spot.span);
    let needed = without_present_imports(&new, &old, &spot.source);
    if needed != new && needed.trim() == old.trim() {
        return Some(Fit::Done);
    }
    if edit.site.as_ref() == Some(&now) && needed == new {
        return Some(Fit::AsMade(PlacedEdit { spot, new }));
    }
    let has_new_lead = edit.site.as_ref().is_none_or(|then| then.lead != now.lead);
    if comments_out_what_follows(&spot, &needed)
        || has_new_lead && is_unsafe_after_its_lead(&spot, &needed, edit.site.is_some())
    {
        return None;
    }
    Some(Fit::Moved(PlacedEdit { spot, new: needed }))
}

/// An edit that keeps the text that it replaces still fits after it was made. `spot` has `old`.
fn is_applied(spot: &Spot, (old, new): (&str, &str), finding: &Finding, own: &Spot) -> bool {
    let (text, start) = (spot.source.as_str(), spot.span.start);
    let is_own = spot.path == own.path && spans_overlap(&spot.span, &own.span);
    if !is_own && new.len() > old.len() && text[start..].starts_with(new) {
        return true;
    }
    // A thread stays open once its suggestion is applied, so its own lines are looked at too.
    let stands_at = |(at, _): (usize, &str)| {
        let parts = start.checked_sub(at).and_then(|at| text.split_at_checked(at));
        parts.is_some_and(|(above, from)| {
            (above.is_empty() || above.ends_with('\n')) && from.starts_with(new)
        })
    };
    finding.origin == Origin::Thread && new.match_indices(old).any(stands_at)
}

/// Of equal texts, the one on the finding's own lines is meant.
fn sole_match(own: &Spot, text: &str) -> Option<Spot> {
    let lines = own.source.span_of(own.lines());
    let mut matches = own.source.as_str()[lines.clone()].match_indices(text);
    let start = lines.start + matches.next()?.0;
    matches.next().is_none().then(|| Spot { span: start..start + text.len(), ..own.clone() })
}

/// `text`, which is the edit's `old` text or its replacement, moved from the depth that it had to
/// the one that it has. `None` where that would be a guess.
fn reindented(text: &str, then: &Site, now: &Site, old: &str) -> Option<String> {
    // At the same depth, another step only means that the lines around have changed.
    let is_same_depth =
        then.indent == now.indent && (!now.indent.is_empty() || then.step == now.step);
    if is_same_depth {
        return Some(text.into());
    }
    let starts_line = old.starts_with([' ', '\t']) || then.indent.is_empty() && old.ends_with('\n');
    let mut moved = String::new();
    for (index, line) in text.split_inclusive('\n').enumerate() {
        if index == 0 && !starts_line || line.trim().is_empty() {
            moved += line;
            continue;
        }
        let indent = indent_of(line);
        if let Some(mut deeper) = indent.strip_prefix(&then.indent) {
            moved += &now.indent;
            while let Some(rest) = deeper.strip_prefix(&then.step).filter(|_| !then.step.is_empty())
            {
                moved += &now.step;
                deeper = rest;
            }
            moved += deeper;
        } else {
            let levels = then.indent.strip_prefix(indent)?.len().div_ceil(then.step.len().max(1));
            moved += now.indent.strip_suffix(&now.step.repeat(levels))?;
        }
        moved += &line[indent.len()..];
    }
    Some(moved)
}
