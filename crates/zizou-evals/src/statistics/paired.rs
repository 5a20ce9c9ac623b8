//! One contestant against another on the same tasks. A difference is a task's pass rate less the other's.

use super::mean;

const RESAMPLES: u32 = 1_000;
const BISECTIONS: u32 = 50;
/// Past this, "more tasks" is no advice that anyone could follow.
const MOST_TASKS: u32 = 100_000;

/// The shares of some tasks that were gained and lost.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Paired {
    gained: f64,
    lost: f64,
    tasks: f64,
}

impl Paired {
    /// With repeats, a task counts as partly gained or lost. That overstates the variance, which is the safe side.
    pub(crate) fn of(differences: &[f64]) -> Self {
        let share = |sign: f64| mean(differences.iter().map(|difference| (sign * difference).max(0.0))).unwrap_or(0.0);
        Self { gained: share(1.0), lost: share(-1.0), tasks: differences.len() as f64 }
    }

    pub(crate) fn difference(self) -> f64 {
        self.gained - self.lost
    }

    /// Tango's score interval (1998), widened so that the intervals of `family` comparisons all hold at 95%.
    pub(crate) fn interval(self, family: usize) -> [f64; 2] {
        let z = critical_z(family);
        [-1.0, 1.0].map(|mut outside: f64| {
            let mut inside = self.difference();
            for _ in 0..BISECTIONS {
                let middle = f64::midpoint(inside, outside);
                if self.score(middle).abs() > z { outside = middle } else { inside = middle }
            }
            inside
        })
    }

    /// How many standard errors the difference is from `supposed`, if that were the true one.
    fn score(self, supposed: f64) -> f64 {
        let linear = (2.0 - self.difference()) * supposed - self.gained - self.lost;
        let constant = -self.lost * supposed * (1.0 - supposed);
        let likeliest_lost = ((linear * linear - 8.0 * constant).max(0.0).sqrt() - linear) / 4.0;
        let variance = (2.0 * likeliest_lost + supposed * (1.0 - supposed)) / self.tasks;
        (self.difference() - supposed) / variance.sqrt()
    }

    /// How many tasks that went as these did would show that less than `margin` is lost.
    pub(crate) fn tasks_to_prove(self, margin: f64, family: usize) -> Option<u32> {
        let z = critical_z(family);
        // The score grows with the root of the number of tasks.
        let score_of_one = Self { tasks: 1.0, ..self }.score(-margin);
        let tasks = (z / score_of_one).powi(2).ceil();
        (score_of_one > 0.0 && tasks <= f64::from(MOST_TASKS)).then_some(tasks as u32)
    }
}

/// The share of resamples of the tasks in which at most `margin` is lost.
pub(crate) fn share_within(differences: &[f64], margin: f64) -> f64 {
    let mut random = fastrand::Rng::with_seed(0);
    let least = -margin * differences.len() as f64 - super::ROUNDING;
    let mut resampled_sum = || differences.iter().map(|_| differences[random.usize(..differences.len())]).sum::<f64>();
    (0..RESAMPLES).filter(|_| resampled_sum() >= least).count() as f64 / f64::from(RESAMPLES)
}

/// The z-score at which `family` two-sided intervals all hold at 95%, by Bonferroni's correction.
fn critical_z(family: usize) -> f64 {
    normal_quantile(0.025 / family.max(1) as f64)
}

/// The point of the normal curve with `tail` above it, to within 0.0005 (Abramowitz and Stegun, 26.2.23).
fn normal_quantile(tail: f64) -> f64 {
    let t = (-2.0 * tail.ln()).sqrt();
    let above = 2.515_517 + t * (0.802_853 + t * 0.010_328);
    let below = 1.0 + t * (1.432_788 + t * (0.189_269 + t * 0.001_308));
    t - above / below
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paired(gained: usize, lost: usize, level: usize) -> Paired {
        Paired::of(&[vec![1.0; gained], vec![-1.0; lost], vec![0.0; level]].concat())
    }

    #[test]
    fn published_values_come_out() {
        assert!((normal_quantile(0.025) - 1.96).abs() < 1e-3 && (normal_quantile(0.001) - 3.09).abs() < 1e-3);
        // Fagerland, Lydersen and Laake (2014), on airway responsiveness in 21 children.
        let [low, high] = paired(1, 7, 13).interval(1);
        assert!((low + 0.517).abs() < 1e-3 && (high + 0.026).abs() < 1e-3, "{low} to {high}");
    }

    #[test]
    fn the_tasks_to_prove_are_the_fewest_whose_interval_clears_the_margin() {
        assert_eq!(paired(0, 0, 20).tasks_to_prove(0.02, 1), Some(189));
        assert!(paired(0, 0, 189).interval(1)[0] > -0.02 && paired(0, 0, 188).interval(1)[0] < -0.02);
        assert_eq!(paired(0, 1, 19).tasks_to_prove(0.02, 1), None);
        assert_eq!(paired(0, 0, 20).tasks_to_prove(0.0, 1), None);
    }
}
