//! Lays buffers over a baseline and analyses the files that differ from last time.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use super::{Analysis, Baseline, ChangedFile, Counterparts, Inputs};
use crate::text::Digest;
use crate::threads::in_parallel;
use crate::workspace::{Buffers, Change, Snapshot, Tree};

/// `earlier` must be of the same baseline. `first_time` analyses a file that this process has not.
pub fn gather(
    baseline: &Baseline,
    buffers: &Buffers,
    earlier: Option<&Inputs>,
    first_time: &(dyn Fn(&Change) -> Arc<Analysis> + Sync),
) -> Result<(Inputs, Snapshot)> {
    let project = &baseline.project;
    let (changes, snapshot) = baseline.comparison.with_buffers(buffers)?;
    if earlier.is_none() && !baseline.is_sketch {
        project.analyses.keep_only(&changes);
    }

    let mut counterparts = Counterparts(earlier.map_or(&[], |inputs| &inputs.files));
    let known: Vec<_> = changes.iter().map(|change| counterparts.take(&change.path)).collect();
    let given = earlier.map_or(&[][..], |inputs| &inputs.given);
    let is_edited = |index: &usize| {
        given.get(*index) != Some(&changes[*index])
            && known[*index].is_none_or(|file| *file.change() != changes[*index])
    };
    let edited: Vec<usize> = (0..changes.len()).filter(is_edited).collect();
    let analyse = |index: &usize| {
        (*index, project.analyses.of(&changes[*index], project.masks(), first_time))
    };
    let fresh: HashMap<_, _> = in_parallel(&edited, analyse).into_iter().collect();
    let analysis_at = |index: usize| fresh.get(&index).or(known[index].map(|file| &file.analysis));
    let analyses: Vec<_> = (0..changes.len()).filter_map(analysis_at).collect();

    let removals: Vec<_> = analyses
        .iter()
        .filter_map(|analysis| Some((&analysis.change, analysis.removed.as_ref()?)))
        .collect();
    let mut dangling = baseline.dangling.check(&removals, &snapshot)?;

    let mut files = Vec::with_capacity(changes.len());
    for (analysis, known) in analyses.into_iter().zip(known.iter().copied()) {
        let path = &analysis.change.path;
        let dangling = analysis.removed.as_ref().and_then(|_| dangling.remove(path));
        let same = known.filter(|known| {
            Arc::ptr_eq(&known.analysis, analysis)
                && known.dangling.as_ref().map(Arc::as_ptr) == dangling.as_ref().map(Arc::as_ptr)
        });
        files.push(same.cloned().unwrap_or_else(|| {
            Arc::new(ChangedFile {
                brief: known.map_or_else(|| baseline.brief(path), |known| known.brief.clone()),
                branch_keys: branch_keys(baseline, analysis),
                analysis: analysis.clone(),
                dangling,
            })
        }));
    }

    let mut inputs = Inputs::new(baseline.terms.clone(), files, snapshot.buffers.clone());
    if let Some(earlier) = earlier {
        inputs.saved = earlier.saved.clone();
    }
    inputs.given = changes.into();
    Ok((inputs, snapshot))
}

/// A review of the branch has seen staged code already, although against an older text.
fn branch_keys(baseline: &Baseline, staged: &Analysis) -> HashMap<Digest, Digest> {
    let Some(commit) = baseline.branch_base.clone().filter(|_| !staged.units.is_empty()) else {
        return HashMap::new();
    };
    let old = Tree::Commit(commit).read(&baseline.project.repository, &staged.change.old_path);
    let branch = Analysis::new(Change { old: old.unwrap_or_default(), ..staged.change.clone() });
    let mut keys = HashMap::new();
    for unit in staged.units.iter().map(|staged| &staged.unit).filter(|unit| !unit.is_deletion()) {
        let holder = branch.units.iter().map(|branch| &branch.unit).find(|holder| {
            holder.name == unit.name
                && holder.new_lines.start <= unit.new_lines.start
                && unit.new_lines.end <= holder.new_lines.end
        });
        keys.extend(holder.map(|holder| (unit.key, holder.key)));
    }
    keys
}
