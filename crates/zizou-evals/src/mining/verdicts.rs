//! What running each commit's tests showed, saved so that it need not be done again.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Dropped;
use crate::error::{At, EvalError};

/// Format 1 graded by the exit status alone, so what it dropped is tried again.
const FORMAT: u32 = 2;
const FILE: &str = ".mined.jsonl";

#[derive(Serialize, Deserialize)]
pub(super) struct Verdict {
    format: u32,
    commit: String,
    /// The test command, after any set-up step.
    command: String,
    seconds: NonZeroU32,
    pub(super) dropped: Option<Dropped>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) output: String,
}

pub(super) struct Verdicts {
    path: PathBuf,
    command: String,
    seconds: NonZeroU32,
    /// Those of earlier runs that still hold, by commit.
    earlier: HashMap<String, Verdict>,
}

impl Verdicts {
    pub(super) fn open(folder: &Path, command: String, seconds: NonZeroU32) -> Self {
        let path = folder.join(FILE);
        let text = fs::read_to_string(&path).unwrap_or_default();
        let mut saved: Vec<Verdict> = text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let has_kept_any = saved.iter().any(|verdict| verdict.dropped.is_none());
        saved.retain(|verdict| match verdict.dropped {
            None => true,
            _ if verdict.format != FORMAT || verdict.command != command => false,
            Some(Dropped::TimedOut) => verdict.seconds >= seconds,
            // While nothing has worked, the cause may be a dependency that has been installed since.
            Some(Dropped::FailedAfter | Dropped::SetUpFailed) => has_kept_any,
            Some(_) => true,
        });
        let earlier = saved.into_iter().map(|verdict| (verdict.commit.clone(), verdict)).collect();
        Self { path, command, seconds, earlier }
    }

    pub(super) fn earlier(&self, commit: &str) -> Option<&Verdict> {
        self.earlier.get(commit)
    }

    pub(super) fn save(&self, commit: &str, dropped: Option<Dropped>, output: &str) -> Result<(), EvalError> {
        let verdict = Verdict {
            format: FORMAT,
            commit: commit.to_owned(),
            command: self.command.clone(),
            seconds: self.seconds,
            dropped,
            output: output.to_owned(),
        };
        // The line break comes first, so that a line torn by a crash spoils no other.
        let line = format!("\n{}", serde_json::to_string(&verdict).unwrap_or_default());
        let file = File::options().append(true).create(true).open(&self.path);
        file.and_then(|mut file| file.write_all(line.as_bytes())).at(&self.path)
    }
}
