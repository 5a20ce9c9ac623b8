//! Which text belongs to a definition, and how new text is fitted in.

use std::ops::Range;

use bstr::ByteSlice;
use tree_sitter::Node;

use super::marks::{Mark, Span};
use super::source::{Binding, Source};
use crate::ToolError;

/// A definition's text, in its parts. Each of the first three may be empty, and ends where the next begins.
pub(super) struct Extent {
    pub(super) comments: Range<usize>,
    pub(super) attributes: Range<usize>,
    pub(super) export: Range<usize>,
    pub(super) core: Range<usize>,
}

impl Extent {
    pub(super) fn of(source: &Source, definition: &Span) -> Self {
        let marks = &source.marks;
        let mut node = source.node(definition);
        while let Some(whole) = node.parent().filter(|parent| marks.has(*parent, Mark::Whole)) {
            node = whole;
        }
        let semicolon = node.next_sibling().filter(|next| next.kind() == ";" && next.start_byte() == node.end_byte());
        let end = source.plain[..semicolon.unwrap_or(node).end_byte()].trim_ascii_end().len();
        let core = node.start_byte()..end;
        node = node.parent().filter(|parent| marks.has(*parent, Mark::Export)).unwrap_or(node);

        let export = node.start_byte();
        let mut attributes = export;
        while let Some(before) = preceding(node) {
            if marks.has(before, Mark::Attribute) {
                attributes = before.start_byte();
            } else if !marks.has(before, Mark::Comment) || !sits_right_above(source, before, node) {
                break;
            }
            node = before;
        }
        Self {
            comments: node.start_byte()..attributes,
            attributes: attributes..export,
            export: export..core.start,
            core,
        }
    }

    pub(super) fn whole(&self) -> Range<usize> {
        self.comments.start..self.core.end
    }
}

/// The extent of the one definition among `bindings`, which are those of one symbol.
pub(super) fn sole_extent(source: &Source, bindings: &[&Binding]) -> Result<Extent, ToolError> {
    let first = bindings[0];
    let (path, name) = (source.path.display(), first.full_name());
    let Some(definition) = bindings
        .iter()
        .filter_map(|binding| binding.definition.as_ref())
        .filter(|span| span.range.contains(&first.node.range.start))
        .max_by_key(|span| span.range.len())
    else {
        return Err(ToolError::new(format!("UNSUPPORTED: {name} has no text of its own in {path}; edit it as text")));
    };
    let is_inside = |binding: &Binding| definition.range.contains(&binding.node.range.start);
    if bindings.iter().any(|other| other.is_prototype() == first.is_prototype() && !is_inside(other)) {
        return Err(ToolError::new(format!("AMBIGUOUS: {path} defines {name} more than once; edit it as text")));
    }
    Ok(Extent::of(source, definition))
}

fn preceding(node: Node<'_>) -> Option<Node<'_>> {
    let mut beginning_here = std::iter::successors(Some(node), |inner| {
        inner.parent().filter(|parent| parent.start_byte() == node.start_byte())
    });
    beginning_here.find_map(|around| around.prev_named_sibling())
}

fn sits_right_above(source: &Source, comment: Node<'_>, node: Node<'_>) -> bool {
    let end = source.plain[..comment.end_byte()].trim_ascii_end().len();
    begins_its_line(&source.plain, comment.start_byte())
        && source.plain[end..node.start_byte()].find_iter("\n").count() <= 1
}

pub(super) fn line_start(text: &[u8], at: usize) -> usize {
    text[..at].rfind_byte(b'\n').map_or(0, |line_break| line_break + 1)
}

pub(super) fn begins_its_line(text: &[u8], at: usize) -> bool {
    text[line_start(text, at)..at].trim_ascii().is_empty()
}

/// The indentation of the line that holds `at`.
pub(super) fn indent_at(text: &[u8], at: usize) -> String {
    let line = &text[line_start(text, at)..];
    line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).map(|byte| char::from(*byte)).collect()
}

/// `range` with its lines, if it has them to itself, and with one of the two gaps around them.
pub(super) fn with_its_lines(text: &[u8], range: Range<usize>) -> Range<usize> {
    let line_end = text[range.end..].find_byte(b'\n').map_or(text.len(), |found| range.end + found + 1);
    if !begins_its_line(text, range.start) || !text[range.end..line_end].trim_ascii().is_empty() {
        return range;
    }
    let lines = line_start(text, range.start)..line_end;
    let is_blank = |line: &&[u8]| line.trim_ascii().is_empty();
    let above: usize = text[..lines.start].lines_with_terminator().rev().take_while(is_blank).map(<[u8]>::len).sum();
    let below: usize = text[lines.end..].lines_with_terminator().take_while(is_blank).map(<[u8]>::len).sum();

    let depth = indent_at(text, range.start).len();
    let is_first = lines.start == above || indent_at(text, lines.start - above - 1).len() < depth;
    let is_last = lines.end + below == text.len() || indent_at(text, lines.end + below).len() < depth;
    if is_last || (!is_first && above < below) {
        lines.start - above..lines.end
    } else {
        lines.start..lines.end + below
    }
}

/// `code` as it must be written after `indent`, which its first line is left without.
/// Lines that begin inside a string are data, and stay as they are.
pub(super) fn fitted(source: &Source, code: &str, indent: &str) -> Result<String, ToolError> {
    let code = crate::text::plain(code);
    let code = code[line_start(code.as_bytes(), code.len() - code.trim_start().len())..].trim_end();
    if code.is_empty() {
        return Err(ToolError::new("BAD_ARGUMENTS: code is empty"));
    }
    let own_indent = indent_at(code.as_bytes(), 0);
    let parsed = Source::parse(&source.path, code.into())?;
    let mut fitted = String::new();
    let mut at = 0;
    for line in code.split_inclusive('\n') {
        if line.trim().is_empty() || is_in_string(&parsed, at) {
            fitted += line;
        } else {
            fitted += indent;
            fitted += line.strip_prefix(&own_indent).unwrap_or(line);
        }
        at += line.len();
    }
    Ok(fitted.trim_start().to_owned())
}

fn is_in_string(source: &Source, at: usize) -> bool {
    let around = std::iter::successors(Some(source.node_at(&(at..at + 1))), Node::parent);
    let outermost = around.filter(|node| node.kind().contains("string") && node.start_byte() < at).last();
    // A docstring is indented with its code.
    outermost.is_some_and(|string| string.parent().is_none_or(|parent| parent.kind() != "expression_statement"))
}
