//! How well a reworded finding is recognised by its text alone, beside plain word overlap.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{read_lines, share};
use crate::finding::same::{likeness, same_text};

#[derive(Deserialize)]
struct Pair {
    a: Comment,
    b: Comment,
    same: bool,
}

#[derive(Deserialize)]
struct Comment {
    text: String,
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
fn recall(pairs: &[Pair], score: fn(&str, &str) -> f32) -> Option<f64> {
    let mut scored: Vec<_> =
        pairs.iter().map(|it| (score(&it.a.text, &it.b.text), it.same)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut taken, mut right, mut best) = (0, 0, 0);
    for tied in scored.chunk_by(|a, b| a.0 == b.0) {
        taken += tied.len();
        right += tied.iter().filter(|(_, same)| *same).count();
        best = if right * 100 >= taken * 95 { right } else { best };
    }
    share(best, pairs.iter().filter(|it| it.same).count())
}

pub fn pairs(file: &Path) -> Result<Value> {
    let pairs: Vec<Pair> = read_lines(file)?;
    let matched: Vec<_> = pairs.iter().filter(|it| same_text(&it.a.text, &it.b.text)).collect();
    let right = matched.iter().filter(|it| it.same).count();
    Ok(json!({
        "pairs": pairs.len(),
        "recall_at_precision_95": recall(&pairs, likeness),
        "word_overlap_recall_at_precision_95": recall(&pairs, jaccard),
        "precision_as_shipped": share(right, matched.len()),
        "recall_as_shipped": share(right, pairs.iter().filter(|it| it.same).count()),
    }))
}
