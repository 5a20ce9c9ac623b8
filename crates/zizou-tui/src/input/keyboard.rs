//! The terminal's events, with pastes put back together where the terminal does not mark them.

use std::time::Duration;

use crossterm::event::{Event, EventStream, KeyCode, KeyEvent, KeyModifiers};
use futures_util::StreamExt;
use futures_util::future::poll_immediate;
use tokio::time::{Instant, timeout_at};

use crate::images;

/// No person presses another key this soon after Enter.
const PASTE_GAP: Duration = Duration::from_millis(12);

#[derive(Default)]
pub(crate) struct Keyboard {
    stream: Option<EventStream>,
    /// The events read so far. They are kept here, so that none is lost if `next` is dropped halfway.
    burst: Vec<Event>,
    /// Until when the burst may go on, once it has a line break.
    open_until: Option<Instant>,
}

impl Keyboard {
    /// The events that came together. `None` once the terminal is gone.
    pub(crate) async fn next(&mut self) -> Option<Vec<Event>> {
        let stream = self.stream.get_or_insert_with(EventStream::new);
        loop {
            let event = if self.burst.is_empty() {
                Some(stream.next().await)
            } else if let Some(deadline) = self.open_until {
                timeout_at(deadline, stream.next()).await.ok()
            } else {
                poll_immediate(stream.next()).await
            };
            let Some(event) = event else { break };
            let event = event?.ok()?;
            if self.open_until.is_some() || matches!(typed(&event), Some('\r' | '\n')) {
                self.open_until = Some(Instant::now() + PASTE_GAP);
            }
            self.burst.push(event);
        }
        self.open_until = None;
        Some(with_pastes_joined(&std::mem::take(&mut self.burst)))
    }

    /// Whether every event that was read has been handed on.
    pub(crate) fn is_quiet(&self) -> bool {
        self.burst.is_empty()
    }

    /// Stops reading, so that another program can.
    pub(crate) fn release(&mut self) {
        self.stream = None;
    }
}

/// The character that a key stands for in pasted text.
fn typed(event: &Event) -> Option<char> {
    let Event::Key(KeyEvent { code, modifiers, .. }) = event else { return None };
    match (*code, modifiers.difference(KeyModifiers::SHIFT)) {
        (KeyCode::Char(c), KeyModifiers::NONE) => Some(c),
        (KeyCode::Enter, KeyModifiers::NONE) => Some('\r'),
        (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
        (KeyCode::Tab, KeyModifiers::NONE) => Some('\t'),
        _ => None,
    }
}

/// A run of keys with a line break inside it was pasted, and one that is an image's path was dragged. Any other was
/// typed fast.
fn with_pastes_joined(burst: &[Event]) -> Vec<Event> {
    let mut events = Vec::new();
    for run in burst.chunk_by(|a, b| typed(a).is_some() == typed(b).is_some()) {
        let text: String = run.iter().filter_map(typed).collect();
        let line = text.strip_suffix('\r').unwrap_or(&text);
        if line.contains(['\r', '\n']) && run.len() > 1 {
            events.push(Event::Paste(text));
        } else if images::dragged(line).is_some() {
            events.push(Event::Paste(line.to_owned()));
            events.extend_from_slice(&run[line.chars().count()..]);
        } else {
            events.extend_from_slice(run);
        }
    }
    events
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(text: &str) -> Vec<Event> {
        let key = |c| match c {
            '\r' => KeyEvent::from(KeyCode::Enter),
            '\n' => KeyEvent::new(KeyCode::Char('j'), KeyModifiers::CONTROL),
            c => KeyEvent::from(KeyCode::Char(c)),
        };
        text.chars().map(key).map(Event::Key).collect()
    }

    #[test]
    fn several_lines_at_once_are_a_paste() {
        for text in ["one\r\ntwo\r\nthree", "one\rtwo\r"] {
            assert_eq!(with_pastes_joined(&keys(text)), [Event::Paste(text.to_owned())]);
        }
        assert_eq!(with_pastes_joined(&keys("hi\r")), keys("hi\r"));
        assert_eq!(with_pastes_joined(&keys("/a.png")), [Event::Paste("/a.png".to_owned())]);
    }
}
