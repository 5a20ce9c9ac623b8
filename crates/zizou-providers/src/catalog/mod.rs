//! What is known about models: the user's own file, over the model file, over a snapshot of models.dev.

mod entry;
mod ids;
mod models_dev;
mod served;
mod snapshot;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::civil::Date;
use serde::{Deserialize, Deserializer, de};

pub(crate) use entry::Entry;
use entry::date;
pub use models_dev::GeneratedCatalog;
pub(crate) use served::served_models;
use snapshot::Snapshot;

use crate::{Effort, ModelName, TomlError, parse_toml};

const BUILT_IN: &str = include_str!("../../models.toml");
const FORMAT: u32 = 1;
/// The makers whose models other providers and gateways offer under the same names.
const MAKERS: [&str; 3] = ["anthropic", "openai", "google"];

/// What is known about models before any server is asked.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalog {
    #[serde(rename = "format", deserialize_with = "known_format")]
    _format: (),
    #[serde(deserialize_with = "date")]
    checked: Option<Date>,
    picks: BTreeMap<String, BTreeMap<Effort, String>>,
    /// The model that each provider's free keys can use.
    free: BTreeMap<String, String>,
    #[serde(deserialize_with = "by_model_name")]
    models: BTreeMap<String, Entry>,
    retired: BTreeMap<String, String>,
    /// The models of the overlays.
    #[serde(skip)]
    own: BTreeMap<String, Entry>,
    #[serde(skip)]
    snapshot: Arc<Snapshot>,
}

// Its lock guards only a cache, which a panic cannot leave half filled.
impl UnwindSafe for Catalog {}
impl RefUnwindSafe for Catalog {}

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
            let below = self.own.remove(&id).unwrap_or_default();
            self.own.insert(id, entry.over(below));
        }
        self.free.extend(top.free);
        self.retired.extend(top.retired);
        Ok(())
    }

    /// When the built-in facts were last checked.
    pub fn checked(&self) -> Option<Date> {
        self.checked
    }

    /// Uses the refreshed snapshot at `path`, if there is a whole one that is no older than the built-in one. It is
    /// read only when a model is in neither model file.
    pub fn use_snapshot(&mut self, path: impl Into<PathBuf>) {
        self.snapshot = Arc::new(Snapshot::at(path.into()));
    }

    /// When the snapshot of models.dev was taken.
    pub fn snapshot_date(&self) -> Option<Date> {
        self.snapshot.date()
    }

    /// The model that `provider` offers for `effort`.
    pub fn pick(&self, provider: &str, effort: Effort) -> Option<&str> {
        self.picks.get(provider)?.get(&effort).map(String::as_str)
    }

    pub(crate) fn free_model(&self, provider: &str) -> Option<&str> {
        self.free.get(provider).map(String::as_str)
    }

    /// The snapshot's pick, for a provider that it calls `listed_as`.
    pub(crate) fn listed_pick(&self, listed_as: &str, effort: Effort) -> Option<String> {
        self.snapshot.provider(listed_as).picks.get(&effort).cloned()
    }

    /// All that the files say about a model. The snapshot calls its provider `listed_as`, if it has it.
    pub(crate) fn entry(&self, name: &ModelName, listed_as: Option<&str>) -> Entry {
        let id = name.to_string();
        let own = find(&self.own, &id).cloned().unwrap_or_default();
        if let Some(built_in) = find(&self.models, &id) {
            return own.over(built_in.clone());
        }
        let is_whole = own.context.is_some() && own.price.is_some();
        let listed = listed_as.filter(|_| !is_whole).map(|provider| self.snapshot.provider(provider));
        own.over(listed.and_then(|listed| find(&listed.models, name.model()).cloned()).unwrap_or_default())
    }

    /// The maker's entry for a model that a cloud or gateway resells. The prices are left out, since a reseller sets
    /// its own.
    pub(crate) fn entry_at_maker(&self, model: &str) -> Entry {
        let model = ids::makers_own_id(model);
        let found = MAKERS.iter().find_map(|maker| find(&self.models, &format!("{maker}:{model}")));
        Entry { price: None, other_prices: Vec::new(), ..found.cloned().unwrap_or_default() }
    }

    pub(crate) fn successor(&self, name: &ModelName) -> Option<&str> {
        let id = name.to_string();
        let successor = self.retired.get(&id).or_else(|| {
            let is_described = self.own.contains_key(&id);
            self.retired.get(ids::undated(&id)).filter(|_| !is_described)
        });
        successor.map(String::as_str)
    }

    /// The models of the model files, and with `listed_as` those of the snapshot too.
    pub(crate) fn models_of(&self, provider: &str, listed_as: Option<&str>) -> BTreeSet<String> {
        let described = self.models.keys().chain(self.own.keys());
        let mut ids: BTreeSet<String> =
            described.filter_map(|id| id.strip_prefix(provider)?.strip_prefix(':')).map(str::to_owned).collect();
        if let Some(listed_as) = listed_as {
            let is_current = |id: &&String| self.successor(&ModelName::new(provider, id)).is_none();
            ids.extend(self.snapshot.provider(listed_as).models.keys().filter(is_current).cloned());
        }
        ids
    }
}

