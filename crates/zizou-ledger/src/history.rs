//! Every call ever made, one JSON line each.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::{Call, Totals};

const FORMAT: u32 = 1;

/// The spend history: a file that any number of processes may append to at once.
#[derive(Clone, Debug)]
pub struct History {
    path: PathBuf,
}

/// The history could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum HistoryError {
    #[error("cannot use the spend history {}: {error}", .path.display())]
    #[non_exhaustive]
    Io { path: PathBuf, error: io::Error },
    #[error("{} holds calls in format {format}, from a newer Zizou; upgrade to read it", .path.display())]
    #[non_exhaustive]
    Newer { path: PathBuf, format: u32 },
}

/// A way to split the spend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Grouping {
    /// By calendar day.
    Day,
    /// By workspace folder.
    Project,
    /// By model.
    Model,
    /// By stage.
    Stage,
}

impl Grouping {
    const ALL: [Self; 4] = [Self::Day, Self::Project, Self::Model, Self::Stage];

    /// The grouping's name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Project => "project",
            Self::Model => "model",
            Self::Stage => "stage",
        }
    }
}

/// Past spend, in total and split every way.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Spend {
    /// Everything.
    pub total: Totals,
    /// The totals of each day, project, model and stage.
    pub by: BTreeMap<Grouping, BTreeMap<String, Totals>>,
    /// Lines that could not be read. If there are any, the total's cost is a floor.
    pub damaged_lines: u64,
}

#[derive(Serialize, Deserialize)]
struct Line {
    format: u32,
    project: String,
    #[serde(flatten)]
    call: Call,
}

#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

impl History {
    /// The history in this file, which need not exist yet.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    pub(crate) fn append(&self, project: &Path, call: &Call) -> Result<(), HistoryError> {
        let line = Line { format: FORMAT, project: project.display().to_string(), call: call.clone() };
        self.write(&line).map_err(|error| self.failure(error))
    }

    fn write(&self, line: &Line) -> io::Result<()> {
        if let Some(folder) = self.path.parent() {
            fs::create_dir_all(folder)?;
        }
        let mut file = File::options().read(true).append(true).create(true).open(&self.path)?;
        file.lock()?;
        let mut bytes = if ends_mid_line(&file)? { vec![b'\n'] } else { Vec::new() };
        serde_json::to_writer(&mut bytes, line)?;
        bytes.push(b'\n');
        file.write_all(&bytes)
    }

    /// Totals the calls made at or after `since`, with days as they fall in `zone`.
    pub fn spend(&self, since: Option<Timestamp>, zone: &TimeZone) -> Result<Spend, HistoryError> {
        let by = Grouping::ALL.map(|grouping| (grouping, BTreeMap::new())).into();
        let mut spend = Spend { by, ..Spend::default() };
        let file = match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(spend),
            opened => opened.map_err(|error| self.failure(error))?,
        };
        for bytes in BufReader::new(file).split(b'\n') {
            let bytes = bytes.map_err(|error| self.failure(error))?;
            if let Ok(Versioned { format }) = serde_json::from_slice(&bytes)
                && format > FORMAT
            {
                return Err(HistoryError::Newer { path: self.path.clone(), format });
            }
            match serde_json::from_slice::<Line>(&bytes) {
                Ok(line) if since.is_none_or(|since| line.call.at >= since) => spend.add(&line, zone),
                Err(_) if !bytes.trim_ascii().is_empty() => spend.damaged_lines += 1,
                _ => {}
            }
        }
        if spend.damaged_lines > 0 {
            spend.total.cost = spend.total.cost.plus(crate::Cost::Unknown);
        }
        Ok(spend)
    }

    fn failure(&self, error: io::Error) -> HistoryError {
        HistoryError::Io { path: self.path.clone(), error }
    }
}

impl Spend {
    fn add(&mut self, line: &Line, zone: &TimeZone) {
        self.total.add(&line.call);
        for (grouping, groups) in &mut self.by {
            let key = match grouping {
                Grouping::Day => zone.to_datetime(line.call.at).date().to_string(),
                Grouping::Project => line.project.clone(),
                Grouping::Model => line.call.model.clone(),
                Grouping::Stage => line.call.stage.to_string(),
            };
            groups.entry(key).or_default().add(&line.call);
        }
    }
}

/// A writer that was killed may have left half a line, which must not swallow the next one.
fn ends_mid_line(file: &File) -> io::Result<bool> {
    let Some(last) = file.metadata()?.len().checked_sub(1) else { return Ok(false) };
    let mut byte = [0];
    file.read_exact_at(&mut byte, last)?;
    Ok(byte != *b"\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Cost, Stage, Tokens};

    fn call() -> Call {
        Call::new(Stage::Build, "a:b", Tokens { input: 3, ..Tokens::default() }, Cost::Exact(1.into()))
    }

    #[test]
    fn writers_at_once_lose_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let history = History::at(folder.path().join("new/spend.jsonl"));
        std::thread::scope(|scope| {
            for project in ["/a", "/b", "/c", "/d"] {
                let history = &history;
                scope.spawn(move || (0..100).for_each(|_| history.append(project.as_ref(), &call()).unwrap()));
            }
        });
        let spend = history.spend(None, &TimeZone::UTC).unwrap();
        assert_eq!((spend.total.calls, spend.total.cost), (400, Cost::Exact(400.into())));
        assert_eq!(spend.by[&Grouping::Project]["/c"].tokens.input, 300);
    }

    #[test]
    fn a_torn_line_spares_the_next_and_makes_the_total_a_floor() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, r#"{"format":1,"proj"#).unwrap();
        let history = History::at(file.path());
        history.append("/a".as_ref(), &call()).unwrap();
        let spend = history.spend(None, &TimeZone::UTC).unwrap();
        assert_eq!((spend.damaged_lines, spend.total.cost), (1, Cost::Floor(1.into())));
    }

    #[test]
    fn format_1_opens_and_a_newer_one_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let line = r#"{"format":1,"project":"/p","at":"2026-12-25T23:30:00Z","stage":"plan","model":"a:b","input":1,"cache_read":2,"cache_write":3,"output":4,"cost":{"kind":"exact","usd":"0.5"}}"#;
        fs::write(&file, line).unwrap();
        let east = TimeZone::fixed(jiff::tz::offset(2));
        let spend = History::at(file.path()).spend(None, &east).unwrap();
        assert_eq!(spend.by[&Grouping::Day]["2026-12-26"].tokens.total(), 10);

        fs::write(&file, r#"{"format":2}"#).unwrap();
        assert!(matches!(History::at(file.path()).spend(None, &east), Err(HistoryError::Newer { format: 2, .. })));
    }
}
