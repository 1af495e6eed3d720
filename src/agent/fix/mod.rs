//! Makes a model's fix fit the file, or drops it. A finding is shown either way.

mod fit;

use std::sync::LazyLock;

use regex::Regex;

use super::anchor::{self, FoundQuote};
use super::plain::unfenced;
use super::reply::Proposal;
use super::sent_text::SentText;
use super::spelling::{Style, strip};
use crate::finding::Edit;
use crate::syntax;
use crate::text::is_hidden;
use crate::text::{Span, secrets};

/// Stands for code that the model did not write. Spreads, ranges and varargs do not match.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?mx) ^[\ \t]*(?:\.\.\.|…)[;,]?[\ \t]*$
        | [({=]\s*(?:\.\.\.|…)\s*(?:[)};]|$)
        | (?://|\#|/\*|--)[\ \t]*(?:\.\.\.|…)
        | (?-u:\b)(?:TODO|FIXME)(?-u:\b) | (?-u:\b)(?:todo|unimplemented)!
        | (?i-u: rest\x20of\x20(?:the\x20)?(?:code|function|method|file|class|body|logic)
            | (?:existing|remaining|your)\x20(?:code|logic) | same\x20as\x20(?:before|above)
            | <(?:your|insert)[\x20_-] | \A\s*n/a\s*\z )",
    )
    .expect("a fixed pattern")
});

struct Replacement {
    hit: FoundQuote,
    span: Span,
    new: String,
}

/// The edits of `proposal` for a finding that quotes `quoted`: all of them, or `None`.
pub fn checked(sent: &SentText, quoted: &FoundQuote, proposal: &Proposal) -> Option<Vec<Edit>> {
    let mut wanted: Vec<(FoundQuote, &String)> =
        proposal.replacement.iter().map(|text| (quoted.clone(), text)).collect();
    for (citation, text) in &proposal.edits {
        let named = &citation.path;
        let path = if named.is_empty() { quoted.path.clone() } else { sent.resolve(named)? };
        wanted.push((anchor::only(sent, &path, citation)?, text));
    }
    let mut changes: Vec<Replacement> = Vec::new();
    for (hit, text) in wanted {
        let change = change(sent, hit, text)?;
        let repeats = |other: &Replacement| {
            (&other.hit.path, &other.span, &other.new)
                == (&change.hit.path, &change.span, &change.new)
        };
        let idle = change.hit.source.as_str()[change.span.clone()] == change.new;
        if !idle && !changes.iter().any(repeats) {
            changes.push(change);
        }
    }
    changes.sort_by_key(|change| (change.hit.path != quoted.path, change.hit.path.clone()));
    let sound = changes.chunk_by(|a, b| a.hit.path == b.hit.path).all(still_parses);
    let edit = |Replacement { hit, span, new }| Edit::new(&hit.path, &hit.source, &span, new);
    sound.then(|| changes.into_iter().map(edit).collect())
}

fn change(sent: &SentText, hit: FoundQuote, text: &str) -> Option<Replacement> {
    let old = &hit.source.as_str()[hit.span.clone()];
    let text = unfenced(text).filter(|_| !old.starts_with("```")).unwrap_or(text);
    // Marks that came with the quote come with its replacement too. Our own gutter is never code.
    let has_gutter = text.split_once('|').is_some_and(|(head, _)| {
        head.strip_suffix('+').is_some_and(|number| number.parse::<usize>().is_ok())
    });
    let style = if has_gutter { Style::Gutter } else { hit.style };
    let text = strip(text, style).map_or_else(|| text.to_owned(), |spelling| spelling.new);
    let text = sent.masks.unmask(&text);

    let (span, new) = fit::fitted(&hit.source, &hit.span, &hit.written, &text)?;
    let unfinished = PLACEHOLDER.find_iter(&new).count() > PLACEHOLDER.find_iter(old).count();
    let smuggles = new.chars().any(|c| is_hidden(c) && !old.contains(c));
    let sound = hit.is_replaceable() && !unfinished && !smuggles && !secrets::has_mask(&new);
    sound.then_some(Replacement { hit, span, new })
}

/// For the changes to one file. False also when they overlap.
fn still_parses(changes: &[Replacement]) -> bool {
    let Some(Replacement { hit, .. }) = changes.first() else { return true };
    let edits: Vec<_> = changes.iter().map(|change| (change.span.clone(), &*change.new)).collect();
    hit.source.edited(&edits).is_some_and(|edited| {
        !syntax::recent::outline(&hit.path, &hit.source).is_broken_by(&edited)
    })
}
