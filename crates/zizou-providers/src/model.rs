//! The model trait, and what passes through it.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::Value;
use zizou_ledger::{Decimal, Stage, Tariff, Tokens};

use crate::{Assistant, Message, ModelError, Reasoning, ToolCall, ToolSpec, estimate_tokens, named};

/// Something that answers requests.
///
/// An implementation makes one attempt. Retries, the spend cap and the ledger belong to the
/// [`Client`](crate::Client). To cancel a call, its future is dropped.
#[async_trait]
pub trait Model: Send + Sync {
    /// The model's name, limits and prices.
    fn info(&self) -> &ModelInfo;

    /// Answers `request`, passing pieces of the reply to `sink` as they arrive.
    async fn respond(&self, request: &Request<'_>, sink: &mut Sink<'_>) -> Result<Reply, ModelError>;
}

#[async_trait]
impl<M: Model + ?Sized> Model for Arc<M> {
    fn info(&self) -> &ModelInfo {
        (**self).info()
    }

    async fn respond(&self, request: &Request<'_>, sink: &mut Sink<'_>) -> Result<Reply, ModelError> {
        (**self).respond(request, sink).await
    }
}

#[async_trait]
impl<M: Model + ?Sized> Model for Box<M> {
    fn info(&self) -> &ModelInfo {
        (**self).info()
    }

    async fn respond(&self, request: &Request<'_>, sink: &mut Sink<'_>) -> Result<Reply, ModelError> {
        (**self).respond(request, sink).await
    }
}

/// Receives a reply as it streams.
pub type Sink<'a> = dyn FnMut(Delta<'_>) + Send + 'a;

/// A piece of a reply.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Delta<'a> {
    /// More of the answer.
    Text(&'a str),
    /// More of the model's reasoning.
    Reasoning(&'a str),
    /// More of a tool call. Calls are only read whole, from the [`Reply`].
    Call,
    /// The tokens used so far, which are billed even if the reply never completes.
    Usage(Tokens),
    /// Something that the user should know about this call.
    Warning(&'a str),
}

/// A model's name, limits, abilities and prices.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ModelInfo {
    /// The name in the ledger, as `provider:model`.
    pub id: String,
    /// Where it runs.
    pub tier: Tier,
    /// The tokens of prompt and reply that fit together.
    pub context: u64,
    /// The most tokens in one reply.
    pub max_output: u64,
    /// Whether it accepts a temperature.
    pub temperature: bool,
    /// Whether it reasons before it answers.
    pub thinks: bool,
    /// Whether it has native tool calling.
    pub tools: bool,
    /// Whether it accepts images.
    pub images: bool,
    /// Its prices, if they are known.
    pub tariff: Option<Tariff>,
}

impl ModelInfo {
    /// What is assumed of a hosted model that nothing is known about.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            tier: Tier::Hosted,
            context: 128_000,
            max_output: 32_000,
            temperature: false,
            thinks: false,
            tools: true,
            images: false,
            tariff: None,
        }
    }
}

/// Where a model runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tier {
    /// On the user's own hardware.
    Local,
    /// At a provider.
    Hosted,
}
named!(Tier { Local => "local", Hosted => "hosted" });

/// How many tokens a reply may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Window {
    /// This many at first. A reply that is cut off is asked for again with far more.
    Growing(u64),
    /// This many at most. A reply that is cut off is returned, marked as truncated.
    Fixed(u64),
}

impl Window {
    /// The limit in force.
    pub fn tokens(self) -> u64 {
        match self {
            Self::Growing(tokens) | Self::Fixed(tokens) => tokens,
        }
    }
}

/// Everything that a model is asked.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Request<'a> {
    /// What the call is for.
    pub stage: Stage,
    /// The system prompt.
    pub system: &'a str,
    /// The conversation.
    pub messages: &'a [Message],
    /// The tools on offer.
    pub tools: &'a [ToolSpec],
    /// The native effort, for a model that thinks.
    pub reasoning: Reasoning,
    /// The limit on the reply.
    pub window: Window,
    /// The sampling temperature, for a model that accepts one.
    pub temperature: f64,
    /// A JSON schema that the reply's text must match.
    pub schema: Option<&'a Value>,
    /// Text to open the reply with. Servers that cannot continue a message ignore it.
    pub prefill: Option<&'a str>,
    /// Text that ends the reply and is left out of it.
    pub stop: Option<&'a str>,
}

impl<'a> Request<'a> {
    /// A request with no tools, at the default reasoning level.
    pub fn new(stage: Stage, system: &'a str, messages: &'a [Message]) -> Self {
        let reasoning = Reasoning::default();
        Self {
            stage,
            system,
            messages,
            tools: &[],
            reasoning,
            window: Window::Growing(reasoning.window()),
            temperature: reasoning.temperature(),
            schema: None,
            prefill: None,
            stop: None,
        }
    }

    /// Sets the effort, window and temperature of this level.
    #[must_use]
    pub fn at(self, reasoning: Reasoning) -> Self {
        Self { reasoning, window: Window::Growing(reasoning.window()), temperature: reasoning.temperature(), ..self }
    }

    /// Roughly how many tokens the prompt takes.
    pub fn estimated_tokens(&self) -> u64 {
        let tools: u64 = self.tools.iter().map(ToolSpec::estimated_tokens).sum();
        let messages: u64 = self.messages.iter().map(Message::estimated_tokens).sum();
        estimate_tokens(self.system) + tools + messages
    }
}

/// A complete answer.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// What the model said.
    pub message: Assistant,
    /// Whether the output window cut it off.
    pub truncated: bool,
    /// The tokens used, if the provider said.
    pub tokens: Option<Tokens>,
    /// The charge in dollars, if the provider said. It wins over any price list.
    pub reported_cost: Option<Decimal>,
}

impl Reply {
    /// A reply that is only text.
    pub fn text(text: impl Into<String>) -> Self {
        Self { message: Assistant::new(text, Vec::new()), ..Self::default() }
    }

    /// A reply that is one tool call.
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::default().and_call(tool, arguments)
    }

    /// Adds a tool call.
    #[must_use]
    pub fn and_call(mut self, tool: &str, arguments: Value) -> Self {
        self.message.calls.push(ToolCall::new(tool, arguments));
        self
    }

    /// Sets the tokens used.
    #[must_use]
    pub fn using(self, tokens: Tokens) -> Self {
        Self { tokens: Some(tokens), ..self }
    }
}
