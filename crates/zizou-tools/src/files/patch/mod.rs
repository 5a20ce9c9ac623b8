//! `apply_patch`: changes to several files in one call, for the models that were trained on it.

mod hunks;
mod parse;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use self::parse::{Hunk, Operation, parse};
use super::nearest::nearest_lines;
use super::{Plan, Planner, Rewrite, delete, load, planned, write};
use crate::text::Text;
use crate::{Access, Context, Tool, ToolError};

/// The tool `apply_patch`, which adds, changes, moves and deletes files: all of them, or none.
pub fn patch_tool() -> Arc<dyn Tool> {
    planned::<Patch>()
}

#[derive(Deserialize, JsonSchema)]
struct Patch {
    input: String,
}

impl Planner for Patch {
    const NAME: &str = "apply_patch";
    const DESCRIPTION: &str = "Change files, all or none. Between `*** Begin Patch` and `*** End Patch`: \
        `*** Add File: PATH` and + lines; `*** Delete File: PATH`; or `*** Update File: PATH`, \
        perhaps `*** Move to: PATH`, and @@ hunks of space, - and + lines.";
    const TEXT_ARGUMENT: Option<&str> = Some("input");

    fn named_files(&self) -> Result<Vec<Access>, ToolError> {
        let accesses = parse(&self.input)?.into_iter().flat_map(|operation| match operation {
            Operation::Add { path, .. } | Operation::Update { path, move_to: None, .. } => vec![Access::Write(path)],
            Operation::Delete { path } => vec![Access::Delete(path)],
            Operation::Update { path, move_to: Some(to), .. } => vec![Access::Write(path), Access::Write(to)],
        });
        Ok(accesses.collect())
    }

    fn plan(&self, context: &Context) -> Result<Plan, ToolError> {
        let mut draft = Draft { context, rewrites: Vec::new() };
        let mut report = Vec::new();
        for operation in parse(&self.input)? {
            let done = draft.take(operation);
            report.push(done.map_err(|error| ToolError::new(format!("{error}\nNo file was changed.")))?);
        }
        if draft.rewrites.iter().all(|rewrite| rewrite.before == rewrite.after) {
            return Err(ToolError::new("NO_CHANGE: the patch leaves every file as it is"));
        }
        Ok(Plan { rewrites: draft.rewrites, report: report.join("\n") })
    }
}

/// The patch so far. An operation sees what the earlier ones made of its file.
struct Draft<'c> {
    context: &'c Context,
    rewrites: Vec<Rewrite>,
}

impl Draft<'_> {
    fn take(&mut self, operation: Operation) -> Result<String, ToolError> {
        let workspace = &self.context.workspace;
        match operation {
            Operation::Add { path, text } => {
                let real = workspace.resolve(&path)?;
                let rewrite = match self.drafted(&real) {
                    Some(_) => Rewrite::new(workspace, real, None, text.into_bytes())?,
                    None => write::plan(&path, text, self.context)?,
                };
                let verb = if rewrite.before.is_some() { "Replaced" } else { "Created" };
                self.add(rewrite);
                Ok(format!("{verb} {}.", path.display()))
            }
            Operation::Delete { path } => {
                self.add(delete::plan(&path, self.context)?);
                Ok(format!("Deleted {}.", path.display()))
            }
            Operation::Update { path, move_to, hunks } => {
                let rewrite = self.update(&path, &hunks)?;
                match move_to {
                    Some(to) if workspace.resolve(&to)? != rewrite.real => self.relocate(rewrite, &path, &to),
                    _ => {
                        self.add(rewrite);
                        Ok(format!("Edited {}.", path.display()))
                    }
                }
            }
        }
    }

    fn update(&self, path: &Path, hunks: &[Hunk]) -> Result<Rewrite, ToolError> {
        let (real, before) = self.current(path)?;
        let text = Text::of(&before, path)?;
        let after = hunks::patched(&text, hunks).map_err(|sought| {
            let (name, nearest) = (path.display(), nearest_lines(text.plain(), &sought));
            ToolError::new(format!(
                "NO_MATCH: a hunk's lines are not in {name}, or not in the order of the hunks\n{nearest}"
            ))
        })?;
        Rewrite::new(&self.context.workspace, real, Some(before), after)
    }

    fn relocate(&mut self, rewrite: Rewrite, from: &Path, to: &Path) -> Result<String, ToolError> {
        let workspace = &self.context.workspace;
        let destination = workspace.resolve(to)?;
        if workspace.resolve_entry(from)?.is_symlink() {
            return Err(ToolError::new(format!("UNSUPPORTED: {} is a link; move it with a command", from.display())));
        }
        if self.drafted(&destination).is_some() {
            return Err(ToolError::new(format!("EXISTS: the patch names {} twice", to.display())));
        }
        for half in rewrite.moved_to(destination, workspace)? {
            self.add(half);
        }
        Ok(format!("Moved {} to {}.", from.display(), to.display()))
    }

    fn current(&self, path: &Path) -> Result<(PathBuf, Vec<u8>), ToolError> {
        let real = self.context.workspace.resolve(path)?;
        match self.drafted(&real).map(|earlier| earlier.after.clone()) {
            None => load(path, self.context),
            Some(Some(bytes)) => Ok((real, bytes)),
            Some(None) => Err(ToolError::new(format!("NOT_FOUND: the patch has already removed {}", path.display()))),
        }
    }

    fn drafted(&self, real: &Path) -> Option<&Rewrite> {
        self.rewrites.iter().find(|earlier| earlier.real == real)
    }

    fn add(&mut self, rewrite: Rewrite) {
        match self.rewrites.iter_mut().find(|earlier| earlier.real == rewrite.real) {
            Some(earlier) => earlier.after = rewrite.after,
            None => self.rewrites.push(rewrite),
        }
    }
}
