//! Walking back through earlier input.

use super::Vertical;

#[derive(Debug, Default)]
pub(crate) struct Recall {
    lines: Vec<String>,
    /// The line that is shown, and the draft that it took the place of.
    visit: Option<(usize, String)>,
}

impl Recall {
    pub(crate) fn new(lines: Vec<String>) -> Self {
        Self { lines, visit: None }
    }

    /// Returns whether the line is new.
    pub(crate) fn add(&mut self, line: &str) -> bool {
        self.visit = None;
        let is_new = self.lines.last().is_none_or(|last| last != line);
        self.lines.extend(is_new.then(|| line.to_owned()));
        is_new
    }

    /// What to show in place of `draft`.
    pub(crate) fn step(&mut self, direction: Vertical, draft: String) -> Option<String> {
        let from = self.visit.as_ref().map_or(self.lines.len(), |(position, _)| *position);
        match from.checked_add_signed(direction.step())? {
            position if position < self.lines.len() => Some(self.show(position, draft)),
            _ => self.visit.take().map(|(_, draft)| draft),
        }
    }

    /// The next older line that holds the text which was typed.
    pub(crate) fn search(&mut self, draft: String) -> Option<String> {
        let (from, wanted) = self.visit.as_ref().map_or((self.lines.len(), &draft), |(at, typed)| (*at, typed));
        let wanted = wanted.to_lowercase();
        let position = self.lines[..from].iter().rposition(|line| line.to_lowercase().contains(&wanted))?;
        Some(self.show(position, draft))
    }

    pub(crate) fn is_showing(&self, text: &str) -> bool {
        self.visit.as_ref().is_some_and(|(position, _)| self.lines[*position] == text)
    }

    fn show(&mut self, position: usize, draft: String) -> String {
        self.visit.get_or_insert((position, draft)).0 = position;
        self.lines[position].clone()
    }
}
