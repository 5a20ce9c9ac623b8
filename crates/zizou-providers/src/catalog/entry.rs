//! What is known about one model, from whichever source.

use std::num::NonZeroU64;

use jiff::civil::Date;
use serde::{Deserialize, Deserializer, de};
use zizou_ledger::{Price, Tariff};

use crate::wire::Thinking;
use crate::{Api, Edits, ModelInfo, Profile, Reasoning};

/// One model's facts. Each is optional, so that an overlay can change just one.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Entry {
    pub(crate) context: Option<NonZeroU64>,
    pub(super) max_output: Option<NonZeroU64>,
    pub(super) temperature: Option<bool>,
    pub(super) thinks: Option<bool>,
    /// Takes a budget of thinking tokens where newer models take an effort.
    pub(super) thinking_budget: Option<bool>,
    /// The efforts that it takes, if not all.
    pub(super) efforts: Option<Vec<Reasoning>>,
    pub(super) tools: Option<bool>,
    pub(super) images: Option<bool>,
    pub(super) profile: Option<Profile>,
    pub(super) edits: Option<Edits>,
    /// The format that it speaks, at a provider that has several.
    pub(crate) api: Option<Api>,
    pub(super) price: Option<Price>,
    pub(super) other_prices: Vec<OtherPrice>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OtherPrice {
    #[serde(default, deserialize_with = "date")]
    from: Option<Date>,
    over: Option<u64>,
    price: Price,
}

impl Entry {
    /// This entry, with its gaps filled from `below`.
    pub(crate) fn over(self, below: Self) -> Self {
        // An entry that sets its own price must not inherit the tiers of the price below it.
        let keeps_prices = self.price.is_none() && self.other_prices.is_empty();
        Self {
            context: self.context.or(below.context),
            max_output: self.max_output.or(below.max_output),
            temperature: self.temperature.or(below.temperature),
            thinks: self.thinks.or(below.thinks),
            thinking_budget: self.thinking_budget.or(below.thinking_budget),
            efforts: self.efforts.or(below.efforts),
            tools: self.tools.or(below.tools),
            images: self.images.or(below.images),
            profile: self.profile.or(below.profile),
            edits: self.edits.or(below.edits),
            api: self.api.or(below.api),
            price: self.price.or(below.price),
            other_prices: if keeps_prices { below.other_prices } else { self.other_prices },
        }
    }

    /// How to tell the model how hard to think, if this entry says.
    pub(crate) fn thinking(&self) -> Option<Thinking> {
        if self.thinking_budget == Some(true) {
            return Some(Thinking::Budget);
        }
        let mut efforts = self.efforts.clone().or_else(|| self.thinks.map(|_| Reasoning::ALL.to_vec()))?;
        efforts.sort();
        Some(Thinking::Effort(efforts))
    }

    /// Corrects what was assumed, or learned from the server.
    pub(crate) fn apply(&self, info: &mut ModelInfo) {
        info.context = self.context.map_or(info.context, NonZeroU64::get);
        info.max_output = self.max_output.map_or(info.max_output, NonZeroU64::get).min(info.context);
        info.temperature = self.temperature.unwrap_or(info.temperature);
        info.thinks = self.thinks.unwrap_or(info.thinks);
        info.tools = self.tools.unwrap_or(info.tools);
        info.images = self.images.unwrap_or(info.images);
        info.profile = self.profile.unwrap_or(info.profile);
        info.edits = self.edits.unwrap_or(info.edits);
        if let Some(usual) = self.price {
            let add = |tariff: Tariff, other: &OtherPrice| tariff.except(other.from, other.over, other.price);
            info.tariff = Some(self.other_prices.iter().fold(Tariff::flat(usual), add));
        }
    }
}

/// Accepts a TOML date, quoted or not.
pub(super) fn date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    text.parse().map(Some).map_err(|_| de::Error::custom("write a date as 2027-01-31"))
}
