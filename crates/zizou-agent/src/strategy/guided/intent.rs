//! What kind of job the model takes a request for.

use serde::Deserialize;
use serde_json::{Value, json};
use zizou_providers::Message;

use super::guide::Guide;
use crate::clip;
use crate::stop::Stop;

const MAX_JOB_CHARS: usize = 100;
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
