//! A conversation that is always valid to send. It changes only by entries, which go to the log if it has one.

use std::mem;

use zizou_providers::{Message, Part, ToolResult};

use super::Log;
use super::entry::{Entry, Exchange, Shown};
use super::history::{History, is_image};
use crate::cache::CacheWatch;
use crate::clip;
use crate::plan::OpenPlan;

const RECAP_EXCHANGES: usize = 3;
const RECAP_BYTES_EACH: usize = 400;
const MAX_ANSWER_BYTES: usize = 12_000;
const WITHDRAWN: &str = "<note>A request was removed from this conversation. Its work may have changed files.</note>";

#[derive(Clone, Default)]
pub(crate) struct Thread {
    history: History,
    request: UserRequest,
    /// Results for the last message's calls, until all are in.
    results: Vec<ToolResult>,
    /// What the next user message opens with, once those calls are closed.
    notes: Vec<Part>,
    /// What the notes show for the first time. It is logged with them, so that a crash loses both or neither.
    newly_shown: Vec<(Shown, Option<String>)>,
    /// Tokens that the provider counted beyond the estimate.
    pub(crate) uncounted_tokens: u64,
    pub(crate) cache: CacheWatch,
    log: Option<Log>,
}

/// What the user has asked for in this turn, as it must survive a summary.
#[derive(Clone, Default)]
pub(crate) struct UserRequest {
    /// The position of the message that it began with.
    pub(crate) start: usize,
    pub(crate) text: String,
    /// What the user has added since.
    pub(crate) additions: Vec<String>,
}

impl UserRequest {
    pub(crate) fn whole(&self) -> String {
        let parts: Vec<_> = [&self.text].into_iter().chain(&self.additions).map(String::as_str).collect();
        parts.join("\n\n")
    }
}

impl Thread {
    pub(crate) fn logged(history: History, log: Log) -> Self {
        let request = UserRequest { start: history.messages.len(), ..UserRequest::default() };
        Self { history, request, log: Some(log), ..Self::default() }
    }

    pub(crate) fn messages(&self) -> &[Message] {
        &self.history.messages
    }

    pub(crate) fn estimated_tokens(&self) -> u64 {
        self.messages().iter().map(Message::estimated_tokens).sum()
    }

    /// A copy that is not saved.
    pub(crate) fn detached(&self) -> Self {
        Self { log: None, ..self.clone() }
    }

    /// Makes the conversation what it is in `other`, which was detached from this one during the current request.
    /// What the user has added to the request meanwhile is not lost.
    pub(crate) fn restore(&mut self, mut other: Self) {
        self.settle();
        other.settle();
        let kept = self.messages().iter().zip(other.messages()).take_while(|(own, other)| own == other).count();
        let then = other.history.messages.split_off(kept);
        self.record(Entry::Restored { kept, then, shown: other.history.shown.into_iter().collect() });
        self.request.start = other.request.start;
        self.uncounted_tokens = other.uncounted_tokens;
        for addition in self.request.additions.clone().into_iter().skip(other.request.additions.len()) {
            self.note_text(addition);
        }
    }

    pub(crate) fn request(&self) -> &UserRequest {
        &self.request
    }

    /// Opens a new request. The notes so far are its first message.
    pub(crate) fn begin(&mut self, request: &str) {
        self.settle();
        let start = self.messages().len().saturating_sub(1);
        self.request = UserRequest { start, text: request.to_owned(), additions: Vec::new() };
    }

    /// Counts words that the conversation holds, or soon will, as part of the request.
    pub(crate) fn extend_request(&mut self, text: impl Into<String>) {
        self.request.additions.push(text.into());
    }

    /// Whether the user's latest addition to the request is still among the notes.
    pub(crate) fn has_unread_request(&self) -> bool {
        self.request.additions.last().is_some_and(|latest| self.notes.iter().any(|note| note.as_text() == Some(latest)))
    }

    pub(crate) fn push(&mut self, message: Message) {
        self.settle();
        self.record(Entry::Message(message));
    }

    /// Gives the result of one of the last message's calls.
    pub(crate) fn answer(&mut self, result: ToolResult) {
        self.results.push(result);
    }

    /// Adds to the next user message, unless it holds the same already.
    pub(crate) fn note(&mut self, part: Part) {
        if !self.notes.contains(&part) {
            self.notes.push(part);
        }
    }

    pub(crate) fn note_text(&mut self, text: impl Into<String>) {
        self.note(Part::Text(text.into()));
    }

    pub(crate) fn has_shown(&self, what: &Shown) -> bool {
        self.history.shown.contains_key(what) || self.newly_shown.iter().any(|(new, _)| new == what)
    }

    /// Notes `text`, which may be summarised away and then be shown again.
    pub(crate) fn show(&mut self, what: Shown, text: String) {
        self.note_text(text);
        self.newly_shown.push((what, None));
    }

