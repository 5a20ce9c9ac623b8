//! The ways to call the loop: once for an answer, with repairs, up a ladder, several tries at once, and by a plan.

mod by_plan;
mod delegate;
mod guided;
mod ladder;
mod planner;
mod race;
mod repair;
mod route;
mod step;
mod task;

use std::sync::Arc;

use delegate::Delegate;
pub(crate) use delegate::{built_in_subagents, subagent_listings};
pub(crate) use ladder::Ladder;
pub use ladder::MAX_TRIES;
use task::{StepEnd, Task};
use zizou_journal::ChangeSet;
use zizou_ledger::Stage;
use zizou_providers::{Model, Profile};
use zizou_tools::file_role::is_code;
use zizou_tools::{Rights, Tool};

use crate::agent_loop;
use crate::attempt::Attempt;
use crate::caller::bytes_in;
use crate::changes::Mark;
use crate::checks::{Checks, ProjectCheck, Standard};
use crate::choices::{Budget, Mode, Route};
use crate::clip;
use crate::context::Briefing;
use crate::event::Event;
use crate::models::Models;
use crate::outcome::{Escalation, Evidence, Status};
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
    pub(crate) ladder: Ladder,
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
    pub(crate) project_check: Arc<ProjectCheck>,
    pub(crate) is_unattended: bool,
}

/// How a turn ended, if nothing stopped it.
#[derive(Clone, Default)]
pub(crate) struct Conclusion {
    pub(crate) status: Status,
    pub(crate) problem: Option<String>,
}

/// A Build step that a plan may go on from.
#[derive(Clone)]
pub(crate) struct WorkSoFar {
    pub(crate) conclusion: Conclusion,
    pub(crate) changes: ChangeSet,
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

    fn checks<'a>(&'a self, builder: &'a Role, standard: Standard) -> Checks<'a> {
        Checks { services: &self.services, models: &self.models, builder, project_check: &self.project_check, standard }
    }

    /// The role that builds or answers. It has the builder's prompt and tools whatever its rights, so that the cache
    /// holds across a change of mode.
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

    /// Briefs the builder, which must also hear of what the user has undone.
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
    if turn.ladder.has_second_chances() {
        turn.project_check.default_to_tests();
    }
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

/// Plans what a Build step has left undone of `prompt`.
pub(crate) async fn plan_the_rest(
    turn: &TurnContext,
    prompt: &str,
    built: WorkSoFar,
    attempt: &mut Attempt,
) -> Result<Conclusion, Stop> {
    by_plan::plan(turn, prompt, Some(built), attempt).await
}

/// An answer is not verified, so it goes up a ladder only if a provider is out.
async fn answer(turn: &TurnContext, prompt: &str, attempt: &mut Attempt) -> Result<Conclusion, Stop> {
    turn.brief_builder(prompt, attempt).await;
    attempt.thread.note_text(ASK_NOTE);
    attempt.thread.note_text(prompt);
    attempt.thread.begin(prompt);
    let mut turn = turn.clone();
    loop {
        let role = turn.main_role(Rights::Read, attempt);
        let ended = match role.info().profile {
            Profile::Small => guided::answer(&turn, &role, prompt, attempt).await,
            _ => agent_loop::run(&turn.services, &role, attempt).await.map(drop),
        };
        let error = match ended {
            Err(Stop::Provider(error)) if error.kind.is_outage() => error,
            ended => return ended.map(|()| Conclusion::default()),
        };
        let Some(higher) = turn.one_rung_up() else { return Err(Stop::Provider(error)) };
        higher.announce_handover(turn.models.main.info().id.clone(), error.to_string(), false);
        turn = higher;
    }
}

async fn build(turn: &TurnContext, prompt: &str, attempt: &mut Attempt) -> Result<Conclusion, Stop> {
    turn.brief_builder(prompt, attempt).await;
    by_plan::set_aside(turn, attempt);
    attempt.thread.note_text(prompt);
    attempt.thread.begin(prompt);
    let end = step::run(turn, Task::Whole { prompt }, attempt).await?;

    let changes = attempt.changes.all();
    let own_files = attempt.changes.count_own_files(Mark::default());
    let is_untested = matches!(attempt.changes.evidence(), Evidence::Reviewed | Evidence::Unchecked);
    if own_files > 0
        && is_untested
        && changes.files().any(is_code)
        && let Some(command) = turn.project_check.take_offer()
    {
        turn.services.log.emit(Event::CheckOffered { command });
    }

    let escalation = Escalation::decide(own_files, matches!(end, StepEnd::Unverified(_)));
    let conclusion = end.problem().map(Conclusion::failed).unwrap_or_default();
    if let Some(reason) = escalation {
        turn.services.log.emit(Event::Escalated { reason });
        if turn.services.questions.escalate(reason).await {
            return plan_the_rest(turn, prompt, WorkSoFar { conclusion, changes }, attempt).await;
        }
    }
    Ok(conclusion)
}
