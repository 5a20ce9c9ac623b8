//! A question from the agent, and which keys answer it.
//!
//! Typing never approves. Every character goes to the draft as usual, and a choice is made only by a key that stands
//! alone there, or by the arrows. Whatever else is sent from the draft refuses, and is passed on as the reason.

use std::time::{Duration, Instant};

use zizou_agent::tools::Access;
use zizou_agent::{Approval, Confirmation, Permission};

use super::{Draft, Vertical};
use crate::command::{self, Command};
use crate::message::{Clarification, Question};

/// A question takes no answer until it has been up this long,
const SEEN_AFTER: Duration = Duration::from_millis(350);
/// and until the keys have paused for this long, which is more than a held key waits before it repeats.
const TYPING_PAUSE: Duration = Duration::from_millis(900);
/// A `y` or `n` that nothing follows for this long is an answer, and not the start of a sentence.
const LONE_LETTER_PAUSE: Duration = Duration::from_millis(800);

/// What [`Reply::YesWithEdits`] allows.
pub(super) const ALL_EDITS: &str = "all edits in this workspace for this session";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reply {
    Yes,
    /// Approves a plan, and the edits that it needs.
    YesWithEdits,
    No,
    Grant(Approval),
    Words(String),
}

/// One of the answers that a question lists.
#[derive(Debug)]
pub(crate) struct Answer {
    /// `y`, `n` or a digit.
    pub(crate) key: char,
    pub(crate) label: String,
    reply: Reply,
}

/// Input, as far as a question tells it apart.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stroke {
    Character(char),
    Arrow(Vertical),
    Enter,
    /// Any other key, or a paste.
    Other,
}

/// What a question makes of a [`Stroke`].
#[derive(Debug)]
pub(crate) enum Reaction {
    /// The input goes on to do what it does with no question open.
    PassOn,
    Keep,
    Answer(Reply),
}

/// An answer that a key has pointed at. Any key but Enter takes it back.
#[derive(Clone, Copy, Debug)]
struct Selection {
    position: usize,
    at: Instant,
    /// Whether it is given without Enter, if no key follows.
    is_lone_letter: bool,
}

#[derive(Debug)]
pub(crate) struct Dialogue {
    pub(crate) question: Question,
    pub(crate) answers: Vec<Answer>,
    pub(super) asked_at: Instant,
    /// When keys begin to count, since an earlier one may have been meant for the draft. `None` after that time.
    opens_at: Option<Instant>,
    /// Whether the draft is a reply to the question, and not a message that was begun before it.
    owns_draft: bool,
    selection: Option<Selection>,
}

impl Dialogue {
    pub(crate) fn new(question: Question, now: Instant, last_key: Option<Instant>) -> Self {
        let answers = match &question {
            Question::Approve(permission, _) => approvals(permission),
            Question::Confirm(_) => {
                let mut answers = yes_or_no("Yes, run it");
                answers.push(answer('2', format!("Yes, and allow {ALL_EDITS}"), Reply::YesWithEdits));
                answers
            }
            Question::PayForEvals(..) => yes_or_no("Yes, run them"),
            Question::Clarify(Clarification { asked, .. }, _) => {
                let option = |(key, words): (char, &String)| answer(key, words, Reply::Words(words.clone()));
                ('1'..='9').zip(&asked.options).map(option).collect()
            }
        };
        let seen_at = now + SEEN_AFTER;
        let opens_at = last_key.map_or(seen_at, |pressed| seen_at.max(pressed + TYPING_PAUSE));
        // What was typed ahead of a plan may be an objection to it, so it stays in the way of a plain Enter.
        let owns_draft = !matches!(question, Question::Approve(..));
        // The planner's next question is expected, and its answer approves nothing.
        let is_expected = matches!(question, Question::Clarify(Clarification { number: 2.., .. }, _));
        Self {
            question,
            answers,
            asked_at: now,
            opens_at: (!is_expected).then_some(opens_at),
            owns_draft,
            selection: None,
        }
    }

    /// Whether the next key can count towards an answer.
    pub(crate) fn is_listening(&self, draft: &Draft) -> bool {
        self.opens_at.is_none() && (self.owns_draft || draft.is_empty())
    }

    /// The position of the answer that Enter would give. Only a plan has one before any key is pressed.
    pub(crate) fn selected(&self, draft: &Draft) -> Option<usize> {
        let has_default = matches!(self.question, Question::Confirm(_)) && draft.is_empty();
        self.selection.map(|selection| selection.position).or(has_default.then_some(0))
    }

