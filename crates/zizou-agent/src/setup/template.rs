//! The placeholders and the shell commands in a command's or a skill's text.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::markdown;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?<escape>\\)?\$(?:ARGUMENTS\[(?<index>[0-9]+)\]|\{(?<braced>[^{}\n]+)\}|(?<bare>[$@]|[0-9]+|[A-Za-z_][A-Za-z0-9_]*))",
    )
});
static SHELL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^```![ \t]*\n(?<block>(?s:.*?))\n```|(?:^|[ \t])(?<inline>!`(?<line>[^`\n]+)`)"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

/// Whose rules the placeholders follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    /// `$0` is the first word, and `$name` one that the file names.
    Claude,
    /// `$1` is the first, and the highest takes the rest.
    Opencode,
    /// `$1`, `$@`, `${1:-default}` and `${@:FROM:COUNT}`.
    Pi,
    /// `$1`, `$KEY` from `KEY=value`, and `$$` for a dollar sign.
    Codex,
}

/// A stretch of an expanded text.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    Text(String),
    /// A shell command, whose output goes in its place.
    Command(String),
}

/// What the placeholders of one use are filled with.
pub(super) struct Filling<'a> {
    dialect: Dialect,
    arguments: &'a str,
    words: Vec<String>,
    /// What the file calls its arguments, in order.
    names: &'a [String],
    variables: &'a [(&'a str, String)],
}

enum Filler {
    Word(String),
    /// Text that a shell should take as several words.
    Words(String),
}

impl<'a> Filling<'a> {
    pub(super) fn new(
        dialect: Dialect,
        arguments: &'a str,
        names: &'a [String],
        variables: &'a [(&'a str, String)],
    ) -> Self {
        Self { dialect, arguments, words: words(arguments), names, variables }
    }

    /// Commands are found before anything is filled in, so that no argument can become one.
    /// With `spares_examples`, those inside a block of code are only text.
    pub(super) fn expand(&self, template: &str, spares_examples: bool) -> Vec<Piece> {
        let numbers = PLACEHOLDER.captures_iter(template).filter_map(|found| found.name("bare")?.as_str().parse().ok());
        let highest = numbers.max().unwrap_or(0);
        let examples = if spares_examples { markdown::code_blocks(template) } else { Vec::new() };
        let runs_commands = matches!(self.dialect, Dialect::Claude | Dialect::Opencode);

        let mut pieces = Vec::new();
        let mut copied = 0;
        for found in SHELL.captures_iter(template).filter(|_| runs_commands) {
            let whole = found.name("inline").unwrap_or(found.get_match());
            let Some(command) = found.name("line").or(found.name("block")) else { continue };
            if examples.iter().any(|block| block.start < whole.start() && whole.start() < block.end) {
                continue;
            }
            pieces.push(Piece::Text(self.fill(&template[copied..whole.start()], highest, as_text)));
            pieces.push(Piece::Command(self.fill(command.as_str(), highest, for_shell)));
            copied = whole.end();
        }
        pieces.push(Piece::Text(self.fill(&template[copied..], highest, as_text)));
        pieces
    }

    /// `write` is given each filler, and the text before it.
    fn fill(&self, text: &str, highest: usize, write: fn(Filler, &str) -> String) -> String {
        let replace = |found: &Captures<'_>| {
            let written = &found[0];
            let key = ["index", "braced", "bare"].iter().find_map(|group| found.name(group));
            let key = key.map_or("", |key| key.as_str());
            let filler = self.filler(key, highest);
            match (found.name("escape"), filler) {
                (Some(_), filler) if filler.is_some() || key.parse::<usize>().is_ok() => written[1..].to_owned(),
                (_, Some(filler)) => write(filler, &text[..found.get_match().start()]),
                (_, None) => written.to_owned(),
            }
        };
        PLACEHOLDER.replace_all(text, replace).into_owned()
    }

    /// `None` if `key` is not a placeholder, and so stays as it is written.
    fn filler(&self, key: &str, highest: usize) -> Option<Filler> {
        if let Some((_, value)) = self.variables.iter().find(|(name, _)| *name == key) {
            return Some(Filler::Word(value.clone()));
        }
        if key == "ARGUMENTS" || (key == "@" && self.dialect == Dialect::Pi) {
            return Some(Filler::Words(self.arguments.to_owned()));
        }
        let word = |position: usize| self.words.get(position).cloned();
        let word = match (self.dialect, key.parse::<usize>().ok()) {
            (Dialect::Claude, Some(position)) => word(position)?,
            (Dialect::Claude, None) => word(self.names.iter().position(|name| name == key)?).unwrap_or_default(),
            (Dialect::Opencode, Some(number)) if number == highest => self.slice(number, usize::MAX),
            (Dialect::Codex, Some(10..)) | (Dialect::Opencode, None) => return None,
            (_, Some(number)) => word(number.checked_sub(1)?).unwrap_or_default(),
            (Dialect::Codex, None) if key == "$" => key.to_owned(),
            (Dialect::Codex, None) => {
                self.words.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))?.to_owned()
            }
            (Dialect::Pi, None) => self.by_pi_rules(key)?,
        };
        Some(Filler::Word(word))
    }

    fn by_pi_rules(&self, key: &str) -> Option<String> {
        if let Some((which, default)) = key.split_once(":-") {
            let (Filler::Word(given) | Filler::Words(given)) = self.filler(which, 0)?;
            return Some(if given.is_empty() { default.to_owned() } else { given });
        }
        let range = key.strip_prefix("@:")?;
        match range.split_once(':') {
            Some((from, count)) => Some(self.slice(from.parse().ok()?, count.parse().ok()?)),
            None => Some(self.slice(range.parse().ok()?, usize::MAX)),
        }
    }

    /// So many words, from this one on. The first is 1.
    fn slice(&self, from: usize, count: usize) -> String {
        self.words.iter().skip(from.saturating_sub(1)).take(count).cloned().collect::<Vec<_>>().join(" ")
    }
}

/// Quotes group words. An apostrophe that is never closed is prose, and `#12` is not a comment.
fn words(arguments: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?<key>\w+=)?(?:"(?<a>[^"]*)"|'(?<b>[^']*)')|\S+"#));
    let word = |found: Captures<'_>| match found.name("a").or(found.name("b")) {
        Some(quoted) => format!("{}{}", found.name("key").map_or("", |key| key.as_str()), quoted.as_str()),
        None => found[0].to_owned(),
    };
    WORD.captures_iter(arguments).map(word).collect()
}

