//! What one line of a session's log says.

use std::ops::Range;
use std::path::PathBuf;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use zizou_providers::{Message, ModelName};

use crate::event::Event;
use crate::plan::OpenPlan;

/// An entry's place in its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct EntryId(u64);

impl EntryId {
    pub(super) fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    /// Something that the user was shown.
    Event(Event),
    /// The model that the prompt before this was sent to.
    Model(ModelName),
    /// The models of the ladder that the prompt before this was sent to.
    Ladder(Vec<ModelName>),
    /// A prompt's turn begins. The undo record knows its steps by this name.
    Turn(String),
    /// The conversation went back to this entry's parent, and left the branch that ends at `from`.
    Rewound { from: EntryId },
    /// A message was added to the conversation.
    Message(Message),
    /// These messages gave way to others, as they do to a summary.
    Replaced { range: Range<usize>, with: Vec<Message> },
    /// The long tool outputs before this message were dropped, but for those of the `spared` calls.
    OutputDropped {
        before: usize,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        spared: Vec<String>,
    },
    /// The conversation became that of another attempt: so many `kept` messages, and `then` these.
    Restored { kept: usize, then: Vec<Message>, shown: Vec<(Shown, Option<String>)> },
    /// The provider refused the images of this message.
    ImagesDropped { message: usize },
    /// The provider declined the request that began with this message, so it and all later ones are gone.
    Withdrawn { from: usize },
    /// The model was given something that it needs only once. `kept` is repeated word for word after a summary.
    Shown { what: Shown, kept: Option<String> },
    /// A turn ended.
    Exchange(Exchange),
    /// The plan that has steps still to run, if there is one.
    Plan(Option<OpenPlan>),
}

/// Something that a conversation needs only once.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Shown {
    /// Where the model is, on this day.
    Place(Date),
    /// As much of the repo map as was ready. A later prompt brings the whole.
    PartialMap,
    Map,
    LargeMap,
    /// An instruction file that holds for a part of the workspace.
    Conventions(PathBuf),
    /// The skill of this name.
    Skill(String),
}

/// A finished turn, in brief.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Exchange {
    pub(crate) prompt: String,
    pub(crate) answer: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These are the entries that the frozen sessions in the program's tests lack. The lines never change.
    #[test]
    fn entries_of_format_2_are_read_and_written_as_they_were() {
        for stored in [
            r#"{"model":"groq:m"}"#,
            r#"{"replaced":{"range":{"start":0,"end":4},"with":[{"user":[{"text":"A summary."}]}]}}"#,
            r#"{"output_dropped":{"before":6,"spared":["call_1"]}}"#,
            r#"{"images_dropped":{"message":2}}"#,
            r#"{"withdrawn":{"from":2}}"#,
            r#"{"shown":{"what":{"conventions":"src/AGENTS.md"},"kept":"Be brief."}}"#,
            r#"{"shown":{"what":{"skill":"ship"},"kept":null}}"#,
            concat!(
                r#"{"plan":{"request":"Do it","plan":{"steps":[{"id":"a","title":"One","details":"","files":["a.py"],"#,
                r#""dependsOn":[]}],"assumptions":["It is Python."]},"state":"proposed","baseline":"untaken","read":[]}}"#,
            ),
        ] {
            let entry: Entry = serde_json::from_str(stored).unwrap();
            assert_eq!(serde_json::to_string(&entry).unwrap(), stored);
        }
    }
}
