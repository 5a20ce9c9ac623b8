//! The session's figures.

use zizou_agent::Event;
use zizou_agent::ledger::{Stage, Usage, compact_count};

#[derive(Debug, Default)]
pub(crate) struct Meter {
    pub(crate) usage: Usage,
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
        match event {
            Event::Usage { call, .. } => {
                self.usage.add(call);
                if matches!(call.stage, Stage::Build | Stage::Plan) {
                    let tokens = call.tokens.total();
                    self.context = if tokens == 0 { Filled::Unknown } else { Filled::Counted(tokens) };
                }
            }
            Event::Compacted { after, .. } => self.context = Filled::Estimated(*after),
            _ => {}
        }
    }

    /// A Markdown table by stage.
    pub(crate) fn table(&self) -> String {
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
