//! Undo and redo, on real folders.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod going_back;
mod jobs;
mod record;
mod sessions;
mod steps;
mod tracked;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use zizou_journal::Direction::{Redo, Undo};
use zizou_journal::{MAX_KEPT_BYTES, RevertError, Tracker, project_id};
use zizou_testkit::Folder;

struct Project {
    files: Folder,
    state: Folder,
    tracker: Tracker,
}

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let files = Folder::with(files);
        let state = Folder::empty();
        Self { tracker: Tracker::new(files.path(), state.path(), "one"), files, state }
    }

    fn restarted(&self, session: &str) -> Tracker {
        Tracker::new(self.files.path(), self.state.path(), session)
    }

    /// Runs a command as a step of its own, and says what changed.
    fn shell(&mut self, command: &str) -> Vec<String> {
        self.tracker.begin_step(command);
        self.tracker.snapshot().unwrap();
        self.run(command);
        self.tracker.compare().unwrap();
        let changes = self.tracker.take_changes();
        self.tracker.describe(&changes).iter().map(|file| format!("{} {}", file.change, file.path)).collect()
    }

    /// Runs a command behind the tracker's back.
    fn run(&self, command: &str) {
        Command::new("sh").args(["-c", command]).current_dir(self.files.path()).output().unwrap();
    }

    /// The file that holds the session's record.
    fn record(&self) -> PathBuf {
        self.state.join(format!("undo/{}/sessions/one.jsonl", project_id(self.state.path(), self.files.path())))
    }

    /// What each file holds, with `-` for one that is not there.
    fn read<const COUNT: usize>(&self, names: [&str; COUNT]) -> [String; COUNT] {
        names.map(|name| self.files.read(name).unwrap_or_else(|| "-".into()))
    }

    fn write(&mut self, name: impl AsRef<Path>, text: &str) {
        self.tracker.write(&self.files.join(name), text.as_bytes()).unwrap();
    }

    fn tree(&self) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
        let mut tree = BTreeMap::new();
        let mut folders = vec![self.files.path().to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap().flatten().filter(|entry| entry.file_name() != ".zizou") {
                let path = entry.path();
                let found = entry.metadata().unwrap();
                let link = fs::read_link(&path).map(|target| target.as_os_str().as_bytes().to_vec());
                let bytes = if found.is_file() { fs::read(&path) } else { link };
                folders.extend(found.is_dir().then(|| path.clone()));
                tree.insert(path, (found.mode(), bytes.unwrap_or_default()));
            }
        }
        tree
    }
}
