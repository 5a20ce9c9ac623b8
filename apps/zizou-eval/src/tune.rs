//! From a bare repository to a recommendation: mine, forecast, ask, run and replay.

use anyhow::{Result, bail};
use zizou_evals::{Contestant, Miner, Project, Report, Suite, Tuning};

use crate::flags::{Flags, TuneFlags};
use crate::terminal::{complain, confirm, interruption, say};
use crate::{Exit, contestants, measure, mine, report};

pub(crate) async fn tune(flags: &Flags, tune_flags: &TuneFlags, project: &Project) -> Result<Exit> {
    let report = match &tune_flags.replay {
        Some(Some(path)) => Report::read(path)?,
        Some(None) => report::read_latest(project)?.1,
        None => return run(flags, tune_flags, project).await,
    };
    let tuning = Tuning::of(&report, max_loss(tune_flags))?;
    conclude(flags, tune_flags, project, report, tuning)
}

fn max_loss(flags: &TuneFlags) -> f64 {
    flags.max_loss.map_or(Tuning::DEFAULT_MAX_LOSS, |points| points / 100.0)
}

async fn run(flags: &Flags, tune_flags: &TuneFlags, project: &Project) -> Result<Exit> {
    let mut settings = project.settings().clone();
    settings.max_cost = tune_flags.suite.max_cost.or(settings.max_cost);
    settings.reasoning = tune_flags.suite.reasoning.or(settings.reasoning);
    let mut contestants = Contestant::rungs(&settings, &tune_flags.matrix).await?;
    if tune_flags.suite.with_setup {
        contestants = contestants::equipped(contestants, project, &[])?;
    }
    Tuning::check_models(contestants.len())?;
    let project = &Project::new(project.root(), settings)?;
    let runner = measure::runner(&tune_flags.suite, project)?;

    let interruption = interruption()?;
    let suite = tokio::select! {
        suite = tasks(flags, project) => suite?.select(&flags.ids, &flags.tags)?,
        () = interruption => return Ok(Exit::Interrupted),
    };
    if let Some(forecast) = runner.forecast(&suite, &contestants)? {
        complain(forecast);
        if !tune_flags.yes && confirm("Run them?").await? == Some(false) {
            complain("nothing was spent");
            return Ok(Exit::Interrupted);
        }
    }

    let (report, was_interrupted) = measure::run(&runner, &suite, &contestants, tune_flags.suite.resume).await?;
    let exit = match Tuning::of(&report, max_loss(tune_flags)) {
        Ok(tuning) => conclude(flags, tune_flags, project, report, tuning)?,
        Err(problem) => {
            complain(&report);
            measure::point_to(project, &project.save(&report)?);
            complain(format_args!("zizou-eval: {problem}"));
            Exit::Provider
        }
    };
    Ok(if was_interrupted { Exit::Interrupted } else { exit })
}

/// The tasks that were asked for, or those that were mined before, or else new ones.
async fn tasks(flags: &Flags, project: &Project) -> Result<Suite> {
    if let Some(folder) = &flags.tasks {
        return Ok(Suite::in_folder(folder)?);
    }
    if let Some(suite) = Suite::mined(project)? {
        return Ok(suite);
    }
    complain("this project has no mined tasks, so its history is mined first");
    complain(mine::with_progress(&Miner::new(project.clone())).await?);
    match Suite::mined(project)? {
        Some(suite) => Ok(suite),
        None => bail!("there are no tasks to tune on; try `zizou-eval mine` with its flags, or give --tasks"),
    }
}

fn conclude(
    flags: &Flags,
    tune_flags: &TuneFlags,
    project: &Project,
    mut report: Report,
    tuning: Tuning,
) -> Result<Exit> {
    let json = tuning.to_json();
    let has_advice = !tuning.recommended.is_empty();
    report.tuning = Some(tuning);
    say(if flags.json { json } else { report.to_string() });
    measure::point_to(project, &project.save(&report)?);

    if tune_flags.apply {
        let file = report.apply(&mut project.settings().clone(), project.root())?;
        complain(format_args!("This project will use it from now on. To go back, delete {}", file.display()));
    } else if has_advice && !report.partial {
        let loss = tune_flags.max_loss.map(|points| format!(" --max-loss {points}")).unwrap_or_default();
        complain(format_args!("To use it in this project: zizou-eval tune --replay --apply{loss}"));
    }
    Ok(measure::judge(flags, &report))
}
