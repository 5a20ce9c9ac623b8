//! A server, as it is configured.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::{McpConnection, client, names};
use crate::{Surroundings, Tool, ToolError};

/// An MCP server, and how to reach it. Its tools are named `NAME__TOOL`.
#[derive(Clone, PartialEq)]
pub struct McpServer {
    pub(super) name: String,
    /// What stands for the name in the names of its tools.
    pub(super) prefix: String,
    pub(super) endpoint: Endpoint,
    pub(super) folder: PathBuf,
    pub(super) timeout: Option<Duration>,
    pub(super) start_timeout: Option<Duration>,
    pub(super) only_tools: Option<Vec<String>>,
    pub(super) left_out_tools: Vec<String>,
    pub(super) oauth: McpOAuth,
    pub(super) logins: Option<PathBuf>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Endpoint {
    Command { words: Vec<String>, variables: BTreeMap<String, String> },
    Url { url: String, headers: BTreeMap<String, String> },
}

/// How to log in to a server. The default suits one that lets a client register itself.
#[derive(Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct McpOAuth {
    /// The id of a client that was registered by hand, or the address of its metadata document.
    pub client_id: Option<String>,
    /// That client's secret, if it has one.
    pub client_secret: Option<String>,
    /// The loopback port that the browser comes back to. By default, it is any free one.
    pub callback_port: Option<u16>,
    /// The scopes to ask for. By default, they are those that the server names.
    pub scopes: Vec<String>,
}

impl McpServer {
    /// A program that speaks MCP on its standard streams. It runs in the workspace, with the
    /// environment of commands and these `variables`, and outside the sandbox.
    pub fn command(name: impl Into<String>, words: Vec<String>, variables: BTreeMap<String, String>) -> Self {
        Self::new(name.into(), Endpoint::Command { words, variables })
    }

    /// A server that speaks streamable HTTP.
    pub fn url(name: impl Into<String>, url: impl Into<String>, headers: BTreeMap<String, String>) -> Self {
        Self::new(name.into(), Endpoint::Url { url: url.into(), headers })
    }

    fn new(name: String, endpoint: Endpoint) -> Self {
        Self {
            prefix: names::prefix(&name),
            name,
            endpoint,
            folder: PathBuf::new(),
            timeout: None,
            start_timeout: None,
            only_tools: None,
            left_out_tools: Vec::new(),
            oauth: McpOAuth::default(),
            logins: None,
        }
    }

    /// Runs the program in this folder. A relative path starts at the workspace.
    #[must_use]
    pub fn in_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// Gives up on a call after this long, and not after two minutes.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Gives up on starting it after this long, and not after a minute.
    #[must_use]
    pub fn with_start_timeout(self, timeout: Duration) -> Self {
        Self { start_timeout: Some(timeout), ..self }
    }

    /// Offers none of its tools but these, named as the server names them.
    #[must_use]
    pub fn with_only_tools(self, tools: Vec<String>) -> Self {
        Self { only_tools: Some(tools), ..self }
    }

    /// Leaves out these tools, named as the server names them.
    #[must_use]
    pub fn without_tools(self, tools: Vec<String>) -> Self {
        Self { left_out_tools: tools, ..self }
    }

    /// Sets how [`log_in`](Self::log_in) goes.
    #[must_use]
    pub fn with_oauth(self, oauth: McpOAuth) -> Self {
        Self { oauth, ..self }
    }

    /// Keeps OAuth tokens in `mcp-logins` under this folder. Without one, there is no login.
    #[must_use]
    pub fn with_logins_under(self, folder: &Path) -> Self {
        Self { logins: Some(folder.join("mcp-logins")), ..self }
    }

    /// The name that its tools and its rule, `mcp(NAME)`, go by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What [`with_start_timeout`](Self::with_start_timeout) set.
    pub fn start_timeout(&self) -> Option<Duration> {
        self.start_timeout
    }

    /// Connects, and lists the tools. The connection, and any program, end with the last of them.
    pub async fn connect(&self, root: &Path, surroundings: &Surroundings) -> Result<Vec<Arc<dyn Tool>>, ToolError> {
        let left_out = |problem| ToolError::new(format!("the MCP server {} is left out: {problem}", self.name));
        Ok(self.open(root, surroundings).await.map_err(left_out)?.tools())
    }

    /// Like [`connect`](Self::connect), but follows changes to the list of tools.
    #[doc(hidden)]
    pub async fn open(&self, root: &Path, surroundings: &Surroundings) -> Result<Arc<dyn McpConnection>, String> {
        client::open(self, root, surroundings).await
    }

    /// Logs in with OAuth, and keeps the tokens. `show` gets the address that the user must open in a browser.
    pub async fn log_in(&self, show: impl FnOnce(&str)) -> Result<(), ToolError> {
        let failed = |problem| ToolError::new(format!("cannot log in to the MCP server {}: {problem}", self.name));
        client::log_in(self, show).await.map_err(failed)
    }

    /// Forgets the tokens, and says whether there were any.
    pub fn log_out(&self) -> Result<bool, ToolError> {
        let failed = |problem| ToolError::new(format!("cannot log out of the MCP server {}: {problem}", self.name));
        client::log_out(self).map_err(failed)
    }

    /// Makes servers fit to share a session: the last of a name replaces the others, and no two have one prefix.
    #[doc(hidden)]
    pub fn tell_apart(mut servers: Vec<Self>) -> Vec<Self> {
        let mut names = HashSet::new();
        servers.reverse();
        servers.retain(|server| names.insert(server.name.clone()));
        servers.reverse();

        let mut prefixes = names;
        for server in servers.iter_mut().filter(|server| server.prefix != server.name) {
            if !prefixes.insert(server.prefix.clone()) {
                server.prefix = names::marked(&server.prefix, &server.name);
            }
        }
        servers
    }
}

/// Leaves out the variables and headers, which often hold keys.
impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Leaves out the secret.
impl fmt::Debug for McpOAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpOAuth").field("client_id", &self.client_id).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn servers_whose_names_mend_alike_get_prefixes_of_their_own() {
        let servers = ["a.b", "a_b", "a b", "c.d", "a_b"].map(|name| McpServer::url(name, "", BTreeMap::new()));
        let servers = McpServer::tell_apart(servers.into());
        let prefixes: Vec<_> = servers.iter().map(|server| server.prefix.as_str()).collect();
        assert_eq!(prefixes[2..], ["c_d", "a_b"]);
        assert_eq!(prefixes.iter().collect::<HashSet<_>>().len(), 4);
    }
}
