#![doc = include_str!("../README.md")]

mod command;
mod file_search;
mod history;
mod images;
mod input;
mod message;
mod screen;
mod state;
mod system;
mod terminal;
#[cfg(test)]
mod tests;
mod view;
mod worker;

use std::io;
use std::path::PathBuf;

use zizou_agent::Settings;
use zizou_agent::host::{Opening, Resume};
use zizou_agent::ledger::Usage;

/// A chat that is ready to open.
#[derive(Clone, Debug)]
#[must_use]
pub struct Chat {
    workspace: PathBuf,
    settings: Settings,
    prompt: Option<String>,
    opening: Opening,
}

/// What a chat leaves behind.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parting {
    /// The id of its last session, if anything was said in it.
    pub session: Option<String>,
    /// What that session has spent.
    pub usage: Usage,
    /// Whether a signal ended it.
    pub was_signalled: bool,
}

/// The chat could not go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ChatError {
    #[error("the chat needs a terminal; use `zizou -p PROMPT` in a script or a pipe")]
    NoTerminal,
    #[error("the terminal failed: {0}")]
    Terminal(#[from] io::Error),
    #[error("the agent stopped on an internal error; the session is saved, and `zizou --continue` resumes it")]
    Crashed,
}

impl Chat {
    /// A chat in the folder `workspace`.
    pub fn new(workspace: impl Into<PathBuf>, settings: Settings) -> Self {
        Self { workspace: workspace.into(), settings, prompt: None, opening: Opening::default() }
    }

    /// Sends `text` as the first message.
    pub fn prompt(self, text: impl Into<String>) -> Self {
        Self { prompt: Some(text.into()), ..self }
    }

    /// Goes on with a saved session, on the model that it last used.
    pub fn resume(mut self, id: impl Into<String>) -> Self {
        self.opening.resume = Some(Resume::Id(id.into()));
        self
    }

    /// Approves plans, the file tools in the workspace and sandboxed commands without asking.
    pub fn unattended(mut self, unattended: bool) -> Self {
        self.opening.unattended = unattended;
        self
    }

    /// Sets how the first session is opened. It replaces what `resume` and `unattended` have set.
    #[doc(hidden)]
    pub fn opening(self, opening: Opening) -> Self {
        Self { opening, ..self }
    }

    /// Runs until the user leaves. It needs a Tokio runtime with I/O and time enabled.
    pub async fn run(self) -> Result<Parting, ChatError> {
        screen::run(self).await
    }
}
