//! The model trait, and what passes through it.

use async_trait::async_trait;
use auto_impl::auto_impl;
use serde::Serialize;
use serde_json::Value;
use strum::{IntoStaticStr, VariantArray};
use zizou_ledger::{Decimal, Stage, Tariff, Tokens};

use crate::{Assistant, CallError, Message, ModelError, Reasoning, ToolCall, ToolSpec, estimate_tokens, named};

const HOSTED_WINDOW_SCALE: u64 = 16;

/// Something that answers requests.
///
/// An implementation makes one attempt. Retries, the spend cap and the ledger belong to the
/// [`Client`](crate::Client). To cancel a call, its future is dropped.
#[async_trait]
#[auto_impl(Arc, Box)]
pub trait Model: Send + Sync {
    /// The model's name, limits and prices.
    fn info(&self) -> &ModelInfo;

    /// Answers `request`, passing pieces of the reply to `sink` as they arrive.
    async fn respond(&self, request: &Request<'_>, sink: &mut Sink<'_>) -> Result<Reply, ModelError>;

    /// How this model makes one reply out of several requests, if it does. The client then meters each of them.
    #[doc(hidden)]
    fn protocol(&self) -> Option<&dyn Protocol> {
        None
    }
}

/// A way to get one reply through any number of requests to another model.
#[doc(hidden)]
#[async_trait]
pub trait Protocol: Send + Sync {
    /// Answers `request`, sending every request of its own through `sender`.
    async fn converse(&self, request: Request<'_>, sender: &mut dyn Sender) -> Result<Reply, CallError>;
}

/// What a [`Protocol`] reaches its model and its caller through.
#[doc(hidden)]
#[async_trait]
pub trait Sender: Send {
    /// Gets the reply to one request.
    async fn send(&mut self, model: &dyn Model, request: Request<'_>) -> Result<Reply, CallError>;

    /// Passes a piece of the reply to the caller.
    fn show(&mut self, delta: Delta<'_>);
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
    /// More of the source text that a tool call will carry.
    #[non_exhaustive]
    Draft {
        /// The file that the text is for, or the tool's name if the call names no file.
        path: &'a str,
        /// The piece.
        text: &'a str,
    },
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
    /// How much it can be trusted to handle, whether or not it has native tool calling.
    pub profile: Profile,
    /// The way of changing files that it was trained on.
    pub edits: Edits,
    /// Whether each reply says what it cost, so that a spend cap needs no price.
    pub reports_cost: bool,
    /// Whether it starts with a local model's output window, although it is hosted.
    pub(crate) small_windows: bool,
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
            profile: Profile::default(),
            edits: Edits::default(),
            reports_cost: false,
            small_windows: false,
        }
    }

    /// The output window to start with at this level. A hosted model gets far more, since a reply that is cut off is
    /// paid for twice.
    pub fn window(&self, reasoning: Reasoning) -> Window {
        let scale = if self.tier == Tier::Local || self.small_windows { 1 } else { HOSTED_WINDOW_SCALE };
        Window::Growing(reasoning.window() * scale)
    }
}

/// Where a model runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Tier {
    /// On the user's own hardware.
    Local,
    /// At a provider.
    Hosted,
}
named!(Tier);

/// How much a model can be trusted to handle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Profile {
    /// It can use every tool.
    #[default]
    Capable,
    /// It does better with fewer and simpler tools.
    Small,
}
named!(Profile);

impl Profile {
    /// What to expect of a model with this many parameters.
    pub(crate) fn of_size(parameters: u64) -> Self {
        if parameters < 8_000_000_000 { Self::Small } else { Self::Capable }
    }
}

/// How a model changes an existing file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Edits {
    /// It names the old text and the new.
    #[default]
    Replace,
    /// It writes a patch.
    Patch,
    /// It writes the whole file again.
    Whole,
}
named!(Edits);

impl Edits {
    /// What a model of this id was trained on. OpenAI's closed models have used patches since GPT-5.
    pub(crate) fn of_model(id: &str) -> Self {
        let generation = id.split_once("gpt-").and_then(|(_, rest)| rest.chars().next());
        if matches!(generation, Some('5'..='9')) { Self::Patch } else { Self::Replace }
    }
}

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
    /// Whether the reply has to be a call to one of the tools, as a route or a verdict does.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub must_call: bool,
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
            must_call: false,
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
