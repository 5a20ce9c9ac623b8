//! What each ladder would have come to, from the runs of its models alone.

use std::collections::BTreeMap;

use zizou_agent::ledger::Cost;

use super::Choice;
use crate::report::Run;
use crate::statistics::{self, Tally};

/// The graded runs of one task and repeat, one for each model.
pub(super) type Round<'r> = Vec<&'r Run>;

/// A choice, with its results on each task in the order of their ids.
pub(super) struct Replayed {
    pub(super) choice: Choice,
    tallies: Vec<Tally>,
}

/// The rounds in which every one of `models` was graded. Only on those can they be compared.
pub(super) fn rounds<'r>(models: &[&str], runs: &'r [Run]) -> Vec<Round<'r>> {
    let mut graded: BTreeMap<_, Vec<&Run>> = BTreeMap::new();
    for run in runs.iter().filter(|run| !run.lost) {
        graded.entry((&run.task, run.repeat)).or_default().push(run);
    }
    let in_order = |runs: Vec<&'r Run>| {
        models.iter().map(|model| runs.iter().copied().find(|run| run.model == *model)).collect::<Option<Round<'r>>>()
    };
    graded.into_values().filter_map(in_order).collect()
}

/// Every model alone, and every ladder of them from cheap to dear.
pub(super) fn every_choice(rounds: &[Round<'_>]) -> Vec<Replayed> {
    let count = rounds.first().map_or(0, Vec::len);
    let mut by_price: Vec<_> = (0..count).collect();
    by_price.sort_by_cached_key(|model| {
        let alone = replay(&[*model], rounds).choice;
        // Of two models that cost the same, such as free ones, the weaker goes first.
        (alone.price(), (alone.pass_rate * 1e9) as u64)
    });
    let rungs_in = |subset: usize| -> Vec<_> {
        by_price.iter().enumerate().filter(|(place, _)| subset >> place & 1 == 1).map(|(_, model)| *model).collect()
    };
    (1..1 << count).map(|subset| replay(&rungs_in(subset), rounds)).collect()
}

/// `rungs` are places in a round.
fn replay(rungs: &[usize], rounds: &[Round<'_>]) -> Replayed {
    let mut tallies: BTreeMap<&str, Tally> = BTreeMap::new();
    let mut costs = Vec::new();
    let mut wrong = 0_u32;
    let mut caught = 0_u32;
    for round in rounds {
        for (rung, run) in rungs.iter().map(|model| round[*model]).enumerate() {
            let is_top = rung + 1 == rungs.len();
            let handover = run.cost_to_handover.filter(|_| !is_top);
            costs.push(handover.unwrap_or(run.cost));
            if !is_top && !run.passed {
                wrong += 1;
                caught += u32::from(handover.is_some());
            }
            if handover.is_none() {
                let tally = tallies.entry(&run.task).or_default();
                tally.runs += 1;
                tally.passed += u32::from(run.passed);
                break;
            }
        }
    }

    let tallies: Vec<_> = tallies.into_values().collect();
    let spend = costs.into_iter().reduce(Cost::plus);
    let choice = Choice {
        models: rounds.iter().take(1).flat_map(|round| rungs.iter().map(|model| round[*model].model.clone())).collect(),
        pass_rate: statistics::pass_rate(&tallies).unwrap_or(0.0),
        interval: statistics::interval(&tallies).unwrap_or([0.0, 1.0]),
        cost_per_task: spend.and_then(|spend| spend.per(rounds.len())).unwrap_or(Cost::Unknown),
        catch_rate: (wrong > 0).then(|| f64::from(caught) / f64::from(wrong)),
        ..Choice::default()
    };
    Replayed { choice, tallies }
}

impl Replayed {
    /// For each task, its own pass rate less that of `other`.
    pub(super) fn differences(&self, other: &Self) -> Vec<f64> {
        self.tallies.iter().zip(&other.tallies).map(|(own, other)| own.rate() - other.rate()).collect()
    }
}
