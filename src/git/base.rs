//! Finds the commit that a branch is compared with.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::{Head, Repository};

const USUAL_NAMES: [&str; 5] = ["main", "master", "trunk", "develop", "development"];

/// What a change is compared with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Base {
    /// As a user would name it, such as `origin/main`.
    pub name: String,
    /// The merge base. `None` before the first commit.
    pub commit: Option<String>,
    /// A branch that is nearer than this one, as in a stack.
    pub nearer: Option<String>,
}

impl Base {
    pub fn at(name: &str, commit: Option<String>) -> Self {
        Self { name: name.into(), commit, nearer: None }
    }
}

#[derive(Default)]
struct Branches {
    /// Commits by branch name.
    local: BTreeMap<String, String>,
    /// Commits by `remote/name`.
    remote: BTreeMap<String, String>,
    /// The names of the remotes' default branches, the likeliest first.
    defaults: Vec<String>,
}

impl Branches {
    /// The branch `name` on each remote and then here, with its commit.
    fn named(&self, name: &str) -> Vec<(String, String)> {
        let is_it = |full: &str| full.split_once('/').is_some_and(|(_, rest)| rest == name);
        let remote = self.remote.iter().filter(|(full, _)| is_it(full));
        let all = remote.chain(self.local.get_key_value(name));
        all.map(|(name, commit)| (name.clone(), commit.clone())).collect()
    }
}

impl Repository {
    /// `chosen` must exist. `target` is the pull request's target, and is used if it does.
    pub fn base(&self, head: &Head, chosen: Option<&str>, target: Option<&str>) -> Result<Base> {
        let Some(commit) = &head.commit else { return Ok(Base::at("an empty tree", None)) };
        let branches = self.branches()?;
        let mut candidates = match chosen {
            Some(name) => self.chosen(&branches, name)?,
            None => {
                let defaults = branches.defaults.iter().map(String::as_str);
                let mut names = target.into_iter().chain(defaults).chain(USUAL_NAMES);
                let found =
                    names.find_map(|name| Some(branches.named(name)).filter(|it| !it.is_empty()));
                match found {
                    Some(found) => found,
                    None if branches.remote.is_empty() && branches.local.len() == 1 => {
                        branches.local.clone().into_iter().collect()
                    }
                    None => bail!(
                        "cannot tell which branch this one is based on. Run `sidelong base BRANCH`, \
                         or fetch it first with `git fetch origin main:refs/remotes/origin/main`"
                    ),
                }
            }
        };
        // On the base branch itself, what is not pushed yet is the change.
        if candidates.len() > 1 {
            candidates.retain(|(name, _)| Some(name) != head.branch.as_ref());
        }
        let mut base = self.latest_merge_base(commit, &candidates)?;
        let is_other = |name: &&String| {
            Some(*name) != head.branch.as_ref() && candidates.iter().all(|(it, _)| it != *name)
        };
        if chosen.is_none() && branches.local.keys().any(|name| is_other(&name)) {
            base.nearer = self.nearer(commit, &base);
        }
        Ok(base)
    }

    fn chosen(&self, branches: &Branches, name: &str) -> Result<Vec<(String, String)>> {
        let named = branches.named(name);
        if !named.is_empty() {
            return Ok(named);
        }
        match self.resolve(name) {
            Some(commit) => Ok(vec![(name.into(), commit)]),
            None => bail!(
                "the base `{}` is not a branch or commit here. Run `git fetch`, or choose another \
                 with `sidelong base BRANCH`",
                name.escape_debug()
            ),
        }
    }

    fn branches(&self) -> Result<Branches> {
        let format = "--format=%(refname) %(objectname) %(symref)";
        let listing = self.text(&["for-each-ref", format, "refs/heads", "refs/remotes"])?;
        let mut branches = Branches::default();
        for line in listing.lines() {
            let mut words = line.split(' ');
            let (Some(name), Some(commit)) = (words.next(), words.next()) else { continue };
            let target = words.next().and_then(|it| it.strip_prefix("refs/remotes/"));
            if let Some((remote, default)) = target.and_then(|it| it.split_once('/')) {
                let place = if remote == "origin" { 0 } else { branches.defaults.len() };
                branches.defaults.insert(place, default.into());
            } else if let Some(name) = name.strip_prefix("refs/remotes/") {
                branches.remote.insert(name.into(), commit.into());
            } else if let Some(name) = name.strip_prefix("refs/heads/") {
                branches.local.insert(name.into(), commit.into());
            }
        }
        Ok(branches)
    }

    fn latest_merge_base(&self, head: &str, candidates: &[(String, String)]) -> Result<Base> {
        let mut best: Option<(&str, String)> = None;
        for (index, (name, tip)) in candidates.iter().enumerate() {
            if candidates[..index].iter().any(|(_, earlier)| earlier == tip) {
                continue;
            }
            let Some(found) = self.find_merge_base(head, tip)? else { continue };
            if best.as_ref().is_none_or(|(_, old)| *old != found && self.is_ancestor(old, &found)) {
                best = Some((name, found));
            }
        }
        let name = candidates.first().map_or("", |(name, _)| name);
        match best {
            Some((name, commit)) => Ok(Base::at(name, Some(commit))),
            None if self.common_dir.join("shallow").exists() => bail!(
                "this shallow clone does not reach the commit where it left `{name}`. Run \
                 `git fetch --unshallow`; in CI, check out with `fetch-depth: 0`"
            ),
            None => bail!(
                "this branch shares no history with `{name}`. Choose another base with \
                 `sidelong base BRANCH`"
            ),
        }
    }

    pub fn merge_base(&self, a: &str, b: &str) -> Option<String> {
        self.find_merge_base(a, b).ok()?
    }

    fn find_merge_base(&self, a: &str, b: &str) -> Result<Option<String>> {
        if a == b { Ok(Some(a.into())) } else { self.optional_text(&["merge-base", a, b]) }
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> bool {
        self.bytes(&["merge-base", "--is-ancestor", older, newer]).is_ok()
    }

    fn nearer(&self, head: &str, base: &Base) -> Option<String> {
        let between = ["--merged", head, "--no-merged", base.commit.as_deref()?];
        let shape = ["--sort=-committerdate", "--format=%(objectname) %(refname:short)"];
        let arguments = [&["for-each-ref"], &between[..], &shape, &["refs/heads"]].concat();
        let listing = self.text(&arguments).ok()?;
        let mut tips = listing.lines().filter_map(|line| line.split_once(' '));
        tips.find(|(commit, _)| *commit != head).map(|(_, name)| name.into())
    }
}
