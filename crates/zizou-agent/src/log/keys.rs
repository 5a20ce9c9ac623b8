//! Keeping keys out of all that is shown and stored.

use zizou_providers::Key;

use crate::event::Event;

#[derive(Default)]
pub(super) struct Keys(pub(super) Vec<Key>);

impl Keys {
    pub(super) fn removed_from(&self, text: String) -> String {
        self.0.iter().fold(text, |text, key| key.redact(&text))
    }

    /// The event goes by way of JSON, so that no field can be forgotten.
    pub(super) fn removed_from_event(&self, event: Event) -> Event {
        if self.0.is_empty() {
            return event;
        }
        let json = serde_json::to_string(&event).unwrap_or_default();
        if !self.0.iter().any(|key| json.contains(key.expose())) {
            return event;
        }
        serde_json::from_str(&self.removed_from(json)).unwrap_or(event)
    }
}
