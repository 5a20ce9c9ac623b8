//! The files that the model means to change. It picks them under schemas that the repository and the request fill.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};
use zizou_tools::file_role::FileRole;

use super::guide::Guide;
use super::intent::Action;
use super::shelf::Shelf;
use crate::attempt::Attempt;
use crate::context::{is_named, path_words};
use crate::stop::Stop;

pub(super) const MAX_TARGETS: usize = 3;
/// The choice that declines every path on offer.
const ANOTHER_PATH: &str = "other";

/// The files to change. The list is empty if the model could not say.
pub(super) async fn choose(
    guide: &Guide<'_>,
    action: Action,
    shelf: &Shelf,
    attempt: &Attempt,
) -> Result<Vec<PathBuf>, Stop> {
    // Left to choose, a small model changes a test rather than the code.
    let is_offered = |path: &&PathBuf| (FileRole::of(path) == FileRole::Test) == (action == Action::Test);
    let offered: Vec<_> = shelf.files.iter().map(|(path, _)| path).filter(is_offered).cloned().collect();
    match offered.len() {
        count if count == 0 || action == Action::Create => Ok(Vec::from_iter(new_file(guide, shelf, attempt).await?)),
        1 => Ok(offered),
        _ => among(guide, shelf, &offered).await,
    }
}

/// Left to write a path, a small model alters the one that the user gave. So those are offered first.
async fn new_file(guide: &Guide<'_>, shelf: &Shelf, attempt: &Attempt) -> Result<Option<PathBuf>, Stop> {
    let root = attempt.workspace.root();
    let is_new = |path: &PathBuf| !root.join(path).exists() && shelf.files.iter().all(|(old, _)| !old.ends_with(path));
    let mut offered: Vec<_> = paths_in(guide.goal, root).into_iter().filter(is_new).collect();
    if !offered.is_empty() {
        offered.push(ANOTHER_PATH.into());
        let chosen = ask_path(guide, shelf, json!({"enum": offered})).await?;
        if chosen.as_ref().is_some_and(|path| path != Path::new(ANOTHER_PATH)) {
            return Ok(chosen);
        }
    }
    ask_path(guide, shelf, json!({"type": "string", "pattern": "^[A-Za-z0-9_.][A-Za-z0-9_./-]{0,80}$"})).await
}

/// The words of `goal` that have a file's form. A bare name goes into each folder that `goal` names, too.
fn paths_in(goal: &str, root: &Path) -> Vec<PathBuf> {
    let words = || path_words(goal).map(Path::new).filter(|word| word.is_relative());
    let has_extension =
        |word: &&Path| word.extension().is_some_and(|end| end.to_string_lossy().contains(char::is_alphabetic));
    let folders: Vec<_> =
        words().filter(|word| word.to_string_lossy().ends_with('/') || root.join(word).is_dir()).collect();
    let mut paths = Vec::new();
    for file in words().filter(has_extension) {
        let is_bare = file.components().count() == 1;
        paths.extend(folders.iter().filter(|_| is_bare).map(|folder| folder.join(file)));
        paths.push(file.to_owned());
    }
    paths
}

async fn ask_path(guide: &Guide<'_>, shelf: &Shelf, schema: Value) -> Result<Option<PathBuf>, Stop> {
    #[derive(Deserialize)]
    struct Chosen {
        path: PathBuf,
    }
    let question = "What is the relative path of the new file? Reply as {\"path\": \"...\"}.";
    let messages = guide.question(&shelf.shown(), question);
    let chosen: Option<Chosen> = guide.choose(&messages, json!({"path": schema})).await?;
    Ok(chosen.map(|chosen| chosen.path.components().filter(|part| part.as_os_str() != ".").collect()))
}

async fn among(guide: &Guide<'_>, shelf: &Shelf, offered: &[PathBuf]) -> Result<Vec<PathBuf>, Stop> {
    #[derive(Deserialize)]
    struct Chosen {
        files: Vec<PathBuf>,
    }
    let question = "Which files must be edited for this request? Reply as {\"files\": [...]}.";
    let properties =
        json!({"files": {"type": "array", "items": {"enum": offered}, "minItems": 1, "maxItems": MAX_TARGETS}});
    let chosen: Option<Chosen> = guide.choose(&guide.question(&shelf.shown(), question), properties).await?;
    let mut files: Vec<PathBuf> = Vec::new();
    for path in chosen.into_iter().flat_map(|chosen| chosen.files) {
        // A small model fills the list with whatever it was shown, so a further file needs a tie to the request.
        let is_backed = is_named(&path, guide.goal) || files.first().is_none_or(|first| shelf.goes_with(&path, first));
        if !offered.contains(&path) || files.contains(&path) {
            continue;
        }
        if is_backed {
            files.push(path);
        } else {
            let name = path.display();
            guide
                .turn
                .services
                .log
                .notice(format!("the model also chose {name}; name it in a prompt to have it changed"));
        }
    }
    Ok(files)
}
