//! A file that parsed before a step must parse after it.

use std::fs;
use std::path::Path;

use zizou_journal::{ChangeSet, MAX_KEPT_BYTES};
use zizou_tools::{Workspace, syntax_error};

use super::Fault;

const MAX_PARSED_FILES: usize = 200;

pub(super) fn check(changes: &ChangeSet, workspace: &Workspace) -> Result<(), Fault> {
    for path in changes.files().take(MAX_PARSED_FILES) {
        if let Some(line) = new_syntax_error(path, changes, workspace) {
            return Err(Fault(format!("{} no longer parses: there is a syntax error at line {line}", path.display())));
        }
    }
    Ok(())
}

fn new_syntax_error(path: &Path, changes: &ChangeSet, workspace: &Workspace) -> Option<usize> {
    let real = workspace.root().join(path);
    real.symlink_metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_KEPT_BYTES)?;
    let before = workspace.tracker().contents_before(changes, path)?;
    syntax_error(path, &fs::read(real).ok()?).filter(|_| syntax_error(path, &before).is_none())
}
