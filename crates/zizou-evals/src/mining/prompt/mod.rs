//! A mined task's prompt: what is wanted, and what the hidden tests need to know, but never how.

mod documentation;
mod draft;
mod giveaway;
mod needs;
mod tokens;

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use documentation::{is_document, is_release_notes, new_paragraphs, of_tested_items};
pub(super) use draft::Drafter;
use giveaway::Giveaways;
use regex::Regex;
use tokens::pattern;

use super::candidate::Candidate;
use crate::git::Repository;
use crate::test_files::Edit;

const MIN_WORDS: usize = 3;
const MAX_MESSAGE_BYTES: usize = 3_000;
const MAX_SECTION_BYTES: usize = 2_000;
/// Words are compared by so many letters, so that "rounding" meets `round`.
const STEM_CHARS: usize = 4;

/// Trailers, and references to what the agent cannot look up.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?im)^[a-z-]+-(by|id): .*$|^\(cherry picked.*$| ?\(?\b(fix(es|ed)?|close[sd]?|resolve[sd]?|refs?|see):? +(issue +)?(#\d+|https?://\S+)\)?[.:]?| ?\((#|issue ?|pr ?)\d+\)|^issue #?\d+:|^https?://\S+$|:(issue|pr):`\d+`",
    )
});
static PATCH: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?ms)^```(diff|patch).*?^```|^diff --git.*"));
/// A fenced block, or lines up to an empty one.
static PARAGRAPH: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^```(?s:.*?)^```|(?:^.+\n?)+"));
/// A word of prose, or one part of a name such as `maxAge` or `max_age`.
static WORD_PART: LazyLock<Regex> = LazyLock::new(|| pattern(r"\p{Lu}?\p{Ll}+|\p{Lu}+"));

#[derive(Clone)]
pub(super) struct Prompt {
    /// Empty if nothing says what the change was for.
    request: String,
    names: Vec<String>,
    texts: Vec<String>,
}

impl Prompt {
    pub(super) fn of(repository: &Repository, candidate: &Candidate) -> Self {
        let names = needs::names(repository, candidate);
        let request = Some(describe(candidate, names.is_empty())).filter(|request| is_about(request, candidate));
        Self { request: request.unwrap_or_default(), names, texts: needs::texts(candidate) }
    }

    /// The same, with a model's issue in place of what the authors wrote.
    pub(super) fn with_issue(self, issue: &str, candidate: &Candidate) -> Self {
        let paragraphs = harmless_paragraphs(issue, &Giveaways::of(candidate));
        Self { request: as_many_as_fit(paragraphs, 2 * MAX_MESSAGE_BYTES), ..self }
    }

    pub(super) fn has_request(&self) -> bool {
        says_enough(&self.request)
    }

    /// Whether one line is all that says what to do, which may be too little to be fair.
    pub(super) fn is_terse(&self) -> bool {
        !self.request.contains('\n') && self.names.is_empty() && self.texts.is_empty()
    }

    pub(super) fn text(&self, test_command: &str) -> String {
        let mut text = format!(
            "Make this change to the project:\n\n{}\n\nRun the project's tests with `{test_command}`, and update any that \
             the change makes out of date. Tests that you cannot see will check it too.\n",
            self.request
        );
        let sections =
            [("They use these new or changed names:", &self.names), ("They hold these exact texts:", &self.texts)];
        for (heading, items) in sections.iter().filter(|(_, items)| !items.is_empty()) {
            text += &format!("\n{heading}\n");
            text.extend(items.iter().map(|item| format!("- {item}\n")));
        }
        text
    }
}

/// The messages, and what else the change says to its users. A change that brings no new name is a repair.
fn describe(candidate: &Candidate, is_repair: bool) -> String {
    let giveaways = Giveaways::of(candidate);
    let tested = needs::tested_words(candidate);
    let notes = candidate.others.iter().filter(|edit| is_release_notes(&edit.path));
    let notes = notes.flat_map(|edit| harmless_paragraphs(&edit.added(), &giveaways)).filter(|note| says_enough(note));
    let documents = candidate.others.iter().filter(|edit| is_document(&edit.path)).flat_map(new_paragraphs);
    let items = candidate.sources.iter().flat_map(|source| of_tested_items(source, &tested));
    let messages =
        if is_repair { report_of_fault(&candidate.messages, &giveaways) } else { candidate.messages.clone() };
    let mut messages = harmless_paragraphs(&messages.join("\n\n"), &giveaways);
    messages.retain(|paragraph| !giveaways.tells_edit(paragraph));
    let sections: [(_, Vec<_>, _); 3] = [
        ("", messages, MAX_MESSAGE_BYTES),
        ("The release notes will say:\n", notes.collect(), MAX_SECTION_BYTES),
        ("The documentation will say:\n", items.chain(documents).collect(), MAX_SECTION_BYTES),
    ];

    let mut said = HashSet::new();
    let mut parts = Vec::new();
    for (heading, texts, max_bytes) in sections {
        let mut paragraphs = harmless_paragraphs(&texts.join("\n\n"), &giveaways);
        paragraphs.retain(|paragraph| said.insert(letters(paragraph)));
        let text = as_many_as_fit(paragraphs, max_bytes);
        if !text.is_empty() {
            parts.push(format!("{heading}{text}"));
        }
    }
    parts.join("\n\n")
}

