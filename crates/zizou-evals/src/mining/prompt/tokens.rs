//! Source text as words, literals and comments, near enough for the common languages.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::test_files::Edit;

const DOUBLE_QUOTED: &str = r#""(?<double>(?:\\.|[^"\\\n])*)""#;
const SINGLE_QUOTED: &str = r"'(?<single>(?:\\.|[^'\\\n])*)'";
const LITERAL_GROUPS: [&str; 5] = ["double", "single", "raw", "long", "regex"];

pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns of this module are valid")
}

static WITH_HASHES: LazyLock<Regex> = LazyLock::new(|| {
    let long = r#"(?s:"""(?<long>.*?)"""|'''(?<raw>.*?)''')"#;
    pattern(&format!(r"(?<comment>#.*)|{long}|{DOUBLE_QUOTED}|{SINGLE_QUOTED}|(?<word>\w+)"))
});
static WITH_SLASHES: LazyLock<Regex> = LazyLock::new(|| {
    let regex = r"[(,=]\s*/(?<regex>[^/*\n](?:\\.|[^/\\\n])*)/";
    let comment = r"(?<comment>//.*|/\*(?s:.*?)\*/)";
    pattern(&format!(r"{comment}|`(?<raw>[^`]*)`|{regex}|{DOUBLE_QUOTED}|{SINGLE_QUOTED}|(?<word>\w+)"))
});
/// A single quote may begin a lifetime, and any string may span lines.
static RUST: LazyLock<Regex> = LazyLock::new(|| {
    let strings = r##"(?s:b?r#+"(?<raw>.*?)"#+|"(?<double>(?:\\.|[^"\\])*)")"##;
    pattern(&format!(r"(?<comment>//.*|/\*(?s:.*?)\*/)|{strings}|'(?:\\.|[^'\\])'|(?<word>\w+)"))
});
/// In data, such as a snapshot, each line is a literal.
static DATA: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?<raw>.+)"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    /// The text between the quotes of a string.
    Literal,
    /// A comment, with its `//` or other marker.
    Comment,
    /// A Python string that opens its line and stands under a definition.
    Docstring,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub(super) kind: Kind,
    pub(super) text: &'t str,
    /// Where it begins, counted from 0.
    pub(super) line: usize,
}

pub(super) fn tokens<'t>(path: &Path, text: &'t str) -> Vec<Token<'t>> {
    let syntax = match path.extension().and_then(|extension| extension.to_str()).unwrap_or_default() {
        "bash" | "ex" | "exs" | "py" | "rb" | "sh" => &WITH_HASHES,
        "rs" => &RUST,
        _ if crate::test_files::is_code(path) => &WITH_SLASHES,
        _ => &DATA,
    };
    let mut found = Vec::new();
    let mut line = 0;
    let mut counted = 0;
    for captures in syntax.captures_iter(text) {
        let is_under_definition = || {
            let preceding = text[..captures.get_match().start()].trim_end_matches(['r', ' ', '\t']);
            preceding.is_empty() || preceding.ends_with(":\n")
        };
        let literal = LITERAL_GROUPS.iter().find_map(|group| captures.name(group));
        let (kind, part) = match (captures.name("word"), captures.name("comment"), literal) {
            (Some(word), ..) => (Kind::Word, word),
            (_, Some(comment), _) => (Kind::Comment, comment),
            (.., Some(long)) if captures.name("long").is_some() && is_under_definition() => (Kind::Docstring, long),
            (.., Some(literal)) => (Kind::Literal, literal),
            _ => continue,
        };
        line += text[counted..part.start()].matches('\n').count();
        counted = part.start();
        found.push(Token { kind, text: part.as_str(), line });
    }
    found
}

/// The words of code in a text.
pub(super) fn words<'t>(path: &Path, text: &'t str) -> BTreeSet<&'t str> {
    tokens(path, text).into_iter().filter(|token| token.kind == Kind::Word).map(|token| token.text).collect()
}

/// The tokens of one kind on an edit's new lines. One that spans lines comes line by line.
pub(super) fn added(edit: &Edit, kind: Kind) -> Vec<Token<'_>> {
    let of_kind = tokens(&edit.path, &edit.after).into_iter().filter(|token| token.kind == kind);
    let by_line = of_kind
        .flat_map(|token| token.text.lines().zip(token.line..).map(move |(text, line)| Token { kind, text, line }));
    by_line.filter(|token| edit.added_lines.contains(&token.line)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_inside_another_token_is_only_text() {
        for (file, text, expected) in [
            ("a.py", "def f():\n  \"\"\"It's\"\"\"\n  g('#a') # \"b\"", "Docstring It's|Literal #a|Comment # \"b\""),
            ("a.rs", "fn f<'a>(c: &'a u8) { g('\"', r#\"a\"b\"#, \"//\") }", "Literal a\"b|Literal //"),
            ("a.ts", "throws(/isn't/, `a\nb`) /* 'c' */", "Literal isn't|Literal a\nb|Comment /* 'c' */"),
            ("a.snap", "one # line\n\ntwo", "Literal one # line|Literal two"),
        ] {
            let found = tokens(file.as_ref(), text).into_iter().filter(|token| token.kind != Kind::Word);
            let found: Vec<_> = found.map(|token| format!("{:?} {}", token.kind, token.text)).collect();
            assert_eq!(found.join("|"), expected);
        }
    }
}
