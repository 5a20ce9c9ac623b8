//! Choosing the one part of a file that a draft may change.

use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::guide::Guide;
use super::intent::Action;
use super::parts;
use super::shelf::listing;
use crate::context::names_word;
use crate::stop::Stop;

const MAX_OFFERED_PARTS: usize = 80;
/// A longer file is shown only as the names of its parts.
const MAX_SHOWN_BYTES: usize = 6_000;

pub(super) struct Span {
    pub(super) lines: Range<usize>,
    pub(super) change: Change,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Change {
    Modify,
    /// A new part goes after the span.
    Add,
    Remove,
}

#[derive(Deserialize)]
struct Chosen {
    part: String,
    change: Change,
}

/// Has the model pick a part that is not among those `tried`.
pub(super) async fn choose(
    guide: &Guide<'_>,
    action: Action,
    path: &Path,
    text: &str,
    tried: &[Span],
) -> Result<Option<Span>, Stop> {
    let mut parts = parts::of(path, text);
    parts.retain(|part| tried.iter().all(|span| span.lines != part.lines));
    if parts.len() > MAX_OFFERED_PARTS {
        parts.sort_by_key(|part| !names_word(guide.goal, &part.name));
        parts.truncate(MAX_OFFERED_PARTS);
    }
    if parts.len() < 2 {
        return Ok(None);
    }
    let (changes, choice): (&[Change], _) = match action {
        Action::Add | Action::Test => {
            (&[Change::Add, Change::Modify], " Say whether to \"add\" a new part after it, or \"modify\" it.")
        }
        _ => (&[Change::Modify], ""),
    };
    let names = json!(parts.iter().map(|part| &part.name).collect::<Vec<_>>());
    let file = path.display().to_string();
    let shown = match text.len() {
        ..=MAX_SHOWN_BYTES => listing(&file, path, text),
        _ => format!("The parts of {file} are: {names}\n\n"),
    };
    // Asked for the name at once, a small model takes one that merely sounds like the request.
    let reasoning =
        "Which function or section has the text that must change, and why? Answer in two English sentences.";
    let question = format!("Name that part.{choice} Reply as {{\"part\": \"...\", \"change\": \"...\"}}.");
    let messages = guide.explain(&shown, reasoning, 0.0, question).await?;
    let properties = json!({"part": {"enum": names}, "change": {"enum": changes}});
    let Some(Chosen { part, change }) = guide.choose(&messages, properties).await? else { return Ok(None) };
    let change = if changes.contains(&change) { change } else { Change::Modify };
    Ok(parts.into_iter().find(|known| known.name == part).map(|part| Span { lines: part.lines, change }))
}
