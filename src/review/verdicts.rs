//! The second pass over findings: when they are new, when it failed, and when their evidence changed.

use super::pipeline::store_failure;
use super::{Mode, Trail, UnitView, View};
use crate::agent::{Agent, Assignment, Occasion, Verdict};
use crate::finding::{Failure, Finding, Severity};
use crate::model::Meter;

impl View {
    /// If this fails, the findings stay, marked unverified.
    pub(super) async fn verify(
        &self,
        agent: &Agent,
        assignment: &Assignment,
        findings: &mut [Vec<Finding>],
        meter: &Meter,
        trail: &mut Trail,
    ) {
        let project = self.project();
        let all = assignment
            .items
            .iter()
            .zip(findings)
            .flat_map(|(item, all)| all.iter_mut().map(|it| (&item.unit, it)));
        let mut doubted: Vec<_> = all
            .filter(|(_, finding)| !finding.verified && self.decision_on(finding).is_none())
            .collect();
        if doubted.is_empty() {
            return;
        }
        let claims: Vec<_> = doubted.iter().map(|(unit, finding)| (*unit, &**finding)).collect();
        let (rulings, steps) = match agent
            .verify(&claims, Occasion::Found, (&assignment.brief, &self.snapshot), meter)
            .await
        {
            Ok(verified) => verified,
            Err(failure) => {
                return (project.engine.host.notify)(format!("Findings are unverified: {failure}"));
            }
        };
        trail.verify_steps = steps;
        for ((_, finding), mut ruling) in
            doubted.iter_mut().zip(rulings).filter_map(|(it, ruling)| Some((it, ruling?)))
        {
            ruling.reason = project.masks().mask(&ruling.reason);
            finding.verified = true;
            match (ruling.verdict, finding.severity) {
                (Verdict::Keep, _) => {}
                (Verdict::Downgrade, Severity::Critical) => finding.severity = Severity::High,
                (Verdict::Downgrade, Severity::High) => finding.severity = Severity::Medium,
                (Verdict::Downgrade, _) => finding.severity = Severity::Low,
                (Verdict::Refute, _) => finding.refuted = Some(ruling.reason.clone()),
            }
            trail.rulings.insert(finding.id.clone(), ruling);
        }
    }

    /// For a stored result whose verification failed.
    pub(super) async fn verify_again(
        &self,
        agent: &Agent,
        it: &UnitView,
        mode: &Mode,
    ) -> Result<(), Failure> {
        let Some((mut result, assignment)) = it.result.clone().zip(self.assignment(&[it], false))
        else {
            return Ok(());
        };
        let (store, id, meter) = (self.project().store(), &self.project().id, mode.meter.part(""));
        let stored = store.note(id, &result.review).map_err(store_failure)?;
        let mut trail =
            stored.unwrap_or_else(|| Trail::new(self, &assignment, &Default::default()));
        self.verify(
            agent,
            &assignment,
            std::slice::from_mut(&mut result.findings),
            &meter,
            &mut trail,
        )
        .await;
        trail.usage += meter.usage();
        store
            .put_note(id, &result.review, &trail)
            .and_then(|()| store.put_results(id, &[result]))
            .map_err(store_failure)
    }

    pub(super) async fn recheck(
        &self,
        agent: &Agent,
        it: &UnitView,
        mode: &Mode,
    ) -> Result<(), Failure> {
        let brief = self.file(&it.unit.path).and_then(|file| file.brief.as_ref());
        let Some((mut result, brief)) = it.result.clone().zip(brief) else { return Ok(()) };
        let findings =
            it.rechecks.iter().filter_map(|due| result.findings.iter().find(|it| it.id == due.id));
        let claims: Vec<_> = findings.map(|finding| (&it.unit, finding)).collect();
        let (rulings, _) = agent
            .verify(&claims, Occasion::EvidenceChanged, (brief, &self.snapshot), &mode.meter)
            .await?;
        let project = self.project();
        for (due, ruling) in it.rechecks.iter().zip(rulings) {
            let cleared = ruling
                .filter(|it| it.verdict == Verdict::Refute)
                .map(|it| project.masks().mask(&it.reason));
            result.rechecks.push(crate::store::Recheck { cleared, ..due.clone() });
        }
        project.store().put_results(&project.id, &[result]).map_err(store_failure)
    }
}
