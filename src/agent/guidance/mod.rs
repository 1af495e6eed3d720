//! What a team tells its reviewer: guidelines, lenses, rules and skills.

mod files;
mod front_matter;
mod headings;
mod lenses;
mod own_rules;
mod rules;
mod sections;
mod skills;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

pub use files::Files;
pub use lenses::Lens;
pub use own_rules::OwnRule;
pub use rules::{LeftOut, Rule, is_guidance};

use super::prompt::{self, prompt};
use crate::config::Settings;
use crate::finding::{Finding, Origin};
use crate::model::{Role, model_name};
use crate::text::{Digest, RepoPath, Source, encoding};
use crate::workspace::Scope;

const MAX_PROMPT_BYTES: usize = 16_000;

const GUIDELINES: [(&str, &str); 7] = [
    ("general", prompt!("guidelines/general")),
    ("google", prompt!("guidelines/google")),
    ("conventional-comments", prompt!("guidelines/conventional-comments")),
    ("do-try-consider", prompt!("guidelines/do-try-consider")),
    ("palantir", prompt!("guidelines/palantir")),
    ("minimalist", prompt!("guidelines/minimalist")),
    ("security-first", prompt!("guidelines/security-first")),
];

pub struct Guidance {
    files: Files,
    /// Guidelines and criteria.
    style: Arc<str>,
    lenses: Vec<Arc<Lens>>,
    rules: rules::Rules,
    skills: Arc<skills::Skills>,
    /// Of all that does not depend on the file under review.
    digest: Digest,
    pub approval: Option<String>,
    pub aggregator: Option<String>,
    pub warnings: Vec<String>,
}

/// The guidance for one file. Files with equal profiles can share a request.
#[derive(Clone)]
pub struct Brief {
    pub style: Arc<str>,
    pub lenses: Vec<Arc<Lens>>,
    /// Those that are on, but not for this file.
    pub(super) other_lenses: Vec<Arc<Lens>>,
    pub rules: Vec<Rule>,
    pub left_out: Vec<LeftOut>,
    pub(super) skills: Arc<skills::Skills>,
    pub profile: Digest,
}

impl Brief {
    /// Whether a review of this file answers for `finding`. A lens for other files can have
    /// reported what their change breaks here.
    pub fn answers_for(&self, finding: &Finding) -> bool {
        let Origin::Lens(name) = &finding.origin else { return false };
        let visiting = self.other_lenses.iter().filter(|_| finding.is_elsewhere());
        self.lenses.iter().chain(visiting).any(|lens| lens.name == *name)
    }

    #[cfg(test)]
    pub fn with_lens(name: &str, profile: Digest) -> Self {
        let lenses = vec![Arc::new(Lens { name: name.into(), ..Lens::default() })];
        let (other_lenses, rules, left_out, skills) = Default::default();
        Self { style: "".into(), lenses, other_lenses, rules, left_out, skills, profile }
    }
}

impl Guidance {
    /// The models that the team's lenses name, which need trust as `model` does.
    pub fn asks(files: &Files) -> Vec<(String, String)> {
        let lenses = lenses::of_team(files).unwrap_or_default().into_values();
        lenses
            .filter_map(|lens| Some((format!("model of the lens {}", lens.name), lens.model?)))
            .collect()
    }

    pub fn load(files: Files, settings: &Settings, is_trusted: bool) -> Result<Self> {
        let names = [&settings.guidelines].into_iter().chain(&settings.extra_guidelines);
        let texts = names.map(|name| {
            read_prompt(&files, name, &GUIDELINES).context("cannot read the guidelines")
        });
        let mut style: Vec<String> = texts.collect::<Result<_>>()?;
        style.extend(
            settings.criteria.iter().map(|criteria| format!("The team also asks: {criteria}")),
        );
        let style = style.join("\n\n");

        let mut team = lenses::of_team(&files)?;
        team.values_mut().filter(|_| !is_trusted).for_each(|lens| lens.model = None);
        let optional = |name: &Option<String>, default: &'static str, key: &str| {
            let text = name.as_ref().map(|name| read_prompt(&files, name, &[("default", default)]));
            text.transpose().with_context(|| format!("cannot read `{key}`"))
        };
        let approval = optional(&settings.approval_prompt, prompt!("approval"), "approval_prompt")?;
        let aggregator = optional(&settings.aggregator, prompt!("aggregator"), "aggregator")?;
        let aggregator = aggregator.or_else(|| Some(team.get(lenses::AGGREGATOR)?.text.clone()));
        let lenses = lenses::choose(team, &settings.lenses)?.into_iter().map(Arc::new).collect();

        let mut warnings = Vec::new();
        let rules = rules::Rules::load(&files, &mut warnings);
        let skills = Arc::new(skills::Skills::load(&files, &mut warnings));
        let models =
            [Role::Review, Role::Verify, Role::Light].map(|role| model_name(settings, role));
        let made_by =
            format!("{} {models:?} {:?} {}", settings.provider, settings.effort, settings.verify);
        let digest = Digest::of([
            &made_by,
            &prompt::digest().to_string(),
            &style,
            &format!("{:?}", skills.0),
        ]);
        Ok(Self {
            files,
            style: style.into(),
            lenses,
            rules,
            skills,
            digest,
            approval,
            aggregator,
            warnings,
        })
    }

    pub fn brief(&self, path: &RepoPath) -> Brief {
        let (lenses, other_lenses): (Vec<_>, Vec<_>) =
            self.lenses.iter().cloned().partition(|lens| lens.paths.allows(path));
        let (rules, left_out) = self.rules.of(&self.files, path);
        let of_lenses = lenses
            .iter()
            .map(|it| format!("{} {:?} {:?} {}", it.name, it.model, it.severity, it.text));
        let of_rules = rules.iter().map(|rule| rule.text.to_string());
        let profile = Digest::of(of_lenses.chain(of_rules).chain([self.digest.to_string()]));
        let (style, skills) = (self.style.clone(), self.skills.clone());
        Brief { style, lenses, other_lenses, rules, left_out, skills, profile }
    }

    /// What the review of `path` is not sent of its rule files.
    pub fn left_out(&self, path: &RepoPath) -> Vec<LeftOut> {
        self.rules.of(&self.files, path).1
    }

    pub fn lens_names(&self) -> Vec<&str> {
        self.lenses.iter().map(|lens| lens.name.as_str()).collect()
    }
}

/// A built-in text by name, or a file. Trust has already decided whether it may be outside.
fn read_prompt(files: &Files, name: &str, built_in: &[(&str, &str)]) -> Result<String> {
    if let Some((_, text)) =
        built_in.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()))
    {
        return Ok(text.trim().into());
    }
    let outside = |path: &Path| Some(Source::new(&encoding::decode(&std::fs::read(path).ok()?)?));
    let text = match (name.strip_prefix("~/"), RepoPath::new(name)) {
        (Some(rest), _) => outside(&crate::config::home_dir()?.join(rest)),
        (_, None) => outside(&files.repository.root().join(name)),
        (_, Some(path)) if Scope::holds_credentials(&path) || path.extension().is_empty() => None,
        (_, Some(path)) => files.read(&path),
    };
    let Some(text) = text else {
        let names: Vec<_> = built_in.iter().map(|(name, _)| *name).collect();
        bail!(
            "`{}` is neither a readable text file nor one of {}",
            name.escape_debug(),
            names.join(", ")
        );
    };
    ensure!(
        text.as_str().len() <= MAX_PROMPT_BYTES,
        "{name} is longer than {MAX_PROMPT_BYTES} bytes"
    );
    Ok(text.as_str().trim().into())
}
