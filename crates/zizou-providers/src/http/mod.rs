//! Models behind HTTP: the connection and the bounds that all wire formats share.

mod bounds;
mod connection;

use std::collections::HashSet;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;

use bounds::ReplyMonitor;
pub use bounds::Timeouts;
pub(crate) use bounds::{Bounds, Step};
pub(crate) use connection::Connection;

use crate::conversation::{Native, fresh_id};
use crate::failure::{self, classify};
use crate::wire::{self, Decoder, Mends, Outgoing, Thinking};
use crate::{Api, Delta, ErrorKind, Message, Model, ModelError, ModelInfo, Part, Reply, Request, Sink};

/// Below this, the gap between estimated and counted prompt tokens is noise.
const SMALLEST_CUT_PROMPT: u64 = 2_048;
/// A server that stops at the window may count a closing token or two. One that went further ignored the window.
const OVERRUN: u64 = 4;

pub(crate) struct HttpModel {
    connection: Connection,
    name: String,
    info: ModelInfo,
    thinking: Thinking,
    timeouts: Timeouts,
    mends: Mutex<Mends>,
}

impl HttpModel {
    pub(crate) fn new(
        connection: Connection,
        name: &str,
        info: ModelInfo,
        thinking: Thinking,
        timeouts: Timeouts,
    ) -> Self {
        let mends = Mutex::new(Mends::of(&connection.endpoint().dialect.refuses));
        Self { connection, name: name.to_owned(), info, thinking, timeouts, mends }
    }

    /// Sends the request, and again without each optional field that the server refuses.
    async fn exchange(&self, request: &Request<'_>, sink: &mut Sink<'_>) -> Result<Reply, ModelError> {
        let endpoint = self.connection.endpoint();
        let binding = binding(&self.info, request);
        let outgoing = Outgoing {
            request,
            info: &self.info,
            model: &self.name,
            binding: &binding,
            thinking: &self.thinking,
            dialect: &endpoint.dialect,
        };
        let (path, mut body) = wire::encode(endpoint.api, &outgoing);
        let mut mends = self.mends.lock().clone();
        mends.apply(&mut body);

        let mut refused = Vec::new();
        let (mut reply, native) = loop {
            match self.stream(request, &path, &body, sink).await {
                Ok(answer) => break answer,
                Err(error) => match error.refusal.as_ref().and_then(|refusal| mends.learn(refusal, &mut body)) {
                    Some(field) => refused.push(field),
                    None => return Err(error),
                },
            }
        };
        // Only an answer proves that those fields were what was wrong.
        if !refused.is_empty() {
            self.remember(mends, refused, sink);
        }

        reply.message.native = native.map(|content| Native { bound_to: binding, content });
        reply.truncated |= fills_the_window(request, &reply);
        replace_reused_ids(&mut reply, request.messages);
        if endpoint.api == Api::Ollama
            && let Some(warning) = silent_cut(request, &reply)
        {
            sink(Delta::Warning(&warning));
        }
        Ok(reply)
    }

    fn remember(&self, mends: Mends, mut refused: Vec<&str>, sink: &mut Sink<'_>) {
        let mut known = self.mends.lock();
        // A parallel call may have learned as much already.
        if mends.len() <= known.len() {
            return;
        }
        *known = mends;
        drop(known);
        refused.dedup();
        let warning = format!("{} refused {}, so its requests are adapted", self.info.id, refused.join(", "));
        sink(Delta::Warning(&warning));
    }

    async fn stream(
        &self,
        request: &Request<'_>,
        path: &str,
        body: &Value,
        sink: &mut Sink<'_>,
    ) -> Result<(Reply, Option<Value>), ModelError> {
        let endpoint = self.connection.endpoint();
        let post = self.connection.post_request(path, body).header("x-zizou-stage", request.stage.name());
        let framing = endpoint.dialect.framing.unwrap_or(endpoint.api.framing());
        let bounds = Bounds::of_reply(self.timeouts, &self.info, request.window.tokens());

        let mut decoder = wire::decoder(endpoint.api);
        let mut monitor = ReplyMonitor::default();
        let mut has_begun = false;
        let mut on_event = |event: &[u8]| {
            let ended = feed(decoder.as_mut(), event, &mut |delta| {
                has_begun = true;
                monitor.see(delta);
                sink(delta);
            })?;
            if ended { Ok(Step::Ended) } else { monitor.step(decoder.parts()) }
        };
        // Whether the stream ended as it should is the decoder's to say.
        match self.connection.stream(post, framing, bounds, &mut on_event).await {
            Ok(_) => decoder.finish(),
            // A request that was being answered was not refused, and must not be billed twice as one call.
            Err(error) if has_begun => Err(ModelError { refusal: None, ..error }),
            Err(error) => Err(error),
        }
    }
}

#[async_trait]
impl Model for HttpModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn respond(&self, request: &Request<'_>, sink: &mut Sink<'_>) -> Result<Reply, ModelError> {
        self.exchange(request, sink).await.map_err(|mut error| {
            if error.kind == ErrorKind::RefusedImage && !has_images(request) {
                error.kind = ErrorKind::Rejected;
            }
            self.connection.explain(error, Some(&self.name))
        })
    }
}

fn has_images(request: &Request<'_>) -> bool {
    let is_image = |part: &Part| matches!(part, Part::Image { .. });
    request.messages.iter().any(|message| matches!(message, Message::User(parts) if parts.iter().any(is_image)))
}

/// Whether the reply used its whole output window. Some servers report such a reply as a finished one.
fn fills_the_window(request: &Request<'_>, reply: &Reply) -> bool {
    let overrun = reply.tokens.and_then(|tokens| tokens.output.checked_sub(request.window.tokens()));
    overrun.is_some_and(|overrun| overrun <= OVERRUN)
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
        return if decoder.only_repeats_truncation(&event, sink) { Ok(true) } else { Err(classify(None, &event)) };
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
