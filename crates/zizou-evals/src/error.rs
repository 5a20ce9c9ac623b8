//! What can go wrong outside a run.

use std::io;
use std::path::{Path, PathBuf};

use zizou_agent::providers::TomlError;

/// A suite could not be read, run or reported.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum EvalError {
    #[error(transparent)]
    Task(#[from] TomlError),
    #[error("{}: {error}", .path.display())]
    #[non_exhaustive]
    Io { path: PathBuf, error: io::Error },
    #[error("{} was written by a newer Zizou (format {format}); upgrade to read it", .path.display())]
    #[non_exhaustive]
    Newer { path: PathBuf, format: u32 },
    #[error("{} is not a whole report: {problem}", .path.display())]
    #[non_exhaustive]
    DamagedReport { path: PathBuf, problem: String },
    #[error("there is no {kind} `{given}`; choose from {}", .known.join(", "))]
    #[non_exhaustive]
    Unknown { kind: &'static str, given: String, known: Vec<String> },
    /// A task file parses, but cannot be a task.
    #[error("{0}")]
    InvalidTask(String),
    #[error("git: {0}")]
    Git(String),
    /// What was asked for cannot be done. The message has the fix.
    #[error("{0}")]
    Unfit(String),
}

impl EvalError {
    pub(crate) fn unfit(problem: impl ToString) -> Self {
        Self::Unfit(problem.to_string())
    }
}

/// Names the path in an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, EvalError>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, EvalError> {
        self.map_err(|error| EvalError::Io { path: path.to_owned(), error })
    }
}
