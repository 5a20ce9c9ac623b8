//! What was sent while the worker was busy.

use std::collections::VecDeque;

use crate::command::Command;

#[derive(Debug)]
pub(crate) struct Waiting {
    /// As it was typed.
    pub(crate) line: String,
    pub(crate) command: Command,
}

#[derive(Debug, Default)]
pub(crate) struct Queue(pub(crate) VecDeque<Waiting>);

impl Queue {
    /// Whether a message may go straight to the running turn, with no command to wait behind.
    pub(crate) fn holds_only_messages(&self) -> bool {
        self.0.iter().all(|waiting| matches!(waiting.command, Command::Say(_)))
    }

    /// The running turn has taken up a message. It takes them in the order sent.
    pub(crate) fn drop_oldest_message(&mut self) {
        self.0.pop_front_if(|waiting| matches!(waiting.command, Command::Say(_)));
    }

    pub(crate) fn take_lines(&mut self) -> Vec<String> {
        self.0.drain(..).map(|waiting| waiting.line).collect()
    }
}
