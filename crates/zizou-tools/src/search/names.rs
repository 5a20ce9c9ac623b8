//! Tools that list file names.

use std::collections::HashSet;
use std::path::Path;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::fitting;
use super::scope::Scope;
use super::skipped::is_unremarkable;
use crate::arguments::{OnePath, parse, path_argument};
use crate::missing::{existing, refuse_invented_paths};
use crate::{Access, Context, Effects, Extent, Tool, ToolError, ToolKind, schema_of};

const MAX_LISTED: usize = 2_000;

pub(crate) struct Glob;

#[derive(Deserialize, JsonSchema)]
struct GlobArguments {
    pattern: String,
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
        context.in_background(move |context| glob(&pattern, context)).await
    }
}

fn glob(pattern: &str, context: &Context) -> Result<String, ToolError> {
    let workspace = &context.workspace;
    let scope = Scope::new(workspace, context.root().to_owned(), pattern)?;
    let entries = scope.walk().build().filter_map(|entry| entry.inspect_err(|error| scope.skip_unreadable(error)).ok());
    let names = entries.filter_map(|entry| {
        let (path, kind) = (entry.path(), entry.file_type()?);
        if kind.is_symlink() && path.is_dir() {
            scope.skip_link(path);
        }
        (!kind.is_dir() && scope.covers(path)).then(|| workspace.name(path).display().to_string())
    });
    let found = listing(names, context, "No files match.\n");
    Ok(format!("{found}{}", scope.skipped))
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

    async fn effects(&self, arguments: &Value, context: &Context) -> Result<Effects, ToolError> {
        refuse_invented_paths(Effects::new([self.access(arguments)]), context).await
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let OnePath { path } = parse(&arguments)?;
        context.in_background(move |context| list(&path, context)).await
    }
}

fn list(path: &Path, context: &Context) -> Result<String, ToolError> {
    let folder = existing(path, context)?;
    let entries = folder.read_dir().map_err(|error| ToolError::io(path, &error))?;
    let walk = Scope::new(&context.workspace, folder, "")?.walk().max_depth(Some(1)).build();
    let searched: HashSet<_> = walk.flatten().map(ignore::DirEntry::into_path).collect();
    let paths = entries.flatten().map(|entry| entry.path());
    let names = paths.filter(|path| !is_unremarkable(path) && !context.workspace.is_denied(path)).map(|path| {
        let slash = if path.is_dir() { "/" } else { "" };
        let remark = if searched.contains(&path) { "" } else { " (ignored)" };
        format!("{}{slash}{remark}", path.file_name().unwrap_or_default().display())
    });
    Ok(listing(names, context, "The folder is empty.\n"))
}

fn listing(names: impl Iterator<Item = String>, context: &Context, if_none: &str) -> String {
    let mut names: Vec<_> = names.take(MAX_LISTED).collect();
    names.sort();
    let (count, has_stopped) = (names.len(), names.len() == MAX_LISTED);
    context.note_extent(Extent::Names { count, is_cut: has_stopped });
    match fitting(names, context.max_output / 2) {
        _ if count == 0 => if_none.to_owned(),
        (text, _) if has_stopped => format!("{text}[cut, out of at least {count} names; narrow the search]\n"),
        (text, true) => format!("{text}[cut, out of {count} names; narrow the search]\n"),
        (text, false) => text,
    }
}
