#![doc = include_str!("../README.md")]

mod command;
mod file_search;
mod history;
mod input;
mod message;
mod screen;
mod state;
mod terminal;
#[cfg(test)]
mod tests;
mod view;
mod worker;

use std::io;
use std::path::PathBuf;

use zizou_agent::Settings;
use zizou_agent::ledger::Usage;

/// A chat that is ready to open.
#[derive(Clone, Debug)]
#[must_use]
pub struct Chat {
    workspace: PathBuf,
    settings: Settings,
    prompt: Option<String>,
    resume: Option<String>,
    unattended: bool,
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
        Self { workspace: workspace.into(), settings, prompt: None, resume: None, unattended: false }
    }

    /// Sends this first.
    pub fn prompt(self, text: impl Into<String>) -> Self {
        Self { prompt: Some(text.into()), ..self }
    }

    /// Goes on with a saved session.
    pub fn resume(self, id: impl Into<String>) -> Self {
        Self { resume: Some(id.into()), ..self }
    }

    /// Approves plans, the file tools in the workspace and sandboxed commands without asking.
    pub fn unattended(self, unattended: bool) -> Self {
        Self { unattended, ..self }
    }

    /// Runs until the user leaves. It needs a Tokio runtime with I/O and time enabled.
    pub async fn run(self) -> Result<Parting, ChatError> {
        screen::run(self).await
    }
}
