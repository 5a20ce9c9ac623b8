//! Zizou's own session on a task, within its budget.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use zizou_agent::journal::Change;
use zizou_agent::ledger::{Stage, Usage};
use zizou_agent::providers::{ErrorKind, Tier};
use zizou_agent::{Agent, Builder, Event, JournalLevel, Origin, Status};

use super::contestant::SessionConfig;
use super::{Attempt, Blame, EarlyStop, OnCall, RunContext};
use crate::task::Budget;
use crate::workspace::TaskWorkspace;
use crate::{Category, EvalError, Task};

/// A lower rung has its work judged, and then one repair.
const VERDICTS_OF_LOWER_RUNG: u32 = 2;

pub(super) async fn drive(
    context: &RunContext,
    task: &Task,
    config: &SessionConfig,
    workspace: &TaskWorkspace,
    attempt: &mut Attempt,
) -> Result<(), EvalError> {
    let mut session = builder(context, task, config, workspace).build().map_err(EvalError::unfit)?;
    attempt.journal = session.journal_path();

    let remote = session.remote();
    let mut turn = session.prompt(&task.prompt);
    let mut monitor = RunMonitor::new(task.budget.times(config.attempts().len()), attempt);
    while monitor.attempt.early_stop.is_none() {
        match timeout_at(monitor.deadline, turn.next()).await {
            Ok(Some(event)) => {
                if let (Event::Usage { call, .. }, Some(OnCall(observe))) = (&event, &context.on_call) {
                    observe(call);
                }
                if let (Event::Notice { text, .. }, Some(_)) = (&event, &config.equipment) {
                    monitor.attempt.notices.push(text.clone());
                }
                monitor.see(event);
            }
            Ok(None) => break,
            Err(_) => monitor.time_out(config.rungs[0].main.info().tier),
        }
    }
    if attempt.early_stop.is_some() {
        remote.cancel();
    }

    let outcome = turn.outcome().await.unwrap_or_else(|failure| {
        attempt.early_stop.get_or_insert(stop_for_error(failure.error.kind, failure.error.message));
        *failure.outcome
    });
    if outcome.status == Status::Limit {
        let blame = if context.ledger.check_cap().is_err() { Blame::Circumstance } else { Blame::Contestant };
        attempt.early_stop =
            Some(EarlyStop { category: Category::Budget, blame, message: outcome.problem.unwrap_or_default() });
    }
    attempt.is_accepted = matches!(outcome.status, Status::Done | Status::Planned);
    if config.lone_model().is_none() {
        attempt.failed_attempts = Some(outcome.attempts.iter().filter(|made| made.status == Status::Failed).count());
    }
    attempt.note_usage(&outcome.usage);
    attempt.tool_calls = Some(outcome.tool_calls);
    attempt.fallbacks = Some(outcome.fallbacks);
    attempt.evidence.route = Some(outcome.route);
    attempt.evidence.answer = outcome.text;
    Ok(())
}

fn builder(context: &RunContext, task: &Task, config: &SessionConfig, workspace: &TaskWorkspace) -> Builder {
    let settings = context.project.settings();
    let mut builder = Agent::builder(&workspace.root)
        .ladder(config.rungs.clone())
        .tries(config.tries)
        .judge_as_lower_rung(config.is_judged_as_lower_rung)
        .mode(task.mode)
        .budget(settings.budget)
        .ledger(context.ledger.clone())
        .unattended(task.confirm_plan != Some(false))
        .surroundings(workspace.surroundings.clone())
        .network(settings.network.unwrap_or_default())
        .journal(JournalLevel::Prompts)
        .journal_folder(workspace.outer_folder())
        .redact(settings.keys());
    if let Some(tokens) = settings.window {
        builder = builder.output_window(tokens);
    }
    if let Some(command) = context.check.as_ref().or(task.check.as_ref()) {
        builder = builder.check(command);
    }
    if let Some(equipment) = &config.equipment {
        builder = builder.setup(equipment.setup.clone()).allow(settings.allow.iter().cloned());
    }
    builder
}

