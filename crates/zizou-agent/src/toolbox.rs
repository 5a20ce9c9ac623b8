//! The tools that a role can call.

use std::sync::Arc;

use zizou_providers::{Edits, ModelInfo, Profile, ToolSpec};
use zizou_tools::{Tool, ToolKind, built_in_tools, patch_tool, symbol_tools};

use crate::servers::Offer;

#[derive(Clone, Default)]
pub(crate) struct Toolbox {
    /// The tools that the model is told of.
    listed: Vec<Arc<dyn Tool>>,
    specs: Vec<ToolSpec>,
    /// Tools that suit the model less. A call to one still works, or is refused for the right reason.
    unlisted: Vec<Arc<dyn Tool>>,
    /// The tools of MCP servers, which can change from one request to the next.
    served: Offer,
}

pub(crate) fn spec_of(tool: &dyn Tool) -> ToolSpec {
    let spec = ToolSpec::new(tool.name(), tool.description(), tool.parameters());
    match tool.text_argument() {
        Some(argument) => spec.with_text_argument(argument),
        None => spec,
    }
}

impl Toolbox {
    /// The built-in tools that suit `model`, and then `added`. One with the name of an earlier tool replaces it.
    pub(crate) fn for_model(model: &ModelInfo, added: &[Arc<dyn Tool>]) -> Self {
        let mut toolbox = Self::default();
        built_in_tools().into_iter().for_each(|tool| toolbox.add(tool));
        if model.edits != Edits::Replace {
            toolbox.unlist(|tool| tool.kind() == ToolKind::Edit);
        }
        if model.edits == Edits::Patch {
            toolbox.add(patch_tool());
        } else {
            // A model that takes over a conversation may copy its patches.
            toolbox.unlisted.push(patch_tool());
        }
        if model.profile == Profile::Small {
            toolbox.unlist(|tool| {
                matches!(tool.kind(), ToolKind::Find | ToolKind::List | ToolKind::Fetch | ToolKind::Other)
            });
            symbol_tools().into_iter().for_each(|tool| toolbox.add(tool));
        }
        added.iter().for_each(|tool| toolbox.add(Arc::clone(tool)));
        toolbox
    }

    pub(crate) fn with_served(self, served: Offer) -> Self {
        Self { served, ..self }
    }

    pub(crate) fn add(&mut self, tool: Arc<dyn Tool>) {
        self.unlist(|earlier| earlier.name() == tool.name());
        self.unlisted.retain(|earlier| earlier.name() != tool.name());
        self.specs.push(spec_of(&*tool));
        self.listed.push(tool);
    }

    /// Takes away every other tool.
    pub(crate) fn retain(&mut self, keep: impl Fn(&dyn Tool) -> bool) {
        self.unlist(|tool| !keep(tool));
        self.unlisted.retain(|tool| keep(&**tool));
        self.served.retain(keep);
    }

    /// Stops telling the model of these tools.
    pub(crate) fn unlist(&mut self, is_meant: impl Fn(&dyn Tool) -> bool) {
        for tool in self.listed.extract_if(.., |tool| is_meant(&**tool)) {
            self.specs.retain(|spec| spec.name != tool.name());
            self.unlisted.push(tool);
        }
    }

    /// The tools that the model is told of just now.
    pub(crate) fn specs(&self) -> Vec<ToolSpec> {
        let is_free = |spec: &ToolSpec| self.specs.iter().all(|own| own.name != spec.name);
        let served = self.served.listed().into_iter().map(|tool| spec_of(&*tool)).filter(is_free);
        self.specs.iter().cloned().chain(served).collect()
    }

    /// What MCP servers say about using their tools.
    pub(crate) fn instructions(&self) -> String {
        self.served.instructions()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<dyn Tool>> {
        self.listed.iter().chain(&self.unlisted)
    }

    /// The tool of this name, or else the one whose name the model has misspelt.
    pub(crate) fn find(&self, name: &str) -> Option<Arc<dyn Tool>> {
        let served = self.served.callable();
        let all = || self.all().chain(&served);
        let exact = all().find(|tool| tool.name() == name);
        exact.or_else(|| all().find(|tool| spec_of(&***tool).answers_to(name))).cloned()
    }
}
