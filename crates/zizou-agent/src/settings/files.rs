//! `config.toml` and `zizou.toml`, and how any settings file is read and written.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::num::NonZeroU64;
use std::path::Path;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toml::Spanned;
use zizou_journal::{private_folder, save_atomically};
use zizou_providers::{ModelName, Reasoning, Timeouts, parse_toml};
use zizou_tools::{Network, Rule};

use super::SettingsError;
use crate::{Budget, Mode};

pub(super) const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct UserFile {
    #[serde(rename = "format")]
    _format: u32,
    pub(super) model: Option<Spanned<ModelName>>,
    pub(super) ladder: Vec<Spanned<ModelName>>,
    pub(super) reasoning: Option<Reasoning>,
    pub(super) window: Option<NonZeroU64>,
    pub(super) mode: Option<Mode>,
    pub(super) context: Option<Budget>,
    pub(super) check: Option<String>,
    pub(super) test: Option<String>,
    pub(super) allow: Vec<Rule>,
    pub(super) ask: Vec<Rule>,
    pub(super) deny: Vec<Rule>,
    pub(super) network: Option<Network>,
    pub(super) timeouts: Seconds,
    pub(super) providers: BTreeMap<String, Spanned<super::providers::Entry>>,
    pub(super) mcp: BTreeMap<String, super::mcp::Entry>,
}

/// Anyone may have written this one, so it holds nothing that grants, spends or sends.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ProjectFile {
    #[serde(rename = "format")]
    _format: u32,
    pub(super) mode: Option<Mode>,
    pub(super) context: Option<Budget>,
    pub(super) check: Option<String>,
    pub(super) test: Option<String>,
    pub(super) deny: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Seconds {
    first_token: Option<NonZeroU64>,
    idle: Option<NonZeroU64>,
}

impl Seconds {
    pub(super) fn durations(&self) -> Timeouts {
        let duration = |seconds: NonZeroU64| Duration::from_secs(seconds.get().min(u32::MAX.into()));
        let mut timeouts = Timeouts::default();
        timeouts.first_token = self.first_token.map(duration);
        timeouts.idle = self.idle.map(duration);
        timeouts
    }
}

#[derive(Deserialize)]
struct Versioned {
    #[serde(default)]
    format: u32,
}

/// The file's text, if there is such a file.
pub(super) fn text(path: &Path) -> Result<Option<String>, SettingsError> {
    let text = fs::metadata(path).and_then(|found| match found.is_file() && found.len() <= MAX_BYTES {
        true => fs::read_to_string(path),
        false => Err(io::Error::other("a settings file must be a regular file of at most 1 MB")),
    });
    let text = text.map_err(|error| match error.kind() {
        io::ErrorKind::InvalidData => io::Error::other("it is not in UTF-8; save it again in that encoding"),
        _ => error,
    });
    match text {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some).map_err(|error| SettingsError::Io { path: path.to_owned(), error }),
    }
}

/// A file that does not exist reads as the default.
pub(super) fn read<T: DeserializeOwned + Default>(path: &Path) -> Result<T, SettingsError> {
    let Some(text) = text(path)? else { return Ok(T::default()) };
    match parse_toml(path, &text)? {
        Versioned { format } if format > FORMAT => Err(SettingsError::Newer { path: path.to_owned(), format }),
        _ => Ok(parse_toml(path, &text)?),
    }
}

/// Replaces the file with one that only the user can read.
pub(super) fn write(path: &Path, contents: &impl Serialize) -> Result<(), SettingsError> {
    let write = || {
        path.parent().map(private_folder).transpose()?;
        save_atomically(path, toml::to_string_pretty(contents).map_err(io::Error::other)?.as_bytes())
    };
    write().map_err(|error| SettingsError::Io { path: path.to_owned(), error })
}
