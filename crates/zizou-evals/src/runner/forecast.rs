//! What a suite is likely to cost, from what was spent before.

use std::collections::HashSet;
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use zizou_agent::ledger::{Cost, Decimal, Grouping, Totals};
use zizou_agent::providers::ModelInfo;

use crate::{Project, Run, Task};

/// Older reports say little of today's models and tasks.
const REPORTS_READ: usize = 20;
/// Beside a call for each tool, a run makes one for its answer and one for its verdict.
const FURTHER_CALLS: u64 = 2;

/// The likely cost and time of a suite. It displays as a line for each paid model, and one for the whole.
#[derive(Clone, Debug)]
pub struct Forecast {
    models: Vec<ModelForecast>,
    jobs: usize,
}

#[derive(Clone, Debug)]
struct ModelForecast {
    model: String,
    runs: usize,
    has_several_attempts: bool,
    cost: Option<(Decimal, Basis)>,
    time: Option<Duration>,
}

/// What an estimate of cost rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Basis {
    OwnRuns,
    OthersRuns,
    Budgets,
}

/// What one contestant is to run.
pub(super) struct Planned<'a> {
    pub(super) name: &'a str,
    /// The model of each attempt that a step can take.
    pub(super) attempts: Vec<&'a ModelInfo>,
    /// A task once for each run of it.
    pub(super) tasks: Vec<&'a Task>,
}

/// What is known of earlier runs and calls.
pub(super) struct Past {
    runs: Vec<Run>,
    spend_by_model: Vec<(String, Totals)>,
}

impl Past {
    /// What cannot be read only makes the forecast say less.
    pub(super) fn of(project: &Project) -> Self {
        let reports = project.reports().flatten().take(REPORTS_READ);
        let runs = reports.flat_map(|(_, report)| report.runs).filter(|run| !run.lost).collect();
        let mut spend = project.settings().history().spend(None, &TimeZone::UTC).unwrap_or_default();
        Self { runs, spend_by_model: spend.by.remove(&Grouping::Model).into_iter().flatten().collect() }
    }

    fn forecast(&self, Planned { name: model, attempts, tasks: planned }: Planned<'_>) -> ModelForecast {
        let ids: HashSet<_> = planned.iter().map(|task| task.id()).collect();
        let similar: Vec<_> = self.runs.iter().filter(|run| ids.contains(run.task.as_str())).collect();
        let own: Vec<_> = similar.iter().filter(|run| run.model == model).collect();
        let runs = Decimal::from(planned.len());

        let from_own_runs =
            mean(own.iter().filter_map(|run| exact(run.cost))).map(|cost| (cost * runs, Basis::OwnRuns));
        let per_call: Option<Decimal> = attempts.iter().map(|model| self.cost_per_call(model)).sum();
        let from_ledger = per_call.map(|per_call| {
            let calls =
                similar.iter().filter_map(|run| run.tool_calls).map(|calls| Decimal::from(calls + FURTHER_CALLS));
            let allowed = planned.iter().map(|task| u64::from(task.budget.max_tool_calls) + FURTHER_CALLS);
            match mean(calls) {
                Some(calls) => (per_call * calls * runs, Basis::OthersRuns),
                None => (per_call * Decimal::from(allowed.sum::<u64>()), Basis::Budgets),
            }
        });
        let seconds = own.iter().map(|run| run.seconds).sum::<f64>() / own.len() as f64 * planned.len() as f64;
        ModelForecast {
            model: model.to_owned(),
            runs: planned.len(),
            has_several_attempts: attempts.len() > 1,
            cost: from_own_runs.or(from_ledger),
            time: Duration::try_from_secs_f64(seconds).ok(),
        }
    }

    /// What its own calls cost, or else what those of all models would have at its prices.
    fn cost_per_call(&self, model: &ModelInfo) -> Option<Decimal> {
        let own = self.spend_by_model.iter().find(|(name, _)| *name == model.id);
        if let Some(cost) = own.and_then(|(_, totals)| exact(totals.cost)?.checked_div(totals.calls.into())) {
            return Some(cost);
        }
        let mut all = Totals::default();
        for (_, totals) in &self.spend_by_model {
            all += *totals;
        }
        let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
        let price = model.tariff.as_ref()?.price(today, all.tokens.prompt().checked_div(all.calls)?);
        price.of(all.tokens).checked_div(all.calls.into())
    }
}

fn exact(cost: Cost) -> Option<Decimal> {
    cost.usd().filter(|_| matches!(cost, Cost::Exact(_)))
}

