//! Code without colour, for a build that leaves the grammars out.

use ratatui::text::Span;

#[derive(Default)]
pub(super) struct Highlighter {}

impl Highlighter {
    pub(super) fn lines(&mut self, _language: &str, code: &str) -> Vec<Vec<Span<'static>>> {
        code.lines().map(|line| vec![Span::raw(line.to_owned())]).collect()
    }
}
