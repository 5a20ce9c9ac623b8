//! A rename, which the model only names. Code carries it out.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;
use zizou_providers::ToolCall;
use zizou_tools::{definitions, identifiers};

use super::guide::Guide;
use super::shelf::Shelf;
use crate::attempt::Attempt;
use crate::context::names_word;
use crate::stop::Stop;

#[derive(Deserialize)]
pub(super) struct Rename {
    old_name: String,
    new_name: String,
}

impl Rename {
    /// Both names must be words of the request, and the old one must be in a file.
    pub(super) async fn ask(guide: &Guide<'_>, shelf: &Shelf) -> Result<Option<Self>, Stop> {
        let words = guide.goal.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let words: BTreeSet<_> = words.filter(|word| !word.is_empty()).collect();
        let is_in_a_file = |word: &&&str| shelf.files.iter().any(|(path, text)| holds_name(path, text, word));
        let known: Vec<_> = words.iter().filter(is_in_a_file).collect();
        if known.is_empty() {
            return Ok(None);
        }
        let question = "What is to be renamed? Reply as {\"old_name\": \"...\", \"new_name\": \"...\"}.";
        let properties = json!({"old_name": {"enum": known}, "new_name": {"enum": words}});
        guide.choose(&guide.question("", question), properties).await
    }

    /// The files that hold the old name, first those that define it.
    pub(super) fn files(&self, shelf: &Shelf) -> Vec<PathBuf> {
        let mut files: Vec<_> = shelf.files.iter().filter(|(_, text)| names_word(text, &self.old_name)).collect();
        files.sort_by_cached_key(|(path, text)| {
            !definitions(path, text.as_bytes()).iter().any(|definition| definition.name == self.old_name)
        });
        files.into_iter().map(|(path, _)| path.clone()).collect()
    }

    /// Has the tool rename what the first of `files` defines. Returns whether it did.
    pub(super) async fn carry_out(
        &self,
        guide: &Guide<'_>,
        files: &[PathBuf],
        attempt: &mut Attempt,
    ) -> Result<bool, Stop> {
        let Some(home) = files.first() else { return Ok(false) };
        let arguments = json!({"path": home, "name": self.old_name, "new_name": self.new_name});
        guide.make(vec![ToolCall::new("renameSymbol", arguments)], attempt).await
    }
}

/// In code, a keyword or a word of a comment does not count. Offered those, a small model renames `function`.
fn holds_name(path: &Path, text: &str, word: &str) -> bool {
    let is_quoted = || ['"', '\''].iter().any(|quote| text.contains(&format!("{quote}{word}{quote}")));
    names_word(text, word)
        && (is_quoted()
            || !identifiers(path, text.as_bytes(), word).is_empty()
            || definitions(path, text.as_bytes()).is_empty())
}
