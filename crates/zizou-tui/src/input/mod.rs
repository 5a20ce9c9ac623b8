//! From keys to changes of state.

mod editing;
mod keyboard;
mod overlay;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEvent, MouseEventKind};
use editing::edit;
pub(crate) use keyboard::Keyboard;

use crate::state::{App, Effect, Focus, Motion, Stroke, Vertical};

const WHEEL_LINES: isize = 3;

pub(crate) fn handle(app: &mut App, event: Event) {
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => press(app, key),
        // Some terminals paste nothing at all where the clipboard holds an image.
        Event::Paste(text) if text.is_empty() => app.effect(Effect::PasteImage),
        Event::Paste(text) => paste(app, &text),
        Event::FocusGained => app.focus = Focus::Gained,
        Event::FocusLost => app.focus = Focus::Lost,
        Event::Mouse(MouseEvent { kind, row, .. }) => match kind {
            MouseEventKind::ScrollUp => app.transcript.scroll(-WHEEL_LINES),
            MouseEventKind::ScrollDown => app.transcript.scroll(WHEEL_LINES),
            MouseEventKind::Down(_) => app.transcript.toggle_row(row.into()),
            _ => {}
        },
        _ => {}
    }
}

fn paste(app: &mut App, text: &str) {
    app.show_to_question(Stroke::Other);
    match app.focused_field() {
        Some(field) => {
            field.paste(text);
            app.field_changed();
        }
        None => {
            app.draft.paste(text);
            app.update_completion();
        }
    }
}

fn press(app: &mut App, key: KeyEvent) {
    if app.show_to_question(overlay::stroke(app, key)) {
        return;
    }
    let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
    match key.code {
        KeyCode::Char('c') if is_control => app.back_out(),
        KeyCode::Char('z') if is_control => app.effect(Effect::Suspend),
        KeyCode::Char('l') if is_control => app.effect(Effect::Redraw),
        KeyCode::Char('o') if is_control => app.transcript.toggle_all(),
        KeyCode::Home if is_control => app.transcript.scroll_to_start(),
        KeyCode::End if is_control => app.transcript.follow(),
        KeyCode::PageUp => app.transcript.page(-1),
        KeyCode::PageDown => app.transcript.page(1),
        _ if overlay::handle_key(app, key) => {}
        _ if complete(app, key) => app.update_completion(),
        _ => {
            compose(app, key);
            app.update_completion();
        }
    }
}

fn vertical(key: KeyEvent) -> Option<Vertical> {
    match (key.code, key.modifiers) {
        (KeyCode::Up, _) | (KeyCode::Char('p'), KeyModifiers::CONTROL) => Some(Vertical::Up),
        (KeyCode::Down, _) | (KeyCode::Char('n'), KeyModifiers::CONTROL) => Some(Vertical::Down),
        _ => None,
    }
}

fn is_plain_enter(key: KeyEvent) -> bool {
    key.code == KeyCode::Enter && key.modifiers.is_empty()
}

/// Whether the key went to the list of completions.
fn complete(app: &mut App, key: KeyEvent) -> bool {
    let Some(completion) = app.completion.as_mut().filter(|completion| completion.is_shown()) else { return false };
    match (key.code, vertical(key)) {
        (_, Some(direction)) => completion.select(direction),
        (KeyCode::Esc, _) => completion.dismiss(),
        _ if is_plain_enter(key) && completion.is_exact_command() => return false,
        _ if is_plain_enter(key) || key.code == KeyCode::Tab => completion.accept(&mut app.draft),
        _ => return false,
    }
    true
}

fn compose(app: &mut App, key: KeyEvent) {
    match (key.code, key.modifiers, vertical(key)) {
        (.., Some(direction)) => app.move_or_recall(direction),
        _ if is_plain_enter(key) && app.draft.before_cursor().ends_with('\\') => {
            app.draft.delete(Motion::Left);
            app.draft.insert("\n");
        }
        _ if is_plain_enter(key) => app.submit(),
        (KeyCode::Esc, ..) => app.escape(),
        (KeyCode::BackTab, ..) => app.cycle_mode(),
        (KeyCode::Char('d'), KeyModifiers::CONTROL, _) if app.draft.is_empty() => app.effect(Effect::Leave),
        (KeyCode::Char('g'), KeyModifiers::CONTROL, _) => app.effect(Effect::Edit),
        (KeyCode::Char('r'), KeyModifiers::CONTROL, _) => app.search_history(),
        // With text in the draft, Ctrl+F moves the cursor as in readline.
        (KeyCode::Char('f'), KeyModifiers::CONTROL, _) if app.draft.is_empty() => app.search_transcript(""),
        (KeyCode::Char('v'), KeyModifiers::CONTROL | KeyModifiers::ALT, _) => app.effect(Effect::PasteImage),
        (KeyCode::Tab, ..) if app.draft.is_empty() => app.accept_plan_offer(),
        (KeyCode::Tab, ..) if app.draft.has_paste() => {
            if !app.draft.open_paste() {
                app.effect(Effect::Edit);
            }
        }
        _ => edit(&mut app.draft, key),
    }
}
