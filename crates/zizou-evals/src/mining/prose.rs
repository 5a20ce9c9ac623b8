//! What a commit says in words, apart from its message. A terse message is often explained there.

use std::collections::HashSet;
use std::path::Path;

use super::history::Edit;

/// A shorter comment is a label, or a directive to some tool.
const MIN_COMMENT_WORDS: usize = 6;
const DOCUMENT_EXTENSIONS: [&str; 4] = ["md", "rst", "adoc", "mdx"];
const UNHELPFUL: [&str; 5] = ["TODO", "FIXME", "SAFETY", "Copyright", "SPDX"];

/// How a language marks its comments.
struct Marks {
    line: &'static str,
    open: &'static str,
    close: &'static str,
}

impl Marks {
    fn of(path: &Path) -> Self {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("py" | "rb" | "sh" | "bash" | "ex" | "exs") => Self { line: "#", open: "\"\"\"", close: "\"\"\"" },
            _ => Self { line: "//", open: "/*", close: "*/" },
        }
    }
}

pub(super) fn is_document(path: &Path) -> bool {
    path.extension().is_some_and(|extension| DOCUMENT_EXTENSIONS.iter().any(|known| extension == *known))
}

/// The paragraphs that a document gained, in a new or a changed form.
pub(super) fn new_paragraphs(document: &Edit) -> Vec<String> {
    only_new(paragraphs(document.before.lines()), paragraphs(document.after.lines()))
}

/// The comments and docstrings that a source file gained, without their marks.
pub(super) fn new_comments(source: &Edit) -> Vec<String> {
    let marks = Marks::of(&source.path);
    let [before, after] = [&source.before, &source.after].map(|text| paragraphs(comment_lines(text, &marks)));
    let explains = |comment: &String| {
        comment.split_whitespace().count() >= MIN_COMMENT_WORDS && !UNHELPFUL.iter().any(|mark| comment.contains(mark))
    };
    only_new(before, after).into_iter().filter(explains).collect()
}

/// A paragraph that was only moved or wrapped anew is not new.
fn only_new(before: Vec<String>, mut after: Vec<String>) -> Vec<String> {
    let words = |paragraph: &str| paragraph.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut seen: HashSet<_> = before.iter().map(|paragraph| words(paragraph)).collect();
    after.retain(|paragraph| seen.insert(words(paragraph)));
    after
}

fn paragraphs<'t>(lines: impl Iterator<Item = &'t str>) -> Vec<String> {
    let lines: Vec<_> = lines.map(str::trim_end).collect();
    // An example keeps its shape.
    let dedented = |lines: &[&str]| {
        let margin = lines.iter().map(|line| line.len() - line.trim_ascii_start().len()).min().unwrap_or(0);
        lines.iter().map(|line| &line[margin..]).collect::<Vec<_>>().join("\n")
    };
    lines.split(|line| line.is_empty()).filter(|lines| !lines.is_empty()).map(dedented).collect()
}

/// Each line's text if it is all comment, and else an empty one.
fn comment_lines<'t>(text: &'t str, marks: &Marks) -> impl Iterator<Item = &'t str> {
    // A block that opens after code is a string or an aside, and its text is left out.
    let mut is_in_block = false;
    let mut is_prose = false;
    text.lines().map(str::trim).map(move |line| {
        let inside = match line.split_once(marks.open) {
            _ if is_in_block => line,
            _ if line.starts_with(marks.line) => return line.trim_start_matches(['#', '/', '!']),
            Some((code, rest)) => {
                is_prose = code.is_empty();
                rest
            }
            None => return "",
        };
        is_in_block = !inside.contains(marks.close);
        let words = inside.split(marks.close).next().unwrap_or_default();
        if is_prose { words.trim_start_matches('*') } else { "" }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(path: &str, before: &str, after: &str) -> Edit {
        Edit { path: path.into(), before: before.to_owned(), after: after.to_owned() }
    }

    #[test]
    fn new_comments_are_taken_and_code_is_not() {
        let before = "# This one was here from the start.\n";
        let after = r#"
def total(prices):
    """Adds up the prices, and rounds
    only at the end."""
    query = """
        select every column from the table of prices
    """
    # noqa: E501
    return round(sum(prices))  # an aside that stands after the code
# This one was here
# from the start.
"#;
        assert_eq!(new_comments(&edit("a.py", before, after)), ["Adds up the prices, and rounds\nonly at the end."]);

        let after = "#[inline]\n/// An empty list has no mean at all.\nfn mean() {}\n/**\n * Nor does it have a median value.\n */\n";
        assert_eq!(
            new_comments(&edit("a.rs", "", after)),
            ["An empty list has no mean at all.", "Nor does it have a median value."]
        );
    }

    #[test]
    fn a_changed_paragraph_comes_whole() {
        let document = edit("README.md", "# Cart\n\nIt adds\nup.\n", "# Cart\r\n\r\nIt adds\r\nup, and rounds.\r\n");
        assert_eq!(new_paragraphs(&document), ["It adds\nup, and rounds."]);
    }
}
