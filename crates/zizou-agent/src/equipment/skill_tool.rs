//! The `skill` tool. A skill costs a line of its description until the model loads it.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use zizou_providers::ModelInfo;
use zizou_tools::{Access, Context, Output, Tool, ToolError, ToolKind, schema_of};

use super::Equipment;
use crate::call::{Call, CallStatus};
use crate::dispatch::{Advice, Hook, HookContext};
use crate::listing::Listing;
use crate::setup::{Kind, Page, Part, Setup};

const MAX_DESCRIPTION_BYTES: usize = 1_536;

/// The skills that `model` is told of.
pub(crate) fn skill_listings(setup: &Setup, model: &ModelInfo) -> Vec<Listing> {
    let skills = setup.pages().filter(|(part, page)| part.kind == Kind::Skill && page.is_for_model);
    let entries: Vec<_> = skills.map(|(part, page)| (part.name.as_str(), page.description.as_str())).collect();
    Listing::fit(&entries, MAX_DESCRIPTION_BYTES, model)
}

pub(crate) struct SkillTool {
    setup: Arc<Setup>,
    description: String,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    name: String,
    #[serde(default)]
    arguments: String,
}

impl SkillTool {
    /// `None` if there is no skill for a model to load.
    pub(crate) fn new(setup: Arc<Setup>, model: &ModelInfo) -> Option<Self> {
        let list: String = skill_listings(&setup, model).into_iter().map(|listing| listing.line).collect();
        let description = format!("Load the user's instructions for a kind of job, before you do one. Skills:{list}");
        (!list.is_empty()).then_some(Self { setup, description })
    }
}

fn find<'s>(setup: &'s Setup, name: &str) -> Result<(&'s Part, &'s Page), ToolError> {
    match setup.page(name.trim().trim_start_matches('/')) {
        Some((part, page)) if page.is_for_model => Ok((part, page)),
        Some(_) => Err(ToolError::new(format!("REFUSED: only the user can start `{name}`"))),
        None => Err(ToolError::new(format!("UNKNOWN_SKILL: there is no `{name}`; this tool's description lists them"))),
    }
}

#[async_trait]
impl Tool for SkillTool {
    fn name(&self) -> &str {
        "skill"
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn parameters(&self) -> Value {
        schema_of::<Arguments>()
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Skill
    }

    /// The skill's full name, however the model has written it, since rules go by that.
    fn subject(&self, arguments: &Value) -> String {
        let name = arguments["name"].as_str().unwrap_or_default();
        find(&self.setup, name).map_or(name, |(part, _)| &part.name).to_owned()
    }

    fn access(&self, _arguments: &Value) -> Access {
        Access::Free
    }

    /// [`SkillLoader`] gives the text, since a skill's shell commands need the dispatcher.
    async fn run(&self, arguments: Value, _context: &Context) -> Result<String, ToolError> {
        find(&self.setup, arguments["name"].as_str().unwrap_or_default()).map(|_| String::new())
    }
}

/// Puts a skill's text in the result of the call that asked for it.
pub(super) struct SkillLoader(pub(super) Equipment);

#[async_trait]
impl Hook for SkillLoader {
    async fn after_call(
        &self,
        call: &Call,
        status: CallStatus,
        output: &mut Output,
        context: &mut HookContext<'_>,
    ) -> Advice {
        let setup = self.0.setup.get();
        if call.kind == ToolKind::Skill
            && status == CallStatus::Worked
            && let Ok(Arguments { name, arguments }) = Arguments::deserialize(&call.arguments)
            && let Ok((part, page)) = find(&setup, &name)
        {
            *output = self.0.use_page(part, page, &arguments, context).await.map_or_else(Output::error, Output::text);
        }
        Advice::default()
    }
}
