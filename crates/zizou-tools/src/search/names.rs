//! Tools that list file names.

use std::path::PathBuf;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use zizou_journal::walker;

use super::{fitting, matcher, project_files};
use crate::arguments::{OnePath, parse, path_argument};
use crate::{Access, Context, Extent, Tool, ToolError, ToolKind, schema_of};

const MAX_LISTED: usize = 2_000;

pub(crate) struct Glob;

#[derive(Deserialize, JsonSchema)]
struct GlobArguments {
    pattern: PathBuf,
}

#[async_trait]
impl Tool for Glob {
    fn name(&self) -> &str {
        "glob"
    }

    fn description(&self) -> &str {
        "Find files by name, such as src/**/*.rs."
    }

    fn parameters(&self) -> Value {
        schema_of::<GlobArguments>()
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Find
    }

    fn access(&self, _arguments: &Value) -> Access {
        Access::Read(".".into())
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let GlobArguments { pattern } = parse(&arguments)?;
        let wanted = matcher(&context.workspace.name(&pattern).to_string_lossy())?;
        let search = move |context: &Context| {
            let found = project_files(context.root()).filter(|path| wanted.is_match(path));
            let found = found.filter(|path| !context.workspace.is_denied(&context.root().join(path)));
            Ok(listing(found.map(|path| path.display().to_string()), context, "No files match."))
        };
        context.in_background(search).await
    }
}

pub(crate) struct ListDir;

#[async_trait]
impl Tool for ListDir {
    fn name(&self) -> &str {
        "listDir"
    }

    fn description(&self) -> &str {
        "List a folder."
    }

    fn parameters(&self) -> Value {
        schema_of::<OnePath>()
    }

    fn kind(&self) -> ToolKind {
        ToolKind::List
    }

    fn access(&self, arguments: &Value) -> Access {
        Access::Read(path_argument(arguments))
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let OnePath { path } = parse(&arguments)?;
        let list = move |context: &Context| {
            let folder = context.workspace.resolve(&path)?;
            folder.read_dir().map_err(|error| ToolError::io(&path, &error))?;
            let entries = walker(&folder, |_| true).max_depth(Some(1)).build().flatten().skip(1);
            let entries = entries.filter(|entry| !context.workspace.is_denied(entry.path()));
            let names = entries.map(|entry| {
                format!("{}{}", entry.file_name().display(), if entry.path().is_dir() { "/" } else { "" })
            });
            Ok(listing(names, context, "The folder is empty, or all of it is ignored."))
        };
        context.in_background(list).await
    }
}

fn listing(names: impl Iterator<Item = String>, context: &Context, if_none: &str) -> String {
    let mut names: Vec<_> = names.take(MAX_LISTED + 1).collect();
    names.sort();
    context.note_extent(Extent::Names { count: names.len(), is_cut: names.len() > MAX_LISTED });
    let more = "there are more; narrow the search";
    match names.len() {
        0 => return if_none.to_owned(),
        1..=MAX_LISTED => {}
        _ => names[MAX_LISTED] = format!("[{more}]"),
    }
    fitting(names, context.max_output / 2, more)
}
