//! Detecting prose that quotes the fix. Only spelling is compared, so a fix that is told in plain words gets through.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::documentation::unwrapped;
use super::needs::split_words;
use super::tokens::{Kind, added, pattern, tokens, words};
use crate::mining::candidate::Candidate;
use crate::test_files::Edit;

/// A shorter line of code could be anyone's.
const MIN_QUOTED_LINE_BYTES: usize = 16;

static CODE_SPAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"`+([^`]+)`+"));
/// Matches `snake_case` and `camelCase`, which no plain word is.
static IDENTIFIER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\w_\w|^_\w|[a-z][A-Z]"));
/// Such as `math.fsum`, but not "e.g".
static DOTTED_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"\w{2,}(\.\w{2,})+"));

/// What the fix has, and neither the old source nor the tests.
pub(super) struct Giveaways {
    names: BTreeSet<String>,
    lines: Vec<String>,
    new_code: String,
    /// The old source and the new tests.
    known: String,
    /// The lines that the fix added or removed.
    changed_code: String,
    /// The changed test files, whole.
    tests: String,
}

impl Giveaways {
    pub(super) fn of(candidate: &Candidate) -> Self {
        let old_source = candidate.sources.iter().map(|edit| edit.before.clone());
        let known = unwrapped(&old_source.chain(candidate.tests.iter().map(Edit::added)).collect::<String>());
        let mut names = BTreeSet::new();
        let mut lines = Vec::new();
        for edit in &candidate.sources {
            let code = added(edit, Kind::Word);
            let is_name = |word: &&str| IDENTIFIER.is_match(word) && !known.contains(word);
            names.extend(code.iter().map(|token| token.text).filter(is_name).map(str::to_owned));
            let numbers: BTreeSet<_> = code.iter().map(|token| token.line).collect();
            let of_code = edit.after.lines().enumerate().filter(|(number, _)| numbers.contains(number));
            lines.extend(of_code.map(|(_, line)| unwrapped(line)).filter(|line| !words(&edit.path, line).is_empty()));
        }
        let new_code = lines.join(" ");
        lines.retain(|line| line.len() >= MIN_QUOTED_LINE_BYTES && !known.contains(line));
        let changed_code = candidate.sources.iter().flat_map(changed_code).collect::<Vec<_>>().join(" ");
        let tests = candidate.tests.iter().map(|edit| unwrapped(&edit.after)).collect();
        Self { names, lines, new_code, known, changed_code, tests }
    }

    pub(super) fn are_in(&self, prose: &str) -> bool {
        let prose = unwrapped(prose);
        let is_of_fix = |span: &str| self.new_code.contains(span) && !self.known.contains(span);
        split_words(&prose).any(|word| self.names.contains(word))
            || self.lines.iter().any(|line| prose.contains(line))
            || CODE_SPAN.captures_iter(&prose).any(|span| is_of_fix(span[1].trim().trim_end_matches("()")))
    }

    /// Whether `prose` names or quotes something on the changed lines that no test uses, and so locates the fault.
    pub(super) fn is_diagnosis(&self, prose: &str) -> bool {
        let prose = unwrapped(prose);
        let is_internal = |code: &str| self.is_internal(code);
        split_words(&prose).any(|word| IDENTIFIER.is_match(word) && is_internal(word))
            || DOTTED_NAME.find_iter(&prose).any(|name| is_internal(name.as_str()))
            || CODE_SPAN.captures_iter(&prose).any(|span| is_internal(span[1].trim().trim_end_matches("()")))
    }

    /// Whether `prose` quotes an expression from the changed lines that no test uses, and so gives the edit away.
    pub(super) fn tells_edit(&self, prose: &str) -> bool {
        CODE_SPAN
            .captures_iter(prose)
            .any(|span| DOTTED_NAME.find_iter(&span[1]).any(|name| self.is_internal(name.as_str())))
    }

    fn is_internal(&self, code: &str) -> bool {
        // People write `a.b` for `a?.b`.
        let is_in = |text: &str| text.contains(code) || text.contains(&code.replace('.', "?."));
        is_in(&self.changed_code) && !is_in(&self.tests)
    }
}

/// The lines that only one side of the edit has, without its comments.
fn changed_code(edit: &Edit) -> Vec<String> {
    let [before, after] = [&edit.before, &edit.after].map(|text| {
        let numbers: BTreeSet<_> =
            tokens(&edit.path, text).iter().filter(|token| token.kind == Kind::Word).map(|token| token.line).collect();
        let of_code = text.lines().enumerate().filter(|(number, _)| numbers.contains(number));
        of_code.map(|(_, line)| unwrapped(line)).collect::<BTreeSet<_>>()
    });
    before.symmetric_difference(&after).cloned().collect()
}
