//! A session's file: JSON lines that are only ever appended.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use zizou_journal::{private_folder, project_id};

use super::entry::{Entry, EntryId};
use super::history::History;
use super::keys::Keys;
use super::tree::{FORMAT, Header, Line, PastTurn, Tree};
use crate::event::Event;

/// A session could not be opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ArchiveError {
    #[error("this project has no session `{0}`; `zizou sessions` lists them")]
    Unknown(String),
    #[error("session {0} is open in another Zizou; close it there, or start a new session")]
    InUse(String),
    #[error("{} was written by a newer Zizou (format {format}); upgrade to open it", .path.display())]
    #[non_exhaustive]
    Newer { path: PathBuf, format: u32 },
    #[error("{}: {error}", .path.display())]
    #[non_exhaustive]
    Io { path: PathBuf, error: io::Error },
}

/// What a session needs to go on.
#[derive(Default)]
pub(crate) struct Restored {
    pub(crate) history: History,
    pub(crate) damaged_lines: usize,
}

/// The file of one session, locked for as long as it is open.
pub(crate) struct SessionFile {
    path: PathBuf,
    /// A session in which nothing has been done has no file.
    file: Option<File>,
    /// The parent of the next entry.
    head: Option<EntryId>,
    /// What goes before the next entry: a header, or the end of a line that a killed process left unfinished.
    preamble: String,
}

pub(super) fn folder(state: &Path, workspace: &Path) -> PathBuf {
    state.join("sessions").join(project_id(state, workspace))
}

pub(super) fn read_tree<'f>(path: &Path, bytes: &'f [u8]) -> Result<Tree<'f>, ArchiveError> {
    let tree = Tree::read(bytes);
    match tree.format {
        0 => Err(ArchiveError::Io { path: path.to_owned(), error: io::Error::other("it is not a session's file") }),
        1..=FORMAT => Ok(tree),
        format => Err(ArchiveError::Newer { path: path.to_owned(), format }),
    }
}

fn header_line(title: String) -> io::Result<String> {
    Ok(serde_json::to_string(&Header { format: FORMAT, title })? + "\n")
}

/// A command that another session is just starting holds a copy of the handle, so closing it may not free the lock.
impl Drop for SessionFile {
    fn drop(&mut self) {
        if let Some(file) = &self.file {
            let _ = file.unlock();
        }
    }
}

impl SessionFile {
    pub(crate) fn new(state: &Path, workspace: &Path, id: &str) -> Self {
        let path = folder(state, workspace).join(format!("{id}.jsonl"));
        Self { path, file: None, head: None, preamble: String::new() }
    }

    pub(crate) fn open(state: &Path, workspace: &Path, id: &str) -> Result<(Self, Restored), ArchiveError> {
        let path = Self::new(state, workspace, id).path.clone();
        if id.contains('/') || !path.is_file() {
            return Err(ArchiveError::Unknown(id.to_owned()));
        }
        let failed = |error| ArchiveError::Io { path: path.clone(), error };
        let mut file = File::options().read(true).append(true).open(&path).map_err(failed)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(ArchiveError::InUse(id.to_owned()));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(failed)?;

        let tree = read_tree(&path, &bytes)?;
        let mut preamble = String::from(if bytes.ends_with(b"\n") { "" } else { "\n" });
        if tree.format < FORMAT {
            preamble += &header_line(String::new()).map_err(failed)?;
        }
        let (history, unreadable) = tree.history();
        let restored = Restored { history, damaged_lines: tree.damaged_lines + unreadable };
        Ok((Self { path, file: Some(file), head: tree.head(), preamble }, restored))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Makes the file, unless it exists.
    pub(super) fn create(&mut self, title: String) -> io::Result<()> {
        if self.file.is_some() {
            return Ok(());
        }
        self.path.parent().map(private_folder).transpose()?;
        let file = File::options().append(true).create_new(true).mode(0o600).open(&self.path)?;
        // Some network file systems have no locks, and a session is worth saving there too.
        let _ = file.try_lock();
        self.file = Some(file);
        self.preamble = header_line(title)?;
        Ok(())
    }

    pub(super) fn append(&mut self, entry: &Entry, keys: &Keys) -> io::Result<()> {
        self.append_after(self.head, entry, keys)
    }

    /// The turns that the conversation can go back to, oldest first.
    pub(crate) fn turns(&self) -> io::Result<Vec<PastTurn>> {
        self.read(|tree| tree.turns())
    }

    /// The end of the branch that the conversation last left.
    pub(crate) fn abandoned_head(&self) -> io::Result<Option<EntryId>> {
        self.read(|tree| tree.abandoned_head())
    }

    /// The events of the conversation.
    pub(crate) fn transcript(&self) -> io::Result<Vec<Event>> {
        self.read(|tree| tree.transcript())
    }

    /// The events of every branch.
    pub(crate) fn all_events(&self) -> io::Result<Vec<Event>> {
        self.read(|tree| tree.all_events())
    }

    /// Has the conversation go on from `entry`, or from nothing, and returns it as it is there. No line is removed.
    pub(crate) fn go_to(&mut self, entry: Option<EntryId>) -> io::Result<History> {
        let rewound = Entry::Rewound { from: self.head.unwrap_or_default() };
        self.append_after(entry, &rewound, &Keys::default())?;
        self.read(|tree| tree.history().0)
    }

    fn read<T>(&self, look: impl FnOnce(&Tree<'_>) -> T) -> io::Result<T> {
        let bytes = if self.file.is_some() { fs::read(&self.path)? } else { Vec::new() };
        Ok(look(&Tree::read(&bytes)))
    }

    fn append_after(&mut self, parent: Option<EntryId>, entry: &Entry, keys: &Keys) -> io::Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        let id = self.head.unwrap_or_default().next();
        let line = serde_json::to_string(&Line { id, parent, entry })?;
        let text = keys.removed_from(std::mem::take(&mut self.preamble) + &line + "\n");
        self.head = Some(id);
        file.write_all(text.as_bytes())
    }
}
