//! What a change says to its users: release notes, documents, and the documentation of the items that are tested.
//!
//! Any other comment explains how the code works, and so would give the fix away.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use zizou_agent::tools::definitions;

use super::needs::{is_in_function, split_words};
use super::tokens::{Kind, Token, tokens};
use crate::test_files::Edit;

const PROSE_EXTENSIONS: [&str; 5] = ["adoc", "md", "mdx", "rst", "txt"];
const RELEASE_NOTES: [&str; 4] = ["change", "history", "news", "release"];
const UNHELPFUL: [&str; 5] = ["TODO", "FIXME", "SAFETY", "Copyright", "SPDX"];
const FENCE: &str = "```";
/// A shorter comment is a label, or a directive to some tool.
const MIN_COMMENT_WORDS: usize = 4;

pub(super) fn is_prose(path: &Path) -> bool {
    path.extension().is_none_or(|extension| PROSE_EXTENSIONS.iter().any(|prose| extension == *prose))
}

pub(super) fn is_release_notes(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    is_prose(path) && name.split(['/', '.']).any(|part| RELEASE_NOTES.iter().any(|word| part.starts_with(word)))
}

pub(super) fn is_document(path: &Path) -> bool {
    is_prose(path) && !is_release_notes(path) && path.extension().is_some_and(|extension| extension != "txt")
}

/// The paragraphs that a document gained, in a new or a changed form.
pub(super) fn new_paragraphs(document: &Edit) -> Vec<String> {
    let mut seen: HashSet<_> = paragraphs(&document.before).iter().map(|paragraph| unwrapped(paragraph)).collect();
    paragraphs(&document.after).into_iter().filter(|paragraph| seen.insert(unwrapped(paragraph))).collect()
}

/// The new paragraphs in the documentation of the `tested` items, each under the item's name.
pub(super) fn of_tested_items(source: &Edit, tested: &BTreeSet<&str>) -> Vec<String> {
    let old = documented_items(&source.path, &source.before);
    let mut seen: HashSet<_> = old.iter().flat_map(|(_, text)| paragraphs(text)).map(|old| unwrapped(&old)).collect();
    let explains = |paragraph: &String| {
        split_words(paragraph).count() >= MIN_COMMENT_WORDS && !UNHELPFUL.iter().any(|mark| paragraph.contains(mark))
    };
    let mut found = Vec::new();
    for (name, text) in documented_items(&source.path, &source.after) {
        if tested.contains(name.as_str()) {
            let new = paragraphs(&text).into_iter().filter(explains).filter(|new| seen.insert(unwrapped(new)));
            let needs_name = |text: &str| !text.starts_with(FENCE) && split_words(text).next() != Some(&name);
            found.extend(new.map(|text| if needs_name(&text) { format!("{name}: {text}") } else { text }));
        }
    }
    found
}

/// The name of each item with a docstring or a comment right above it, and that text without its marks.
fn documented_items(path: &Path, text: &str) -> Vec<(String, String)> {
    let outline = definitions(path, text.as_bytes());
    let lines: Vec<_> = text.lines().collect();
    let tokens = tokens(path, text);
    let mut items = Vec::new();
    for docstring in tokens.iter().filter(|token| token.kind == Kind::Docstring) {
        let owner = outline.iter().rfind(|definition| definition.lines.contains(&docstring.line));
        items.extend(owner.map(|owner| (owner.name.clone(), docstring.text.to_owned())));
    }

    let last_line = |token: &Token<'_>| token.line + token.text.matches('\n').count();
    let opens_line = |token: &&Token<'_>| token.text.starts_with(lines[token.line].trim());
    let comments: Vec<_> = tokens.iter().filter(|token| token.kind == Kind::Comment).filter(opens_line).collect();
    for block in comments.chunk_by(|above, below| last_line(above) + 1 == below.line) {
        let is_attribute =
            |number: &usize| ["#[", "@"].iter().any(|mark| lines[*number].trim_start().starts_with(mark));
        let after_block = block.last().map_or(0, |last| last_line(last) + 1);
        let Some(item) = (after_block..lines.len()).find(|number| !is_attribute(number)) else { continue };
        // With no grammar, nothing tells an item from a statement.
        if outline.is_empty() || is_in_function(&outline, item) {
            continue;
        }
        let defined = outline.iter().find(|definition| definition.lines.start == item);
        let declared = split_words(lines[item]).find(|word| !["const", "pub", "readonly", "var"].contains(word));
        let name = defined.map(|definition| definition.name.as_str()).or(declared);
        let documentation = block.iter().filter(|comment| is_documentation(path, comment.text));
        let words: Vec<_> = documentation.flat_map(|comment| comment.text.lines()).map(without_marks).collect();
        items.extend(name.map(|name| (name.to_owned(), words.join("\n"))));
    }
    items
}

