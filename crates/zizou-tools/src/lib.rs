#![doc = include_str!("../README.md")]

mod files;
mod map;
mod mcp;
mod policy;
mod relevance;
mod search;
mod secrets;
mod seen;
mod shell;
mod syntax;
mod test_command;
mod tool;
mod workspace;

use std::sync::Arc;

pub use async_trait::async_trait;
pub use map::RepoMap;
pub use mcp::McpServer;
pub use policy::{Caution, Decision, Offer, Policy, Rule, RuleError, Trust};
#[doc(hidden)]
pub use relevance::{relevant_files, relevant_passages};
pub use search::project_files;
pub use secrets::is_secret;
pub use shell::{Ending, Finished, Shell, Surroundings, sandbox_is_available};
#[doc(hidden)]
pub use syntax::{Definition, definitions, identifiers, syntax_error};
pub use test_command::TestCommand;
pub use tool::{Access, Context, Tool, ToolError};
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
        Arc::new(shell::RunBash),
        Arc::new(shell::Job),
    ]
}
