//! The wire formats. Each only translates: a request into JSON, and events into a reply.

mod anthropic;
mod api;
#[cfg(feature = "clouds")]
mod aws_events;
mod chat;
mod framing;
mod gemini;
mod mends;
mod ollama;
mod responses;

use std::borrow::Cow;

use serde_json::Value;
use zizou_ledger::{Decimal, Tokens};

pub use api::Api;
pub(crate) use api::Dialect;
pub(crate) use framing::{Framer, Framing};
pub(crate) use mends::Mends;

use crate::{Assistant, Delta, ErrorKind, ModelError, ModelInfo, Part, Reasoning, Reply, Request, Sink};

/// A tool whose one argument is text of this name can be called with raw text, where the format has a way.
const RAW_ARGUMENT: &str = "input";

/// How a reasoning model is told how hard to think.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Thinking {
    /// By one of these efforts, lowest first. If there are none, no effort is sent.
    Effort(Vec<Reasoning>),
    /// By a number of tokens, where the format has a field for one.
    Budget,
}

/// A request, with what a wire format must know about the model that it goes to.
pub(crate) struct Outgoing<'a> {
    pub(crate) request: &'a Request<'a>,
    pub(crate) info: &'a ModelInfo,
    /// The provider's own id for the model.
    pub(crate) model: &'a str,
    pub(crate) binding: &'a str,
    pub(crate) thinking: &'a Thinking,
    pub(crate) dialect: &'a Dialect,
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

    /// The effort asked for, or the nearest that the model takes.
    fn effort(&self) -> Option<&'static str> {
        let Thinking::Effort(efforts) = self.thinking else { return None };
        let nearest = efforts.iter().find(|effort| **effort >= self.request.reasoning).or(efforts.last());
        nearest.filter(|_| self.info.thinks).map(|effort| effort.name())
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

    /// How many calls and other blocks it holds so far.
    fn parts(&self) -> usize;

    /// The stream said `[DONE]`.
    fn saw_done(&mut self) {}

    /// Takes an event that carries an error, and says whether the error only repeats that the reply was cut off.
    fn only_repeats_truncation(&mut self, _error: &Value, _sink: &mut Sink<'_>) -> bool {
        false
    }

    /// The reply, and the provider's own form of it where that must be replayed.
    fn finish(self: Box<Self>) -> Result<(Reply, Option<Value>), ModelError>;
}

/// The path and body of a request.
pub(crate) fn encode(api: Api, outgoing: &Outgoing<'_>) -> (String, Value) {
    let mut body = match api {
        Api::Anthropic => anthropic::body(outgoing),
        Api::Responses => responses::body(outgoing),
        Api::Gemini => gemini::body(outgoing),
        Api::ChatCompletions => chat::body(outgoing),
        Api::Ollama => ollama::body(outgoing),
    };
    let dialect = outgoing.dialect;
    for field in &dialect.omits {
        body[field] = Value::Null;
    }
    for (field, value) in &dialect.adds {
        body[field] = value.clone();
    }
    drop_unset(&mut body);

    let id = outgoing.model.strip_prefix("models/").unwrap_or(outgoing.model);
    let id: String = url::form_urlencoded::byte_serialize(id.as_bytes()).collect();
    // Vertex puts a version after an at sign, which a path may hold as it is.
    let id = id.replace("%40", "@");
    (dialect.path.as_deref().unwrap_or(api.path()).replace("${model}", &id), body)
}

pub(crate) fn decoder(api: Api) -> Box<dyn Decoder> {
    match api {
        Api::Anthropic => Box::<anthropic::Stream>::default(),
        Api::Responses => Box::<responses::Stream>::default(),
        Api::Gemini => Box::<gemini::Stream>::default(),
        Api::ChatCompletions => Box::<chat::Stream>::default(),
        Api::Ollama => Box::<ollama::Stream>::default(),
    }
}

/// Whether a reply, in its provider's own form, holds reasoning that is signed or encrypted.
pub(crate) fn is_signed(native: &Value) -> bool {
    const FIELDS: [&str; 4] = ["signature", "thoughtSignature", "thought_signature", "encrypted_content"];
    const TYPES: [&str; 2] = ["redacted_thinking", "reasoning.encrypted"];
    match native {
        Value::Array(items) => items.iter().any(is_signed),
        Value::Object(fields) => {
            FIELDS.iter().any(|field| !text(&native[field]).is_empty())
                || TYPES.contains(&text(&native["type"]))
                || fields.values().any(is_signed)
        }
        _ => false,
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
fn emit_text(answer: &mut String, piece: &str, sink: &mut Sink<'_>) {
    if !piece.is_empty() {
        answer.push_str(piece);
        sink(Delta::Text(piece));
    }
}

fn emit_reasoning(piece: &str, sink: &mut Sink<'_>) {
    if !piece.is_empty() {
        sink(Delta::Reasoning(piece));
    }
}

/// Passes on that more of a call has arrived.
fn emit_call_progress(piece: &str, sink: &mut Sink<'_>) {
    if !piece.trim().is_empty() {
        sink(Delta::Call);
    }
}

/// The charge that a gateway or provider reports among its counts.
fn charge(usage: &Value) -> Option<Decimal> {
    // Reading the number's shortest digits makes 0.1 exactly 0.1.
    let dollars = |amount: &Value| amount.as_f64().filter(|amount| *amount >= 0.0)?.to_string().parse::<Decimal>().ok();
    let in_ticks = || Some(Decimal::from(usage["cost_in_usd_ticks"].as_u64()?) * Decimal::new(1, 10));
    let charge = dollars(&usage["cost"]).or_else(|| dollars(&usage["cost"]["total_cost"])).or_else(in_ticks)?;
    // With the user's own upstream key, OpenRouter's charge is only its fee.
    let upstream = dollars(&usage["cost_details"]["upstream_inference_cost"]).filter(|_| usage["is_byok"] == true);
    Some(charge.saturating_add(upstream.unwrap_or_default()))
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

fn ran_past_context() -> ModelError {
    ModelError::new(ErrorKind::ContextOverflow, "the reply ran past the context window")
}

fn declined(reason: &str) -> ModelError {
    ModelError::new(ErrorKind::Declined, format!("the model declined to answer ({reason}); rephrase the request"))
}
