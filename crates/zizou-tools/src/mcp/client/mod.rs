//! The client: a server's tools, over a channel that is opened again when it breaks.

mod catalog;
mod channel;
mod http;
mod oauth;
mod problem;
mod program;
mod result;
mod schema;
mod tools;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::ServiceError;
use tokio::time::timeout;

use self::catalog::Catalog;
use self::channel::{Channel, Service};
pub(super) use self::oauth::{log_in, log_out};
use super::{McpConnection, McpServer};
use crate::{Output, Surroundings, Tool};

const CALL_PATIENCE: Duration = Duration::from_secs(120);
const RESTARTED: &str = "[the server had stopped and was started again, so it may have lost what it held in memory]";

/// What a server's tools share.
struct Link {
    server: McpServer,
    root: PathBuf,
    surroundings: Surroundings,
    catalog: Arc<Catalog>,
    /// The channel, or why it broke.
    channel: Mutex<Result<Arc<Channel>, String>>,
    /// Held by the call that is opening a new channel.
    reopening: tokio::sync::Mutex<()>,
}

struct Connection(Arc<Link>);

pub(super) async fn open(
    server: &McpServer,
    root: &Path,
    surroundings: &Surroundings,
) -> Result<Arc<dyn McpConnection>, String> {
    let catalog = Arc::new(Catalog::new(server));
    let channel = Channel::open(server, root, surroundings, &catalog).await?;
    Ok(Arc::new(Connection(Arc::new(Link {
        server: server.clone(),
        root: root.to_owned(),
        surroundings: surroundings.clone(),
        catalog,
        channel: Mutex::new(Ok(Arc::new(channel))),
        reopening: tokio::sync::Mutex::default(),
    }))))
}

impl McpConnection for Connection {
    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        tools::of(&self.0)
    }

    fn instructions(&self) -> Option<String> {
        self.0.catalog.contents().instructions.clone()
    }

    fn problem(&self) -> Option<String> {
        self.0.live_channel().err()
    }
}

impl Link {
    /// Makes a request. One that fails is never sent again, since it may have had its effect.
    async fn request<F>(&self, send: impl FnOnce(Arc<Service>) -> F) -> Output
    where
        F: Future<Output = Result<Output, ServiceError>>,
    {
        self.try_request(send).await.unwrap_or_else(|problem| {
            Output::error(format!("SERVER_ERROR: the MCP server {} failed: {problem}", self.server.name))
        })
    }

    async fn try_request<F>(&self, send: impl FnOnce(Arc<Service>) -> F) -> Result<Output, String>
    where
        F: Future<Output = Result<Output, ServiceError>>,
    {
        let reopening = self.reopening.lock().await;
        let (channel, is_restarted) = match self.live_channel() {
            Ok(channel) => (channel, false),
            Err(_) => (self.reopen().await?, true),
        };
        drop(reopening);

        let patience = self.server.timeout.unwrap_or(CALL_PATIENCE);
        let answer = timeout(patience, send(Arc::clone(&channel.service))).await;
        match answer.map_err(|_| problem::timed_out(patience, "timeout_seconds"))? {
            Ok(mut output) => {
                self.catalog.catch_up(channel.service.peer()).await;
                if is_restarted {
                    output.text = format!("{RESTARTED}\n{}", output.text);
                }
                Ok(output)
            }
            Err(error @ (ServiceError::TransportClosed | ServiceError::TransportSend(_))) => {
                let problem = channel.with_stderr_tail(problem::of_request(&error, &self.server)).await;
                *self.channel.lock() = Err(problem.clone());
                Err(format!("{problem}\nThe call may or may not have had its effect. The next one connects again."))
            }
            Err(error) => Err(problem::of_request(&error, &self.server)),
        }
    }

    fn live_channel(&self) -> Result<Arc<Channel>, String> {
        let channel = self.channel.lock().clone()?;
        if channel.service.is_transport_closed() { Err(problem::ENDED.to_owned()) } else { Ok(channel) }
    }

    async fn reopen(&self) -> Result<Arc<Channel>, String> {
        // What is left of the old program must be gone before the new one wants its files or its port.
        *self.channel.lock() = Err(problem::ENDED.to_owned());
        let opened = Channel::open(&self.server, &self.root, &self.surroundings, &self.catalog).await.map(Arc::new);
        self.channel.lock().clone_from(&opened);
        opened
    }
}
