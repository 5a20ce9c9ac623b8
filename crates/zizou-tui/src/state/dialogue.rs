//! A question from the agent, and the answers that it can have.

use std::time::{Duration, Instant};

use zizou_agent::tools::Access;
use zizou_agent::{Approval, Confirmation, Permission};

use super::{Draft, Vertical};
use crate::message::Question;

/// A question takes no answer until it has been up this long,
const SEEN_AFTER: Duration = Duration::from_millis(350);
/// and until typing has paused for this long.
const TYPING_PAUSE: Duration = Duration::from_millis(900);
/// A `y` or `n` that nothing follows for this long is an answer, and not the start of a sentence.
const LONE_LETTER_PAUSE: Duration = Duration::from_millis(800);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reply {
    Yes,
    No,
    Grant(Approval),
    Words(String),
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) key: char,
    pub(crate) label: String,
    /// `None` opens a field to write in.
    reply: Option<Reply>,
}

#[derive(Debug)]
pub(crate) struct Dialogue {
    pub(crate) question: Question,
    pub(crate) answers: Vec<Answer>,
    pub(crate) selected: usize,
    pub(crate) was_moved: bool,
    pub(crate) field: Option<Draft>,
    armed_at: Instant,
    lone_letter_until: Option<Instant>,
    /// An answer's key that may yet turn out to be the start of a word.
    held: Option<char>,
}

fn answer(key: char, label: impl Into<String>, reply: Reply) -> Answer {
    Answer { key, label: label.into(), reply: Some(reply) }
}

fn approvals(permission: &Permission) -> Vec<Answer> {
    let (target, wider) = match permission.access {
        Access::Command(_) => ("this command", None),
        Access::Write(_) | Access::Delete(_) => ("this file", Some("all edits in this workspace")),
        Access::Read(_) => ("this file", None),
        _ => ("this tool", None),
    };
    let rules = |approval| permission.rules(&approval).iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let mut answers = Vec::new();
    if permission.offer.target.is_some() {
        answers.push(answer('y', format!("Yes, {target}, for this session"), Reply::Grant(Approval::Target)));
        answers.push(answer('o', "Only this once", Reply::Grant(Approval::Once)));
    } else {
        answers.push(answer('y', "Yes, this once", Reply::Grant(Approval::Once)));
    }
    let wider =
        wider.filter(|_| !permission.offer.wider.is_empty()).map_or_else(|| rules(Approval::Wider), str::to_owned);
    if !permission.offer.wider.is_empty() {
        answers.push(answer('a', format!("Allow {wider} for this session"), Reply::Grant(Approval::Wider)));
    }
    if !wider.is_empty() {
        answers.push(answer('p', format!("Always allow {wider} in this project"), Reply::Grant(Approval::Always)));
    }
    answers.push(answer('n', "No", Reply::No));
    answers.push(Answer { key: 'r', label: "No, with a reason for the model".to_owned(), reply: None });
    answers
}

impl Dialogue {
    pub(crate) fn new(question: Question, now: Instant, last_typed: Option<Instant>) -> Self {
        let answers = match &question {
            Question::Approve(permission, _) => approvals(permission),
            Question::Escalate(..) => vec![answer('y', "Yes, plan the rest", Reply::Yes), answer('n', "No", Reply::No)],
            Question::Clarify(..) | Question::Confirm(_) => Vec::new(),
        };
        let (field, armed_at) = (answers.is_empty().then(Draft::default), now + SEEN_AFTER);
        let mut dialogue = Self {
            question,
            answers,
            selected: 0,
            was_moved: false,
            field,
            armed_at,
            lone_letter_until: None,
            held: None,
        };
        last_typed.into_iter().for_each(|at| dialogue.wait_for_typing(at));
        dialogue
    }

    pub(crate) fn is_armed(&self, now: Instant) -> bool {
        now >= self.armed_at
    }

    pub(crate) fn wait_for_typing(&mut self, typed: Instant) {
        self.armed_at = self.armed_at.max(typed + TYPING_PAUSE);
    }

    /// When it next changes by itself.
    pub(crate) fn next_tick(&self, now: Instant) -> Option<Instant> {
        if self.is_armed(now) { self.lone_letter_until } else { Some(self.armed_at) }
    }

    pub(crate) fn select(&mut self, direction: Vertical) {
        (self.selected, self.was_moved) = (direction.around(self.selected, self.answers.len()), true);
    }

    pub(crate) fn option_for(&self, letter: char) -> Option<usize> {
        self.answers.iter().position(|answer| answer.key == letter.to_ascii_lowercase())
    }

    pub(crate) fn pick_selected(&mut self) -> Option<Reply> {
        self.pick(self.selected)
    }

    pub(crate) fn pick(&mut self, position: usize) -> Option<Reply> {
        let reply = self.answers[position].reply.clone();
        self.field = reply.is_none().then(Draft::default);
        reply
    }

    /// The answer that the field gives.
    pub(crate) fn written(&self) -> Option<Reply> {
        let words = self.field.as_ref()?.whole().trim().to_owned();
        Some(match (&self.question, words.to_lowercase().as_str()) {
            (Question::Confirm(_), "" | "y" | "yes") => Reply::Yes,
            (Question::Confirm(_), "n" | "no") | (_, "") => Reply::No,
            _ => Reply::Words(words),
        })
    }

    pub(crate) fn wrote(&mut self, now: Instant) {
        let is_lone_letter = self.field.as_ref().is_some_and(|field| matches!(field.text(), "y" | "Y" | "n" | "N"));
        let is_answer = is_lone_letter && matches!(self.question, Question::Confirm(_));
        self.lone_letter_until = is_answer.then(|| now + LONE_LETTER_PAUSE);
    }

    /// Keeps `letter` back for a moment if it could be an answer, and says whether it did.
    /// A wide grant is never given this way: "a" is a word too.
    pub(crate) fn hold(&mut self, letter: char, now: Instant) -> bool {
        self.held = Some(letter).filter(|letter| "yYnNo".contains(*letter) && self.option_for(*letter).is_some());
        self.lone_letter_until = self.held.map(|_| now + LONE_LETTER_PAUSE);
        self.held.is_some()
    }

    pub(crate) fn release(&mut self) -> Option<char> {
        self.held.take().inspect(|_| self.lone_letter_until = None)
    }

    pub(crate) fn settled(&self, now: Instant) -> Option<Reply> {
        self.lone_letter_until.filter(|until| now >= *until)?;
        match self.held {
            Some(letter) => self.answers[self.option_for(letter)?].reply.clone(),
            None => self.written(),
        }
    }

    /// If the turn has been interrupted meanwhile, nobody hears it.
    pub(crate) fn send(self, reply: Reply) {
        match (self.question, reply) {
            (Question::Approve(_, to), Reply::Grant(approval)) => drop(to.send(approval)),
            (Question::Approve(_, to), Reply::Words(reason)) => drop(to.send(Approval::Refuse(Some(reason)))),
            (Question::Clarify(to), Reply::Words(words)) => drop(to.send(Some(words))),
            (Question::Confirm(to), Reply::Yes) => drop(to.send(Confirmation::Run)),
            (Question::Confirm(to), Reply::Words(changes)) => drop(to.send(Confirmation::Change(changes))),
            (Question::Escalate(_, to), Reply::Yes) => drop(to.send(true)),
            // A question that is dropped counts as refused.
            _ => {}
        }
    }
}
