//! From a prompt to an outcome, by way of the stages that its mode calls for.

mod agenda;
mod build;
mod planner;
mod route;
mod verify;

use zizou_providers::Part;

use crate::context::Reader;
use crate::dispatch::Watch;
use crate::harness::Harness;
use crate::outcome::Stop;
use crate::thread::Thread;
use crate::{Escalation, Event, Mode, Route, Status};
pub(crate) use agenda::Agenda;
pub(crate) use build::Task;
use build::{Finish, build_step, converse};

const ASK_NOTE: &str = "<mode>For this message you can only read. Answer it, and change nothing.</mode>";

/// How a turn ended, if nothing stopped it.
#[derive(Default)]
pub(crate) struct Ending {
    pub(crate) status: Status,
    pub(crate) problem: Option<String>,
}

impl Ending {
    pub(crate) fn failed(problem: String) -> Self {
        Self { status: Status::Failed, problem: Some(problem) }
    }
}

/// The state that lasts from turn to turn.
pub(crate) struct Pipeline {
    pub(crate) harness: Harness,
    pub(crate) thread: Thread,
    pub(crate) agenda: Option<Agenda>,
    pub(crate) confirms_plans: bool,
    /// The way that the latest turn took.
    pub(crate) route: Route,
}

impl Pipeline {
    pub(crate) async fn run(&mut self, mode: Mode, prompt: &str) -> Result<Ending, Stop> {
        if mode != Mode::Ask && self.agenda.as_ref().is_some_and(|agenda| agenda.is_taken_up_by(prompt)) {
            self.route = Route::Plan;
            return self.resume().await;
        }
        self.route = match mode {
            Mode::Build => Route::Build,
            Mode::Plan => Route::Plan,
            Mode::Ask => Route::Ask,
            Mode::Auto => route::choose(&mut self.harness, prompt, self.thread.recap()).await?,
        };
        match self.route {
            Route::Chat | Route::Ask => self.answer(prompt).await,
            Route::Build => self.build(prompt).await,
            Route::Plan => self.plan(prompt, None).await,
        }
    }

    async fn answer(&mut self, prompt: &str) -> Result<Ending, Stop> {
        self.open(prompt, prompt, vec![ASK_NOTE.to_owned(), prompt.to_owned()]).await;
        let mut task = Task::whole(prompt);
        task.is_small_talk = self.route == Route::Chat;
        converse(&mut self.harness, &mut self.thread, &task, &mut Watch::reading()).await?;
        Ok(Ending::default())
    }

    async fn build(&mut self, prompt: &str) -> Result<Ending, Stop> {
        let texts = self.set_plan_aside().into_iter().chain([prompt.to_owned()]).collect();
        self.open(prompt, prompt, texts).await;
        let (finish, files_touched) = build_step(&mut self.harness, &mut self.thread, &Task::whole(prompt)).await?;
        let escalation = Escalation::decide(files_touched, matches!(finish, Finish::Unverified(_)));
        let ending = finish.problem().map(Ending::failed).unwrap_or_default();
        let Some(reason) = escalation else { return Ok(ending) };

        self.harness.reporter.emit(Event::Escalated { reason });
        tokio::task::yield_now().await;
        if !self.harness.approver.escalate(reason).await {
            return Ok(ending);
        }
        self.route = Route::Plan;
        self.plan(prompt, Some(ending)).await
    }

    /// Opens the builder's request: what it is shown for `prompt`, any undos, and then `texts`.
    async fn open(&mut self, prompt: &str, request: &str, texts: Vec<String>) {
        self.harness.briefing.turn_to(Reader::Builder);
        let Harness { briefing, models, dispatcher, .. } = &mut self.harness;
        let mut parts = briefing.overview(briefing.budget, prompt, &self.thread, models).await;
        for attachment in briefing.attachments(prompt, models) {
            if !parts.contains(&attachment) {
                parts.push(attachment);
            }
        }
        let reverts = dispatcher.workspace.tracker().take_reverts().unwrap_or_default();
        let notes = reverts.iter().map(|revert| format!("<by-the-user>\n{revert}\n</by-the-user>"));
        parts.extend(notes.chain(texts).map(Part::Text));
        self.thread.begin(request, parts);
    }
}
