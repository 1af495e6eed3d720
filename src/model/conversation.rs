//! A conversation with a model, in no provider's format. It only ever grows.

use serde_json::Value;

use crate::text::secrets::Masks;
use crate::tools::ToolSpec;

/// What a conversation is for. It picks the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Review,
    Verify,
    Light,
}

/// What the model said: text, tool calls, or both. Never neither.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Turn {
    pub text: String,
    pub calls: Vec<Call>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// `Err` says why the arguments are not JSON.
    pub arguments: Result<Value, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CallResult {
    pub id: String,
    pub name: String,
    pub text: String,
    pub is_error: bool,
}

#[derive(Clone, Debug)]
pub enum Message {
    User(String),
    Results(Vec<CallResult>),
    /// In the provider's own format, to be sent back untouched: it may be signed.
    Assistant(Value),
}

impl Message {
    pub(super) fn is_assistant(&self) -> bool {
        matches!(self, Self::Assistant(_))
    }
}

#[derive(Clone)]
pub struct Conversation {
    pub(super) model: String,
    pub(super) system: Vec<String>,
    pub(super) tools: Vec<ToolSpec>,
    pub(super) schema: Option<(String, Value)>,
    pub(super) messages: Vec<Message>,
    /// How many messages are masked, or `None` while even the preamble is not.
    masked: Option<usize>,
}

impl Conversation {
    /// `system` runs from the part that never changes to the part that often does.
    pub fn new(model: &str, mut system: Vec<String>, tools: Vec<ToolSpec>) -> Self {
        system.retain(|part| !part.trim().is_empty());
        Self {
            model: model.into(),
            system,
            tools,
            schema: None,
            messages: Vec::new(),
            masked: None,
        }
    }

    /// Asks for an answer in JSON of this shape. Some servers ignore it, so check the answer.
    pub fn with_schema(mut self, name: impl Into<String>, schema: Value) -> Self {
        self.schema = Some((name.into(), schema));
        self
    }

    pub fn user(&mut self, text: impl Into<String>) {
        self.messages.push(Message::User(text.into()));
    }

    /// Answers every call of the last turn, in order.
    ///
    /// `note` travels inside the last result. Mistral refuses a user's message after a result,
    /// Gemini on Vertex refuses text beside one, and any gateway may stand in front of either.
    pub fn results(&mut self, mut results: Vec<CallResult>, note: Option<&str>) {
        let Some(last) = results.last_mut() else {
            self.messages.extend(note.map(|note| Message::User(note.into())));
            return;
        };
        if let Some(note) = note {
            last.text += &format!("\n\nFrom sidelong: {note}");
        }
        self.messages.push(Message::Results(results));
    }

    /// About how many input tokens the next turn takes.
    pub fn estimated_tokens(&self) -> usize {
        const FRAMING: usize = 8;
        let text = |text: &str| estimate_tokens(text) + FRAMING;
        let json = |value: &Value| text(&value.to_string());
        let system = self.system.iter().map(|part| text(part));
        let tools = self.tools.iter().map(|tool| text(&tool.description) + json(&tool.schema));
        let schema = self.schema.iter().map(|(_, schema)| json(schema));
        let messages = self.messages.iter().map(|message| match message {
            Message::User(said) => text(said),
            Message::Results(results) => results.iter().map(|result| text(&result.text)).sum(),
            Message::Assistant(raw) => json(raw),
        });
        system.chain(tools).chain(schema).chain(messages).sum()
    }

    /// Masks what was added since the last turn. What was sent stays as it was, even if a secret
    /// in it is recognised later: providers sign and cache the prefix.
    pub(super) fn mask(&mut self, masks: &Masks) {
        let mut texts: Vec<&mut String> = Vec::new();
        if self.masked.is_none() {
            texts.extend(&mut self.system);
            texts.extend(self.tools.iter_mut().map(|tool| &mut tool.description));
        }
        let sent = self.masked.replace(self.messages.len()).unwrap_or(0);
        for message in self.messages.iter_mut().skip(sent) {
            match message {
                Message::User(text) => texts.push(text),
                Message::Results(all) => texts.extend(all.iter_mut().map(|one| &mut one.text)),
                Message::Assistant(_) => {}
            }
        }
        // A secret may stand bare in one text, and with the context that gives it away in a later one.
        texts.iter().for_each(|text| masks.learn(text));
        for text in texts {
            *text = masks.mask(text);
        }
    }
}

pub(super) const BYTES_PER_TOKEN: usize = 3;

/// A count that errs on the high side, since budgets and context sizes rest on it.
pub fn estimate_tokens(text: &str) -> usize {
    text.len().div_ceil(BYTES_PER_TOKEN)
}
