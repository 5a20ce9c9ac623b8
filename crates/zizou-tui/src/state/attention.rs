//! Telling a user who is away that the chat wants them.

use std::path::Path;
use std::time::Duration;

use super::{App, Effect, Overlay};

/// In a terminal that does not report its focus, the user is away after this long without a key.
const AWAY_AFTER: Duration = Duration::from_secs(15);

/// Whether the terminal's window has the keyboard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Focus {
    Unreported,
    Gained,
    Lost,
}

impl App {
    /// The window's title. The state comes first, since a tab shows only the start.
    pub(crate) fn title(&self) -> String {
        let state = match (&self.overlay, &self.work) {
            (Some(Overlay::Dialogue(_)), _) => "Needs you",
            (_, Some(_)) => "Working",
            (_, None) => "Ready",
        };
        format!("{state} · {} · Zizou", self.folder_name())
    }

    pub(super) fn notify_if_away(&mut self, news: &str) {
        let is_away = match self.focus {
            Focus::Lost => self.has_spoken || self.last_typed.is_some(),
            Focus::Gained => false,
            Focus::Unreported => self.now >= self.last_typed.unwrap_or(self.opened) + AWAY_AFTER,
        };
        if is_away {
            self.effect(Effect::Notify(format!("Zizou in {} {news}", self.folder_name())));
        }
    }

    fn folder_name(&self) -> &str {
        Path::new(&self.folder).file_name().and_then(|name| name.to_str()).unwrap_or(&self.folder)
    }
}
