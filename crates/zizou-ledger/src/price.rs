//! Rates per million tokens, and which of a model's rates apply to a call.

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::Tokens;

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Price {
    /// Fresh input.
    #[serde(deserialize_with = "rate")]
    pub input: Decimal,
    /// Output, reasoning included.
    #[serde(deserialize_with = "rate")]
    pub output: Decimal,
    /// Input read from the provider's cache; the input rate where absent.
    #[serde(default, deserialize_with = "optional_rate", skip_serializing_if = "Option::is_none")]
    pub cache_read: Option<Decimal>,
    /// Input written to the provider's cache; the input rate where absent.
    #[serde(default, deserialize_with = "optional_rate", skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<Decimal>,
}

impl Price {
    /// A price with no separate cache rates.
    pub fn new(input: Decimal, output: Decimal) -> Self {
        Self { input, output, cache_read: None, cache_write: None }
    }

    /// What these tokens cost, in dollars.
    pub fn of(&self, tokens: Tokens) -> Decimal {
        let buckets = [
            (tokens.input, self.input),
            (tokens.cache_read, self.cache_read.unwrap_or(self.input)),
            (tokens.cache_write, self.cache_write.unwrap_or(self.input)),
            (tokens.output, self.output),
        ];
        let per_million = buckets
            .into_iter()
            .map(|(count, rate)| Decimal::from(count).saturating_mul(rate))
            .fold(Decimal::ZERO, Decimal::saturating_add);
        per_million / Decimal::from(1_000_000)
    }

    fn is_free(&self) -> bool {
        self.of(Tokens { input: 1, cache_read: 1, cache_write: 1, output: 1 }).is_zero()
    }
}

fn rate<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Decimal, D::Error> {
    let rate = <Decimal as Deserialize>::deserialize(deserializer)?;
    if rate < Decimal::ZERO { Err(de::Error::custom("a price cannot be negative")) } else { Ok(rate) }
}

fn optional_rate<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Decimal>, D::Error> {
    rate(deserializer).map(Some)
}

/// All of one model's prices: its usual one, and those for long prompts or later dates.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tariff {
    usual: Price,
    exceptions: Vec<Exception>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Exception {
    from: Option<Date>,
    over: Option<u64>,
    price: Price,
}

impl Tariff {
    /// One price for every call.
    pub fn flat(usual: Price) -> Self {
        Self { usual, exceptions: Vec::new() }
    }

    /// Adds a price for whole calls made on or after `from` whose prompt exceeds `over` tokens.
    ///
    /// Where several fit a call, the latest date wins, then the largest size.
    #[must_use]
    pub fn except(mut self, from: Option<Date>, over: Option<u64>, price: Price) -> Self {
        self.exceptions.push(Exception { from, over, price });
        self
    }

    /// The price of a call made on `date` with a prompt of this size, cached tokens included.
    pub fn price(&self, date: Date, prompt_tokens: u64) -> Price {
        self.exceptions
            .iter()
            .filter(|exception| exception.from.is_none_or(|from| date >= from))
            .filter(|exception| exception.over.is_none_or(|over| prompt_tokens > over))
            .max_by_key(|exception| (exception.from, exception.over))
            .map_or(self.usual, |exception| exception.price)
    }

    /// The most tokens that a prompt can have on `date` before a price for long prompts applies, if there is one.
    pub fn long_context_threshold(&self, date: Date) -> Option<u64> {
        let changes_price = |over: &u64| self.price(date, over.saturating_add(1)) != self.price(date, 0);
        self.exceptions.iter().filter_map(|exception| exception.over).filter(changes_price).min()
    }

    /// Whether no call can cost anything.
    pub fn is_free(&self) -> bool {
        self.usual.is_free() && self.exceptions.iter().all(|exception| exception.price.is_free())
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    fn price(input: i64) -> Price {
        Price::new(input.into(), Decimal::ZERO)
    }

    #[test]
    fn cached_tokens_are_charged_once() {
        let price = Price { cache_read: Some(Decimal::ONE), ..price(10) };
        let tokens = Tokens { input: 100, cache_read: 900, ..Tokens::default() };
        assert_eq!(price.of(tokens), Decimal::new(19, 4));
    }

    #[test]
    fn the_prompts_size_and_the_date_choose_the_price() {
        let eve = date(2026, 12, 31);
        let new_year = date(2027, 1, 1);
        let tariff = Tariff::flat(price(1))
            .except(None, Some(100), price(2))
            .except(Some(new_year), None, price(3))
            .except(Some(new_year), Some(100), price(4));
        let chosen =
            [(eve, 100), (eve, 101), (new_year, 100), (new_year, 101)].map(|(day, size)| tariff.price(day, size));
        assert_eq!(chosen, [1, 2, 3, 4].map(price));
    }

    #[test]
    fn only_a_tier_in_force_has_a_threshold() {
        let new_year = date(2027, 1, 1);
        let tariff = Tariff::flat(price(1)).except(None, Some(100), price(2)).except(Some(new_year), None, price(3));
        assert_eq!([date(2026, 12, 31), new_year].map(|day| tariff.long_context_threshold(day)), [Some(100), None]);
    }

    #[test]
    fn a_negative_price_is_refused() {
        let error = serde_json::from_str::<Price>(r#"{"input":"-1","output":"1"}"#).unwrap_err();
        assert!(error.to_string().contains("negative"));
    }
}
