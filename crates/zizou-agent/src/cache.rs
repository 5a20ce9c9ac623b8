//! Watching what a conversation's requests cost beyond their tokens: missed caches, and the prices of long prompts.

use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use zizou_ledger::{Tokens, compact_count};
use zizou_providers::{ModelInfo, Request};

use crate::event::{Event, MissCause};

/// Some providers cache no shorter prompt.
const MIN_CACHED_TOKENS: u64 = 4_096;
/// The shortest time for which the providers keep a cache.
const CACHE_LIFE: SignedDuration = SignedDuration::from_mins(5);
/// The user is warned when a prompt reaches this share of the size at which the price rises.
const WARNING_PERCENT: u64 = 90;

/// What is remembered of a conversation's last request.
#[derive(Clone, Default)]
pub(crate) struct CacheWatch {
    last: Option<Sent>,
    was_rewritten: bool,
}

/// A request that has been answered.
#[derive(Clone)]
pub(crate) struct Sent {
    at: Timestamp,
    model: String,
    /// A hash of all that comes before the messages.
    preamble: u64,
    tokens: Tokens,
}

/// The date that prices go by.
pub(crate) fn billing_date(at: Timestamp) -> Date {
    TimeZone::UTC.to_datetime(at).date()
}

impl Sent {
    pub(crate) fn new(request: &Request<'_>, model: &ModelInfo, tokens: Tokens) -> Self {
        let mut preamble = DefaultHasher::new();
        request.system.hash(&mut preamble);
        request.tools.iter().for_each(|tool| (&tool.name, &tool.description).hash(&mut preamble));
        Self { at: Timestamp::now(), model: model.id.clone(), preamble: preamble.finish(), tokens }
    }
}

impl CacheWatch {
    pub(crate) fn note_rewrite(&mut self) {
        self.was_rewritten = true;
    }

    /// Remembers `sent`, and returns what the user should know of its cost.
    pub(crate) fn observe(&mut self, sent: Sent, model: &ModelInfo) -> Vec<Event> {
        let news = [self.miss(&sent, model), self.price_warning(&sent, model)];
        *self = Self { last: Some(sent), was_rewritten: false };
        news.into_iter().flatten().collect()
    }

    fn miss(&self, sent: &Sent, model: &ModelInfo) -> Option<Event> {
        let last = self.last.as_ref()?;
        let price = model.tariff.as_ref()?.price(billing_date(sent.at), sent.tokens.prompt());
        price.cache_read.filter(|rate| *rate < price.input)?;
        let sent_before = last.tokens.prompt().min(sent.tokens.prompt());
        let tokens = sent_before.saturating_sub(sent.tokens.cache_read);
        if sent_before < MIN_CACHED_TOKENS || tokens < sent_before / 2 {
            return None;
        }
        let cause = if last.model != sent.model {
            MissCause::OtherModel
        } else if last.preamble != sent.preamble {
            MissCause::OtherInstructions
        } else if self.was_rewritten {
            MissCause::Shortened
        } else if sent.at.duration_since(last.at) > CACHE_LIFE {
            MissCause::Expired
        } else {
            MissCause::Provider
        };
        Some(Event::CacheMissed { tokens, cause })
    }

    fn price_warning(&self, sent: &Sent, model: &ModelInfo) -> Option<Event> {
        let threshold = model.tariff.as_ref()?.long_context_threshold(billing_date(sent.at))?;
        let is_near = |sent: &Sent| sent.model == model.id && sent.tokens.prompt() >= threshold / 100 * WARNING_PERCENT;
        if !is_near(sent) || self.last.as_ref().is_some_and(is_near) {
            return None;
        }
        let [size, threshold] = [sent.tokens.prompt(), threshold].map(compact_count);
        let text = format!(
            "the conversation has {size} tokens, and {} charges more above {threshold}; /compact shortens it",
            model.id
        );
        Some(Event::Notice { text })
    }
}

#[cfg(test)]
mod tests {
    use zizou_ledger::{Price, Tariff};

    use super::*;

    fn model() -> ModelInfo {
        let mut price = Price::new(10.into(), 50.into());
        price.cache_read = Some(1.into());
        let mut model = ModelInfo::new("a:b");
        model.tariff = Some(Tariff::flat(price).except(None, Some(200_000), Price::new(20.into(), 75.into())));
        model
    }

    fn sent(fresh: u64, cached: u64) -> Sent {
        let tokens = Tokens::new(fresh, 0).with_cache_read(cached);
        Sent { at: Timestamp::UNIX_EPOCH, model: "a:b".to_owned(), preamble: 0, tokens }
    }

    #[test]
    fn a_miss_is_put_down_to_what_changed() {
        let cold = || sent(11_000, 0);
        for (next, was_rewritten, cause) in [
            (sent(1_000, 10_000), false, None),
            (Sent { model: "c:d".to_owned(), ..cold() }, true, Some(MissCause::OtherModel)),
            (Sent { preamble: 1, ..cold() }, false, Some(MissCause::OtherInstructions)),
            (cold(), true, Some(MissCause::Shortened)),
            (Sent { at: Timestamp::from_second(400).unwrap(), ..cold() }, false, Some(MissCause::Expired)),
            (cold(), false, Some(MissCause::Provider)),
        ] {
            let mut watch = CacheWatch { last: Some(sent(10_000, 0)), was_rewritten };
            let expected = Vec::from_iter(cause.map(|cause| Event::CacheMissed { tokens: 10_000, cause }));
            assert_eq!(watch.observe(next, &model()), expected);
        }
    }

    #[test]
    fn the_dearer_tier_is_announced_once_before_it_begins() {
        let mut watch = CacheWatch::default();
        let warnings = [170_000, 185_000, 190_000].map(|size| watch.observe(sent(0, size), &model()).len());
        assert_eq!(warnings, [0, 1, 0]);
    }
}
