//! Which files use, or declare anew, each lost function.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use anyhow::Result;

use super::Removed;
use super::family::{Family, LostFunction, Relation};
use super::parsed::{ParsedFile, whole_words};
use super::texts::{SavedTexts, Texts};
use crate::finding::{Anchor, Evidence};
use crate::syntax::{Language, Outline};
use crate::text::{RepoPath, Source};
use crate::threads::in_parallel;
use crate::workspace::{Change, Snapshot};

/// The first use of a function in a file, or `None` where the file declares it.
pub type Mention = Option<Arc<Evidence>>;

/// Finds a list of lost functions in a text, all in one pass.
struct Sought {
    /// The pattern at each index is the name of the function at that index.
    finder: AhoCorasick,
    functions: Vec<Arc<LostFunction>>,
}

struct ReadBuffer {
    text: Source,
    /// By the function's index.
    mentions: HashMap<usize, Mention>,
}

/// Functions are kept once they have been lost, since typing makes them come and go.
#[derive(Default)]
pub struct Mentions {
    sought: Option<Sought>,
    /// The index of each function, by the file that held it and its name.
    indexes: HashMap<RepoPath, HashMap<String, usize>>,
    /// By the function's index.
    in_saved: Vec<Vec<(RepoPath, Mention)>>,
    in_buffers: BTreeMap<RepoPath, ReadBuffer>,
    /// The next edit is likely in the same buffer, so its tree is kept to parse from.
    last_parsed: Option<(RepoPath, Outline)>,
    saved_texts: SavedTexts,
    /// The buffers without a file. Each can change what an import anywhere means.
    unsaved: BTreeSet<RepoPath>,
}

impl Mentions {
    pub fn texts<'a>(&'a self, snapshot: &'a Snapshot) -> Texts<'a> {
        Texts { snapshot, cache: &self.saved_texts }
    }

    /// What each file now does with the function `name` that was in `home`, in order of path.
    pub fn of(&self, home: &RepoPath, name: &str) -> Vec<(&RepoPath, &Mention)> {
        let Some(&index) = self.indexes.get(home).and_then(|names| names.get(name)) else {
            return Vec::new();
        };
        let mut all = Vec::new();
        for (path, mention) in &self.in_saved[index] {
            if !self.in_buffers.contains_key(path) {
                all.push((path, mention));
            }
        }
        for (path, buffer) in &self.in_buffers {
            all.extend(buffer.mentions.get(&index).map(|mention| (path, mention)));
        }
        all.sort_by_key(|(path, _)| *path);
        all
    }

    /// Leaves nothing half done when it fails.
    pub fn update(
        &mut self,
        removals: &[(&Change, &Arc<Removed>)],
        snapshot: &Snapshot,
    ) -> Result<()> {
        let mut unsaved = self.texts(snapshot).unsaved();
        unsaved.retain(|path| family_by_name(path).is_some());
        if unsaved != self.unsaved {
            let saved_texts = std::mem::take(&mut self.saved_texts);
            *self = Self { unsaved, saved_texts, ..Self::default() };
        }
        let newly_lost = self.newly_lost(removals, snapshot);
        if !newly_lost.is_empty() {
            self.add(newly_lost, snapshot)?;
        }
        self.read_buffers(snapshot);
        Ok(())
    }

    fn newly_lost(
        &self,
        removals: &[(&Change, &Arc<Removed>)],
        snapshot: &Snapshot,
    ) -> Vec<Arc<LostFunction>> {
        let mut lost = Vec::new();
        for (change, removed) in removals {
            let (home, family) = (&change.old_path, removed.family);
            let known = self.indexes.get(home);
            let is_new = |name: &&str| known.is_none_or(|names| !names.contains_key(*name));
            let names: BTreeSet<_> = removed.names().filter(is_new).collect();
            if names.is_empty() {
                continue;
            }
            let (package, import_path) =
                family.package_of(home, &change.old, &self.texts(snapshot));
            for name in names {
                lost.push(Arc::new(LostFunction {
                    name: name.into(),
                    home: home.clone(),
                    family,
                    package: package.clone(),
                    import_path: import_path.clone(),
                }));
            }
        }
        lost
    }

