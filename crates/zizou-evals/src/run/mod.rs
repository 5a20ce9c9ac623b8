//! One contestant on one task.

mod artifacts;
mod contestant;
mod equipment;
mod external;
mod session;

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

pub use contestant::Contestant;
pub(crate) use contestant::{ContestantKind, SessionConfig};
use futures_util::FutureExt;
use zizou_agent::ledger::{Call, Cost, Ledger};

use crate::task::Evidence;
use crate::workspace::{TaskWorkspace, WorkspaceFactory};
use crate::{Category, EvalError, Project, Run, Task, crash};

const MAX_DIFF_BYTES: usize = 12_000;

/// What all of a suite's runs share.
pub(crate) struct RunContext {
    pub(crate) project: Project,
    pub(crate) workspaces: WorkspaceFactory,
    pub(crate) ledger: Ledger,
    pub(crate) on_call: Option<OnCall>,
    /// Takes the place of each task's own `check`.
    pub(crate) check: Option<String>,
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
    is_accepted: bool,
    /// What had been spent when verification failed for the last time that a lower rung is allowed.
    cost_to_handover: Option<Cost>,
    failed_attempts: Option<usize>,
    notices: Vec<String>,
    journal: Option<PathBuf>,
    early_stop: Option<EarlyStop>,
}

/// Why the work did not end by itself.
struct EarlyStop {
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

/// Runs and grades one contestant on one task. Also returns whether the contestant is worth another run.
pub(crate) async fn run(context: Arc<RunContext>, task: Arc<Task>, contestant: Contestant, repeat: u32) -> (Run, bool) {
    let mut run = Run::new(task.id(), &contestant.name, repeat);
    match perform(&context, &task, &contestant, &mut run).await {
        Ok(blame) => (run, blame != Blame::LastingCircumstance),
        Err(error) => {
            run.failed_checks.push(error.to_string());
            (Run { passed: false, lost: true, category: Some(Category::Exception), ..run }, true)
        }
    }
}

async fn perform(
    context: &Arc<RunContext>,
    task: &Arc<Task>,
    contestant: &Contestant,
    run: &mut Run,
) -> Result<Blame, EvalError> {
    let mut workspace = context.workspaces.prepare(task).await?;
    if let Some(equipment) = contestant.session_config().and_then(|config| config.equipment.as_ref()) {
        equipment.apply_to(context.project.root(), &mut workspace)?;
    }
    workspace.watch()?;
    let began = Instant::now();
    let mut attempt = attempt(context, task, contestant, &workspace).await?;
    run.seconds = (began.elapsed().as_secs_f64() * 1e3).round() / 1e3;
    run.tool_calls = attempt.tool_calls;
    run.fallbacks = attempt.fallbacks;
    run.tokens = attempt.tokens;
    run.failed_attempts = attempt.failed_attempts;
    run.notices = attempt.notices;
    run.cost = attempt.cost.unwrap_or(Cost::Unknown);
    attempt.evidence.files = workspace.changes()?;

    let blame = attempt.early_stop.as_ref().map_or(Blame::Contestant, |early_stop| early_stop.blame);
    run.lost = blame != Blame::Contestant;
    if !run.lost && contestant.can_be_rung() {
        let is_accepted = attempt.is_accepted && attempt.early_stop.is_none();
        run.accepted = Some(is_accepted);
        run.cost_to_handover = attempt.cost_to_handover.or((!is_accepted).then_some(run.cost));
    }
    run.category = attempt.early_stop.as_ref().map(|early_stop| early_stop.category);
    run.failed_checks.extend(attempt.early_stop.map(|early_stop| early_stop.message));
    if !run.lost {
        run.failed_checks.extend(workspace.grade(task, &attempt.evidence).await?);
    }
    run.passed = run.failed_checks.is_empty();
    if !run.passed {
        run.category.get_or_insert(Category::Assertion);
        run.diff = attempt.evidence.files.iter().map(|file| format!("{file}\n{}", file.diff)).collect();
        run.diff.truncate(run.diff.floor_char_boundary(MAX_DIFF_BYTES));
        if let Err(error) = artifacts::keep(context, &workspace, attempt.journal.as_deref(), run) {
            run.failed_checks.push(format!("its workspace could not be kept: {error}"));
        }
    }
    Ok(blame)
}

async fn attempt(
    context: &RunContext,
    task: &Task,
    contestant: &Contestant,
    workspace: &TaskWorkspace,
) -> Result<Attempt, EvalError> {
    let mut attempt = Attempt::default();
    let work = async {
        match &contestant.kind {
            ContestantKind::Zizou(config) => session::drive(context, task, config, workspace, &mut attempt).await,
            ContestantKind::Command(command) => external::drive(context, task, command, workspace, &mut attempt).await,
        }
    };
    match AssertUnwindSafe(work).catch_unwind().await {
        Ok(driven) => driven?,
        Err(panic) => {
            let (message, backtrace) = crash::describe(&*panic);
            artifacts::append(attempt.journal.as_deref(), &format!("{message}\n{backtrace}"))?;
            attempt.early_stop = Some(EarlyStop { category: Category::Exception, blame: Blame::Contestant, message });
        }
    }
    Ok(attempt)
}
