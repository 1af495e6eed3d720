//! The names that a unit uses and alters, which tell what other units it belongs with.

use std::collections::BTreeSet;

use crate::agent::unit_hunks;
use crate::finding::Unit;

/// Words of the languages themselves, which tie no two pieces of code together.
const KEYWORDS: &str = "and as async await bool class const def default define else end export \
    extern false fn for from func function if import in include int is let local mod new nil \
    none not null of or package private pub public require return self static string struct \
    the this true type use using var void";

/// Each list is of [`word_hash`]es, in order.
pub struct UnitWords {
    /// Every name in its present text.
    pub used: Vec<u32>,
    /// Names that the change gives a value.
    pub assigned: Vec<u32>,
    /// Those, and the names that the change brings into the unit or takes out of it.
    pub altered: Vec<u32>,
}

impl UnitWords {
    pub fn of(unit: &Unit) -> Self {
        let (new, old) = (names(unit.new_text()), names(unit.old_text()));
        let mut assigned = BTreeSet::new();
        for hunk in unit_hunks(unit) {
            let added = unit.new.lines(hunk.new).lines();
            assigned.extend(added.chain(unit.old.lines(hunk.old).lines()).flat_map(assigned_name));
        }
        let altered: BTreeSet<_> =
            new.symmetric_difference(&old).chain(&assigned).copied().collect();
        Self { used: hashes(&new), assigned: hashes(&assigned), altered: hashes(&altered) }
    }

    pub fn uses(&self, word: u32) -> bool {
        self.used.binary_search(&word).is_ok()
    }
}

/// FNV-1a. Results store these, so it must never change.
pub fn word_hash(word: &str) -> u32 {
    word.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

pub fn split(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with(|c: char| !c.is_numeric()))
}

fn names(text: &str) -> BTreeSet<&str> {
    let is_remark =
        |line: &&str| ["//", "# ", "/*", "* "].iter().any(|mark| line.starts_with(mark));
    text.lines().map(str::trim_start).filter(|line| !is_remark(line)).flat_map(split).collect()
}

/// `LIMIT` in `const LIMIT: usize = 5` or `#define LIMIT 5`.
fn assigned_name(line: &str) -> Option<&str> {
    if let Some(rest) = line.trim_start().strip_prefix("#define") {
        return split(rest).next();
    }
    let (target, value) = line.split_once('=')?;
    if value.starts_with(['=', '>']) || target.contains('(') {
        return None;
    }
    split(target.split([':', '[']).next()?).next_back()
}

fn hashes(words: &BTreeSet<&str>) -> Vec<u32> {
    static KEYWORD_HASHES: std::sync::LazyLock<BTreeSet<u32>> =
        std::sync::LazyLock::new(|| KEYWORDS.split_whitespace().map(word_hash).collect());
    let mut hashes: Vec<_> = words.iter().map(|word| word_hash(word)).collect();
    hashes.retain(|hash| !KEYWORD_HASHES.contains(hash));
    hashes.sort_unstable();
    hashes
}