/// A dated id matches its family.
fn find<'m>(models: &'m BTreeMap<String, Entry>, id: &str) -> Option<&'m Entry> {
    models.get(id).or_else(|| models.get(ids::undated(id)))
}

fn known_format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    match u32::deserialize(deserializer)? {
        ..=FORMAT => Ok(()),
        newer => Err(de::Error::custom(format!("format {newer} is from a newer Zizou; upgrade to read this file"))),
    }
}

fn by_model_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, Entry>, D::Error> {
    let entries = BTreeMap::<ModelName, Entry>::deserialize(deserializer)?;
    Ok(entries.into_iter().map(|(name, entry)| (name.to_string(), entry)).collect())
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;
    use crate::{Edits, ModelInfo};

    fn info(catalog: &Catalog, name: &str) -> ModelInfo {
        let mut info = ModelInfo::new(name);
        let name: ModelName = name.parse().unwrap();
        catalog.entry(&name, Some(name.provider())).apply(&mut info);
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
    fn a_dated_id_has_its_familys_price_and_successor() {
        let catalog = Catalog::built_in();
        assert_eq!(input_price(&info(&catalog, "openai:gpt-6.2-sol-2026-11-02"), date(2026, 12, 25), 1), "2");
        let retired = "anthropic:claude-sonnet-4-5-20250929".parse().unwrap();
        assert_eq!(catalog.successor(&retired), Some("anthropic:claude-sonnet-5-5"));
    }

    #[test]
    fn the_snapshot_lies_under_both_files_and_is_opened_only_when_needed() {
        let mut catalog = Catalog::built_in();
        let text = "[models.\"deepseek:deepseek-v4-pro\"]\nedits = \"whole\"\n";
        catalog.overlay("models.toml".as_ref(), text).unwrap();
        info(&catalog, "anthropic:claude-haiku-4-5-20251001");
        assert!(!catalog.snapshot.is_open());
        let listed = info(&catalog, "deepseek:deepseek-v4-pro");
        assert!(listed.tariff.is_some() && listed.edits == Edits::Whole, "{listed:?}");
    }

    #[test]
    fn a_namesake_lends_its_limits_and_not_its_price() {
        let entry = Catalog::built_in().entry_at_maker("us.anthropic.claude-haiku-4-5-20251001-v1:0");
        assert_eq!((entry.context.map(u64::from), entry.price), (Some(200_000), None));
    }

    #[test]
    fn a_misspelt_key_is_named() {
        let error = Catalog::default().overlay("m.toml".as_ref(), "[models.\"a:b\"]\ncontxt = 1\n").unwrap_err();
        assert!(error.to_string().starts_with("m.toml, line 2, key `contxt`"), "{error}");
    }
}
