//! A shell line, as the commands that it runs one after another.

use std::sync::LazyLock;

use regex::Regex;

/// `&&`, `;`, a word with its quotes, or else one character of syntax that is not understood here.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let word = r#"(?:[^\s'"&;|\\()`<>#]|\\.|'[^']*'|"(?:\\.|[^"\\])*")+"#;
    Regex::new(&format!(r"(?<end>&&|;)|(?<word>{word})|[^ \t]")).expect("the pattern is valid")
});

/// One command. Its words are as they were written, so the shell still expands them.
pub(super) type Step = Vec<String>;

/// `None` for a line with a pipe, a redirection or anything else that is more than a chain.
pub(super) fn split(line: &str) -> Option<Vec<Step>> {
    let mut steps = vec![Step::new()];
    for token in TOKEN.captures_iter(line.trim()) {
        if token.name("end").is_some() {
            steps.push(Step::new());
        } else {
            steps.last_mut()?.push(token.name("word")?.as_str().to_owned());
        }
    }
    steps.retain(|step| !step.is_empty());
    Some(steps)
}

pub(super) fn quoted(word: &str) -> String {
    // Only a NUL cannot be quoted, and no path has one.
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_is_split_and_its_words_keep_their_quotes() {
        let steps = split("lint . && CI=1 mocha 'a && b' test/*.js; ").unwrap();
        assert_eq!(steps, [vec!["lint", "."], vec!["CI=1", "mocha", "'a && b'", "test/*.js"]]);
    }

    #[test]
    fn anything_more_than_a_chain_is_left_alone() {
        for line in ["pytest | tail", "pytest || true", "pytest > log", "pytest $(ls)", "a\npytest", "pytest 'open"] {
            assert_eq!(split(line), None, "{line}");
        }
    }
}
