//! A mined task's prompt: what to achieve, and the names that the hidden tests rely on, but not the diff.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use zizou_agent::tools::definitions;

use super::history::{Candidate, Edit};
use crate::git::Repository;

const MIN_WORDS: usize = 4;
const MAX_ITEMS: usize = 12;
const MAX_DESCRIPTION_BYTES: usize = 3_000;
const RELEASE_NOTES: [&str; 4] = ["change", "news", "history", "release"];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns in this file are valid")
}

/// Trailers, and references to what the agent cannot look up.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?im)^[a-z-]+-(by|id): .*$|^\(cherry picked.*$|\(?\b(fix(es|ed)?|close[sd]?|resolve[sd]?|refs?|see):? +(issue +)?(#\d+|https?://\S+)\)?[.:]?|\(#\d+\)|^https?://\S+$|:(issue|pr):`\d+`",
    )
});
static CODE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?ms)^```(diff|patch).*?^```|^diff --git.*"));
static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r#""([^"\\\n{}]{6,100})"|'([^'\\\n{}]{6,100})'"#));

/// `None` if nothing says what the change was for.
pub(super) fn write(repository: &Repository, candidate: &Candidate) -> Option<String> {
    let mut description = tidy(&candidate.message);
    let notes = tidy(&release_notes(repository, candidate));
    if !notes.is_empty() {
        description += &format!("\n\nThe release notes will say:\n{notes}");
    }
    description.truncate(description.floor_char_boundary(MAX_DESCRIPTION_BYTES));
    if description.split_whitespace().count() < MIN_WORDS {
        return None;
    }

    let tested: String = candidate.tests.iter().map(Edit::added).collect();
    let sections = [
        ("The tests use these new or changed definitions:", interface(candidate, &tested)),
        ("They expect these exact texts:", texts(candidate, &tested)),
    ];
    let mut prompt =
        format!("Make this change to the project:\n\n{description}\n\nTests that you cannot see will check it.\n");
    for (heading, items) in sections.iter().filter(|(_, items)| !items.is_empty()) {
        prompt += &format!("\n{heading}\n");
        prompt.extend(items.iter().take(MAX_ITEMS).map(|item| format!("- {item}\n")));
    }
    Some(prompt)
}

fn tidy(text: &str) -> String {
    let text = NOISE.replace_all(&CODE.replace_all(text, ""), "").into_owned();
    let mut lines: Vec<_> = text
        .lines()
        .map(str::trim_end)
        .filter(|line| line.is_empty() || line.contains(char::is_alphanumeric))
        .collect();
    lines.dedup();
    lines.join("\n").trim().to_owned()
}

fn release_notes(repository: &Repository, candidate: &Candidate) -> String {
    let is_notes = |path: &&std::path::PathBuf| {
        RELEASE_NOTES.iter().any(|word| path.to_string_lossy().to_lowercase().contains(word))
    };
    let added = |path: &std::path::PathBuf| {
        Edit {
            path: path.clone(),
            before: repository.file(&candidate.base, path),
            after: repository.file(&candidate.fix, path),
        }
        .added()
    };
    candidate.others.iter().filter(is_notes).map(added).collect()
}

/// The signatures that the change brought and that the new tests name.
fn interface(candidate: &Candidate, tested: &str) -> Vec<String> {
    let words: BTreeSet<_> = tested.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let mut interface = Vec::new();
    for Edit { path, before, after } in &candidate.sources {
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
        let requirements = "Default to #336699 and https://api.example.com/v2";
        assert_eq!(tidy(requirements), requirements);
    }
}
