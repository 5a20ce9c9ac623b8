//! The `task` tool, which runs the loop as a subagent.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Semaphore;
use zizou_providers::{Model, ModelInfo};
use zizou_tools::{Access, Context, Rights, Tool, ToolError, ToolKind, schema_of};

use super::TurnContext;
use crate::agent_loop;
use crate::attempt::Attempt;
use crate::dispatch::Moment;
use crate::listing::Listing;
use crate::models::with_tools;
use crate::role::Role;
use crate::stop::Stop;
use crate::subagent::{Subagent, SubagentModel};
use crate::toolbox::Toolbox;

const DEFAULT_AGENT: &str = "explore";
const MAX_AT_ONCE: usize = 10;
/// Each description is paid for in every request.
const MAX_DESCRIPTION_BYTES: usize = 600;

/// The subagents of every session. One that is added under the same name replaces it.
pub(crate) fn built_in_subagents() -> Vec<Subagent> {
    vec![
        Subagent::new(DEFAULT_AGENT, "searches the code cheaply (default)", include_str!("explorer.md"))
            .fast()
            .read_only(),
        Subagent::new("general", "has your tools", include_str!("builder.md")),
    ]
}

/// The subagents that `model` is told of.
pub(crate) fn subagent_listings(subagents: &[Subagent], model: &ModelInfo) -> Vec<Listing> {
    let entries: Vec<_> = subagents.iter().map(|agent| (agent.name.as_str(), agent.description.trim())).collect();
    Listing::fit(&entries, MAX_DESCRIPTION_BYTES, model)
}

pub(super) struct Delegate {
    turn: TurnContext,
    /// The rights of the role that delegates, which no subagent exceeds.
    rights: Rights,
    /// Each subagent's attempt is a child of this one.
    origin: Attempt,
    description: String,
    slots: Semaphore,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    prompt: String,
    agent: Option<String>,
}

impl Delegate {
    pub(super) fn new(turn: &TurnContext, rights: Rights, parent: &Attempt) -> Self {
        let listings = subagent_listings(&turn.subagents, turn.models.main.info());
        let list: String = listings.into_iter().map(|listing| listing.line).collect();
        let description =
            format!("Give a self-contained task to an agent, which returns only its answer. Agents:{list}");
        Self { turn: turn.clone(), rights, origin: parent.child(), description, slots: Semaphore::new(MAX_AT_ONCE) }
    }

    /// A plugin's subagent, `PLUGIN:NAME`, also answers to its last name.
    fn find(&self, name: &str) -> Result<&Subagent, ToolError> {
        let agents = &self.turn.subagents;
        let is_meant = |known: &str| known.eq_ignore_ascii_case(name.trim());
        let by_last_name = || agents.iter().find(|agent| agent.name.rsplit(':').next().is_some_and(is_meant));
        agents.iter().find(|agent| is_meant(&agent.name)).or_else(by_last_name).ok_or_else(|| {
            let names: Vec<_> = agents.iter().map(|agent| agent.name.as_str()).collect();
            ToolError::new(format!("UNKNOWN_AGENT: there is no `{name}`; the agents are {}", names.join(", ")))
        })
    }

    async fn model_of(&self, agent: &Subagent) -> Arc<dyn Model> {
        match &agent.model {
            SubagentModel::Main => Arc::clone(&self.turn.models.main),
            SubagentModel::Fast => self.turn.models.fast(),
            SubagentModel::Own(model) => with_tools(model),
            SubagentModel::Named(providers, name) => match providers.model(name).await {
                Ok(model) => {
                    // A key's command may have run only now.
                    providers.secrets().into_iter().for_each(|key| self.turn.services.log.add_key(key));
                    with_tools(&model)
                }
                Err(error) => {
                    self.turn.services.log.notice(format!("{} runs on the session's model: {error}", agent.name));
                    Arc::clone(&self.turn.models.main)
                }
            },
        }
    }

    async fn role_of(&self, agent: &Subagent) -> Role {
        let builder = self.turn.role_on(self.model_of(agent).await);
        let mut role = Role {
            prompt: self.turn.system_prompt(&agent.prompt),
            rights: if agent.only_reads { Rights::Read } else { self.rights },
            max_rounds: agent.max_rounds.unwrap_or(builder.max_rounds),
            subagent: Some(agent.name.clone()),
            ..builder
        };
        narrow(&mut role.tools, agent);
        role.prompt += &role.tools.instructions();
        role
    }

    async fn work(&self, agent: &Subagent, prompt: &str, task: &str) -> Result<String, Stop> {
        let _slot = self.slots.acquire().await;
        let services = self.turn.services.for_subagent(task, &agent.name);
        let role = self.role_of(agent).await;
        // A model with no price could spend past the cap unseen.
        services.caller.check_priced(role.info()).map_err(|problem| Stop::Limit(problem.to_string()))?;
        let mut attempt = self.origin.child();
        self.turn.briefing.show_overview(self.turn.budget, prompt, role.info(), &mut attempt).await;
        services.dispatcher.hooks_for(&role, &mut attempt).announce(Moment::SubagentStart).await?;
        attempt.thread.note_text(prompt);
        attempt.thread.begin(prompt);
        Ok(agent_loop::run(&services, &role, &mut attempt).await?.into_answer())
    }
}

/// Keeps the tools that `agent` may use. Models edit with different tools, so to name one of those names them all.
fn narrow(tools: &mut Toolbox, agent: &Subagent) {
    let is_named = |names: &[String], tool: &dyn Tool| {
        names.iter().any(|name| match name.strip_suffix('*') {
            Some(start) => tool.name().starts_with(start),
            None => tool.name() == name,
        })
    };
    let names_an_editor =
        |names: &[String]| tools.all().any(|tool| tool.kind() == ToolKind::Edit && is_named(names, &**tool));
    let may_edit = agent.tools.as_deref().is_none_or(names_an_editor) && !names_an_editor(&agent.barred_tools);
    tools.retain(|tool| match tool.kind() {
        kind if kind.changes_files() && agent.only_reads => false,
        ToolKind::Edit => may_edit,
        _ => agent.tools.as_deref().is_none_or(|names| is_named(names, tool)) && !is_named(&agent.barred_tools, tool),
    });
}

#[async_trait]
impl Tool for Delegate {
    fn name(&self) -> &str {
        "task"
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn parameters(&self) -> Value {
        schema_of::<Arguments>()
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Subagent
    }

    fn subject(&self, arguments: &Value) -> String {
        let written = arguments["agent"].as_str().unwrap_or(DEFAULT_AGENT);
        // Rules go by the whole name.
        let agent = self.find(written).map_or(written, |agent| &agent.name);
        format!("{agent}: {}", arguments["prompt"].as_str().unwrap_or_default())
    }

    /// Each call that the subagent makes is judged for itself. So tasks need no approval, and run side by side.
    fn access(&self, _arguments: &Value) -> Access {
        Access::Free
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let Arguments { prompt, agent } = serde_json::from_value(arguments).map_err(ToolError::new)?;
        let agent = self.find(agent.as_deref().unwrap_or(DEFAULT_AGENT))?;
        match self.work(agent, &prompt, context.call_id()).await {
            Ok(answer) if answer.trim().is_empty() => Ok("The agent finished, and said nothing.".to_owned()),
            Ok(answer) => Ok(answer),
            Err(stop) => Err(ToolError::new(format!("STOPPED: {stop}. What the agent changed until then is kept."))),
        }
    }
}
