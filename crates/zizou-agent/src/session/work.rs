//! A turn, from the job that it is given to its outcome.

use std::sync::Arc;

use futures_util::FutureExt;
use zizou_providers::ErrorKind;
use zizou_tools::{Rights, Tool};

use super::Session;
use crate::agent_loop::make_room;
use crate::changes::Mark;
use crate::choices::{Mode, Route};
use crate::clip;
use crate::context::{Pressure, map_tokens_in};
use crate::dispatch::Requester;
use crate::equipment::SkillTool;
use crate::event::Event;
use crate::log::Entry;
use crate::outcome::{Outcome, Status, TurnError};
use crate::role::Role;
use crate::stop::Stop;
use crate::strategy::{self, Conclusion, Ladder, TurnContext, WorkSoFar, built_in_subagents};
use crate::subagent::roster;
use crate::tally;
use crate::turn::Turn;
use crate::weights::weigh;

pub(super) enum Job {
    /// It starts on the ladder's `rung`.
    Prompt {
        text: String,
        mode: Mode,
        rung: usize,
    },
    PlanTheRest,
    Command(String, Requester),
    Compact,
}

/// The latest prompt, and what came of it.
pub(crate) struct LastPrompt {
    pub(super) text: String,
    pub(super) mode: Mode,
    /// The highest rung that worked on it.
    pub(super) rung: usize,
    pub(super) work: WorkSoFar,
    /// Whether it did something that undo cannot take back.
    pub(super) outlasts_undo: bool,
}

