//! A conversation that belongs to no provider.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What providers charge for an image, roughly.
const IMAGE_TOKENS: u64 = 1_500;

/// One entry of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Message {
    /// From the user, or from the harness on the user's behalf.
    User(Vec<Part>),
    /// From the model.
    Assistant(Assistant),
    /// One result for each call of the message before, in the order of the calls.
    Results(Vec<ToolResult>),
}

impl Message {
    /// A user message that is only text.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User(vec![Part::Text(text.into())])
    }

    /// A model's message that is only text.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::Assistant(Assistant { text: text.into(), ..Assistant::default() })
    }

    /// The message's text, without images, reasoning or calls.
    pub fn text(&self) -> String {
        let pieces: Vec<&str> = match self {
            Self::User(parts) => parts.iter().filter_map(Part::as_text).collect(),
            Self::Assistant(assistant) => vec![&assistant.text],
            Self::Results(results) => results.iter().map(|result| result.output.as_str()).collect(),
        };
        pieces.join("\n\n")
    }

    /// Roughly how many tokens the message takes.
    pub fn estimated_tokens(&self) -> u64 {
        let content: u64 = match self {
            Self::User(parts) => parts.iter().map(|part| part.as_text().map_or(IMAGE_TOKENS, estimate_tokens)).sum(),
            Self::Assistant(assistant) => {
                let calls = assistant.calls.iter().map(|call| 8 + json_tokens(&call.arguments));
                estimate_tokens(&assistant.text) + calls.sum::<u64>()
            }
            Self::Results(results) => results.iter().map(|result| 4 + estimate_tokens(&result.output)).sum(),
        };
        content + 4
    }
}

/// Roughly how many tokens `text` takes. Code averages about 3.5 bytes a token.
pub fn estimate_tokens(text: &str) -> u64 {
    (text.len() as u64 * 2).div_ceil(7)
}

fn json_tokens(value: &Value) -> u64 {
    match value {
        Value::String(text) => estimate_tokens(text) + 1,
        Value::Array(items) => items.iter().map(json_tokens).sum(),
        Value::Object(fields) => fields.iter().map(|(key, value)| estimate_tokens(key) + json_tokens(value)).sum(),
        _ => 1,
    }
}

/// A piece of a user message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// Text.
    Text(String),
    /// A picture.
    #[non_exhaustive]
    Image {
        /// Such as `image/png`.
        media_type: String,
        /// The file's bytes, in base64.
        data: String,
    },
}

impl Part {
    /// A picture, from its media type and its bytes in base64.
    pub fn image(media_type: impl Into<String>, data: impl Into<String>) -> Self {
        Self::Image { media_type: media_type.into(), data: data.into() }
    }

    /// The text, if this part is text.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Image { .. } => None,
        }
    }
}

/// What a model said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Assistant {
    /// The visible answer.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The tools that it asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) native: Option<Native>,
}

impl Assistant {
    /// A message with this text and these calls.
    pub fn new(text: impl Into<String>, calls: Vec<ToolCall>) -> Self {
        Self { text: text.into(), calls, native: None }
    }

    /// Drops the provider's signed reasoning, which is void once an earlier message has changed.
    /// Returns whether there was any.
    pub fn forget_reasoning(&mut self) -> bool {
        self.native.take().is_some()
    }
}

/// A reply as its provider sent it, kept untouched so that signed reasoning can be replayed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Native {
    /// Identifies the model, system prompt and tools that the reply is valid with.
    pub(crate) bound_to: String,
    pub(crate) content: Value,
}

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Pairs the call with its result. Every provider accepts it.
    pub id: String,
    /// The tool's name, as the model wrote it.
    pub name: String,
    /// Normally an object. Arguments that were not JSON are kept as a string.
    pub arguments: Value,
}

impl ToolCall {
    /// A call with a fresh id.
    pub fn new(name: impl Into<String>, arguments: Value) -> Self {
        Self { id: fresh_id(), name: name.into(), arguments }
    }

    /// A call as a server sent it, where the id may be missing or unfit for other providers.
    pub(crate) fn received(id: Option<&str>, name: &str, arguments: Value) -> Self {
        let id = id.filter(|id| (1..=40).contains(&id.len()) && id.chars().all(is_portable));
        let arguments = match arguments {
            Value::Null => Value::Object(Default::default()),
            Value::String(text) if matches!(text.trim(), "" | "null") => Value::Object(Default::default()),
            Value::String(text) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
            other => other,
        };
        Self { id: id.map_or_else(fresh_id, str::to_owned), name: name.to_owned(), arguments }
    }

    /// The arguments as the object that every API insists on in a history.
    pub(crate) fn arguments_object(&self) -> Value {
        if self.arguments.is_object() { self.arguments.clone() } else { Value::Object(Default::default()) }
    }

    /// The name in a form that every API accepts in a history, whatever the model invented.
    pub(crate) fn portable_name(&self) -> String {
        let name: String = self.name.chars().filter(|c| is_portable(*c)).take(64).collect();
        if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') { name } else { format!("_{name:.63}") }
    }
}

fn is_portable(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

pub(crate) fn fresh_id() -> String {
    format!("call_{:012x}", fastrand::u64(..1 << 48))
}

/// What a tool call came to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The id of the call.
    pub call_id: String,
    /// The tool's name.
    pub name: String,
    /// What the model is told.
    pub output: String,
    /// Whether the call failed or was refused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
}

impl ToolResult {
    /// The result of a call that worked.
    pub fn ok(call: &ToolCall, output: impl Into<String>) -> Self {
        Self { call_id: call.id.clone(), name: call.portable_name(), output: output.into(), is_error: false }
    }

    /// The result of a call that failed or was refused.
    pub fn error(call: &ToolCall, output: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::ok(call, output) }
    }

    /// The output, never blank: several APIs refuse empty content.
    pub(crate) fn content(&self) -> &str {
        if self.output.trim().is_empty() { "(no output)" } else { &self.output }
    }
}

/// A tool as a model sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolSpec {
    /// Letters, digits, `_` and `-`, at most 64.
    pub name: String,
    /// When and how to use it.
    pub description: String,
    /// A JSON schema whose root is an object.
    pub parameters: Value,
    /// The argument that holds source text, if one does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text_argument: Option<String>,
}

impl ToolSpec {
    /// Describes a tool.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self { name: name.into(), description: description.into(), parameters, text_argument: None }
    }

    /// Marks the argument that holds whole lines of source text. [`SchemaTools`](crate::SchemaTools) asks for it as a
    /// plain code block, which weak models write far better than a JSON string.
    #[must_use]
    pub fn with_text_argument(self, name: impl Into<String>) -> Self {
        Self { text_argument: Some(name.into()), ..self }
    }

    pub(crate) fn estimated_tokens(&self) -> u64 {
        8 + estimate_tokens(&self.description) + json_tokens(&self.parameters)
    }
}
