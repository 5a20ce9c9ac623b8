#![doc = include_str!("../README.md")]

mod arguments;
mod commands;
mod confinement;
mod context;
mod effects;
mod error;
mod files;
mod map;
mod mcp;
mod missing;
mod output;
mod policy;
mod relevance;
mod search;
mod secrets;
mod seen;
mod shell;
mod symbols;
mod syntax;
mod test_command;
mod text;
mod tool;
mod workspace;

use std::sync::Arc;

#[doc(hidden)]
pub use arguments::schema_of;
pub use async_trait::async_trait;
pub use confinement::{Confinement, Trust};
pub use context::Context;
pub use effects::{Access, Effects, ToolKind};
pub use error::ToolError;
pub use files::patch_tool;
pub use map::RepoMap;
#[doc(hidden)]
pub use mcp::McpConnection;
pub use mcp::{McpOAuth, McpServer};
pub use output::{Details, Image, Output};
pub use policy::{Caution, Decision, Offer, Policy, Rule, RuleError};
#[doc(hidden)]
pub use policy::{CommandLine, Rights, Terms};
#[doc(hidden)]
pub use relevance::{relevant_files, relevant_passages};
pub use search::project_files;
pub use secrets::is_secret;
#[doc(hidden)]
pub use seen::Seen;
pub use shell::{Ending, Finished, Shell, Surroundings, sandbox_is_available};
pub use symbols::symbol_tools;
#[doc(hidden)]
pub use syntax::{Definition, definitions, identifiers, syntax_error};
pub use test_command::TestCommand;
pub use tool::Tool;
pub use workspace::Workspace;

/// The file, search and shell tools, in the order that a model is shown them.
pub fn built_in_tools() -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(files::ReadFile),
        Arc::new(files::WriteFile),
        Arc::new(files::EditFile),
        Arc::new(files::DeleteFile),
        Arc::new(search::Glob),
        Arc::new(search::Grep),
        Arc::new(search::ListDir),
        Arc::new(commands::RunBash),
        Arc::new(commands::Job),
    ]
}
