//! Shards, put back together.

use std::collections::BTreeSet;

use super::Report;
use crate::EvalError;

impl Report {
    /// The report that one machine would have made. Every shard of one suite must be given, once.
    pub fn merge(shards: Vec<Self>) -> Result<Self, EvalError> {
        let refuse = |problem: String| Err(EvalError::Unfit(problem));
        let Some(first) = shards.first().cloned() else { return refuse("give the reports to merge".to_owned()) };
        let models = |report: &Self| report.models.iter().map(|row| row.model.clone()).collect::<BTreeSet<_>>();
        let count = first.shard.map(|shard| shard.of);
        let mut merged =
            Self { shard: None, tuning: None, runs: Vec::new(), project_changes: Vec::new(), ..first.clone() };

        let mut seen = BTreeSet::new();
        for report in shards {
            let Some(shard) = report.shard else {
                return refuse("a report is not a shard; make each with --shard I/N".to_owned());
            };
            let differences = [
                (report.tasks != first.tasks, "different tasks"),
                (models(&report) != models(&first), "different models"),
                (report.setups != first.setups, "different reasoning levels, budgets or agent commands"),
                (report.repeat != first.repeat, "different repeats"),
                (Some(shard.of) != count, "different numbers of shards"),
            ];
            if let Some((_, what)) = differences.iter().find(|(differs, _)| *differs) {
                return refuse(format!("the reports are of {what}; run every shard with the same flags and files"));
            }
            if !seen.insert(shard.number) {
                return refuse(format!("shard {shard} is given twice"));
            }
            merged.commit = merged.commit.filter(|_| report.commit == first.commit);
            merged.partial |= report.partial;
            merged.project_changes.extend(report.project_changes);
            merged.runs.extend(report.runs);
        }
        let count = count.unwrap_or_default();
        let missing: Vec<_> =
            (1..=count).filter(|number| !seen.contains(number)).map(|number| format!("{number}/{count}")).collect();
        if !missing.is_empty() {
            return refuse(format!("shard {} is missing; run it, and give its report too", missing.join(", ")));
        }
        merged.summarise();
        Ok(merged)
    }
}
