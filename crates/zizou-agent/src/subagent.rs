//! What a subagent is. Running one is a strategy.

use std::fmt;
use std::sync::Arc;

use zizou_providers::{Model, ModelName, Providers};

/// A role that the model can hand a task to. It starts with a clean history, and its answer is all that comes back.
///
/// It shares the session's permissions, mode, hooks, spend cap and undo step, and starts no subagent of its own.
#[derive(Clone, Debug)]
#[must_use]
pub struct Subagent {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) prompt: String,
    /// The names of its tools, if it does not have them all.
    pub(crate) tools: Option<Vec<String>>,
    pub(crate) barred_tools: Vec<String>,
    pub(crate) model: SubagentModel,
    pub(crate) only_reads: bool,
    pub(crate) max_rounds: Option<usize>,
}

#[derive(Clone)]
pub(crate) enum SubagentModel {
    Main,
    Fast,
    Own(Arc<dyn Model>),
    /// One that is made ready only when it is wanted, since that may take a request.
    Named(Arc<Providers>, ModelName),
}

impl Subagent {
    /// A subagent with every tool, on the main model. `description` tells the model when to use it, and `prompt` is
    /// its system prompt.
    pub fn new(name: impl Into<String>, description: impl Into<String>, prompt: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            prompt: prompt.into(),
            tools: None,
            barred_tools: Vec::new(),
            model: SubagentModel::Main,
            only_reads: false,
            max_rounds: None,
        }
    }

    /// Gives it only the tools with these names. A name that ends with `*` stands for all that begin so.
    pub fn tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { tools: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Takes away the tools with these names, which are written as for [`tools`](Self::tools).
    pub fn without_tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { barred_tools: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Runs it on this model.
    pub fn model(self, model: impl Model + 'static) -> Self {
        Self { model: SubagentModel::Own(Arc::new(model)), ..self }
    }

    pub(crate) fn named_model(self, providers: Providers, name: ModelName) -> Self {
        Self { model: SubagentModel::Named(Arc::new(providers), name), ..self }
    }

    /// Runs it on the session's fast model, if there is one.
    pub fn fast(self) -> Self {
        Self { model: SubagentModel::Fast, ..self }
    }

    /// Lets it change nothing, as in Ask mode.
    pub fn read_only(self) -> Self {
        Self { only_reads: true, ..self }
    }

    /// Stops it after this many replies.
    pub fn max_rounds(self, rounds: usize) -> Self {
        Self { max_rounds: Some(rounds), ..self }
    }
}

/// `subagents` without those whose name a later one has.
pub(crate) fn roster(subagents: impl IntoIterator<Item = Subagent>) -> Arc<[Subagent]> {
    let mut roster: Vec<Subagent> = Vec::new();
    for subagent in subagents {
        roster.retain(|earlier| !earlier.name.eq_ignore_ascii_case(&subagent.name));
        roster.push(subagent);
    }
    roster.into()
}

impl fmt::Debug for SubagentModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Main => f.write_str("the main model"),
            Self::Fast => f.write_str("the fast model"),
            Self::Own(model) => f.write_str(&model.info().id),
            Self::Named(_, name) => write!(f, "{name}"),
        }
    }
}
