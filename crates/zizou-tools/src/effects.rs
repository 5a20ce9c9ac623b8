//! What a tool is for, and what one call to it would touch.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// What a tool is for. Screens, editors and guards go by this, and never by a tool's name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolKind {
    /// It shows a file.
    Read,
    /// It lists a folder.
    List,
    /// It finds files by name.
    Find,
    /// It searches the text of files.
    Search,
    /// It reads a web page.
    Fetch,
    /// It creates a file, or replaces the whole of one.
    Write,
    /// It changes parts of files.
    Edit,
    /// It deletes a file.
    Delete,
    /// It runs a shell command.
    Command,
    /// It follows a command in the background, so that the same call may give another answer each time.
    Job,
    /// It gives a task to a subagent.
    Subagent,
    /// It loads one of the user's skills.
    Skill,
    /// It ends the model's work, and hands its arguments to whoever asked for that work.
    #[doc(hidden)]
    Handover,
    /// Anything else, and any kind that a later release adds.
    #[default]
    #[serde(other)]
    Other,
}

impl ToolKind {
    /// Whether changing files is its purpose.
    pub fn changes_files(self) -> bool {
        matches!(self, Self::Write | Self::Edit | Self::Delete)
    }
}

/// One thing that a call would touch. Paths are as the model gave them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// Nothing that needs approval, and it changes no file.
    Free,
    /// It reads this file or folder.
    Read(PathBuf),
    /// It writes this file, following a link.
    Write(PathBuf),
    /// It deletes this file or link.
    Delete(PathBuf),
    /// It runs this shell command, through [`Context::run_command`](crate::Context::run_command).
    Command(String),
    /// It fetches from this host, a name or an address with no port, and changes nothing.
    Web(String),
    /// It calls a tool of this MCP server.
    Server(String),
    /// It may do anything; this is the tool's name.
    Tool(String),
}

impl Access {
    /// The file or folder, if it names one.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Read(path) | Self::Write(path) | Self::Delete(path) => Some(path),
            _ => None,
        }
    }
}

/// Everything that one call would touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    accesses: Vec<Access>,
    is_tracked: bool,
    is_untrusted: bool,
}

impl Effects {
    /// A call that touches these. It runs only if all of them are allowed.
    pub fn new(accesses: impl IntoIterator<Item = Access>) -> Self {
        Self { accesses: accesses.into_iter().collect(), ..Self::default() }
    }

    /// The same, for a call that makes every change through the undo tracker.
    pub(crate) fn tracked(accesses: impl IntoIterator<Item = Access>) -> Self {
        Self { is_tracked: true, ..Self::new(accesses) }
    }

    /// Marks a call that the project's own files asked for. Its commands need approval however harmless they look.
    #[doc(hidden)]
    #[must_use]
    pub fn untrusted(self) -> Self {
        Self { is_untrusted: true, ..self }
    }

    pub(crate) fn is_untrusted(&self) -> bool {
        self.is_untrusted
    }

    /// What it touches.
    pub fn accesses(&self) -> &[Access] {
        &self.accesses
    }

    /// Whether undo covers the call without a snapshot of the workspace.
    #[doc(hidden)]
    pub fn is_tracked(&self) -> bool {
        self.is_tracked
    }
}
