//! The tool trait, and what passes through it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde_json::Value;
use zizou_journal::FileChange;

use crate::{Finished, Trust, Workspace};

/// Something that a model can ask to have done.
#[async_trait]
pub trait Tool: Send + Sync {
    /// Letters, digits, `_` and `-`, at most 64.
    fn name(&self) -> &str;

    /// Tells the model when and how to use it.
    fn description(&self) -> &str;

    /// A JSON schema for the arguments, whose root is an object.
    fn parameters(&self) -> Value;

    /// What this call would touch. By default, it needs approval by the tool's name.
    fn access(&self, _arguments: &Value) -> Access {
        Access::Tool(self.name().to_owned())
    }

    /// The change that this call would make, to show when asking. An error spares the question.
    fn preview(&self, _arguments: &Value, _context: &Context) -> Result<Option<FileChange>, ToolError> {
        Ok(None)
    }

    /// Does it, and returns what the model is told. To cancel the call, its future is dropped.
    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError>;
}

macro_rules! tool_behind {
    ($pointer:ident) => {
        #[async_trait]
        impl<T: Tool + ?Sized> Tool for $pointer<T> {
            fn name(&self) -> &str {
                (**self).name()
            }

            fn description(&self) -> &str {
                (**self).description()
            }

            fn parameters(&self) -> Value {
                (**self).parameters()
            }

            fn access(&self, arguments: &Value) -> Access {
                (**self).access(arguments)
            }

            fn preview(&self, arguments: &Value, context: &Context) -> Result<Option<FileChange>, ToolError> {
                (**self).preview(arguments, context)
            }

            async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
                (**self).run(arguments, context).await
            }
        }
    };
}
tool_behind!(Arc);
tool_behind!(Box);

/// What a call would touch. Paths are as the model gave them.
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
    /// It runs this shell command, through [`Context::run_command`].
    Command(String),
    /// It calls a tool of this MCP server.
    Server(String),
    /// It may do anything; this is the tool's name.
    Tool(String),
}

/// A call did not work. The model is told why, and goes on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ToolError(String);

impl ToolError {
    /// An error whose message says what went wrong and what to try.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }

    pub(crate) fn io(path: &Path, error: &std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::NotFound => Self(format!("NOT_FOUND: {} does not exist", path.display())),
            _ => Self(format!("IO_ERROR: {}: {error}", path.display())),
        }
    }
}

/// What a running tool is given.
#[derive(Clone)]
pub struct Context {
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) trust: Trust,
    pub(crate) max_output: usize,
    progress: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Context {
    /// The most bytes in a tool's output, whatever the model's window.
    #[doc(hidden)]
    pub const MAX_OUTPUT: usize = 48_000;

    /// A context for a call that is trusted this far.
    pub fn new(workspace: Arc<Workspace>, trust: Trust) -> Self {
        Self { workspace, trust, max_output: Self::MAX_OUTPUT, progress: Arc::new(|_| {}) }
    }

    /// Lowers the most bytes that a tool should return.
    #[must_use]
    pub fn with_max_output(self, bytes: usize) -> Self {
        Self { max_output: bytes.min(Self::MAX_OUTPUT), ..self }
    }

    /// Sets who hears of [`report`](Self::report)s.
    #[must_use]
    pub fn with_progress(self, progress: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { progress: Arc::new(progress), ..self }
    }

    /// The workspace's root folder.
    pub fn root(&self) -> &Path {
        self.workspace.root()
    }

    /// The file that the policy took `path` to mean: from the root or `~`, and through any links.
    pub fn resolve(&self, path: impl AsRef<Path>) -> Result<PathBuf, ToolError> {
        self.workspace.resolve(path.as_ref())
    }

    /// Runs a command in the session's shell, in the sandbox unless a person approved the call.
    pub async fn run_command(&self, command: &str, timeout: Duration) -> Result<Finished, ToolError> {
        self.workspace.shell().run(command, self.trust, timeout).await.map_err(ToolError::new)
    }

    /// The most bytes that the tool should return. The middle of a longer output is cut.
    pub fn max_output(&self) -> usize {
        self.max_output
    }

    /// Shows the user a few lines on how the call is going, in place of the last report.
    pub fn report(&self, lines: &str) {
        (self.progress)(lines);
    }

    /// Runs `work` where it cannot hold up other calls or the screen.
    pub(crate) async fn in_background(
        &self,
        work: impl FnOnce(&Self) -> Result<String, ToolError> + Send + 'static,
    ) -> Result<String, ToolError> {
        let context = self.clone();
        tokio::task::spawn_blocking(move || work(&context)).await.map_err(ToolError::new)?
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("root", &self.root()).field("trust", &self.trust).finish_non_exhaustive()
    }
}

pub(crate) fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, ToolError> {
    T::deserialize(arguments).map_err(|error| ToolError(format!("BAD_ARGUMENTS: {error}")))
}

pub(crate) fn path_argument(arguments: &Value) -> PathBuf {
    arguments["path"].as_str().unwrap_or_default().into()
}
