//! Reading saved reports. Nothing here calls a model.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use zizou_evals::{Project, Report, Trend};

use crate::flags::Flags;
use crate::terminal::{complain, say};
use crate::{Exit, measure};

pub(crate) fn read_latest(project: &Project) -> Result<(PathBuf, Report)> {
    let skip = |error| complain(format_args!("skipped: {error}"));
    let latest = project.reports().find_map(|report| report.map_err(skip).ok());
    latest.context("this project has no report yet; run zizou-eval to make one")
}

pub(crate) fn latest(flags: &Flags, project: &Project) -> Result<Exit> {
    let (path, report) = read_latest(project)?;
    measure::show(flags, &report);
    measure::point_to(project, &path);
    Ok(if flags.min_pass.is_some() { measure::judge(flags, &report) } else { Exit::Ran })
}

pub(crate) fn against(flags: &Flags, project: &Project, old: &Path) -> Result<Exit> {
    let earlier = Report::read(old)?;
    let (_, report) = read_latest(project)?;
    ensure!(earlier.created != report.created, "{} is the latest report; run the suite again first", old.display());
    let drift = report.against(&earlier)?;
    say(if flags.json { drift.to_json() } else { drift.to_string() });
    if drift.models.iter().any(|model| model.trend == Trend::Worse) {
        return Ok(Exit::Failed);
    }
    Ok(if flags.min_pass.is_some() { measure::judge(flags, &report) } else { Exit::Ran })
}
