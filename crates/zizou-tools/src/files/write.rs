use std::path::{Path, PathBuf};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use zizou_journal::FileChange;

use super::{Rewrite, guards};
use crate::arguments::{parse, path_argument};
use crate::missing::refuse_invented_paths;
use crate::seen::Knowledge;
use crate::text::{Text, plain};
use crate::{Access, Context, Effects, Tool, ToolError, ToolKind, schema_of};

pub(crate) struct WriteFile;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: PathBuf,
    content: String,
}

#[async_trait]
impl Tool for WriteFile {
    fn name(&self) -> &str {
        "writeFile"
    }

    fn description(&self) -> &str {
        "Create a file, or replace the whole of one that you have read."
    }

    fn parameters(&self) -> Value {
        schema_of::<Arguments>()
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Write
    }

    fn text_argument(&self) -> Option<&str> {
        Some("content")
    }

    fn access(&self, arguments: &Value) -> Access {
        Access::Write(path_argument(arguments))
    }

    async fn effects(&self, arguments: &Value, context: &Context) -> Result<Effects, ToolError> {
        refuse_invented_paths(Effects::tracked([self.access(arguments)]), context).await
    }

    fn preview(&self, arguments: &Value, context: &Context) -> Result<Option<FileChange>, ToolError> {
        let Arguments { path, content } = parse(arguments)?;
        Ok(Some(plan(&path, content, context)?.preview(&context.workspace)))
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let arguments = parse(&arguments)?;
        context.in_background(move |context| write(arguments, context)).await
    }
}

fn write(arguments: Arguments, context: &Context) -> Result<String, ToolError> {
    let workspace = &context.workspace;
    let rewrite = plan(&arguments.path, arguments.content, context)?;
    Rewrite::apply_all(std::slice::from_ref(&rewrite), context)?;
    context.seen.note_whole(&rewrite.real, rewrite.after.as_deref().unwrap_or_default());

    let name = workspace.name(&rewrite.real).display();
    Ok(match (&rewrite.before, guards::original_of(&rewrite.real)) {
        _ if rewrite.before == rewrite.after => format!("{name} already held exactly this text."),
        (Some(_), _) => format!("Replaced {name}."),
        (None, None) => format!("Created {name}."),
        (None, Some(original)) => format!(
            "Created {name}. WARNING: it looks like a second version of {}. Unless the user asked for both, \
                 change that file and delete this one.",
            workspace.name(&original).display()
        ),
    })
}

pub(super) fn plan(path: &Path, content: String, context: &Context) -> Result<Rewrite, ToolError> {
    let workspace = &context.workspace;
    let real = workspace.resolve(path)?;
    if !real.exists() {
        return Rewrite::new(workspace, real, None, content.into_bytes());
    }
    let before = workspace.read(&real)?;
    let (text, new, name) = (Text::of(&before, path)?, plain(&content), path.display());
    let knowledge = context.seen.knowledge(&real, &before);
    let refusal = match knowledge {
        _ if before.is_empty() => None,
        Knowledge::Nothing => Some(format!("NOT_READ: {name} exists; read it first, or edit it")),
        Knowledge::Part => Some(format!("NOT_READ: you have seen only part of {name}; read the rest, or edit it")),
        Knowledge::Outdated => Some(format!("CHANGED: {name} has changed since you read it; read it again")),
        Knowledge::Whole if new.contains('\u{fffd}') && str::from_utf8(&before).is_err() => {
            Some(format!("NOT_UTF8: a rewrite would lose the bytes of {name} that are not UTF-8; edit it instead"))
        }
        Knowledge::Whole => guards::elision(&text.to_string(), &new)
            .map(|comment| format!("ELIDED: `{comment}` would replace real code in {name}; edit it, or send it all")),
    };
    if let Some(refusal) = refusal {
        return Err(ToolError::new(refusal));
    }
    let after = if before.is_empty() { content.into_bytes() } else { text.replacing([(0..text.plain().len(), &*new)]) };
    Rewrite::new(workspace, real, Some(before), after)
}
