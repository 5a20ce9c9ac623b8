//! Sessions on disk: one file of JSON lines each, only ever appended to.

use std::borrow::Cow;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use zizou_journal::{private_folder, project_key};
use zizou_providers::{Key, Message, ModelName};

use crate::reporter::without_keys;
use crate::stages::Agenda;
use crate::thread::Exchange;
use crate::{Event, clip};

const FORMAT: u32 = 1;
const HEADER_PREFIX: &[u8] = br#"{"format":"#;
const MODEL_PREFIX: &[u8] = br#"{"model":"#;
const EVENT_PREFIX: &[u8] = br#"{"event":"#;

/// The first line of a file. A release that adds to an older file's format writes another before its entries.
#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    #[serde(default)]
    title: String,
}

/// Each later line.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry<'a> {
    /// For the transcript.
    Event(Cow<'a, Event>),
    /// For the model.
    Message(Cow<'a, Message>),
    /// Replaces the messages so far.
    Messages(Cow<'a, [Message]>),
    Exchange(Cow<'a, Exchange>),
    Agenda(Cow<'a, Option<Agenda>>),
    /// What a prompt was sent to.
    Model(Cow<'a, ModelName>),
}

/// What a session needs to go on.
#[derive(Default)]
pub(crate) struct Restored {
    pub(crate) messages: Vec<Message>,
    pub(crate) exchanges: Vec<Exchange>,
    pub(crate) agenda: Option<Agenda>,
    pub(crate) damaged_lines: usize,
}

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

/// A session that can be resumed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SavedSession {
    /// What [`Builder::resume`](crate::Builder::resume) takes.
    pub id: String,
    /// The start of its first prompt.
    pub title: String,
    /// When it was last used.
    pub updated: Timestamp,
    #[serde(skip)]
    path: PathBuf,
}

impl SavedSession {
    /// The model that it last used, if that came from [`Settings`](crate::Settings).
    pub fn model(&self) -> Option<ModelName> {
        let bytes = fs::read(&self.path).ok()?;
        let line = bytes.rsplit(|byte| *byte == b'\n').find(|line| line.starts_with(MODEL_PREFIX))?;
        let Entry::Model(name) = serde_json::from_slice(line).ok()? else { return None };
        Some(name.into_owned())
    }

    /// Its events, without the transient ones.
    pub fn transcript(&self) -> Result<Vec<Event>, ArchiveError> {
        let bytes = fs::read(&self.path).map_err(|error| ArchiveError::Io { path: self.path.clone(), error })?;
        check_format(&self.path, &bytes)?;
        let lines = bytes.split(|byte| *byte == b'\n').filter(|line| line.starts_with(EVENT_PREFIX));
        let event = |line| match serde_json::from_slice(line) {
            Ok(Entry::Event(event)) => Some(event.into_owned()),
            _ => None,
        };
        Ok(lines.filter_map(event).collect())
    }
}

/// The sessions of `workspace` under the state folder, the latest first.
pub fn saved_sessions(workspace: &Path, state: &Path) -> Vec<SavedSession> {
    let describe = |path: PathBuf| {
        let id = path.file_name()?.to_str()?.strip_suffix(".jsonl")?.to_owned();
        let file = File::open(&path).ok()?;
        let updated = file.metadata().ok()?.modified().ok()?.try_into().ok()?;
        let header: Header = serde_json::from_str(&BufReader::new(file).lines().next()?.ok()?).ok()?;
        Some(SavedSession { id, title: header.title, updated, path })
    };
    let files = fs::read_dir(folder(state, workspace)).into_iter().flatten().flatten();
    let mut sessions: Vec<_> = files.filter_map(|file| describe(file.path())).collect();
    sessions.sort_by_key(|session| std::cmp::Reverse(session.updated));
    sessions
}

fn folder(state: &Path, workspace: &Path) -> PathBuf {
    state.join("sessions").join(project_key(&workspace.canonicalize().unwrap_or_else(|_| workspace.to_owned())))
}

pub(crate) fn fresh_id() -> String {
    format!("{}-{:08x}", Timestamp::now().strftime("%Y%m%d"), fastrand::u32(..))
}

/// The file of one session, locked for as long as it is open. A new one is made by the first prompt.
pub(crate) struct Archive {
    path: PathBuf,
    file: Option<File>,
    /// Whether a killed process left the last line unfinished.
    is_torn: bool,
}

impl Archive {
    pub(crate) fn new(state: &Path, workspace: &Path, id: &str) -> Self {
        Self { path: folder(state, workspace).join(format!("{id}.jsonl")), file: None, is_torn: false }
    }

    pub(crate) fn open(state: &Path, workspace: &Path, id: &str) -> Result<(Self, Restored), ArchiveError> {
        let path = Self::new(state, workspace, id).path;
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

        let mut lines = bytes.split(|byte| *byte == b'\n');
        serde_json::from_slice::<Header>(lines.next().unwrap_or_default()).map_err(|error| failed(error.into()))?;
        check_format(&path, &bytes)?;
        let restored = restore(lines);
        Ok((Self { path, file: Some(file), is_torn: !bytes.ends_with(b"\n") }, restored))
    }

    pub(crate) fn append(&mut self, entry: &Entry<'_>, keys: &[Key]) -> io::Result<()> {
        let mut text = String::from(if std::mem::take(&mut self.is_torn) { "\n" } else { "" });
        if self.file.is_none() {
            let Entry::Event(Cow::Borrowed(Event::Prompt { text: prompt })) = entry else { return Ok(()) };
            text = serde_json::to_string(&Header { format: FORMAT, title: clip::title(prompt) })? + "\n";
            self.file = Some(self.create()?);
        }
        text += &serde_json::to_string(entry)?;
        text.push('\n');
        let text = without_keys(text, keys);
        self.file.iter_mut().try_for_each(|file| file.write_all(text.as_bytes()))
    }

    fn create(&self) -> io::Result<File> {
        self.path.parent().map(private_folder).transpose()?;
        let file = File::options().append(true).create_new(true).mode(0o600).open(&self.path)?;
        // Some network file systems have no locks, and a session is worth saving there too.
        let _ = file.try_lock();
        Ok(file)
    }
}

fn check_format(path: &Path, bytes: &[u8]) -> Result<(), ArchiveError> {
    let headers = bytes.split(|byte| *byte == b'\n').filter(|line| line.starts_with(HEADER_PREFIX));
    let formats = headers.filter_map(|line| serde_json::from_slice::<Header>(line).ok()).map(|header| header.format);
    match formats.max() {
        Some(format) if format > FORMAT => Err(ArchiveError::Newer { path: path.to_owned(), format }),
        _ => Ok(()),
    }
}

fn restore<'a>(lines: impl Iterator<Item = &'a [u8]>) -> Restored {
    let mut restored = Restored::default();
    for line in lines.filter(|line| !line.trim_ascii().is_empty() && !line.starts_with(EVENT_PREFIX)) {
        match serde_json::from_slice(line) {
            Ok(Entry::Message(message)) => restored.messages.push(message.into_owned()),
            Ok(Entry::Messages(messages)) => restored.messages = messages.into_owned(),
            Ok(Entry::Exchange(exchange)) => restored.exchanges.push(exchange.into_owned()),
            Ok(Entry::Agenda(agenda)) => restored.agenda = agenda.into_owned(),
            Ok(Entry::Event(_) | Entry::Model(_)) => {}
            Err(_) => restored.damaged_lines += 1,
        }
    }
    restored
}
