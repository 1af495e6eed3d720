//! How a review came about, kept for `explain` and `replay`. All of it is masked.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::View;
use crate::agent::{Assignment, Reviewed, Ruling, Task};
use crate::finding::{Finding, Usage};
use crate::store::Note;
use crate::tools::Step;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trail {
    pub id: String,
    pub time: String,
    pub provider: String,
    pub guidelines: Vec<String>,
    pub lenses: Vec<String>,
    /// Paths of the rule files.
    pub rules: Vec<String>,
    pub tasks: Vec<Task>,
    pub steps: Vec<Step>,
    pub verify_steps: Vec<Step>,
    /// By finding id.
    pub rulings: BTreeMap<String, Ruling>,
    pub usage: Usage,
    /// How many findings share `usage`.
    pub findings: usize,
}

impl Note for Trail {
    const KIND: &str = "trail";
}

impl Trail {
    pub(super) fn new(view: &View, assignment: &Assignment, reviewed: &Reviewed) -> Self {
        let (settings, masks) = (&view.project().settings, view.project().masks());
        let mut tasks = reviewed.tasks.clone();
        for task in &mut tasks {
            task.system
                .iter_mut()
                .chain([&mut task.prompt])
                .chain(&mut task.related)
                .for_each(|it| *it = masks.mask(it));
        }
        Self {
            id: format!("{:016x}", fastrand::u64(..)),
            time: jiff::Zoned::now().strftime("%Y-%m-%d %H:%M").to_string(),
            provider: settings.provider.to_string(),
            guidelines: [&settings.guidelines]
                .into_iter()
                .chain(&settings.extra_guidelines)
                .cloned()
                .collect(),
            lenses: assignment.brief.lenses.iter().map(|lens| lens.name.clone()).collect(),
            rules: assignment.brief.rules.iter().map(|rule| rule.path.to_string()).collect(),
            tasks,
            steps: reviewed.steps.clone(),
            verify_steps: Vec::new(),
            rulings: BTreeMap::new(),
            usage: Usage::default(),
            findings: 0,
        }
    }
}

/// The id of the trail that made a finding, under the finding's id.
#[derive(Serialize, Deserialize)]
pub(super) struct TrailOf(pub String);

impl Note for TrailOf {
    const KIND: &str = "trail-of";
}

impl View {
    /// `None` for a check, and once the record has expired.
    pub fn trail(&self, finding: &Finding) -> Result<Option<Trail>> {
        let (store, id) = (self.project().store(), &self.project().id);
        let mut results = self.units().flat_map(|it| it.result.iter().chain(&it.earlier));
        let shown = results.find(|result| result.findings.iter().any(|it| it.id == finding.id));
        match shown.map(|result| TrailOf(result.review.clone())).or(store.note(id, &finding.id)?) {
            Some(TrailOf(trail)) => store.note(id, &trail),
            None => Ok(None),
        }
    }

    /// Sends the recorded input again and stores nothing. Gives each claim's place, severity and title.
    pub async fn replay(&self, finding: &Finding) -> Result<(Vec<Finding>, Usage)> {
        let project = self.project();
        let trail = self.trail(finding)?.context("there is no recorded review of this finding")?;
        let (agent, meter) = (project.require_agent()?, self.meter(false).part("replay"));
        let is_other_model = project.engine.overrides.flags.contains_key("model")
            || trail.provider != project.settings.provider.to_string();
        let mut claims = Vec::new();
        for mut task in trail.tasks {
            if is_other_model {
                task.model =
                    crate::model::model_name(&project.settings, crate::model::Role::Review);
            }
            let found = agent.replay(&task, &self.snapshot, &meter).await?;
            claims.extend(
                found.into_iter().map(|claim| super::place::masked(claim, project.masks())),
            );
        }
        Ok((claims, meter.usage()))
    }
}
