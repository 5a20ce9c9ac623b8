//! The sessions that can be resumed.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use zizou_providers::ModelName;

use super::file::{ArchiveError, folder, read_tree};
use super::tree::{Header, Tree};
use crate::event::Event;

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
        self.ladder().into_iter().next()
    }

    /// The model that it last used, followed by the further rungs if that model was the first of a ladder.
    pub fn ladder(&self) -> Vec<ModelName> {
        Tree::read(&fs::read(&self.path).unwrap_or_default()).models()
    }

    /// Saves a copy of the conversation as a new session, which starts with nothing to undo.
    pub fn fork(&self) -> Result<Self, ArchiveError> {
        let id = fresh_id();
        let path = self.path.with_file_name(format!("{id}.jsonl"));
        fs::copy(&self.path, &path).map_err(|error| ArchiveError::Io { path: path.clone(), error })?;
        Ok(Self { id, path, title: self.title.clone(), updated: Timestamp::now() })
    }

    /// Its events, without the transient ones.
    pub fn transcript(&self) -> Result<Vec<Event>, ArchiveError> {
        let bytes = fs::read(&self.path).map_err(|error| ArchiveError::Io { path: self.path.clone(), error })?;
        Ok(read_tree(&self.path, &bytes)?.transcript())
    }

    fn at(path: PathBuf) -> Option<Self> {
        let id = path.file_name()?.to_str()?.strip_suffix(".jsonl")?.to_owned();
        let file = File::open(&path).ok()?;
        let updated = file.metadata().ok()?.modified().ok()?.try_into().ok()?;
        let header: Header = serde_json::from_str(&BufReader::new(file).lines().next()?.ok()?).ok()?;
        Some(Self { id, title: header.title, updated, path })
    }
}

/// The sessions of `workspace` under the state folder, the latest first.
pub fn saved_sessions(workspace: &Path, state: &Path) -> Vec<SavedSession> {
    let files = fs::read_dir(folder(state, workspace)).into_iter().flatten().flatten();
    let mut sessions: Vec<_> = files.filter_map(|file| SavedSession::at(file.path())).collect();
    sessions.sort_by_key(|session| Reverse(session.updated));
    sessions
}

pub(crate) fn fresh_id() -> String {
    format!("{}-{:08x}", Timestamp::now().strftime("%Y%m%d"), fastrand::u32(..))
}
