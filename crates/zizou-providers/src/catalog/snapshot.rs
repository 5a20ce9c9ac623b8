//! The snapshot of models.dev: gzipped lines, of which the first is a header and each other is one provider's name, a
//! tab, and its models in JSON. Only the providers that are asked for are parsed.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use jiff::civil::Date;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Entry;
use crate::Effort;

const BUILT_IN: &[u8] = include_bytes!("../../catalog/models.gz");
const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub(super) struct Snapshot {
    refreshed: Option<PathBuf>,
    opened: OnceLock<Option<Opened>>,
    parsed: Mutex<HashMap<String, Arc<Listed>>>,
}

struct Opened {
    date: Date,
    text: String,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    date: Date,
}

/// One provider's part.
#[derive(Default, Deserialize)]
pub(super) struct Listed {
    pub(super) picks: BTreeMap<Effort, String>,
    pub(super) models: BTreeMap<String, Entry>,
}

impl Snapshot {
    pub(super) fn at(refreshed: PathBuf) -> Self {
        Self { refreshed: Some(refreshed), ..Self::default() }
    }

    pub(super) fn date(&self) -> Option<Date> {
        self.open().map(|opened| opened.date)
    }

    pub(super) fn provider(&self, name: &str) -> Arc<Listed> {
        let parse = || {
            let line = self.open()?.text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('\t'))?;
            serde_json::from_str(line).ok()
        };
        Arc::clone(self.parsed.lock().entry(name.to_owned()).or_insert_with(|| Arc::new(parse().unwrap_or_default())))
    }

    #[cfg(test)]
    pub(super) fn is_open(&self) -> bool {
        self.opened.get().is_some()
    }

    fn open(&self) -> Option<&Opened> {
        let open = || {
            let refreshed = self.refreshed.as_ref().and_then(|path| unpack(File::open(path).ok()?));
            [unpack(BUILT_IN), refreshed].into_iter().flatten().max_by_key(|opened| opened.date)
        };
        self.opened.get_or_init(open).as_ref()
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Snapshot").field("refreshed", &self.refreshed).finish_non_exhaustive()
    }
}

pub(super) fn pack(date: Date, providers: &BTreeMap<&str, Value>) -> io::Result<Vec<u8>> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::best());
    writeln!(packed, "{}", serde_json::to_string(&Header { format: FORMAT, date })?)?;
    for (name, listed) in providers {
        packed.write_all(format!("{name}\t{listed}\n").as_bytes())?;
    }
    packed.finish()
}

fn unpack(packed: impl Read) -> Option<Opened> {
    let mut text = String::new();
    GzDecoder::new(packed).take(MAX_BYTES).read_to_string(&mut text).ok()?;
    let header: Header = serde_json::from_str(text.lines().next()?).ok()?;
    (header.format == FORMAT).then_some(Opened { date: header.date, text })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_snapshot_is_small_and_whole() {
        assert!(BUILT_IN.len() < 500_000);
        for (name, line) in unpack(BUILT_IN).unwrap().text.lines().filter_map(|line| line.split_once('\t')) {
            let listed: Listed = serde_json::from_str(line).unwrap();
            assert_eq!(listed.picks.len(), Effort::ALL.len(), "{name}");
            assert!(listed.picks.values().all(|pick| listed.models.contains_key(pick)), "{name}");
        }
    }
}
