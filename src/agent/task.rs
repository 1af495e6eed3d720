//! One job for a reviewer, whether that is our own loop or the user's agent program.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::finding::Failure;
use crate::model::Meter;
use crate::tools::{ToolSpec, Toolbox};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub model: String,
    /// From the part that never changes to the part that often does.
    pub system: Vec<String>,
    pub prompt: String,
    /// The tool that takes the answer.
    pub submit: ToolSpec,
    /// How many turns may go on looking things up. With none, no tools are offered.
    pub steps: usize,
    /// Symbols to look up for a model that cannot call tools.
    pub related: Vec<String>,
}

/// Says what is wrong with an answer, in words for the model.
pub type Check<'a> = &'a (dyn Fn(&[Value]) -> Result<(), String> + Sync);

#[async_trait]
pub trait Reviewer: Send + Sync {
    /// The JSON values of an answer that passed `check`.
    async fn answer(
        &self,
        task: &Task,
        tools: &Toolbox,
        meter: &Meter,
        check: Check<'_>,
    ) -> Result<Vec<Value>, Failure>;
}
