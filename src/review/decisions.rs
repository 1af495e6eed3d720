//! Dismissals and suppressions: making them, and telling which findings they cover.

use anyhow::{Context, Result, bail};

use super::{FileView, Placed, View, suppressions};
use crate::agent::{Occasion, Verdict};
use crate::finding::same::same_problem;
use crate::finding::{Finding, Side, State};
use crate::model::Meter;
use crate::store::Dismissal;
use crate::syntax::Outline;
use crate::text::{Source, quote};

/// Code shorter than this is found anywhere, so a decision does not follow it to another place.
const TELLING: usize = 12;

pub struct Rebuttal {
    pub is_withdrawn: bool,
    pub reason: String,
}

impl View {
    /// The decision that hides `finding`, and the state that it gives.
    pub(super) fn decision_on(&self, finding: &Finding) -> Option<(State, &Dismissal)> {
        let team = self.basis.suppressions.iter().find(|it| self.covers(it, finding, false));
        let mut dismissals = self.dismissals.iter().chain(&self.pulled.dismissals);
        let dismissed =
            || Some((State::Dismissed, dismissals.find(|it| self.covers(it, finding, true))?));
        team.map(|it| (State::Suppressed, it)).or_else(dismissed)
    }

    pub(super) fn apply_decisions(&self, placed: &mut Placed) {
        if matches!(placed.state, State::Open | State::Outdated)
            && let Some((state, decision)) = self.decision_on(&placed.finding)
        {
            (placed.state, placed.reason) = (state, decision.reason.clone());
        }
    }

    /// A personal dismissal `ends_with_its_code`; a team's suppression does not.
    pub fn covers(
        &self,
        decision: &Dismissal,
        finding: &Finding,
        ends_with_its_code: bool,
    ) -> bool {
        let decided = &decision.finding;
        let change = self.file(&finding.path).map(FileView::change);
        let same_file =
            decided.path == finding.path || change.is_some_and(|it| it.old_path == decided.path);
        let quote = decided.anchor.as_ref().map(|anchor| &anchor.quote);
        let has_quote = |text: &Source, within| {
            quote.is_none_or(|quote| {
                !quote::find(text, within, &self.project().masks().unmask(quote)).is_empty()
            })
        };
        let is_there = || {
            let text = change
                .map(|it| if decided.side == Side::New { it.new.clone() } else { it.old.clone() });
            text.or_else(|| self.text(&finding.path))
                .is_some_and(|text| has_quote(&text, 0..text.as_str().len()))
        };
        let same_place = same_file && (decided.symbol == finding.symbol || !finding.is_check());
        if same_place && same_problem(decided, finding) {
            return !ends_with_its_code || is_there();
        }

        // The code may have moved, or its function may have a new name. A copy is a new problem.
        let is_telling =
            quote.is_some_and(|it| it.chars().filter(|c| c.is_alphanumeric()).count() >= TELLING);
        let home = if same_file { &finding.path } else { &decided.path };
        let is_still_home = || {
            self.text(home).is_some_and(|text| match decided.symbol.as_str() {
                "" => has_quote(&text, 0..text.as_str().len()),
                name => Outline::of(home, &text)
                    .symbols()
                    .iter()
                    .any(|it| it.name == name && has_quote(&text, it.span.clone())),
            })
        };
        let renamed = || Finding { symbol: finding.symbol.clone(), ..decided.clone() };
        let has_moved_whole =
            || decided.symbol == finding.symbol && self.text(&decided.path).is_none();
        quote.is_some()
            && same_problem(&renamed(), finding)
            && (is_telling || same_file || has_moved_whole())
            && is_there()
            && !is_still_home()
    }

    /// A finding by its id or the start of it: in this view, or else one that another door showed.
    pub fn find(&self, id: &str) -> Result<Placed> {
        let (project, id) = (self.project(), id.trim().to_lowercase());
        let matches = |it: &&Placed| id.len() >= 4 && it.finding.id.starts_with(&id);
        let mut found: Vec<_> =
            self.findings.iter().chain(&self.threads).filter(matches).cloned().collect();
        if found.is_empty() && id.len() >= 4 {
            let entries = project.store().entries_with_id(&project.id, &id)?;
            let dismissed =
                project.store().dismissals(&project.id)?.into_iter().map(|it| it.finding);
            let dismissed = dismissed.filter(|finding| finding.id.starts_with(&id));
            found.extend(entries.into_iter().map(|entry| self.recalled(entry)));
            found.extend(dismissed.map(|finding| Placed::nowhere(finding, State::Outdated, None)));
            found.sort_by_key(|it| (it.finding.id.clone(), it.state == State::Outdated));
            found.dedup_by(|a, b| a.finding.id == b.finding.id);
        }
        match found.len() {
            1 => Ok(found.remove(0)),
            0 => bail!("there is no finding `{}`. `sidelong export` lists them", id.escape_debug()),
            count => bail!("{count} findings start with `{id}`. Give more of the id"),
        }
    }

