//! The arithmetic behind a report. A task is the unit: its repeats are not new evidence about other tasks.

mod paired;

pub(crate) use paired::{Paired, share_within};

/// Equal sums of fractions can differ by this much.
pub(crate) const ROUNDING: f64 = 1e-9;
/// The normal quantile for 95%, two-sided.
const Z: f64 = 1.959_964;
/// With up to this many differences, every assignment of signs is tried.
const MAX_ENUMERATED: usize = 16;
const SAMPLED_FLIPS: u32 = 20_000;

/// One task's graded runs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) passed: u32,
    pub(crate) runs: u32,
}

impl Tally {
    pub(crate) fn rate(self) -> f64 {
        f64::from(self.passed) / f64::from(self.runs)
    }
}

pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0_u32), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// The mean of the tasks' own pass rates.
pub(crate) fn pass_rate(tasks: &[Tally]) -> Option<f64> {
    mean(tasks.iter().map(|task| task.rate()))
}

/// The 95% interval of the pass rate: Wilson's, on the effective sample size.
pub(crate) fn interval(tasks: &[Tally]) -> Option<[f64; 2]> {
    let rate = pass_rate(tasks)?;
    Some(wilson(rate, effective_size(tasks, rate)))
}

fn wilson(rate: f64, size: f64) -> [f64; 2] {
    let pull = Z * Z / size;
    let centre = (rate + pull / 2.0) / (1.0 + pull);
    let half = Z * (rate * (1.0 - rate) / size + pull / (4.0 * size)).sqrt() / (1.0 + pull);
    // Rounding must not put the rate outside its own interval.
    [(centre - half).clamp(0.0, rate), (centre + half).clamp(rate, 1.0)]
}

/// How many independent runs would give the variance seen between tasks. It is shrunk for the doubt in
/// that variance (Korn and Graubard, 1998), and kept between the numbers of tasks and of runs.
fn effective_size(tasks: &[Tally], rate: f64) -> f64 {
    let count = tasks.len() as f64;
    let runs = f64::from(tasks.iter().map(|task| task.runs).sum::<u32>());
    if tasks.len() < 2 || rate <= 0.0 || rate >= 1.0 {
        return count;
    }
    // A few tasks can all behave alike by luck, so the spread is taken with one sure pass and one sure failure added.
    let rates = || tasks.iter().map(|task| task.rate()).chain([0.0, 1.0]);
    let centre = mean(rates()).unwrap_or(rate);
    let variance = rates().map(|rate| (rate - centre).powi(2)).sum::<f64>() / (count + 1.0);
    let size = (count * centre * (1.0 - centre) / variance).min(runs);
    (size * (Z / student_t(count - 1.0)).powi(2)).max(count)
}

/// Student's quantile for 95%, by the Cornish-Fisher expansion.
fn student_t(freedom: f64) -> f64 {
    let terms = [
        (Z.powi(3) + Z) / 4.0,
        (5.0 * Z.powi(5) + 16.0 * Z.powi(3) + 3.0 * Z) / 96.0,
        (3.0 * Z.powi(7) + 19.0 * Z.powi(5) + 17.0 * Z.powi(3) - 15.0 * Z) / 384.0,
    ];
    Z + (1..).zip(terms).map(|(power, term)| term / freedom.powi(power)).sum::<f64>()
}

/// The chance that `k` tries at a task all pass, over the tasks that have `k` runs.
pub(crate) fn pass_all(tasks: &[Tally], k: u32) -> Option<f64> {
    let chance =
        |task: &Tally| (0..k).map(|i| f64::from(task.passed.saturating_sub(i)) / f64::from(task.runs - i)).product();
    mean(tasks.iter().filter(|task| task.runs >= k).map(chance))
}

/// The two-sided p-value of paired differences: how often random signs give a sum as far from zero.
pub(crate) fn sign_flip_test(differences: &[f64]) -> f64 {
    let differences: Vec<_> = differences.iter().copied().filter(|difference| difference.abs() > ROUNDING).collect();
    let seen = differences.iter().sum::<f64>().abs() - ROUNDING;
    let is_as_far = |flips: &mut dyn FnMut(usize) -> bool| {
        differences.iter().enumerate().map(|(i, d)| if flips(i) { -d } else { *d }).sum::<f64>().abs() >= seen
    };
    if differences.len() <= MAX_ENUMERATED {
        let all = 1_u32 << differences.len();
        return (0..all).filter(|signs| is_as_far(&mut |i| signs >> i & 1 == 1)).count() as f64 / f64::from(all);
    }
    let mut random = fastrand::Rng::with_seed(0);
    let as_far = (0..SAMPLED_FLIPS).filter(|_| is_as_far(&mut |_| random.bool())).count();
    (as_far + 1) as f64 / f64::from(SAMPLED_FLIPS + 1)
}

