//! What a session has spent, as `/cost` shows it.

use zizou_ledger::{Call, Usage, compact_count};

use crate::event::Event;

/// A fold of a session's events.
#[derive(Clone, Debug, Default)]
pub struct Bill {
    usage: Usage,
}

impl Bill {
    /// Counts whatever the event says was spent.
    pub fn record(&mut self, event: &Event) {
        if let Event::Usage { call, .. } = event {
            self.add(call);
        }
    }

    /// Counts a call that is no part of the conversation.
    pub fn add(&mut self, call: &Call) {
        self.usage.add(call);
    }

    /// The totals.
    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    /// A table by stage.
    pub fn to_markdown(&self) -> String {
        let stages = self.usage.stages.iter().map(|(stage, totals)| (stage.name(), totals));
        let total = self.usage.total();
        let rows = stages.chain([("**all**", &total)]).map(|(name, totals)| {
            let [sent, cached, received] =
                [totals.tokens.prompt(), totals.tokens.cache_read, totals.tokens.output].map(compact_count);
            format!("|{name}|{}|{sent}|{cached}|{received}|{}|\n", totals.calls, totals.cost)
        });
        format!("|stage|calls|in|cached|out|cost|\n|-|-:|-:|-:|-:|-:|\n{}", rows.collect::<String>())
    }
}