/// Rust marks its documentation, so any other comment there is a note between its authors.
fn is_documentation(path: &Path, comment: &str) -> bool {
    path.extension().is_none_or(|extension| extension != "rs")
        || comment.starts_with("///")
        || comment.starts_with("/**")
}

fn without_marks(line: &str) -> &str {
    line.trim().trim_end_matches("*/").trim_start_matches(['#', '/', '*', '!'])
}

/// The paragraph on one line, so that one that was only wrapped anew does not count as new.
pub(super) fn unwrapped(paragraph: &str) -> String {
    paragraph.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The paragraphs of `text`, each without its common indentation. A fenced block stays whole.
fn paragraphs(text: &str) -> Vec<String> {
    let lines: Vec<_> = text.lines().map(str::trim_end).collect();
    let dedented = |lines: &[&str]| {
        let written = lines.iter().filter(|line| !line.is_empty());
        let margin = written.map(|line| line.len() - line.trim_ascii_start().len()).min().unwrap_or(0);
        lines.iter().map(|line| line.get(margin..).unwrap_or_default()).collect::<Vec<_>>().join("\n")
    };
    let mut is_fenced = false;
    let is_break = |line: &&str| {
        is_fenced ^= line.trim_start().starts_with(FENCE);
        line.is_empty() && !is_fenced
    };
    lines.split(is_break).filter(|lines| !lines.is_empty()).map(dedented).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(path: &str, before: &str, after: &str) -> Edit {
        Edit::new(path.as_ref(), before.to_owned(), after.to_owned())
    }

    #[test]
    fn only_the_documentation_of_a_tested_item_is_taken() {
        let tested = BTreeSet::from(["total", "prices"]);
        let python = r#"
def total(prices):
    """Adds up the prices, and rounds at the end."""
    # Rounding each of them lost the cents.
    prices = list(prices)

def helper():
    """Walks the list from its second item."""
"#;
        assert_eq!(
            of_tested_items(&edit("a.py", "", python), &tested),
            ["total: Adds up the prices, and rounds at the end."]
        );

        let rust = "/// An empty list comes to nothing.\n// A loop was slower than this.\n#[inline]\nfn total() {\n    /* So check its length first. */\n    prices();\n}\n";
        assert_eq!(of_tested_items(&edit("a.rs", "", rust), &tested), ["total: An empty list comes to nothing."]);
        assert!(of_tested_items(&edit("a.rs", rust, rust), &tested).is_empty());
    }

    #[test]
    fn an_example_with_empty_lines_comes_whole() {
        let rust = "/// ```\n/// use cart::total;\n///\n/// assert!(total());\n/// ```\nfn total() {}\n";
        let found = of_tested_items(&edit("a.rs", "", rust), &BTreeSet::from(["total"]));
        assert_eq!(found, ["```\nuse cart::total;\n\nassert!(total());\n```"]);
    }

    #[test]
    fn a_changed_paragraph_comes_whole() {
        let document = edit("README.md", "# Cart\n\nIt adds\nup.\n", "# Cart\r\n\r\nIt adds\r\nup, and rounds.\r\n");
        assert_eq!(new_paragraphs(&document), ["It adds\nup, and rounds."]);
    }
}