/// Whether `text` is more than a heading. Some languages put no spaces between words.
fn says_enough(text: &str) -> bool {
    text.split_whitespace().count() >= MIN_WORDS || text.chars().filter(|c| !c.is_ascii()).count() >= MIN_WORDS
}

/// The first title, and the symptoms in each message. A pull request's title says what was wrong, and those of its
/// commits say what was done about it.
fn report_of_fault(messages: &[String], giveaways: &Giveaways) -> Vec<String> {
    let mut report = Vec::new();
    for message in messages.iter().map(|message| tidy(message)) {
        let mut paragraphs = PARAGRAPH.find_iter(&message).map(|paragraph| paragraph.as_str().trim_end());
        let title = paragraphs.next().unwrap_or_default();
        if !report.iter().any(|earlier: &String| says_enough(earlier)) {
            report.push(title.to_owned());
        }
        // A message usually gives the fault and its examples first. The rest describes the fix, and is left out.
        let mut body = paragraphs.skip_while(|paragraph| letters(paragraph) == letters(title));
        let fault = body.next();
        let examples = body.take_while(|paragraph| paragraph.starts_with([' ', '\t']) || paragraph.starts_with("```"));
        let symptoms = fault.into_iter().chain(examples).filter(|paragraph| !giveaways.is_diagnosis(paragraph));
        report.extend(symptoms.map(str::to_owned));
    }
    report
}

/// Only the letters and digits, in lower case, since a title often comes twice with different punctuation.
fn letters(paragraph: &str) -> String {
    paragraph.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

/// The paragraphs of `text`, without references, patches and whatever quotes the fix.
fn harmless_paragraphs(text: &str, giveaways: &Giveaways) -> Vec<String> {
    let text = tidy(text);
    let paragraphs = PARAGRAPH.find_iter(&text).map(|paragraph| paragraph.as_str().trim_end());
    paragraphs.filter(|paragraph| !giveaways.are_in(paragraph)).map(str::to_owned).collect()
}

fn as_many_as_fit(paragraphs: Vec<String>, max_bytes: usize) -> String {
    let mut text = String::new();
    for paragraph in paragraphs {
        if text.len() + paragraph.len() <= max_bytes {
            text += &format!("{paragraph}\n\n");
        }
    }
    text.trim_end().to_owned()
}

fn tidy(text: &str) -> String {
    let text = NOISE.replace_all(&PATCH.replace_all(text, ""), "").into_owned();
    let is_rule = |line: &str| !line.is_empty() && line.chars().all(|c| "-=*_., ".contains(c));
    let lines: Vec<_> = text.lines().map(str::trim_end).filter(|line| !is_rule(line)).collect();
    lines.join("\n").trim_start_matches([',', ':', ' ']).trim().to_owned()
}

/// Whether the request shares a word with what changed, which "Apply suggestions from review" does not. One in another
/// language than the code's cannot be judged.
fn is_about(request: &str, candidate: &Candidate) -> bool {
    let stems = |text: &str| -> BTreeSet<String> {
        let words = WORD_PART.find_iter(text).map(|word| word.as_str().to_lowercase());
        words
            .filter(|word| word.chars().count() >= STEM_CHARS)
            .map(|word| word.chars().take(STEM_CHARS).collect())
            .collect()
    };
    let changed = candidate.sources.iter().chain(&candidate.tests).map(Edit::unified_diff).collect::<String>();
    let is_in_other_language = request.chars().any(|c| c.is_alphabetic() && !c.is_ascii());
    is_in_other_language || !stems(request).is_disjoint(&stems(&changed))
}

#[cfg(test)]
mod tests;
