//! What a reviewer may call. Every tool reads one snapshot, so it sees unsaved buffers.

mod conventions;
mod files;
mod linter;
pub mod mcp;
mod search;
mod spec;

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use conventions::SearchConventions;
pub use linter::RunLinter;
pub use spec::{ToolSpec, schema};

use crate::text::secrets::Masks;
use crate::text::{Lines, RepoPath, Source};
use crate::workspace::Snapshot;

/// The most that one call gives back.
const MAX_RESULT_BYTES: usize = 12_000;

/// `Err` is also for the model to read.
pub type ToolOutcome = Result<String, String>;

#[async_trait]
pub trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    async fn call(&self, arguments: Value, reader: Reader) -> ToolOutcome;
}

/// A tool that only reads files, on a thread where it may block.
struct Blocking(fn() -> ToolSpec, fn(&Value, &Reader) -> ToolOutcome);

#[async_trait]
impl Tool for Blocking {
    fn spec(&self) -> ToolSpec {
        self.0()
    }

    async fn call(&self, arguments: Value, reader: Reader) -> ToolOutcome {
        let run = self.1;
        blocking(move || run(&arguments, &reader)).await
    }
}

async fn blocking(work: impl FnOnce() -> ToolOutcome + Send + 'static) -> ToolOutcome {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| Err("The tool failed.".into()))
}

/// A tool's way to the files. It notes what was shown, since a result depends on that.
#[derive(Clone)]
pub struct Reader {
    pub snapshot: Snapshot,
    pub masks: Masks,
    shown: Arc<Mutex<Vec<(RepoPath, Lines)>>>,
}

impl Reader {
    fn open(&self, written: &str) -> Result<(RepoPath, Source), String> {
        let path = RepoPath::new(written.trim())
            .ok_or("Refused: give a path inside the repository, relative to its root.")?;
        let text = self
            .snapshot
            .read_for_model(&path)
            .map_err(|why| format!("Cannot read {path}: {why}."))?;
        Ok((path, text))
    }

    /// Numbered lines, with the secrets of the whole file known so that a part of one is masked too.
    pub fn excerpt(&self, path: &RepoPath, text: &Source, lines: Lines) -> String {
        self.masks.learn(text.as_str());
        self.note(path, lines);
        lines.iter().map(|line| format!("{}|{}\n", line + 1, self.line(text.line(line)))).collect()
    }

    /// Masked before it is cut, since half a secret is not recognised.
    fn line(&self, line: &str) -> String {
        if line.len() > 500 { crate::text::clip(&self.masks.mask(line), 500) } else { line.into() }
    }

    fn note(&self, path: &RepoPath, lines: Lines) {
        self.shown.lock().unwrap_or_else(PoisonError::into_inner).push((path.clone(), lines));
    }
}

/// One call, as `explain` shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub tool: String,
    pub arguments: String,
    pub result: String,
    pub is_error: bool,
}

/// The tools of one conversation.
#[derive(Clone)]
pub struct Toolbox {
    pub reader: Reader,
    tools: Vec<Arc<dyn Tool>>,
    steps: Arc<Mutex<Vec<Step>>>,
}

impl Toolbox {
    /// The file tools, then `more`.
    pub fn new(snapshot: Snapshot, masks: Masks, more: &[Arc<dyn Tool>]) -> Self {
        let own = [files::READ_FILE, files::GLOB, search::GREP, search::FIND_SYMBOL];
        let own = own.into_iter().map(|tool| Arc::new(tool) as Arc<dyn Tool>);
        let reader = Reader { snapshot, masks, shown: Arc::default() };
        Self { reader, tools: own.chain(more.iter().cloned()).collect(), steps: Arc::default() }
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        self.tools.iter().map(|tool| tool.spec()).collect()
    }

    /// The result is masked and bounded.
    pub async fn call(&self, name: &str, arguments: Value) -> ToolOutcome {
        let masks = &self.reader.masks;
        let written = masks.mask(&arguments.to_string());
        let outcome = match self.tools.iter().find(|tool| tool.spec().name == name) {
            Some(tool) => tool.call(arguments, self.reader.clone()).await,
            None => {
                let names: Vec<_> = self.specs().into_iter().map(|spec| spec.name).collect();
                Err(format!("There is no such tool. The tools are {}.", names.join(", ")))
            }
        };
        let is_error = outcome.is_err();
        let (Ok(text) | Err(text)) = outcome;
        let result = crate::text::clip(&masks.mask(&text), MAX_RESULT_BYTES);
        let step = Step { tool: name.into(), arguments: written, result: result.clone(), is_error };
        self.steps.lock().unwrap_or_else(PoisonError::into_inner).push(step);
        if is_error { Err(result) } else { Ok(result) }
    }

    pub fn steps(&self) -> Vec<Step> {
        self.steps.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The lines that calls have shown.
    pub fn shown(&self) -> Vec<(RepoPath, Lines)> {
        self.reader.shown.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// A string argument that must be there.
pub fn required<'a>(arguments: &'a Value, name: &str) -> Result<&'a str, String> {
    let text = arguments[name].as_str().filter(|text| !text.trim().is_empty());
    text.ok_or_else(|| format!("`{name}` is required, as a string."))
}
