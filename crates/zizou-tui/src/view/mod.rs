//! Drawing the state. Nothing here decides anything but layout.

mod diff;
mod entry;
mod found;
mod growing;
#[cfg_attr(not(feature = "highlighting"), path = "no_highlight.rs")]
mod highlight;
mod markdown;
mod panel;
mod sidebar;
mod status;
mod style;
mod table;
mod tool;
mod transcript;
mod wrap;

use panel::Panel;
use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Padding, Paragraph};
pub(crate) use style::age;
use transcript::TranscriptView;

use crate::state::{App, Overlay};

const SIDEBAR_FROM_COLUMNS: u16 = 90;
const SIDEBAR_COLUMNS: u16 = 29;

pub(crate) struct View {
    transcript: TranscriptView,
    has_colour: bool,
}

/// Cuts `height` rows off the bottom of `area`, or all that it has.
fn take_bottom(area: &mut Rect, height: usize) -> Rect {
    let height = area.height.min(height.try_into().unwrap_or(u16::MAX));
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

impl View {
    pub(crate) fn new(has_colour: bool) -> Self {
        Self { transcript: TranscriptView::default(), has_colour }
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame<'_>, app: &mut App) {
        let mut area = frame.area().inner(Margin::new(1, 0));
        let width = usize::from(area.width);
        let status = take_bottom(&mut area, 1);
        let rule = Line::from("─".repeat(width).dim());
        frame.render_widget(&rule, take_bottom(&mut area, 1));

        let panel = Panel::of(app, width, usize::from(area.height) / 2);
        let panel_area = take_bottom(&mut area, panel.lines.len());
        if let Some((column, row)) = panel.cursor.filter(|(_, row)| *row < panel_area.height.into()) {
            frame.set_cursor_position((panel_area.x + column.min(width) as u16, panel_area.y + row as u16));
        }
        frame.render_widget(Paragraph::new(panel.lines), panel_area);
        frame.render_widget(&rule, take_bottom(&mut area, 1));

        if frame.area().width >= SIDEBAR_FROM_COLUMNS && !app.hides_sidebar {
            area.width -= SIDEBAR_COLUMNS + 1;
            let side = Rect { x: area.right() + 1, width: SIDEBAR_COLUMNS, ..area };
            let block = Block::new().borders(Borders::LEFT).border_style(Style::new().dim()).padding(Padding::left(1));
            let lines = sidebar::sidebar(app, block.inner(side).width.into());
            frame.render_widget(Paragraph::new(lines).block(block), side);
        }
        // The activity always has a row, so that the transcript does not jump as work starts and ends.
        let activity = status::activity(app, area.width.into());
        let activity_area = take_bottom(&mut area, activity.len().max(1));
        frame.render_widget(Paragraph::new(activity), activity_area);
        let wanted = match &app.overlay {
            Some(Overlay::Search(search)) if !search.hits.is_empty() => Some(search.wanted()),
            _ => None,
        };
        self.transcript.draw(&mut app.transcript, wanted.as_deref(), area, frame.buffer_mut());
        frame.render_widget(status::status_bar(app, width), status);

        if !self.has_colour {
            frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
        }
    }
}
