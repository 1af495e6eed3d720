//! The second pass, which tries to refute findings. It also weighs changed evidence and rebuttals.

use super::plain::{fenced, paragraphs};
use super::prompt::{self, prompt};
use super::{Agent, Brief, Ruling, Task, excerpt, present, reply, review};
use crate::finding::{Failure, Finding, Unit};
use crate::model::{Meter, Role, model_name};
use crate::tools::Step;
use crate::workspace::Snapshot;

const STEPS: usize = 3;
const MAX_REBUTTAL_BYTES: usize = 4000;

#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    /// The findings are new.
    Found,
    EvidenceChanged,
    Rebuttal(&'a str),
}

/// A claim for the verifier.
pub struct Question {
    pub unit: Unit,
    pub finding: Finding,
    /// Findings on the same code that the author dismissed, and that this one may only reword.
    pub dismissed: Vec<Finding>,
}

impl Question {
    pub fn about(unit: &Unit, finding: &Finding) -> Self {
        Self { unit: unit.clone(), finding: finding.clone(), dismissed: Vec::new() }
    }
}

impl Agent {
    /// One ruling for each finding; `None` where the model gave none.
    pub async fn verify(
        &self,
        questions: &[Question],
        occasion: Occasion<'_>,
        (brief, snapshot): (&Brief, &Snapshot),
        meter: &Meter,
    ) -> Result<(Vec<Option<Ruling>>, Vec<Step>), Failure> {
        let masks = &self.client.masks;
        if questions.is_empty() {
            return Ok(Default::default());
        }
        let (mut units, findings): (Vec<_>, Vec<_>) =
            questions.iter().map(|question| (&question.unit, &question.finding)).unzip();
        units.dedup_by_key(|unit| (unit.path.clone(), unit.key));
        let mut parts: Vec<_> = units.iter().map(|unit| excerpt::unit(unit, masks)).collect();
        parts.push(format!("Claims:\n{}", present::claims(&findings, true)));
        let dismissed = present::dismissed(questions);
        let has_dismissed = dismissed.is_some();
        parts.extend(dismissed);
        parts.extend(match occasion {
            Occasion::Found => None,
            Occasion::EvidenceChanged => Some(prompt!("recheck").into()),
            Occasion::Rebuttal(text) => Some(
                prompt!("rebuttal").to_string()
                    + &fenced("", &paragraphs(&masks.mask(text), MAX_REBUTTAL_BYTES)),
            ),
        });
        // What the team asked for must not be refuted as a matter of style.
        let lenses = brief
            .lenses
            .iter()
            .filter(|lens| findings.iter().any(|finding| finding.origin.name() == lens.name));
        let guidance =
            present::guidance(brief, &lenses.map(|lens| &**lens).collect::<Vec<_>>(), false);
        let task = Task {
            model: model_name(&self.client.settings, Role::Verify),
            system: [vec![prompt::VERIFY.into()], guidance].concat(),
            prompt: parts.join("\n\n"),
            submit: prompt::submit_verdicts(has_dismissed),
            steps: STEPS,
            related: review::related(units.iter().copied()),
        };
        let tools = self.toolbox(snapshot, Some(brief)).await;
        let check = |values: &[_]| reply::verdicts(values, findings.len()).map(drop);
        let values = self.reviewer.answer(&task, &tools, &meter.part("verify"), &check).await?;
        Ok((reply::verdicts(&values, findings.len()).map_err(reply::unreadable)?, tools.steps()))
    }
}
