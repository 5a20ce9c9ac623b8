//! Drops old tool output from the conversation whenever that is cheaper than keeping it.
//!
//! Keeping output costs its cached rate in every request. Dropping it costs a new cache of all that follows it, once.
//! Nobody knows how many requests are to come, so the output goes when keeping it has cost as much as dropping it
//! would. That never costs more than twice the better choice.

use async_trait::async_trait;
use jiff::Timestamp;
use zizou_ledger::{Decimal, Price};
use zizou_providers::{Message, ToolResult, estimate_tokens};
use zizou_tools::ToolKind;

use crate::cache::billing_date;
use crate::dispatch::{Advice, Hook, HookContext};
use crate::event::Event;
use crate::log::{is_worth_dropping, rounds_newest_first};

/// The output of this many rounds always stays.
const RECENT_ROUNDS: usize = 8;
/// Dropping fewer tokens than this is not worth the risk that the model has to ask for them again.
const MIN_TOKENS: u64 = 20_000;
/// The output of these tools always stays: a subagent's answer is costly to get again, and a skill holds instructions.
const KEPT: [ToolKind; 2] = [ToolKind::Subagent, ToolKind::Skill];

pub(crate) struct DropOldOutput;

/// The old output of a conversation.
#[derive(Default)]
struct OldOutput {
    /// The position after the last message that holds any.
    end: usize,
    /// The calls before that whose output must stay.
    spared: Vec<String>,
    tokens: u64,
    /// Its tokens, times the requests that have carried them since they became old.
    carried_tokens: u64,
    /// What would have to be cached again without it.
    rewritten_tokens: u64,
}

#[async_trait]
impl Hook for DropOldOutput {
    async fn after_round(&self, context: &mut HookContext<'_>) -> Advice {
        let HookContext { dispatcher, role, attempt } = context;
        let Some(tariff) = role.info().tariff.as_ref().filter(|tariff| !tariff.is_free()) else {
            return Advice::default();
        };
        let before = attempt.thread.estimated_tokens();
        if before < MIN_TOKENS {
            return Advice::default();
        }
        let must_stay =
            |result: &ToolResult| role.tools.find(&result.name).is_some_and(|tool| KEPT.contains(&tool.kind()));
        let old = OldOutput::of(attempt.thread.messages(), must_stay);
        if old.pays(tariff.price(billing_date(Timestamp::now()), before)) {
            attempt.thread.drop_output(old.end, old.spared);
            attempt.seen.clear();
            dispatcher.log.emit(Event::Compacted { before, after: attempt.thread.estimated_tokens() });
        }
        Advice::default()
    }
}

impl OldOutput {
    fn of(messages: &[Message], must_stay: impl Fn(&ToolResult) -> bool) -> Self {
        let rounds = rounds_newest_first(messages);
        let mut old = Self::default();
        let mut start = messages.len();
        for (age, (position, results)) in (1..).zip(rounds.skip(RECENT_ROUNDS)) {
            for result in results.iter().filter(|result| is_worth_dropping(result)) {
                if must_stay(result) {
                    old.spared.push(result.call_id.clone());
                    continue;
                }
                let tokens = estimate_tokens(&result.output);
                old.tokens += tokens;
                old.carried_tokens += tokens * age;
                old.end = old.end.max(position + 1);
                start = position;
            }
        }
        let from_start: u64 = messages[start..].iter().map(Message::estimated_tokens).sum();
        Self { rewritten_tokens: from_start.saturating_sub(old.tokens), ..old }
    }

    fn pays(&self, price: Price) -> bool {
        let cached = price.cache_read.unwrap_or(price.input);
        let cached_anew = price.cache_write.unwrap_or(price.input);
        let keeping = cached.saturating_mul(Decimal::from(self.carried_tokens));
        let dropping = (cached_anew - cached).saturating_mul(Decimal::from(self.rewritten_tokens));
        self.tokens >= MIN_TOKENS && keeping > dropping
    }
}
