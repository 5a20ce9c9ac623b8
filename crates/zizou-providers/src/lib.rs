#![doc = include_str!("../README.md")]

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
pub use toml_file::TomlError;
#[doc(hidden)]
pub use toml_file::parse_toml;
