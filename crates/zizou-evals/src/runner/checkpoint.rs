//! The runs of a suite that is under way, saved as each ends.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use zizou_agent::journal::project_folder;

use crate::error::At;
use crate::{EvalError, Project, Report, Run};

/// Part of each file's name, so that another version's file is never taken up.
const FORMAT: u32 = 1;

pub(super) struct Checkpoint {
    path: PathBuf,
    file: File,
    /// Runs that are not being resumed stay until there is a graded one to take their place.
    holds_old_runs: bool,
}

impl Checkpoint {
    /// The file for this combination of tasks, models, repeats and shard, and with `resume` its runs.
    pub(super) fn open(project: &Project, report: &Report, resume: bool) -> Result<(Self, Vec<Run>), EvalError> {
        let models: Vec<_> = report.models.iter().map(|row| &row.model).collect();
        let identity = serde_json::to_vec(&(&report.tasks, models, &report.setups, report.repeat, report.shard))
            .unwrap_or_default();
        let folder = project_folder(project.root(), "evals").at(project.root())?;
        let path = folder.join(format!("unfinished-v{FORMAT}-{}.jsonl", &blake3::hash(&identity).to_hex()[..16]));

        let saved = if resume { fs::read(&path).unwrap_or_default() } else { Vec::new() };
        let runs = saved.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect();
        let file = File::options().append(true).create(true).open(&path).at(&path)?;
        Ok((Self { file, path, holds_old_runs: !resume }, runs))
    }

    pub(super) fn add(&mut self, run: &Run) -> Result<(), EvalError> {
        if !run.lost && std::mem::take(&mut self.holds_old_runs) {
            self.file.set_len(0).at(&self.path)?;
        }
        // The line break comes first, so that a line torn by a crash spoils no other.
        let line = serde_json::to_string(run).map(|json| format!("\n{json}"));
        line.map_err(Into::into).and_then(|line| self.file.write_all(line.as_bytes())).at(&self.path)
    }

    pub(super) fn remove(self) {
        // If it stays, the next suite of its kind overwrites it.
        let _ = fs::remove_file(self.path);
    }
}
