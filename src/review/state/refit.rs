//! Fits one edit of a stored fix to the text as it is now.

use super::imports::{is_import, without_present_imports};
use super::{PlacedEdit, Spot};
use crate::finding::{Edit, Finding, Side, Site, indent_of};
use crate::review::inputs::Lookup;
use crate::syntax;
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
    let (old, new) = match &edit.site {
        Some(then) => (reindented(&old, then, &here, &old)?, reindented(&new, then, &here, &old)?),
        None => (old, new),
    };
    // Locating ignores the space at a quote's ends, which the edit replaces too.
    let start = core.span.start.checked_sub(old.len() - old.trim_start().len())?;
    let spot = Spot { span: start..start + old.len(), ..core };
    let rest = spot.source.as_str().get(start..)?;
    if !rest.starts_with(&old) {
        return None;
    }
    let is_own = spot.path == own.path && spans_overlap(&spot.span, &own.span);
    if !is_own && new.len() > old.len() && rest.starts_with(&new) {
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

/// Whether the replacement ends in a comment, and code now follows it on its line.
fn comments_out_what_follows(spot: &Spot, new: &str) -> bool {
    let is_remark = |text: &str| ["//", "#", "--"].iter().any(|mark| text.starts_with(mark));
    let ends_in_remark = |text: &str| {
        let last = text.rsplit('\n').next().unwrap_or(text);
        last.split_whitespace().any(is_remark) || last.contains(";//")
    };
    let rest = spot.source.as_str()[spot.span.end..].split('\n').next().unwrap_or("").trim();
    ends_in_remark(new) && !ends_in_remark(spot.text()) && !rest.is_empty() && !is_remark(rest)
}

/// For an edit with other text before it on its line than it was made for. That may have put it
/// in a comment or a string, or under an `if` that would hold only its first statement.
fn is_unsafe_after_its_lead(spot: &Spot, new: &str, is_lead_known: bool) -> bool {
    let (_, before) = spot.source.position(spot.span.start);
    if before.trim().is_empty() {
        return false;
    }
    let is_in_string = ['"', '\'', '`'].iter().any(|mark| before.matches(*mark).count() % 2 == 1);
    let statements = |text: &str| (text.trim().lines().count(), text.matches(';').count());
    let adds_statements = statements(new) != statements(spot.text());
    is_commented_out(spot) || is_lead_known && (is_in_string || adds_statements)
}

/// Of equal texts, the one on the finding's own lines is meant.
fn sole_match(own: &Spot, text: &str) -> Option<Spot> {
    let lines = own.source.span_of(own.lines());
    let mut matches = own.source.as_str()[lines.clone()].match_indices(text);
    let start = lines.start + matches.next()?.0;
    matches.next().is_none().then(|| Spot { span: start..start + text.len(), ..own.clone() })
}

/// Whether a comment now starts before the edit. The lines that it adds would be code again.
fn is_commented_out(spot: &Spot) -> bool {
    let (_, before) = spot.source.position(spot.span.start);
    let outline = syntax::recent::outline(&spot.path, &spot.source);
    if outline.language().is_some() {
        return outline.is_comment(spot.span.start);
    }
    ["#", "//", "/*", "--", ";", "<!--", "%"]
        .iter()
        .any(|mark| before.trim_start().starts_with(mark))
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
    // Inside a string that spans lines, indentation is content.
    let may_hold_long_string =
        ["\"\"\"", "'''", "`", "<<", "r#\"", "@\""].iter().any(|mark| text.contains(mark));
    if may_hold_long_string && text.trim().contains('\n') {
        return None;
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