fn as_text(filler: Filler, _before: &str) -> String {
    let (Filler::Word(text) | Filler::Words(text)) = filler;
    text
}

/// Quoted so that it stays text, whichever quotes are open in the command `before` it.
fn for_shell(filler: Filler, before: &str) -> String {
    let quoted = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
    match (open_quote(before), filler) {
        (None, Filler::Words(text)) => words(&text).iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" "),
        (None, Filler::Word(word)) => quoted(&word),
        (Some(_), Filler::Word(text) | Filler::Words(text)) if !text.contains(['"', '\'', '$', '`', '\\']) => text,
        (Some(quote), Filler::Word(text) | Filler::Words(text)) => format!("{quote}{}{quote}", quoted(&text)),
    }
}

/// The quote that is open at the end of `command`. A substitution starts afresh, even inside quotes.
fn open_quote(command: &str) -> Option<char> {
    let mut open = None;
    let mut outer = Vec::new();
    let mut letters = command.chars().peekable();
    while let Some(letter) = letters.next() {
        match (open, letter) {
            (Some(quote), _) if letter == quote => open = None,
            (Some('\''), _) => {}
            (_, '\\') => _ = letters.next(),
            (_, '$') if letters.next_if_eq(&'(').is_some() => outer.push(open.take()),
            (None, '(') => outer.push(None),
            (None, ')') => open = outer.pop().flatten(),
            (None, '"' | '\'') => open = Some(letter),
            _ => {}
        }
    }
    open
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn pieces(dialect: Dialect, template: &str, arguments: &str) -> Vec<Piece> {
        let variables = [("CLAUDE_SKILL_DIR", "/s".to_owned())];
        Filling::new(dialect, arguments, &["issue".to_owned()], &variables).expand(template, true)
    }

    #[test]
    fn each_agent_counts_its_own_way() {
        for (dialect, template, arguments, expected) in [
            (Dialect::Claude, "$0|$ARGUMENTS[1]|$issue|$ARGUMENTS", "#1 'b c'", "#1|b c|#1|#1 'b c'"),
            (Dialect::Claude, r"$100 \$0 $HOME ${CLAUDE_SKILL_DIR}/x", "it's $0", "$100 $0 $HOME /s/x"),
            (Dialect::Opencode, "$1|$2", "a b c", "a|b c"),
            (Dialect::Pi, "$1|$@|${4:-none}|${@:2:1}|${@:2}|$9", "a b c", "a|a b c|none|b|b c|"),
            (Dialect::Codex, "$1|$FILE|$$1|$OTHER", "a FILE=\"b c\"", "a|b c|$1|$OTHER"),
        ] {
            assert_eq!(pieces(dialect, template, arguments), [Piece::Text(expected.to_owned())]);
        }
    }

    #[test]
    fn only_the_file_can_hold_a_command() {
        let template = "On !`git branch`, wow!`x` $ARGUMENTS\n```!\nls\n```\n```\n!`example`\n```";
        let commands: Vec<_> = pieces(Dialect::Claude, template, "!`rm a`")
            .into_iter()
            .filter_map(|piece| if let Piece::Command(line) = piece { Some(line) } else { None })
            .collect();
        assert_eq!(commands, ["git branch", "ls"]);
    }

    #[test]
    fn an_argument_stays_text_in_a_command() {
        for argument in ["$(true);a\"b'c`d`\\", "a;b"] {
            for place in ["$0", "\"$0\"", "'$0'", "$ARGUMENTS", "\"$(printf %s $0)\"", "\"$(printf %s \"$0\")\""] {
                let found = pieces(Dialect::Claude, &format!("!`printf %s {place}`"), argument);
                let Piece::Command(line) = &found[1] else { panic!("{found:?}") };
                let printed = Command::new("bash").args(["-c", line]).output().unwrap().stdout;
                assert_eq!(String::from_utf8_lossy(&printed), argument, "{line}");
            }
        }
    }
}
