//! Our own agent: asks a model, runs its tool calls, and asks again until it answers.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::plain::fenced;
use super::prompt::{self, prompt};
use super::reply::{self, is_clean};
use super::task::{Check, Reviewer, Task};
use crate::finding::{Failure, FailureKind};
use crate::model::{Call, CallResult, Client, Conversation, Limits, Meter, Role, Turn, model_name};
use crate::text::clip;
use crate::tools::{Toolbox, cut};

/// Every later turn pays for each result again, so their sum is bounded too.
const MAX_RESULTS_BYTES: usize = 40_000;
const MAX_CALLS_PER_TURN: usize = 12;
const MAX_RELATED_BYTES: usize = 9_000;
/// Tokens kept free in a small context for a reminder and a repair.
const SPARE_TOKENS: usize = 500;
/// A task starts over when its server turns out to take no tools, and when it names a context size.
const MAX_RESTARTS: usize = 2;

pub struct OwnLoop(pub Arc<Client>);

#[async_trait]
impl Reviewer for OwnLoop {
    async fn answer(
        &self,
        task: &Task,
        tools: &Toolbox,
        meter: &Meter,
        check: Check<'_>,
    ) -> Result<Vec<Value>, Failure> {
        let client = &*self.0;
        let (mut limits, mut restarts) = (client.limits(&task.model).await?, 0);
        loop {
            let room = client.prompt_room(limits).unwrap_or(usize::MAX);
            let conversation = opening(task, tools, limits, room).await;
            let dialogue = Dialogue { client, task, tools, meter, check, conversation, room };
            let failure = match dialogue.finish().await {
                Ok(values) => return Ok(values),
                Err(failure) => failure,
            };
            let learnt = client.limits(&task.model).await?;
            let may_help = matches!(failure.kind, FailureKind::TooLarge | FailureKind::BadReply);
            if !may_help || learnt == limits || restarts == MAX_RESTARTS {
                return Err(failure);
            }
            (limits, restarts) = (learnt, restarts + 1);
        }
    }
}

async fn opening(task: &Task, tools: &Toolbox, limits: Limits, room: usize) -> Conversation {
    let mut specs = if task.steps > 0 { tools.specs() } else { Vec::new() };
    specs.push(task.submit.clone());
    let mut conversation = Conversation::new(&task.model, task.system.clone(), specs);
    conversation.user(with_allowance(task));
    // In a small context, the code matters more than the tools' descriptions.
    if limits.tool_calls != Some(false) && conversation.estimated_tokens() + SPARE_TOKENS <= room {
        return conversation;
    }
    without_tools(task, tools, room).await
}

/// The prompt, and how much may be looked up. A reviewer that knows can plan its calls.
fn with_allowance(task: &Task) -> String {
    if task.steps == 0 {
        return task.prompt.clone();
    }
    let allowance = prompt!("steps")
        .replace("{steps}", &task.steps.to_string())
        .replace("{calls}", &MAX_CALLS_PER_TURN.to_string())
        .replace("{kilobytes}", &(MAX_RESULTS_BYTES / 1000).to_string());
    format!("{}\n\n{allowance}", task.prompt)
}

/// One request, held to the answer's schema, with the lookups made beforehand.
async fn without_tools(task: &Task, tools: &Toolbox, room: usize) -> Conversation {
    let start = |prompt: &str| {
        let system = [task.system.clone(), vec![prompt!("no-tools").into()]].concat();
        let conversation = Conversation::new(&task.model, system, Vec::new());
        let mut conversation =
            conversation.with_schema(&task.submit.name, task.submit.schema.clone());
        conversation.user(prompt);
        conversation
    };
    let free = room.saturating_sub(start(&task.prompt).estimated_tokens() + SPARE_TOKENS);
    let (mut related, most) = (String::new(), free.saturating_mul(3).min(MAX_RELATED_BYTES));
    for name in &task.related {
        if let Ok(found) = tools.call("find_symbol", json!({"name": name})).await
            && found.starts_with("Defined in")
            && related.len() + found.len() <= most
        {
            related += &format!("{found}\n");
        }
    }
    match related.is_empty() {
        true => start(&task.prompt),
        false => start(&format!("Related code:\n{}\n\n{}", fenced("", &related), task.prompt)),
    }
}

struct Dialogue<'a> {
    client: &'a Client,
    task: &'a Task,
    tools: &'a Toolbox,
    meter: &'a Meter,
    check: Check<'a>,
    conversation: Conversation,
    /// The most tokens that the prompt may grow to.
    room: usize,
}

/// What a turn holds.
struct Reading {
    /// Whether made, or written as text.
    calls: Vec<Call>,
    /// Any other JSON in the text of a turn that made no call.
    values: Vec<Value>,
    /// Its text has a finding or a lookup, which an empty review beside it must not hide.
    has_loose_ends: bool,
}

