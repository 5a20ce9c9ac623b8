//! Where sessions tell one another of the commands that they are running.
//!
//! Each session that runs commands has a slot, a folder in the state folder that it keeps locked. During a command it holds:
//!
//! - a baseline of each watched folder, and a note that says whose the command is. After a kill, these are enough to
//!   record the command's changes. The note is touched all the time, so its date says when the session died.
//! - an inbox, to which every session adds the changes that it records, so that the command is not blamed for them.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::change_set::ChangeSet;
use crate::crash;
use crate::folders::{cannot_write, private_folder, project_key, save_atomically};
use crate::history::{StepLabel, WatchId};
use crate::project::Project;

/// The format version is in the name, so that no release reads another's slots.
const BOARD: &str = "undo/commands-1";
const LOCK: &str = "lock";
const NOTE: &str = "note";
const INBOX: &str = "inbox";
pub(crate) const HEARTBEAT: Duration = Duration::from_millis(100);

/// Says which commands a slot is for.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct WatchNote {
    pub(crate) id: WatchId,
    pub(crate) session: String,
    pub(crate) step: StepLabel,
    pub(crate) began: SystemTime,
    pub(crate) workspace: OsString,
    /// The folders that have a baseline.
    pub(crate) folders: Vec<OsString>,
    /// The folders in which another session's command was running already.
    pub(crate) shared: Vec<OsString>,
}

/// Any session's slot.
#[derive(Debug, PartialEq)]
pub(crate) struct Slot(PathBuf);

impl Slot {
    /// The slots of running sessions, in every project, since one workspace can lie inside another.
    pub(crate) fn live(project: &Project) -> impl Iterator<Item = Self> + use<> {
        Self::all(project).filter(Self::is_held)
    }

    /// The slots that this project's sessions have left behind. The caller holds the project's lock.
    pub(crate) fn abandoned(project: &Project) -> impl Iterator<Item = Self> {
        Self::all(project).filter(|slot| slot.0.file_stem() == Some(project.id.as_ref()) && !slot.is_held())
    }

    pub(crate) fn note(&self) -> Option<WatchNote> {
        serde_json::from_slice(&fs::read(self.0.join(NOTE)).ok()?).ok()
    }

    pub(crate) fn last_alive(&self) -> io::Result<SystemTime> {
        fs::metadata(self.0.join(NOTE))?.modified()
    }

    pub(crate) fn baseline(&self, folder: &Path) -> PathBuf {
        self.0.join(format!("baseline-{}", project_key(folder)))
    }

    /// The net effect of what was posted, by absolute paths.
    pub(crate) fn inbox(&self) -> ChangeSet {
        let bytes = fs::read(self.0.join(INBOX)).unwrap_or_default();
        let mut posted = ChangeSet::default();
        for changes in bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()) {
            posted.extend(&changes);
        }
        posted
    }

    pub(crate) fn remove(&self) {
        // The note is removed first, since recovery would misread a note whose baselines or inbox are gone.
        let _ = fs::remove_file(self.0.join(NOTE));
        crash::point();
        let _ = fs::remove_dir_all(&self.0);
    }

    fn all(project: &Project) -> impl Iterator<Item = Self> + use<> {
        fs::read_dir(project.state.join(BOARD)).into_iter().flatten().flatten().map(|entry| Self(entry.path()))
    }

    fn is_held(&self) -> bool {
        File::open(self.0.join(LOCK)).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }
}

/// Tells every running command of changes that are not its own.
pub(crate) fn post(project: &Project, changes: &ChangeSet) {
    let mut line = None;
    for slot in Slot::live(project) {
        let Ok(mut inbox) = File::options().append(true).open(slot.0.join(INBOX)) else { continue };
        let line = line.get_or_insert_with(|| {
            let json = serde_json::to_string(&changes.under(&project.root)).unwrap_or_default();
            // The leading line break ends any line that a killed session left unfinished.
            format!("\n{json}\n")
        });
        let _ = inbox.write_all(line.as_bytes());
    }
}

/// This session's slot. If it is dropped with a note in it, the next session to lock the project finishes its work.
#[derive(Debug)]
pub(crate) struct OwnSlot {
    pub(crate) slot: Slot,
    lock: File,
    /// Dropping it ends the thread that touches the note.
    heartbeat: Option<mpsc::Sender<()>>,
}

impl OwnSlot {
    /// The caller holds the project's lock, so nobody takes the slot for abandoned before it is locked.
    pub(crate) fn create(project: &Project) -> io::Result<Self> {
        let path = project.state.join(BOARD).join(format!("{}.{:016x}", project.id, fastrand::u64(..)));
        let lock = private_folder(&path).and_then(|()| File::create(path.join(LOCK)));
        let lock = lock.map_err(|error| cannot_write(&path, &error))?;
        lock.lock()?;
        crash::point();
        Ok(Self { slot: Slot(path), lock, heartbeat: None })
    }

    /// Whether it is still there. The user may have emptied the state folder.
    pub(crate) fn exists(&self) -> bool {
        self.slot.0.join(LOCK).exists()
    }

    /// Starts an empty inbox.
    pub(crate) fn open_inbox(&self) -> io::Result<()> {
        let path = self.slot.0.join(INBOX);
        File::create(&path).map(drop).map_err(|error| cannot_write(&path, &error))
    }

    pub(crate) fn publish_note(&mut self, note: &WatchNote) -> io::Result<()> {
        let path = self.slot.0.join(NOTE);
        save_atomically(&path, &serde_json::to_vec(note)?).map_err(|error| cannot_write(&path, &error))?;
        crash::point();
        let note = File::options().write(true).open(path)?;
        let (heartbeat, stopped) = mpsc::channel();
        thread::Builder::new().name("zizou-heartbeat".into()).spawn(move || {
            while stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                let _ = note.set_modified(SystemTime::now());
            }
        })?;
        self.heartbeat = Some(heartbeat);
        Ok(())
    }

    /// Removes the note and the inbox.
    pub(crate) fn withdraw_note(&mut self) {
        self.heartbeat = None;
        for name in [NOTE, INBOX] {
            let _ = fs::remove_file(self.slot.0.join(name));
            crash::point();
        }
    }
}

impl Drop for OwnSlot {
    fn drop(&mut self) {
        if !self.slot.0.join(NOTE).exists() {
            self.slot.remove();
        }
        let _ = self.lock.unlock();
    }
}
