//! Models behind HTTP: the connection, framing and timeouts that all wire formats share.

mod connection;
mod framing;

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

pub(crate) use connection::Connection;
pub(crate) use framing::Framing;

use crate::conversation::{Native, fresh_id};
use crate::failure::{self, classify};
use crate::provider::Api;
use crate::wire::{self, Decoder, Outgoing};
use crate::{Delta, ErrorKind, Message, Model, ModelError, ModelInfo, Reply, Request, Sink, Tier};

/// Below this, the gap between estimated and counted prompt tokens is noise.
const SMALLEST_CUT_PROMPT: u64 = 2_048;

/// How long a server may stay silent. `None` takes the default for the model's tier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timeouts {
    /// Before the first token: 5 minutes hosted, 30 local.
    pub first_token: Option<Duration>,
    /// Between later pieces: 5 minutes hosted, 10 local.
    pub idle: Option<Duration>,
}

pub(crate) struct HttpModel {
    connection: Connection,
    name: String,
    info: ModelInfo,
    thinking_budget: bool,
    first_token: Duration,
    idle: Duration,
    /// Cleared once a server has refused `stream_options`.
    asks_for_usage: AtomicBool,
}

impl HttpModel {
    pub(crate) fn new(
        connection: Connection,
        name: &str,
        info: ModelInfo,
        thinking_budget: bool,
        timeouts: Timeouts,
    ) -> Self {
        let (first_token, idle) = if info.tier == Tier::Local { (30, 10) } else { (5, 5) };
        Self {
            connection,
            name: name.to_owned(),
            info,
            thinking_budget,
            first_token: timeouts.first_token.unwrap_or(Duration::from_mins(first_token)),
            idle: timeouts.idle.unwrap_or(Duration::from_mins(idle)),
            asks_for_usage: AtomicBool::new(true),
        }
    }

    async fn exchange(&self, request: &Request<'_>, sink: &mut Sink<'_>) -> Result<Reply, ModelError> {
        let api = self.connection.provider().api;
        let binding = binding(&self.info, request);
        let outgoing = Outgoing {
            request,
            info: &self.info,
            model: &self.name,
            binding: &binding,
            thinking_budget: self.thinking_budget,
            asks_for_usage: self.asks_for_usage.load(Ordering::Relaxed),
        };
        let post = {
            let (path, body) = wire::encode(api, &outgoing);
            self.connection.post_request(&path, &body).header("x-zizou-stage", request.stage.name())
        };

        let mut decoder = wire::decoder(api);
        let mut patience = self.first_token;
        let mut on_event = |event: &[u8]| {
            let ended = feed(decoder.as_mut(), event, &mut |delta| {
                if !matches!(delta, Delta::Usage(_)) {
                    patience = self.idle;
                }
                sink(delta);
            })?;
            Ok(if ended { ControlFlow::Break(()) } else { ControlFlow::Continue(patience) })
        };
        let framing = if api == Api::Ollama { Framing::Lines } else { Framing::Events };
        // Whether the stream ended as it should is the decoder's to say.
        let _ = self.connection.stream(post, framing, self.first_token, &mut on_event).await?;

        let (mut reply, native) = decoder.finish()?;
        reply.message.native = native.map(|content| Native { bound_to: binding, content });
        replace_reused_ids(&mut reply, request.messages);
        if api == Api::Ollama
            && let Some(warning) = silent_cut(request, &reply)
        {
            sink(Delta::Warning(&warning));
        }
        Ok(reply)
    }
}

#[async_trait]
impl Model for HttpModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn respond(&self, request: &Request<'_>, sink: &mut Sink<'_>) -> Result<Reply, ModelError> {
        let mut result = self.exchange(request, sink).await;
        let refused_usage = result
            .as_ref()
            .is_err_and(|error| error.kind == ErrorKind::Rejected && error.message.contains("stream_options"));
        if refused_usage && self.asks_for_usage.swap(false, Ordering::Relaxed) {
            result = self.exchange(request, sink).await;
        }
        result.map_err(|error| self.connection.explain(error, Some(&self.name)))
    }
}

/// Gives one event to the decoder, and says whether the stream has ended.
fn feed(decoder: &mut dyn Decoder, event: &[u8], sink: &mut Sink<'_>) -> Result<bool, ModelError> {
    if event == b"[DONE]" {
        decoder.saw_done();
        return Ok(true);
    }
    let event: Value = serde_json::from_slice(event).map_err(|_| {
        let problem = format!("the server sent something other than a model's reply: {}", failure::excerpt(event));
        ModelError::new(ErrorKind::BrokenStream, problem)
    })?;
    if !event["error"].is_null() || !event[0]["error"].is_null() {
        return Err(classify(None, &event));
    }
    decoder.read(&event, sink)
}

/// Signed reasoning is valid only for the model, system prompt and tools that it was made with.
fn binding(info: &ModelInfo, request: &Request<'_>) -> String {
    let prefix = serde_json::to_vec(&(&info.id, request.system, request.tools)).unwrap_or_default();
    blake3::hash(&prefix).to_hex()[..16].to_owned()
}

/// Some servers number the calls of every reply from zero; other providers refuse a repeated id.
fn replace_reused_ids(reply: &mut Reply, history: &[Message]) {
    let results = history.iter().flat_map(|message| match message {
        Message::Results(results) => results.as_slice(),
        _ => &[],
    });
    let mut in_this_reply = HashSet::new();
    for call in &mut reply.message.calls {
        if !in_this_reply.insert(call.id.clone()) || results.clone().any(|result| result.call_id == call.id) {
            call.id = fresh_id();
            reply.message.native = None;
        }
    }
}

/// Older Ollama servers drop the start of a long prompt and answer as if nothing had happened.
fn silent_cut(request: &Request<'_>, reply: &Reply) -> Option<String> {
    let sent = request.estimated_tokens();
    let counted = reply.tokens?.prompt();
    (sent > SMALLEST_CUT_PROMPT && counted * 3 < sent).then(|| {
        format!(
            "Ollama read {counted} tokens of a prompt of ~{sent}, so it seems to have cut the prompt; \
             raise this model's `context` in models.toml, or run /compact"
        )
    })
}
