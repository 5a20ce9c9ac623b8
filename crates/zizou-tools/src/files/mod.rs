//! Reading, writing, editing and deleting one file.

mod delete;
mod edit;
mod guards;
mod nearest;
mod read;
mod reindent;
mod splice;
pub(crate) mod text;
mod write;

use std::path::PathBuf;

pub(crate) use delete::DeleteFile;
pub(crate) use edit::EditFile;
pub(crate) use read::ReadFile;
pub(crate) use write::WriteFile;
use zizou_journal::FileChange;

use crate::{ToolError, Workspace};

/// New contents for a file, worked out but not yet written.
struct Rewrite {
    real: PathBuf,
    before: Option<Vec<u8>>,
    after: Vec<u8>,
}

impl Rewrite {
    fn new(workspace: &Workspace, real: PathBuf, before: Option<Vec<u8>>, after: Vec<u8>) -> Result<Self, ToolError> {
        if real.metadata().is_ok_and(|found| found.permissions().readonly()) {
            let name = workspace.name(&real).display();
            return Err(ToolError::new(format!("READ_ONLY: {name} is marked read-only, and was left as it is")));
        }
        Ok(Self { real, before, after })
    }

    fn preview(&self, workspace: &Workspace) -> FileChange {
        FileChange::between(workspace.name(&self.real).to_string_lossy(), self.before.as_deref(), Some(&self.after))
    }

    fn apply(&self, workspace: &Workspace) -> Result<(), ToolError> {
        if self.before.as_ref() == Some(&self.after) {
            return Ok(());
        }
        let name = workspace.name(&self.real).display();
        let written = workspace.tracker().write(&self.real, &self.after);
        written.map_err(|error| ToolError::new(format!("WRITE_FAILED: {name}: {error}")))
    }
}
