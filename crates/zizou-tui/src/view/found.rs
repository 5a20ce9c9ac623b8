//! Showing where a search has found its text.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

/// The line on which `wanted` stands after `earlier` other times, or else the last on which it does.
pub(super) fn line_of(wanted: &str, earlier: usize, lines: &[Line<'_>]) -> usize {
    // White space is left out, so that words are found where a line has broken between them.
    let squeezed = |text: &str| text.to_lowercase().replace(|c: char| c.is_whitespace() || "│▌".contains(c), "");
    let mut text = String::new();
    let mut ends = Vec::new();
    for line in lines {
        text += &squeezed(&line.to_string());
        ends.push(text.len());
    }
    let found = text.match_indices(&squeezed(wanted)).take(earlier + 1).last();
    found.map_or(0, |(at, _)| ends.partition_point(|end| *end <= at))
}

/// Marks `wanted`, which is in lower case, wherever it stands in `row`.
pub(super) fn mark(wanted: &str, row: Rect, style: Style, buffer: &mut Buffer) {
    let mut text = String::new();
    // The column of each byte of the text, and of its end.
    let mut columns = Vec::new();
    let mut column = row.x;
    while column < row.right() {
        let symbol = buffer[(column, row.y)].symbol();
        text += &symbol.to_lowercase();
        columns.resize(text.len(), column);
        column += symbol.width().max(1) as u16;
    }
    columns.push(row.right());
    for (at, found) in text.match_indices(wanted) {
        let x = columns[at];
        buffer.set_style(Rect { x, width: columns[at + found.len()] - x, ..row }, style);
    }
}

#[cfg(test)]
mod tests {
    use ratatui::style::Modifier;

    use super::*;

    #[test]
    fn words_are_found_across_a_broken_line() {
        let lines = ["  │ a needle", "  │ a long", "  │ needle", "last"].map(Line::from);
        assert_eq!(line_of("long needle", 0, &lines), 1);
        assert_eq!([0, 1, 9].map(|earlier| line_of("needle", earlier, &lines)), [0, 2, 2]);
    }

    #[test]
    fn the_mark_lands_on_its_cells_after_wide_characters() {
        let mut buffer = Buffer::with_lines(["表示 Ab."]);
        mark("示 a", buffer.area, Style::new().reversed(), &mut buffer);
        let is_marked = |column: &u16| buffer[(*column, 0)].modifier.contains(Modifier::REVERSED);
        assert_eq!((0..8).filter(is_marked).collect::<Vec<_>>(), [2, 3, 4, 5]);
    }
}
