//! The figures that a front end shows while a session goes on.

use std::io;

use zizou_ledger::Stage;

use super::Bill;
use crate::event::Event;
use crate::session::Session;

/// What a front end shows of a session that it has just opened or rewound.
#[derive(Clone, Debug, Default)]
pub struct Past {
    /// The conversation as it now stands.
    pub events: Vec<Event>,
    /// Its figures. The bill includes the turns that were rewound.
    pub meter: Meter,
}

impl Past {
    /// Reads it from the session's file.
    pub fn of(session: &Session) -> io::Result<Self> {
        let log = &session.services.log;
        let events = log.with_file(|file| file.transcript())?;
        let mut meter = Meter::default();
        events.iter().for_each(|event| meter.record(event));
        meter.bill = Bill::default();
        log.with_file(|file| file.all_events())?.iter().for_each(|event| meter.bill.record(event));
        Ok(Self { events, meter })
    }
}

/// A fold of a session's events.
#[derive(Clone, Debug, Default)]
pub struct Meter {
    /// What it has spent.
    pub bill: Bill,
    /// How long its conversation is.
    pub context: Filled,
}

/// How many tokens the conversation takes of the model's window.
#[derive(Clone, Copy, Debug)]
pub enum Filled {
    /// As the provider last reported.
    Counted(u64),
    /// After a summary, and before the next call.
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
    /// Counts whatever the event says of spend or length.
    pub fn record(&mut self, event: &Event) {
        self.bill.record(event);
        match event {
            Event::Usage { call, task: None } if matches!(call.stage, Stage::Build | Stage::Plan) => {
                let tokens = call.tokens.total();
                self.context = if tokens == 0 { Filled::Unknown } else { Filled::Counted(tokens) };
            }
            Event::Compacted { after, .. } => self.context = Filled::Estimated(*after),
            _ => {}
        }
    }
}