impl Attempt {
    fn note_usage(&mut self, usage: &Usage) {
        self.cost = Some(usage.cost);
        self.tokens = Some(usage.tokens.total());
    }
}

/// Reads a run's events, and stops it when it goes over its budget.
struct RunMonitor<'a> {
    budget: Budget,
    attempt: &'a mut Attempt,
    deadline: Instant,
    tool_calls: u32,
    /// How often verification has failed in the current step.
    failed_verdicts: u32,
    usage: Usage,
    /// When the call began, if the provider has sent nothing for it yet.
    silent_since: Option<Instant>,
}

impl<'a> RunMonitor<'a> {
    fn new(budget: Budget, attempt: &'a mut Attempt) -> Self {
        let deadline = Instant::now() + budget.time();
        Self {
            budget,
            attempt,
            deadline,
            tool_calls: 0,
            failed_verdicts: 0,
            usage: Usage::default(),
            silent_since: None,
        }
    }

    fn see(&mut self, event: Event) {
        let evidence = &mut self.attempt.evidence;
        let silence = self.silent_since.take().map(|since| since.elapsed()).unwrap_or_default();
        match event {
            Event::ToolStarted { origin: Origin::Model | Origin::Fallback, .. } => {
                self.tool_calls += 1;
                if self.tool_calls > self.budget.max_tool_calls {
                    self.over_budget(format!("it made more than {} tool calls", self.budget.max_tool_calls));
                }
            }
            Event::ToolFinished { files, .. } => {
                let created = files.into_iter().filter(|file| file.change == Change::Created);
                evidence.created.extend(created.map(|file| file.path));
            }
            Event::Planned { plan, .. } => evidence.plan = Some(plan),
            Event::StepStarted { .. } => self.failed_verdicts = 0,
            Event::Verified { passed: false, .. } => {
                self.failed_verdicts += 1;
                if self.failed_verdicts == VERDICTS_OF_LOWER_RUNG {
                    self.attempt.cost_to_handover.get_or_insert(self.usage.cost);
                }
            }
            // Noted as it comes, so that a crash does not hide what was spent.
            Event::Usage { call, .. } => {
                self.usage.add(&call);
                self.attempt.note_usage(&self.usage);
            }
            // Waiting for the provider is not the model's time.
            Event::Retrying { wait_ms, .. } => self.deadline += silence + Duration::from_millis(wait_ms),
            Event::Calling { .. } => self.silent_since = Some(Instant::now()),
            Event::Unanswered { stage: Stage::Route, kind, reason, .. } => {
                self.attempt.early_stop =
                    Some(stop_for_error(kind, reason)).filter(|early_stop| early_stop.blame != Blame::Contestant);
            }
            _ => {}
        }
    }

    /// A host that has never answered is down. A local model that has not is too slow.
    fn time_out(&mut self, tier: Tier) {
        let seconds = self.budget.max_seconds;
        if tier == Tier::Hosted && self.silent_since.is_some() && self.usage.calls == 0 {
            let message = format!("the provider sent no reply in {seconds} s");
            self.attempt.early_stop = Some(stop_for_error(ErrorKind::BrokenStream, message));
        } else {
            self.over_budget(format!("it ran for more than {seconds} s"));
        }
    }

    fn over_budget(&mut self, message: String) {
        self.attempt.early_stop = Some(EarlyStop { category: Category::Budget, blame: Blame::Contestant, message });
    }
}

fn stop_for_error(kind: ErrorKind, message: String) -> EarlyStop {
    let blame = match kind {
        ErrorKind::ContextOverflow | ErrorKind::Truncated | ErrorKind::MalformedCall | ErrorKind::Declined => {
            Blame::Contestant
        }
        ErrorKind::BadKey | ErrorKind::NoCredit | ErrorKind::PaidOnly | ErrorKind::UnknownModel => {
            Blame::LastingCircumstance
        }
        _ => Blame::Circumstance,
    };
    match kind {
        ErrorKind::RateLimit => {
            EarlyStop { category: Category::RateLimit, blame, message: format!("{message} (try --pause 20)") }
        }
        _ => EarlyStop { category: Category::Exception, blame, message },
    }
}
