//! Pairs deleted files with added ones. Git cannot: it does not see untracked files or buffers.

use std::collections::{HashMap, HashSet};

use super::{Change, ChangeKind};
use crate::text::Source;

/// A line that more files than this share says nothing about any of them.
const COMMON: usize = 50;

fn lines(text: &Source) -> HashSet<&str> {
    text.as_str().lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}

/// Turns each pair that shares at least half of its lines into one renamed file.
pub fn pair(changes: &mut Vec<Change>) {
    let mut gone = HashSet::new();
    let mut taken = HashSet::new();
    for (deleted, added) in likeliest_pairs(changes) {
        if !gone.contains(&deleted) && taken.insert(added) {
            gone.insert(deleted);
            let (old_path, old) = (changes[deleted].path.clone(), changes[deleted].old.clone());
            let renamed = &mut changes[added];
            (renamed.kind, renamed.old_path, renamed.old) = (ChangeKind::Renamed, old_path, old);
        }
    }
    let mut index = 0..;
    changes.retain(|_| index.next().is_none_or(|index| !gone.contains(&index)));
}

fn likeliest_pairs(changes: &[Change]) -> Vec<(usize, usize)> {
    let of_kind = |kind| {
        changes.iter().enumerate().filter(move |(_, it)| it.kind == kind && it.skipped.is_none())
    };
    let olds: HashMap<_, _> =
        of_kind(ChangeKind::Deleted).map(|(i, it)| (i, lines(&it.old))).collect();
    if olds.is_empty() {
        return Vec::new();
    }
    let mut holders = HashMap::<&str, Vec<usize>>::new();
    for (index, lines) in &olds {
        lines.iter().for_each(|line| holders.entry(line).or_default().push(*index));
    }
    let mut scored = Vec::new();
    for (added, change) in of_kind(ChangeKind::Added) {
        let new = lines(&change.new);
        let telling =
            new.iter().filter_map(|line| holders.get(line)).filter(|it| it.len() <= COMMON);
        for deleted in telling.flatten().collect::<HashSet<_>>() {
            let old = &olds[deleted];
            let percent = 100 * old.intersection(&new).count() / old.len().max(new.len());
            let same_name = changes[*deleted].path.file_name() == change.path.file_name();
            if percent >= 50 {
                scored.push((percent, same_name, *deleted, added));
            }
        }
    }
    scored.sort_unstable_by(|a, b| b.cmp(a));
    scored.into_iter().map(|(_, _, deleted, added)| (deleted, added)).collect()
}
