//! A long file, cut into parts that a small model can write again whole.

use std::ops::Range;
use std::path::Path;

use zizou_tools::definitions;

/// At ten tokens a second, this much takes about forty seconds to write.
pub(super) const MAX_WHOLE_BYTES: usize = 1_200;
const MAX_NAME_CHARS: usize = 40;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Part {
    /// A definition's name, or else the start of its first line. No two parts have the same.
    pub(super) name: String,
    /// Counted from 0, with no blank line at either end.
    pub(super) lines: Range<usize>,
}

pub(super) fn of(path: &Path, text: &str) -> Vec<Part> {
    let lines: Vec<_> = text.lines().collect();
    let defined = definitions(path, text.as_bytes());
    let is_markdown = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
    let mut parts = Vec::new();
    let mut next = 0;
    for (position, definition) in defined.iter().enumerate() {
        let has_members = defined.get(position + 1).is_some_and(|later| later.depth > definition.depth);
        if !has_members && definition.lines.start >= next {
            add_blocks(&lines, next..definition.lines.start, false, &mut parts);
            parts.push(Part { name: definition.name.clone(), lines: definition.lines.clone() });
            next = definition.lines.end;
        }
    }
    add_blocks(&lines, next..lines.len(), is_markdown, &mut parts);
    for position in 0..parts.len() {
        if parts[..position].iter().any(|earlier| earlier.name == parts[position].name) {
            parts[position].name = format!("{} (line {})", parts[position].name, parts[position].lines.start + 1);
        }
    }
    parts
}

/// Cuts `range` at headings, or else at blank lines.
fn add_blocks(lines: &[&str], range: Range<usize>, is_markdown: bool, parts: &mut Vec<Part>) {
    let begins = |line: &usize| if is_markdown { lines[*line].starts_with('#') } else { is_blank(lines[line - 1]) };
    let starts = (range.start + 1..range.end).filter(begins);
    for block in cut(range.clone(), starts) {
        add_block(lines, block, parts);
    }
}

/// Cuts a block that is too long where its least indented inner lines begin something.
fn add_block(lines: &[&str], block: Range<usize>, parts: &mut Vec<Part>) {
    let mut filled = block.filter(|line| !is_blank(lines[*line]));
    let Some(first) = filled.next() else { return };
    let block = first..filled.next_back().unwrap_or(first) + 1;
    let opens = |line: &usize| !is_blank(lines[*line]) && !lines[*line].trim_start().starts_with(['}', ']', ')']);
    let inner = || (first + 1..block.end).filter(opens);
    let least = inner().map(|line| indentation(lines[line]).len()).min();
    if least.is_some() && lines[block.clone()].iter().map(|line| line.len() + 1).sum::<usize>() > MAX_WHOLE_BYTES {
        let starts = inner().filter(|line| Some(indentation(lines[*line]).len()) == least);
        return cut(block.clone(), starts).into_iter().for_each(|piece| add_block(lines, piece, parts));
    }
    let words = lines[first].trim_matches(|c: char| c.is_whitespace() || "#{[:,".contains(c)).replace('"', "");
    if !words.is_empty() || block.len() > 1 {
        parts.push(Part { name: words.chars().take(MAX_NAME_CHARS).collect(), lines: block });
    }
}

fn cut(range: Range<usize>, starts: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let edges: Vec<_> = [range.start].into_iter().chain(starts).chain([range.end]).collect();
    edges.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

pub(super) fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

pub(super) fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(path: &str, text: &str) -> Vec<(String, Range<usize>)> {
        of(path.as_ref(), text).into_iter().map(|part| (part.name, part.lines)).collect()
    }

    #[cfg(feature = "grammars")]
    #[test]
    fn code_is_cut_into_its_innermost_definitions_and_what_lies_between() {
        let text = "import os\n\nclass A:\n    def f(self):\n\n        pass\n\ndef f():\n    pass\n";
        let expected = [("import os", 0..1), ("class A", 2..3), ("f", 3..6), ("f (line 8)", 7..9)];
        assert_eq!(named("a.py", text), expected.map(|(name, lines)| (name.to_owned(), lines)));
    }

    #[test]
    fn other_text_is_cut_at_headings_or_by_its_indentation() {
        assert_eq!(named("a.md", "# A\n\nx\n\n## B\ny\n"), [("A".to_owned(), 0..3), ("B".to_owned(), 4..6)]);
        let entry = |name: &str| format!("  \"{name}\": {{\n    \"x\": \"{}\"\n  }},\n", "x".repeat(700));
        let text = format!("{{\n{}{}}}\n", entry("a"), entry("b"));
        assert_eq!(named("a.json", &text), [("a".to_owned(), 1..4), ("b".to_owned(), 4..8)]);
    }
}
