//! Whether a model has got worse: since an older report, or without a part of its set-up.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use zizou_agent::journal::printable;
use zizou_agent::ledger::Cost;

use super::summary::{SIGNIFICANCE, tallies};
use super::text::{aligned, counted, listed, p_value, percent, points, points_range};
use super::{Report, Row, total_cost};
use crate::EvalError;
use crate::statistics::{self, Paired};

/// A report against an older one. It displays as a table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Drift {
    /// Each model that both reports graded.
    pub models: Vec<ModelDrift>,
    /// The tasks that are left out, because they have changed or only one report has them.
    pub left_out: Vec<String>,
}

/// One model then and now, on the tasks that it was graded on both times.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ModelDrift {
    /// Its name now.
    pub model: String,
    /// Its name then. It differs only if each report has one model.
    pub was: String,
    /// How many such tasks there are.
    pub tasks: usize,
    /// Its pass rate then and now.
    pub pass_rate: [f64; 2],
    /// Its cost per task then and now.
    pub cost_per_task: [Cost; 2],
    /// The paired 95% interval of the pass rate now less that then.
    pub interval: [f64; 2],
    /// The p-value, after Holm's correction for the number of models.
    pub p_value: f64,
    /// What that shows.
    pub trend: Trend,
    /// The tasks that it passes less often now.
    pub worse_at: Vec<String>,
    /// Its settings then and now, if they differ.
    pub setups: Option<[String; 2]>,
}

/// What two reports show of a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trend {
    /// It passes less often, by more than chance explains.
    Worse,
    /// It passes more often, by more than chance explains.
    Better,
    /// Chance explains any difference.
    TooCloseToCall,
}

impl Report {
    /// Compares each model with itself in `old`. If each report has just one model, those two are compared.
    pub fn against(&self, old: &Self) -> Result<Drift, EvalError> {
        let is_same = |task: &str| self.tasks.get(task) == old.tasks.get(task);
        let was = |now: &Row| match (self.models.as_slice(), old.models.as_slice()) {
            ([_], [only]) => Some(only),
            (_, earlier) => earlier.iter().find(|then| then.model == now.model),
        };
        let drift = |now: &Row| ModelDrift::of([(old, &was(now)?.model), (self, &now.model)], is_same);
        let mut models: Vec<_> = self.models.iter().filter_map(drift).collect();
        if models.is_empty() {
            return Err(EvalError::Unfit(
                "no model was graded on the same tasks in both reports; run the same suite again".to_owned(),
            ));
        }

        judge(&mut models);
        let all: BTreeSet<_> = self.tasks.keys().chain(old.tasks.keys()).collect();
        Ok(Drift { models, left_out: all.into_iter().filter(|task| !is_same(task)).cloned().collect() })
    }

    /// A sentence for each contestant that lacks a part of the set-up, against the one that has it.
    pub(super) fn remarks_on_parts(&self) -> Vec<String> {
        let against_baseline = |(arm, baseline)| ModelDrift::of([(self, baseline), (self, arm)], |_| true);
        let mut arms: Vec<_> = self.baselines.iter().filter_map(against_baseline).collect();
        judge(&mut arms);
        let sentence = |arm: &ModelDrift| {
            let [cost_with, cost_without] = arm.cost_per_task;
            format!(
                "{} differs from {} by {} points ({}): {}. A task costs {cost_without} against {cost_with}.",
                arm.model,
                arm.was,
                points(arm.pass_rate[1] - arm.pass_rate[0]),
                points_range(arm.interval),
                arm.verdict(),
            )
        };
        arms.iter().map(sentence).collect()
    }
}

/// Corrects the p-values for their number, and sets each trend.
fn judge(models: &mut [ModelDrift]) {
    let p_values: Vec<_> = models.iter().map(|model| model.p_value).collect();
    for (model, p_value) in models.iter_mut().zip(statistics::holm(&p_values, p_values.len())) {
        let [then, now] = model.pass_rate;
        model.p_value = p_value;
        if p_value < SIGNIFICANCE {
            model.trend = if now < then { Trend::Worse } else { Trend::Better };
        }
    }
}

impl ModelDrift {
    /// `sides` has the report and the model's name, then and now. Its p-value is yet to be corrected and judged.
    fn of(sides: [(&Report, &String); 2], is_same: impl Fn(&str) -> bool) -> Option<Self> {
        let [then, now] = sides.map(|(report, model)| tallies(model, &report.runs));
        let tasks: BTreeSet<_> = now.keys().copied().filter(|task| is_same(task) && then.contains_key(task)).collect();
        let difference = |task: &&str| now[task].rate() - then[task].rate();
        let differences: Vec<_> = tasks.iter().map(difference).collect();
        let [rate_then, rate_now] =
            [&then, &now].map(|tallies| statistics::mean(tasks.iter().map(|task| tallies[task].rate())));
        let cost = |(report, model): (&Report, &String)| {
            let runs = report.runs.iter().filter(|run| run.model == *model && !run.lost);
            let runs: Vec<_> = runs.filter(|run| tasks.contains(run.task.as_str())).collect();
            total_cost(runs.iter().copied()).per(runs.len()).unwrap_or(Cost::Unknown)
        };
        let [setup_then, setup_now] = sides.map(|(report, model)| report.setups.get(model).cloned());
        Some(Self {
            model: sides[1].1.clone(),
            was: sides[0].1.clone(),
            tasks: tasks.len(),
            pass_rate: [rate_then?, rate_now?],
            cost_per_task: sides.map(cost),
            interval: Paired::of(&differences).interval(1),
            p_value: statistics::sign_flip_test(&differences),
            trend: Trend::TooCloseToCall,
            worse_at: tasks.iter().filter(|task| difference(task) < 0.0).map(|task| (*task).to_owned()).collect(),
            setups: setup_then.zip(setup_now).filter(|(then, now)| then != now).map(Into::into),
        })
    }

    fn verdict(&self) -> String {
        let trend = match self.trend {
            Trend::Worse => "worse",
            Trend::Better => "better",
            Trend::TooCloseToCall => "too close to call",
        };
        format!("{trend} ({})", p_value(self.p_value))
    }

    fn cells(&self) -> Vec<String> {
        let [then, now] = self.pass_rate;
        let [cost_then, cost_now] = self.cost_per_task;
        vec![
            if self.was == self.model { self.model.clone() } else { format!("{} → {}", self.was, self.model) },
            self.tasks.to_string(),
            format!("{} → {}", percent(then), percent(now)),
            format!("{} ({})", points(now - then), points_range(self.interval)),
            format!("{cost_then} → {cost_now}"),
            self.verdict(),
        ]
    }
}

impl Drift {
    /// The result as one line of JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heading = ["model", "tasks", "pass", "points (95% interval)", "$/task", "verdict"].map(str::to_owned);
        let table: Vec<_> = [heading.to_vec()].into_iter().chain(self.models.iter().map(ModelDrift::cells)).collect();
        let mut lines = vec![aligned(&table)];
        for ModelDrift { model, worse_at, setups, .. } in &self.models {
            if !worse_at.is_empty() {
                lines.push(format!("{model} did worse at {}.", listed(worse_at)));
            }
            if let Some([then, now]) = setups {
                lines.push(format!("{model} was measured with {then}, and now with {now}."));
            }
        }
        if !self.left_out.is_empty() {
            let tasks = counted(self.left_out.len(), "task");
            lines.push(format!("This leaves out {tasks} that changed, or that only one report has."));
        }
        f.write_str(printable(&lines.join("\n")).trim_end())
    }
}
