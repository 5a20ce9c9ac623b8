//! Walking back through earlier input, and searching it.

use std::collections::HashSet;

use super::{Draft, Vertical};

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

    /// A search that begins with `query`.
    pub(crate) fn search(&self, query: &str) -> HistorySearch {
        let mut seen = HashSet::new();
        let lines = self.lines.iter().rev().filter(|line| seen.insert(*line)).cloned().collect();
        let mut search = HistorySearch { query: Draft::default(), lines, selected: 0 };
        search.query.insert(query);
        search
    }

    pub(crate) fn is_showing(&self, text: &str) -> bool {
        self.visit.as_ref().is_some_and(|(position, _)| self.lines[*position] == text)
    }

    fn show(&mut self, position: usize, draft: String) -> String {
        self.visit.get_or_insert((position, draft)).0 = position;
        self.lines[position].clone()
    }
}

/// Earlier input, narrowed by typing.
#[derive(Debug)]
pub(crate) struct HistorySearch {
    pub(crate) query: Draft,
    /// Each line once, the latest first.
    lines: Vec<String>,
    /// A position among the lines that are shown.
    pub(crate) selected: usize,
}

impl HistorySearch {
    /// The lines that hold every word of the query.
    pub(crate) fn shown(&self) -> Vec<&str> {
        let query = self.query.whole().to_lowercase();
        let matches = |line: String| query.split_whitespace().all(|word| line.contains(word));
        self.lines.iter().map(String::as_str).filter(|line| matches(line.to_lowercase())).collect()
    }

    pub(crate) fn select(&mut self, direction: Vertical) {
        self.selected = direction.next_position(self.selected, self.shown().len());
    }
}
