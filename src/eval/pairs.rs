//! How well a reworded finding is recognised by its text alone, beside plain word overlap.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{read_lines, share};
use crate::finding::{Anchor, Finding, Location, Severity};
use crate::review::identity::{self, Sameness};
use crate::text::RepoPath;

/// As the prompt asks of a title.
const TITLE_WORDS: usize = 11;

#[derive(Deserialize)]
struct Pair {
    a: PairedComment,
    b: PairedComment,
    same: bool,
}

#[derive(Deserialize)]
struct PairedComment {
    text: String,
}

/// The comments have no place, so both are put on one line: the case in which most can go wrong.
fn finding(path: &RepoPath, text: &str) -> Finding {
    let title: Vec<_> = text.split_whitespace().take(TITLE_WORDS).collect();
    let anchor = Anchor { quote: "x()".into(), place: Default::default() };
    let finding = Finding::new(path, Severity::High, "correctness", title.join(" "), text.into());
    Finding { location: Location::Present(anchor), ..finding }
}

fn jaccard(a: &str, b: &str) -> f32 {
    let [a, b] = [a, b].map(|text| {
        let words = text
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty());
        words.map(str::to_lowercase).collect::<HashSet<_>>()
    });
    a.intersection(&b).count() as f32 / a.union(&b).count().max(1) as f32
}

/// The best recall of any threshold whose precision is at least 0.95.
fn recall(pairs: &[Pair], score: impl Fn(&str, &str) -> f32) -> Option<f64> {
    let mut scored: Vec<_> =
        pairs.iter().map(|pair| (score(&pair.a.text, &pair.b.text), pair.same)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut taken, mut right, mut best) = (0, 0, 0);
    for tied in scored.chunk_by(|a, b| a.0 == b.0) {
        taken += tied.len();
        right += tied.iter().filter(|(_, same)| *same).count();
        best = if right * 100 >= taken * 95 { right } else { best };
    }
    share(best, pairs.iter().filter(|pair| pair.same).count())
}

pub fn pairs(file: &Path) -> Result<Value> {
    let pairs: Vec<Pair> = read_lines(file)?;
    let path = RepoPath::new("a").context("a fixed path")?;
    let likeness = |a: &str, b: &str| identity::likeness(&finding(&path, a), &finding(&path, b));
    let is_hidden = |pair: &&Pair| {
        identity::compare(&finding(&path, &pair.a.text), &finding(&path, &pair.b.text))
            == Sameness::Same
    };
    let matched: Vec<_> = pairs.iter().filter(is_hidden).collect();
    let right = matched.iter().filter(|pair| pair.same).count();
    Ok(json!({
        "pairs": pairs.len(),
        "recall_at_precision_95": recall(&pairs, likeness),
        "word_overlap_recall_at_precision_95": recall(&pairs, jaccard),
        "precision_as_shipped": share(right, matched.len()),
        "recall_as_shipped": share(right, pairs.iter().filter(|pair| pair.same).count()),
    }))
}
