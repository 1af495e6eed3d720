//! Proposes a rule where dismissals keep giving one reason. No model is asked.
//!
//! A proposal's id is a hash of the file that accepting it writes. So only text that was shown
//! beside that id can become a rule.

use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::identity::Terms;
use super::inputs::suppressions;
use super::{Ledger, Project};
use crate::agent::{Files, OwnRule, one_line};
use crate::finding::Origin;
use crate::store::Dismissal;
use crate::text::{Digest, RepoPath};
use crate::workspace::{Tree, write_file};

/// How many dismissals must give a reason.
pub const LEAST_DISMISSALS: usize = 3;
/// Each is compared with every other, so only the latest are.
const MAX_DISMISSALS: usize = 400;
const LIKE_REASONS: f32 = 0.45;
const LIKE_TITLES: f32 = 0.5;
/// With the titles, a rule stays short enough for an editor's question.
const MAX_REASON_BYTES: usize = 300;
const MAX_TITLE_BYTES: usize = 100;
const MAX_EXAMPLES: usize = 3;

/// What people say of any finding, which is no ground for a rule about others.
const EMPTY_WORDS: &str = "false positive alarm fp wrong intentional intentionally intended \
    deliberate deliberately purpose design expected wontfix won fix fixed later todo done fine ok \
    okay noise nit nitpick irrelevant relevant applicable duplicate dup ignore know known care \
    matter real true matters important worth we our my me you it's disagree agree";

static NEGATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(not|never|no|cannot)\b|n't"));

/// A finding that is put off is a true one.
static DEFERRAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(will fix|fix(ed|ing)? (it |this )?later|follow-?up|(next|another|separate) (pr|commit))\b",
    )
});

fn pattern(words: &str) -> Regex {
    Regex::new(&format!("(?i-u){words}")).expect("a fixed pattern")
}

pub struct Proposal {
    pub id: String,
    pub text: String,
    /// `None` for the whole repository.
    pub folder: Option<RepoPath>,
    /// The dismissals that it comes from. The first gave the reason that `text` quotes.
    pub grounds: Vec<Ground>,
}

#[derive(Clone)]
pub struct Ground {
    pub id: String,
    pub path: RepoPath,
    pub title: String,
    pub reason: String,
    pub giver: Giver,
}

/// Whose words a reason is, the most trusted first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Giver {
    User,
    /// Whoever wrote to the team's file.
    Team,
}

struct Candidate {
    ground: Ground,
    reason: Terms,
    title: Terms,
    is_negated: bool,
}

impl Candidate {
    /// A reason that says nothing, such as "intended", recurs only on findings that are alike.
    fn likeness(&self, other: &Self) -> Option<f32> {
        let likeness = self.reason.likeness(&other.reason);
        let is_equal = self.ground.reason.eq_ignore_ascii_case(&other.ground.reason);
        let is_alike = likeness >= LIKE_REASONS
            || (is_equal || likeness > 0.0) && self.title.likeness(&other.title) >= LIKE_TITLES;
        (is_alike && self.is_negated == other.is_negated).then_some(likeness)
    }
}

fn ground(dismissal: &Dismissal, giver: Giver) -> Option<Ground> {
    let finding = &dismissal.finding;
    let reason = dismissal.reason.as_ref()?.as_str();
    // After a reply, the verifier's words follow the objection.
    let reason = reason.split_once(" (Withdrawn: ").map_or(reason, |(objection, _)| objection);
    let reason = one_line(reason, MAX_REASON_BYTES);
    // A rule reaches only a model, so it cannot quiet a check.
    let is_usable = matches!(finding.origin, Origin::Lens(_)) && !reason.is_empty();
    is_usable.then(|| Ground {
        // The team's file may give any id, or none.
        id: match &finding.id {
            id if id.len() == 8 && id.bytes().all(|byte| byte.is_ascii_hexdigit()) => id.clone(),
            _ => format!("{:08x}", Digest::of([finding.path.as_str(), &finding.title]).short()),
        },
        path: finding.path.clone(),
        title: one_line(&finding.title, MAX_TITLE_BYTES),
        reason,
        giver,
    })
}

