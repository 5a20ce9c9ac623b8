//! One contestant on one task.

mod artifacts;
mod external;
mod session;

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use zizou_agent::ledger::{Call, Cost, Ledger};
use zizou_agent::{Lineup, Settings};

use crate::site::{Grounds, Site};
use crate::task::Evidence;
use crate::{Category, EvalError, Project, Run, Task, crash};

const MAX_DIFF_BYTES: usize = 12_000;

/// What is being measured.
#[derive(Clone, Debug)]
pub struct Contestant {
    pub(crate) name: String,
    pub(crate) kind: Kind,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Model(Lineup),
    Command(String),
}

impl Contestant {
    /// Zizou, with the main model of `lineup` serving every stage.
    pub fn model(mut lineup: Lineup) -> Self {
        lineup.fast = None;
        Self { name: lineup.main.info().id.clone(), kind: Kind::Model(lineup) }
    }

    /// Another agent: a shell command, run in the workspace. `{prompt}` in it stands for the prompt,
    /// which is also in `$ZIZOU_PROMPT`. Without either, the prompt is added as a last argument.
    pub fn command(command: &str) -> Self {
        let program = command.split_whitespace().find(|word| !word.contains('=')).unwrap_or_default();
        let name = format!("agent:{}", program.rsplit('/').next().unwrap_or_default());
        Self { name, kind: Kind::Command(command.to_owned()) }
    }

    /// Its name in the report, which no other contestant may share.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Gives it another name.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// What else decides its results, in words.
    pub(crate) fn setup(&self, settings: &Settings) -> String {
        let window = settings.window.map(|tokens| format!(", window {tokens}")).unwrap_or_default();
        match &self.kind {
            Kind::Model(lineup) => format!("reasoning {}, context {}{window}", lineup.reasoning, settings.budget),
            // The command itself may hold a key.
            Kind::Command(command) => format!("command {:.8}", blake3::hash(command.as_bytes()).to_hex().as_str()),
        }
    }

    pub(crate) fn check(&self) -> Result<(), EvalError> {
        match &self.kind {
            Kind::Model(_) => Ok(()),
            Kind::Command(command) => external::check_quoting(command),
        }
    }
}

/// What all of a suite's runs share.
pub(crate) struct Arena {
    pub(crate) project: Project,
    pub(crate) grounds: Grounds,
    pub(crate) ledger: Ledger,
    pub(crate) on_call: Option<OnCall>,
    /// Names this suite's folder among the artifacts.
    pub(crate) stamp: String,
}

#[derive(Clone)]
pub(crate) struct OnCall(pub(crate) Arc<dyn Fn(&Call) + Send + Sync>);

impl fmt::Debug for OnCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("OnCall")
    }
}

/// How an agent's work went, before grading.
#[derive(Default)]
struct Attempt {
    evidence: Evidence,
    tool_calls: Option<u64>,
    fallbacks: Option<u64>,
    cost: Option<Cost>,
    tokens: Option<u64>,
    journal: Option<PathBuf>,
    mishap: Option<Mishap>,
}

/// Why the work did not end by itself.
struct Mishap {
    category: Category,
    blame: Blame,
    message: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blame {
    Contestant,
    /// The provider, the cap or this machine. The run is lost.
    Circumstance,
    /// The same, and further runs of this contestant would be lost too.
    LastingCircumstance,
}

/// Also returns whether the contestant is worth another run.
pub(crate) async fn run(arena: Arc<Arena>, task: Arc<Task>, contestant: Contestant, repeat: u32) -> (Run, bool) {
    let mut run = Run::new(task.id(), &contestant.name, repeat);
    match perform(&arena, &task, &contestant, &mut run).await {
        Ok(blame) => (run, blame != Blame::LastingCircumstance),
        Err(error) => {
            run.failed_checks.push(error.to_string());
            (Run { passed: false, lost: true, category: Some(Category::Exception), ..run }, true)
        }
    }
}

async fn perform(
    arena: &Arc<Arena>,
    task: &Arc<Task>,
    contestant: &Contestant,
    run: &mut Run,
) -> Result<Blame, EvalError> {
    let mut site = arena.grounds.prepare(task)?;
    site.watch()?;
    let began = Instant::now();
    let mut attempt = attempt(arena, task, contestant, &site).await?;
    run.seconds = (began.elapsed().as_secs_f64() * 1e3).round() / 1e3;
    (run.tool_calls, run.fallbacks, run.tokens) = (attempt.tool_calls, attempt.fallbacks, attempt.tokens);
    run.cost = attempt.cost.unwrap_or(Cost::Unknown);
    attempt.evidence.files = site.changes()?;

    let blame = attempt.mishap.as_ref().map_or(Blame::Contestant, |mishap| mishap.blame);
    run.lost = blame != Blame::Contestant;
    run.category = attempt.mishap.as_ref().map(|mishap| mishap.category);
    run.failed_checks.extend(attempt.mishap.map(|mishap| mishap.message));
    if !run.lost {
        let failures = site.grade(task, &attempt.evidence).await?;
        run.failed_checks.extend(failures.into_iter().map(|failure| failure.message));
    }
    run.passed = run.failed_checks.is_empty();
    if !run.passed {
        run.category.get_or_insert(Category::Assertion);
        run.diff = attempt.evidence.files.iter().map(|file| format!("{file}\n{}", file.diff)).collect();
        run.diff.truncate(run.diff.floor_char_boundary(MAX_DIFF_BYTES));
        if let Err(error) = artifacts::keep(arena, &site, attempt.journal.as_deref(), run) {
            run.failed_checks.push(format!("its workspace could not be kept: {error}"));
        }
    }
    Ok(blame)
}

async fn attempt(arena: &Arena, task: &Task, contestant: &Contestant, site: &Site) -> Result<Attempt, EvalError> {
    let mut attempt = Attempt::default();
    let work = async {
        match &contestant.kind {
            Kind::Model(lineup) => session::drive(arena, task, lineup, site, &mut attempt).await,
            Kind::Command(command) => external::drive(arena, task, command, site, &mut attempt).await,
        }
    };
    match AssertUnwindSafe(work).catch_unwind().await {
        Ok(driven) => driven?,
        Err(panic) => {
            let (message, backtrace) = crash::describe(&*panic);
            artifacts::append(attempt.journal.as_deref(), &format!("{message}\n{backtrace}"))?;
            attempt.mishap = Some(Mishap { category: Category::Exception, blame: Blame::Contestant, message });
        }
    }
    Ok(attempt)
}
