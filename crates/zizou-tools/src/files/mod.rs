//! Reading, writing, editing and deleting files.

mod delete;
mod edit;
mod guards;
mod nearest;
mod patch;
mod planned;
mod read;
mod reindent;
mod rewrite;
mod splice;
mod write;

use std::path::{Path, PathBuf};

pub(crate) use delete::DeleteFile;
pub(crate) use edit::EditFile;
pub(crate) use guards::elision;
pub use patch::patch_tool;
pub(crate) use planned::{Plan, Planner, planned};
pub(crate) use read::ReadFile;
pub(crate) use rewrite::Rewrite;
pub(crate) use write::WriteFile;

use crate::missing::existing;
use crate::{Context, ToolError};

/// The real path and the bytes of the file that a model named.
pub(crate) fn load(path: &Path, context: &Context) -> Result<(PathBuf, Vec<u8>), ToolError> {
    let real = existing(path, context)?;
    let bytes = context.workspace.read(&real)?;
    Ok((real, bytes))
}
