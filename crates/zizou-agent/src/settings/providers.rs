//! The providers that the user has set up, and what is saved about their models.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use zizou_journal::{private_folder, save_atomically};
use zizou_providers::{Api, Key, Provider, Providers, SetupError, Tier, TomlError};

use super::files::{self, UserFile};
use super::{Settings, SettingsError, Variables, keys};

const SNAPSHOT: &str = "catalog.gz";

/// A `[providers.NAME]` table. Without an address, it adjusts the provider that Zizou knows by that name.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    api: Option<Api>,
    base_url: Option<String>,
    key_env: Option<String>,
    key_command: Option<String>,
    key_header: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    local: Option<bool>,
    reports_cost: Option<bool>,
}

impl Entry {
    fn provider(&self, name: &str, known: &Providers, variables: &Variables) -> Result<Provider, String> {
        let mut provider = match (&self.base_url, self.api) {
            (Some(url), api) => Provider::new(name, api.unwrap_or_default(), url),
            (None, None) if let Ok(known) = known.get(name) => known.clone(),
            (None, _) => return Err(format!("[providers.{name}] needs a base_url")),
        };
        if let Some(command) = &self.key_command {
            provider = provider.with_key_command(command);
        }
        if let Some(variable) = &self.key_env {
            provider = provider.with_key_variable(variable, variables.text(variable).as_deref().map(Key::new));
        }
        if let Some(header) = &self.key_header {
            provider = provider.with_key_header(header);
        }
        for (name, value) in &self.headers {
            provider = provider.with_header(name, value);
        }
        if let Some(is_local) = self.local {
            provider = provider.with_tier(if is_local { Tier::Local } else { Tier::Hosted });
        }
        if let Some(reports_cost) = self.reports_cost {
            provider = provider.reporting_cost(reports_cost);
        }
        Ok(provider)
    }
}

pub(super) fn load(
    user: &UserFile,
    config_folder: &Path,
    state_folder: &Path,
    variables: &Variables,
) -> Result<Providers, SettingsError> {
    let as_text = variables.0.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)));
    let mut providers = Providers::from_environment(as_text);
    providers.set_timeouts(user.timeouts.durations());
    for (name, entry) in &user.providers {
        match entry.get_ref().provider(name, &providers, variables) {
            Ok(provider) => providers.insert(provider),
            Err(problem) => {
                let file = config_folder.join("config.toml");
                let text = files::text(&file)?.unwrap_or_default();
                return Err(TomlError::at(&file, &text, entry.span().start, problem).into());
            }
        }
    }

    let key_file = config_folder.join(keys::FILE);
    for (name, key) in keys::load(&key_file)? {
        let has_command = user.providers.get(&name).is_some_and(|entry| entry.get_ref().key_command.is_some());
        if let Some(provider) = providers.get(&name).ok().filter(|provider| provider.key().is_none() && !has_command) {
            providers.insert(provider.clone().with_key(key, &key_file.to_string_lossy()));
        }
    }
    let overlay = config_folder.join("models.toml");
    if let Some(text) = files::text(&overlay)? {
        providers.catalog_mut().overlay(&overlay, &text)?;
    }
    providers.catalog_mut().use_snapshot(state_folder.join(SNAPSHOT));
    Ok(providers)
}

impl Settings {
    /// Downloads the limits and prices that models.dev has now, keeps them in the state folder, and uses them.
    pub async fn refresh_catalog(&mut self) -> Result<(), SettingsError> {
        let snapshot = self.providers.download_snapshot().await.map_err(SetupError::from)?;
        let path = self.state_folder.join(SNAPSHOT);
        let saved = private_folder(&self.state_folder).and_then(|()| save_atomically(&path, &snapshot));
        saved.map_err(|error| SettingsError::Io { path: path.clone(), error })?;
        self.providers.catalog_mut().use_snapshot(path);
        Ok(())
    }
}
