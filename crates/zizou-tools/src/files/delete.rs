use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde_json::Value;
use zizou_journal::FileChange;

use crate::arguments::{OnePath, parse, path_argument};
use crate::{Access, Context, Effects, Tool, ToolError, ToolKind, Workspace, schema_of};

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
        schema_of::<OnePath>()
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Delete
    }

    fn access(&self, arguments: &Value) -> Access {
        Access::Delete(path_argument(arguments))
    }

    async fn effects(&self, arguments: &Value, _context: &Context) -> Result<Effects, ToolError> {
        Ok(Effects::tracked([self.access(arguments)]))
    }

    fn preview(&self, arguments: &Value, context: &Context) -> Result<Option<FileChange>, ToolError> {
        let (real, bytes) = find(&path_argument(arguments), &context.workspace)?;
        Ok(Some(FileChange::between(context.workspace.name(&real).to_string_lossy(), Some(&bytes), None)))
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let OnePath { path } = parse(&arguments)?;
        let delete = move |context: &Context| {
            let (real, _) = find(&path, &context.workspace)?;
            context.track(|tracker| tracker.remove(&real)).map_err(|error| ToolError::io(&path, &error))?;
            Ok(format!("Deleted {}.", path.display()))
        };
        context.in_background(delete).await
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
