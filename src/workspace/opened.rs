//! Lays an editor's buffers over a comparison. Only a buffer whose text changed costs anything.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use dashmap::DashMap;

use super::{Buffers, Change, ChangeKind, Comparison, MAX_FILE_BYTES, Snapshot, Tree, Unreadable};
use crate::git::Attributes;
use crate::text::{RepoPath, Source, encoding};

/// By each buffer's path. `None` for a file that is ignored, or is git's own.
pub(super) type OpenedFiles = DashMap<RepoPath, Option<OpenedFile>>;

pub(super) struct OpenedFile {
    at_base: Result<Source, Unreadable>,
    attributes: Attributes,
    /// What [`Comparison::is_behind`] found.
    is_missed: Option<bool>,
    /// The last text of the buffer, and what came of it.
    last: Option<(Source, Overlay)>,
}

#[derive(Clone)]
struct Overlay {
    change: Option<Change>,
    /// What readers of the snapshot get.
    text: Source,
}

impl Comparison {
    /// The changes by path with `buffers` in place of their files, and the snapshot that goes with
    /// them. Blocks on git the first time that it sees a buffer's path.
    ///
    /// For an unedited buffer of a file that is not UTF-8, both hold the text from the disk.
    pub fn with_buffers(&self, buffers: &Buffers) -> Result<(Vec<Change>, Snapshot)> {
        self.look_up(buffers)?;
        let mut shown = Buffers::clone(&self.snapshot.buffers);
        let mut replaced = BTreeMap::new();
        for (path, buffer) in buffers {
            let mut entry = self.opened.get_mut(path);
            let Some(Some(file)) = entry.as_deref_mut() else { continue };
            let overlay = match file.last.take() {
                // Sources are compared by their pointers first.
                Some((last, overlay)) if last == *buffer => overlay,
                _ => self.overlay(path, buffer, file)?,
            };
            file.last = Some((buffer.clone(), overlay.clone()));
            if file.attributes.filter.is_none() {
                shown.insert(path.clone(), overlay.text);
            }
            replaced.insert(path, overlay.change);
        }

        let mut changes = Vec::with_capacity(self.saved.len() + replaced.len());
        changes.extend(self.saved.values().cloned());
        for (path, change) in replaced {
            match (changes.binary_search_by(|saved| saved.path.cmp(path)), change) {
                (Ok(index), Some(change)) => changes[index] = change,
                (Ok(index), None) => drop(changes.remove(index)),
                (Err(index), Some(change)) => changes.insert(index, change),
                (Err(_), None) => {}
            }
        }
        Ok((changes, self.snapshot.with_buffers(shown)))
    }

    fn overlay(&self, path: &RepoPath, buffer: &Source, file: &OpenedFile) -> Result<Overlay> {
        let of_buffer = |change| Overlay { change, text: buffer.clone() };
        let compare = |old, new| self.compare(path, old, new, &file.attributes);
        let saved = self.saved.get(path);
        let fits = buffer.as_str().len() as u64 <= MAX_FILE_BYTES;
        let (old, on_disk) = match (saved, &file.at_base) {
            // Git could not give the old text, so only an unedited buffer is known to be no change.
            (None, Err(Unreadable::Failed(_))) => {
                if self.snapshot.read(path).is_ok_and(|text| encoding::same_text(&text, buffer)) {
                    return Ok(of_buffer(None));
                }
                return compare(self.read_old(path), Ok(buffer.clone())).map(of_buffer);
            }
            // An untouched file that is too large or not text.
            (None, Err(why)) if *why != Unreadable::Missing => return Ok(of_buffer(None)),
            (_, old) if !fits => {
                return compare(old.clone(), Err(Unreadable::TooLarge)).map(of_buffer);
            }
            (Some(saved), _) if saved.skipped.is_none() && saved.kind != ChangeKind::Deleted => {
                (&saved.old, &saved.new)
            }
            (_, Ok(old)) => (old, old),
            (_, old) => return compare(old.clone(), Ok(buffer.clone())).map(of_buffer),
        };

        let saved =
            saved.filter(|saved| saved.skipped.is_none() && saved.kind != ChangeKind::Deleted);
        if encoding::same_text(on_disk, buffer) {
            let has_same_characters =
                on_disk.as_str().trim_end_matches('\n') == buffer.as_str().trim_end_matches('\n');
            // Where only the final line end differs, places are given in the buffer's text.
            let text = if has_same_characters && on_disk != buffer { buffer } else { on_disk };
            let change = saved.map(|saved| Change { new: text.clone(), ..saved.clone() });
            return Ok(Overlay { change, text: text.clone() });
        }
        let old = encoding::in_editors_reading(old, on_disk, buffer);
        let change = match saved {
            Some(saved) if saved.kind == ChangeKind::Renamed => {
                Some(Change { old, new: buffer.clone(), ..saved.clone() })
            }
            // It may be what a move left behind, and then its old text went with the move.
            Some(saved) if saved.kind == ChangeKind::Added => match &file.at_base {
                Ok(at_base) if encoding::same_text(at_base, buffer) => None,
                _ => compare(Err(Unreadable::Missing), Ok(buffer.clone()))?,
            },
            _ => compare(Ok(old), Ok(buffer.clone()))?,
        };
        Ok(of_buffer(change))
    }