/// Groups around the reason that most others are like, which comes first. Each is in one group.
fn groups(grounds: Vec<Ground>) -> Vec<Vec<Ground>> {
    let empty = Terms::of(EMPTY_WORDS);
    let candidate = |ground: Ground| Candidate {
        reason: Terms::of(&ground.reason).without_words_of(&empty),
        title: Terms::of(&ground.title),
        is_negated: NEGATION.is_match(&ground.reason),
        ground,
    };
    let all: Vec<_> =
        grounds.into_iter().filter(|it| !DEFERRAL.is_match(&it.reason)).map(candidate).collect();
    let alike = |(index, own): (usize, &Candidate)| {
        let others = all.iter().enumerate().filter(|(other, _)| *other != index);
        others.filter_map(|(index, other)| Some((index, own.likeness(other)?))).collect()
    };
    let mut alike: Vec<Vec<(usize, f32)>> = all.iter().enumerate().map(alike).collect();

    let mut groups = Vec::new();
    loop {
        let weight = |index: usize| alike[index].iter().map(|(_, likeness)| likeness).sum::<f32>();
        let centres = (0..all.len()).filter(|&index| alike[index].len() + 1 >= LEAST_DISMISSALS);
        let best = centres.min_by(|&a, &b| {
            all[a].ground.giver.cmp(&all[b].ground.giver).then(weight(b).total_cmp(&weight(a)))
        });
        let Some(centre) = best else { return groups };
        let others = alike[centre].iter().map(|(index, _)| *index);
        let members: Vec<_> = [centre].into_iter().chain(others).collect();
        for (index, others) in alike.iter_mut().enumerate() {
            others.retain(|(other, _)| !members.contains(&index) && !members.contains(other));
        }
        groups.push(members.into_iter().map(|index| all[index].ground.clone()).collect());
    }
}

/// The deepest folder that holds them all and whose name no glob would misread.
fn common_folder(grounds: &[Ground]) -> Option<RepoPath> {
    let first = grounds.first()?.path.as_str();
    let is_plain = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || "/_-.".contains(c));
    let names = first.rmatch_indices('/').map(|(at, _)| &first[..at]).filter(is_plain);
    let mut folders = names.filter_map(RepoPath::new);
    folders.find(|folder| grounds.iter().all(|ground| folder.holds(&ground.path)))
}

impl Proposal {
    fn new(grounds: Vec<Ground>) -> Self {
        let mut seen = HashSet::new();
        let titles = grounds.iter().filter(|ground| seen.insert(ground.title.to_lowercase()));
        let titles: Vec<_> =
            titles.take(MAX_EXAMPLES).map(|own| format!("“{}”", own.title)).collect();
        let text = format!(
            "Do not report findings like {} where this reason holds: {}",
            titles.join(" or "),
            grounds[0].reason
        );
        let mut proposal =
            Self { id: String::new(), text, folder: common_folder(&grounds), grounds };
        proposal.id = format!("{:.12}", Digest::of([proposal.file_text()]).to_string());
        proposal
    }

    fn file_text(&self) -> String {
        let ids: Vec<_> = self.grounds.iter().map(|ground| ground.id.as_str()).collect();
        OwnRule::written(&self.text, self.folder.as_ref(), &ids)
    }

    /// Whether `rule` came from this reason, and applies wherever the reason was given.
    fn is_met_by(&self, rule: &OwnRule) -> bool {
        self.grounds.iter().any(|ground| rule.dismissals.contains(&ground.id))
            && self.grounds.iter().all(|ground| rule.paths.allows(&ground.path))
    }
}

