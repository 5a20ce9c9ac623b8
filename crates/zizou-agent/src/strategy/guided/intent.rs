//! What kind of job the model takes a request for.

use serde::Deserialize;
use serde_json::json;

use super::guide::Guide;
use crate::stop::Stop;

const MAX_JOB_CHARS: usize = 100;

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
    let properties = json!({
        "job": {"type": "string", "maxLength": MAX_JOB_CHARS},
        "action": {"enum": ["edit", "add", "remove", "rename", "create", "test", "answer", "run"]},
    });
    let mut intent: Intent = guide
        .choose_by_example(include_str!("intent.md"), include_str!("intent.json"), properties)
        .await?
        .unwrap_or_default();
    // A rename is carried out with no draft to check, so the job's words must say so too, as in the example.
    if intent.action == Action::Rename && !intent.job.starts_with("Rename") {
        intent.action = Action::Edit;
    }
    Ok(intent)
}
