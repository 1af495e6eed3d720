//! Fits one edit of a stored fix to the text as it is now.

use std::sync::LazyLock;

use regex::Regex;

use super::{PlacedEdit, Spot};
use crate::finding::{Edit, Finding, Side, Site, indent_of};
use crate::review::inputs::Lookup;
use crate::syntax;
use crate::text::secrets::has_mask;
use crate::text::{Source, spans_overlap};

pub enum Fit {
    /// On the text that it was made for, with the same lines around.
    AsMade(PlacedEdit),
    /// On that text in other surroundings or at another depth.
    Moved(PlacedEdit),
    /// Another fix, or the author, has made this edit already.
    Done,
}

/// A whole import on one line. The last form is one of a Go import list.
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    let statement =
        r"(?:import|from|use|using|require|require_relative|#include|#import)\b.*[^{(,\\]";
    let bound = r"(?:const|let|var) .*=\s*require\(.*\);?";
    Regex::new(&format!(r#"^(?:{statement}|{bound}|\t(?:\w+ )?"[\w./-]+")$"#))
        .expect("a fixed pattern")
});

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
    (!has_new_lead || !is_commented_out(&spot))
        .then_some(Fit::Moved(PlacedEdit { spot, new: needed }))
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
    if before.trim().is_empty() {
        return false;
    }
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

fn is_import(line: &str) -> bool {
    IMPORT.is_match(line.trim_end())
}

/// Two fixes may each add the same import.
fn without_present_imports(new: &str, old: &str, source: &Source) -> String {
    let is_present = |line: &str| {
        // An edit starts after its line's indentation, so its first line has none.
        let spellings = [line.trim_end().to_string(), format!("\t{}", line.trim_end())];
        !old.lines().any(|own| own.trim() == line.trim())
            && spellings.iter().any(|spelt| {
                is_import(spelt) && source.as_str().lines().any(|own| own.trim_end() == spelt)
            })
    };
    let kept: Vec<_> = new.split('\n').filter(|line| !is_present(line)).collect();
    if kept.len() == new.split('\n').count() {
        return new.into();
    }
    let kept = kept.join("\n");
    if old.starts_with(char::is_whitespace) { kept } else { kept.trim_start().into() }
}
