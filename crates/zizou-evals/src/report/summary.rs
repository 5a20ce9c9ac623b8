//! From runs to figures.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use zizou_agent::ledger::{Cost, Decimal};

use super::{Report, Run, total_cost};
use crate::statistics::{self, Tally, mean};

pub(super) const SIGNIFICANCE: f64 = 0.05;

/// One model's figures. Those that need a graded run, or that could not be seen, are `None`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Row {
    /// The model's name.
    pub model: String,
    /// Its graded runs.
    pub runs: usize,
    /// Those that passed.
    pub passed: usize,
    /// Its runs that were lost to the provider or the cap.
    pub lost: usize,
    /// What the lost runs cost.
    pub lost_cost: Cost,
    /// The tasks that have a graded run.
    pub tasks: usize,
    /// The ids of those that did not pass every time.
    pub failing: Vec<String>,
    /// The mean of the tasks' own pass rates.
    pub pass_rate: Option<f64>,
    /// Its 95% interval.
    pub interval: Option<[f64; 2]>,
    /// The chance that every repeat of a task passes.
    pub pass_k: Option<f64>,
    /// Tool calls per graded run.
    pub tools_per_task: Option<f64>,
    /// The tool calls that were rescued from text.
    pub fallbacks: Option<u64>,
    /// Their share of all tool calls.
    pub fallback_rate: Option<f64>,
    /// Seconds per graded run.
    pub seconds_per_task: Option<f64>,
    /// The graded runs' spend per run.
    pub cost_per_task: Option<Cost>,
    /// The cheapest and the dearest graded run.
    pub cost_range: Option<[Decimal; 2]>,
    /// The graded runs' spend per pass.
    pub cost_per_pass: Option<Cost>,
}

/// A model against the best one, on the tasks that both have run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The model.
    pub model: String,
    /// The best one.
    pub leader: String,
    /// By how much of the pass rate the leader is ahead.
    pub difference: f64,
    /// The p-value, after Holm's correction.
    pub p_value: f64,
    /// Whether the leader is shown to be better. If not, it is too close to call.
    pub significant: bool,
    /// Whether the tasks are so few that no result on them could be significant.
    #[serde(default)]
    pub too_few_tasks: bool,
}

pub(super) fn tallies<'r>(model: &str, runs: &'r [Run]) -> BTreeMap<&'r str, Tally> {
    let mut tallies = BTreeMap::<_, Tally>::new();
    for run in runs.iter().filter(|run| run.model == model && !run.lost) {
        let tally = tallies.entry(run.task.as_str()).or_default();
        tally.runs += 1;
        tally.passed += u32::from(run.passed);
    }
    tallies
}

impl Row {
    pub(super) fn of(model: &str, runs: &[Run], repeat: u32) -> Self {
        let by_task = tallies(model, runs);
        let tasks: Vec<_> = by_task.values().copied().collect();
        let (lost, graded): (Vec<_>, Vec<_>) = runs.iter().filter(|run| run.model == model).partition(|run| run.lost);
        let passed = graded.iter().filter(|run| run.passed).count();
        let spend = total_cost(graded.iter().copied());
        let sum =
            |count: fn(&Run) -> Option<u64>| graded.iter().filter_map(|run| count(run)).reduce(u64::saturating_add);
        let calls = sum(|run| run.tool_calls);
        let fallbacks = sum(|run| run.fallbacks);
        let costs = || graded.iter().filter_map(|run| run.cost.usd()).filter(|_| matches!(spend, Cost::Exact(_)));
        Self {
            model: model.to_owned(),
            runs: graded.len(),
            passed,
            lost: lost.len(),
            lost_cost: total_cost(lost),
            tasks: tasks.len(),
            failing: by_task
                .iter()
                .filter(|(_, tally)| tally.passed < tally.runs)
                .map(|(id, _)| (*id).to_owned())
                .collect(),
            pass_rate: statistics::pass_rate(&tasks),
            interval: statistics::interval(&tasks),
            pass_k: statistics::pass_all(&tasks, repeat),
            tools_per_task: mean(graded.iter().filter_map(|run| run.tool_calls).map(|calls| calls as f64)),
            fallbacks,
            fallback_rate: fallbacks.zip(calls).map(|(fallbacks, calls)| fallbacks as f64 / calls.max(1) as f64),
            seconds_per_task: mean(graded.iter().map(|run| run.seconds)),
            cost_per_task: spend.per(graded.len()),
            cost_range: costs().min().zip(costs().max()).map(Into::into),
            cost_per_pass: spend.per(passed),
        }
    }
}

