//! The single exit to a provider: masks, reserves, retries, and stops when asking is useless.

use std::path::PathBuf;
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
    Completion, Conversation, Ending, Endpoint, Fault, Host, Limits, Meter, Model, Quirk, Quirks,
    Request, Tokens, Turn, estimate_tokens,
};
use crate::config::{Provider, Settings};
use crate::finding::{Failure, FailureKind};
use crate::http;
use crate::store::Store;
use crate::text::secrets::Masks;
use crate::text::{Digest, clip};

/// Reasoning counts against it, and can take many times what the answer does.
const DEFAULT_OUTPUT: u32 = 32_000;
/// No server has so many, but one could name a new limit each time.
const MAX_QUIRKS_PER_TURN: usize = 12;
/// A server may echo a header's credential without the word before it.
const SCHEMES: [&str; 4] = ["bearer", "basic", "token", "apikey"];
const MAX_CAUSE_BYTES: usize = 400;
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

    /// Tells the user.
    pub fn notify(&self, notice: String) {
        (self.host.notify)(notice);
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Remembers a failure that only the user can cure, and gives it for every later request.
    pub fn stop_on(&self, failure: Failure) -> Failure {
        // Cut only after masking: part of a secret would not be recognised.
        let cause = self.masks.mask(&failure.cause);
        let cause = cause.split_whitespace().collect::<Vec<_>>().join(" ");
        let cause = clip(&cause.replace(char::is_control, ""), MAX_CAUSE_BYTES);
        let failure = Failure { cause, ..failure };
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
                    self.mask_credentials(&endpoint);
                    Box::new(HttpModel::new(&self.settings, endpoint)?)
                }
            };
            Ok(model)
        };
        let model = self.model.get_or_try_init(connect).await;
        model.map(AsRef::as_ref).map_err(|failure| self.stop_on(failure))
    }

    fn mask_credentials(&self, endpoint: &Endpoint) {
        if let Some(key) = &endpoint.key {
            self.masks.add_known(key);
        }
        for value in self.settings.headers.values() {
            let value = match value.split_once(' ') {
                Some((scheme, rest)) if SCHEMES.contains(&&*scheme.to_lowercase()) => rest.trim(),
                _ => value,
            };
            // Masking a team's name would hide that word in all of its code.
            let is_word = value.len() < 16 && value.chars().all(char::is_alphabetic);
            if !is_word {
                self.masks.add_known(value);
            }
        }
    }

    /// Holds what this server is known to refuse, in a file for each model.
    fn quirks_folder(&self) -> Option<PathBuf> {
        let address = Endpoint::address(&self.settings).map(String::from).unwrap_or_default();
        let server = Digest::of([self.settings.provider.to_string(), address]);
        Some(self.store.dir()?.join("servers").join(format!("{:08x}", server.short())))
    }

    fn quirks_file(&self, model: &str) -> Option<PathBuf> {
        Some(self.quirks_folder()?.join(format!("{:08x}.json", Digest::of([model]).short())))
    }

    fn quirks(&self, model: &str) -> Quirks {
        self.quirks_file(model).map(|file| Quirks::load(&file)).unwrap_or_default()
    }

    fn remember(&self, model: &str, learnt: &[Quirk]) {
        if !learnt.is_empty()
            && let Some(file) = self.quirks_file(model)
            && let Err(error) = Quirks::remember(&file, learnt)
        {
            tracing::warn!("cannot write {}: {error:#}", file.display());
        }
    }

    /// For a server that may have been set up anew.
    pub fn forget_quirks(&self) {
        if let Some(folder) = self.quirks_folder() {
            let _ = std::fs::remove_dir_all(folder);
        }
    }

    /// What the settings say of `model`, or else its server.
    pub async fn limits(&self, model: &str) -> Result<Limits, Failure> {
        let known = self.limits.get(model).map(|limits| *limits);
        let read = match known {
            Some(limits) => limits,
            None => self.model().await?.limits(model).await,
        };
        let read = *self.limits.entry(model.into()).or_insert(read);
        let quirks = self.quirks(model);
        let smallest = [read.context_tokens, quirks.context_tokens()].into_iter().flatten().min();
        let tool_calls =
            if quirks.has(&Quirk::RefusesTools) { Some(false) } else { read.tool_calls };
        Ok(Limits {
            context_tokens: self.settings.context_tokens.or(smallest),
            tool_calls: self.settings.tool_calls.or(tool_calls),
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
    #[tracing::instrument(name = "request", level = "info", skip_all, fields(model = conversation.model))]
    pub async fn turn(
        &self,
        conversation: &mut Conversation,
        meter: &Meter,
    ) -> Result<Turn, Failure> {
        let model = conversation.model.clone();
        // Connecting teaches the masks the key and the headers.
        self.model().await?;
        conversation.mask(&self.masks);
        let input = conversation.estimated_tokens();
        let (mut quirks, mut learnt) = (self.quirks(&model), Vec::new());
        let mut output = self.settings.max_output_tokens.unwrap_or(DEFAULT_OUTPUT);
        let (attempts, mut attempt) = (self.settings.retry_attempts.max(1), 1);
        loop {
            self.wait_for_backoff().await?;
            let limits = self.limits(&model).await?;
            let most =
                self.output_room(limits, input)?.min(quirks.output_tokens().unwrap_or(u32::MAX));
            let reservation = self.reserve(meter, &model, input, output.min(most)).await?;
            let (max_output, squeezed_by) =
                (reservation.max_output, reservation.squeezed_by.clone());
            let fault = match self.attempt(conversation, reservation, limits, &quirks).await {
                Ok(answer) => {
                    // The server took the request, so what was changed in it was right.
                    self.remember(&model, &learnt);
                    let Some(failure) = flaw(&answer, max_output) else {
                        conversation.messages.push(Message::Assistant(answer.raw));
                        return Ok(answer.turn);
                    };
                    // Gemini and small models now and then end a turn with nothing in it.
                    if answer.ending == Ending::Done && attempt == 1 && attempts > 1 {
                        (self.host.notify)(format!("{}. Asking again", failure.cause));
                        attempt += 1;
                        continue;
                    }
                    if answer.ending == Ending::CutOff {
                        if let Some(budget) = squeezed_by {
                            return Err(budget);
                        }
                        let is_default =
                            self.settings.max_output_tokens.is_none() && output == DEFAULT_OUTPUT;
                        if is_default && most > output && attempt < attempts {
                            (self.host.notify)(format!(
                                "{}. Retrying with more room",
                                failure.cause
                            ));
                            (output, attempt) = (output * 2, attempt + 1);
                            continue;
                        }
                    }
                    failure.into()
                }
                Err(fault) => fault,
            };
            if let Some(quirk) = fault.quirk
                && learnt.len() < MAX_QUIRKS_PER_TURN
                && (quirks.learn(&quirk) || quirk == Quirk::RefusesTools)
            {
                (self.host.notify)(format!("The server {quirk}, so requests are changed to suit"));
                if quirk.is_certain() {
                    self.remember(&model, std::slice::from_ref(&quirk));
                }
                // Only the caller can ask in another way, and that is no reason to stop asking.
                if quirk == Quirk::RefusesTools {
                    return Err(
                        self.stop_on(Failure { kind: FailureKind::BadReply, ..fault.failure })
                    );
                }
                learnt.push(quirk);
                continue;
            }
            let failure = self.stop_on(fault.failure);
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
            attempt = next;
        }
    }

    /// What the context leaves for a reply to a prompt of `input` tokens.
    fn output_room(&self, limits: Limits, input: usize) -> Result<u32, Failure> {
        if let Some(room) = self.prompt_room(limits).filter(|&room| input > room) {
            let cause =
                format!("The request has about {input} tokens and the model has room for {room}");
            let cure = "Give the model a larger context, and set `context_tokens` to it";
            return Err(Failure::new(FailureKind::TooLarge, cause, cure));
        }
        Ok(limits.context_tokens.map_or(u32::MAX, |context| context.saturating_sub(input as u32)))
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
        reservation: Reservation,
        Limits { context_tokens, .. }: Limits,
        quirks: &Quirks,
    ) -> Result<Completion, Fault> {
        let max_output = reservation.max_output;
        let effort = self.settings.effort.as_deref();
        let on_output = &|tokens| reservation.note_output(tokens);
        let request =
            Request { conversation, max_output, context_tokens, effort, quirks, on_output };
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
        Ok(answer)
    }
}

/// Why a reply cannot be used, if it cannot.
fn flaw(answer: &Completion, max_output: u32) -> Option<Failure> {
    let (kind, cause, cure) = match &answer.ending {
        Ending::Done if answer.turn.text.trim().is_empty() && answer.turn.calls.is_empty() => (
            FailureKind::BadReply,
            "The model's reply was empty".into(),
            "Review again, or try another `model`",
        ),
        Ending::Done => return None,
        Ending::CutOff => (
            FailureKind::BadReply,
            format!("The model's reply was cut off at {max_output} tokens"),
            "Raise `max_output_tokens`, or lower `effort`",
        ),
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
    Some(Failure::new(kind, cause, cure))
}