impl Session {
    pub(super) fn start(&mut self, job: Job) -> Turn<'_> {
        let events = self.services.log.begin_turn();
        let cancellation = self.remote.begin_turn();
        let cancelled = cancellation.clone();
        let work = async move {
            if matches!(job, Job::Prompt { .. }) {
                self.last_prompt = None;
            }
            self.attempt.begin_turn();
            self.equipment.begin_turn();
            // If the last turn was dropped, the rules that its pages lent are still in force.
            self.services.dispatcher.permissions.revoke_lent();
            let ended = cancelled.run_until_cancelled(self.work(&job)).await;
            self.conclude(&job, ended.unwrap_or(Err(Stop::Cancelled)))
        };
        Turn::new(work.boxed(), events, cancellation)
    }

    async fn work(&mut self, job: &Job) -> Result<Conclusion, Stop> {
        let log = self.services.log.clone();
        match job {
            Job::Prompt { text, .. } if text.trim().is_empty() => {
                Ok(Conclusion::failed("the prompt is empty".to_owned()))
            }
            Job::Prompt { text, mode, rung } => self.handle_prompt(text, *mode, *rung).await,
            Job::PlanTheRest => {
                let Some(last) = &self.last_prompt else {
                    return Ok(Conclusion::failed("there is no earlier prompt to go on from".to_owned()));
                };
                let prompt = self.attempt.thread.request().whole();
                strategy::plan_the_rest(&self.turn_context(0), &prompt, last.work.clone(), &mut self.attempt).await
            }
            Job::Command(command, requester) => Ok(self.handle_command(command, *requester).await),
            Job::Compact => {
                let role = self.turn_context(0).builder(&self.attempt);
                if !make_room(&self.services, &role, &mut self.attempt, Pressure::Asked).await? {
                    log.notice("the conversation is already as short as a summary");
                }
                Ok(Conclusion::default())
            }
        }
    }

    async fn handle_command(&mut self, command: &str, requester: Requester) -> Conclusion {
        let log = &self.services.log;
        let shown = log.without_keys(command.to_owned());
        log.start_saving(command);
        self.attempt.workspace.tracker().begin_step(&shown);
        let role = self.turn_context(0).builder(&self.attempt);
        let record = self.services.dispatcher.run_command(command, requester, &role, &mut self.attempt).await;
        if let Some(record) = &record {
            self.attempt
                .thread
                .note_text(format!("<run-by-the-user>\n$ {shown}\n{}\n</run-by-the-user>", record.output));
        }
        if !self.attempt.changes.all().is_empty() {
            self.project_check.forget_baseline();
        }
        match record.is_some_and(|record| record.worked()) {
            true => Conclusion::default(),
            false => Conclusion::failed(format!("`{shown}` failed")),
        }
    }

    async fn handle_prompt(&mut self, text: &str, mode: Mode, rung: usize) -> Result<Conclusion, Stop> {
        let log = self.services.log.clone();
        log.start_saving(text);
        let name = format!("{:016x}", fastrand::u64(..));
        self.attempt.workspace.tracker().begin_turn(&name);
        log.save(&Entry::Turn(name));
        log.emit(Event::prompt(text));
        let text = &log.admit(text);
        match self.ladder().map(|lineup| lineup.name().cloned()).collect::<Option<Vec<_>>>().as_deref() {
            Some([name]) => log.save(&Entry::Model(name.clone())),
            Some(names) => log.save(&Entry::Ladder(names.to_vec())),
            None => {}
        }
        self.notices.drain(..).for_each(|notice| log.notice(notice));
        self.servers.join(self.attempt.thread.messages(), &log).await;

        let turn = self.turn_context(rung);
        let rights = if matches!(mode, Mode::Ask | Mode::Plan) { Rights::Read } else { Rights::Change };
        let role = Role { rights, ..turn.builder(&self.attempt) };
        // What hooks change before any step begins must not join the last turn's step.
        self.attempt.workspace.tracker().begin_step(&clip::title(text));
        let mut hooks = turn.services.dispatcher.hooks_for(&role, &mut self.attempt);
        if let Some(moment) = self.opening.take() {
            hooks.announce(moment).await?;
        }
        if let Some(reason) = hooks.objection_to_prompt(text).await? {
            return Err(Stop::Blocked(reason));
        }
        match self.equipment.expand(text, &mut hooks).await {
            Ok(text) => strategy::run(&turn, mode, &text, &mut self.attempt).await,
            Err(problem) => Ok(Conclusion::failed(problem)),
        }
    }

    pub(crate) fn turn_context(&self, rung: usize) -> TurnContext {
        let models = &self.rungs[rung].models;
        let model = models.main.info();
        let setup = self.setup();
        let subagents = roster([built_in_subagents(), setup.subagents(), self.added_subagents.clone()].concat());
        let skill_tool = SkillTool::new(setup, model).map(|tool| Arc::new(tool) as Arc<dyn Tool>);
        TurnContext {
            services: self.services.clone(),
            models: Arc::clone(models),
            ladder: Ladder {
                above: self.rungs[rung + 1..].iter().map(|rung| Arc::clone(&rung.models)).collect(),
                tries: self.choices.tries,
                judges_as_lower_rung: self.choices.judges_as_lower_rung,
            },
            added_tools: skill_tool.into_iter().chain(self.added_tools.iter().cloned()).collect(),
            served: self.servers.offer(),
            subagents,
            briefing: self.briefing.clone(),
            conventions: self.briefing.standing_conventions(model),
            budget: self.choices.budget,
            output_window: self.choices.output_window,
            project_check: Arc::clone(&self.project_check),
            is_unattended: self.auto_approval().state().is_some(),
        }
    }

    /// Charges each part of the set-up for the requests among `events`.
    pub(super) fn charge_accounts(&self, events: &[Event]) {
        if !self.equipment.accounts.are_kept() {
            return;
        }
        let turn = self.turn_context(0);
        let weights = weigh(&self.setup(), &turn, &turn.builder(&self.attempt), map_tokens_in(&self.attempt.thread));
        let models: Vec<_> = self.ladder().map(|lineup| lineup.main.info()).collect();
        // A failure is ignored: the ledger has the spend itself, and only its split by part is lost.
        let _ = self.equipment.accounts.enter(events, &weights, &models);
    }

    fn conclude(&mut self, job: &Job, ended: Result<Conclusion, Stop>) -> Result<Outcome, TurnError> {
        let log = &self.services.log;
        self.attempt.thread.settle();
        self.services.dispatcher.permissions.revoke_lent();
        self.attempt.changes.add(self.attempt.workspace.stop_watching_jobs());
        self.grants = self.services.dispatcher.permissions.rules();

        let first_route = if let Job::Prompt { mode, .. } = job { mode.route() } else { None };
        let events = log.end_turn();
        self.charge_accounts(&events);
        let mut outcome = tally::outcome_of(&events, first_route.unwrap_or_default());
        let changes = self.attempt.changes.all();
        outcome.session.clone_from(&self.id);
        outcome.files = self.attempt.describe(&changes, log);
        outcome.evidence = (!outcome.files.is_empty()).then(|| self.attempt.changes.evidence());
        let conclusion = match &ended {
            Ok(conclusion) => conclusion.clone(),
            Err(Stop::Cancelled) => Conclusion { status: Status::Cancelled, problem: None },
            Err(limit @ (Stop::Limit(_) | Stop::Stuck(_) | Stop::NeedsWorkspace(_))) => {
                Conclusion { status: Status::Limit, problem: Some(limit.to_string()) }
            }
            Err(stop @ (Stop::Blocked(_) | Stop::Failed(_))) => Conclusion::failed(stop.to_string()),
            Err(Stop::Provider(error)) => Conclusion { status: Status::Error, problem: Some(error.to_string()) },
        };
        outcome.status = conclusion.status;
        outcome.problem.clone_from(&conclusion.problem);

        if let Some(open) = self.attempt.thread.plan().filter(|_| outcome.route == Route::Plan) {
            log.notice(format!("the plan is kept; say `{}` to take it up", open.words_to_resume()));
            if outcome.status == Status::Planned {
                open.plan.to_string().trim_end().clone_into(&mut outcome.text);
            }
        }
        // A prompt that was empty, or cancelled at once, began no turn that a rewind could take back.
        let has_begun = events.iter().any(|event| matches!(event, Event::Prompt { .. }));
        // The recap of earlier turns would carry a blocked or declined prompt to a model.
        if let Job::Prompt { text: prompt, mode, rung } = job
            && has_begun
            && !matches!(ended, Err(Stop::Blocked(_)))
        {
            if !matches!(&ended, Err(Stop::Provider(error)) if error.kind == ErrorKind::Declined) {
                self.attempt.thread.close_exchange(&log.without_keys(prompt.clone()), &outcome.text);
            }
            self.last_prompt = Some(LastPrompt {
                text: prompt.clone(),
                mode: *mode,
                rung: self.highest_rung(*rung, &events),
                work: WorkSoFar { conclusion, changes },
                outlasts_undo: self.attempt.changes.lasting_call(Mark::default()).is_some(),
            });
        }
        match ended {
            Err(Stop::Provider(error)) => Err(TurnError { error, outcome: Box::new(outcome) }),
            _ => Ok(outcome),
        }
    }

    /// The highest rung that a turn reached from `first`.
    fn highest_rung(&self, first: usize, events: &[Event]) -> usize {
        let reached = events.iter().filter_map(|event| match event {
            Event::HandedOn { to, .. } => self.ladder().position(|lineup| lineup.main.info().id == *to),
            _ => None,
        });
        reached.fold(first, usize::max)
    }
}
