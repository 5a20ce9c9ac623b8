//! A mined task's prompt: what to achieve, and the names that the hidden tests rely on, but not the diff.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use zizou_agent::tools::definitions;

use super::history::{Candidate, Edit};
use super::prose;
use crate::git::Repository;

const MIN_WORDS: usize = 4;
const MAX_ITEMS: usize = 12;
const MAX_MESSAGE_BYTES: usize = 3_000;
const MAX_SECTION_BYTES: usize = 1_500;
const RELEASE_NOTES: [&str; 4] = ["change", "news", "history", "release"];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns in this file are valid")
}

/// Trailers, and references to what the agent cannot look up.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?im)^[a-z-]+-(by|id): .*$|^\(cherry picked.*$|\(?\b(fix(es|ed)?|close[sd]?|resolve[sd]?|refs?|see):? +(issue +)?(#\d+|https?://\S+)\)?[.:]?|\(#\d+\)|^issue #?\d+:|^https?://\S+$|:(issue|pr):`\d+`",
    )
});
static CODE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?ms)^```(diff|patch).*?^```|^diff --git.*"));
static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r#""([^"\\\n{}]{6,100})"|'([^'\\\n{}]{6,100})'"#));

pub(super) struct Prompt {
    pub(super) text: String,
    /// Whether one line is all that says what to do, which may be too little to be fair.
    pub(super) is_terse: bool,
}

/// `None` if nothing says what the change was for.
pub(super) fn write(repository: &Repository, candidate: &Candidate) -> Option<Prompt> {
    let description = describe(repository, candidate);
    if description.split_whitespace().count() < MIN_WORDS {
        return None;
    }

    let tested: String = candidate.tests.iter().map(Edit::added).collect();
    let sections = [
        ("The tests use these new or changed definitions:", interface(candidate, &tested)),
        ("They expect these exact texts:", texts(candidate, &tested)),
    ];
    let mut text =
        format!("Make this change to the project:\n\n{description}\n\nTests that you cannot see will check it.\n");
    for (heading, items) in sections.iter().filter(|(_, items)| !items.is_empty()) {
        text += &format!("\n{heading}\n");
        text.extend(items.iter().take(MAX_ITEMS).map(|item| format!("- {item}\n")));
    }
    let is_terse = !description.contains('\n') && sections.iter().all(|(_, items)| items.is_empty());
    Some(Prompt { text, is_terse })
}

/// The message, and what else the commit says in words.
fn describe(repository: &Repository, candidate: &Candidate) -> String {
    let edit = |path: &PathBuf| Edit::between(repository, &candidate.base, &candidate.fix, path);
    let (notes, others): (Vec<_>, Vec<_>) = candidate.others.iter().partition(|path| is_release_notes(path));
    let documents = others.into_iter().filter(|path| prose::is_document(path)).map(edit);
    let sections: [(_, Vec<_>); 3] = [
        ("The release notes will say:", notes.into_iter().map(|path| edit(path).added()).collect()),
        ("The documentation will say:", documents.flat_map(|document| prose::new_paragraphs(&document)).collect()),
        ("Its author explains:", candidate.sources.iter().flat_map(prose::new_comments).collect()),
    ];

    let mut description = tidy(&candidate.message);
    description.truncate(description.floor_char_boundary(MAX_MESSAGE_BYTES));
    for (heading, paragraphs) in sections {
        let text = tidy(&as_many_as_fit(&paragraphs));
        if !text.is_empty() {
            description += &format!("\n\n{heading}\n{text}");
        }
    }
    description
}

fn as_many_as_fit(paragraphs: &[String]) -> String {
    let mut text = String::new();
    for paragraph in paragraphs {
        if text.len() + paragraph.len() <= MAX_SECTION_BYTES {
            text += &format!("{paragraph}\n\n");
        }
    }
    text
}

fn tidy(text: &str) -> String {
    let text = NOISE.replace_all(&CODE.replace_all(text, ""), "").into_owned();
    let mut lines: Vec<_> = text
        .lines()
        .map(str::trim_end)
        .filter(|line| line.is_empty() || line.contains(char::is_alphanumeric))
        .collect();
    lines.dedup();
    lines.join("\n").trim_start_matches([',', ' ']).trim().to_owned()
}

fn is_release_notes(path: &Path) -> bool {
    let is_prose =
        path.extension().is_none_or(|extension| ["md", "rst", "txt"].iter().any(|prose| extension == *prose));
    let path = path.to_string_lossy().to_lowercase();
    is_prose && path.split(['/', '.']).any(|part| RELEASE_NOTES.iter().any(|word| part.starts_with(word)))
}

/// The files and signatures that the change brought and that the new tests name.
fn interface(candidate: &Candidate, tested: &str) -> Vec<String> {
    let words: BTreeSet<_> = tested.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let mut interface = Vec::new();
    for Edit { path, before, after } in &candidate.sources {
        let module = path.file_stem().unwrap_or_default().to_string_lossy();
        if before.trim().is_empty() && words.contains(&*module) {
            interface.push(format!("the new file {}", path.display()));
        }
        let known: BTreeSet<_> = definitions(path, before.as_bytes()).into_iter().map(|old| old.signature).collect();
        let mut owners = Vec::new();
        for definition in definitions(path, after.as_bytes()) {
            owners.truncate(definition.depth.into());
            // A constructor is called by its class's name.
            let called_as = owners.last().filter(|_| ["__init__", "constructor"].contains(&definition.name.as_str()));
            if !known.contains(&definition.signature) && words.contains(called_as.unwrap_or(&definition.name).as_str())
            {
                let owner = owners.last().map(|owner| format!(" of {owner}")).unwrap_or_default();
                interface.push(format!("`{}`{owner}, in {}", definition.signature, path.display()));
            }
            owners.push(definition.name);
        }
    }
    interface
}

/// The string literals that the change brought and that the new tests repeat, such as error messages.
fn texts(candidate: &Candidate, tested: &str) -> Vec<String> {
    let is_new = |text: &str| candidate.sources.iter().all(|edit| !edit.before.contains(text));
    let is_comment = |line: &&str| ["//", "#", "*", ">>>"].iter().any(|mark| line.trim_start().starts_with(mark));
    let added: String = candidate.sources.iter().map(Edit::added).collect();
    let added: Vec<_> = added.lines().filter(|line| !is_comment(line)).collect();
    let literals = QUOTED.find_iter(tested).map(|found| &tested[found.start() + 1..found.end() - 1]);
    let is_written =
        |text: &&str| added.iter().any(|line| QUOTED.find_iter(line).any(|literal| literal.as_str().contains(text)));
    literals
        .filter(is_written)
        .filter(|text| is_new(text))
        .map(|text| format!("{text:?}"))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trailers_references_and_patches_are_left_out() {
        let message = "Round last (#12)\n\nIt lost cents. Fixes #7.\n\n```diff\n-a\n+b\n```\n\nSigned-off-by: A <a@example.com>\n";
        assert_eq!(tidy(message), "Round last\n\nIt lost cents.");
        assert_eq!(tidy("Fix #1, fix #2: Round last"), "Round last");
        let requirements = "Default to #336699 and https://api.example.com/v2";
        assert_eq!(tidy(requirements), requirements);
    }
}
