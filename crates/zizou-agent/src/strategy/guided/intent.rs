//! What the model means to do, and where. It says so itself, under schemas that offer only what exists.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;
use zizou_providers::Message;
use zizou_tools::file_role::FileRole;

use super::draft::{Change, Span, Target};
use super::guide::Guide;
use super::parts::{self, MAX_WHOLE_BYTES};
use super::shelf::{Shelf, listing};
use crate::attempt::Attempt;
use crate::clip;
use crate::context::names_word;
use crate::stop::Stop;

const MAX_TARGETS: usize = 3;
const MAX_GOAL_BYTES: usize = 2_000;
const MAX_OFFERED_PARTS: usize = 80;
/// A longer file is shown only as the names of its parts.
const MAX_SHOWN_BYTES: usize = 6_000;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Edit,
    Create,
    Test,
    Answer,
    /// Anything else, which the open loop does.
    Run,
}

pub(super) async fn action(guide: &Guide<'_>, goal: &str) -> Result<Action, Stop> {
    #[derive(Deserialize)]
    struct Chosen {
        action: Action,
    }
    let examples: Vec<(String, String)> = serde_json::from_str(include_str!("examples.json")).unwrap_or_default();
    let exchange = |(said, action)| [Message::user(said), Message::assistant(json!({"action": action}).to_string())];
    let mut messages: Vec<_> = examples.into_iter().flat_map(exchange).collect();
    messages.push(Message::user(clip::middle(goal, MAX_GOAL_BYTES)));
    let properties = json!({"action": {"enum": ["edit", "create", "test", "answer", "run"]}});
    let chosen: Option<Chosen> = guide.choose(Some(include_str!("action.md")), &messages, properties).await?;
    Ok(chosen.map_or(Action::Run, |chosen| chosen.action))
}

/// The files to change, each noted as seen. There are none if the model could not say.
pub(super) async fn targets(
    guide: &Guide<'_>,
    action: Action,
    shelf: &Shelf,
    attempt: &Attempt,
) -> Result<Vec<Target>, Stop> {
    // Left to choose, a small model changes a test rather than the code.
    let is_offered = |path: &&PathBuf| (FileRole::of(path) == FileRole::Test) == (action == Action::Test);
    let offered: Vec<_> = shelf.0.iter().map(|(path, _)| path).filter(is_offered).cloned().collect();
    let paths = match offered.len() {
        _ if action == Action::Create => new_file(guide, shelf).await?,
        0 => new_file(guide, shelf).await?,
        1 => offered,
        _ => files_among(guide, shelf, &offered).await?,
    };
    let mut targets: Vec<Target> = Vec::new();
    for path in paths {
        if targets.iter().any(|earlier| earlier.path == path) {
            continue;
        }
        let text = attempt.workspace.peek(&path).unwrap_or_default();
        attempt.note_shown(&path, &text);
        let span = if text.len() > MAX_WHOLE_BYTES { span_in(guide, &path, &text).await? } else { None };
        targets.push(Target { path, text, span });
    }
    Ok(targets)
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
    let question = "Which files must be edited for this request? Reply as {\"files\": [...]}.";
    let properties =
        json!({"files": {"type": "array", "items": {"enum": offered}, "minItems": 1, "maxItems": MAX_TARGETS}});
    let chosen: Option<Chosen> = guide.choose(None, &guide.question(&shelf.shown(), question), properties).await?;
    Ok(chosen.into_iter().flat_map(|chosen| chosen.files).filter(|path| offered.contains(path)).collect())
}

/// The part of a long file that the change concerns.
async fn span_in(guide: &Guide<'_>, path: &Path, text: &str) -> Result<Option<Span>, Stop> {
    #[derive(Deserialize)]
    struct Chosen {
        change: Change,
        part: String,
    }
    let mut parts = parts::of(path, text);
    if parts.len() > MAX_OFFERED_PARTS {
        parts.sort_by_key(|part| !names_word(guide.goal, &part.name));
        parts.truncate(MAX_OFFERED_PARTS);
    }
    let names: Vec<_> = parts.iter().map(|part| part.name.as_str()).collect();
    let file = path.display().to_string();
    let shown = if text.len() <= MAX_SHOWN_BYTES { listing(&file, path, text) } else { String::new() };
    let question = format!(
        "The parts of {file} are: {}\nWhich part does the request concern? Say whether to \"modify\" that part, \"add\" \
         a new part after it, or \"remove\" it whole. Reply as {{\"change\": \"...\", \"part\": \"...\"}}.",
        json!(names)
    );
    let properties = json!({"change": {"enum": ["modify", "add", "remove"]}, "part": {"enum": names}});
    let chosen: Option<Chosen> = guide.choose(None, &guide.question(&shown, &question), properties).await?;
    Ok(chosen.and_then(|Chosen { change, part }| {
        // No draft stands between this choice and the loss, so only what the user named can go.
        let change = if change == Change::Remove && !names_word(guide.goal, &part) { Change::Modify } else { change };
        parts.into_iter().find(|known| known.name == part).map(|part| Span { lines: part.lines, change })
    }))
}
