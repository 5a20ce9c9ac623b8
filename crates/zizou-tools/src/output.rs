//! What a call came to.

use std::time::Duration;

use zizou_journal::ChangeSet;

use crate::{Ending, ToolError};

/// What a call came to: text and images for the model, and typed facts for programs.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Output {
    /// What the model is told.
    pub text: String,
    /// Whether the call failed.
    pub is_error: bool,
    /// Pictures for a model that takes them.
    pub images: Vec<Image>,
    /// What a program would otherwise have to parse out of the text.
    pub details: Details,
    /// What it changed on disk.
    pub changes: ChangeSet,
}

/// A picture in an [`Output`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// The file's bytes.
    pub bytes: Vec<u8>,
}

/// The typed facts of an [`Output`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Details {
    /// There are none.
    #[default]
    None,
    /// A command ran.
    #[non_exhaustive]
    Command {
        /// How it ended.
        ending: Ending,
        /// How long it ran, without the time to ask, to confine it or to see what it changed.
        took: Duration,
        /// How the tests in it ended, even inside a pipe or a chain. `None` if none came to a result.
        tests: Option<Ending>,
        /// Whether it printed nothing.
        was_silent: bool,
        /// Whether its confinement refused it something that the same line will ask for the next time.
        was_stopped: bool,
    },
}

impl Output {
    /// The output of a call that worked.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The output of a call that failed. The text says what went wrong and what to try.
    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }

    /// Adds a picture.
    #[must_use]
    pub fn with_image(mut self, media_type: impl Into<String>, bytes: Vec<u8>) -> Self {
        self.images.push(Image { media_type: media_type.into(), bytes });
        self
    }

    /// The text alone, as [`Tool::run`](crate::Tool::run) returns it.
    pub fn into_result(self) -> Result<String, ToolError> {
        if self.is_error { Err(ToolError::new(self.text)) } else { Ok(self.text) }
    }
}

impl From<Result<String, ToolError>> for Output {
    fn from(result: Result<String, ToolError>) -> Self {
        match result {
            Ok(text) => Self::text(text),
            Err(error) => Self::error(error.to_string()),
        }
    }
}
