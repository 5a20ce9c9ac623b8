//! Text that cannot drive a terminal.

use std::borrow::Cow;

/// `text` with control characters made visible, apart from line breaks and tabs.
///
/// They are shown and not dropped, so that a command awaiting approval cannot hide part of itself.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let visible = |c: char| match c {
        _ if !is_hidden(c) => c,
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER),
        _ => char::REPLACEMENT_CHARACTER,
    };
    Cow::Owned(text.replace("\r\n", "\n").chars().map(visible).collect())
}

fn is_hidden(c: char) -> bool {
    let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders_text || (c.is_control() && c != '\n' && c != '\t')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_become_visible_and_layout_stays() {
        assert_eq!(printable("a\x1b[2J\tb\r\nc\rd\u{9b}\u{202e}"), "a␛[2J\tb\nc␍d��");
    }
}
