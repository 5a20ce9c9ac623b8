//! A plan's life: proposed, confirmed, run step by step, set aside and taken up again.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use zizou_providers::Part;

use super::build::build_step;
use super::planner::Planner;
use super::{Ending, Pipeline, Task};
use crate::archive::Entry;
use crate::dispatch::Baseline;
use crate::outcome::Stop;
use crate::{Confirmation, Event, Plan, Status, StepStatus, clip};

/// The planner is given at most one part in so many of the window of the last answer.
const LAST_ANSWER_SHARE: u64 = 16;
const WAYS_TO_SAY_CONTINUE: &[&str] = &["continue", "resume", "go on", "carry on", "keep going", "proceed", "go ahead"];

/// A plan with steps still to run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Agenda {
    request: String,
    pub(crate) plan: Plan,
    is_confirmed: bool,
    /// Other work has come since, so a plain "go on" is about that.
    #[serde(default)]
    is_set_aside: bool,
    /// How `check` ended before the first step. Halfway through, it is often red.
    #[serde(default)]
    baseline: Baseline,
}

impl Agenda {
    fn proposed(request: &str, plan: Plan) -> Self {
        Self {
            request: request.to_owned(),
            plan,
            is_confirmed: false,
            is_set_aside: false,
            baseline: Baseline::Untaken,
        }
    }

    pub(super) fn is_taken_up_by(&self, prompt: &str) -> bool {
        asks_to_continue(prompt) && (!self.is_set_aside || prompt.to_lowercase().contains("plan"))
    }
}

impl Pipeline {
    /// Returns the plan as a note for the builder, since the prompt may refer to it.
    pub(super) fn set_plan_aside(&mut self) -> Option<String> {
        let agenda = self.agenda.clone().filter(|agenda| !agenda.is_set_aside)?;
        let note = format!("<plan-set-aside>\n{}</plan-set-aside>", agenda.plan);
        self.set_agenda(Some(Agenda { is_set_aside: true, baseline: Baseline::Untaken, ..agenda }));
        self.harness.reporter.notice("the plan is set aside; say `continue the plan` to take it up");
        Some(note)
    }

    fn work_so_far(&self, ending: &Ending) -> String {
        let changed: Vec<_> = self.harness.dispatcher.changes.files().map(|path| path.to_string_lossy()).collect();
        format!(
            "<work-so-far>One step has already been spent on this, and is kept. It changed: {}. {}\n\
             Plan only what is left, which may be no steps at all.</work-so-far>",
            changed.join(", "),
            ending.problem.as_deref().unwrap_or_default()
        )
    }

    /// `built` is how the Build step ended, if this follows one.
    pub(super) async fn plan(&mut self, prompt: &str, built: Option<Ending>) -> Result<Ending, Stop> {
        let unfinished =
            self.agenda.as_ref().map(|agenda| format!("<unfinished-plan>\n{}</unfinished-plan>", agenda.plan));
        let so_far = built.as_ref().map(|ending| self.work_so_far(ending));
        let last_answer = self.thread.long_answer(self.harness.models.bytes_in(LAST_ANSWER_SHARE));
        let notes = [self.thread.recap(), last_answer, unfinished, so_far].into_iter().flatten().collect();
        let mut planner = Planner::new(&mut self.harness, prompt, notes).await;
        planner.may_be_empty = built.is_some();
        loop {
            let plan = match planner.propose(&mut self.harness).await? {
                Ok(plan) if plan.steps.is_empty() => {
                    self.harness.reporter.notice("the planner found nothing left to do");
                    return Ok(built.unwrap_or_default());
                }
                Ok(plan) => plan,
                Err(problem) => return Ok(Ending::failed(problem)),
            };
            self.set_agenda(Some(Agenda::proposed(planner.request(), plan.clone())));
            match self.confirm(&plan).await {
                Confirmation::Run => return self.work_through().await,
                Confirmation::Decline => return Ok(Ending { status: Status::Planned, problem: None }),
                Confirmation::Change(changes) => planner.revise(&self.harness, &changes),
            }
        }
    }

