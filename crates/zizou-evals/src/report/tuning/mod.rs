//! Which model or ladder to use, from one run of each model on each task.

mod replay;
mod text;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use replay::Replayed;
use serde::{Deserialize, Serialize};
use zizou_agent::Settings;
use zizou_agent::ledger::{Cost, Decimal};

use super::Report;
use crate::EvalError;
use crate::statistics::{Paired, ROUNDING, share_within};

/// Eight models already make 255 options.
const MAX_MODELS: usize = 8;

/// Every model and ladder of a report, and the one to use. It displays as a table and its conclusion.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tuning {
    /// The tasks that every model was graded on.
    pub tasks: usize,
    /// How much of the best single model's pass rate may be given up, as a share.
    pub max_loss: f64,
    /// Every model alone and every ladder, the cheapest first.
    pub options: Vec<Choice>,
    /// The single model that passed most often.
    pub best_single: String,
    /// The models of the option to use. There are none if no model passed anything.
    pub recommended: Vec<String>,
    /// Whether that is cheaper than the best single model, and its whole interval is within `max_loss`.
    pub proven: bool,
    /// If it is cheaper and not proven: how many tasks would prove it, if they went as these did.
    pub tasks_to_prove: Option<u32>,
    /// The options that are cheaper still and within `max_loss`, but too narrowly to tell from luck.
    pub perhaps_lucky: Vec<Vec<String>>,
}

/// One model, or a ladder of them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Choice {
    /// Its rungs, from cheap to dear. The figures of one model were run, and those of several are replayed.
    pub models: Vec<String>,
    /// The mean of the tasks' own pass rates.
    pub pass_rate: f64,
    /// Its 95% interval.
    pub interval: [f64; 2],
    /// The spend of all its attempts, per run.
    pub cost_per_task: Cost,
    /// The share of the lower rungs' wrong work that verification noticed, if they did any.
    pub catch_rate: Option<f64>,
    /// Its pass rate less that of the best single model.
    pub difference: f64,
    /// The paired interval of that. Those of all the cheaper options hold together at 95%.
    pub difference_interval: [f64; 2],
    /// Whether no other option is as good in both pass rate and cost, and better in one.
    pub on_frontier: bool,
}

impl Choice {
    /// The cost to sort by. One that is not known exactly might be any amount, so it sorts last.
    fn price(&self) -> Decimal {
        if let Cost::Exact(usd) = self.cost_per_task { usd } else { Decimal::MAX }
    }

    fn is_cheaper_than(&self, other: &Self) -> bool {
        other.cost_per_task.usd().is_some_and(|at_least| self.price() < at_least)
    }

    fn beats(&self, other: &Self) -> bool {
        let passes_more = self.pass_rate > other.pass_rate + ROUNDING;
        let passes_fewer = self.pass_rate + ROUNDING < other.pass_rate;
        // A rung that changes nothing is only one more thing to go wrong.
        let is_leaner = (self.price(), self.models.len()) < (other.price(), other.models.len());
        !passes_fewer && self.price() <= other.price() && (passes_more || is_leaner)
    }
}

impl Tuning {
    /// The default for `max_loss`: two percentage points.
    pub const DEFAULT_MAX_LOSS: f64 = 0.02;

    /// Refuses a number of models that cannot be tuned, before any is paid for.
    pub fn check_models(count: usize) -> Result<(), EvalError> {
        if (2..=MAX_MODELS).contains(&count) {
            return Ok(());
        }
        Err(EvalError::Unfit(format!(
            "tuning compares from 2 to {MAX_MODELS} models, and has {count}; name them as A,B"
        )))
    }

    /// Replays every ladder of the report's models, and picks the cheapest option that gives up at most `max_loss`.
    pub fn of(report: &Report, max_loss: f64) -> Result<Self, EvalError> {
        let is_rung = |model: &&str| report.runs.iter().any(|run| run.model == *model && run.accepted.is_some());
        let models: Vec<_> = report.models.iter().map(|row| row.model.as_str()).filter(is_rung).collect();
        let rounds = replay::rounds(&models, &report.runs);
        if models.len() < 2 || rounds.is_empty() {
            return Err(EvalError::Unfit(
                "there is no ladder to replay: that takes two models, graded on the same tasks with their verdicts recorded"
                    .to_owned(),
            ));
        }
        Self::check_models(models.len())?;
        let tasks = rounds.iter().map(|round| &round[0].task).collect::<BTreeSet<_>>().len();
        Ok(Self::choose(replay::every_choice(&rounds), tasks, max_loss))
    }

