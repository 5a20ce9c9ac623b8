//! The model file: limits, prices, quirks and picks, with the user's own file on top.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::Path;

use jiff::civil::Date;
use serde::{Deserialize, Deserializer, de};
use zizou_ledger::{Price, Tariff};

use crate::{Edits, Effort, ModelInfo, ModelName, Profile, TomlError, parse_toml};

const BUILT_IN: &str = include_str!("../models.toml");
const FORMAT: u32 = 1;

/// What is known about models before any server is asked.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalog {
    #[serde(rename = "format", deserialize_with = "known_format")]
    _format: (),
    #[serde(deserialize_with = "date")]
    checked: Option<Date>,
    picks: BTreeMap<String, BTreeMap<Effort, String>>,
    #[serde(deserialize_with = "by_model_name")]
    models: BTreeMap<String, Entry>,
    retired: BTreeMap<String, String>,
}

/// One model's facts. Each is optional, so that an overlay can change just one.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Entry {
    pub(crate) context: Option<NonZeroU64>,
    max_output: Option<NonZeroU64>,
    temperature: Option<bool>,
    thinks: Option<bool>,
    /// Takes a budget of thinking tokens where newer models take an effort.
    pub(crate) thinking_budget: Option<bool>,
    tools: Option<bool>,
    images: Option<bool>,
    profile: Option<Profile>,
    edits: Option<Edits>,
    price: Option<Price>,
    other_prices: Vec<OtherPrice>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct OtherPrice {
    #[serde(default, deserialize_with = "date")]
    from: Option<Date>,
    over: Option<u64>,
    price: Price,
}

impl Catalog {
    /// The model file that ships with Zizou.
    pub(crate) fn built_in() -> Self {
        toml::from_str(BUILT_IN).expect("a test parses the built-in model file")
    }

    /// Lays the model file `text`, read from `path`, over this one, key by key.
    pub fn overlay(&mut self, path: &Path, text: &str) -> Result<(), TomlError> {
        let top: Self = parse_toml(path, text)?;
        for (provider, picks) in top.picks {
            self.picks.entry(provider).or_default().extend(picks);
        }
        for (id, entry) in top.models {
            // Whoever describes a retired model still has access to it.
            self.retired.remove(&id);
            let below = self.models.remove(&id).unwrap_or_default();
            self.models.insert(id, entry.over(below));
        }
        self.retired.extend(top.retired);
        Ok(())
    }

    /// When the built-in facts were last checked.
    pub fn checked(&self) -> Option<Date> {
        self.checked
    }

    /// The model that `provider` offers for `effort`.
    pub fn pick(&self, provider: &str, effort: Effort) -> Option<&str> {
        self.picks.get(provider)?.get(&effort).map(String::as_str)
    }

    pub(crate) fn entry(&self, name: &ModelName) -> Entry {
        self.models.get(&name.to_string()).cloned().unwrap_or_default()
    }

    pub(crate) fn successor(&self, name: &ModelName) -> Option<&str> {
        self.retired.get(&name.to_string()).map(String::as_str)
    }

    pub(crate) fn models_of(&self, provider: &str) -> impl Iterator<Item = &str> {
        self.models.keys().filter_map(move |id| id.strip_prefix(provider)?.strip_prefix(':'))
    }
}

impl Entry {
    fn over(self, below: Self) -> Self {
        // Another price's tiers say nothing about this one's.
        let keeps_prices = self.price.is_none() && self.other_prices.is_empty();
        Self {
            context: self.context.or(below.context),
            max_output: self.max_output.or(below.max_output),
            temperature: self.temperature.or(below.temperature),
            thinks: self.thinks.or(below.thinks),
            thinking_budget: self.thinking_budget.or(below.thinking_budget),
            tools: self.tools.or(below.tools),
            images: self.images.or(below.images),
            profile: self.profile.or(below.profile),
            edits: self.edits.or(below.edits),
            price: self.price.or(below.price),
            other_prices: if keeps_prices { below.other_prices } else { self.other_prices },
        }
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

fn known_format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    match u32::deserialize(deserializer)? {
        ..=FORMAT => Ok(()),
        newer => Err(de::Error::custom(format!("format {newer} is from a newer Zizou; upgrade to read this file"))),
    }
}

/// Accepts a TOML date, quoted or not.
fn date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    text.parse().map(Some).map_err(|_| de::Error::custom("write a date as 2027-01-31"))
}

fn by_model_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, Entry>, D::Error> {
    let entries = BTreeMap::<ModelName, Entry>::deserialize(deserializer)?;
    Ok(entries.into_iter().map(|(name, entry)| (name.to_string(), entry)).collect())
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    fn info(catalog: &Catalog, name: &str) -> ModelInfo {
        let mut info = ModelInfo::new(name);
        catalog.entry(&name.parse().unwrap()).apply(&mut info);
        info
    }

    fn input_price(info: &ModelInfo, day: Date, prompt: u64) -> String {
        info.tariff.as_ref().unwrap().price(day, prompt).input.normalize().to_string()
    }

    #[test]
    fn every_pick_and_successor_is_a_priced_model() {
        let catalog = Catalog::built_in();
        assert!(catalog.models.len() >= 20);
        for provider in ["anthropic", "openai", "google", "groq", "openrouter"] {
            for effort in Effort::ALL {
                let pick = catalog.pick(provider, *effort).unwrap();
                assert!(info(&catalog, &format!("{provider}:{pick}")).tariff.is_some(), "{pick}");
            }
        }
        for successor in catalog.retired.values() {
            assert!(info(&catalog, successor).tariff.is_some(), "{successor}");
        }
    }

    #[test]
    fn tiers_and_dated_changes_apply() {
        let catalog = Catalog::built_in();
        let haiku = info(&catalog, "anthropic:claude-haiku-5-5");
        assert_eq!(input_price(&haiku, date(2026, 12, 25), 100_001), "0.5");
        let flash = info(&catalog, "google:gemini-3.8-flash");
        assert_eq!(input_price(&flash, date(2026, 12, 31), 1), "0.75");
        assert_eq!(input_price(&flash, date(2027, 1, 1), 1), "1.5");
    }

    #[test]
    fn an_overlay_changes_only_what_it_names() {
        let mut catalog = Catalog::built_in();
        let text = "[models.\"Anthropic:claude-haiku-5-5\"]\nprice = { input = 0.3, output = \"1\" }\n";
        catalog.overlay("models.toml".as_ref(), text).unwrap();
        let haiku = info(&catalog, "anthropic:claude-haiku-5-5");
        assert_eq!((haiku.context, haiku.thinks), (1_000_000, true));
        assert_eq!(input_price(&haiku, date(2026, 12, 25), 500_000), "0.3");
    }

    #[test]
    fn a_misspelt_key_is_named() {
        let error = Catalog::default().overlay("m.toml".as_ref(), "[models.\"a:b\"]\ncontxt = 1\n").unwrap_err();
        assert!(error.to_string().starts_with("m.toml, line 2, key `contxt`"), "{error}");
    }
}
