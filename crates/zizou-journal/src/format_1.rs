//! The undo stack as the first release stored it: one JSON file a session, in the workspace's `.zizou/undo/`.

use std::io;
use std::path::Path;

use serde::Deserialize;

use crate::change_set::ChangeSet;
use crate::folders::project_key;
use crate::history::{Entry, History, Step, StepId, StepLabel};
use crate::project::Project;
use crate::regular_file;

const MAX_STACK_BYTES: u64 = 1 << 30;
/// The first release listed every file in a note, so a long note is cut to this many lines.
const MAX_NOTE_LINES: usize = 40;

#[derive(Deserialize)]
struct Version {
    format: u32,
}

#[derive(Deserialize)]
struct Stack {
    done: Vec<StoredStep>,
    undone: Vec<StoredStep>,
    untold: Vec<String>,
}

#[derive(Deserialize)]
struct StoredStep {
    title: String,
    changes: ChangeSet,
}

/// The session's history, if it has a stack in that format. The file is left as it is.
pub(crate) fn load(project: &Project, session: &str) -> io::Result<Option<History>> {
    let path = project.root.join(format!(".zizou/undo/{session}.json"));
    if !path.is_file() {
        return Ok(None);
    }
    let problem = |problem: String| io::Error::other(format!("{} {problem}", path.display()));
    let damaged = |error| problem(format!("is damaged ({error}); remove it"));
    let bytes =
        regular_file::read(&path, MAX_STACK_BYTES).map_err(|error| problem(format!("cannot be read: {error}")))?;
    let Version { format } = serde_json::from_slice(&bytes).map_err(damaged)?;
    if format > 1 {
        return Err(problem(format!("is from a newer Zizou (format {format}); upgrade to use it")));
    }
    let stack: Stack = serde_json::from_slice(&bytes).map_err(damaged)?;

    let convert = |StoredStep { title, mut changes }| {
        changes.0.retain(|path, _| path.is_relative() || is_noted_as_outside(project, path));
        Step::new(StepLabel { id: StepId::fresh(), turn: None, title }, changes)
    };
    let mut history = History::default();
    history.done = stack.done.into_iter().map(convert).collect();
    history.undone = stack.undone.into_iter().map(convert).collect();
    for note in stack.untold {
        history.apply(Entry::Untold(shortened(&note)));
    }
    Ok(Some(history))
}

/// A command could rewrite the stack, so that release also noted each path outside the workspace in the state folder.
fn is_noted_as_outside(project: &Project, path: &Path) -> bool {
    project.folder.join("outside").join(project_key(path)).exists()
}

fn shortened(note: &str) -> String {
    let lines: Vec<_> = note.lines().collect();
    match lines.split_at_checked(MAX_NOTE_LINES) {
        Some((shown, rest)) if !rest.is_empty() => format!("{}\n  and {} more", shown.join("\n"), rest.len()),
        _ => note.to_owned(),
    }
}
