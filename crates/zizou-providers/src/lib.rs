#![doc = include_str!("../README.md")]

mod arguments;
mod auth;
mod catalog;
mod client;
mod conversation;
mod environment;
mod error;
mod failure;
mod http;
mod key;
mod levels;
mod local_model;
mod model;
mod model_name;
mod named;
mod network;
mod ollama;
mod probe;
mod progress;
mod provider;
mod registry;
mod schema_tools;
mod scripted;
mod text_calls;
mod toml_file;
mod wire;

pub use async_trait::async_trait;
pub use catalog::Catalog;
#[doc(hidden)]
pub use catalog::GeneratedCatalog;
pub use client::Client;
pub use conversation::{Assistant, Message, Part, ToolCall, ToolResult, ToolSpec, estimate_tokens};
pub use error::{CallError, ErrorKind, ModelError, SetupError, Uncappable};
pub use http::Timeouts;
pub use key::Key;
pub use levels::{Effort, Reasoning};
#[doc(hidden)]
pub use local_model::LocalModel;
pub use model::{Delta, Edits, Model, ModelInfo, Profile, Reply, Request, Sink, Tier, Window};
#[doc(hidden)]
pub use model::{Protocol, Sender};
pub use model_name::ModelName;
pub use named::UnknownName;
pub use ollama::{Ollama, PullProgress};
#[doc(hidden)]
pub use probe::{Finding, probe};
pub use progress::Progress;
pub use provider::Provider;
pub use registry::{FreeTier, Providers};
#[doc(hidden)]
pub use schema_tools::Block;
pub use schema_tools::SchemaTools;
pub use scripted::{ScriptedModel, SeenRequest};
pub use text_calls::{Rescued, rescue_calls};
pub use toml_file::TomlError;
#[doc(hidden)]
pub use toml_file::parse_toml;
pub use wire::Api;
