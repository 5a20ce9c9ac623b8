//! A task made from a turn of a real session.

use std::path::{Path, PathBuf};

use zizou_agent::tools::project_files;
use zizou_agent::{Mode, Session};

use crate::project::EvalFolder;
use crate::task::{Assertion, InsidePath, Solved};
use crate::{EvalError, Project, Task};

/// A project up to this size goes into the fixture whole. Of a larger one, only the files that the turn used.
const SMALL_PROJECT_BYTES: u64 = 200_000;

/// Writes the session's latest turn as a task, and returns its path. The fixture is the files as they
/// were, the solution is the files as it left them, and the assertions are a first draft.
///
/// `read` holds the files that the turn looked at.
pub fn save_turn(project: &Project, session: &Session, prompt: &str, read: &[PathBuf]) -> Result<PathBuf, EvalError> {
    let root = session.root();
    let shareable = |path: &Path| {
        InsidePath::try_from(path.strip_prefix(root).unwrap_or(path).to_owned())
            .ok()
            .filter(|_| !session.is_private(path))
    };
    let text_of = |path: &InsidePath| path.read(root).filter(|text| !text.contains(['\0', '\u{fffd}']));

    let prompt = &session.without_keys(prompt.to_owned());
    let mut task = Task::named(&prompt.split_whitespace().take(6).collect::<Vec<_>>().join(" "));
    task.prompt = prompt.to_owned();
    task.intent = "Saved from a session. Edit the assertions to say what must be true.".to_owned();
    task.mode = if session.mode() == Mode::Ask { Mode::Build } else { session.mode() };
    task.tags = vec!["saved".to_owned()];
    let context = whole_project(root).unwrap_or_else(|| read.iter().cloned().chain(named_files(prompt)).collect());
    task.fixture = context
        .iter()
        .filter_map(|path| shareable(path))
        .filter_map(|path| text_of(&path).map(|text| (path, text)))
        .collect();

    for (path, versions) in session.files_of_last_turn() {
        let Some(path) = shareable(&path) else { continue };
        task.fixture.remove(&path);
        // A task file holds only text.
        let [Ok(before), Ok(after)] = versions.map(|bytes| bytes.map(String::from_utf8).transpose()) else { continue };
        if after.is_none() && root.join(path.as_path()).exists() {
            continue;
        }
        if before != after {
            task.assertions.extend(assertion_for(&path, before.as_deref(), after.as_deref()));
            task.solution.insert(path.clone(), after.map_or(Solved::Deleted, Solved::Text));
        }
        task.fixture.extend(before.map(|text| (path, text)));
    }
    if task.assertions.is_empty() {
        return Err(EvalError::Unfit(
            "the last turn left no change to a text file, so there is nothing to grade".to_owned(),
        ));
    }
    let touched = task.solution.keys().filter_map(|path| globset::escape(&path.to_string()).try_into().ok());
    task.assertions.push(Assertion::TouchedNothingBut(touched.collect()));

    let folder = project.make(EvalFolder::Tasks)?;
    let name = task.id().to_owned();
    for number in 2.. {
        if !task.path_in(&folder).exists() {
            break;
        }
        task.id = Task::named(&format!("{name:.50} {number}")).id;
    }
    task.write_if_absent(&folder)
}

/// Any word of the prompt may be a file that the model was shown.
fn named_files(prompt: &str) -> impl Iterator<Item = PathBuf> {
    let words = prompt.split(|c: char| c.is_whitespace() || "@`'\"(),:;!?".contains(c));
    words.map(|word| word.trim_end_matches('.').into())
}

fn whole_project(root: &Path) -> Option<Vec<PathBuf>> {
    let mut room = SMALL_PROJECT_BYTES;
    let fit = |path: PathBuf| {
        room = room.checked_sub(root.join(&path).metadata().map_or(0, |found| found.len()) + 100)?;
        Some(path)
    };
    project_files(root).filter(|path| !path.starts_with("evals")).map(fit).collect()
}

/// Something that holds of the file now, and did not before.
fn assertion_for(path: &InsidePath, before: Option<&str>, after: Option<&str>) -> Option<Assertion> {
    let only_in = |text: &str, other: &str| {
        text.lines()
            .map(str::trim)
            .filter(|line| !other.contains(line))
            .max_by_key(|line| line.len())
            .map(str::to_owned)
    };
    let path = path.clone();
    let (before, after) = match (before, after) {
        (_, None) => return Some(Assertion::FileAbsent(path)),
        (None, Some(after)) if after.trim().is_empty() => return Some(Assertion::FileExists(path)),
        (before, Some(after)) => (before.unwrap_or_default(), after),
    };
    Some(match (only_in(after, before), only_in(before, after)) {
        (Some(text), _) => Assertion::FileContains { path, text },
        (None, Some(text)) => Assertion::FileLacks { path, text },
        (None, None) => {
            Assertion::FileMatches { path, pattern: format!(r"\A{}\z", regex::escape(after)).try_into().ok()? }
        }
    })
}
