//! The command that runs a candidate's tests.

use std::collections::BTreeSet;
use std::path::Path;

use zizou_agent::tools::detect_test_command;

use super::history::Candidate;
use crate::EvalError;
use crate::git::Repository;

pub(super) struct Tests {
    command: String,
    /// A command of the user's is run as it stands.
    is_detected: bool,
}

impl Tests {
    pub(super) fn find(root: &Path, given: Option<&String>) -> Result<Self, EvalError> {
        let command = given.cloned().or_else(|| detect_test_command(root));
        let command = command.ok_or_else(|| {
            EvalError::Unfit("no test command was detected here; give one with --test-command".to_owned())
        })?;
        Ok(Self { command, is_detected: given.is_none() })
    }

    /// The program that must be on the PATH, where that is known.
    pub(super) fn program(&self) -> Option<String> {
        self.command.split(' ').next().filter(|program| self.is_detected && !program.contains('/')).map(str::to_owned)
    }

    /// Where the runner allows it, only the test files that the commit changed: at an old commit,
    /// others often fail for reasons of their own.
    pub(super) fn command_for(&self, repository: &Repository, candidate: &Candidate) -> String {
        let changed = candidate.tests.iter().filter(|edit| !repository.file(&candidate.fix, &edit.path).is_empty());
        let changed = changed.filter_map(|edit| edit.path.to_str());
        let (runner, targets): (_, BTreeSet<_>) = match self.command.strip_suffix(" ./...") {
            _ if !self.is_detected => return self.command.clone(),
            Some(go_test) => {
                let package = |path: &str| format!("./{}", path.rsplit_once('/').map_or("", |(folder, _)| folder));
                (go_test, changed.filter(|path| path.ends_with("_test.go")).map(package).collect())
            }
            None if self.command.contains("python") => {
                let is_test = |path: &&str| {
                    path.ends_with(".py") && path.rsplit('/').next().is_some_and(|name| name.contains("test"))
                };
                (
                    self.command.split(" discover").next().unwrap_or_default(),
                    changed.filter(is_test).map(str::to_owned).collect(),
                )
            }
            None => return self.command.clone(),
        };
        match shlex::try_join(targets.iter().map(String::as_str)) {
            Ok(targets) if !targets.is_empty() => format!("{runner} {targets}"),
            _ => self.command.clone(),
        }
    }
}
