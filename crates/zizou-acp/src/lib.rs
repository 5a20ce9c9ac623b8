#![doc = include_str!("../README.md")]

mod conversation;
mod editor;
mod pickers;
mod prompt;
mod server;
#[cfg(test)]
mod tests;
mod updates;

use std::fmt::Display;
use std::path::PathBuf;

use zizou_agent::Settings;

/// The connection to the editor broke.
#[derive(Debug, thiserror::Error)]
#[error("the connection to the editor failed: {0}")]
pub struct ServeError(String);

/// Serves an editor on stdin and stdout until it disconnects. `settings_for` is given each session's folder.
///
/// It needs a Tokio runtime with I/O and time enabled.
pub async fn serve<Loading, Problem>(
    settings_for: impl Fn(PathBuf) -> Loading + Send + Sync + 'static,
) -> Result<(), ServeError>
where
    Loading: Future<Output = Result<Settings, Problem>> + Send + 'static,
    Problem: Display,
{
    let served = server::Server::new(settings_for).serve(agent_client_protocol::Stdio::new()).await;
    served.map_err(|error| ServeError(error.to_string()))
}
