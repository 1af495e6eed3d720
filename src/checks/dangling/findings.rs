//! From the uses of a file's lost functions to its findings.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::family::Family;
use super::mentions::Mentions;
use super::parsed::says;
use super::{Removed, rust};
use crate::checks::blank;
use crate::finding::{Anchor, Evidence, Finding, Location, Severity};
use crate::text::{RepoPath, Span};
use crate::workspace::{Change, Snapshot};

const MAX_EVIDENCE: usize = 5;

/// All that one file's findings are made from, so equal ones give equal findings.
#[derive(PartialEq)]
pub struct Breakage {
    old_path: RepoPath,
    removed: Arc<Removed>,
    /// The index of each function that is still used, and its first uses.
    uses: Vec<(usize, Vec<Arc<Evidence>>)>,
}

impl Breakage {
    /// `None` when nothing is broken.
    pub fn of(
        change: &Change,
        removed: &Arc<Removed>,
        mentions: &Mentions,
        snapshot: &Snapshot,
    ) -> Option<Self> {
        let home = &change.old_path;
        let mut uses = Vec::new();
        for (index, function) in removed.functions.iter().enumerate() {
            let all = mentions.of(home, &function.name);
            if all.iter().any(|(_, mention)| mention.is_none()) {
                continue;
            }
            let elsewhere = all.into_iter().filter(|(path, _)| **path != change.path);
            let evidence: Vec<_> =
                elsewhere.filter_map(|(_, mention)| mention.clone()).take(MAX_EVIDENCE).collect();
            if !evidence.is_empty() {
                uses.push((index, evidence));
            }
        }
        if uses.is_empty() {
            return None;
        }

        let texts = mentions.texts(snapshot);
        let left = if *home == change.path {
            Some(change.new.clone())
        } else {
            texts.current(home.as_str())
        };
        match left.filter(|text| text.line_count() > 0) {
            // What a move leaves at the old path may hand the functions on.
            Some(shim) if *home != change.path => {
                if removed.family.has_unknown_exports(shim.as_str()) {
                    return None;
                }
                uses.retain(|(index, _)| !says(shim.as_str(), &removed.functions[*index].name));
            }
            None if removed.family == Family::Rust && rust::parent_may_hold(home, &texts) => {
                return None;
            }
            _ => {}
        }
        (!uses.is_empty()).then(|| Self { old_path: home.clone(), removed: removed.clone(), uses })
    }

    pub fn findings(&self, change: &Change) -> Vec<(Finding, Span)> {
        if self.old_path != change.path {
            return self.moved(change).into_iter().collect();
        }
        let gone = |(index, evidence): &(usize, Vec<Arc<Evidence>>)| {
            let function = self.removed.functions.get(*index)?;
            let user = &evidence.first()?.path;
            let title = format!("`{}` is gone, but {user} still uses it", function.name);
            let detail =
                "The import or call there no longer resolves. Update it, or keep the function.";
            let mut finding = on_old_text(change, &function.span, title, detail, evidence)?;
            finding.symbol = function.name.clone();
            Some((finding, function.span.clone()))
        };
        self.uses.iter().filter_map(gone).collect()
    }

    /// One finding for the file, on its first line, so that it stays put while imports are mended.
    fn moved(&self, change: &Change) -> Option<(Finding, Span)> {
        let mut by_user = BTreeMap::new();
        for evidence in self.uses.iter().flat_map(|(_, evidence)| evidence) {
            by_user.entry(&evidence.path).or_insert_with(|| evidence.clone());
        }
        let evidence: Vec<_> = by_user.into_values().take(MAX_EVIDENCE).collect();
        let (old_path, user) = (&self.old_path, &evidence.first()?.path);
        let title = format!("This file moved from {old_path}, but {user} still looks for it there");
        let detail = "The import or call there no longer resolves. Point it to the new path.";
        let mut lines = change.old.all_lines().iter().map(|line| change.old.trimmed(line));
        let span = lines.find(|span| !span.is_empty())?;
        Some((on_old_text(change, &span, title, detail, &evidence)?, span))
    }
}

fn on_old_text(
    change: &Change,
    span: &Span,
    title: String,
    detail: &str,
    evidence: &[Arc<Evidence>],
) -> Option<Finding> {
    // The span may have come from the store.
    change.old.as_str().get(span.clone())?;
    Some(Finding {
        location: Location::Removed(Anchor::new(&change.old, 0..change.old.as_str().len(), span)),
        evidence: evidence.iter().map(|evidence| Evidence::clone(evidence)).collect(),
        ..blank(&change.path, Severity::High, "compatibility", title, detail.into())
    })
}
