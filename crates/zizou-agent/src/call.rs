//! A tool call as hooks and checks see it, and what it came to.

use std::path::PathBuf;

use serde_json::Value;
use zizou_tools::{Access, CommandLine, Details, Ending, ToolKind};

use crate::clip;

/// A tool call, with arguments that fit its tool.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Call {
    /// The id of the call, as in its events.
    pub id: String,
    /// The tool.
    pub name: String,
    /// What the tool is for.
    pub kind: ToolKind,
    /// What the tool was given.
    pub arguments: Value,
    /// What the call is about, for people.
    pub subject: String,
    /// Everything that it would touch.
    pub accesses: Vec<Access>,
    /// The files and folders among those, each by one name however the model spelled it.
    pub files: Vec<PathBuf>,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallStatus {
    /// It ran, and succeeded.
    Worked,
    /// It ran and failed, or its arguments did not fit.
    Failed,
    /// A person, a rule or the mode did not allow it.
    Refused,
    /// A hook did not let it run.
    Blocked,
    /// The turn was stopped first.
    Cancelled,
}

/// A call that has ended.
#[derive(Clone, Debug)]
pub(crate) struct CallRecord {
    pub(crate) call: Call,
    /// Which of the model's replies asked for it.
    pub(crate) round: usize,
    pub(crate) status: CallStatus,
    /// The head and tail of what the model was told.
    pub(crate) output: String,
    /// A hash of all that the model was told.
    pub(crate) digest: u64,
    pub(crate) details: Details,
    /// Whether it ran on terms under which it could change nothing.
    pub(crate) only_read: bool,
    pub(crate) changed_files: bool,
}

impl Call {
    /// Whether the two are the same tool with the same arguments, in any order.
    pub(crate) fn repeats(&self, other: &Self) -> bool {
        self.name == other.name && self.arguments == other.arguments
    }

    /// The shell command that it would run, if it runs one.
    pub fn command(&self) -> Option<&str> {
        self.accesses.iter().find_map(|access| match access {
            Access::Command(line) => Some(line.as_str()),
            _ => None,
        })
    }

    /// Whether it is a file tool's call to write or delete.
    pub(crate) fn writes(&self) -> bool {
        self.kind.changes_files() || self.accesses.iter().any(|one| matches!(one, Access::Write(_) | Access::Delete(_)))
    }

    /// Whether changing files is its purpose, by a file tool or by a command such as `sed -i`.
    pub(crate) fn means_to_change_files(&self) -> bool {
        self.writes() || self.command().is_some_and(|line| CommandLine::parse(line).edits_files())
    }

    /// Whether it lets time pass, after which the same question may have another answer.
    pub(crate) fn waits(&self) -> bool {
        self.kind == ToolKind::Job || self.command().is_some_and(|line| CommandLine::parse(line).waits())
    }

    pub(crate) fn switches_commits(&self) -> bool {
        self.command().is_some_and(|line| CommandLine::parse(line).switches_commits())
    }

    /// Whether it may do something that undo cannot take back, as a commit or a call to an MCP server may.
    pub(crate) fn outlasts_undo(&self) -> bool {
        self.accesses.iter().any(|access| match access {
            Access::Command(line) => CommandLine::parse(line).outlasts_undo(),
            Access::Server(_) | Access::Tool(_) => true,
            _ => false,
        })
    }

    /// The call in a few words.
    pub(crate) fn title(&self) -> String {
        format!("{} {}", self.name, clip::title(&self.subject))
    }
}

impl CallRecord {
    pub(crate) fn worked(&self) -> bool {
        self.status == CallStatus::Worked
    }

    pub(crate) fn has_run(&self) -> bool {
        matches!(self.status, CallStatus::Worked | CallStatus::Failed)
    }

    /// Whether the tests that it ran passed, even inside a pipe. `None` if it ran none.
    pub(crate) fn tests_passed(&self) -> Option<bool> {
        match self.details {
            Details::Command { tests, .. } => tests.map(|ending| ending == Ending::Exited(0)),
            _ => None,
        }
    }

    /// Whether it worked, and so did any tests in it.
    pub(crate) fn passed(&self) -> bool {
        self.worked() && self.tests_passed() != Some(false)
    }
}

#[cfg(test)]
impl CallRecord {
    /// The record of a call to a tool of this kind, on a file or with a command line.
    pub(crate) fn of(kind: ToolKind, subject: &str, status: CallStatus) -> Self {
        let access = match kind {
            ToolKind::Command => Access::Command(subject.to_owned()),
            _ if kind.changes_files() => Access::Write(subject.into()),
            _ => Access::Read(subject.into()),
        };
        let call = Call {
            id: String::new(),
            name: format!("{kind:?}"),
            kind,
            arguments: subject.into(),
            subject: subject.to_owned(),
            files: access.path().map(Into::into).into_iter().collect(),
            accesses: vec![access],
        };
        Self {
            round: 0,
            status,
            output: String::new(),
            digest: 0,
            details: Details::None,
            only_read: !call.writes() && kind != ToolKind::Command,
            changed_files: call.writes() && status == CallStatus::Worked,
            call,
        }
    }
}