impl Report {
    /// Works out the figures from the runs. Their order does not matter.
    pub(crate) fn summarise(&mut self) {
        self.created = Timestamp::now();
        self.runs.sort_by(|a, b| (a.repeat, &a.task, &a.model).cmp(&(b.repeat, &b.task, &b.model)));
        self.models = self.models.iter().map(|row| Row::of(&row.model, &self.runs, self.repeat)).collect();
        // Equal rates can differ in their last bits, and the price must then decide.
        let rate = |row: &Row| (row.pass_rate.unwrap_or(-1.0) * 1e9).round();
        let price = |row: &Row| row.cost_per_pass.and_then(Cost::usd).unwrap_or(Decimal::MAX);
        // A rate over fewer tasks is not a rate of the same thing, so it cannot lead.
        let most_tasks = self.models.iter().map(|row| row.tasks).max().unwrap_or(0);
        let lacks_tasks = |row: &Row| row.tasks < most_tasks;
        self.models.sort_by(|a, b| {
            let by_result = rate(b).total_cmp(&rate(a)).then(price(a).cmp(&price(b)));
            lacks_tasks(a).cmp(&lacks_tasks(b)).then(by_result).then(a.model.cmp(&b.model))
        });
        self.comparisons = self.compare();
        self.failed_by_all = self.tasks_failed_by_all();
    }

    fn tasks_failed_by_all(&self) -> Vec<String> {
        let graded = self.models.iter().filter(|row| row.runs > 0);
        let by_model: Vec<_> = graded.map(|row| tallies(&row.model, &self.runs)).collect();
        let is_failed =
            |task: &&String| by_model.iter().all(|own| own.get(task.as_str()).is_some_and(|tally| tally.rate() == 0.0));
        self.tasks.keys().filter(|task| !by_model.is_empty() && is_failed(task)).cloned().collect()
    }

    fn compare(&self) -> Vec<Comparison> {
        let graded: Vec<_> = self.models.iter().filter(|row| row.runs > 0).collect();
        let Some((leader, others)) = graded.split_first() else { return Vec::new() };
        let best = tallies(&leader.model, &self.runs);
        let differences = |row: &&Row| -> Vec<f64> {
            let own = tallies(&row.model, &self.runs);
            own.iter().filter_map(|(task, tally)| Some(best.get(task)?.rate() - tally.rate())).collect()
        };
        let differences: Vec<_> = others.iter().map(differences).collect();
        let p_values: Vec<_> = differences.iter().map(|differences| statistics::sign_flip_test(differences)).collect();
        // The leader was picked by these same runs, so every pair of models was in the running.
        let pairs = graded.len() * others.len() / 2;
        let adjusted = statistics::holm(&p_values, pairs);
        let comparison = |((row, differences), p_value): ((&&Row, Vec<f64>), f64)| {
            let smallest_p_value = 2.0 * 0.5_f64.powf(differences.len() as f64) * pairs as f64;
            let difference = mean(differences).unwrap_or_default();
            Comparison {
                model: row.model.clone(),
                leader: leader.model.clone(),
                difference,
                p_value,
                significant: p_value < SIGNIFICANCE && difference > 0.0,
                too_few_tasks: smallest_p_value >= SIGNIFICANCE,
            }
        };
        others.iter().zip(differences).zip(adjusted).map(comparison).collect()
    }
}
