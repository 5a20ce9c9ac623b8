//! The session's figures.

use zizou_agent::Event;
use zizou_agent::host::Bill;
use zizou_agent::ledger::Stage;

#[derive(Debug, Default)]
pub(crate) struct Meter {
    pub(crate) bill: Bill,
    pub(crate) context: Filled,
}

/// How many tokens the conversation takes of the model's window.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Filled {
    Counted(u64),
    Estimated(u64),
    /// The provider reported no usage.
    Unknown,
}

impl Default for Filled {
    fn default() -> Self {
        Self::Counted(0)
    }
}

impl Meter {
    pub(crate) fn record(&mut self, event: &Event) {
        self.bill.record(event);
        match event {
            Event::Usage { call, .. } if matches!(call.stage, Stage::Build | Stage::Plan) => {
                let tokens = call.tokens.total();
                self.context = if tokens == 0 { Filled::Unknown } else { Filled::Counted(tokens) };
            }
            Event::Compacted { after, .. } => self.context = Filled::Estimated(*after),
            _ => {}
        }
    }
}
