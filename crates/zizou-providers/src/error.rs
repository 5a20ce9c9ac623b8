//! Why a model could not be set up, or did not answer.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use zizou_ledger::CapReached;

use crate::local_model::LocalModel;

/// A model did not answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct ModelError {
    /// What went wrong, which decides whether it is retried.
    pub kind: ErrorKind,
    /// The cause and, where there is one, the fix. It never holds a key.
    pub message: String,
    /// How long the server asked the client to wait.
    pub retry_after: Option<Duration>,
    /// All that the server said against the request, which may name an optional field.
    pub(crate) refusal: Option<String>,
    /// Whether the provider charges nothing for the tokens that it reported.
    pub(crate) is_unbilled: bool,
}

impl ModelError {
    /// An error with no hint about waiting.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after: None, refusal: None, is_unbilled: false }
    }
}

/// The kinds of [`ModelError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// Too many requests or tokens for now.
    RateLimit,
    /// The server is busy or failing.
    Overloaded,
    /// No connection could be made.
    Unreachable,
    /// The stream broke, fell silent or made no sense.
    BrokenStream,
    /// The server could not read the model's own tool call.
    MalformedCall,
    /// The key was refused.
    BadKey,
    /// The account is out of credit or quota.
    NoCredit,
    /// The server has no such model.
    UnknownModel,
    /// The prompt does not fit the model's window.
    ContextOverflow,
    /// The output window asked for is more than the server allows.
    WindowRefused,
    /// The reply did not fit the largest output window.
    Truncated,
    /// Replayed reasoning no longer matches the conversation.
    StaleReasoning,
    /// The model or its server has no native tool calling.
    NoTools,
    /// The model or a filter declined to answer.
    Declined,
    /// The request was refused for another reason.
    Rejected,
    /// The key is a free one, and the model is for paying accounts.
    PaidOnly,
    /// An image in the conversation was refused.
    RefusedImage,
}

impl ErrorKind {
    /// Whether the same request may work a little later.
    pub fn is_transient(self) -> bool {
        matches!(
            self,
            Self::RateLimit | Self::Overloaded | Self::Unreachable | Self::BrokenStream | Self::MalformedCall
        )
    }

    /// Whether the provider cannot serve now, whatever it is asked. A [`Client`](crate::Client) returns such an error
    /// only when it has given up waiting, so another provider had better take over.
    pub fn is_outage(self) -> bool {
        use ErrorKind::{BrokenStream, NoCredit, Overloaded, PaidOnly, RateLimit, Unreachable};
        matches!(self, RateLimit | Overloaded | Unreachable | BrokenStream | NoCredit | PaidOnly)
    }
}

/// A call gave no reply.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// The spend cap is reached.
    #[error(transparent)]
    Cap(#[from] CapReached),
    /// The cap cannot be kept with this model.
    #[error(transparent)]
    Uncappable(#[from] Uncappable),
    /// The model failed, after any retries.
    #[error(transparent)]
    Model(#[from] ModelError),
}

/// There is a spend cap, and this model's spend could never trip it.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Uncappable {
    /// The model has no price.
    #[error(
        "{0} has no price, so a spend cap could never trip; give it a price in models.toml, \
         set reports_cost for a gateway that reports its charges, or drop --max-cost"
    )]
    Unpriced(String),
    /// Its server reports no usage.
    #[error("{0} reports no usage, so a spend cap could never trip; drop --max-cost, or use another model")]
    Unmetered(String),
}

/// A model could not be set up. Each message names the fix.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum SetupError {
    #[error("`{0}` is not a model name; write PROVIDER:MODEL, such as anthropic:balanced or ollama:qwen3:4b")]
    BadName(String),
    #[error("there is no provider `{name}`; choose one of {} or another from `zizou models --all`, or add [providers.{name}] to config.toml", .known.join(", "))]
    #[non_exhaustive]
    UnknownProvider { name: String, known: Vec<String> },
    #[error("{provider} has no key; set {variable}, or run /keys in the chat")]
    #[non_exhaustive]
    NoKey { provider: String, variable: String },
    #[error("{variable} holds characters that no key has; copy the key again")]
    #[non_exhaustive]
    MalformedKey { variable: String },
    #[error("the address of {provider} is not an http or https URL; correct {setting}")]
    #[non_exhaustive]
    BadUrl { provider: String, setting: String },
    #[error("{model} was retired; use {successor}")]
    #[non_exhaustive]
    Retired { model: String, successor: String },
    #[error(
        "no model is set up. Either set a key ({}), or start Ollama and pull a model \
         (`ollama serve`, then `ollama pull {}`)",
        .variables.join(", "),
        LocalModel::for_this_machine().name
    )]
    #[non_exhaustive]
    NoProvider { variables: Vec<String> },
    #[error("{provider} has no model to offer; {fix}")]
    #[non_exhaustive]
    NoModels { provider: String, fix: String },
    #[error(transparent)]
    Server(#[from] ModelError),
    #[error("{provider} cannot be reached without {setting}; set it")]
    #[non_exhaustive]
    NoSetting { provider: String, setting: String },
    #[error("the header {header:?} of {provider} holds characters that HTTP does not allow; correct it")]
    #[non_exhaustive]
    BadHeader { provider: String, header: String },
}