impl Dialogue<'_> {
    async fn finish(mut self) -> Result<Vec<Value>, Failure> {
        let submit = &self.task.submit.name;
        let (mut steps, mut spent, mut made) = (0, 0, Vec::new());
        let (mut is_reminded, mut is_repaired) = (self.task.steps == 0, false);
        loop {
            let turn = self.client.turn(&mut self.conversation, self.meter).await?;
            let Reading { calls, mut values, has_loose_ends } = self.read(&turn);
            let is_written = turn.calls.is_empty();
            let submitted: Vec<_> = calls.iter().filter(|call| call.name == *submit).collect();
            let has_lookups = submitted.len() < calls.len();
            let is_empty = |call: &&Call| call.arguments.clone().is_ok_and(|it| is_clean(&[it]));
            if has_lookups && submitted.iter().all(is_empty) && !is_reminded {
                let results = self.run_calls(&calls, &mut made, &mut spent).await;
                steps += 1;
                is_reminded = steps >= self.task.steps || self.free_bytes(spent) < 500;
                self.reply(results, is_written, is_reminded.then(|| prompt::reminder(submit)));
                continue;
            }
            let unparsed = submitted.iter().find_map(|call| call.arguments.clone().err());
            values.extend(submitted.iter().filter_map(|call| call.arguments.clone().ok()));
            let checked = (self.check)(&values)
                .and_then(|()| reply::stands_alone(&values, has_lookups || has_loose_ends));
            let problem = match (unparsed, checked) {
                (Some(error), _) => format!("its arguments are not JSON ({error})"),
                (_, Ok(())) => return Ok(values),
                _ if submitted.is_empty() && !calls.is_empty() => {
                    "no more tool calls are allowed".into()
                }
                (_, Err(problem)) => problem,
            };
            if calls.is_empty()
                && values.is_empty()
                && let Some(values) = self.extract(&turn.text).await?
            {
                return Ok(values);
            }
            if std::mem::replace(&mut is_repaired, true) {
                return Err(reply::unreadable(problem));
            }
            let refused = turn.calls.iter().map(|call| result(call, Err("Not accepted.".into())));
            self.reply(refused.collect(), false, Some(prompt::repair(submit, &problem)));
        }
    }

    fn read(&self, turn: &Turn) -> Reading {
        let specs = self.tools.specs();
        let names: Vec<_> =
            specs.iter().chain([&self.task.submit]).map(|spec| spec.name.as_str()).collect();
        let written = reply::written(&turn.text, &names);
        let has_loose_ends = written.has_finding
            || written.calls.iter().any(|(name, _)| *name != self.task.submit.name);
        if !turn.calls.is_empty() {
            return Reading { calls: turn.calls.clone(), values: Vec::new(), has_loose_ends };
        }
        let call = |(name, arguments)| Call { id: String::new(), name, arguments: Ok(arguments) };
        let calls = written.calls.into_iter().map(call).collect();
        Reading { calls, values: written.values, has_loose_ends }
    }

    fn free_bytes(&self, spent: usize) -> usize {
        let tokens = self.room.saturating_sub(self.conversation.estimated_tokens() + SPARE_TOKENS);
        tokens.saturating_mul(3).min(MAX_RESULTS_BYTES.saturating_sub(spent))
    }

    async fn run_calls(
        &self,
        calls: &[Call],
        made: &mut Vec<(String, Value)>,
        spent: &mut usize,
    ) -> Vec<CallResult> {
        let (mut results, mut free) = (Vec::new(), self.free_bytes(*spent));
        for (index, call) in calls.iter().enumerate() {
            let outcome =
                match call.arguments.clone().map(|arguments| (call.name.clone(), arguments)) {
                    Err(error) => Err(format!("The arguments are not JSON: {error}")),
                    Ok(_) if call.name == self.task.submit.name => {
                        Err("Not accepted: answer once you have read these results.".into())
                    }
                    Ok(same) if made.contains(&same) => {
                        Err("You made this call before; its result is above.".into())
                    }
                    Ok(_) if index >= MAX_CALLS_PER_TURN || free < 200 => {
                        Err("There is no room for more results.".into())
                    }
                    Ok(new) => {
                        made.push(new.clone());
                        self.tools.call(&new.0, new.1).await.map(|text| cut(&text, free))
                    }
                };
            let result = result(call, outcome);
            free = free.saturating_sub(result.text.len());
            *spent += result.text.len();
            results.push(result);
        }
        results
    }

    /// A call that was only written has no id to answer, so its result goes back as text.
    fn reply(&mut self, results: Vec<CallResult>, as_text: bool, then: Option<String>) {
        if !as_text {
            self.conversation.results(results, then.as_deref());
            return;
        }
        let mut texts = Vec::new();
        for result in results {
            texts.push(format!("Result of {}:\n{}", result.name, fenced("", &result.text)));
        }
        texts.extend(then);
        self.conversation.user(texts.join("\n\n"));
    }

    /// Findings out of a review in prose. Finding none proves nothing: the prose may be an excuse.
    async fn extract(&self, prose: &str) -> Result<Option<Vec<Value>>, Failure> {
        let submit = &self.task.submit;
        if submit.name != "submit_review" {
            return Ok(None);
        }
        let model = model_name(&self.client.settings, Role::Light);
        let conversation = Conversation::new(&model, vec![prompt!("extract").into()], Vec::new());
        let mut conversation = conversation.with_schema(&submit.name, submit.schema.clone());
        conversation.user(format!(
            "{}\n\nThe notes:\n{}",
            self.task.prompt,
            fenced("", &clip(prose, 8000))
        ));
        match self.client.turn(&mut conversation, self.meter).await {
            Ok(turn) => {
                let Reading { calls, mut values, .. } = self.read(&turn);
                values.extend(calls.into_iter().filter_map(|call| call.arguments.ok()));
                Ok(reply::review(&values)
                    .is_ok_and(|draft| !draft.claims.is_empty())
                    .then_some(values))
            }
            Err(Failure { kind: FailureKind::BadReply | FailureKind::TooLarge, .. }) => Ok(None),
            Err(failure) => Err(failure),
        }
    }
}

fn result(call: &Call, outcome: Result<String, String>) -> CallResult {
    let is_error = outcome.is_err();
    let (Ok(text) | Err(text)) = outcome;
    CallResult { id: call.id.clone(), name: call.name.clone(), text, is_error }
}
