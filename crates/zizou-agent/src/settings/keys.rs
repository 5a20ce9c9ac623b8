//! The keys that were pasted into the chat.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use zizou_providers::Key;

use super::{SettingsError, files};

pub(super) const FILE: &str = "keys.toml";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct KeyFile {
    format: u32,
    keys: BTreeMap<String, String>,
}

/// Each provider's name and key.
pub(super) fn load(path: &Path) -> Result<Vec<(String, Key)>, SettingsError> {
    let file: KeyFile = files::read(path)?;
    Ok(file.keys.into_iter().map(|(provider, key)| (provider, Key::new(&key))).collect())
}

pub(super) fn store(path: &Path, provider: &str, key: &Key) -> Result<(), SettingsError> {
    let mut file = KeyFile { format: files::FORMAT, ..files::read(path)? };
    file.keys.insert(provider.to_owned(), key.expose().to_owned());
    files::write(path, &file)
}
