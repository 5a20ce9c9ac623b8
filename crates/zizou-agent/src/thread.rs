//! A conversation that is always valid to send.

use std::borrow::Cow;
use std::mem;

use serde::{Deserialize, Serialize};
use zizou_providers::{Message, Part, ToolCall, ToolResult};

use crate::archive::Entry;
use crate::clip;
use crate::reporter::Reporter;

const INTERRUPTED: &str = "CANCELLED: the turn was interrupted. This call may have run in part, or not at all.";
const RECAP_EXCHANGES: usize = 3;
const RECAP_BYTES_EACH: usize = 400;
const MAX_ANSWER_BYTES: usize = 12_000;

/// A finished turn, in brief.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Exchange {
    pub(crate) prompt: String,
    pub(crate) answer: String,
}

#[derive(Default)]
pub(crate) struct Thread {
    messages: Vec<Message>,
    exchanges: Vec<Exchange>,
    /// Results for the last message's calls, until all are in.
    answers: Vec<ToolResult>,
    /// Where the current request begins.
    anchor: usize,
    /// The current request, as it must survive compaction.
    request: String,
    /// Where in it the user's later words begin.
    amendments_from: usize,
    /// Tokens that the provider counted beyond the estimate.
    pub(crate) uncounted_tokens: u64,
    /// Where the messages are saved, if they are.
    reporter: Option<Reporter>,
}

impl Thread {
    /// A saved thread. Lines lost to a crash may have left calls and results unpaired.
    pub(crate) fn restore(messages: Vec<Message>, exchanges: Vec<Exchange>, reporter: Reporter) -> Self {
        let mut thread = Self { exchanges, ..Self::default() };
        for message in messages {
            match message {
                Message::Results(results) => thread.answers = results,
                other => thread.push(other),
            }
        }
        Self { anchor: thread.messages.len(), reporter: Some(reporter), ..thread }
    }

    pub(crate) fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub(crate) fn anchor(&self) -> usize {
        self.anchor
    }

    pub(crate) fn request(&self) -> &str {
        &self.request
    }

    /// Opens a new request with this message.
    pub(crate) fn begin(&mut self, request: &str, parts: Vec<Part>) {
        self.push(Message::User(parts));
        self.anchor = self.messages.len() - 1;
        request.clone_into(&mut self.request);
        self.amendments_from = request.len();
    }

    /// Adds the user's words to the current request.
    pub(crate) fn amend(&mut self, text: &str, parts: Vec<Part>) {
        self.push(Message::User(parts));
        self.extend_request(text);
    }

    /// The same, for words that the conversation already holds.
    pub(crate) fn extend_request(&mut self, text: &str) {
        self.request = format!("{}\n\n{text}", self.request);
    }

    /// What the user has added to the current request.
    pub(crate) fn amendments(&self) -> &str {
        &self.request[self.amendments_from..]
    }

    pub(crate) fn push(&mut self, message: Message) {
        self.settle();
        self.append(message);
    }

    pub(crate) fn answer(&mut self, result: ToolResult) {
        self.answers.push(result);
    }

    /// Gives every open call its result, in the order of the calls.
    pub(crate) fn settle(&mut self) {
        let mut answers = mem::take(&mut self.answers);
        let Some(Message::Assistant(last)) = self.messages.last() else { return };
        let result = |call: &ToolCall| match answers.iter().position(|answer| answer.call_id == call.id) {
            Some(position) => answers.remove(position),
            None => ToolResult::error(call, INTERRUPTED),
        };
        let results: Vec<_> = last.calls.iter().map(result).collect();
        if !results.is_empty() {
            self.append(Message::Results(results));
        }
    }

    /// Changes earlier messages, which voids any reasoning signed over them. `change` returns the new anchor.
    pub(crate) fn rewrite(&mut self, change: impl FnOnce(&mut Vec<Message>, usize) -> usize) {
        self.anchor = change(&mut self.messages, self.anchor);
        for message in &mut self.messages {
            if let Message::Assistant(assistant) = message {
                assistant.forget_reasoning();
            }
        }
        self.uncounted_tokens = 0;
        self.save(&Entry::Messages(Cow::Borrowed(&self.messages)));
    }

    /// Whether a user message has a part that begins with `opening`.
    pub(crate) fn has_part(&self, opening: &str) -> bool {
        self.messages.iter().any(|message| match message {
            Message::User(parts) => parts.iter().filter_map(Part::as_text).any(|text| text.starts_with(opening)),
            _ => false,
        })
    }

    pub(crate) fn close_exchange(&mut self, prompt: &str, answer: &str) {
        let (prompt, answer) = (clip::middle(prompt, RECAP_BYTES_EACH), clip::middle(answer, MAX_ANSWER_BYTES));
        let exchange = Exchange { prompt: prompt.into_owned(), answer: answer.into_owned() };
        self.save(&Entry::Exchange(Cow::Borrowed(&exchange)));
        self.exchanges.push(exchange);
    }

    /// The last few turns, for a stage that does not see the conversation.
    pub(crate) fn recap(&self) -> Option<String> {
        let recent = &self.exchanges[self.exchanges.len().saturating_sub(RECAP_EXCHANGES)..];
        let line =
            |past: &Exchange| format!("User: {}\nYou: {}\n", past.prompt, clip::middle(&past.answer, RECAP_BYTES_EACH));
        let lines: String = recent.iter().map(line).collect();
        (!lines.is_empty()).then(|| format!("<earlier-turns>\n{lines}</earlier-turns>"))
    }

    /// The latest answer, if the recap has only a part of it. "Do that" may refer to all of it.
    pub(crate) fn long_answer(&self, room: usize) -> Option<String> {
        let latest = self.exchanges.last().filter(|past| past.answer.len() > RECAP_BYTES_EACH)?;
        Some(format!("<your-last-answer>\n{}\n</your-last-answer>", clip::middle(&latest.answer, room)))
    }

    fn append(&mut self, message: Message) {
        self.save(&Entry::Message(Cow::Borrowed(&message)));
        self.messages.push(message);
    }

    fn save(&self, entry: &Entry<'_>) {
        if let Some(reporter) = &self.reporter {
            reporter.save(entry);
        }
    }
}