/// Holm's adjustment of some of a family of `family` tests.
pub(crate) fn holm(p_values: &[f64], family: usize) -> Vec<f64> {
    let mut order: Vec<_> = (0..p_values.len()).collect();
    order.sort_by(|a, b| p_values[*a].total_cmp(&p_values[*b]));
    let mut adjusted = vec![0.0; p_values.len()];
    let mut floor = 0.0_f64;
    for (rank, test) in order.into_iter().enumerate() {
        floor = floor.max((family - rank) as f64 * p_values[test]).min(1.0);
        adjusted[test] = floor;
    }
    adjusted
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn assert_close(found: &[f64], expected: &[f64], within: f64) {
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < within), "{found:?} is not {expected:?}");
    }

    fn tally(chance: f64, runs: u32, random: &mut Rng) -> Tally {
        Tally { passed: (0..runs).filter(|_| random.f64() < chance).count() as u32, runs }
    }

    #[test]
    fn published_values_come_out() {
        // Newcombe (1998), table I.
        assert_close(&wilson(81.0 / 263.0, 263.0), &[0.2553, 0.3662], 1e-4);
        assert_close(&wilson(0.0, 20.0), &[0.0, 0.1611], 1e-4);
        assert_close(&[student_t(5.0), student_t(10.0), student_t(30.0)], &[2.571, 2.228, 2.042], 5e-3);
        assert_close(&holm(&[0.01, 0.04, 0.03, 0.005], 4), &[0.03, 0.06, 0.06, 0.02], 1e-12);
        // Darwin's maize, as Fisher tested it: 1,726 of 32,768.
        let maize = [49, -67, 8, 16, 6, 23, 28, 41, 14, 29, 56, 24, 75, 60, -48].map(f64::from);
        assert_close(&[sign_flip_test(&maize)], &[1_726.0 / 32_768.0], 1e-12);
    }

    #[test]
    fn repeats_of_one_task_do_not_narrow_the_interval() {
        assert_eq!(interval(&[Tally { passed: 75, runs: 100 }]), Some(wilson(0.75, 1.0)));
    }

    #[test]
    fn pass_all_draws_without_replacement() {
        assert_eq!(pass_all(&[Tally { passed: 3, runs: 4 }, Tally { passed: 1, runs: 4 }], 2), Some(0.25));
    }

    #[test]
    fn the_interval_covers_the_true_rate() {
        // Each population of tasks, with its mean: all alike, evenly spread, and mostly certain.
        type Chance = fn(f64) -> f64;
        let populations: [(Chance, f64); 3] =
            [(|_| 0.7, 0.7), (|u| u, 0.5), (|u| if u < 0.8 { 0.98 } else { 0.08 }, 0.8)];
        let mut random = Rng::with_seed(1);
        let mut shares = Vec::new();
        for (chance, truth) in populations {
            for (tasks, repeats) in [(3, 10), (11, 1), (11, 3), (11, 10), (40, 5)] {
                let covers = |_: &u32| {
                    let tallies: Vec<_> =
                        (0..tasks).map(|_| tally(chance(random.f64()), repeats, &mut random)).collect();
                    interval(&tallies).is_some_and(|[low, high]| (low..=high).contains(&truth))
                };
                let covered = (0..2_000).filter(covers).count();
                // With few trials, Wilson's coverage swings with the rate: it is 93.5% for 11 at one half.
                assert!(covered >= 1_830, "{covered} of 2000 for {truth}, {tasks} tasks, {repeats} repeats");
                shares.push(covered as f64 / 2_000.0);
            }
        }
        assert!(shares.iter().sum::<f64>() / shares.len() as f64 >= 0.95, "{shares:?}");
    }

    #[test]
    fn equal_models_are_rarely_called_different_and_unequal_ones_mostly() {
        let mut random = Rng::with_seed(2);
        let mut share_called = |handicap: f64| {
            let is_called = |_: &u32| {
                let mut difference = |_| {
                    let chance = 0.5 + random.f64() / 2.0;
                    tally(chance, 3, &mut random).rate() - tally(chance - handicap, 3, &mut random).rate()
                };
                sign_flip_test(&(0..11).map(&mut difference).collect::<Vec<_>>()) < 0.05
            };
            (0..1_000).filter(is_called).count() as f64 / 1e3
        };
        assert!(share_called(0.0) <= 0.05);
        assert!(share_called(0.5) >= 0.8);
    }
}
