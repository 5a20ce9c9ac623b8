//! The part of the transcript that is on the screen. No other part is ever laid out.

use std::collections::HashMap;
use std::mem;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::growing::Growing;
use super::highlight::Highlighter;
use super::wrap::Lines;
use super::{entry, found};
use crate::state::{Hit, Place, Transcript};

#[derive(Default)]
pub(super) struct TranscriptView {
    width: usize,
    highlighter: Highlighter,
    /// The entries that this frame has used, by id.
    current: HashMap<u64, Layout>,
    previous: HashMap<u64, Layout>,
    /// The line of a search's selected hit.
    hit: Option<Place>,
}

/// The lines of one entry.
#[derive(Default)]
struct Layout {
    revision: u64,
    lines: Lines,
    /// Set if the lines were made piece by piece.
    growing: Option<Growing>,
}

impl TranscriptView {
    /// Marks the `wanted` text of a search, if there is any.
    pub(super) fn draw(&mut self, transcript: &mut Transcript, wanted: Option<&str>, area: Rect, buffer: &mut Buffer) {
        self.previous = mem::take(&mut self.current);
        if mem::replace(&mut self.width, area.width.into()) != self.width {
            self.previous.clear();
        }
        if let Some((hit, wanted)) = transcript.pending_hit.take().zip(wanted) {
            self.hit = self.place_of(transcript, hit, wanted);
            let half = usize::from(area.height) / 2;
            transcript.top = self.hit.map(|place| self.back(transcript, place, half)).or(transcript.top);
        }
        let top = self.scroll(transcript, area.height.into());

        let mut owners = Vec::new();
        let mut place = top;
        for row in area.rows() {
            if place.entry >= transcript.items.len() {
                break;
            }
            if let Some(line) = self.lines(transcript, place.entry).get(place.line) {
                buffer.set_line(row.x, row.y, line, row.width);
            }
            if let Some(wanted) = wanted {
                let mark = Style::new().reversed().not_dim();
                found::mark(wanted, row, if self.hit == Some(place) { mark.yellow().bold() } else { mark }, buffer);
            }
            owners.push(Some(place.entry));
            place = self.forward(transcript, place, 1);
        }
        owners.resize(area.height.into(), None);
        transcript.rows = owners;
    }

    /// Carries out any scrolling, and returns the top line.
    fn scroll(&mut self, transcript: &mut Transcript, height: usize) -> Place {
        let last_page = self.back(transcript, Place { entry: transcript.items.len(), line: 0 }, height);
        let from = transcript.top.map_or(last_page, |top| top.min(last_page));
        let top = match mem::take(&mut transcript.pending_scroll) {
            lines @ ..0 => self.back(transcript, from, lines.unsigned_abs()),
            lines => self.forward(transcript, from, lines.unsigned_abs()).min(last_page),
        };
        transcript.top = (top < last_page).then_some(top);
        top
    }

    fn place_of(&mut self, transcript: &Transcript, Hit { entry, earlier }: Hit, wanted: &str) -> Option<Place> {
        let is_there = entry < transcript.items.len();
        is_there.then(|| Place { entry, line: found::line_of(wanted, earlier, self.lines(transcript, entry)) })
    }

    fn lines(&mut self, transcript: &Transcript, position: usize) -> &Lines {
        let item = &transcript.items[position];
        let layout = self.current.entry(item.id).or_insert_with(|| self.previous.remove(&item.id).unwrap_or_default());
        let growing_text = entry::flowing_text(item).filter(|_| transcript.is_streaming(position));
        if layout.revision == item.revision && layout.growing.is_some() == growing_text.is_some() {
            return &layout.lines;
        }
        layout.revision = item.revision;
        if growing_text.is_none() || layout.growing.is_none() {
            let above = position.checked_sub(1).map(|above| &transcript.items[above].entry);
            let has_gap = above.is_some_and(|above| entry::needs_gap_between(above, &item.entry));
            layout.lines = has_gap.then(Line::default).into_iter().collect();
            layout.growing = growing_text.map(|_| Growing::after(layout.lines.len()));
        }
        match layout.growing.as_mut().zip(growing_text) {
            Some((growing, text)) => {
                growing
                    .update(&mut layout.lines, text, |part| entry::flow(item, part, self.width, &mut self.highlighter));
            }
            None => layout.lines.extend(entry::lines(item, self.width, &mut self.highlighter)),
        }
        &layout.lines
    }

    fn back(&mut self, transcript: &Transcript, mut place: Place, mut lines: usize) -> Place {
        while lines > place.line && place.entry > 0 {
            lines -= place.line;
            place = Place { entry: place.entry - 1, line: self.lines(transcript, place.entry - 1).len() };
        }
        Place { line: place.line.saturating_sub(lines), ..place }
    }

    fn forward(&mut self, transcript: &Transcript, mut place: Place, lines: usize) -> Place {
        // After a resize, the entry may have fewer lines than the place counted on.
        let length = transcript.items.get(place.entry).map_or(0, |_| self.lines(transcript, place.entry).len());
        place.line = place.line.min(length.saturating_sub(1)) + lines;
        while place.entry < transcript.items.len() && place.line >= self.lines(transcript, place.entry).len() {
            place = Place { entry: place.entry + 1, line: place.line - self.lines(transcript, place.entry).len() };
        }
        place
    }
}
