//! The single exit to a provider: masks, reserves, retries, and stops when asking is useless.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use dashmap::DashMap;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::budget::{Need, Reservation};
use super::catalog::Tariff;
use super::conversation::Message;
use super::server::HttpModel;
use super::{
    Completion, Conversation, Ending, Endpoint, Fault, Host, Limits, Meter, Model, Request, Tokens,
    Turn, estimate_tokens,
};
use crate::config::{Provider, Settings};
use crate::finding::{Failure, FailureKind};
use crate::http;
use crate::store::Store;
use crate::text::secrets::Masks;

const DEFAULT_OUTPUT: u32 = 16_000;
/// A provider that asks for a longer wait is given up on for now.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

pub struct Client {
    pub settings: Arc<Settings>,
    pub masks: Masks,
    store: Store,
    host: Host,
    model: OnceCell<Box<dyn Model>>,
    limits: DashMap<String, Limits>,
    shared: Mutex<Shared>,
}

/// What one request learns for all.
#[derive(Default)]
struct Shared {
    not_before: Option<(Instant, Failure)>,
    stopped: Option<Failure>,
}

impl Client {
    pub fn new(settings: Arc<Settings>, store: Store, masks: Masks, host: Host) -> Self {
        let (model, limits, shared) = Default::default();
        Self { settings, masks, store, host, model, limits, shared }
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Remembers a failure that only the user can cure, and gives it for every later request.
    pub fn stop_on(&self, failure: Failure) -> Failure {
        let failure = Failure { cause: self.masks.mask(&failure.cause), ..failure };
        if matches!(failure.kind, FailureKind::Refused | FailureKind::KeyMissing) {
            self.shared().stopped = Some(failure.clone());
        }
        failure
    }

    pub fn resume(&self) {
        self.shared().stopped = None;
    }

    fn check_stopped(&self) -> Result<(), Failure> {
        self.shared().stopped.clone().map_or(Ok(()), Err)
    }

    async fn model(&self) -> Result<&dyn Model, Failure> {
        let connect = || async {
            self.check_stopped()?;
            let model: Box<dyn Model> = match (self.settings.provider, &self.host.relay) {
                (Provider::Editor, Some(relay)) => Box::new(relay.clone()),
                (Provider::Editor, None) => {
                    let cause = "The provider `editor` works only inside VS Code";
                    return Err(Failure::new(
                        FailureKind::Refused,
                        cause,
                        "Set another `provider` here",
                    ));
                }
                _ => {
                    let endpoint = Endpoint::find(&self.settings).await?;
                    endpoint.key.iter().for_each(|key| self.masks.add_known(key));
                    Box::new(HttpModel::new(&self.settings, endpoint)?)
                }
            };
            Ok(model)
        };
        let model = self.model.get_or_try_init(connect).await;
        model.map(AsRef::as_ref).map_err(|failure| self.stop_on(failure))
    }

    /// What the settings say of `model`, or else its server.
    pub async fn limits(&self, model: &str) -> Result<Limits, Failure> {
        let known = self.limits.get(model).map(|limits| *limits);
        let read = match known {
            Some(limits) => limits,
            None => self.model().await?.limits(model).await,
        };
        let read = *self.limits.entry(model.into()).or_insert(read);
        Ok(Limits {
            context_tokens: self.settings.context_tokens.or(read.context_tokens),
            tool_calls: self.settings.tool_calls.or(read.tool_calls),
        })
    }

    /// The most tokens that a prompt for a model with these limits may have.
    pub fn prompt_room(&self, limits: Limits) -> Option<usize> {
        let output = self.settings.max_output_tokens.unwrap_or(DEFAULT_OUTPUT);
        limits.context_tokens.map(|context| (context - output.min(context / 8)) as usize)
    }

    /// Sets room aside for a request, or for a run of an agent program.
    pub async fn reserve(
        &self,
        meter: &Meter,
        model: &str,
        input: usize,
        output: u32,
    ) -> Result<Reservation, Failure> {
        self.check_stopped()?;
        let (settings, tariff) = (&*self.settings, Tariff::of(&self.settings, model));
        let notify = &*self.host.notify;
        let need =
            Need { settings, meter, notify, tariff, input: input as u64, output: output.into() };
        need.reserve(&self.store).await
    }

    /// Sends the conversation and appends the reply.
    pub async fn turn(
        &self,
        conversation: &mut Conversation,
        meter: &Meter,
    ) -> Result<Turn, Failure> {
        let limits = self.limits(&conversation.model).await?;
        conversation.mask(&self.masks);
        let input = conversation.estimated_tokens();
        if let Some(room) = self.prompt_room(limits).filter(|&room| input > room) {
            let cause =
                format!("The request has about {input} tokens and the model has room for {room}");
            let cure = "Give the model a larger context, and set `context_tokens` to it";
            return Err(Failure::new(FailureKind::TooLarge, cause, cure));
        }
        let attempts = self.settings.retry_attempts.max(1);
        for attempt in 1.. {
            self.wait_for_backoff().await?;
            let left =
                limits.context_tokens.map_or(u32::MAX, |all| all.saturating_sub(input as u32));
            let wanted = self.settings.max_output_tokens.unwrap_or(DEFAULT_OUTPUT).min(left);
            let reservation = self.reserve(meter, &conversation.model, input, wanted).await?;
            let fault = match self.attempt(conversation, reservation, limits).await {
                Ok(answer) => {
                    conversation.messages.push(Message::Assistant(answer.raw));
                    return Ok(answer.turn);
                }
                Err(fault) => fault,
            };
            if fault.lacks_tools {
                self.limits.entry(conversation.model.clone()).or_default().tool_calls = Some(false);
            }
            let failure =
                if fault.lacks_tools { fault.failure } else { self.stop_on(fault.failure) };
            if failure.kind != FailureKind::Unavailable {
                return Err(failure);
            }
            let wait = fault.retry_after.unwrap_or_else(|| http::backoff(attempt));
            let is_last = attempt >= attempts || wait > LONGEST_WAIT;
            if !is_last || fault.retry_after.is_some() {
                self.back_off(wait, &failure);
            }
            if is_last {
                return Err(failure);
            }
            let (cause, seconds, next) = (&failure.cause, wait.as_secs_f64(), attempt + 1);
            (self.host.notify)(format!(
                "{cause}. Retrying in {seconds:.1} s ({next} of {attempts})"
            ));
        }
        unreachable!("the loop has no end")
    }

    fn back_off(&self, wait: Duration, failure: &Failure) {
        let until = Instant::now() + wait.min(Duration::from_secs(3600));
        let not_before = &mut self.shared().not_before;
        if not_before.as_ref().is_none_or(|(earlier, _)| *earlier < until) {
            *not_before = Some((until, failure.clone()));
        }
    }

    async fn wait_for_backoff(&self) -> Result<(), Failure> {
        loop {
            let not_before = self.shared().not_before.clone();
            match not_before.filter(|(until, _)| *until > Instant::now()) {
                Some((until, failure)) if until > Instant::now() + LONGEST_WAIT => {
                    return Err(failure);
                }
                Some((until, _)) => tokio::time::sleep_until(until).await,
                None => return Ok(()),
            }
        }
    }

    async fn attempt(
        &self,
        conversation: &Conversation,
        mut reservation: Reservation,
        Limits { context_tokens, .. }: Limits,
    ) -> Result<Completion, Fault> {
        let (max_output, squeezed_by) = (reservation.max_output, reservation.squeezed_by.take());
        let effort = self.settings.effort.as_deref();
        let on_output = &|tokens| reservation.note_output(tokens);
        let request = Request { conversation, max_output, context_tokens, effort, on_output };
        let answer = match self.model().await?.answer(&request).await {
            Ok(answer) => answer,
            Err(fault) if fault.is_billed => return Err(fault),
            Err(fault) => {
                reservation.settle(Tokens::default());
                return Err(fault);
            }
        };
        let (mut tokens, counted) = (answer.tokens, reservation.so_far());
        // A server that reports no usage is still held to the budget.
        if tokens.input == 0 {
            tokens.input = counted.input;
        }
        // A stream that broke off reports the output that it had at its start, if any.
        if tokens.output == 0 || answer.ending == Ending::BrokenOff {
            let whole = estimate_tokens(&answer.raw.to_string()).min(max_output as usize);
            let guess = if counted.output > 0 { counted.output } else { whole as u64 };
            tokens.output = tokens.output.max(guess);
        }
        reservation.settle(tokens);

        let (kind, cause, cure) = match &answer.ending {
            Ending::Done if answer.turn.text.trim().is_empty() && answer.turn.calls.is_empty() => (
                FailureKind::BadReply,
                "The model's reply was empty".into(),
                "Review again, or try another `model`",
            ),
            Ending::Done => return Ok(answer),
            Ending::CutOff => match squeezed_by {
                Some(budget) => return Err(budget.into()),
                None => (
                    FailureKind::BadReply,
                    format!("The model's reply was cut off at {max_output} tokens"),
                    "Raise `max_output_tokens`, or lower `effort`",
                ),
            },
            Ending::Withheld(reason) => (
                FailureKind::BadReply,
                format!("The provider withheld the reply ({reason})"),
                "Review again, or try another `model`",
            ),
            Ending::BrokenOff => (
                FailureKind::Unavailable,
                "The model's reply broke off".into(),
                "Review again in a while",
            ),
        };
        Err(Failure::new(kind, cause, cure).into())
    }
}
