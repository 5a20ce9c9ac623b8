//! What the model means to do, and where. It says so itself, under schemas that offer only what exists.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};
use zizou_providers::Message;
use zizou_tools::file_role::FileRole;

use super::guide::Guide;
use super::shelf::Shelf;
use crate::clip;
use crate::stop::Stop;

const MAX_JOB_CHARS: usize = 100;
pub(super) const MAX_TARGETS: usize = 3;
const MAX_GOAL_BYTES: usize = 2_000;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Edit,
    Add,
    Remove,
    Rename,
    Create,
    Test,
    Answer,
    /// Anything else, which the open loop does.
    #[default]
    Run,
}

#[derive(Default, Deserialize)]
pub(super) struct Intent {
    /// The request in a few English words. Having written them, the model chooses far better.
    pub(super) job: String,
    pub(super) action: Action,
}

pub(super) async fn of(guide: &Guide<'_>) -> Result<Intent, Stop> {
    let examples: Vec<(String, Value)> = serde_json::from_str(include_str!("examples.json")).unwrap_or_default();
    let exchange = |(said, intent): (String, Value)| [Message::user(said), Message::assistant(intent.to_string())];
    let mut messages: Vec<_> = examples.into_iter().flat_map(exchange).collect();
    messages.push(Message::user(clip::middle(guide.goal, MAX_GOAL_BYTES)));
    let properties = json!({
        "job": {"type": "string", "maxLength": MAX_JOB_CHARS},
        "action": {"enum": ["edit", "add", "remove", "rename", "create", "test", "answer", "run"]},
    });
    let mut intent: Intent =
        guide.choose(Some(include_str!("action.md")), &messages, properties).await?.unwrap_or_default();
    // No draft stands between a rename and the disk, so the model must have said it both ways, as the example does.
    if intent.action == Action::Rename && !intent.job.starts_with("Rename") {
        intent.action = Action::Edit;
    }
    Ok(intent)
}

/// The files to change. There are none if the model could not say.
pub(super) async fn files(guide: &Guide<'_>, action: Action, shelf: &Shelf) -> Result<Vec<PathBuf>, Stop> {
    // Left to choose, a small model changes a test rather than the code.
    let is_offered = |path: &&PathBuf| (FileRole::of(path) == FileRole::Test) == (action == Action::Test);
    let offered: Vec<_> = shelf.0.iter().map(|(path, _)| path).filter(is_offered).cloned().collect();
    match offered.len() {
        _ if action == Action::Create => new_file(guide, shelf).await,
        0 => new_file(guide, shelf).await,
        1 => Ok(offered),
        _ => files_among(guide, shelf, &offered).await,
    }
}

async fn new_file(guide: &Guide<'_>, shelf: &Shelf) -> Result<Vec<PathBuf>, Stop> {
    #[derive(Deserialize)]
    struct Chosen {
        path: PathBuf,
    }
    let question = "What is the relative path of the new file? Reply as {\"path\": \"...\"}.";
    let properties = json!({"path": {"type": "string", "pattern": "^[A-Za-z0-9_.][A-Za-z0-9_./-]{0,80}$"}});
    let chosen: Option<Chosen> = guide.choose(None, &guide.question(&shelf.shown(), question), properties).await?;
    Ok(chosen
        .map(|chosen| chosen.path.components().filter(|part| part.as_os_str() != ".").collect())
        .into_iter()
        .collect())
}

async fn files_among(guide: &Guide<'_>, shelf: &Shelf, offered: &[PathBuf]) -> Result<Vec<PathBuf>, Stop> {
    #[derive(Deserialize)]
    struct Chosen {
        files: Vec<PathBuf>,
    }
    #[derive(Deserialize)]
    struct Counted {
        count: usize,
    }
    // Asked for the list alone, a small model adds files that it has only read.
    let question = "How many files must be edited for this request? Reply as {\"count\": N}.";
    let properties = json!({"count": {"enum": Vec::from_iter(1..=MAX_TARGETS)}});
    let counted: Option<Counted> = guide.choose(None, &guide.question(&shelf.shown(), question), properties).await?;
    let most = counted.map_or(MAX_TARGETS, |counted| counted.count);

    let question = "Which files must be edited for this request? Reply as {\"files\": [...]}.";
    let properties = json!({"files": {"type": "array", "items": {"enum": offered}, "minItems": 1, "maxItems": most}});
    let chosen: Option<Chosen> = guide.choose(None, &guide.question(&shelf.shown(), question), properties).await?;
    let mut files = Vec::new();
    for path in chosen.into_iter().flat_map(|chosen| chosen.files) {
        if offered.contains(&path) && !files.contains(&path) {
            files.push(path);
        }
    }
    Ok(files)
}
