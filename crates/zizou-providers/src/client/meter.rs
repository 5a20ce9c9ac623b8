//! What one attempt cost.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use zizou_ledger::{Call, Cost, Decimal, Ledger, Stage, Tokens};

use crate::progress::Observer;
use crate::{Delta, ModelError, ModelInfo, Progress, Reply};

/// Records one attempt when it is dropped, so that an error or a cancelled call cannot skip it.
pub(super) struct Meter<'a, 'o> {
    ledger: &'a Ledger,
    info: &'a ModelInfo,
    stage: Stage,
    observe: &'a mut Observer<'o>,
    bill: Bill,
}

#[derive(Clone, Copy)]
enum Bill {
    /// The provider never began to answer.
    Nothing,
    /// It began, and may have reported some usage.
    Part(Option<Tokens>),
    /// It finished, and may have reported usage and a charge.
    Whole(Option<Tokens>, Option<Decimal>),
}

impl<'a, 'o> Meter<'a, 'o> {
    pub(super) fn new(ledger: &'a Ledger, info: &'a ModelInfo, stage: Stage, observe: &'a mut Observer<'o>) -> Self {
        Self { ledger, info, stage, observe, bill: Bill::Nothing }
    }

    pub(super) fn complete(&mut self, reply: &Reply) {
        self.bill = Bill::Whole(reply.tokens, reply.reported_cost);
    }

    pub(super) fn fail(&mut self, error: &ModelError) {
        if let (true, Bill::Part(tokens)) = (error.is_unbilled, self.bill) {
            self.bill = Bill::Whole(tokens, Some(Decimal::ZERO));
        }
    }

    pub(super) fn see(&mut self, delta: Delta<'_>) {
        match (delta, self.bill) {
            (Delta::Usage(tokens), _) => self.bill = Bill::Part(Some(tokens)),
            (Delta::Text(_) | Delta::Reasoning(_) | Delta::Call | Delta::Draft { .. }, Bill::Nothing) => {
                self.bill = Bill::Part(None)
            }
            _ => {}
        }
        (self.observe)(Progress::Delta(delta));
    }

    pub(super) fn cost(&self) -> Cost {
        let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
        match (self.bill, &self.info.tariff) {
            (Bill::Whole(_, Some(reported)), _) => Cost::Exact(reported),
            (_, Some(tariff)) if tariff.is_free() => Cost::FREE,
            (Bill::Whole(Some(tokens), _), Some(tariff)) => {
                Cost::Exact(tariff.price(today, tokens.prompt()).of(tokens))
            }
            (Bill::Part(Some(tokens)), Some(tariff)) => Cost::Floor(tariff.price(today, tokens.prompt()).of(tokens)),
            _ => Cost::Unknown,
        }
    }
}

impl Drop for Meter<'_, '_> {
    fn drop(&mut self) {
        let (Bill::Part(tokens) | Bill::Whole(tokens, _)) = self.bill else { return };
        let call = Call::new(self.stage, &self.info.id, tokens.unwrap_or_default(), self.cost());
        if let Err(error) = self.ledger.record(&call) {
            (self.observe)(Progress::Delta(Delta::Warning(&error.to_string())));
        }
        (self.observe)(Progress::Recorded(&call));
    }
}
