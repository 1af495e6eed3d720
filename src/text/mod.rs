//! Text as the engine sees it: paths, lines, quotes, diffs and hashes.

pub mod diff;
mod digest;
pub mod encoding;
mod globs;
mod path;
pub mod quote;
pub mod secrets;
mod source;

pub use digest::Digest;
pub use globs::Globs;
pub use path::RepoPath;
pub use source::{Lines, Source, Span};

/// At most `limit` bytes, and then an ellipsis. Mask first: half a secret is not recognised.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit)])
}

/// Settings for a property test that gives the same result on every run.
#[cfg(test)]
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
