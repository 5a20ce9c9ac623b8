//! What a coding agent does to a project, and what it may do.
//!
//! A [`Tool`] says what a call would touch (its [`Access`]) and then runs it in a [`Workspace`].
//! Between the two, a [`Policy`] decides: allow, deny or ask. Nothing here asks anyone, or knows
//! about models.
//!
//! ```
//! use serde_json::json;
//! use zizou_tools::{Decision, Policy, Surroundings, Workspace, built_in_tools};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (project, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let workspace = Workspace::open(project.path(), state.path(), "session-1", Surroundings::default())?;
//! let mut policy = Policy::default();
//! policy.grant("run(cargo test)".parse()?);
//!
//! let tools = built_in_tools();
//! let shell = tools.iter().find(|tool| tool.name() == "runBash").ok_or("no shell")?;
//! let decide = |command: &str| policy.decide(&shell.access(&json!({"command": command})), &workspace);
//!
//! assert!(matches!(decide("cargo test --lib"), Decision::Allow(_)));
//! assert!(matches!(decide("cargo test && rm -r src"), Decision::Ask(_)));
//! # Ok(())
//! # }
//! ```
//!
//! The [`RepoMap`] is a ranked index of a project's symbols. Its grammars are behind the `grammars`
//! feature; without them it lists file names.

mod files;
mod map;
mod policy;
mod relevance;
mod search;
mod secrets;
mod shell;
mod syntax;
mod test_command;
mod tool;
mod workspace;

use std::sync::Arc;

pub use map::RepoMap;
pub use policy::{Decision, Offer, Policy, Rule, RuleError, Trust};
pub use relevance::{relevant_files, relevant_passages};
pub use search::project_files;
pub use secrets::is_secret;
pub use shell::{Ending, Finished, Shell, Surroundings, sandbox_is_available};
pub use syntax::{Definition, definitions, identifiers, syntax_error};
pub use test_command::detect_test_command;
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