    pub fn decision(&self, finding: &Finding, reason: Option<&str>) -> Dismissal {
        let reason = reason.map(str::trim).filter(|reason| !reason.is_empty());
        let reason =
            reason.map(|reason| crate::text::clip(&self.project().masks().mask(reason), 2000));
        Dismissal {
            finding: Finding { fix: Vec::new(), evidence: Vec::new(), ..finding.clone() },
            reason,
        }
    }

    /// Is on disk when it returns.
    pub fn dismiss(&self, finding: &Finding, reason: Option<&str>) -> Result<()> {
        let project = self.project();
        let all = project.store().dismissals(&project.id)?;
        let replaced: Vec<_> = all
            .iter()
            .filter(|it| it.finding.id == finding.id && it.finding.title == finding.title)
            .collect();
        project.store().change_dismissals(
            &project.id,
            &replaced,
            Some(&self.decision(finding, reason)),
        )
    }

    /// Writes the team's file.
    pub fn suppress(&self, finding: &Finding, reason: Option<&str>) -> Result<()> {
        let is_same = |other: &Dismissal| {
            other.finding.path == finding.path && self.covers(other, finding, false)
        };
        suppressions::change(
            &self.project().repository,
            is_same,
            Some(&self.decision(finding, reason)),
        )
        .map(drop)
    }

    /// Takes back whatever hides `finding`, or else the last personal dismissal. Returns the finding.
    pub fn restore(&self, finding: Option<&Finding>) -> Result<Finding> {
        let project = self.project();
        let all = project.store().dismissals(&project.id)?;
        let finding = finding
            .or(all.last().map(|it| &it.finding))
            .context("nothing is dismissed for you alone. For the team's, give the id")?;
        let hides = |it: &Dismissal| it.finding.id == finding.id || self.covers(it, finding, false);
        let own: Vec<_> = all.iter().filter(|it| hides(it)).collect();
        project.store().change_dismissals(&project.id, &own, None)?;
        if suppressions::change(&project.repository, hides, None)? + own.len() == 0 {
            match self.pulled.dismissals.iter().any(hides) {
                true => {
                    bail!("{} was dismissed on the pull request, and stays so there", finding.id)
                }
                false => bail!("{} is not dismissed", finding.id),
            }
        }
        Ok(finding.clone())
    }

    /// Has the agent weigh an objection. Changes nothing.
    pub async fn weigh(&self, placed: &Placed, objection: &str, meter: &Meter) -> Result<Rebuttal> {
        let finding = &placed.finding;
        anyhow::ensure!(
            !objection.trim().is_empty(),
            "the reply is empty. Say why the finding is wrong"
        );
        let agent = self.project().require_agent()?;
        let file = self.file(&finding.path).context("its file is no longer changed")?;
        let holder = file.units.iter().find(|it| self.locate_in(&it.unit, finding).is_some());
        let unit = &holder.or(file.units.first()).context("its code is no longer changed")?.unit;
        anyhow::ensure!(
            !crate::workspace::Scope::holds_credentials(&unit.path),
            "its file is never sent to a model"
        );
        let brief = file.brief.as_ref().context("the guidelines or lenses are not valid")?;
        agent.resume();
        let (mut rulings, _) = agent
            .verify(
                &[(unit, finding)],
                Occasion::Rebuttal(objection),
                (brief, &self.snapshot),
                meter,
            )
            .await?;
        let ruling = rulings.pop().flatten().context("the model gave no verdict")?;
        Ok(Rebuttal {
            is_withdrawn: ruling.verdict == Verdict::Refute,
            reason: self.project().masks().mask(&ruling.reason),
        })
    }

    /// A withdrawn finding is dismissed, so that it stays away and later reviews know why.
    pub async fn reply(&self, placed: &Placed, objection: &str) -> Result<Rebuttal> {
        let rebuttal = self.weigh(placed, objection, &self.meter(false)).await?;
        if rebuttal.is_withdrawn {
            self.dismiss(&placed.finding, Some(&rebuttal.record(objection)))?;
        }
        Ok(rebuttal)
    }
}

impl Rebuttal {
    /// The reason to keep with the dismissal.
    pub fn record(&self, objection: &str) -> String {
        format!("{} (Withdrawn: {})", crate::agent::one_line(objection, 500), self.reason)
    }

    pub fn sentence(&self) -> String {
        format!("{}: {}", if self.is_withdrawn { "Withdrawn" } else { "Upheld" }, self.reason)
    }
}
