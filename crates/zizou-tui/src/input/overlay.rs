//! The keys of questions, pickers and searches.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use zizou_agent::providers::Key;

use super::{edit, is_plain_enter, vertical};
use crate::message::Job;
use crate::state::{App, Overlay, Stroke, Vertical};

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

/// Whether the key went to a list, a search, or the field for an API key.
pub(super) fn handle_key(app: &mut App, key: KeyEvent) -> bool {
    let is_control = |letter| key.code == KeyCode::Char(letter) && key.modifiers == KeyModifiers::CONTROL;
    let is_enter = is_plain_enter(key);
    match (&mut app.overlay, vertical(key)) {
        (None | Some(Overlay::Dialogue(_)), _) => return false,
        _ if key.code == KeyCode::Esc => app.overlay = None,
        (Some(Overlay::Picker(picker)), Some(direction)) => picker.select(direction),
        (Some(Overlay::Picker(picker)), _) if is_enter => {
            if let Some(job) = picker.chosen() {
                app.choose(job);
            }
        }
        (Some(Overlay::History(history)), Some(direction)) => history.select(direction),
        (Some(Overlay::History(history)), _) if is_control('r') => history.select(Vertical::Down),
        (Some(Overlay::History(history)), _) if is_enter || key.code == KeyCode::Tab => {
            if let Some(line) = history.shown().get(history.selected) {
                app.draft.cut_all();
                app.draft.replace(line);
                app.completion = None;
            }
            app.overlay = None;
        }
        (Some(Overlay::Search(search)), Some(direction)) => search.select(direction, &mut app.transcript),
        (Some(Overlay::Search(search)), _) if is_enter || is_control('f') => {
            search.select(Vertical::Up, &mut app.transcript);
        }
        (Some(Overlay::Key { provider, field }), _) if is_enter => {
            if !field.is_empty() {
                let job = Job::Keys { provider: Some(provider.clone()), key: Some(Key::new(&field.whole())) };
                app.choose(job);
            }
        }
        _ => {
            if let Some(field) = app.focused_field() {
                edit(field, key);
            }
            app.field_changed();
        }
    }
    true
}