    fn choose(mut all: Vec<Replayed>, tasks: usize, max_loss: f64) -> Self {
        all.sort_by(|Replayed { choice: a, .. }, Replayed { choice: b, .. }| {
            a.price()
                .cmp(&b.price())
                .then(b.pass_rate.total_cmp(&a.pass_rate))
                .then(a.models.len().cmp(&b.models.len()))
        });
        let singles = all.iter().filter(|option| option.choice.models.len() == 1);
        let best = singles.reduce(
            |best, next| {
                if next.choice.pass_rate > best.choice.pass_rate + ROUNDING { next } else { best }
            },
        );
        let best = best.unwrap_or(&all[0]);
        let cheaper: Vec<_> = all.iter().filter(|option| option.choice.is_cheaper_than(&best.choice)).collect();

        let mut perhaps_lucky = Vec::new();
        let mut cheaper_pick = None;
        for option in cheaper.iter().filter(|option| option.choice.pass_rate > 0.0) {
            let differences = option.differences(best);
            let paired = Paired::of(&differences);
            if paired.difference() + ROUNDING < -max_loss {
                continue;
            }
            if is_beyond_luck(&differences, max_loss, cheaper.len()) {
                cheaper_pick = Some((option, paired));
                break;
            }
            perhaps_lucky.push(option.choice.models.clone());
        }

        let proven = cheaper_pick.is_some_and(|(_, paired)| paired.interval(cheaper.len())[0] >= -max_loss);
        let recommended = cheaper_pick.map_or(&best.choice, |(option, _)| &option.choice);
        let compared = |option: &Replayed| {
            let paired = Paired::of(&option.differences(best));
            let is_best = option.choice.models == best.choice.models;
            Choice {
                difference: paired.difference(),
                difference_interval: if is_best { [0.0; 2] } else { paired.interval(cheaper.len()) },
                on_frontier: option.choice.price() < Decimal::MAX
                    && !all.iter().any(|other| other.choice.beats(&option.choice)),
                ..option.choice.clone()
            }
        };
        Self {
            tasks,
            max_loss,
            options: all.iter().map(compared).collect(),
            best_single: best.choice.models.concat(),
            recommended: if recommended.pass_rate > 0.0 { recommended.models.clone() } else { Vec::new() },
            proven,
            tasks_to_prove: cheaper_pick
                .filter(|_| !proven)
                .and_then(|(_, paired)| paired.tasks_to_prove(max_loss, cheaper.len())),
            perhaps_lucky,
        }
    }

    fn option(&self, models: &[String]) -> Option<&Choice> {
        self.options.iter().find(|option| option.models == models)
    }

    /// The result as one line of JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl Report {
    /// Makes what its tuning recommends the choice for the project at `root`: in `settings` now, and from now on in a
    /// file of the user's, whose path is returned.
    pub fn apply(&self, settings: &mut Settings, root: &Path) -> Result<PathBuf, EvalError> {
        if self.partial {
            return Err(EvalError::unfit("runs are missing, so nothing was saved; finish them first"));
        }
        let recommended = self.tuning.iter().flat_map(|tuning| &tuning.recommended);
        let name = |model: &String| self.asked_as.get(model).cloned().map_or_else(|| model.parse(), Ok);
        let names: Vec<_> = recommended.map(name).collect::<Result<_, _>>().map_err(EvalError::unfit)?;
        if names.is_empty() {
            return Err(EvalError::unfit("nothing is recommended, so nothing was saved"));
        }
        settings.save_ladder(root, &names).map_err(EvalError::unfit)
    }
}

/// The luckiest of `rivals` options is expected to be luckier than `rivals` in `rivals + 1` draws. So an option must
/// stay within the margin in that share of resamples of the tasks. One that lost no task always does.
fn is_beyond_luck(differences: &[f64], margin: f64, rivals: usize) -> bool {
    share_within(differences, margin) >= rivals as f64 / (rivals + 1) as f64
}

#[cfg(test)]
mod tests;
