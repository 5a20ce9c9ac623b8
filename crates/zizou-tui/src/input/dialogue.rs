//! The keys of questions and pickers.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use zizou_agent::providers::Key;

use super::{edit, is_plain_enter, vertical};
use crate::message::Job;
use crate::state::{App, Overlay};

/// Whether the key went to a question or a picker.
pub(super) fn takes(app: &mut App, key: KeyEvent) -> bool {
    match &mut app.overlay {
        None => return false,
        Some(Overlay::Dialogue(_)) => return answer(app, key),
        Some(_) if key.code == KeyCode::Esc => app.overlay = None,
        Some(Overlay::Picker(picker)) => match vertical(key) {
            Some(direction) => picker.select(direction),
            None if is_plain_enter(key) => picker.chosen().into_iter().for_each(|job| app.choose(job)),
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

fn answer(app: &mut App, key: KeyEvent) -> bool {
    let now = app.now;
    let Some(Overlay::Dialogue(dialogue)) = &mut app.overlay else { return false };
    if let Some(letter) = dialogue.release() {
        app.draft.insert(&letter.to_string());
        return false;
    }
    if !dialogue.is_armed(now) {
        return false;
    }
    let letter = key.code.as_char().filter(|_| key.modifiers.difference(KeyModifiers::SHIFT).is_empty());
    let reply = match (&mut dialogue.field, vertical(key)) {
        _ if key.code == KeyCode::Esc => return false,
        // What was typed ahead may be an objection, so it is offered as the answer, and not passed over.
        (Some(field), _) if is_plain_enter(key) && field.is_empty() && !app.draft.is_empty() => {
            field.replace(&app.draft.whole());
            app.draft.cut_all();
            None
        }
        (Some(_), _) if is_plain_enter(key) => dialogue.written(),
        (Some(field), _) => {
            edit(field, key);
            dialogue.wrote(now);
            None
        }
        (None, Some(direction)) => {
            dialogue.select(direction);
            None
        }
        // With a message half typed, Enter is meant for the message, and so is a letter that others follow.
        (None, _) if !app.draft.is_empty() && !dialogue.was_moved => {
            return letter.is_some_and(|letter| dialogue.hold(letter, now));
        }
        (None, _) if is_plain_enter(key) => dialogue.pick_selected(),
        (None, _) => match letter.and_then(|letter| dialogue.option_for(letter)) {
            Some(position) => dialogue.pick(position),
            None => return false,
        },
    };
    if let Some(reply) = reply {
        app.answer(reply);
    }
    true
}
