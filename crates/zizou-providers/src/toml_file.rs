//! TOML that people write, with errors that name the file, line and key.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

/// A TOML file that could not be understood.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}, line {line}{}: {problem}", .path.display(), .key.as_ref().map(|key| format!(", key `{key}`")).unwrap_or_default())]
pub struct TomlError {
    path: PathBuf,
    line: usize,
    key: Option<String>,
    problem: String,
}

impl TomlError {
    /// A problem at byte `offset` of `text`, which was read from `path`.
    ///
    /// The line's value is never quoted: it could be a secret.
    #[doc(hidden)]
    pub fn at(path: &Path, text: &str, offset: usize, problem: impl Into<String>) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[line_start..].lines().next().unwrap_or_default();
        // A secret in base64, pasted on a line of its own, ends with `=` too.
        let is_one_word_with_padding = line.trim().ends_with('=') && !line.trim().contains(' ');
        let assignment = line.split_once('=').filter(|_| !is_one_word_with_padding);
        let key = assignment.map(|(key, _)| key.trim_matches(['\u{feff}', ' ', '\t', '{']).to_owned());
        Self { path: path.to_owned(), line: before.matches('\n').count() + 1, key, problem: problem.into() }
    }
}

/// Parses `text`, which was read from `path`.
pub fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, TomlError> {
    toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let mut located = TomlError::at(path, text, offset, without_value(error.message().trim()));
        if let Some(name) = text.lines().nth(located.line - 1).and_then(lookalike) {
            located.problem += &format!("; the line holds {name}, so type it again in a plain text editor");
        }
        located
    })
}

/// Serde quotes a string that is in the wrong place, which may be a key.
fn without_value(message: &str) -> String {
    match message.strip_prefix("invalid type: string ").and_then(|rest| rest.rsplit_once(", expected ")) {
        Some((_, expected)) => format!("found a string, expected {expected}"),
        None => message.to_owned(),
    }
}

/// A character from a web page or a word processor that passes for TOML's own.
fn lookalike(line: &str) -> Option<&'static str> {
    line.chars().find_map(|c| match c {
        '\u{a0}' => Some("a non-breaking space"),
        '‘' | '’' | '“' | '”' => Some("a curly quote"),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn parse(text: &str) -> Result<BTreeMap<String, u32>, String> {
        parse_toml("a.toml".as_ref(), text).map_err(|error| error.to_string())
    }

    #[test]
    fn an_error_names_file_line_and_key() {
        assert!(parse("a = 1\nb = \n").unwrap_err().starts_with("a.toml, line 2, key `b`: "));
        assert!(parse("a = 1\r\n\r\nc = true\r\n").unwrap_err().starts_with("a.toml, line 3, key `c`: "));
    }

    #[test]
    fn a_misplaced_string_is_not_quoted() {
        assert_eq!(parse("a = \"sk-1\"").unwrap_err(), "a.toml, line 1, key `a`: found a string, expected u32");
    }

    #[test]
    fn a_pasted_secret_is_not_taken_for_a_key() {
        let error = parse("a = 1\nU0VDUkVU==\r\n").unwrap_err();
        assert!(error.starts_with("a.toml, line 2: ") && !error.contains("U0VD"), "{error}");
    }

    #[test]
    fn a_character_that_cannot_be_seen_is_named() {
        assert!(parse("a =\u{a0}1\n").unwrap_err().contains("a non-breaking space"));
    }

    #[test]
    fn a_file_saved_on_windows_is_read() {
        assert_eq!(parse("\u{feff}a = 1\r\n").unwrap()["a"], 1);
    }
}
