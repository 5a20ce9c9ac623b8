//! A plan's life: proposed, confirmed, run step by step, set aside and taken up again.

use zizou_providers::Message;

use super::planner::{Planner, Proposal};
use super::task::Task;
use super::{Conclusion, FILE_LIST_SHARE, TurnContext, WorkSoFar, step};
use crate::approver::Confirmation;
use crate::attempt::Attempt;
use crate::caller::bytes_in;
use crate::clip;
use crate::event::Event;
use crate::outcome::{Status, StepStatus};
use crate::plan::{Baseline, OpenPlan, PlanState};
use crate::stop::Stop;

/// The last answer, which the planner is shown, takes at most one part in so many of the window.
const LAST_ANSWER_SHARE: u64 = 16;
const PLANNED: Conclusion = Conclusion { status: Status::Planned, problem: None };

/// Plans until the user is content, and then runs the plan. `built` is the Build step that this follows, if any.
pub(super) async fn plan(
    turn: &TurnContext,
    prompt: &str,
    built: Option<WorkSoFar>,
    attempt: &mut Attempt,
) -> Result<Conclusion, Stop> {
    let notes = [
        attempt.thread.recap(),
        attempt.thread.long_answer(bytes_in(turn.models.main.info(), LAST_ANSWER_SHARE)),
        attempt.thread.plan().map(|open| format!("<unfinished-plan>\n{}</unfinished-plan>", open.plan)),
        built.as_ref().map(|built| work_so_far(turn, built)),
        turn.note_reverts(attempt),
    ];
    // Nothing checks a plan, so it comes from the best model.
    let top_rung = turn.on_top_rung();
    let mut planner = Planner::new(&top_rung, prompt, notes.into_iter().flatten().collect(), attempt.child()).await;
    planner.may_be_empty = built.is_some();
    let as_built = built.map(|built| built.conclusion).unwrap_or_default();
    loop {
        let open = match planner.propose().await? {
            Proposal::Plan(open) if open.plan.steps.is_empty() => {
                turn.services.log.notice("the planner found nothing left to do");
                return Ok(as_built);
            }
            Proposal::Plan(open) => open,
            Proposal::Answer(text) => {
                // The next prompt may go to the builder, and refer to this.
                attempt.thread.push(Message::user(prompt));
                attempt.thread.push(Message::assistant(text));
                return Ok(as_built);
            }
            Proposal::Unusable(flaw) => {
                return Ok(Conclusion::failed(format!("the planner gave no usable plan: {flaw}")));
            }
        };
        attempt.thread.set_plan(Some(open.clone()));
        match confirm(turn, &open).await {
            Confirmation::Run | Confirmation::RunWithEdits => return work_through(turn, open, attempt).await,
            Confirmation::Decline => return Ok(PLANNED),
            Confirmation::Change(changes) => planner.revise(&changes),
        }
    }
}

/// Takes up an unfinished plan. Unless it was running, the user confirms it first.
pub(super) async fn resume(turn: &TurnContext, open: OpenPlan, attempt: &mut Attempt) -> Result<Conclusion, Stop> {
    if open.state == PlanState::Running {
        turn.services.log.emit(Event::Planned { plan: open.plan.clone() });
        return work_through(turn, open, attempt).await;
    }
    match confirm(turn, &open).await {
        Confirmation::Run | Confirmation::RunWithEdits => work_through(turn, open, attempt).await,
        Confirmation::Decline => Ok(PLANNED),
        Confirmation::Change(changes) => {
            let changes = turn.services.log.admit(&changes);
            plan(turn, &format!("{}\n\n{changes}", open.request), None, attempt).await
        }
    }
}

/// Sets any unfinished plan aside for other work. The builder is shown it, since the prompt may refer to it.
pub(super) fn set_aside(turn: &TurnContext, attempt: &mut Attempt) {
    let Some(open) = attempt.thread.plan().filter(|open| open.state != PlanState::SetAside).cloned() else { return };
    attempt.thread.note_text(format!("<plan-set-aside>\n{}</plan-set-aside>", open.plan));
    attempt.thread.set_plan(Some(OpenPlan { state: PlanState::SetAside, baseline: Baseline::Untaken, ..open }));
    turn.services.log.notice("the plan is set aside; say `continue the plan` to take it up");
}

fn work_so_far(turn: &TurnContext, built: &WorkSoFar) -> String {
    let changed: Vec<_> = built.changes.files().map(|path| path.to_string_lossy()).collect();
    format!(
        "<work-so-far>One step has already been spent on this, and is kept. It changed: {}. {}\n\
         Plan only what is left, which may be no steps at all.</work-so-far>",
        clip::middle(&changed.join(", "), bytes_in(turn.models.main.info(), FILE_LIST_SHARE)),
        built.conclusion.problem.as_deref().unwrap_or_default()
    )
}

async fn confirm(turn: &TurnContext, open: &OpenPlan) -> Confirmation {
    turn.services.log.emit(Event::Planned { plan: open.plan.clone() });
    if turn.is_unattended {
        return Confirmation::Run;
    }
    let confirmation = turn.services.questions.confirm(&open.plan).await;
    if confirmation == Confirmation::RunWithEdits {
        turn.services.dispatcher.permissions.allow_all_edits();
    }
    confirmation
}

/// Runs the steps that are left, and saves the plan after each.
async fn work_through(turn: &TurnContext, mut open: OpenPlan, attempt: &mut Attempt) -> Result<Conclusion, Stop> {
    let mut is_resumed = open.state == PlanState::Running;
    turn.project_check.restore_baseline(open.baseline);
    open.baseline = turn.project_check.take_baseline(&turn.services.dispatcher, &turn.builder(attempt), attempt).await;
    turn.brief_builder(&open.request, attempt).await;
    turn.briefing.attach_files(&std::mem::take(&mut open.read), turn.models.main.info(), attempt);
    open.state = PlanState::Running;
    attempt.thread.set_plan(Some(open.clone()));
    let whole = format!("{}\n\n<plan>\n{}</plan>", open.request, open.plan);
    attempt.thread.note_text(&whole);

    let mut first_problem = None;
    while let Some(position) = open.plan.next_step() {
        let instruction = format!("Now do step {} alone: {}", position + 1, open.plan.steps[position]);
        attempt.thread.note_text(&instruction);
        attempt.thread.begin(&format!("{whole}\n\n{instruction}"));
        let end = step::run(turn, Task::OfPlan { open: &open, position, is_resumed }, attempt).await?;
        is_resumed = false;

        for id in open.plan.finish(position, end.status()) {
            turn.services.log.emit(Event::StepFinished { id, status: StepStatus::Blocked });
        }
        let title = clip::title(&open.plan.steps[position].title);
        first_problem = first_problem.or(end.problem().map(|problem| format!("{title}: {problem}")));
        attempt.thread.set_plan(open.plan.next_step().map(|_| open.clone()));
    }
    let failed_earlier = open.plan.steps.iter().find(|step| step.status == Some(StepStatus::Failed));
    let problem = first_problem.or(failed_earlier.map(|step| format!("{}: it failed in an earlier turn", step.title)));
    Ok(problem.map(Conclusion::failed).unwrap_or_default())
}