/// From this user's dismissals and the team's file. What was said on a pull request is not read.
pub fn all(project: &Project) -> Result<Vec<Proposal>> {
    let (files, snapshot) =
        (Files::new(project.repository.clone(), Tree::Disk), project.snapshot());
    // A review reports the faults in these files.
    let teams = suppressions::load(&files, project.masks(), &mut Vec::new());
    let rules = OwnRule::load(&files, &mut Vec::new());
    let own = Ledger::named(project, "").dismissals()?;

    let own = own.iter().rev().filter_map(|dismissal| ground(dismissal, Giver::User));
    let teams = teams.iter().rev().filter_map(|dismissal| ground(dismissal, Giver::Team));
    let mut seen = HashSet::new();
    let grounds = own.chain(teams).filter(|ground| !snapshot.is_private(&ground.path));
    let mut grounds: Vec<_> =
        grounds.filter(|ground| seen.insert(ground.id.clone())).take(MAX_DISMISSALS).collect();
    grounds.reverse();

    let proposals = groups(grounds).into_iter().map(Proposal::new);
    Ok(proposals.filter(|proposal| !rules.iter().any(|rule| proposal.is_met_by(rule))).collect())
}

/// Whether dismissing this finding has just made a proposal. Later ones do not announce it again.
pub fn is_new_with(project: &Project, finding_id: &str) -> bool {
    let is_new = |Proposal { grounds, .. }: &Proposal| {
        grounds.len() == LEAST_DISMISSALS && grounds.iter().any(|ground| ground.id == finding_id)
    };
    all(project).is_ok_and(|proposals| proposals.iter().any(is_new))
}

/// Writes the rule's file, and returns its path.
pub fn accept(project: &Project, id: &str) -> Result<RepoPath> {
    let is_named = |proposal: &Proposal| proposal.id.eq_ignore_ascii_case(id.trim());
    let proposal = all(project)?.into_iter().find(is_named).with_context(|| {
        format!(
            "no rule `{}` is proposed. Its id changes with its text, so list the rules again",
            id.escape_debug()
        )
    })?;
    let words = proposal.grounds[0].reason.split(|c: char| !c.is_ascii_alphanumeric());
    let words = words.filter(|word| (1..20).contains(&word.len())).take(5);
    let name: Vec<_> = words.chain([&proposal.id[..6]]).collect();
    let path = format!("{}/{}.md", OwnRule::FOLDER, name.join("-").to_lowercase());
    let (path, root) = (RepoPath::new(&path).context("a plain path")?, project.repository.root());
    ensure!(!path.under(root).exists(), "{path} exists already. Edit or remove it");
    write_file(root, &path, proposal.file_text().as_bytes())?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on(path: &str, title: &str, reason: &str) -> Ground {
        let (path, title, reason) = (RepoPath::new(path).unwrap(), title.into(), reason.into());
        Ground { id: String::new(), path, title, reason, giver: Giver::User }
    }

    #[test]
    fn a_reason_recurs_in_other_words_and_an_empty_one_only_on_like_findings() {
        let recurs = |titles: [&str; 3], reasons: [&str; 3]| {
            let all = titles.into_iter().zip(reasons).map(|(title, why)| on("a.py", title, why));
            groups(all.collect()).len() == 1
        };
        let unlike = ["Divides by zero", "The file is never closed", "SQL is built from input"];
        let alike =
            ["Bare except hides errors", "A bare except hides an error", "Bare except hides it"];
        let reworded =
            ["The gateway validates this", "validated by the gateway", "Gateway does validation."];
        assert!(recurs(unlike, reworded));
        assert!(!recurs(unlike, ["False positive"; 3]));
        assert!(!recurs(alike, ["Real bug, will fix in a follow-up PR"; 3]));
        assert!(!recurs(unlike, [reworded[0], reworded[1], "The gateway does not validate this"]));
        assert!(!recurs(unlike, ["Won't fix, it is by design"; 3]));
        assert!(recurs(alike, ["Intended", "intended", "INTENDED"]));
        assert!(!recurs(alike, ["The caller logs it", "Only in tests", "It is a retry loop"]));
    }

    #[test]
    fn the_folder_holds_them_all_and_is_no_glob() {
        let folder = |paths: [&str; 2]| common_folder(&paths.map(|path| on(path, "", "")));
        assert_eq!(folder(["a/b/c.py", "a/b/d/e.py"]), RepoPath::new("a/b"));
        assert_eq!(folder(["a/b/c.py", "a/bb/c.py"]), RepoPath::new("a"));
        assert_eq!(folder(["app/[id]/a.ts", "app/[id]/b.ts"]), RepoPath::new("app"));
        assert_eq!(folder(["a/c.py", "c.py"]), None);
    }
}
