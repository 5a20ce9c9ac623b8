//! What the loop is run as: a builder, a planner, an asker or a subagent.

use std::sync::Arc;

use zizou_ledger::Stage;
use zizou_providers::{Message, Model, ModelInfo, Reasoning, Request, ToolSpec, Window};
use zizou_tools::{Context, Rights};

use crate::caller::bytes_in;
use crate::toolbox::Toolbox;

/// One result of a tool takes at most one part in so many of the context window.
const OUTPUT_SHARE: u64 = 5;

#[derive(Clone)]
pub(crate) struct Role {
    /// What its calls are billed as.
    pub(crate) stage: Stage,
    /// The system prompt.
    pub(crate) prompt: String,
    pub(crate) tools: Toolbox,
    /// Tools that nothing runs. A call to one ends the loop, and goes to the loop's caller.
    pub(crate) handovers: Vec<ToolSpec>,
    pub(crate) rights: Rights,
    pub(crate) model: Arc<dyn Model>,
    pub(crate) reasoning: Reasoning,
    /// The output window to start with, in place of the reasoning level's.
    pub(crate) output_window: Option<u64>,
    pub(crate) max_rounds: usize,
    /// Its name, if another role gave it its task.
    pub(crate) subagent: Option<String>,
}

impl Role {
    pub(crate) fn info(&self) -> &ModelInfo {
        self.model.info()
    }

    /// The most bytes of one tool result that suit the model.
    pub(crate) fn max_output(&self) -> usize {
        bytes_in(self.info(), OUTPUT_SHARE).min(Context::MAX_OUTPUT)
    }

    /// Every tool that the model is told of.
    pub(crate) fn specs(&self) -> Vec<ToolSpec> {
        [self.tools.specs(), self.handovers.clone()].concat()
    }

    pub(crate) fn request<'a>(&'a self, messages: &'a [Message], tools: &'a [ToolSpec]) -> Request<'a> {
        let mut request = Request::new(self.stage, &self.prompt, messages).at(self.reasoning);
        request.window = self.output_window.map_or(self.info().window(self.reasoning), Window::Growing);
        request.tools = tools;
        request
    }
}
