use std::path::Path;

use async_trait::async_trait;
use serde_json::Value;
use zizou_journal::FileChange;

use super::{Rewrite, load};
use crate::arguments::{OnePath, parse, path_argument};
use crate::missing::refuse_invented_paths;
use crate::{Access, Context, Effects, Tool, ToolError, ToolKind, schema_of};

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

    async fn effects(&self, arguments: &Value, context: &Context) -> Result<Effects, ToolError> {
        refuse_invented_paths(Effects::tracked([self.access(arguments)]), context).await
    }

    fn preview(&self, arguments: &Value, context: &Context) -> Result<Option<FileChange>, ToolError> {
        Ok(Some(plan(&path_argument(arguments), context)?.preview(&context.workspace)))
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let OnePath { path } = parse(&arguments)?;
        let delete = move |context: &Context| {
            Rewrite::apply_all(&[plan(&path, context)?], context)?;
            Ok(format!("Deleted {}.", path.display()))
        };
        context.in_background(delete).await
    }
}

/// Reading the file first refuses whatever undo could not bring back.
pub(super) fn plan(path: &Path, context: &Context) -> Result<Rewrite, ToolError> {
    let real = context.workspace.resolve_entry(path)?;
    let bytes = match real.read_link() {
        Ok(target) => target.into_os_string().into_encoded_bytes(),
        Err(_) if real.is_dir() => return Err(ToolError::new(format!("{} is a folder; use runBash", path.display()))),
        Err(_) => load(path, context)?.1,
    };
    Ok(Rewrite::removal(real, bytes))
}
