//! The readline keys.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::state::{Draft, Motion};

const NONE: KeyModifiers = KeyModifiers::NONE;
const CONTROL: KeyModifiers = KeyModifiers::CONTROL;
const ALT: KeyModifiers = KeyModifiers::ALT;

/// Applies `key` to `draft`, if it is a key that edits.
pub(super) fn edit(draft: &mut Draft, key: KeyEvent) {
    use KeyCode::{Backspace, Char, Delete, End, Enter, Home, Left, Right};
    match (key.code, key.modifiers.difference(KeyModifiers::SHIFT)) {
        (Char(c), NONE) => draft.insert(c.encode_utf8(&mut [0; 4])),
        (Enter, _) | (Char('j'), CONTROL) => draft.insert("\n"),
        (Left, NONE) | (Char('b'), CONTROL) => draft.go(Motion::Left),
        (Right, NONE) | (Char('f'), CONTROL) => draft.go(Motion::Right),
        (Left, _) | (Char('b'), ALT) => draft.go(Motion::WordLeft),
        (Right, _) | (Char('f'), ALT) => draft.go(Motion::WordRight),
        (Home, _) | (Char('a'), CONTROL) => draft.go(Motion::LineStart),
        (End, _) | (Char('e'), CONTROL) => draft.go(Motion::LineEnd),
        (Backspace, NONE) | (Char('h'), CONTROL) => draft.delete(Motion::Left),
        (Delete, NONE) | (Char('d'), CONTROL) => draft.delete(Motion::Right),
        (Backspace, _) => draft.cut(Motion::WordLeft),
        (Char('w'), CONTROL) => draft.cut(Motion::SpaceLeft),
        (Delete, _) | (Char('d'), ALT) => draft.cut(Motion::WordRight),
        (Char('u'), CONTROL) => draft.cut(Motion::LineStart),
        (Char('k'), CONTROL) => draft.cut(Motion::LineEnd),
        (Char('y'), CONTROL) => draft.yank(),
        _ => {}
    }
}