    /// Notes `text`, which a summary repeats word for word.
    pub(crate) fn show_for_good(&mut self, what: Shown, text: String) {
        self.note_text(text.clone());
        self.newly_shown.push((what, Some(text)));
    }

    /// Has a summary repeat `text`, which reaches the model in another way.
    pub(crate) fn keep(&mut self, what: Shown, text: String) {
        self.newly_shown.push((what, Some(text)));
    }

    /// The texts that a summary must repeat word for word.
    pub(crate) fn kept_texts(&self) -> impl Iterator<Item = &String> {
        self.history.shown.values().flatten()
    }

    /// Closes the open calls, and adds the notes as a user message.
    pub(crate) fn settle(&mut self) {
        self.close_calls();
        let notes = mem::take(&mut self.notes);
        if !notes.is_empty() {
            self.record(Entry::Message(Message::User(notes)));
        }
        for (what, kept) in mem::take(&mut self.newly_shown) {
            self.record(Entry::Shown { what, kept });
        }
    }

    /// Gives every open call its result, or says that it was interrupted.
    fn close_calls(&mut self) {
        let results = mem::take(&mut self.results);
        if !self.history.open_calls().is_empty() {
            self.record(Entry::Message(Message::Results(results)));
        }
    }

    /// Puts `summary` in the place of the messages before `cut`.
    pub(crate) fn summarise(&mut self, cut: usize, summary: Message) {
        self.rewrite(Entry::Replaced { range: 0..cut, with: vec![summary] });
        self.request.start = (self.request.start + 1).saturating_sub(cut);
    }

    pub(crate) fn drop_output(&mut self, before: usize, spared: Vec<String>) {
        self.rewrite(Entry::OutputDropped { before, spared });
    }

    /// Drops the images of the latest message that has any. Returns whether there was one.
    pub(crate) fn drop_latest_images(&mut self) -> bool {
        let has_images = |message: &Message| matches!(message, Message::User(parts) if parts.iter().any(is_image));
        let Some(message) = self.messages().iter().rposition(has_images) else { return false };
        self.rewrite(Entry::ImagesDropped { message });
        true
    }

    /// Takes the current request out of the conversation, with all the work on it.
    pub(crate) fn withdraw_request(&mut self) {
        let from = self.request.start;
        let has_worked = self.messages().iter().skip(from).any(|message| matches!(message, Message::Results(_)));
        self.rewrite(Entry::Withdrawn { from });
        self.request = UserRequest { start: from, ..UserRequest::default() };
        if has_worked {
            self.note_text(WITHDRAWN);
        }
    }

    /// Any rewrite drops the signed reasoning, even one that changes no message.
    pub(crate) fn forget_reasoning(&mut self) {
        self.drop_output(0, Vec::new());
    }

    pub(crate) fn plan(&self) -> Option<&OpenPlan> {
        self.history.plan.as_ref()
    }

    pub(crate) fn set_plan(&mut self, plan: Option<OpenPlan>) {
        self.record(Entry::Plan(plan));
    }

    pub(crate) fn close_exchange(&mut self, prompt: &str, answer: &str) {
        let prompt = clip::middle(prompt, RECAP_BYTES_EACH).into_owned();
        let answer = clip::middle(answer, MAX_ANSWER_BYTES).into_owned();
        self.record(Entry::Exchange(Exchange { prompt, answer }));
    }

    /// The last few turns, for a stage that does not see the conversation.
    pub(crate) fn recap(&self) -> Option<String> {
        let exchanges = &self.history.exchanges;
        let recent = &exchanges[exchanges.len().saturating_sub(RECAP_EXCHANGES)..];
        let line =
            |past: &Exchange| format!("User: {}\nYou: {}\n", past.prompt, clip::middle(&past.answer, RECAP_BYTES_EACH));
        let lines: String = recent.iter().map(line).collect();
        (!lines.is_empty()).then(|| format!("<earlier-turns>\n{lines}</earlier-turns>"))
    }

    /// The latest answer, if the recap has only a part of it. "Do that" may refer to all of it.
    pub(crate) fn long_answer(&self, room: usize) -> Option<String> {
        let latest = self.history.exchanges.last().filter(|past| past.answer.len() > RECAP_BYTES_EACH)?;
        Some(format!("<your-last-answer>\n{}\n</your-last-answer>", clip::middle(&latest.answer, room)))
    }

    fn rewrite(&mut self, entry: Entry) {
        self.uncounted_tokens = 0;
        self.cache.note_rewrite();
        self.record(entry);
    }

    fn record(&mut self, entry: Entry) {
        if let Some(log) = &self.log {
            log.save(&entry);
        }
        self.history.apply(entry);
    }
}
