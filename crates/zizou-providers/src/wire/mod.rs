//! The wire formats. Each only translates: a request into JSON, and events into a reply.

mod anthropic;
mod chat;
mod gemini;
mod ollama;
mod responses;

use std::borrow::Cow;

use serde_json::Value;
use zizou_ledger::Tokens;

use crate::provider::Api;
use crate::{Assistant, Delta, ErrorKind, ModelError, ModelInfo, Part, Reply, Request, Sink};

/// A request, with what a wire format must know about the model that it goes to.
pub(crate) struct Outgoing<'a> {
    pub(crate) request: &'a Request<'a>,
    pub(crate) info: &'a ModelInfo,
    /// The provider's own id for the model.
    pub(crate) model: &'a str,
    pub(crate) binding: &'a str,
    pub(crate) thinking_budget: bool,
    pub(crate) asks_for_usage: bool,
}

impl Outgoing<'_> {
    /// The reply as the provider sent it, if this request can replay it.
    fn native<'m>(&self, assistant: &'m Assistant) -> Option<&'m Value> {
        let native = assistant.native.as_ref()?;
        (native.bound_to == self.binding).then_some(&native.content)
    }

    fn temperature(&self) -> Option<f64> {
        self.info.temperature.then_some(self.request.temperature)
    }

    fn effort(&self) -> Option<&'static str> {
        self.info.thinks.then(|| self.request.reasoning.name())
    }

    /// The parts that this model can take: no blank text, and a note where it cannot see an image.
    fn parts<'m>(&self, parts: &'m [Part]) -> Vec<Cow<'m, Part>> {
        let note = |text: &str| Cow::Owned(Part::Text(text.to_owned()));
        let fit = |part: &'m Part| match part {
            Part::Text(text) if text.trim().is_empty() => None,
            Part::Image { .. } if !self.info.images => Some(note("(an image that this model cannot see)")),
            part => Some(Cow::Borrowed(part)),
        };
        let parts: Vec<_> = parts.iter().filter_map(fit).collect();
        if parts.is_empty() { vec![note("(empty)")] } else { parts }
    }
}

/// An assistant message's text, unless it is blank and calls stand in for it. No API takes an empty message.
fn text_to_send(assistant: &Assistant) -> Option<&str> {
    match assistant.text.trim() {
        "" if assistant.calls.is_empty() => Some("(no reply)"),
        "" => None,
        _ => Some(&assistant.text),
    }
}

/// Builds a reply from a stream's events.
pub(crate) trait Decoder: Send {
    /// Takes one event, and says whether it was the last.
    fn read(&mut self, event: &Value, sink: &mut Sink<'_>) -> Result<bool, ModelError>;

    /// The stream said `[DONE]`.
    fn saw_done(&mut self) {}

    /// The reply, and the provider's own form of it where that must be replayed.
    fn finish(self: Box<Self>) -> Result<(Reply, Option<Value>), ModelError>;
}

/// The path and body of a request.
pub(crate) fn encode(api: Api, outgoing: &Outgoing<'_>) -> (String, Value) {
    let (path, mut body) = match api {
        Api::Anthropic => ("/v1/messages".to_owned(), anthropic::body(outgoing)),
        Api::Responses => ("/responses".to_owned(), responses::body(outgoing)),
        Api::Gemini => (gemini::path(outgoing.model), gemini::body(outgoing)),
        Api::Groq => ("/openai/v1/chat/completions".to_owned(), chat::body(api, outgoing)),
        Api::OpenRouter | Api::Compatible => ("/chat/completions".to_owned(), chat::body(api, outgoing)),
        Api::Ollama => ("/api/chat".to_owned(), ollama::body(outgoing)),
    };
    drop_unset(&mut body);
    (path, body)
}

pub(crate) fn decoder(api: Api) -> Box<dyn Decoder> {
    match api {
        Api::Anthropic => Box::<anthropic::Stream>::default(),
        Api::Responses => Box::<responses::Stream>::default(),
        Api::Gemini => Box::<gemini::Stream>::default(),
        Api::Groq | Api::OpenRouter | Api::Compatible => Box::<chat::Stream>::default(),
        Api::Ollama => Box::<ollama::Stream>::default(),
    }
}

/// Removes an object's null and empty-list fields, which strict servers refuse.
fn drop_unset(object: &mut Value) {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty()));
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Adds a streamed piece to a string field.
fn append(field: &mut Value, piece: &str) {
    match field {
        Value::String(text) => text.push_str(piece),
        other => *other = piece.into(),
    }
}

/// Passes on a piece of the answer.
fn say(answer: &mut String, piece: &str, sink: &mut Sink<'_>) {
    if !piece.is_empty() {
        answer.push_str(piece);
        sink(Delta::Text(piece));
    }
}

fn think(piece: &str, sink: &mut Sink<'_>) {
    if !piece.is_empty() {
        sink(Delta::Reasoning(piece));
    }
}

/// Splits a prompt count that includes cached tokens into buckets that do not overlap.
fn split_prompt(prompt: &Value, cache_read: &Value, cache_write: &Value, output: u64) -> Option<Tokens> {
    let prompt = prompt.as_u64().filter(|count| *count > 0)?;
    let cache_read = cache_read.as_u64().unwrap_or(0).min(prompt);
    let cache_write = cache_write.as_u64().unwrap_or(0).min(prompt - cache_read);
    Some(
        Tokens::new(prompt - cache_read - cache_write, output)
            .with_cache_read(cache_read)
            .with_cache_write(cache_write),
    )
}

fn ended_early() -> ModelError {
    ModelError::new(ErrorKind::BrokenStream, "the stream ended before the reply did")
}

fn declined(reason: &str) -> ModelError {
    ModelError::new(ErrorKind::Declined, format!("the model declined to answer ({reason}); rephrase the request"))
}