fn mean(values: impl Iterator<Item = Decimal>) -> Option<Decimal> {
    let values: Vec<_> = values.collect();
    values.iter().sum::<Decimal>().checked_div(values.len().into())
}

impl Forecast {
    pub(super) fn new<'a>(past: &Past, planned: impl Iterator<Item = Planned<'a>>, jobs: usize) -> Self {
        Self { models: planned.map(|planned| past.forecast(planned)).collect(), jobs }
    }

    /// How many runs would be paid for.
    pub fn runs(&self) -> usize {
        self.models.iter().map(|model| model.runs).sum()
    }
}

impl fmt::Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for ModelForecast { model, runs, cost, has_several_attempts, .. } in &self.models {
            let attempts = if *has_several_attempts { " with every attempt made" } else { "" };
            let cost = cost.map(|(usd, basis)| (Cost::Exact(usd), basis));
            let estimate = match cost {
                Some((cost, Basis::OwnRuns)) => format!("~{cost}, from its earlier runs of these tasks"),
                Some((cost, Basis::OthersRuns)) => {
                    format!("~{cost}{attempts}, from the ledger's calls and other models' runs")
                }
                Some((cost, Basis::Budgets)) => {
                    format!("~{cost}{attempts} if each run uses all its calls, from the ledger")
                }
                None => "unknown, since it has no price or the ledger has no calls; --max-cost sets a cap".to_owned(),
            };
            writeln!(f, "forecast for {model}, {runs} run{}: {estimate}", if *runs == 1 { "" } else { "s" })?;
        }
        let time = self.models.iter().try_fold(Duration::ZERO, |sum, model| sum.checked_add(model.time?));
        match time.map(|time| time.as_secs_f64() / self.jobs.min(self.runs()).max(1) as f64) {
            Some(seconds) if seconds < 90.0 => write!(f, "forecast of time: ~{} s, and the grading", seconds.ceil()),
            Some(seconds) => write!(f, "forecast of time: ~{:.0} min, and the grading", seconds / 60.0),
            None => f.write_str("forecast of time: unknown, until each model has run some of these tasks"),
        }
    }
}

#[cfg(test)]
mod tests {
    use zizou_agent::ScriptedModel;
    use zizou_agent::ledger::{Call, Price, Stage, Tariff, Tokens};
    use zizou_agent::providers::Model;

    use super::*;

    #[test]
    fn each_model_gets_the_best_estimate_that_the_past_allows() {
        let dollars = |text: &str| Cost::Exact(text.parse().unwrap());
        let earlier = Run { cost: dollars("0.5"), seconds: 60.0, tool_calls: Some(8), ..Run::new("known", "a", 1) };
        let mut totals = Totals::default();
        totals.add(&Call::new(Stage::Build, "b", Tokens::new(1_000, 100), dollars("0.01")));
        let past = Past { runs: vec![earlier], spend_by_model: vec![("b".to_owned(), totals)] };

        let known = Task::named("known");
        let fresh = Task::named("fresh");
        let priced = Some(Tariff::flat(Price::new(10.into(), 100.into())));
        let models = [("a", None), ("b", None), ("c", None), ("priced", priced)].map(|(id, tariff)| {
            let mut info = ScriptedModel::new().info().clone();
            info.id = id.to_owned();
            info.tariff = tariff;
            info
        });
        let planned = |name: &'static str, task, runs| Planned {
            name,
            attempts: name.split(" → ").filter_map(|id| models.iter().find(|model| model.id == id)).collect(),
            tasks: vec![task; runs],
        };
        let cost =
            |name, task| past.forecast(planned(name, task, 2)).cost.map(|(usd, basis)| (Cost::Exact(usd), basis));
        assert_eq!(cost("a", &known), Some((dollars("1"), Basis::OwnRuns)));
        assert_eq!(cost("b", &known), Some((dollars("0.2"), Basis::OthersRuns)));
        assert_eq!(cost("b", &fresh), Some((dollars("0.84"), Basis::Budgets)));
        assert_eq!(cost("b → b", &known), Some((dollars("0.4"), Basis::OthersRuns)));
        assert_eq!(cost("priced", &known), Some((dollars("0.4"), Basis::OthersRuns)));
        assert_eq!([cost("c", &known), cost("b → c", &known)], [None; 2]);

        let forecast = |name| Forecast::new(&past, [planned(name, &known, 8)].into_iter(), 4).to_string();
        assert!(forecast("a").ends_with("~2 min, and the grading"), "{}", forecast("a"));
        assert!(forecast("b").contains("time: unknown"), "{}", forecast("b"));
    }
}
