//! The numbers and the names that a remark gives. One kind of mistake in two places reads almost
//! the same, and only these tell the two apart.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::words::{names, parts};

/// "30 became 70" and "70 became 30". A remark may stop short of the other's last numbers.
pub fn give_different_numbers(a: &str, b: &str) -> bool {
    numbers(a).iter().zip(&numbers(b)).any(|(a, b)| a != b)
}

/// Both name code, and neither finds more than half of its names in the other.
pub fn name_different_code(a: &str, b: &str) -> bool {
    is_mostly_unmentioned(a, b) && is_mostly_unmentioned(b, a)
}

/// "`user` may be null" and "`order` may be null": each title picks its own name out of the code.
pub fn blame_different_names(a: &str, b: &str, code: &str) -> bool {
    let set = |text| names(text).map(str::to_lowercase).collect::<BTreeSet<_>>();
    let (a, b, code) = (set(a), set(b), set(code));
    let only_names = |ours: &BTreeSet<String>, theirs| {
        let own: Vec<_> = ours.difference(theirs).collect();
        !own.is_empty() && own.iter().all(|name| code.contains(*name))
    };
    only_names(&a, &b) && only_names(&b, &a)
}

/// In the order of their first mention.
fn numbers(text: &str) -> Vec<&str> {
    let mut seen = BTreeSet::new();
    let is_number = |name: &&str| name.bytes().all(|byte| byte.is_ascii_digit());
    names(text).filter(is_number).filter(|number| seen.insert(*number)).collect()
}

fn is_mostly_unmentioned(text: &str, other: &str) -> bool {
    let (named, other) = (code_names(text), spelled_out(other));
    let mentioned = named.iter().filter(|name| other.contains(name.as_str())).count();
    !named.is_empty() && 2 * mentioned <= named.len()
}

/// What is written as code: in quote marks, with dots, as a call, or as a name of several words.
fn code_names(text: &str) -> BTreeSet<String> {
    static MARKED: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let pattern = r#"`[^`]*`|'\w+'|"\w+"|\w\w+(?:\.\w\w+)+|\w+\("#;
        Regex::new(&pattern.replace(r"\w", "[A-Za-z0-9_]")).ok()
    });
    let marked = MARKED.iter().flat_map(|pattern| pattern.find_iter(text));
    let compound = names(text).filter(|name| parts(name).len() > 1);
    marked.flat_map(|found| names(found.as_str())).chain(compound).map(spelled_out).collect()
}

/// Lower-case words with a space on each side, so that `maxLen` is found in "the max len".
fn spelled_out(text: &str) -> String {
    let words: Vec<_> = names(text).flat_map(parts).collect();
    format!(" {} ", words.join(" "))
}
