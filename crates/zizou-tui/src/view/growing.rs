//! Laying out Markdown that is still streaming, at the same cost for each piece however long it gets.
//!
//! The text is cut into parts, and each part but the last is laid out once. A cut inside a block can show, as a
//! repeated table heading for one, until the reply has ended and is laid out whole.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use ratatui::text::Line;

use super::markdown::OPTIONS;
use super::wrap::{Lines, head};

const MAX_PART_BYTES: usize = 4_000;

/// How much of a text has been laid out for good.
#[derive(Default)]
pub(super) struct Growing {
    settled_bytes: usize,
    settled_lines: usize,
    /// What the next part needs before it, to go on inside a block: a fence, or a table's heading.
    reopening: String,
}

struct Cut {
    at: usize,
    is_between_blocks: bool,
    reopening: String,
}

impl Growing {
    /// Goes on after the first `lines`, which are not the text's.
    pub(super) fn after(lines: usize) -> Self {
        Self { settled_lines: lines, ..Self::default() }
    }

    /// Brings `lines` up to date with `text`, which has only grown since the last call.
    pub(super) fn update(&mut self, lines: &mut Lines, text: &str, mut lay_out: impl FnMut(&str) -> Lines) {
        lines.truncate(self.settled_lines);
        while text.len() - self.settled_bytes > MAX_PART_BYTES {
            let part = self.reopening.clone() + head(&text[self.settled_bytes..], MAX_PART_BYTES);
            let cut = Cut::last_in(&part, self.reopening.len());
            lines.extend(lay_out(&part[..cut.at]));
            lines.extend(cut.is_between_blocks.then(Line::default));
            self.settled_bytes += cut.at - self.reopening.len();
            self.reopening = cut.reopening;
        }
        self.settled_lines = lines.len();
        lines.extend(lay_out(&(self.reopening.clone() + &text[self.settled_bytes..])));
    }
}

impl Cut {
    /// The best place to end `part`, beyond its first `start` bytes.
    fn last_in(part: &str, start: usize) -> Self {
        // A line that has only begun may yet turn out to be something else.
        let Some(end) = part[start..].rfind('\n').map(|at| start + at + 1) else {
            let at = part[start..].rfind(' ').map_or(part.len(), |at| start + at + 1);
            return Self { at, is_between_blocks: false, reopening: part[..start].to_owned() };
        };
        let mut cut = Self { at: end, is_between_blocks: false, reopening: String::new() };
        let mut depth = 0;
        for (event, range) in Parser::new_ext(&part[..end], OPTIONS).into_offset_iter() {
            match event {
                Event::Start(tag) => {
                    let line_start = part[..range.start].rfind('\n').map_or(0, |at| at + 1);
                    let is_outermost = depth == 0 || (depth == 1 && tag == Tag::Item);
                    if is_outermost && line_start > start && (line_start != cut.at || !cut.is_between_blocks) {
                        cut = Self { at: line_start, is_between_blocks: depth == 0, reopening: String::new() };
                    } else if cut.at == end && range.end == end {
                        cut.reopening += &opening_of(&tag, &part[range]);
                    }
                    depth += 1;
                }
                Event::End(_) => depth -= 1,
                _ => {}
            }
        }
        cut
    }
}

fn opening_of(tag: &Tag<'_>, block: &str) -> String {
    let count = match tag {
        Tag::CodeBlock(CodeBlockKind::Fenced(_)) if !is_closed(block) => 1,
        Tag::Table(_) => 2,
        _ => 0,
    };
    block.split_inclusive('\n').take(count).collect()
}

fn is_closed(fenced: &str) -> bool {
    let mut lines = fenced.lines().map(str::trim);
    let opening = lines.next().unwrap_or_default();
    let fence = &opening[..opening.len() - opening.trim_start_matches(['`', '~']).len()];
    lines.next_back() == Some(fence)
}

#[cfg(test)]
mod tests {
    use super::super::highlight::Highlighter;
    use super::super::markdown::markdown;
    use super::*;

    /// The lines of `text` once it has streamed in, and the most bytes that were laid out for any piece.
    fn streamed(text: &str) -> (Vec<String>, usize) {
        let mut growing = Growing::default();
        let mut lines = Lines::new();
        let mut most = 0;
        for end in (0..text.len()).step_by(701).chain([text.len()]) {
            let mut bytes = 0;
            growing.update(&mut lines, head(text, end), |part| {
                bytes += part.len();
                markdown(part, 60, &mut Highlighter::default())
            });
            most = most.max(bytes);
        }
        (lines.iter().map(ToString::to_string).collect(), most)
    }

    fn numbered(line: impl Fn(usize) -> String) -> String {
        (1..1_500).map(line).collect()
    }

    #[test]
    fn blocks_lists_and_code_look_as_they_do_whole() {
        for text in [
            numbered(|number| format!("## Part {number}\n\nSome *text* 表.\n\n- a\n- b\n\n")),
            numbered(|number| format!("{number}. an item\n   - within it\n")),
            numbered(|number| format!("line {number}\n")),
            format!("Before.\n\n```\n{}```\n\nAfter.", numbered(|number| format!("# line {number}\n\n"))),
        ] {
            let whole = markdown(&text, 60, &mut Highlighter::default());
            let (lines, most) = streamed(&text);
            assert!(lines == whole.iter().map(ToString::to_string).collect::<Vec<_>>(), "{text:.40}");
            assert!(most < 3 * MAX_PART_BYTES, "{most}");
        }
    }

    #[test]
    fn a_table_or_one_endless_line_costs_no_more_and_loses_nothing() {
        let table = format!("|a|b|\n|-|-|\n{}", numbered(|_| "|x|some more words|\n".to_owned()));
        for text in [table, numbered(|_| "x and more words ".to_owned()), "x表".repeat(9_000)] {
            let (lines, most) = streamed(&text);
            assert_eq!(lines.concat().matches('x').count(), text.matches('x').count());
            assert!(!lines.concat().contains('|') && most < 3 * MAX_PART_BYTES, "{most}");
        }
    }
}
