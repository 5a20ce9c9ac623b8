//! A position in a text that only moves forward.

use serde_json::Value;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text }
    }

    pub(super) fn rest(&self) -> &'a str {
        self.rest
    }

    pub(super) fn next_char(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.advance(next.len_utf8());
        Some(next)
    }

    /// Passes `token` if it comes next.
    pub(super) fn take(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    /// Passes whitespace and `token` if they come next.
    pub(super) fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    pub(super) fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    pub(super) fn peek(&self) -> Option<char> {
        self.rest.trim_start().chars().next()
    }

    /// The text before `end`, which is passed too.
    pub(super) fn until(&mut self, end: &str) -> Option<&'a str> {
        let (before, after) = self.rest.split_once(end)?;
        self.rest = after;
        Some(before)
    }

    /// A name or a number.
    pub(super) fn word(&mut self) -> Option<&'a str> {
        self.rest = self.rest.trim_start();
        let is_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
        let length = self.rest.find(|c| !is_word(c)).unwrap_or(self.rest.len());
        (length > 0).then(|| self.advance(length))
    }

    pub(super) fn json(&mut self) -> Option<Value> {
        let mut values = serde_json::Deserializer::from_str(self.rest).into_iter();
        let value = values.next()?.ok()?;
        self.advance(values.byte_offset());
        Some(value)
    }

    /// A Markdown code span or fenced block, if one starts here. An open fence runs to the end.
    pub(super) fn code(&mut self) -> Option<&'a str> {
        let mark = self.rest.chars().next().filter(|c| *c == '`' || self.rest.starts_with("~~~"))?;
        let width = self.rest.find(|c| c != mark).unwrap_or(self.rest.len());
        let (opening, inside) = self.rest.split_at(width);
        let length = match width {
            3.. => inside.find(opening).map_or(inside.len(), |close| close + width),
            _ => match inside.find(['`', '\n']) {
                Some(close) if inside[close..].starts_with(opening) => close + width,
                _ => 0,
            },
        };
        Some(self.advance(width + length))
    }

    /// What follows once any closing markers are passed.
    pub(super) fn after(mut self, markers: &[&str]) -> &'a str {
        while markers.iter().any(|marker| self.eat(marker)) {}
        self.rest
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let (passed, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        passed
    }
}