    pub(super) async fn resume(&mut self) -> Result<Ending, Stop> {
        let Some(agenda) = self.agenda.clone() else { return Ok(Ending::default()) };
        if agenda.is_confirmed {
            self.harness.reporter.emit(Event::Planned { plan: agenda.plan });
            return self.work_through().await;
        }
        match self.confirm(&agenda.plan).await {
            Confirmation::Run => self.work_through().await,
            Confirmation::Decline => Ok(Ending { status: Status::Planned, problem: None }),
            Confirmation::Change(changes) => self.plan(&format!("{}\n\n{changes}", agenda.request), None).await,
        }
    }

    async fn confirm(&self, plan: &Plan) -> Confirmation {
        self.harness.reporter.emit(Event::Planned { plan: plan.clone() });
        if self.confirms_plans {
            return Confirmation::Run;
        }
        tokio::task::yield_now().await;
        self.harness.approver.confirm(plan).await
    }

    /// Runs the steps that are left, saving the agenda after each.
    async fn work_through(&mut self) -> Result<Ending, Stop> {
        let Some(agenda) = self.agenda.clone() else { return Ok(Ending::default()) };
        let was_begun = agenda.is_confirmed;
        self.harness.dispatcher.restore_baseline(agenda.baseline);
        let baseline = self.harness.dispatcher.take_baseline().await;
        let mut agenda = Agenda { is_confirmed: true, is_set_aside: false, baseline, ..agenda };
        self.set_agenda(Some(agenda.clone()));
        let whole = format!("{}\n\n<plan>\n{}</plan>", agenda.request, agenda.plan);
        let (mut is_first, mut problem) = (true, None);
        while let Some(position) = agenda.plan.next_step() {
            let mut task = Task::step(&agenda.request, &agenda.plan, position);
            task.is_resumed = was_begun && is_first;
            let instruction = format!("Now do step {} alone: {}", position + 1, agenda.plan.steps[position]);
            let request = format!("{whole}\n\n{instruction}");
            if std::mem::take(&mut is_first) {
                self.open(&agenda.request, &request, vec![whole.clone(), instruction]).await;
            } else {
                self.thread.begin(&request, vec![Part::Text(instruction)]);
            }

            let (finish, _) = build_step(&mut self.harness, &mut self.thread, &task).await?;
            for id in agenda.plan.finish(position, finish.status()) {
                self.harness.reporter.emit(Event::StepFinished { id, status: StepStatus::Blocked });
            }
            problem = problem.or(finish.problem().map(|problem| format!("{}: {problem}", clip::title(&task.title))));
            self.set_agenda(agenda.plan.next_step().map(|_| agenda.clone()));
        }
        let failed_earlier = agenda.plan.steps.iter().find(|step| step.status == Some(StepStatus::Failed));
        let problem = problem.or(failed_earlier.map(|step| format!("{}: it failed in an earlier turn", step.title)));
        Ok(problem.map(Ending::failed).unwrap_or_default())
    }

    fn set_agenda(&mut self, agenda: Option<Agenda>) {
        self.agenda = agenda;
        self.harness.reporter.save(&Entry::Agenda(Cow::Borrowed(&self.agenda)));
    }
}

/// Whether the prompt says to go on, and asks for nothing else.
fn asks_to_continue(prompt: &str) -> bool {
    let prompt = prompt.to_lowercase();
    let is_padding = |word: &str| ["", "please", "ok", "yes", "now", "with", "the", "plan", "it"].contains(&word);
    let words: Vec<_> = prompt.split(|c: char| !c.is_alphanumeric()).filter(|word| !is_padding(word)).collect();
    WAYS_TO_SAY_CONTINUE.contains(&words.join(" ").as_str())
}
