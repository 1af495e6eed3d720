//! Keeps a file's units in the store, so that a later process need not parse the same two texts.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::Project;
use super::analysis::Analysis;
use crate::agent::Attention;
use crate::finding::{Unit, UnitKind, UnitPosition};
use crate::store::Note;
use crate::text::{Digest, Lines};
use crate::workspace::Change;

/// Smaller files are parsed in about the time that it takes to write a note.
const LEAST_BYTES: usize = 2000;

/// Another build may cut units differently, whatever its version says.
static BUILD: LazyLock<String> = LazyLock::new(|| {
    let stamp = std::env::current_exe().ok().and_then(|file| crate::git::stat(&file));
    format!("{} {stamp:?}", env!("CARGO_PKG_VERSION"))
});

#[derive(Serialize, Deserialize)]
struct Remembered {
    /// Of the build and both texts.
    input: Digest,
    units: Vec<RememberedUnit>,
    added: usize,
    removed: usize,
}

#[derive(Serialize, Deserialize)]
struct RememberedUnit([Digest; 3], UnitPosition, String, UnitKind, [Lines; 2], bool, Attention);

impl Note for Remembered {
    const KIND: &str = "units";
}

fn input(Change { old_path, old, new, .. }: &Change) -> Option<Digest> {
    let is_large = old.as_str().len() + new.as_str().len() >= LEAST_BYTES;
    is_large.then(|| Digest::of([&BUILD, old_path.as_str(), old.as_str(), new.as_str()]))
}

impl Project {
    pub(super) fn recall(&self, change: &Change) -> Option<Analysis> {
        let input = input(change)?;
        let note: Remembered = self.store().note(&self.id, change.path.as_str()).ok()??;
        let unit = |RememberedUnit(
            [key, setting, text],
            position,
            name,
            kind,
            [old_lines, new_lines],
            parses,
            attention,
        )| {
            let (path, old, new) = (change.path.clone(), change.old.clone(), change.new.clone());
            (
                Unit {
                    key,
                    setting,
                    text,
                    position,
                    path,
                    name,
                    kind,
                    new,
                    old,
                    new_lines,
                    old_lines,
                    parses,
                },
                attention,
            )
        };
        (note.input == input).then(|| Analysis {
            change: change.clone(),
            lost: None,
            units: note.units.into_iter().map(unit).collect(),
            checks: Vec::new(),
            added: note.added,
            removed: note.removed,
        })
    }

    /// Not a file that loses a function, nor text that may hold a secret.
    pub(super) fn remember(&self, analysis: &Analysis) {
        let Analysis { change, lost, units, checks, added, removed } = analysis;
        let is_plain = |(unit, _): &(Unit, _)| self.masks().mask(&unit.name) == unit.name;
        let can_keep = || lost.is_none() && checks.is_empty() && units.iter().all(is_plain);
        let Some(input) = input(change).filter(|_| can_keep()) else { return };
        let units = units.iter().cloned().map(|(it, attention)| {
            let lines = [it.old_lines, it.new_lines];
            RememberedUnit(
                [it.key, it.setting, it.text],
                it.position,
                it.name,
                it.kind,
                lines,
                it.parses,
                attention,
            )
        });
        let note = Remembered { input, units: units.collect(), added: *added, removed: *removed };
        // Without it, the file is only parsed again.
        let _ = self.store().put_note(&self.id, change.path.as_str(), &note);
    }
}
