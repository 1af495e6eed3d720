//! The editor's own language models, reached by sending it a Chat Completions request.

use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use serde_json::Value;

use super::{Completion, Fault, Limits, Model, Request, errors, wire};
use crate::config::Provider;
use crate::finding::{Failure, FailureKind};

/// Takes a request's body and gives the reply's, or why there is none.
#[derive(Clone)]
pub struct Relay(pub Arc<dyn Fn(Value) -> BoxFuture<'static, Result<Value, String>> + Send + Sync>);

#[async_trait]
impl Model for Relay {
    async fn answer(&self, request: &Request<'_>) -> Result<Completion, Fault> {
        let wire = wire::of(Provider::OpenaiCompatible);
        let reply = self.0(wire.body(request)).await.map_err(|cause| {
            let cause = format!("The editor's model did not answer: {cause}");
            Failure::new(FailureKind::Unavailable, cause, "Review again in a while")
        })?;
        let sorted = |error: Value| {
            let mut fault = errors::sort("The editor", 200, &Default::default(), &error);
            if error["error"]["code"] == 403 {
                fault.failure.cure =
                    "Let sidelong use the editor's language models, then review again".into();
            }
            fault
        };
        wire::read(wire, &reply.to_string()).map_err(sorted)
    }

    async fn limits(&self, _model: &str) -> Limits {
        Limits::default()
    }
}
