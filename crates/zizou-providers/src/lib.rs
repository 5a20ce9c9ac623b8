#![doc = include_str!("../README.md")]

mod arguments;
mod catalog;
mod client;
mod conversation;
mod error;
mod http;
mod levels;
mod meter;
mod model;
mod model_name;
mod named;
mod ollama;
mod provider;
mod registry;
mod scripted;
mod text_calls;
mod toml_file;
mod wire;

pub use async_trait::async_trait;
pub use catalog::Catalog;
pub use client::{CallError, Client, Progress, Uncappable};
pub use conversation::{Assistant, Message, Part, ToolCall, ToolResult, ToolSpec, estimate_tokens};
pub use error::{ErrorKind, ModelError, SetupError};
pub use http::Timeouts;
pub use levels::{Effort, Reasoning};
pub use model::{Delta, Model, ModelInfo, Reply, Request, Sink, Tier, Window};
pub use model_name::ModelName;
pub use named::UnknownName;
pub use ollama::{Ollama, PullProgress};
pub use provider::{Key, Provider};
pub use registry::Providers;
pub use scripted::{ScriptedModel, SeenRequest};
pub use text_calls::{Rescued, rescue_calls};
pub use toml_file::TomlError;
#[doc(hidden)]
pub use toml_file::parse_toml;
