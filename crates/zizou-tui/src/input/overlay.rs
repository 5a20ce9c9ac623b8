//! The keys of questions and pickers.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use zizou_agent::providers::Key;

use super::{edit, is_plain_enter, vertical};
use crate::message::Job;
use crate::state::{App, Overlay, Stroke};

/// What `key` is to a question.
pub(super) fn stroke(app: &App, key: KeyEvent) -> Stroke {
    let is_completing = app.completion.as_ref().is_some_and(|list| list.is_shown());
    let is_plain = key.modifiers.difference(KeyModifiers::SHIFT).is_empty();
    match (key.code, vertical(key)) {
        _ if is_completing => Stroke::Other,
        (_, Some(direction)) => Stroke::Arrow(direction),
        (KeyCode::Char(character), _) if is_plain => Stroke::Character(character),
        _ if is_plain_enter(key) && !app.draft.before_cursor().ends_with('\\') => Stroke::Enter,
        _ => Stroke::Other,
    }
}

/// Whether the key went to a picker, or to the field for an API key.
pub(super) fn takes(app: &mut App, key: KeyEvent) -> bool {
    match &mut app.overlay {
        None | Some(Overlay::Dialogue(_)) => return false,
        Some(_) if key.code == KeyCode::Esc => app.overlay = None,
        Some(Overlay::Picker(picker)) => match vertical(key) {
            Some(direction) => picker.select(direction),
            None if is_plain_enter(key) => {
                if let Some(job) = picker.chosen() {
                    app.choose(job);
                }
            }
            None => {
                edit(&mut picker.filter, key);
                picker.selected = 0;
            }
        },
        Some(Overlay::Key { provider, field }) if is_plain_enter(key) => {
            if !field.is_empty() {
                let job = Job::Keys { provider: Some(provider.clone()), key: Some(Key::new(&field.whole())) };
                app.choose(job);
            }
        }
        Some(Overlay::Key { field, .. }) => edit(field, key),
    }
    true
}
