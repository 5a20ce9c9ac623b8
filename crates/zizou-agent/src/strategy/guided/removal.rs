//! The removal of a whole definition or section, which the model only names. Code carries it out.

use serde::Deserialize;
use serde_json::json;
use zizou_providers::ToolCall;
use zizou_tools::definitions;

use super::draft::Target;
use super::guide::Guide;
use super::parts;
use super::span::{Change, Span};
use crate::attempt::Attempt;
use crate::context::names_word;
use crate::stop::Stop;

const SYSTEM: &str = "A user wants something removed. Say what is to be removed, and from where.";
const MAX_NAME_CHARS: usize = 60;

#[derive(Deserialize)]
pub(super) struct Removal {
    remove: String,
    from: String,
}

impl Removal {
    /// Asked whether a function is to go whole, a small model always says yes. Asked what goes from where, it can tell
    /// a function from something inside one. No draft stands between this and the loss, so the user must have named it.
    pub(super) async fn ask(guide: &Guide<'_>) -> Result<Option<Self>, Stop> {
        let name = json!({"type": "string", "maxLength": MAX_NAME_CHARS});
        let properties = json!({"remove": name, "from": name});
        let removal: Option<Self> = guide.choose_by_example(SYSTEM, include_str!("removal.json"), properties).await?;
        Ok(removal.filter(|Self { remove, from }| names_word(guide.goal, remove) && !names_word(from, remove)))
    }

    /// Has the tool remove the definition, with its imports and exports. Returns whether it did.
    pub(super) async fn carry_out(
        &self,
        guide: &Guide<'_>,
        target: &Target,
        attempt: &mut Attempt,
    ) -> Result<bool, Stop> {
        if !self.is_defined_in(target) {
            return Ok(false);
        }
        let arguments = json!({"path": target.path, "name": self.remove});
        guide.make(vec![ToolCall::new("removeSymbol", arguments)], attempt).await
    }

    /// The section of that name. A definition has none, so one that the tool refused is drafted as text.
    pub(super) fn span(&self, target: &Target) -> Option<Span> {
        let mut parts = parts::of(&target.path, &target.text).into_iter();
        let part = parts.find(|part| part.name.eq_ignore_ascii_case(&self.remove))?;
        (!self.is_defined_in(target)).then_some(Span { lines: part.lines, change: Change::Remove })
    }

    fn is_defined_in(&self, target: &Target) -> bool {
        definitions(&target.path, target.text.as_bytes()).iter().any(|definition| definition.name == self.remove)
    }
}
