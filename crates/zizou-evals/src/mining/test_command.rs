//! The command that runs a candidate's tests.

use std::path::Path;

use zizou_agent::tools::TestCommand;

use super::history::Candidate;
use crate::EvalError;
use crate::git::Repository;

pub(super) enum Tests {
    /// A command of the user's is run as it stands.
    Given(String),
    Detected(TestCommand),
}

impl Tests {
    pub(super) fn find(root: &Path, given: Option<&String>) -> Result<Self, EvalError> {
        let found = given.cloned().map(Self::Given).or_else(|| TestCommand::detect(root).map(Self::Detected));
        found.ok_or_else(|| {
            EvalError::Unfit("no test command was detected here; give one with --test-command".to_owned())
        })
    }

    /// The program that must be on the PATH, where that is known.
    pub(super) fn program(&self) -> Option<String> {
        match self {
            Self::Given(_) => None,
            Self::Detected(command) => command.program().map(str::to_owned),
        }
    }

    /// Where the runner allows it, only the test files that the commit changed: at an old commit,
    /// others often fail for reasons of their own.
    pub(super) fn command_for(&self, repository: &Repository, candidate: &Candidate) -> String {
        let command = match self {
            Self::Given(line) => return line.clone(),
            Self::Detected(command) => command,
        };
        let kept = candidate.tests.iter().filter(|edit| !repository.file(&candidate.fix, &edit.path).is_empty());
        let is_named_a_test = |path: &&str| path.rsplit('/').next().is_some_and(|name| name.contains("test"));
        let files = kept.filter_map(|edit| edit.path.to_str()).filter(is_named_a_test);
        command.for_files(files).unwrap_or_else(|| command.to_string())
    }
}
