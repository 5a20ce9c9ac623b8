//! What is kept of a failed run.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use zizou_agent::journal::printable;

use super::RunContext;
use crate::error::At;
use crate::lending::copy_tree;
use crate::project::EvalFolder;
use crate::workspace::TaskWorkspace;
use crate::{EvalError, Run};

/// Zizou's own state, and what can be built or installed again.
const NOT_KEPT: [&str; 5] = [".zizou", ".venv", "node_modules", "target", "venv"];

pub(super) fn append(journal: Option<&Path>, text: &str) -> Result<(), EvalError> {
    let Some(path) = journal else { return Ok(()) };
    File::options()
        .append(true)
        .create(true)
        .open(path)
        .and_then(|mut file| writeln!(file, "{}", printable(text)))
        .at(path)
}

/// Copies the workspace and the journal to the project's artifacts, and notes where in `run`.
pub(super) fn keep(
    context: &RunContext,
    workspace: &TaskWorkspace,
    journal: Option<&Path>,
    run: &mut Run,
) -> Result<(), EvalError> {
    let model = run.model.replace(|c: char| !c.is_alphanumeric() && c != '.', "-");
    let folder = context
        .project
        .make(EvalFolder::Artifacts)?
        .join(&context.stamp)
        .join(format!("{}-{model}-{}", run.task, run.repeat));
    let shown = |name: &str| folder.strip_prefix(context.project.root()).unwrap_or(&folder).join(name);

    copy_tree(&workspace.root, &folder.join("workspace"), &NOT_KEPT).at(&folder)?;
    run.workspace = Some(shown("workspace"));
    if let Some(journal) = journal {
        append(Some(journal), &format!("\nFAILED\n{}", run.failed_checks.join("\n")))?;
        fs::copy(journal, folder.join("journal.log")).at(&folder)?;
        if journal.with_extension("jsonl").exists() {
            fs::copy(journal.with_extension("jsonl"), folder.join("journal.jsonl")).at(&folder)?;
        }
        run.journal = Some(shown("journal.log"));
    }
    Ok(())
}
