//! The part of the transcript that is on the screen. No other part is ever laid out.

use std::collections::HashMap;
use std::mem;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::entry;
use super::highlight::Highlighter;
use super::wrap::Lines;
use crate::state::{Item, Place, Transcript};

#[derive(Default)]
pub(super) struct Pages {
    width: usize,
    highlighter: Highlighter,
    /// The lines of the entries that this frame has used, by revision.
    current: HashMap<u64, Lines>,
    previous: HashMap<u64, Lines>,
}

impl Pages {
    pub(super) fn draw(&mut self, transcript: &mut Transcript, area: Rect, buffer: &mut Buffer) {
        self.previous = mem::take(&mut self.current);
        if mem::replace(&mut self.width, area.width.into()) != self.width {
            self.previous.clear();
        }
        let items = &transcript.items;
        let last_page = self.back(items, Place { entry: items.len(), line: 0 }, area.height.into());
        let from = transcript.top.map_or(last_page, |top| top.min(last_page));
        let top = match mem::take(&mut transcript.pending_scroll) {
            lines @ ..0 => self.back(items, from, lines.unsigned_abs()),
            lines => self.forward(items, from, lines.unsigned_abs()).min(last_page),
        };
        transcript.top = (top < last_page).then_some(top);

        transcript.rows = vec![None; area.height.into()];
        let (mut rows, mut skipped) = (area.rows().zip(&mut transcript.rows), top.line);
        for position in top.entry..items.len() {
            for line in self.lines(items, position).iter().skip(mem::take(&mut skipped)) {
                let Some((row, owner)) = rows.next() else { return };
                buffer.set_line(row.x, row.y, line, row.width);
                *owner = Some(position);
            }
        }
    }

    fn lines(&mut self, items: &[Item], position: usize) -> &Lines {
        let item = &items[position];
        self.current.entry(item.revision).or_insert_with(|| {
            self.previous.remove(&item.revision).unwrap_or_else(|| {
                let above = position.checked_sub(1).map(|above| &items[above].entry);
                let gap = above.is_some_and(|above| entry::stand_apart(above, &item.entry)).then(Line::default);
                gap.into_iter().chain(entry::lines(item, self.width, &mut self.highlighter)).collect()
            })
        })
    }

    fn back(&mut self, items: &[Item], mut place: Place, mut lines: usize) -> Place {
        while lines > place.line && place.entry > 0 {
            lines -= place.line;
            place = Place { entry: place.entry - 1, line: self.lines(items, place.entry - 1).len() };
        }
        Place { line: place.line.saturating_sub(lines), ..place }
    }

    fn forward(&mut self, items: &[Item], mut place: Place, lines: usize) -> Place {
        // After a resize, the entry may have fewer lines than the place counted on.
        let length = items.get(place.entry).map_or(0, |_| self.lines(items, place.entry).len());
        place.line = place.line.min(length.saturating_sub(1)) + lines;
        while place.entry < items.len() && place.line >= self.lines(items, place.entry).len() {
            place = Place { entry: place.entry + 1, line: place.line - self.lines(items, place.entry).len() };
        }
        place
    }
}
