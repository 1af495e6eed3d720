//! Changes with known defects: our own, and those of two public sets.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{read_lines, read_text, repository_of};
use crate::finding::Side;
use crate::review::Subject;
use crate::text::{Lines, Source};
use crate::workspace::Target;

const OWN: [&str; 5] = [
    include_str!("../../eval/python.toml"),
    include_str!("../../eval/typescript.toml"),
    include_str!("../../eval/go.toml"),
    include_str!("../../eval/rust.toml"),
    include_str!("../../eval/java.toml"),
];

pub struct Defect {
    pub text: String,
    /// Code Review Bench gives none.
    pub place: Option<(String, Side, Lines)>,
}

/// A change in a repository, ready to be reviewed.
pub struct Prepared {
    pub dir: PathBuf,
    pub subject: Subject,
    pub base: Option<String>,
    pub defects: Vec<Defect>,
    pub _folder: Option<tempfile::TempDir>,
}

pub enum Case {
    Own(Own),
    Public(Public),
}

/// `old` becomes `new` in the file `path`. The defect, if there is one, is on the new lines.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Own {
    name: String,
    path: String,
    text: String,
    old: String,
    new: String,
    defect: Option<String>,
    /// Unchanged files, by path.
    #[serde(default)]
    others: std::collections::BTreeMap<String, String>,
}

/// A line of AACR-Bench, which has `base` and `head`, or of Code Review Bench.
#[derive(Deserialize)]
pub struct Public {
    pr: String,
    original_url: Option<String>,
    repo: String,
    base: Option<String>,
    head: Option<String>,
    comments: Vec<KnownComment>,
}

#[derive(Deserialize)]
struct KnownComment {
    text: String,
    path: Option<String>,
    side: Option<String>,
    from_line: Option<usize>,
    to_line: Option<usize>,
}

pub fn load(set: Option<&Path>) -> Result<Vec<Case>> {
    #[derive(Deserialize)]
    struct File {
        case: Vec<Own>,
    }
    let texts = match set {
        Some(file) if file.extension().is_some_and(|it| it.eq_ignore_ascii_case("jsonl")) => {
            return Ok(read_lines(file)?.into_iter().map(Case::Public).collect());
        }
        Some(file) => vec![Source::new(&read_text(file)?).as_str().to_string()],
        None => OWN.map(String::from).into(),
    };
    let files: Vec<File> = texts
        .iter()
        .map(|text| toml::from_str(text))
        .collect::<Result<_, _>>()
        .context("the set is not valid")?;
    Ok(files.into_iter().flat_map(|file| file.case).map(Case::Own).collect())
}

impl Case {
    pub fn name(&self) -> &str {
        match self {
            Self::Own(case) => &case.name,
            Self::Public(case) => &case.pr,
        }
    }

    pub fn prepare(&self, clones: Option<&Path>) -> Result<Prepared> {
        match self {
            Self::Own(case) => case.prepare(),
            Self::Public(case) => {
                case.prepare(clones.context("pass --clones with a folder of its repositories")?)
            }
        }
    }
}

impl Own {
    fn prepare(&self) -> Result<Prepared> {
        ensure!(self.text.matches(&self.old).count() == 1, "`old` must stand in `text` once");
        let others = self.others.iter().map(|(path, text)| (&**path, &**text));
        let folder = repository_of(others.chain([(&*self.path, &*self.text)]))?;
        let (start, changed) =
            (self.text.find(&self.old).unwrap_or(0), self.text.replace(&self.old, &self.new));
        let lines = Source::new(&changed).lines_of(&(start..start + self.new.len()));
        std::fs::write(folder.path().join(&self.path), changed)?;
        let defect = self
            .defect
            .clone()
            .map(|text| Defect { text, place: Some((self.path.clone(), Side::New, lines)) });
        let (dir, defects) = (folder.path().into(), defect.into_iter().collect());
        Ok(Prepared {
            dir,
            subject: Subject::default(),
            base: Some("main".into()),
            defects,
            _folder: Some(folder),
        })
    }
}

impl Public {
    fn prepare(&self, clones: &Path) -> Result<Prepared> {
        let names = [
            self.repo.clone(),
            self.repo.replace('/', "+"),
            self.repo.rsplit('/').next().unwrap_or("").into(),
        ];
        let dir = names.iter().map(|name| clones.join(name)).find(|dir| dir.join(".git").exists());
        let dir = dir.with_context(|| format!("there is no clone of {}", self.repo))?;
        let number = self
            .original_url
            .as_ref()
            .unwrap_or(&self.pr)
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .unwrap_or("");
        // Code Review Bench names no commits. A copied change may point at a commit upstream.
        let head = self.head.clone().unwrap_or(if number.len() >= 40 {
            number.into()
        } else {
            format!("refs/pull/{number}/head")
        });
        let base = self.base.clone().or((number.len() >= 40).then(|| format!("{number}^")));
        let defects = self.comments.iter().map(|it| {
            let side = if it.side.as_deref() == Some("left") { Side::Old } else { Side::New };
            let lines = it
                .from_line
                .zip(it.to_line)
                .map(|(from, to)| Lines::new(from.saturating_sub(1), to));
            Defect {
                text: it.text.clone(),
                place: it.path.clone().zip(lines).map(|(path, lines)| (path, side, lines)),
            }
        });
        let subject = Subject { target: Target::Commit, head: Some(head), ..Subject::default() };
        Ok(Prepared { dir, subject, base, defects: defects.collect(), _folder: None })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_third_of_our_cases_are_clean_and_a_third_need_another_file() {
        let all = load(None)
            .unwrap()
            .into_iter()
            .filter_map(|case| if let Case::Own(own) = case { Some(own) } else { None });
        let kinds: Vec<_> = all.map(|it| (it.defect.is_some(), !it.others.is_empty())).collect();
        let count =
            |wanted: fn(&(bool, bool)) -> bool| kinds.iter().filter(|it| wanted(it)).count();
        assert_eq!([kinds.len(), count(|it| !it.0), count(|it| it.0 && it.1)], [30, 10, 10]);
    }
}
