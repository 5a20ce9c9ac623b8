//! Running a suite: in parallel, under a cap, and so that it can be resumed.

mod checkpoint;
mod forecast;

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use checkpoint::Checkpoint;
pub use forecast::Forecast;
use forecast::{Past, Planned};
use jiff::Timestamp;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use zizou_agent::ledger::{Call, Cost, Ledger};
use zizou_agent::providers::Client;

use crate::run::{ContestantKind, OnCall, RunContext, SessionConfig, run};
use crate::workspace::WorkspaceFactory;
use crate::{Contestant, EvalError, Project, Report, Run, Shard, Suite, Task};

const HOSTED_JOBS: usize = 4;
const MAX_RUNS: usize = 1_000_000;

/// How a suite is run.
#[derive(Clone, Debug)]
#[must_use]
pub struct Runner {
    project: Project,
    repeat: u32,
    jobs: Option<usize>,
    pause: Duration,
    shard: Option<Shard>,
    resume: bool,
    check: Option<String>,
    ledger: Option<Ledger>,
    on_call: Option<OnCall>,
}

/// How far a suite has come.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The run that has just ended. There is none at the start.
    pub latest: Option<&'a Run>,
    /// The runs that have ended.
    pub done: usize,
    /// The runs that there are to be.
    pub total: usize,
    /// The runs that passed.
    pub passed: usize,
    /// What all have cost.
    pub cost: Cost,
}

impl fmt::Display for Progress<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{} runs, {} passed, spent {}", self.done, self.total, self.passed, self.cost)
    }
}

struct PlannedRun<'a> {
    task: Arc<Task>,
    contestant: &'a Contestant,
    repeat: u32,
}

impl Runner {
    /// Runs each task once. The spend cap is the one in the project's settings.
    pub fn new(project: Project) -> Self {
        Self {
            project,
            repeat: 1,
            jobs: None,
            pause: Duration::ZERO,
            shard: None,
            resume: false,
            check: None,
            ledger: None,
            on_call: None,
        }
    }

    /// Passes each model call to `observe` as it ends, from whichever task made it.
    pub fn on_call(self, observe: impl Fn(&Call) + Send + Sync + 'static) -> Self {
        Self { on_call: Some(OnCall(Arc::new(observe))), ..self }
    }

    /// Spends against this ledger and its cap, in place of a new one.
    pub fn ledger(self, ledger: Ledger) -> Self {
        Self { ledger: Some(ledger), ..self }
    }

    /// Runs each task this many times.
    pub fn repeat(self, repeat: u32) -> Self {
        Self { repeat: repeat.max(1), ..self }
    }

    /// Has this many runs under way at once. The default is four, or one with a local model or a pause.
    pub fn jobs(self, jobs: impl Into<Option<usize>>) -> Self {
        Self { jobs: jobs.into(), ..self }
    }

    /// Waits this long after a run starts or ends before the next starts.
    pub fn pause(self, pause: Duration) -> Self {
        Self { pause, ..self }
    }

    /// Does only this share of the runs.
    pub fn shard(self, shard: impl Into<Option<Shard>>) -> Self {
        Self { shard: shard.into(), ..self }
    }

    /// Takes over the graded runs of the same suite, if that was left unfinished.
    pub fn resume(self, resume: bool) -> Self {
        Self { resume, ..self }
    }

    /// Has the agent's verification run this command, in place of each task's own `check`.
    pub fn check(self, command: impl Into<Option<String>>) -> Self {
        Self { check: command.into(), ..self }
    }

    /// What the suite is likely to cost and take, from earlier reports and the spend history. There is no forecast if
    /// no contestant is a model that costs money. Runs that `resume` would take over are counted too.
    pub fn forecast(&self, suite: &Suite, contestants: &[Contestant]) -> Result<Option<Forecast>, EvalError> {
        let paid: Vec<_> = contestants.iter().filter(|contestant| contestant.is_paid()).collect();
        if paid.is_empty() {
            return Ok(None);
        }
        let (tasks, _) = runnable(suite, contestants, &WorkspaceFactory::new(&self.project, &suite.folders)?)?;
        let planned = self.schedule(&tasks, contestants)?;
        let runs_of = |name| planned.iter().filter(|run| run.contestant.name == name).map(|run| &*run.task).collect();
        let by_model = paid.iter().map(|contestant| Planned {
            name: contestant.name(),
            attempts: contestant.session_config().map(SessionConfig::attempts).unwrap_or_default(),
            tasks: runs_of(contestant.name()),
        });
        Ok(Some(Forecast::new(&Past::of(&self.project), by_model, self.jobs_for(contestants))))
    }

