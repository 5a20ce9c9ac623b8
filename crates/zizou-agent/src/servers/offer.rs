//! Which of the servers' tools a role is told of.

use std::collections::HashSet;
use std::sync::Arc;

use zizou_providers::ModelInfo;
use zizou_tools::{McpConnection, Tool};

use super::find_tools::FindTools;
use super::loaded::Loaded;
use crate::caller::bytes_in;

/// About 4,000 tokens of tools go into every request, and the rest wait for `findTools`.
const MAX_LISTED_BYTES: usize = 14_000;
/// In a small window, they take at most one part in so many.
const LISTED_SHARE: u64 = 10;
const MAX_LISTED_TOOLS: usize = 50;

type Tools = Vec<Arc<dyn Tool>>;

/// The tools of a turn's servers. They are asked for anew each time, since a server can change its list.
#[derive(Clone, Default)]
pub(crate) struct Offer {
    servers: Vec<(String, Arc<dyn McpConnection>)>,
    /// The names that a role is held to, if it is held to any.
    only: Option<Arc<HashSet<String>>>,
    loaded: Loaded,
    room: usize,
}

/// One server's part of a request.
pub(crate) struct Share {
    pub(crate) server: String,
    pub(crate) tools: Tools,
    pub(crate) instructions: String,
}

impl Offer {
    pub(super) fn new(servers: Vec<(String, Arc<dyn McpConnection>)>, loaded: Loaded) -> Self {
        Self { servers, only: None, loaded, room: MAX_LISTED_BYTES }
    }

    /// The same offer, fitted to the window of `model`.
    pub(crate) fn to(&self, model: &ModelInfo) -> Self {
        Self { room: bytes_in(model, LISTED_SHARE).min(MAX_LISTED_BYTES), ..self.clone() }
    }

    /// The tools that the model is told of. Those that it has loaded come last.
    pub(crate) fn listed(&self) -> Tools {
        let (mut listed, waiting) = self.divide();
        let loaded: Vec<_> = waiting.iter().filter(|tool| self.loaded.contains(tool.name())).cloned().collect();
        listed.extend(FindTools::among(waiting, &self.loaded));
        listed.extend(loaded);
        listed
    }

    /// Every tool that can be called, loaded or not.
    pub(crate) fn callable(&self) -> Tools {
        let (mut tools, waiting) = self.divide();
        tools.extend(FindTools::among(waiting.clone(), &self.loaded));
        tools.extend(waiting);
        tools
    }

    /// Takes away every other tool, and any that a server adds later. What is loaded from here on stays with this offer.
    pub(crate) fn retain(&mut self, keep: impl Fn(&dyn Tool) -> bool) {
        let tools = self.servers.iter().flat_map(|(_, server)| self.tools_of(&**server));
        let kept = tools.filter(|tool| keep(&**tool)).map(|tool| tool.name().to_owned()).collect();
        self.only = Some(Arc::new(kept));
        self.loaded = Loaded::default();
    }

    /// What the servers say about using their tools, for a system prompt.
    pub(crate) fn instructions(&self) -> String {
        self.servers.iter().filter_map(|(name, server)| self.instructions_of(name, &**server)).collect()
    }

    /// What each server adds to a request.
    pub(crate) fn shares(&self) -> Vec<Share> {
        let share = |(name, server): &(String, Arc<dyn McpConnection>)| Share {
            server: name.clone(),
            tools: self.listed_of(&**server),
            instructions: self.instructions_of(name, &**server).unwrap_or_default(),
        };
        self.servers.iter().map(share).collect()
    }

    /// How many tools `server` has, and how many of them are in each request.
    pub(super) fn summary(&self, server: &dyn McpConnection) -> String {
        let shown = self.listed_of(server).len();
        match self.tools_of(server).len() {
            1 if shown == 1 => "1 tool".to_owned(),
            count if count == shown => format!("{count} tools"),
            count => format!("{count} tools, of which findTools has loaded {shown}"),
        }
    }

    fn instructions_of(&self, name: &str, server: &dyn McpConnection) -> Option<String> {
        let instructions = server.instructions().filter(|_| !self.tools_of(server).is_empty())?;
        let instructions = instructions.replace("</mcp-server", "<\\/mcp-server");
        Some(format!(
            "\n\n<mcp-server name={name:?}>\n\
             The server, and not the user, says this about its tools:\n{instructions}\n</mcp-server>"
        ))
    }

    fn listed_of(&self, server: &dyn McpConnection) -> Tools {
        let listed = self.listed();
        let mut tools = self.tools_of(server);
        tools.retain(|tool| listed.iter().any(|other| other.name() == tool.name()));
        tools
    }

    fn tools_of(&self, server: &dyn McpConnection) -> Tools {
        let mut tools = server.tools();
        tools.retain(|tool| self.only.as_ref().is_none_or(|only| only.contains(tool.name())));
        tools
    }

    /// The tools that are always listed, and those that wait to be found. The smallest servers get the room.
    fn divide(&self) -> (Tools, Tools) {
        let mut by_server: Vec<_> = self.servers.iter().map(|(_, server)| self.tools_of(&**server)).collect();
        by_server.sort_by_cached_key(|tools| bytes_of(tools));
        let mut names = HashSet::new();
        let mut listed = Tools::new();
        let mut waiting = Tools::new();
        let mut bytes = 0;
        for mut tools in by_server {
            // Providers refuse two tools of one name, as `a` with `b__c` and `a__b` with `c` would have.
            tools.retain(|tool| names.insert(tool.name().to_owned()));
            bytes += bytes_of(&tools);
            let fits = bytes <= self.room && names.len() <= MAX_LISTED_TOOLS;
            if fits { listed.extend(tools) } else { waiting.extend(tools) }
        }
        (listed, waiting)
    }
}

fn bytes_of(tools: &[Arc<dyn Tool>]) -> usize {
    tools.iter().map(|tool| tool.name().len() + tool.description().len() + tool.parameters().to_string().len()).sum()
}
