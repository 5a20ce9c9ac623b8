//! A list to choose from, narrowed by typing.

use super::{Draft, Vertical};
use crate::message::{Choice, Job, Picker};

#[derive(Debug)]
pub(crate) struct OpenPicker {
    pub(crate) title: String,
    choices: Vec<Choice>,
    pub(crate) filter: Draft,
    /// A position among the choices that are shown.
    pub(crate) selected: usize,
}

impl OpenPicker {
    pub(crate) fn new(Picker { title, choices }: Picker) -> Self {
        let selected = choices.iter().position(|choice| choice.is_current).unwrap_or(0);
        Self { title, choices, filter: Draft::default(), selected }
    }

    pub(crate) fn shown(&self) -> Vec<&Choice> {
        let filter = self.filter.text().to_lowercase();
        let matches = |label: String| filter.split_whitespace().all(|word| label.contains(word));
        self.choices.iter().filter(|choice| matches(choice.label.to_lowercase())).collect()
    }

    pub(crate) fn select(&mut self, direction: Vertical) {
        self.selected = direction.next_position(self.selected, self.shown().len());
    }

    pub(crate) fn chosen(&self) -> Option<Job> {
        self.shown().get(self.selected).map(|choice| choice.job.clone())
    }
}