    /// Runs the suite until it ends or `stop` completes. The report of a stopped suite is partial.
    pub async fn run(
        &self,
        suite: &Suite,
        contestants: &[Contestant],
        stop: impl Future<Output = ()>,
        mut observe: impl FnMut(Progress<'_>),
    ) -> Result<Report, EvalError> {
        contestants.iter().try_for_each(Contestant::check)?;
        let context = Arc::new(self.run_context(suite, contestants)?);
        let (tasks, skipped) = runnable(suite, contestants, &context.workspaces)?;
        let mut planned = self.schedule(&tasks, contestants)?;
        let mut report = self.empty_report(suite, &tasks, contestants);
        report.skipped = skipped;

        let (mut checkpoint, earlier) = Checkpoint::open(&self.project, &report, self.resume)?;
        let graded: HashSet<_> = earlier.iter().filter(|run| !run.lost).map(Run::identity).collect();
        let total = planned.len();
        planned.retain(|run| !graded.contains(&(run.task.id(), run.contestant.name.as_str(), run.repeat)));
        let passed = earlier.iter().filter(|run| run.passed).count();
        let cost = crate::report::total_cost(&earlier);
        let mut progress = Progress { latest: None, done: total - planned.len(), total, passed, cost };
        report.runs = earlier;
        observe(progress.clone());

        let before = self.project.fingerprint();
        let mut record = |run: Run| {
            progress.cost = if report.runs.is_empty() { run.cost } else { progress.cost.plus(run.cost) };
            progress.done += 1;
            progress.passed += usize::from(run.passed);
            observe(Progress { latest: Some(&run), ..progress });
            let saved = checkpoint.add(&run);
            report.runs.push(run);
            saved
        };
        self.work_through(&context, planned, self.jobs_for(contestants), stop, &mut record).await?;

        report.partial =
            progress.done < total || (context.ledger.check_cap().is_err() && report.runs.iter().any(|run| run.lost));
        report.project_changes = before.differences(&self.project.fingerprint());
        report.summarise();
        if report.models.iter().map(|row| row.runs).sum::<usize>() == total {
            checkpoint.remove();
        }
        Ok(report)
    }

    fn empty_report(&self, suite: &Suite, tasks: &[Arc<Task>], contestants: &[Contestant]) -> Report {
        let mut report = Report::new(contestants.iter().map(Contestant::name), self.repeat);
        report.commit = self.project.commit();
        report.scope = suite.scope.clone();
        report.shard = self.shard;
        report.tasks = tasks.iter().map(|task| (task.id().to_owned(), task.digest())).collect();
        let shipped: Vec<_> = Suite::built_in().iter().flat_map(Suite::tasks).map(Task::digest).collect();
        report.is_built_in = report.tasks.values().all(|digest| shipped.contains(digest));
        let check = self.check.as_ref().map(|command| format!(", check `{command}`")).unwrap_or_default();
        let setup =
            |contestant: &Contestant| (contestant.name.clone(), contestant.setup(self.project.settings()) + &check);
        report.setups = contestants.iter().map(setup).collect();
        let asked_as = |contestant: &Contestant| Some((contestant.name.clone(), contestant.asked_as()?.clone()));
        report.asked_as = contestants.iter().filter_map(asked_as).collect();
        let baseline = |contestant: &Contestant| Some((contestant.name.clone(), contestant.baseline.clone()?));
        report.baselines = contestants.iter().filter_map(baseline).collect();
        report
    }

    async fn work_through(
        &self,
        context: &Arc<RunContext>,
        planned: Vec<PlannedRun<'_>>,
        jobs: usize,
        stop: impl Future<Output = ()>,
        mut record: impl FnMut(Run) -> Result<(), EvalError>,
    ) -> Result<(), EvalError> {
        let mut waiting = planned.into_iter().peekable();
        let mut running = JoinSet::new();
        let mut stop = pin!(stop);
        let mut given_up = HashSet::new();
        let mut next_start = Instant::now();
        loop {
            while waiting.next_if(|run| given_up.contains(&run.contestant.name)).is_some() {}
            let may_start = running.len() < jobs && waiting.peek().is_some() && context.ledger.check_cap().is_ok();
            if !may_start && running.is_empty() {
                return Ok(());
            }
            tokio::select! {
                biased;
                () = &mut stop => break,
                Some(ended) = running.join_next() => {
                    let (run, is_worth_more): (Run, bool) = ended.map_err(|crash| EvalError::Unfit(format!("grading crashed: {crash}")))?;
                    given_up.extend((!is_worth_more).then(|| run.model.clone()));
                    record(run)?;
                }
                () = async { if !self.pause.is_zero() { sleep_until(next_start).await } }, if may_start => {
                    if let Some(PlannedRun { task, contestant, repeat }) = waiting.next() {
                        running.spawn(run(Arc::clone(context), task, contestant.clone(), repeat));
                    }
                }
            }
            next_start = Instant::now() + self.pause;
        }
        running.shutdown().await;
        Ok(())
    }

    fn run_context(&self, suite: &Suite, contestants: &[Contestant]) -> Result<RunContext, EvalError> {
        let ledger = self.ledger.clone().unwrap_or_else(|| self.project.settings().ledger(self.project.root()));
        let mut names = HashSet::new();
        for Contestant { name, kind, .. } in contestants {
            let problem = match kind {
                _ if !names.insert(name) => Some(format!("{name} is given twice; each model is measured once")),
                ContestantKind::Zizou(config) => {
                    let client = Client::new(ledger.clone());
                    let unpriced = config.rungs.iter().find_map(|rung| client.check_priced(rung.main.info()).err());
                    unpriced.map(|error| error.to_string())
                }
                ContestantKind::Command(_) => {
                    ledger.cap().map(|_| format!("the spend of {name} cannot be seen; drop --max-cost"))
                }
            };
            problem.map_or(Ok(()), |problem| Err(EvalError::Unfit(problem)))?;
        }
        let stamp = Timestamp::now().strftime("%Y%m%dT%H%M%S%3fZ").to_string();
        Ok(RunContext {
            workspaces: WorkspaceFactory::new(&self.project, &suite.folders)?,
            project: self.project.clone(),
            ledger,
            on_call: self.on_call.clone(),
            check: self.check.clone(),
            stamp,
        })
    }

    /// Repeats outermost and models innermost, so that an early stop favours no model and no task.
    fn schedule<'a>(
        &self,
        tasks: &[Arc<Task>],
        contestants: &'a [Contestant],
    ) -> Result<Vec<PlannedRun<'a>>, EvalError> {
        if (tasks.len() * contestants.len()).saturating_mul(self.repeat as usize) > MAX_RUNS {
            return Err(EvalError::Unfit(format!("that is more than {MAX_RUNS} runs; lower --repeat")));
        }
        let rounds = (1..=self.repeat).flat_map(|repeat| tasks.iter().map(move |task| (task, repeat)));
        let own = rounds.enumerate().filter(|(position, _)| self.shard.is_none_or(|shard| shard.has(*position)));
        let planned = |(task, repeat): (&Arc<Task>, u32)| {
            let task = Arc::clone(task);
            contestants.iter().map(move |contestant| PlannedRun { task: Arc::clone(&task), contestant, repeat })
        };
        Ok(own.flat_map(|(_, round)| planned(round)).collect())
    }

    fn jobs_for(&self, contestants: &[Contestant]) -> usize {
        let default =
            if self.pause.is_zero() && contestants.iter().all(Contestant::is_remote) { HOSTED_JOBS } else { 1 };
        self.jobs.unwrap_or(default).max(1)
    }
}

/// Why each task was left out, by its id.
type Skipped = BTreeMap<String, String>;

fn runnable(
    suite: &Suite,
    contestants: &[Contestant],
    workspaces: &WorkspaceFactory,
) -> Result<(Vec<Arc<Task>>, Skipped), EvalError> {
    let has_other_agent = contestants.iter().any(|contestant| matches!(contestant.kind, ContestantKind::Command(_)));
    let mut tasks = Vec::new();
    let mut skipped = BTreeMap::new();
    for task in suite.tasks() {
        let missing = workspaces.missing_programs(task);
        if !missing.is_empty() {
            skipped.insert(task.id().to_owned(), format!("it needs {}", missing.join(", ")));
        } else if has_other_agent && !task.assertions.iter().all(|assertion| assertion.suits_any_agent()) {
            skipped.insert(task.id().to_owned(), "it grades a route or a plan, which only Zizou shows".to_owned());
        } else {
            task.source.as_ref().map(|source| workspaces.repository(source)).transpose()?;
            tasks.push(Arc::new(task.clone()));
        }
    }
    Ok((tasks, skipped))
}
