//! What code can tell from the words of a request. It only ever narrows what a model is offered.

use std::path::Path;

const QUESTION_OPENERS: &str =
    "what why how where when which who is are does do did explain describe summarise summarize tell show list";
const POLITE_OPENERS: &str = "can could would will please";
const CREATING: &str = "create write add new make generate implement move extract put build";
const REMOVING: &str = "delete remove drop";
const OTHER_CHANGES: &str = "fix change update rename replace set edit modify refactor correct bump raise lower increase \
    decrease enable disable turn switch convert use append insert sort should must fails crashes wrong broken bug";
const RUNNING: &str = "run execute install compile";
const TESTS: &str = "test tests spec specs";
const EXTENSIONS: &str = "c cc cfg conf cpp cs css csv env go h hpp html ini java js json jsx kt lua md mjs cjs php py rb \
    rs rst sh sql svg swift toml ts tsx txt vue xml yaml yml";
const BARE_FILE_NAMES: &str = "Dockerfile LICENSE Makefile .gitignore .editorconfig .dockerignore";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Intent {
    Question,
    Change,
    Unclear,
}

pub(super) struct Wording {
    pub(super) text: String,
    pub(super) intent: Intent,
    /// The words outside file names, as written.
    words: Vec<String>,
}

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}

pub(super) fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether `text` has `name` as a whole word.
pub(super) fn has_word(text: &str, name: &str) -> bool {
    text.match_indices(name)
        .any(|(at, _)| !text[..at].ends_with(is_name_char) && !text[at + name.len()..].starts_with(is_name_char))
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(|c: char| !is_name_char(c) && !"./-".contains(c));
    pieces.map(|piece| piece.trim_end_matches('.').trim_start_matches("./")).filter(|piece| !piece.is_empty())
}

fn looks_like_file(token: &str) -> bool {
    let extension = Path::new(token).extension().and_then(|extension| extension.to_str());
    let is_relative = !token.starts_with('/') && !token.eq_ignore_ascii_case("node.js");
    is_relative
        && (extension.is_some_and(|e| is_among(EXTENSIONS, e)) || BARE_FILE_NAMES.split(' ').any(|name| name == token))
}

impl Wording {
    pub(super) fn of(text: &str) -> Self {
        let words = tokens(text).filter(|token| !looks_like_file(token)).flat_map(|token| token.split(['.', '/', '-']));
        let words = words.filter(|word| !word.is_empty()).map(str::to_owned).collect();
        let mut wording = Self { text: text.to_owned(), intent: Intent::Unclear, words };

        let opens_with = |list| wording.words.first().is_some_and(|word| is_among(list, word));
        let changes = [CREATING, REMOVING, OTHER_CHANGES].into_iter().any(|list| wording.says(list));
        let asks = text.trim_end().ends_with('?') && !opens_with(POLITE_OPENERS);
        wording.intent = match (asks, opens_with(QUESTION_OPENERS), changes) {
            (true, true, _) | (true, _, false) => Intent::Question,
            (false, false, true) => Intent::Change,
            _ => Intent::Unclear,
        };
        wording
    }

    fn says(&self, list: &str) -> bool {
        self.words.iter().any(|word| is_among(list, word))
    }

    pub(super) fn creates(&self) -> bool {
        self.says(CREATING)
    }

    pub(super) fn removes(&self) -> bool {
        self.says(REMOVING)
    }

    pub(super) fn runs(&self) -> bool {
        self.says(RUNNING)
    }

    /// Whether one of `verbs` comes shortly before one of `nouns`, as in "add a unit test".
    fn pairs(&self, verbs: &str, nouns: &str) -> bool {
        let follows = |at: usize| self.words[at + 1..].iter().take(4).any(|word| is_among(nouns, word));
        self.words.iter().enumerate().any(|(at, word)| is_among(verbs, word) && follows(at))
    }

    pub(super) fn writes_tests(&self) -> bool {
        self.pairs("add write create update", TESTS)
    }

    pub(super) fn wants_new_file(&self) -> bool {
        self.pairs("create write new", "file script module page") || self.pairs("own", "file module")
    }

    /// Everything that could be a path, whether or not it looks like one.
    pub(super) fn tokens(&self) -> impl Iterator<Item = &str> {
        tokens(&self.text)
    }

    pub(super) fn file_names(&self) -> impl Iterator<Item = &str> {
        self.tokens().filter(|token| looks_like_file(token))
    }

    /// Whether the request uses `name` as a word of its own.
    pub(super) fn names(&self, name: &str) -> bool {
        self.words.iter().any(|word| word == name)
    }

    /// The words that are spelled or quoted as code.
    pub(super) fn identifiers(&self) -> Vec<&str> {
        let is_code = |word: &&str| {
            let has_hump = word.chars().skip(1).any(char::is_uppercase) && word.chars().any(char::is_lowercase);
            let is_marked = [format!("{word}("), format!("`{word}`")].iter().any(|form| self.text.contains(form));
            !word.starts_with(char::is_numeric) && (word.contains('_') || has_hump || is_marked)
        };
        let mut identifiers: Vec<&str> = Vec::new();
        for word in self.words.iter().map(String::as_str).take(500).filter(is_code) {
            if !identifiers.contains(&word) {
                identifiers.push(word);
            }
        }
        identifiers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_is_not_taken_for_a_change() {
        for (text, intent) in [
            ("How do I add a user?", Intent::Question),
            ("Could you fix the total in cart.py?", Intent::Change),
            ("The total is wrong for an empty cart.", Intent::Change),
            ("thanks", Intent::Unclear),
            ("Corrige el total.", Intent::Unclear),
        ] {
            assert_eq!(Wording::of(text).intent, intent, "{text}");
        }
    }

    #[test]
    fn files_and_code_are_told_from_prose() {
        let wording =
            Wording::of("In src/my_app.js, e.g. console.log the `total` of getRows and sum(x) in Node.js 3.5.");
        assert_eq!(wording.file_names().collect::<Vec<_>>(), ["src/my_app.js"]);
        assert_eq!(wording.identifiers(), ["total", "getRows", "sum"]);
    }
}
