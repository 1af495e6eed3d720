//! Searches every file of a snapshot, on all cores.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};

use super::{MAX_FILE_BYTES, Skip, Snapshot, Tree, Unreadable};
use crate::text::{RepoPath, Source, notebook};

#[derive(Clone)]
pub struct Pattern(RegexMatcher);

impl Pattern {
    pub fn regex(pattern: &str) -> Result<Self> {
        Self::build(&mut RegexMatcherBuilder::new(), &[pattern])
    }

    /// Any of these, as a whole word.
    pub fn words(words: &[&str]) -> Result<Self> {
        Self::build(RegexMatcherBuilder::new().fixed_strings(true).word(true), words)
    }

    /// The lines of `text` that match.
    pub fn lines_in(&self, text: &Source) -> Vec<usize> {
        let mut lines = Vec::new();
        let sink = sinks::Bytes(|number, _| {
            lines.push(number as usize - 1);
            Ok(true)
        });
        // Reading from memory cannot fail.
        let _ = Searcher::new().search_slice(&self.0, text.as_str().as_bytes(), sink);
        lines
    }

    fn build(builder: &mut RegexMatcherBuilder, patterns: &[&str]) -> Result<Self> {
        let built = builder
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .size_limit(8 << 20)
            .build_many(patterns);
        built.map(Self).context("The pattern is not a regular expression")
    }
}

/// A file with matches.
pub struct MatchedFile {
    pub path: RepoPath,
    pub text: Source,
    pub lines: Vec<usize>,
}

#[derive(Default)]
pub struct Found {
    pub hits: Vec<MatchedFile>,
    /// What may be source, and was not searched.
    pub too_large: Vec<RepoPath>,
}

impl Snapshot {
    /// Only files that a model may see, those of the lowest `rank` first. Stops soon after `enough`
    /// lines.
    pub fn search<Rank: Ord>(
        &self,
        pattern: &Pattern,
        is_wanted: impl Fn(&RepoPath) -> bool,
        rank: impl Fn(&RepoPath) -> Rank,
        enough: usize,
    ) -> Result<Found> {
        let mut files: Vec<_> = self.files()?.filter(|path| is_wanted(path)).collect();
        files.sort_by_cached_key(|path| rank(path));
        let (next, found) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = || {
            let mut searcher = SearcherBuilder::new()
                .binary_detection(BinaryDetection::quit(0))
                .heap_limit(Some(2 * MAX_FILE_BYTES as usize))
                .build();
            let (pattern, mut hits) = (pattern.clone(), Vec::new());
            while found.load(Ordering::Relaxed) < enough {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(path) = files.get(index) else { break };
                match self.search_file(&mut searcher, &pattern, path) {
                    Ok(Some(hit)) => {
                        found.fetch_add(hit.lines.len(), Ordering::Relaxed);
                        hits.push((index, Some(hit)));
                    }
                    Err(why @ Unreadable::TooLarge) if !Skip::unreadable(path, &why).is_by_rule => {
                        hits.push((index, None));
                    }
                    Ok(None) | Err(_) => {}
                }
            }
            hits
        };

        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..crate::threads::cores()).map(|_| scope.spawn(work)).collect();
            threads.into_iter().map(|thread| thread.join()).collect()
        });
        let mut hits = Vec::new();
        for outcome in outcomes {
            // Part of the matches must not pass for all of them.
            hits.extend(outcome.ok().context("the search stopped on a fault in sidelong")?);
        }
        hits.sort_by_key(|(index, _)| *index);
        let mut found = Found::default();
        for (index, hit) in hits {
            match hit {
                Some(hit) => found.hits.push(hit),
                None => found.too_large.push(files[index].clone()),
            }
        }
        Ok(found)
    }

    fn search_file(
        &self,
        searcher: &mut Searcher,
        pattern: &Pattern,
        path: &RepoPath,
    ) -> Result<Option<MatchedFile>, Unreadable> {
        // Most files have no match. They are ruled out without being decoded.
        if self.tree == Tree::Disk
            && !self.buffers.contains_key(path)
            && !notebook::is_notebook(path)
        {
            let file = path.under(self.repository.root());
            let metadata = file.symlink_metadata().ok().filter(|it| it.is_file());
            if metadata.ok_or(Unreadable::Missing)?.len() > MAX_FILE_BYTES {
                return Err(Unreadable::TooLarge);
            }
            let mut has_match = false;
            let sink = sinks::Bytes(|_, _| {
                has_match = true;
                Ok(false)
            });
            if searcher.search_path(&pattern.0, file, sink).is_err() || !has_match {
                return Ok(None);
            }
        }
        let text = self.read(path)?;
        let lines = pattern.lines_in(&text);
        Ok((!lines.is_empty()).then(|| MatchedFile { path: path.clone(), text, lines }))
    }
}