    /// Searches the saved files for all of `lost` at once.
    fn add(&mut self, lost: Vec<Arc<LostFunction>>, snapshot: &Snapshot) -> Result<()> {
        let known = self.sought.iter().flat_map(|sought| &sought.functions);
        let all = Sought::new(known.chain(&lost).cloned().collect())?;
        let added = Sought::new(lost)?;
        let mut families: Vec<_> = added.functions.iter().map(|lost| lost.family).collect();
        families.dedup();
        let is_related =
            |path: &&RepoPath| family_by_name(path).is_some_and(|own| families.contains(&own));
        let paths: Vec<_> = snapshot.files()?.filter(is_related).collect();
        let texts = self.texts(snapshot);
        let found = in_parallel(&paths, |path| {
            // A file that cannot be read shows no use, and the check is silent when unsure.
            let Ok(text) = snapshot.tree.read(&snapshot.repository, path) else {
                return Vec::new();
            };
            added.mentions_in(path, &text, &texts, || Outline::of(path, &text))
        });

        let first = self.in_saved.len();
        for lost in &added.functions {
            let names = self.indexes.entry(lost.home.clone()).or_default();
            names.insert(lost.name.clone(), self.in_saved.len());
            self.in_saved.push(Vec::new());
        }
        for (path, mentions) in paths.into_iter().zip(found) {
            for (index, mention) in mentions {
                self.in_saved[first + index].push((path.clone(), mention));
            }
        }
        self.sought = Some(all);
        self.in_buffers.clear();
        Ok(())
    }

    fn read_buffers(&mut self, snapshot: &Snapshot) {
        let Some(sought) = &self.sought else { return };
        let texts = Texts { snapshot, cache: &self.saved_texts };
        self.in_buffers.retain(|path, read| snapshot.buffers.get(path) == Some(&read.text));
        for (path, text) in snapshot.buffers.iter() {
            if self.in_buffers.contains_key(path) {
                continue;
            }
            let mut mentions = HashMap::new();
            if !snapshot.is_private(path) {
                let parse = || parse_again(&mut self.last_parsed, path, text);
                mentions.extend(sought.mentions_in(path, text, &texts, parse));
            }
            self.in_buffers.insert(path.clone(), ReadBuffer { text: text.clone(), mentions });
        }
    }
}

fn family_by_name(path: &RepoPath) -> Option<Family> {
    Family::of(Language::detect(path, &Source::default()))
}

/// `last` is left holding a tree without errors where there is one: only that can be parsed from.
fn parse_again(last: &mut Option<(RepoPath, Outline)>, path: &RepoPath, text: &Source) -> Outline {
    let outline = match last {
        Some((last_path, outline)) if last_path == path => outline.after_edit(path, text),
        _ => Outline::of(path, text),
    };
    if outline.error_count() == 0 {
        *last = Some((path.clone(), outline.clone()));
    }
    outline
}

impl Sought {
    fn new(functions: Vec<Arc<LostFunction>>) -> Result<Self> {
        let finder = AhoCorasick::new(functions.iter().map(|lost| &lost.name))?;
        Ok(Self { finder, functions })
    }

    /// By the function's index. Calls `parse` only if the text alone cannot rule them all out.
    fn mentions_in(
        &self,
        path: &RepoPath,
        text: &Source,
        texts: &Texts,
        parse: impl FnOnce() -> Outline,
    ) -> Vec<(usize, Mention)> {
        let Some(family) = Family::of(Language::detect(path, text)) else { return Vec::new() };
        let said = whole_words(&self.finder, text.as_str()).map(|(index, _)| index);
        let mut indexes: BTreeSet<_> =
            said.filter(|index| self.functions[*index].family == family).collect();
        if !indexes.is_empty() {
            let could_import = family.could_import(path, text.as_str());
            indexes.retain(|index| could_import(&self.functions[*index]));
        }
        if indexes.is_empty() {
            return Vec::new();
        }
        let lost: Vec<_> = indexes.iter().map(|index| &*self.functions[*index]).collect();
        let relations = family.relations(&ParsedFile { path, outline: &parse() }, &lost, texts);
        let mut mentions = Vec::new();
        for (index, relation) in indexes.into_iter().zip(relations) {
            match relation {
                Some(Relation::Uses(span)) => {
                    let anchor = Anchor::new(text, 0..text.as_str().len(), &span);
                    let evidence = Evidence { path: path.clone(), anchor };
                    mentions.push((index, Some(Arc::new(evidence))));
                }
                Some(Relation::Declares) => mentions.push((index, None)),
                None => {}
            }
        }
        mentions
    }
}
