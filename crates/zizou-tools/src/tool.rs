//! The tool trait.

use async_trait::async_trait;
use auto_impl::auto_impl;
use serde_json::Value;
use zizou_journal::FileChange;

use crate::{Access, Context, Effects, Output, ToolError, ToolKind};

/// Something that a model can ask to have done.
///
/// A simple tool implements the four required methods, and perhaps [`access`](Self::access). One that touches
/// several files implements [`effects`](Self::effects), and one that returns pictures [`call`](Self::call).
#[async_trait]
#[auto_impl(Arc, Box)]
pub trait Tool: Send + Sync {
    /// Letters, digits, `_` and `-`, at most 64.
    fn name(&self) -> &str;

    /// Tells the model when and how to use it.
    fn description(&self) -> &str;

    /// A JSON schema for the arguments, whose root is an object.
    fn parameters(&self) -> Value;

    /// What it is for.
    fn kind(&self) -> ToolKind {
        ToolKind::Other
    }

    /// The argument that holds source text. A model without native tools writes it as a plain code block.
    fn text_argument(&self) -> Option<&str> {
        None
    }

    /// What this call is about, for people. By default, that is its command, pattern or path.
    fn subject(&self, arguments: &Value) -> String {
        let parameters = self.parameters();
        // An argument that the tool does not have must not pass for what it acts on.
        let mut known =
            ["command", "pattern", "path"].into_iter().filter(|key| parameters["properties"][key].is_object());
        known.find_map(|key| arguments[key].as_str()).map_or_else(|| arguments.to_string(), str::to_owned)
    }

    /// What this call would touch. By default, it needs approval by the tool's name.
    fn access(&self, _arguments: &Value) -> Access {
        Access::Tool(self.name().to_owned())
    }

    /// Everything that this call would touch. By default, that is its [`access`](Self::access).
    ///
    /// Nothing has been approved yet, so this must change nothing, and its error must quote no secret.
    async fn effects(&self, arguments: &Value, _context: &Context) -> Result<Effects, ToolError> {
        Ok(Effects::new([self.access(arguments)]))
    }

    /// The change that this call would make, to show when asking. An error spares the question.
    fn preview(&self, _arguments: &Value, _context: &Context) -> Result<Option<FileChange>, ToolError> {
        Ok(None)
    }

    /// Every change that this call would make. By default, that is its [`preview`](Self::preview).
    async fn previews(&self, arguments: &Value, context: &Context) -> Result<Vec<FileChange>, ToolError> {
        Ok(self.preview(arguments, context)?.into_iter().collect())
    }

    /// Does it, and returns what the model is told. To cancel the call, its future is dropped.
    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError>;

    /// Does it, and returns all that it came to. This is what the agent calls. By default, it is [`run`](Self::run).
    async fn call(&self, arguments: Value, context: &Context) -> Output {
        let output = Output::from(self.run(arguments, context).await);
        Output { changes: context.changes(), ..output }
    }
}
