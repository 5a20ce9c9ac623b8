//! One conversation, any model.
//!
//! A conversation is a list of [`Message`]s that belongs to no provider. A [`Model`] answers a
//! [`Request`] over it. [`Providers`] makes models for Anthropic, OpenAI, Google, Groq, OpenRouter,
//! Ollama and any Chat Completions server; implement the trait to add your own, or use a
//! [`ScriptedModel`] in tests.
//!
//! Call models through a [`Client`]. It applies the spend cap, retries what is worth retrying,
//! widens the output window when a reply is cut off, and records every call in a ledger.
//!
//! ```
//! use zizou_ledger::{Ledger, Stage};
//! use zizou_providers::{Client, Message, Reply, Request, ScriptedModel};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // With a key in the environment, a real one is:
//! // Providers::from_variables(|name| std::env::var(name).ok())
//! //     .model(&"anthropic:fast".parse()?).await?
//! let model = ScriptedModel::new().then(Stage::Build, Reply::text("Hello."));
//!
//! let ledger = Ledger::new();
//! let messages = [Message::user("Say hello.")];
//! let request = Request::new(Stage::Build, "Be brief.", &messages);
//! let reply = Client::new(ledger.clone()).call(&model, request, &mut |_| {}).await?;
//!
//! assert_eq!(reply.message.text, "Hello.");
//! assert_eq!(ledger.usage().calls, 1);
//! # Ok(())
//! # }
//! ```

mod arguments;
mod catalog;
mod client;
mod conversation;
mod error;
mod http;
mod model;
mod named;
mod ollama;
mod provider;
mod registry;
mod scripted;
mod text_calls;
mod toml_file;
mod wire;

pub use catalog::Catalog;
pub use client::{CallError, Client, Progress};
pub use conversation::{Assistant, Message, Part, ToolCall, ToolResult, ToolSpec, estimate_tokens};
pub use error::{ErrorKind, ModelError, SetupError};
pub use http::Timeouts;
pub use model::{Delta, Effort, Model, ModelInfo, ModelName, Reasoning, Reply, Request, Sink, Tier, Window};
pub use named::UnknownName;
pub use ollama::{Ollama, PullProgress};
pub use provider::{Key, Provider};
pub use registry::Providers;
pub use scripted::{ScriptedModel, SeenRequest};
pub use text_calls::{Rescued, rescue_calls};
pub use toml_file::{TomlError, parse_toml};