    /// When it next changes, if no key comes first.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        let lone_letter = self.selection.filter(|selection| selection.is_lone_letter);
        self.opens_at.or(lone_letter.map(|letter| letter.at + LONE_LETTER_PAUSE))
    }

    /// Takes note that no key has come until `now`, which may make a lone letter the answer.
    pub(crate) fn pause(&mut self, now: Instant) -> Option<Reply> {
        if now < self.deadline()? {
            return None;
        }
        self.opens_at = None;
        self.selection.map(|selection| self.answers[selection.position].reply.clone())
    }

    /// Sees each input before the draft does. Inputs that arrived together have the same `now`.
    pub(crate) fn react(&mut self, stroke: Stroke, draft: &mut Draft, now: Instant) -> Reaction {
        if let Some(opens_at) = &mut self.opens_at {
            *opens_at = now + TYPING_PAUSE;
            // An early arrow is meant for the answers, and must not fill the draft from the history.
            let is_early_arrow = matches!(stroke, Stroke::Arrow(_)) && draft.is_empty();
            return if is_early_arrow { Reaction::Keep } else { Reaction::PassOn };
        }
        if !self.is_listening(draft) {
            return Reaction::PassOn;
        }
        self.owns_draft = true;
        let selected = self.selected(draft);
        let earlier = self.selection.take();
        match (stroke, selected) {
            (Stroke::Character(key), _) if draft.is_empty() => {
                let position = self.answers.iter().position(|answer| answer.key == key.to_ascii_lowercase());
                let is_lone_letter = key.is_alphabetic();
                self.selection = position.map(|position| Selection { position, at: now, is_lone_letter });
                Reaction::PassOn
            }
            (Stroke::Arrow(direction), _) if !self.answers.is_empty() && (draft.is_empty() || earlier.is_some()) => {
                let position = match (selected, direction) {
                    (Some(position), _) => direction.next_position(position, self.answers.len()),
                    (None, Vertical::Down) => 0,
                    (None, Vertical::Up) => self.answers.len() - 1,
                };
                self.select(position, draft, now)
            }
            // An Enter that arrives together with its key is a pasted line, in a terminal that does not mark pastes.
            (Stroke::Enter, Some(position)) if earlier.is_some_and(|earlier| earlier.at == now) => {
                self.select(position, draft, now)
            }
            (Stroke::Enter, Some(position)) => Reaction::Answer(self.answers[position].reply.clone()),
            (Stroke::Enter, None) => self.send_draft(draft, now),
            _ => Reaction::PassOn,
        }
    }

    /// Points at an answer, for Enter to give.
    fn select(&mut self, position: usize, draft: &mut Draft, now: Instant) -> Reaction {
        self.selection = Some(Selection { position, at: now, is_lone_letter: false });
        draft.replace("");
        Reaction::Keep
    }

    fn send_draft(&mut self, draft: &mut Draft, now: Instant) -> Reaction {
        let words = draft.whole().trim().to_owned();
        if words.is_empty() {
            draft.replace("");
            let can_be_skipped = matches!(self.question, Question::Clarify(..));
            return if can_be_skipped { Reaction::Answer(Reply::No) } else { Reaction::Keep };
        }
        if !matches!(command::parse(&words), Ok(Command::Say(_))) {
            return Reaction::PassOn;
        }
        let key = match words.to_lowercase().as_str() {
            "yes" => Some('y'),
            "no" => Some('n'),
            other => other.parse().ok(),
        };
        match self.answers.iter().position(|answer| Some(answer.key) == key) {
            Some(position) if self.answers[position].reply == Reply::No => Reaction::Answer(Reply::No),
            // Text approves nothing, and yet "yes" is no reason to refuse.
            Some(position) => self.select(position, draft, now),
            None => Reaction::Answer(Reply::Words(words)),
        }
    }

    /// Sends the reply to the worker. It is dropped if the turn has been interrupted meanwhile.
    pub(crate) fn send(self, reply: Reply) {
        match (self.question, reply) {
            (Question::Approve(_, to), Reply::Grant(approval)) => drop(to.send(approval)),
            (Question::Approve(_, to), Reply::Words(reason)) => drop(to.send(Approval::Refuse(Some(reason)))),
            (Question::Clarify(_, to), Reply::Words(words)) => drop(to.send(words)),
            (Question::Confirm(to), Reply::Yes) => drop(to.send(Confirmation::Run)),
            (Question::Confirm(to), Reply::YesWithEdits) => drop(to.send(Confirmation::RunWithEdits)),
            (Question::Confirm(to), Reply::Words(changes)) => drop(to.send(Confirmation::Change(changes))),
            (Question::PayForEvals(_, to), Reply::Yes) => drop(to.send(true)),
            // A question that is dropped counts as refused.
            _ => {}
        }
    }
}

fn answer(key: char, label: impl Into<String>, reply: Reply) -> Answer {
    Answer { key, label: label.into(), reply }
}

fn yes_or_no(yes: &str) -> Vec<Answer> {
    vec![answer('y', yes, Reply::Yes), answer('n', "No", Reply::No)]
}

/// A digit always stands for the same approval, whichever of them are offered.
fn approvals(permission: &Permission) -> Vec<Answer> {
    let no = answer('n', "No", Reply::No);
    let mut answers = if permission.offer.target.is_some() {
        let target = match permission.access {
            Access::Command(_) => "this command",
            Access::Read(_) | Access::Write(_) | Access::Delete(_) => "this file",
            Access::Web(_) => "this host",
            Access::Server(_) => "this server's tools",
            _ => "this tool",
        };
        let yes = answer('y', format!("Yes, {target}, for this session"), Reply::Grant(Approval::Target));
        vec![yes, no, answer('1', "Yes, only this once", Reply::Grant(Approval::Once))]
    } else {
        vec![answer('y', "Yes, this once", Reply::Grant(Approval::Once)), no]
    };
    for (key, approval) in [('2', Approval::Wider), ('3', Approval::Always)] {
        if let Some(grant) = wide_grant(permission, &approval) {
            answers.push(answer(key, format!("Allow {grant}"), Reply::Grant(approval)));
        }
    }
    answers
}

/// What `approval` allows and for how long, if that is more than the call's own target for this session.
pub(super) fn wide_grant(permission: &Permission, approval: &Approval) -> Option<String> {
    let is_wider = !permission.offer.wider.is_empty();
    let span = match approval {
        Approval::Wider if is_wider => "for this session",
        Approval::Always => "in this project from now on",
        _ => return None,
    };
    if is_wider && matches!(permission.access, Access::Write(_) | Access::Delete(_)) {
        return Some(if *approval == Approval::Wider { ALL_EDITS.to_owned() } else { format!("all edits {span}") });
    }
    let rules: Vec<_> = permission.rules(approval).iter().map(ToString::to_string).collect();
    (!rules.is_empty()).then(|| format!("{} {span}", rules.join(", ")))
}
