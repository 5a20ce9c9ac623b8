//! Running totals and the spend cap.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rust_decimal::Decimal;

use crate::{Call, Cost, History, HistoryError, Usage};

/// Totals calls as they are made. Clones share their totals.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    usage: Arc<Mutex<Usage>>,
    cap: Option<Decimal>,
    history: Option<(History, PathBuf)>,
}

/// The spend cap forbids another call.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the spend cap of ${cap} is reached ({spent} spent); raise --max-cost to go on")]
#[non_exhaustive]
pub struct CapReached {
    /// The cap, in dollars.
    pub cap: Decimal,
    /// What has been spent.
    pub spent: Cost,
}

impl Ledger {
    /// An empty ledger with no cap and no history.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops calls once this many dollars are spent.
    #[must_use]
    pub fn with_cap(self, cap: Option<Decimal>) -> Self {
        Self { cap, ..self }
    }

    /// Copies every call to `history`, as spend on `project`.
    #[must_use]
    pub fn with_history(self, history: History, project: impl Into<PathBuf>) -> Self {
        Self { history: Some((history, project.into())), ..self }
    }

    /// The cap, in dollars.
    pub fn cap(&self) -> Option<Decimal> {
        self.cap
    }

    /// Whether another call may be made.
    pub fn check_cap(&self) -> Result<(), CapReached> {
        let Some(cap) = self.cap else { return Ok(()) };
        let spent = self.usage().cost;
        if spent.usd().is_some_and(|usd| usd >= cap) { Err(CapReached { cap, spent }) } else { Ok(()) }
    }

    /// Counts a call. It counts even if writing the history fails.
    pub fn record(&self, call: &Call) -> Result<(), HistoryError> {
        self.usage.lock().add(call);
        match &self.history {
            Some((history, project)) => history.append(project, call),
            None => Ok(()),
        }
    }

    /// The totals so far.
    pub fn usage(&self) -> Usage {
        self.usage.lock().clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Stage, Tokens};

    #[test]
    fn clones_spend_against_one_cap() {
        let ledger = Ledger::new().with_cap(Some(2.into()));
        let call = Call::new(Stage::Build, "a:b", Tokens::default(), Cost::Exact(1.into()));
        ledger.clone().record(&call).unwrap();
        assert!(ledger.check_cap().is_ok());
        ledger.clone().record(&call).unwrap();
        assert_eq!(ledger.check_cap().unwrap_err().spent, Cost::Exact(2.into()));
    }
}
