//! Completing `/commands` and `@files`.

use zizou_agent::host::OwnCommand;

use super::{Draft, Vertical};
use crate::command;

const MAX_QUERY_BYTES: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sigil {
    Command,
    File,
}

/// The word at the cursor, if it can be completed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Token {
    pub(crate) sigil: Sigil,
    /// Where its sigil is in the draft.
    start: usize,
    pub(crate) query: String,
}

#[derive(Debug)]
pub(crate) struct Suggestion {
    pub(crate) text: String,
    pub(crate) detail: String,
}

#[derive(Debug)]
pub(crate) struct Completion {
    pub(crate) token: Token,
    pub(crate) suggestions: Vec<Suggestion>,
    pub(crate) selected: usize,
    is_dismissed: bool,
}

impl Token {
    pub(crate) fn at_cursor(draft: &Draft) -> Option<Self> {
        let before = draft.before_cursor();
        let start = before.trim_end_matches(|c: char| !c.is_whitespace()).len();
        let (sigil, query) = match before[start..].split_at_checked(1)? {
            ("/", query) if draft.text() == before && start == 0 => (Sigil::Command, query),
            ("@", query) => (Sigil::File, query),
            _ => return None,
        };
        (query.len() <= MAX_QUERY_BYTES).then(|| Self { sigil, start, query: query.to_owned() })
    }
}

impl Completion {
    /// Files arrive later. Until then those of `earlier` stay, so that the list does not flicker.
    pub(crate) fn new(token: Token, earlier: Option<Self>, own: &[OwnCommand]) -> Self {
        let suggestions = match token.sigil {
            Sigil::Command => commands(&token.query.to_lowercase(), own),
            Sigil::File => {
                let same_word = earlier.filter(|earlier| earlier.token.sigil == Sigil::File);
                same_word.map(|earlier| earlier.suggestions).unwrap_or_default()
            }
        };
        Self { token, suggestions, selected: 0, is_dismissed: false }
    }

    pub(crate) fn offer_files(&mut self, query: &str, paths: Vec<String>) {
        if self.token.sigil == Sigil::File && self.token.query == query {
            self.selected = self.selected.min(paths.len().saturating_sub(1));
            self.suggestions = paths.into_iter().map(|text| Suggestion { text, detail: String::new() }).collect();
        }
    }

    pub(crate) fn is_shown(&self) -> bool {
        !self.is_dismissed && !self.suggestions.is_empty()
    }

    pub(crate) fn dismiss(&mut self) {
        self.is_dismissed = true;
    }

    pub(crate) fn select(&mut self, direction: Vertical) {
        self.selected = direction.next_position(self.selected, self.suggestions.len());
    }

    pub(crate) fn is_exact_command(&self) -> bool {
        self.token.sigil == Sigil::Command
            && self.suggestions[self.selected].text[1..].eq_ignore_ascii_case(&self.token.query)
    }

    pub(crate) fn accept(&self, draft: &mut Draft) {
        // The draft may have been replaced since the list was made.
        let Some(Token { start, .. }) = Token::at_cursor(draft) else { return };
        let text = &self.suggestions[self.selected].text;
        let word = match self.token.sigil {
            Sigil::Command => format!("{text} "),
            Sigil::File if text.contains(char::is_whitespace) => format!("@\"{text}\" "),
            Sigil::File if text.ends_with('/') => format!("@{text}"),
            Sigil::File => format!("@{text} "),
        };
        draft.splice(start, &word);
    }
}

/// The exact name comes first, then those that begin with `query`, then those that hold it.
fn commands(query: &str, own: &[OwnCommand]) -> Vec<Suggestion> {
    let built_in = command::names()
        .filter(|(name, spec)| *name == spec.name || !query.is_empty())
        .filter(|(name, _)| own.iter().all(|own| own.name != *name))
        .map(|(name, spec)| (name, spec.purpose));
    let all = built_in.chain(own.iter().map(|own| (own.name.as_str(), own.purpose.as_str())));
    let is_listed = |name: &str| if query.len() <= 2 { name.starts_with(query) } else { name.contains(query) };
    let mut found: Vec<_> = all.filter(|(name, _)| is_listed(name)).collect();
    found.sort_by_key(|(name, _)| (*name != query, !name.starts_with(query)));
    found.into_iter().map(|(name, purpose)| Suggestion { text: format!("/{name}"), detail: purpose.into() }).collect()
}
