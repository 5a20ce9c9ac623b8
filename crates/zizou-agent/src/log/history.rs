//! The conversation that a log's entries add up to. A live session and a resumed one use the same fold.

use std::collections::BTreeMap;
use std::mem;

use zizou_providers::{Message, Part, ToolCall, ToolResult};

use super::entry::{Entry, Exchange, Shown};
use crate::plan::OpenPlan;

pub(crate) const INTERRUPTED: &str =
    "CANCELLED: the turn was interrupted. This call may have run in part, or not at all.";
const DROPPED: &str = "[this output was dropped to make room; call the tool again if you need it]";
const REFUSED_IMAGE: &str = "[an image was here, but the provider refused it]";

#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    pub(super) messages: Vec<Message>,
    pub(super) exchanges: Vec<Exchange>,
    pub(super) shown: BTreeMap<Shown, Option<String>>,
    pub(super) plan: Option<OpenPlan>,
}

/// Whether dropping this result's output would free enough to be worth it.
pub(crate) fn is_worth_dropping(result: &ToolResult) -> bool {
    result.output.len() > 2 * DROPPED.len()
}

/// The results of each round of tool calls, with the position of the message that holds them.
pub(crate) fn rounds_newest_first(messages: &[Message]) -> impl Iterator<Item = (usize, &[ToolResult])> {
    messages.iter().enumerate().rev().filter_map(|(position, message)| match message {
        Message::Results(results) => Some((position, results.as_slice())),
        _ => None,
    })
}

pub(super) fn is_image(part: &Part) -> bool {
    matches!(part, Part::Image { .. })
}

impl History {
    pub(super) fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Message(message) => self.push(message),
            Entry::Replaced { range, with } => {
                let mut messages = mem::take(&mut self.messages);
                let end = range.end.min(messages.len());
                let start = range.start.min(end);
                if start < end {
                    self.shown.retain(|_, kept| kept.is_some());
                }
                messages.splice(start..end, with);
                messages.into_iter().for_each(|message| self.push(message));
                self.forget_reasoning();
            }
            Entry::OutputDropped { before, spared } => {
                for message in self.messages.iter_mut().take(before) {
                    let Message::Results(results) = message else { continue };
                    let goes = |result: &ToolResult| is_worth_dropping(result) && !spared.contains(&result.call_id);
                    for result in results.iter_mut().filter(|result| goes(result)) {
                        DROPPED.clone_into(&mut result.output);
                    }
                }
                self.forget_reasoning();
            }
            Entry::Restored { kept, then, shown } => {
                self.messages.truncate(kept);
                then.into_iter().for_each(|message| self.push(message));
                self.shown = shown.into_iter().collect();
            }
            Entry::ImagesDropped { message } => {
                if let Some(Message::User(parts)) = self.messages.get_mut(message) {
                    for image in parts.iter_mut().filter(|part| is_image(part)) {
                        *image = Part::Text(REFUSED_IMAGE.to_owned());
                    }
                }
                self.forget_reasoning();
            }
            Entry::Withdrawn { from } => {
                self.messages.truncate(from);
                let left: String = self.messages.iter().map(Message::text).collect();
                self.shown.retain(|_, kept| kept.as_ref().is_some_and(|text| left.contains(text)));
            }
            Entry::Shown { what, kept } => {
                self.shown.insert(what, kept);
            }
            Entry::Exchange(exchange) => self.exchanges.push(exchange),
            Entry::Plan(plan) => self.plan = plan,
            Entry::Event(_) | Entry::Model(_) | Entry::Ladder(_) | Entry::Turn(_) | Entry::Rewound { .. } => {}
        }
    }

    /// The calls of the last message, which have no results yet.
    pub(super) fn open_calls(&self) -> &[ToolCall] {
        match self.messages.last() {
            Some(Message::Assistant(assistant)) => &assistant.calls,
            _ => &[],
        }
    }

    /// Keeps every call paired with one result, whatever an interrupt or a crash has lost.
    fn push(&mut self, message: Message) {
        match message {
            Message::Results(results) => self.close_calls(results),
            other => {
                self.close_calls(Vec::new());
                self.messages.push(other);
            }
        }
    }

    fn close_calls(&mut self, mut results: Vec<ToolResult>) {
        let result_of = |call: &ToolCall| match results.iter().position(|result| result.call_id == call.id) {
            Some(position) => results.remove(position),
            None => ToolResult::error(call, INTERRUPTED),
        };
        let paired: Vec<_> = self.open_calls().iter().map(result_of).collect();
        if !paired.is_empty() {
            self.messages.push(Message::Results(paired));
        }
    }

    /// Reasoning is signed over the messages before it, so it is void once any of them has changed.
    fn forget_reasoning(&mut self) {
        for message in &mut self.messages {
            if let Message::Assistant(assistant) = message {
                assistant.forget_reasoning();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use zizou_providers::Assistant;

    use super::*;

    fn folded(entries: impl IntoIterator<Item = Entry>) -> Vec<String> {
        let mut history = History::default();
        entries.into_iter().for_each(|entry| history.apply(entry));
        history.messages.iter().map(Message::text).collect()
    }

    #[test]
    fn every_call_gets_one_result_in_the_order_asked() {
        let calls = [ToolCall::new("a", json!({})), ToolCall::new("b", json!({}))];
        let asking = || Message::Assistant(Assistant::new("asks", calls.to_vec()));
        let second = || Message::Results(vec![ToolResult::ok(&calls[1], "second")]);
        let texts = folded([second(), asking(), second(), asking(), Message::user("next")].map(Entry::Message));
        let both_lost = format!("{INTERRUPTED}\n\n{INTERRUPTED}");
        assert_eq!(texts, ["asks", &format!("{INTERRUPTED}\n\nsecond"), "asks", &both_lost, "next"]);
    }

    #[test]
    fn a_range_that_outlives_lost_lines_is_cut_to_what_is_there() {
        let replaced = Entry::Replaced { range: 1..9, with: vec![Message::user("new")] };
        let entries = [Entry::Message(Message::user("kept")), Entry::Message(Message::assistant("old")), replaced];
        assert_eq!(folded(entries), ["kept", "new"]);
    }
}
