//! The ways to call the loop: once for an answer, with repairs for a step, and step by step for a plan.

mod by_plan;
mod delegate;
mod planner;
mod route;
mod step;

use std::sync::Arc;

use delegate::Delegate;
pub(crate) use delegate::{built_in_subagents, subagent_listings};
use step::{StepEnd, Task};
use zizou_ledger::Stage;
use zizou_providers::{Model, Profile};
use zizou_tools::{Rights, Tool};

use crate::agent_loop;
use crate::attempt::Attempt;
use crate::caller::bytes_in;
use crate::checks::ProjectCheck;
use crate::choices::{Budget, Mode, Route};
use crate::clip;
use crate::context::Briefing;
use crate::event::Event;
use crate::models::Models;
use crate::outcome::{Escalation, Status};
use crate::role::Role;
use crate::servers::Offer;
use crate::services::Services;
use crate::stop::Stop;
use crate::subagent::Subagent;
use crate::toolbox::Toolbox;

const MAX_BUILDER_ROUNDS: usize = 150;
/// A list of changed files takes at most one part in so many of the window.
const FILE_LIST_SHARE: u64 = 16;
const ASK_NOTE: &str = "<mode>For this message you can only read. Answer it, and change nothing.</mode>";

/// All that stays the same throughout one turn.
#[derive(Clone)]
pub(crate) struct TurnContext {
    pub(crate) services: Services,
    pub(crate) models: Arc<Models>,
    /// The embedder's tools, and the one for skills.
    pub(crate) added_tools: Vec<Arc<dyn Tool>>,
    /// The tools of the MCP servers that have answered.
    pub(crate) served: Offer,
    pub(crate) subagents: Arc<[Subagent]>,
    pub(crate) briefing: Briefing,
    /// The conventions that go into every system prompt.
    pub(crate) conventions: String,
    pub(crate) budget: Budget,
    pub(crate) output_window: Option<u64>,
    pub(crate) project_check: Option<Arc<ProjectCheck>>,
    pub(crate) confirms_plans: bool,
}

/// How a turn ended, if nothing stopped it.
#[derive(Clone, Default)]
pub(crate) struct Conclusion {
    pub(crate) status: Status,
    pub(crate) problem: Option<String>,
}

impl Conclusion {
    pub(crate) fn failed(problem: String) -> Self {
        Self { status: Status::Failed, problem: Some(problem) }
    }
}

impl TurnContext {
    pub(crate) fn builder(&self, attempt: &Attempt) -> Role {
        self.main_role(Rights::Change, attempt)
    }

    /// Whatever its rights, it has the builder's prompt and tools, so that the cache holds across a change of mode.
    fn main_role(&self, rights: Rights, attempt: &Attempt) -> Role {
        let mut role = Role { rights, ..self.role_on(Arc::clone(&self.models.main)) };
        role.prompt += &role.tools.instructions();
        let delegate = Delegate::new(self, rights, attempt);
        if role.info().profile != Profile::Small && role.tools.find(delegate.name()).is_none() {
            role.tools.add(Arc::new(delegate));
        }
        role
    }

    /// A builder on `model` that cannot delegate.
    fn role_on(&self, model: Arc<dyn Model>) -> Role {
        Role {
            stage: Stage::Build,
            prompt: self.system_prompt(include_str!("builder.md")),
            tools: Toolbox::for_model(model.info(), &self.added_tools).with_served(self.served.to(model.info())),
            handovers: Vec::new(),
            rights: Rights::Change,
            model,
            reasoning: self.models.reasoning,
            output_window: self.output_window,
            max_rounds: MAX_BUILDER_ROUNDS,
            subagent: None,
        }
    }

    fn system_prompt(&self, instructions: &str) -> String {
        format!("{}\n\n{}", instructions.trim_end(), self.conventions).trim_end().to_owned()
    }

    /// Notes what a role is shown ahead of `prompt`: the overview, and the files that it mentions.
    async fn brief(&self, budget: Budget, prompt: &str, attempt: &mut Attempt) {
        let model = self.models.main.info();
        self.briefing.show_overview(budget, prompt, model, attempt).await;
        self.briefing.attach_mentions(prompt, model, attempt);
    }

    /// The same for the builder, which must also hear of what the user has undone.
    async fn brief_builder(&self, prompt: &str, attempt: &mut Attempt) {
        self.brief(self.budget, prompt, attempt).await;
        self.note_reverts(attempt);
    }

    /// Notes what the user has undone since the last prompt, if anything, and returns the note.
    fn note_reverts(&self, attempt: &mut Attempt) -> Option<String> {
        let reverts = attempt.workspace.tracker().take_reverts().ok().filter(|reverts| !reverts.is_empty())?.join("\n");
        let fitting = clip::middle(&reverts, bytes_in(self.models.main.info(), FILE_LIST_SHARE));
        let note = format!("<by-the-user>\n{fitting}\n</by-the-user>");
        attempt.thread.note_text(&note);
        Some(note)
    }
}

/// Takes a prompt through the stages that its mode calls for.
pub(crate) async fn run(
    turn: &TurnContext,
    mode: Mode,
    prompt: &str,
    attempt: &mut Attempt,
) -> Result<Conclusion, Stop> {
    if let Some(open) = attempt.thread.plan().filter(|open| mode != Mode::Ask && open.is_resumed_by(prompt)) {
        return by_plan::resume(turn, open.clone(), attempt).await;
    }
    let route = match mode.route() {
        Some(route) => route,
        None => route::choose(turn, prompt, attempt.thread.recap()).await?,
    };
    match route {
        Route::Chat | Route::Ask => answer(turn, prompt, attempt).await,
        Route::Build => build(turn, prompt, attempt).await,
        Route::Plan => by_plan::plan(turn, prompt, None, attempt).await,
    }
}

async fn answer(turn: &TurnContext, prompt: &str, attempt: &mut Attempt) -> Result<Conclusion, Stop> {
    turn.brief_builder(prompt, attempt).await;
    attempt.thread.note_text(ASK_NOTE);
    attempt.thread.note_text(prompt);
    attempt.thread.begin(prompt);
    agent_loop::run(&turn.services, &turn.main_role(Rights::Read, attempt), attempt).await?;
    Ok(Conclusion::default())
}

async fn build(turn: &TurnContext, prompt: &str, attempt: &mut Attempt) -> Result<Conclusion, Stop> {
    turn.brief_builder(prompt, attempt).await;
    by_plan::set_aside(turn, attempt);
    attempt.thread.note_text(prompt);
    attempt.thread.begin(prompt);
    let end = step::run(turn, Task::Whole { prompt }, attempt).await?;

    let escalation = Escalation::decide(attempt.changes.all().files().count(), matches!(end, StepEnd::Unverified(_)));
    let built = end.problem().map(Conclusion::failed).unwrap_or_default();
    if let Some(reason) = escalation {
        turn.services.log.emit(Event::Escalated { reason });
        if turn.services.questions.escalate(reason).await {
            return by_plan::plan(turn, prompt, Some(built), attempt).await;
        }
    }
    Ok(built)
}
