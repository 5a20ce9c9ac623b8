//! Tool calls for a model that has no native ones.

mod block;
mod menu;
mod transcript;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use zizou_ledger::Tokens;

pub use block::Block;
use menu::{Choice, Menu};

use crate::{
    Assistant, CallError, Delta, ErrorKind, Message, Model, ModelError, ModelInfo, Protocol, Reply, Request, Sender,
    Sink, Tier,
};

/// Gives tool calls to a model that has no native ones, and leaves any other model as it is.
///
/// The tools are described in the system prompt, and a JSON schema holds each reply to one call. A tool's
/// [text argument](crate::ToolSpec::with_text_argument) is asked for in a second request, as a plain code block.
/// The caller sends ordinary requests and gets ordinary replies, and a [`Client`](crate::Client) meters each of the
/// requests behind them.
pub struct SchemaTools {
    model: Arc<dyn Model>,
    /// Set once the server has said that the model takes no tools.
    was_refused: AtomicBool,
}

impl SchemaTools {
    /// Wraps `model`.
    pub fn new(model: impl Model + 'static) -> Self {
        Self { model: Arc::new(model), was_refused: AtomicBool::new(false) }
    }

    async fn call_by_schema(&self, request: Request<'_>, sender: &mut dyn Sender) -> Result<Reply, CallError> {
        let menu = Menu::new(&request, self.info().profile);
        let system = menu.system_prompt(request.system);
        let schema = menu.schema();
        let mut messages = transcript::in_plain_text(request.messages, request.tools);

        let choosing = Request { system: &system, messages: &messages, tools: &[], schema: Some(&schema), ..request };
        let chosen = sender.send(&HiddenText { model: &*self.model, path: None }, choosing).await?;
        if chosen.truncated {
            return Ok(Reply { message: Assistant::default(), ..chosen });
        }
        let mut call = match menu.read(&chosen.message) {
            Choice::Call(call) => call,
            Choice::Answer(text) => {
                sender.show(Delta::Text(&text));
                return Ok(Reply { message: Assistant::new(text, Vec::new()), ..chosen });
            }
        };
        let is_missing = |block: &Block<'_>| call.arguments[block.argument].is_null();
        let Some(block) = Block::of(&call, request.tools).filter(is_missing) else {
            return Ok(Reply { message: Assistant::new("", vec![call]), ..chosen });
        };

        let fence = block.fence_for(request.messages);
        messages.push(Message::assistant(transcript::call_json(&call.name, &call.arguments)));
        messages.push(Message::user(block.question(&fence)));
        // Hosted servers refuse or ignore a reply that is already begun.
        let is_opened = self.info().tier == Tier::Local;
        let opening = block.opening(&fence);
        // The last line break keeps this from matching the opening of a server that ignores the prefill.
        let closing = format!("\n{fence}\n");
        let writing = Request {
            system: &system,
            messages: &messages,
            tools: &[],
            prefill: is_opened.then_some(&opening),
            stop: is_opened.then_some(&closing),
            ..request
        };
        let written = sender.send(&HiddenText { model: &*self.model, path: Some(&block.subject) }, writing).await?;
        if written.truncated {
            return Ok(Reply { message: Assistant::default(), ..written });
        }
        // Without a block the argument stays missing, which the tool then tells the model.
        if let Some(text) = block.read(&written.message.text, &fence, is_opened) {
            call.arguments[block.argument] = text.into();
        }
        Ok(Reply { message: Assistant::new("", vec![call]), ..written })
    }
}

#[async_trait]
impl Protocol for SchemaTools {
    async fn converse(&self, request: Request<'_>, sender: &mut dyn Sender) -> Result<Reply, CallError> {
        // A model that is wrapped already needs nothing more.
        if let Some(protocol) = self.model.protocol() {
            return protocol.converse(request, sender).await;
        }
        if request.tools.is_empty() {
            return sender.send(&*self.model, request).await;
        }
        if self.info().tools && !self.was_refused.load(Ordering::Relaxed) {
            match sender.send(&*self.model, request).await {
                Err(CallError::Model(error)) if error.kind == ErrorKind::NoTools => {}
                answered => return answered,
            }
            if !self.was_refused.swap(true, Ordering::Relaxed) {
                let id = &self.info().id;
                let warning = format!("{id} has no native tool calling, so its replies are constrained by a schema");
                sender.show(Delta::Warning(&warning));
            }
        }
        self.call_by_schema(request, sender).await
    }
}

#[async_trait]
impl Model for SchemaTools {
    fn info(&self) -> &ModelInfo {
        self.model.info()
    }

    async fn respond(&self, request: &Request<'_>, sink: &mut Sink<'_>) -> Result<Reply, ModelError> {
        let mut sender = UnmeteredSender { sink, replies: Vec::new() };
        match self.converse(*request, &mut sender).await {
            Ok(reply) => Ok(sender.with_totals(reply)),
            Err(CallError::Model(error)) => Err(error),
            Err(other) => Err(ModelError::new(ErrorKind::Rejected, other.to_string())),
        }
    }

    fn protocol(&self) -> Option<&dyn Protocol> {
        Some(self)
    }
}

/// A model whose text is part of a call, and so must not reach the user as an answer.
struct HiddenText<'a> {
    model: &'a dyn Model,
    /// What the text is a draft of, if it is one.
    path: Option<&'a str>,
}

#[async_trait]
impl Model for HiddenText<'_> {
    fn info(&self) -> &ModelInfo {
        self.model.info()
    }

    async fn respond(&self, request: &Request<'_>, sink: &mut Sink<'_>) -> Result<Reply, ModelError> {
        let mut relabel = |delta: Delta<'_>| match (delta, self.path) {
            (Delta::Text(text), Some(path)) => sink(Delta::Draft { path, text }),
            (Delta::Text(_), None) => sink(Delta::Call),
            (other, _) => sink(other),
        };
        self.model.respond(request, &mut relabel).await
    }
}

/// Sends each request once, for a caller that has no client.
struct UnmeteredSender<'a, 's> {
    sink: &'a mut Sink<'s>,
    replies: Vec<Reply>,
}

impl UnmeteredSender<'_, '_> {
    /// `reply`, with what all the requests behind it used.
    fn with_totals(&self, reply: Reply) -> Reply {
        let tokens = self.replies.iter().try_fold(Tokens::default(), |mut total, reply| {
            total += reply.tokens?;
            Some(total)
        });
        let reported_cost = self.replies.iter().map(|reply| reply.reported_cost).sum();
        Reply { tokens, reported_cost, ..reply }
    }
}

#[async_trait]
impl Sender for UnmeteredSender<'_, '_> {
    async fn send(&mut self, model: &dyn Model, request: Request<'_>) -> Result<Reply, CallError> {
        let reply = model.respond(&request, self.sink).await?;
        self.replies.push(reply.clone());
        Ok(reply)
    }

    fn show(&mut self, delta: Delta<'_>) {
        (self.sink)(delta);
    }
}
