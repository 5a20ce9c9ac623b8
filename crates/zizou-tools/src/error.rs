//! Why a call did not work.

use std::fmt;
use std::io;
use std::path::Path;

/// A call did not work. The model is told why, and goes on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ToolError(String);

impl ToolError {
    /// An error whose message says what went wrong and what to try.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }

    pub(crate) fn io(path: &Path, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self(format!("NOT_FOUND: {} does not exist", path.display())),
            _ => Self(format!("IO_ERROR: {}: {error}", path.display())),
        }
    }
}
