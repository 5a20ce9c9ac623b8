//! The tools of MCP servers.

#[cfg(feature = "mcp")]
mod client;
#[cfg(feature = "mcp")]
mod transport;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::{Surroundings, Tool, ToolError};

/// An MCP server, and how to reach it. Its tools are named `NAME__TOOL`.
#[derive(Clone)]
#[cfg_attr(not(feature = "mcp"), allow(dead_code, reason = "only the client reads the endpoint"))]
pub struct McpServer {
    name: String,
    endpoint: Endpoint,
}

#[derive(Clone)]
#[cfg_attr(not(feature = "mcp"), allow(dead_code, reason = "only the client reads it"))]
enum Endpoint {
    Command { words: Vec<String>, variables: BTreeMap<String, String> },
    Url { url: String, headers: BTreeMap<String, String> },
}

impl McpServer {
    /// A program that speaks MCP on its standard streams. It runs in the workspace, with the
    /// environment of commands and these `variables`, and outside the sandbox.
    pub fn command(name: impl Into<String>, words: Vec<String>, variables: BTreeMap<String, String>) -> Self {
        Self { name: name.into(), endpoint: Endpoint::Command { words, variables } }
    }

    /// A server that speaks streamable HTTP.
    pub fn url(name: impl Into<String>, url: impl Into<String>, headers: BTreeMap<String, String>) -> Self {
        Self { name: name.into(), endpoint: Endpoint::Url { url: url.into(), headers } }
    }

    /// The name that its tools and its rule, `mcp(NAME)`, go by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Connects, and lists the tools. The connection, and any program, end with the last of them.
    #[cfg_attr(not(feature = "mcp"), expect(unused_variables, reason = "only the client needs them"))]
    pub async fn connect(&self, root: &Path, surroundings: &Surroundings) -> Result<Vec<Arc<dyn Tool>>, ToolError> {
        #[cfg(feature = "mcp")]
        let tools = client::connect(self, root, surroundings).await;
        #[cfg(not(feature = "mcp"))]
        let tools = Err("this program was built without the `mcp` feature");
        tools.map_err(|problem| ToolError::new(format!("the MCP server {} is left out: {problem}", self.name)))
    }
}

/// Leaves out the variables and headers, which often hold keys.
impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer").field("name", &self.name).finish_non_exhaustive()
    }
}
