use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde_json::{Value, json};
use zizou_journal::FileChange;

use crate::tool::path_argument;
use crate::{Access, Context, Tool, ToolError, Workspace};

pub(crate) struct DeleteFile;

#[async_trait]
impl Tool for DeleteFile {
    fn name(&self) -> &str {
        "deleteFile"
    }

    fn description(&self) -> &str {
        "Delete one file."
    }

    fn parameters(&self) -> Value {
        json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]})
    }

    fn access(&self, arguments: &Value) -> Access {
        Access::Delete(path_argument(arguments))
    }

    fn preview(&self, arguments: &Value, context: &Context) -> Result<Option<FileChange>, ToolError> {
        let (real, bytes) = find(&path_argument(arguments), &context.workspace)?;
        Ok(Some(FileChange::between(context.workspace.name(&real).to_string_lossy(), Some(&bytes), None)))
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let path = path_argument(&arguments);
        let (real, _) = find(&path, &context.workspace)?;
        context.workspace.tracker().remove(&real).map_err(|error| ToolError::io(&path, &error))?;
        Ok(format!("Deleted {}.", path.display()))
    }
}

/// What would be deleted. Reading it first refuses whatever undo could not bring back.
fn find(path: &Path, workspace: &Workspace) -> Result<(PathBuf, Vec<u8>), ToolError> {
    let real = workspace.resolve_entry(path)?;
    let bytes = match real.read_link() {
        Ok(target) => target.into_os_string().into_encoded_bytes(),
        Err(_) if real.is_dir() => return Err(ToolError::new(format!("{} is a folder; use runBash", path.display()))),
        Err(_) => workspace.read(&real)?,
    };
    Ok((real, bytes))
}