    /// Whether a buffer has a file that came after git was read, as just after `git mv`. Its
    /// whole text would pass for new, so git should be read again first.
    ///
    /// Blocks on git and the disk the first time that it sees a buffer's path.
    pub fn is_behind(&self, buffers: &Buffers) -> bool {
        // `with_buffers` meets the same failure, and reports it.
        if self.snapshot.tree != Tree::Disk || self.look_up(buffers).is_err() {
            return false;
        }
        let repository = &self.snapshot.repository;
        buffers.keys().any(|path| {
            let mut entry = self.opened.get_mut(path);
            let Some(Some(file)) = entry.as_deref_mut() else { return false };
            let is_unknown =
                file.at_base == Err(Unreadable::Missing) && !self.saved.contains_key(path);
            // No new reading would list a file in a nested repository, so git has the last word.
            *file.is_missed.get_or_insert_with(|| {
                is_unknown
                    && path.under(repository.root()).is_file()
                    && repository.lists(path).unwrap_or(false)
            })
        })
    }

    /// A failure is not kept, so the next call asks git again.
    fn look_up(&self, buffers: &Buffers) -> Result<()> {
        let unknown: Vec<_> =
            buffers.keys().filter(|path| !self.opened.contains_key(path)).cloned().collect();
        if unknown.is_empty() {
            return Ok(());
        }
        let attributes = self.attributes(&unknown)?;
        let mut files = Vec::new();
        for path in unknown {
            let (at_base, attributes) = (self.read_old(&path), attributes(&path));
            files.push((path, OpenedFile { at_base, attributes, is_missed: None, last: None }));
        }
        let untracked = files
            .iter()
            .filter(|(path, file)| file.at_base.is_err() && !self.saved.contains_key(path));
        let untracked: Vec<_> = untracked.map(|(path, _)| path.clone()).collect();
        let ignored = if untracked.is_empty() {
            HashSet::new()
        } else {
            self.snapshot.repository.ignored(&untracked)?
        };
        for (path, file) in files {
            let is_gits_own =
                path.as_str().split('/').any(|part| part.eq_ignore_ascii_case(".git"));
            let is_reviewed = !is_gits_own && !ignored.contains(&path);
            self.opened.insert(path, is_reviewed.then_some(file));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::git::Repository;
    use crate::workspace::{Scope, Target};

    const CODE: &str = "def f():\n    return 1\n\n\ndef g():\n    return 2\n";

    fn path(name: &str) -> RepoPath {
        RepoPath::new(name).unwrap()
    }

    fn buffer(name: &str, text: &str) -> Buffers {
        [(path(name), Source::new(text))].into()
    }

    /// A repository whose one commit holds `a.py`, and ignores `*.log`.
    struct Checkout(tempfile::TempDir);

    impl Checkout {
        fn new() -> Self {
            let checkout = Self(tempfile::tempdir().unwrap());
            checkout.write("a.py", CODE);
            checkout.write(".gitignore", "*.log\n");
            Repository::create(checkout.0.path(), "Start").unwrap();
            checkout
        }

        fn write(&self, name: &str, text: &str) {
            crate::workspace::write_file(self.0.path(), &path(name), text.as_bytes()).unwrap();
        }

        fn git(&self, arguments: &[&str]) {
            Repository::run_in(self.0.path(), arguments).unwrap();
        }

        fn compare(&self) -> Comparison {
            let repository = Arc::new(Repository::discover(self.0.path()).unwrap().unwrap());
            let head = repository.head().unwrap();
            let ends = (repository.base(&head, None, None).unwrap(), head);
            let uncommitted = repository.uncommitted().unwrap();
            Comparison::new(&repository, &Target::WorkTree, ends, Scope::default(), uncommitted)
                .unwrap()
        }
    }

    fn kinds(comparison: &Comparison, buffers: &Buffers) -> Vec<ChangeKind> {
        comparison.with_buffers(buffers).unwrap().0.iter().map(|change| change.kind).collect()
    }

    #[test]
    fn only_a_file_that_a_new_reading_would_list_makes_a_comparison_behind() {
        let checkout = Checkout::new();
        let before = checkout.compare();
        checkout.git(&["mv", "a.py", "b.py"]);
        checkout.git(&["init", "--quiet", "nested"]);
        checkout.write("nested/c.py", CODE);
        checkout.write("d.log", CODE);
        for name in ["a.py", "nested/c.py", "d.log", "unsaved.py"] {
            assert!(!before.is_behind(&buffer(name, CODE)), "{name}");
        }
        assert!(before.is_behind(&buffer("b.py", CODE)));
        assert!(!checkout.compare().is_behind(&buffer("b.py", CODE)));
    }

    #[test]
    fn an_unedited_buffer_keeps_the_saved_text_itself() {
        let checkout = Checkout::new();
        let edited = CODE.replace('1', "3");
        checkout.write("a.py", &edited);
        let comparison = checkout.compare();
        let [saved, opened] = [Buffers::new(), buffer("a.py", &edited)]
            .map(|buffers| comparison.with_buffers(&buffers).unwrap().0.remove(0));
        assert!(std::ptr::eq(saved.new.as_str(), opened.new.as_str()));
        assert_eq!(kinds(&comparison, &buffer("a.py", CODE)), []);
    }

    #[test]
    fn a_shim_stays_an_added_file_while_it_is_edited() {
        let checkout = Checkout::new();
        checkout.git(&["mv", "a.py", "b.py"]);
        checkout.write("a.py", "from b import f\n");
        let comparison = checkout.compare();
        let edited = buffer("a.py", "from b import f, g\n");
        assert_eq!(kinds(&comparison, &edited), [ChangeKind::Added, ChangeKind::Renamed]);
        // The editor has not loaded the shim yet.
        assert_eq!(kinds(&comparison, &buffer("a.py", CODE)), [ChangeKind::Renamed]);
    }

    #[test]
    fn a_file_is_not_taken_as_unignored_when_git_fails() {
        let checkout = Checkout::new();
        let (comparison, buffers) = (checkout.compare(), buffer("d.log", CODE));
        checkout.write(".git/index", "damaged");
        assert!(comparison.snapshot.repository.ignored(&[path("d.log")]).is_err());
        assert!(comparison.with_buffers(&buffers).is_err());
        std::fs::remove_file(checkout.0.path().join(".git/index")).unwrap();
        assert_eq!(kinds(&comparison, &buffers), []);
    }

    #[test]
    fn a_buffer_in_a_submodule_does_not_hide_what_git_says_of_the_others() {
        let checkout = Checkout::new();
        let comparison = checkout.compare();
        let entry = format!("160000,{},inner", comparison.head.commit.as_ref().unwrap());
        checkout.git(&["update-index", "--add", "--cacheinfo", &entry]);
        let buffers = ["inner/c.py", "new.py", "z.log"].map(|name| (path(name), Source::new(CODE)));
        assert_eq!(kinds(&comparison, &buffers.into()), [ChangeKind::Added]);
    }
}
