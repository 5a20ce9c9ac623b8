//! A Markdown table, squeezed to the width that there is.

use pulldown_cmark::Alignment;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::wrap::{Lines, wrap};

const GAP: usize = 2;
/// With less than this for each column, the rows are shown as lists.
const MIN_COLUMN: usize = 6;

type Cell = Vec<Span<'static>>;

pub(super) struct Table {
    pub(super) alignments: Vec<Alignment>,
    /// The heading comes first.
    pub(super) rows: Vec<Vec<Cell>>,
}

impl Table {
    pub(super) fn lines(&self, width: usize) -> Lines {
        let Some(widths) = self.column_widths(width) else { return self.as_lists(width) };
        let mut lines = Lines::new();
        for (position, row) in self.rows.iter().enumerate() {
            lines.extend(self.row(row, &widths));
            if position == 0 {
                let rules: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
                lines.push(rules.join(&" ".repeat(GAP)).dim().into());
            }
        }
        lines
    }

    /// The widest columns give way first.
    fn column_widths(&self, width: usize) -> Option<Vec<usize>> {
        let cell_width = |cell: &Cell| cell.iter().map(Span::width).sum::<usize>();
        let widest = |column| self.rows.iter().filter_map(|row| row.get(column)).map(cell_width).max().unwrap_or(0);
        let wanted: Vec<_> = (0..self.alignments.len()).map(widest).collect();
        let total = |cap: usize| wanted.iter().map(|wanted| cap.min(*wanted) + GAP).sum::<usize>();
        let cap = (MIN_COLUMN..=width).rev().find(|cap| total(*cap) <= width + GAP)?;
        Some(wanted.iter().map(|wanted| cap.min(*wanted)).collect())
    }

    fn row(&self, row: &[Cell], widths: &[usize]) -> Lines {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| wrap(cell.iter().cloned(), *width)).collect();
        let line = |depth: usize| {
            let (mut line, mut gap) = (Line::default(), 0);
            for ((cell, width), alignment) in cells.iter().zip(widths).zip(&self.alignments) {
                let text = cell.get(depth).cloned().unwrap_or_default();
                let spare = width.saturating_sub(text.width());
                let before = match alignment {
                    Alignment::Right => spare,
                    Alignment::Center => spare / 2,
                    Alignment::Left | Alignment::None => 0,
                };
                line.push_span(" ".repeat(gap + before));
                line.extend(text.spans);
                gap = spare - before + GAP;
            }
            line
        };
        (0..cells.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect()
    }

    fn as_lists(&self, width: usize) -> Lines {
        let Some((heading, rows)) = self.rows.split_first() else { return Lines::new() };
        let field =
            |(name, cell): (&Cell, &Cell)| wrap([name.clone(), vec![": ".into()], cell.clone()].concat(), width);
        let lists: Vec<Lines> = rows.iter().map(|row| heading.iter().zip(row).flat_map(field).collect()).collect();
        lists.join(&Line::default())
    }
}
