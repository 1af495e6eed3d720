//! Our tools as an agent program sees them, with the same limits as in our own loop.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use async_trait::async_trait;
use serde_json::Value;

use crate::agent::prompt;
use crate::agent::task::Task;
use crate::tools::mcp::{IncomingCall, ToolService};
use crate::tools::{ToolSpec, Toolbox, schema};

/// A program's turns cannot be counted from here, so its calls are.
const CALLS_PER_STEP: usize = 4;

/// An answer may have come in one turn with a lookup, before the model could read its result.
const RECEIVED: &str = "Received. You are done, unless a result that came with this one changes \
    your answer: then submit again.";

/// Gemini CLI hides a server's tool along with its own of the same name.
pub const GEMINI_NAMES: &[(&str, &str)] = &[("read_file", "read_lines"), ("glob", "list_files")];

pub struct Bridge {
    /// Our name for a tool, and the one that it is offered under.
    renamed: &'static [(&'static str, &'static str)],
    text: String,
    submit: ToolSpec,
    tools: Toolbox,
    most_calls: usize,
    calls: AtomicUsize,
    submitted: Mutex<Vec<Value>>,
}

impl Bridge {
    /// `text` is the whole task, masked.
    pub fn new(task: &Task, text: &str, tools: &Toolbox, renamed: &'static [(&str, &str)]) -> Self {
        Self {
            renamed,
            text: text.into(),
            submit: task.submit.clone(),
            tools: tools.clone(),
            most_calls: task.steps * CALLS_PER_STEP,
            calls: AtomicUsize::new(0),
            submitted: Mutex::default(),
        }
    }

    pub fn submitted(&self) -> Vec<Value> {
        self.submitted.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

#[async_trait]
impl ToolService for Bridge {
    fn instructions(&self) -> &'static str {
        "Reads the repository under review."
    }

    fn tools(&self) -> Vec<(ToolSpec, bool)> {
        let read_task = ToolSpec::new("read_task", "Your task.", schema::object([]));
        let all = self.tools.specs().into_iter().chain([read_task, self.submit.clone()]);
        let offered = |spec: ToolSpec| match self.renamed.iter().find(|(own, _)| *own == spec.name)
        {
            Some((_, name)) => ToolSpec { name: name.to_string(), ..spec },
            None => spec,
        };
        all.map(|spec| (offered(spec), true)).collect()
    }

    async fn call(
        &self,
        IncomingCall { name, arguments, .. }: IncomingCall,
    ) -> Result<Value, String> {
        if name == "read_task" {
            return Ok(self.text.clone().into());
        }
        if name == self.submit.name {
            self.submitted.lock().unwrap_or_else(PoisonError::into_inner).push(arguments);
            return Ok(RECEIVED.into());
        }
        if self.calls.fetch_add(1, Ordering::Relaxed) >= self.most_calls {
            return Err(prompt::reminder(&self.submit.name));
        }
        let own = self.renamed.iter().find(|(_, offered)| *offered == name).map(|(own, _)| *own);
        self.tools.call(own.unwrap_or(&name), arguments).await.map(Value::from)
    }
}
