//! Zizou's own session on a task, within its budget.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use zizou_agent::journal::Change;
use zizou_agent::ledger::{Stage, Usage};
use zizou_agent::providers::{ErrorKind, Tier};
use zizou_agent::{Agent, Builder, Event, JournalLevel, Lineup, Origin, Status};

use super::{Arena, Attempt, Blame, Mishap, OnCall};
use crate::site::Site;
use crate::{Category, EvalError, Task};

pub(super) async fn drive(
    arena: &Arena,
    task: &Task,
    lineup: &Lineup,
    site: &Site,
    attempt: &mut Attempt,
) -> Result<(), EvalError> {
    let settings = arena.project.settings();
    let builder = Agent::builder(&site.root).lineup(lineup.clone()).mode(task.mode).ledger(arena.ledger.clone());
    let builder = builder.unattended(task.confirm_plan != Some(false)).surroundings(site.surroundings.clone());
    let builder = builder.journal(JournalLevel::Prompts).journal_folder(site.aside()).redact(settings.keys());
    let builder = settings.window.into_iter().fold(builder.budget(settings.budget), Builder::output_window);
    let mut session = builder.build().map_err(|error| EvalError::Unfit(error.to_string()))?;
    attempt.journal = session.journal_path();

    let remote = session.remote();
    let mut turn = session.prompt(&task.prompt);
    let mut referee = Referee::new(task, attempt);
    while referee.attempt.mishap.is_none() {
        match timeout_at(referee.deadline, turn.next()).await {
            Ok(Some(event)) => {
                if let (Event::Usage { call, .. }, Some(OnCall(observe))) = (&event, &arena.on_call) {
                    observe(call);
                }
                referee.see(event);
            }
            Ok(None) => break,
            Err(_) => referee.call_time(lineup.main.info().tier),
        }
    }
    if attempt.mishap.is_some() {
        remote.cancel();
    }

    let outcome = turn.outcome().await.unwrap_or_else(|failure| {
        attempt.mishap.get_or_insert(mishap_of(failure.error.kind, failure.error.message));
        *failure.outcome
    });
    if outcome.status == Status::Limit {
        let blame = if arena.ledger.check_cap().is_err() { Blame::Circumstance } else { Blame::Contestant };
        attempt.mishap =
            Some(Mishap { category: Category::Budget, blame, message: outcome.problem.unwrap_or_default() });
    }
    attempt.note_usage(&outcome.usage);
    (attempt.tool_calls, attempt.fallbacks) = (Some(outcome.tool_calls), Some(outcome.fallbacks));
    (attempt.evidence.route, attempt.evidence.answer) = (Some(outcome.route), outcome.text);
    Ok(())
}

impl Attempt {
    fn note_usage(&mut self, usage: &Usage) {
        (self.cost, self.tokens) = (Some(usage.cost), Some(usage.tokens.total()));
    }
}

/// Reads a run's events, and calls time on it.
struct Referee<'a> {
    task: &'a Task,
    attempt: &'a mut Attempt,
    deadline: Instant,
    tool_calls: u32,
    usage: Usage,
    /// When the call began, if the provider has sent nothing for it yet.
    silent_since: Option<Instant>,
}

impl<'a> Referee<'a> {
    fn new(task: &'a Task, attempt: &'a mut Attempt) -> Self {
        let deadline = Instant::now() + Duration::from_secs(task.budget.max_seconds.get().into());
        Self { task, attempt, deadline, tool_calls: 0, usage: Usage::default(), silent_since: None }
    }

    fn see(&mut self, event: Event) {
        let evidence = &mut self.attempt.evidence;
        let silence = self.silent_since.take().map(|since| since.elapsed()).unwrap_or_default();
        match event {
            Event::ToolStarted { origin: Origin::Model | Origin::Fallback, .. } => {
                self.tool_calls += 1;
                if self.tool_calls > self.task.budget.max_tool_calls {
                    self.over_budget(format!("it made more than {} tool calls", self.task.budget.max_tool_calls));
                }
            }
            Event::ToolFinished { files, .. } => {
                evidence
                    .created
                    .extend(files.into_iter().filter(|file| file.change == Change::Created).map(|file| file.path));
            }
            Event::Planned { plan, .. } => evidence.plan = Some(plan),
            // Noted as it comes, so that a crash does not hide what was spent.
            Event::Usage { call, .. } => {
                self.usage.add(&call);
                self.attempt.note_usage(&self.usage);
            }
            // Waiting for the provider is not the model's time.
            Event::Retrying { wait_ms, .. } => self.deadline += silence + Duration::from_millis(wait_ms),
            Event::Calling { .. } => self.silent_since = Some(Instant::now()),
            Event::Unanswered { stage: Stage::Route, kind, reason, .. } => {
                self.attempt.mishap = Some(mishap_of(kind, reason)).filter(|mishap| mishap.blame != Blame::Contestant);
            }
            _ => {}
        }
    }

    /// A host that has never answered is down. A local model that has not is too slow.
    fn call_time(&mut self, tier: Tier) {
        let seconds = self.task.budget.max_seconds;
        if tier == Tier::Hosted && self.silent_since.is_some() && self.usage.calls == 0 {
            let message = format!("the provider sent no reply in {seconds} s");
            self.attempt.mishap = Some(mishap_of(ErrorKind::BrokenStream, message));
        } else {
            self.over_budget(format!("it ran for more than {seconds} s"));
        }
    }

    fn over_budget(&mut self, message: String) {
        self.attempt.mishap = Some(Mishap { category: Category::Budget, blame: Blame::Contestant, message });
    }
}

fn mishap_of(kind: ErrorKind, message: String) -> Mishap {
    let blame = match kind {
        ErrorKind::ContextOverflow | ErrorKind::Truncated | ErrorKind::MalformedCall | ErrorKind::Declined => {
            Blame::Contestant
        }
        ErrorKind::BadKey | ErrorKind::NoCredit | ErrorKind::UnknownModel => Blame::LastingCircumstance,
        _ => Blame::Circumstance,
    };
    match kind {
        ErrorKind::RateLimit => {
            Mishap { category: Category::RateLimit, blame, message: format!("{message} (try --pause 20)") }
        }
        _ => Mishap { category: Category::Exception, blame, message },
    }
}
