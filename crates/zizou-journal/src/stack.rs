//! A session's steps, as they are stored in `.zizou/undo/`.

use std::fs;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{ChangeSet, project_folder, save_atomically};

const FORMAT: u32 = 1;
const MAX_STEPS: usize = 200;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Stack {
    format: u32,
    /// Oldest first.
    pub(crate) done: Vec<Step>,
    /// The next to redo is last.
    pub(crate) undone: Vec<Step>,
    /// Undos and redos that the model has not been told of.
    pub(crate) untold: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) title: String,
    pub(crate) changes: ChangeSet,
}

#[derive(Deserialize)]
struct Version {
    format: u32,
}

impl Default for Stack {
    fn default() -> Self {
        Self { format: FORMAT, done: Vec::new(), undone: Vec::new(), untold: Vec::new() }
    }
}

impl Stack {
    /// `None` if the session has no stack on disk.
    pub(crate) fn load(workspace: &Path, session: &str) -> io::Result<Option<Self>> {
        let path = workspace.join(format!(".zizou/undo/{session}.json"));
        if !path.is_file() {
            return Ok(None);
        }
        let bytes = fs::read(&path)?;
        let damaged = |error| io::Error::other(format!("{} is damaged ({error}); remove it", path.display()));
        let Version { format } = serde_json::from_slice(&bytes).map_err(damaged)?;
        if format > FORMAT {
            let problem = format!("{} is from a newer Zizou (format {format}); upgrade to use it", path.display());
            return Err(io::Error::other(problem));
        }
        serde_json::from_slice(&bytes).map(Some).map_err(damaged)
    }

    pub(crate) fn save(&self, workspace: &Path, session: &str) -> io::Result<()> {
        let path = project_folder(workspace, "undo")?.join(format!("{session}.json"));
        save_atomically(&path, &serde_json::to_vec(self)?)
    }

    pub(crate) fn push(&mut self, step: Step) {
        self.done.push(step);
        self.done.drain(..self.done.len().saturating_sub(MAX_STEPS));
    }
}
