//! Running a suite, and what its report means for the exit code.

use std::cell::Cell;
use std::path::Path;

use anyhow::{Context, Result};
use zizou_evals::{Category, Contestant, Project, Report, Run, Runner, Suite};

use crate::flags::{Flags, SuiteFlags};
use crate::terminal::{complain, interruption, progress_bar, say};
use crate::{Exit, contestants};

/// A mean of fractions can fall this far below its true percentage.
const ROUNDING: f64 = 1e-9;

pub(crate) async fn measure(flags: &Flags, project: &Project, suite: &Suite) -> Result<Exit> {
    let contestants = contestants::of_flags(&flags.run, project).await?;
    let runner = runner(&flags.run.suite, project)?.shard(flags.run.shard);
    if let Some(forecast) = runner.forecast(suite, &contestants)? {
        complain(forecast);
    }
    let (report, was_interrupted) = run(&runner, suite, &contestants, flags.run.suite.resume).await?;
    let exit = publish(flags, project, &report)?;
    Ok(if was_interrupted { Exit::Interrupted } else { exit })
}

pub(crate) fn runner(flags: &SuiteFlags, project: &Project) -> Result<Runner> {
    Ok(Runner::new(project.clone())
        .repeat(flags.repeat.get())
        .jobs(flags.jobs.map(Into::into))
        .pause(flags.pause.unwrap_or_default())
        .resume(flags.resume)
        .check(check(flags, project)?))
}

/// Runs the suite with its progress on stderr. Also returns whether it was interrupted.
pub(crate) async fn run(
    runner: &Runner,
    suite: &Suite,
    contestants: &[Contestant],
    resume: bool,
) -> Result<(Report, bool)> {
    let bar = progress_bar();
    let was_interrupted = Cell::new(false);
    let interruption = interruption()?;
    let stop = async {
        interruption.await;
        was_interrupted.set(true);
    };
    let report = runner.run(suite, contestants, stop, |progress| {
        bar.set_length(progress.total as u64);
        bar.set_position(progress.done as u64);
        bar.set_message(progress.to_string());
        match progress.latest {
            Some(run) if !run.passed || bar.is_hidden() => bar.suspend(|| complain(run)),
            None if resume && progress.done == 0 => {
                bar.suspend(|| {
                    complain("no unfinished suite has these tasks, models and repeats, so it starts afresh")
                });
            }
            None if resume => bar.suspend(|| complain(format_args!("resuming after {progress}"))),
            _ => {}
        }
    });
    let report = report.await?;
    bar.finish_and_clear();
    Ok((report, was_interrupted.get()))
}

/// The command that `--check` asks for.
fn check(flags: &SuiteFlags, project: &Project) -> Result<Option<String>> {
    let Some(given) = &flags.check else { return Ok(None) };
    let command = given.as_ref().or(project.settings().check.as_ref());
    Ok(Some(command.context("no `check` is configured; set it in zizou.toml, or give --check a command")?.clone()))
}

/// Shows the report before it saves it, so that a full disk cannot cost the result.
pub(crate) fn publish(flags: &Flags, project: &Project, report: &Report) -> Result<Exit> {
    show(flags, report);
    point_to(project, &project.save(report)?);
    Ok(judge(flags, report))
}

pub(crate) fn show(flags: &Flags, report: &Report) {
    if flags.json { say(report.to_json()) } else { say(report) }
}

pub(crate) fn point_to(project: &Project, report: &Path) {
    let stem = report.strip_prefix(project.root()).unwrap_or(report).with_extension("");
    complain(format_args!("report: {}.{{html,md,json}}", stem.display()));
}

pub(crate) fn judge(flags: &Flags, report: &Report) -> Exit {
    let Some((exit, problem)) = shortfall(report, flags.min_pass) else { return Exit::Ran };
    complain(format_args!("zizou-eval: {problem}"));
    exit
}

fn shortfall(report: &Report, min_pass: Option<f64>) -> Option<(Exit, String)> {
    if !report.project_changes.is_empty() {
        let changes = report.project_changes.join(", ");
        let fix = "If that was you or a log, keep it out of the project";
        return Some((Exit::Failed, format!("the project changed while the suite ran: {changes}. {fix}")));
    }
    let is_lost_to_provider = |run: &Run| run.lost && run.category != Some(Category::Budget);
    if !report.runs.is_empty() && report.runs.iter().all(is_lost_to_provider) {
        return Some((Exit::Provider, "no run reached a model".to_owned()));
    }
    let least = min_pass?;
    if report.models.iter().any(|row| row.pass_rate.unwrap_or(0.0) * 100.0 + ROUNDING < least) {
        return Some((Exit::Failed, format!("a model passed less than {least}%")));
    }
    let lacks_tasks = report.shard.is_none() && report.models.iter().any(|row| row.tasks < report.tasks.len());
    let problem = "--min-pass needs every task graded; --resume does the rest";
    (report.partial || lacks_tasks).then(|| (Exit::Failed, problem.to_owned()))
}
