use std::path::PathBuf;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use zizou_journal::FileChange;

use super::nearest::nearest_lines;
use super::splice::{Miss, splice};
use super::{Rewrite, load};
use crate::arguments::{parse, path_argument};
use crate::missing::refuse_invented_paths;
use crate::text::{Text, plain};
use crate::{Access, Context, Effects, Tool, ToolError, ToolKind, schema_of};

pub(crate) struct EditFile;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: PathBuf,
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

#[async_trait]
impl Tool for EditFile {
    fn name(&self) -> &str {
        "editFile"
    }

    fn description(&self) -> &str {
        "Replace old_string, which must occur exactly once unless replace_all is set."
    }

    fn parameters(&self) -> Value {
        schema_of::<Arguments>()
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Edit
    }

    fn access(&self, arguments: &Value) -> Access {
        Access::Write(path_argument(arguments))
    }

    async fn effects(&self, arguments: &Value, context: &Context) -> Result<Effects, ToolError> {
        // Unlike other writes, an edit needs its file to be there, as a read does.
        refuse_invented_paths(Effects::new([Access::Read(path_argument(arguments))]), context).await?;
        Ok(Effects::tracked([self.access(arguments)]))
    }

    fn preview(&self, arguments: &Value, context: &Context) -> Result<Option<FileChange>, ToolError> {
        let (rewrite, _) = plan(&parse(arguments)?, context)?;
        Ok(Some(rewrite.preview(&context.workspace)))
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let arguments = parse(&arguments)?;
        let edit = move |context: &Context| {
            let (rewrite, report) = plan(&arguments, context)?;
            Rewrite::apply_all(&[rewrite], context)?;
            Ok(report)
        };
        context.in_background(edit).await
    }
}

fn plan(arguments: &Arguments, context: &Context) -> Result<(Rewrite, String), ToolError> {
    let (old, new, name) = (plain(&arguments.old_string), plain(&arguments.new_string), arguments.path.display());
    let (real, before) = load(&arguments.path, context)?;
    if old.is_empty() {
        return Err(ToolError::new("BAD_ARGUMENTS: old_string is empty; quote the text to replace, or use writeFile"));
    }
    if old == new {
        return Err(ToolError::new("NO_CHANGE: old_string and new_string are the same"));
    }
    let text = Text::of(&before, &arguments.path)?;
    let spliced = splice(&text, &old, &new, arguments.replace_all).map_err(|miss| match miss {
        Miss::Absent => {
            ToolError::new(format!("NO_MATCH: old_string is not in {name}\n{}", nearest_lines(text.plain(), &old)))
        }
        Miss::Ambiguous(lines) => ToolError::new(format!(
            "AMBIGUOUS: old_string is in {name} more than once (lines {lines:?}); quote more of it, or set replace_all"
        )),
    })?;

    let places = if spliced.places > 1 { format!(" in {} places", spliced.places) } else { String::new() };
    let caveat = if spliced.forgave_whitespace { " Its whitespace differed, and the file's own was kept." } else { "" };
    Ok((
        Rewrite::new(&context.workspace, real, Some(before), spliced.bytes)?,
        format!("Edited {name}{places}.{caveat}"),
    ))
}
