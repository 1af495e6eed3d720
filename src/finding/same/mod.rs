//! Whether two findings are the same problem, with no model. `docs/quality.md` has the figures.
//!
//! Calling two problems one hides the second, which is worse than showing a dismissed one again.
//! So every doubt here ends in "different".

mod concepts;
#[cfg(test)]
mod tests;
mod words;

use super::Finding;
use crate::text::quote::squeeze;
use words::Terms;

/// The likeness that texts need when nothing else is known.
const BY_TEXT: f32 = 0.30;
/// What they need on the same code, with kindred categories and with unrelated ones.
const IN_PLACE: f32 = 0.25;
const ACROSS_CATEGORIES: f32 = 0.5;

/// Whether two descriptions name one problem, by their words alone.
pub fn same_text(a: &str, b: &str) -> bool {
    likeness(a, b) >= BY_TEXT
}

pub fn likeness(a: &str, b: &str) -> f32 {
    Terms::of(a).likeness(&Terms::of(b))
}

/// Whether two findings in one file are one problem. The caller compares paths.
pub fn same_problem(a: &Finding, b: &Finding) -> bool {
    if a.is_check() || b.is_check() {
        let quote = |it: &Finding| it.anchor.as_ref().map(|anchor| squeeze(&anchor.quote));
        return a.is_check() == b.is_check() && same_title(a, b) && quote(a) == quote(b);
    }
    let full = |it: &Finding| format!("{}. {}", it.title, it.detail);
    let (Some(a_anchor), Some(b_anchor)) = (&a.anchor, &b.anchor) else {
        // A missing place is no reason to lower the bar.
        return a.symbol == b.symbol && likeness(&full(a), &full(b)) >= ACROSS_CATEGORIES;
    };
    if a.side != b.side || !same_code(&a_anchor.quote, &b_anchor.quote) || !same_symbol(a, b) {
        return false;
    }
    if same_title(a, b) {
        return true;
    }

    // Any two remarks on a line name its variables, so those say nothing.
    let code = format!("{} {} {}", a_anchor.quote, b_anchor.quote, a.symbol);
    let terms = |text: &str| Terms::of(text).without_words_of(&code);
    let (a_title, b_title) = (terms(&a.title), terms(&b.title));
    let (a_full, b_full) = (terms(&full(a)), terms(&full(b)));
    if a_title.names_other_defect_than(&b_title)
        || words::blame_different_names(&a.title, &b.title, &code)
    {
        return false;
    }
    let bar = if kindred(&a.category, &b.category) { IN_PLACE } else { ACROSS_CATEGORIES };
    a_title.likeness(&b_title).max(a_full.likeness(&b_full)) >= bar
}

/// But for what a person changes in copying it into a suppression.
fn same_title(a: &Finding, b: &Finding) -> bool {
    let plain = |it: &Finding| squeeze(it.title.trim_end().trim_end_matches('.')).to_lowercase();
    plain(a) == plain(b)
}

/// One mistake made in two functions is two problems. But a quote of several lines is place
/// enough, wherever it moved.
fn same_symbol(a: &Finding, b: &Finding) -> bool {
    let is_long =
        |it: &Finding| it.anchor.as_ref().is_some_and(|it| it.quote.trim().lines().count() >= 3);
    a.symbol == b.symbol || is_long(a) && is_long(b)
}

/// One quote holds the other, or they share a line that says something.
fn same_code(a: &str, b: &str) -> bool {
    let is_telling = |code: &str| code.chars().filter(|c| c.is_alphanumeric()).count() >= 12;
    let (a_all, b_all) = (squeeze(a), squeeze(b));
    let holds = |outer: &str, inner: &str| !inner.is_empty() && outer.contains(inner);
    let continues = |first: &str, second: &str| {
        let last = first.trim().lines().last().map(squeeze).unwrap_or_default();
        is_telling(&last) && second.contains(&last)
    };
    holds(&a_all, &b_all) || holds(&b_all, &a_all) || continues(a, &b_all) || continues(b, &a_all)
}

/// Models file one problem under neighbouring words, and anything at all under "correctness".
fn kindred(a: &str, b: &str) -> bool {
    const FAMILIES: [&[&str]; 5] = [
        &["secur", "vulnerab", "inject", "secret", "auth", "privacy", "validat"],
        &["perf", "efficien", "resource", "memory", "scal"],
        &["concurren", "race", "thread", "async"],
        &["maintain", "quality", "style", "readab", "design", "doc", "naming", "convention"],
        &["test", "coverage"],
    ];
    let family = |category: &str| {
        let category = category.to_lowercase();
        FAMILIES.iter().position(|stems| stems.iter().any(|stem| category.contains(stem)))
    };
    family(a).zip(family(b)).is_none_or(|(a, b)| a == b)
}
