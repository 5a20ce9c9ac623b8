#![doc = include_str!("../README.md")]

mod arguments;
mod child;
mod command_line;
mod commands;
mod confinement;
mod context;
mod effects;
mod error;
mod extent;
#[doc(hidden)]
pub mod file_role;
mod files;
#[cfg(any(feature = "mcp", feature = "web"))]
mod https;
#[doc(hidden)]
pub mod image;
mod map;
mod mcp;
mod missing;
mod output;
mod own_environment;
mod policy;
mod relevance;
mod repository;
mod rules;
mod search;
mod secrets;
mod seen;
mod shell;
mod symbols;
mod syntax;
mod system;
mod territory;
mod test_command;
mod text;
mod tool;
mod trusted_program;
#[cfg(feature = "web")]
mod web;
mod workspace;

use std::sync::Arc;

#[doc(hidden)]
pub use arguments::schema_of;
pub use async_trait::async_trait;
#[doc(hidden)]
pub use command_line::{CommandLine, runs_tests};
pub use confinement::{Confinement, Network, Trust};
pub use context::Context;
pub use effects::{Access, Effects, ToolKind};
pub use error::ToolError;
pub use extent::Extent;
pub use files::patch_tool;
pub use map::RepoMap;
#[doc(hidden)]
pub use mcp::McpConnection;
pub use mcp::{McpOAuth, McpServer};
pub use output::{Details, Image, Output};
#[doc(hidden)]
pub use own_environment::conceal_environment;
pub use policy::{Caution, Decision, Offer, Policy};
#[doc(hidden)]
pub use policy::{Rights, Terms};
#[doc(hidden)]
pub use relevance::relevant_files;
pub use rules::{Rule, RuleError};
pub use search::project_files;
pub use secrets::is_secret;
#[doc(hidden)]
pub use seen::Seen;
#[doc(hidden)]
pub use shell::sandbox_description;
pub use shell::{Ending, Finished, Shell, sandbox_is_available};
pub use symbols::symbol_tools;
#[doc(hidden)]
pub use syntax::{Definition, definitions, identifiers, syntax_error};
pub use territory::Surroundings;
pub use test_command::TestCommand;
pub use tool::Tool;
#[doc(hidden)]
pub use trusted_program::{ProgramOutput, TrustedProgram};
pub use workspace::Workspace;

/// The file, search, shell and web tools, in the order that a model is shown them.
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
        #[cfg(feature = "web")]
        Arc::new(web::WebFetch),
    ]
}
