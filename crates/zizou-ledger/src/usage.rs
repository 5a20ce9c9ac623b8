//! Token counts, single calls and their totals.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

use crate::Cost;

/// Token counts in buckets that do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tokens {
    /// Input that was neither read from a cache nor written to one.
    pub input: u64,
    /// Input read from the provider's cache.
    pub cache_read: u64,
    /// Input written to the provider's cache.
    pub cache_write: u64,
    /// Output, reasoning included.
    pub output: u64,
}

impl Tokens {
    /// So much fresh input and output, and nothing cached.
    pub fn new(input: u64, output: u64) -> Self {
        Self { input, output, ..Self::default() }
    }

    /// Sets the input that was read from a cache.
    #[must_use]
    pub fn with_cache_read(self, cache_read: u64) -> Self {
        Self { cache_read, ..self }
    }

    /// Sets the input that was written to a cache.
    #[must_use]
    pub fn with_cache_write(self, cache_write: u64) -> Self {
        Self { cache_write, ..self }
    }

    /// The whole prompt, cached or not.
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// The prompt and the output together.
    pub fn total(&self) -> u64 {
        self.prompt().saturating_add(self.output)
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.output = self.output.saturating_add(other.output);
    }
}

/// A count as people read it: `480`, `31.2k`, `128k`, `1.05M`.
pub fn compact_count(count: u64) -> String {
    let (number, unit) = match count {
        0..1_000 => return count.to_string(),
        1_000..99_950 => return format!("{:.1}k", count as f64 / 1e3),
        99_950..999_500 => (format!("{:.0}", count as f64 / 1e3), 'k'),
        _ => (((count as f64 / 1e4).round() / 100.0).to_string(), 'M'),
    };
    format!("{number}{unit}")
}

/// What a model call was for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Stage {
    /// Choosing how to handle a prompt.
    Route,
    /// Clarifying and planning.
    Plan,
    /// Doing the work, or answering.
    Build,
    /// Judging a step's diff.
    Verify,
    /// Summarising old turns.
    Compact,
}

impl Stage {
    /// The stage's name in JSON and in the `x-zizou-stage` header.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// One model call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// When it ended.
    pub at: Timestamp,
    /// What it was for.
    pub stage: Stage,
    /// The model, as `provider:model`.
    pub model: String,
    /// The tokens that the provider reported.
    #[serde(flatten)]
    pub tokens: Tokens,
    /// What it cost.
    pub cost: Cost,
}

impl Call {
    /// A call that has just ended.
    pub fn new(stage: Stage, model: impl Into<String>, tokens: Tokens, cost: Cost) -> Self {
        Self { at: Timestamp::now(), stage, model: model.into(), tokens, cost }
    }
}

/// The sum of some calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Totals {
    /// How many calls were made.
    pub calls: u64,
    /// Their tokens.
    #[serde(flatten)]
    pub tokens: Tokens,
    /// Their cost.
    pub cost: Cost,
}

impl Totals {
    /// Counts one more call.
    pub fn add(&mut self, call: &Call) {
        *self += Self { calls: 1, tokens: call.tokens, cost: call.cost };
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        // The $0 of no calls is not a priced call: it must not turn `unknown` into a floor.
        self.cost = match (self.calls, other.calls) {
            (_, 0) => self.cost,
            (0, _) => other.cost,
            _ => self.cost.plus(other.cost),
        };
        self.calls += other.calls;
        self.tokens += other.tokens;
    }
}

/// The sum of some calls, and its split by stage.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// How many calls were made.
    pub calls: u64,
    /// Their tokens.
    #[serde(flatten)]
    pub tokens: Tokens,
    /// Their cost.
    pub cost: Cost,
    /// Each stage that made a call.
    pub stages: BTreeMap<Stage, Totals>,
}

impl Usage {
    /// Counts one more call.
    pub fn add(&mut self, call: &Call) {
        let mut total = self.total();
        total.add(call);
        Totals { calls: self.calls, tokens: self.tokens, cost: self.cost } = total;
        self.stages.entry(call.stage).or_default().add(call);
    }

    /// All stages together.
    pub fn total(&self) -> Totals {
        Totals { calls: self.calls, tokens: self.tokens, cost: self.cost }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unpriced_calls_total_to_unknown() {
        let mut usage = Usage::default();
        usage.add(&Call::new(Stage::Build, "a:b", Tokens::default(), Cost::Unknown));
        assert_eq!(usage.cost, Cost::Unknown);

        usage.add(&Call::new(Stage::Verify, "a:c", Tokens::default(), Cost::Exact(2.into())));
        assert_eq!(usage.cost, Cost::Floor(2.into()));
        assert_eq!(usage.stages[&Stage::Verify].cost, Cost::Exact(2.into()));
    }

    #[test]
    fn counts_are_shortened() {
        let shown = [480, 31_240, 128_000, 999_900, 1_050_000].map(compact_count);
        assert_eq!(shown, ["480", "31.2k", "128k", "1M", "1.05M"]);
    }
}
