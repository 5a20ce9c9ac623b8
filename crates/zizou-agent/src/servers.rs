//! The session's MCP servers, which start in the background.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};
use zizou_tools::{McpServer, Surroundings, Tool, ToolError};

use crate::log::Log;

/// A turn waits this long after the servers were started. A slower one joins a later turn.
const PATIENCE: Duration = Duration::from_secs(10);

/// Some providers take no more than 128 tools, the built-in ones included.
const MAX_TOOLS: usize = 112;

type Tools = Result<Vec<Arc<dyn Tool>>, ToolError>;

pub(crate) struct Servers {
    unstarted: Vec<McpServer>,
    place: Arc<(PathBuf, Surroundings)>,
    starting: JoinSet<(String, Tools)>,
    awaited: Vec<String>,
    deadline: Instant,
}

impl Servers {
    pub(crate) fn new(servers: Vec<McpServer>, root: PathBuf, surroundings: Surroundings) -> Self {
        Self {
            unstarted: servers,
            place: Arc::new((root, surroundings)),
            starting: JoinSet::new(),
            awaited: Vec::new(),
            deadline: Instant::now(),
        }
    }

    pub(crate) fn start(&mut self) {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        for server in self.unstarted.drain(..) {
            self.deadline = Instant::now() + PATIENCE;
            self.awaited.push(server.name().to_owned());
            let place = Arc::clone(&self.place);
            let connect = async move { (server.name().to_owned(), server.connect(&place.0, &place.1).await) };
            self.starting.spawn_on(connect, &runtime);
        }
    }

    /// Adds the tools of the servers that are ready, and reports those that are not.
    pub(crate) async fn join(&mut self, added: &mut Vec<Arc<dyn Tool>>, log: &Log) {
        self.start();
        while let Ok(Some(joined)) = timeout_at(self.deadline, self.starting.join_next()).await {
            let Ok((name, tools)) = joined else { continue };
            self.awaited.retain(|awaited| *awaited != name);
            match tools {
                Ok(tools) if added.len() + tools.len() > MAX_TOOLS => {
                    let count = tools.len();
                    log.notice(format!(
                        "the MCP server {name} is left out: with its {count} tools there would be more than {MAX_TOOLS}"
                    ));
                }
                Ok(tools) => added.extend(tools),
                Err(problem) => log.notice(problem.to_string()),
            }
        }
        for name in self.awaited.drain(..) {
            log.notice(format!("the MCP server {name} has not answered yet, so this turn goes without it"));
        }
    }
}
