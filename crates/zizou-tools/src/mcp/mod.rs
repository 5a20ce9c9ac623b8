//! The tools of MCP servers.

#[cfg(feature = "mcp")]
mod client;
#[cfg(not(feature = "mcp"))]
#[path = "no_client.rs"]
mod client;
mod names;
mod server;

use std::sync::Arc;

pub use server::{McpOAuth, McpServer};

use crate::Tool;

/// A server that has answered. If it stops, the next call to one of its tools starts it again.
#[doc(hidden)]
pub trait McpConnection: Send + Sync {
    /// Its tools, as it last listed them.
    fn tools(&self) -> Vec<Arc<dyn Tool>>;

    /// What it wants a model to know about using them.
    fn instructions(&self) -> Option<String>;

    /// Why it cannot be used just now, if it cannot.
    fn problem(&self) -> Option<String>;
}
