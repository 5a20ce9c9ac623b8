//! The tools that a role can call.

use std::sync::Arc;

use zizou_providers::{Edits, ModelInfo, Profile, ToolSpec};
use zizou_tools::{Tool, ToolKind, built_in_tools, symbol_tools};

#[derive(Clone, Default)]
pub(crate) struct Toolbox {
    /// The tools that the model is told of.
    listed: Vec<Arc<dyn Tool>>,
    specs: Vec<ToolSpec>,
    /// Tools that suit the model less. A call to one still works, or is refused for the right reason.
    unlisted: Vec<Arc<dyn Tool>>,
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
        if model.edits == Edits::Whole {
            toolbox.unlist(|tool| tool.kind() == ToolKind::Edit);
        }
        if model.profile == Profile::Small {
            toolbox.unlist(|tool| matches!(tool.kind(), ToolKind::Find | ToolKind::List | ToolKind::Other));
            symbol_tools().into_iter().for_each(|tool| toolbox.add(tool));
        }
        added.iter().for_each(|tool| toolbox.add(Arc::clone(tool)));
        toolbox
    }

    pub(crate) fn add(&mut self, tool: Arc<dyn Tool>) {
        self.retain(|earlier| earlier.name() != tool.name());
        self.specs.push(spec_of(&*tool));
        self.listed.push(tool);
    }

    /// Takes away every other tool.
    pub(crate) fn retain(&mut self, keep: impl Fn(&dyn Tool) -> bool) {
        self.unlist(|tool| !keep(tool));
        self.unlisted.retain(|tool| keep(&**tool));
    }

    /// Stops telling the model of these tools.
    pub(crate) fn unlist(&mut self, is_meant: impl Fn(&dyn Tool) -> bool) {
        for tool in self.listed.extract_if(.., |tool| is_meant(&**tool)) {
            self.specs.retain(|spec| spec.name != tool.name());
            self.unlisted.push(tool);
        }
    }

    pub(crate) fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<dyn Tool>> {
        self.listed.iter().chain(&self.unlisted)
    }

    /// The tool of this name, or else the one whose name the model has misspelt.
    pub(crate) fn find(&self, name: &str) -> Option<&Arc<dyn Tool>> {
        self.all()
            .find(|tool| tool.name() == name)
            .or_else(|| self.all().find(|tool| spec_of(&***tool).answers_to(name)))
    }
}
