//! Making room in the window: first old tool output goes, then older turns are summarised.

use zizou_ledger::Stage;
use zizou_providers::{CallError, ErrorKind, Message, Part, Reasoning, Request, Window};

use crate::attempt::Attempt;
use crate::caller::{Caller, Streaming, bytes_in};
use crate::clip;
use crate::event::Event;
use crate::log::{Thread, is_worth_dropping, rounds_newest_first};
use crate::role::Role;
use crate::stop::Stop;

const RECENT_ROUNDS: usize = 2;
/// Compaction starts when the window is this full.
const FULL_PERCENT: u64 = 90;
/// Older turns are summarised too, unless dropping output leaves the window no fuller than this.
const ROOMY_PERCENT: u64 = 65;
const MAX_SUMMARY_TOKENS: u64 = 2_000;
const MAX_QUOTED_BYTES: usize = 2_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pressure {
    IfNeeded,
    /// The provider has refused the size.
    Refused,
    /// The user asked.
    Asked,
}

pub(crate) fn is_compaction_due(role: &Role, thread: &Thread, pressure: Pressure) -> bool {
    pressure != Pressure::IfNeeded || percent_full(role, thread) > FULL_PERCENT
}

/// Returns whether anything was freed.
pub(crate) async fn compact(
    caller: &Caller,
    role: &Role,
    attempt: &mut Attempt,
    pressure: Pressure,
) -> Result<bool, Stop> {
    let thread = &mut attempt.thread;
    let context = role.info().context;
    let before = thread.estimated_tokens();
    let cut = match pressure {
        Pressure::IfNeeded => {
            drop_output(thread, RECENT_ROUNDS);
            let is_crowded = percent_full(role, thread) > ROOMY_PERCENT;
            is_crowded.then(|| cut_point(thread.messages(), thread.request().start, context / 5))
        }
        Pressure::Refused => {
            let has_dropped = drop_output(thread, RECENT_ROUNDS) || drop_output(thread, 0);
            (!has_dropped).then(|| cut_point(thread.messages(), thread.request().start, 0))
        }
        Pressure::Asked => Some(thread.messages().len()),
    };
    if let Some(cut) = cut {
        summarise(caller, role, thread, cut, pressure).await?;
    }

    let after = thread.estimated_tokens();
    if after < before {
        attempt.seen.clear();
        caller.log.emit(Event::Compacted { before, after });
    }
    Ok(after < before)
}

/// How much of the window the next request takes, with room for the reply.
fn percent_full(role: &Role, thread: &Thread) -> u64 {
    let context = role.info().context.max(1);
    let tools = role.tools.specs();
    let request = role.request(thread.messages(), &tools);
    let tokens = request.estimated_tokens() + thread.uncounted_tokens + request.window.tokens().min(context / 4);
    (tokens * 100).div_ceil(context)
}

fn tokens(messages: &[Message]) -> u64 {
    messages.iter().map(Message::estimated_tokens).sum()
}

/// Drops the long outputs of all but the last `spared` rounds. Returns whether there were any.
fn drop_output(thread: &mut Thread, spared: usize) -> bool {
    let rounds = rounds_newest_first(thread.messages());
    let Some((last, _)) = rounds.skip(spared).find(|(_, results)| results.iter().any(is_worth_dropping)) else {
        return false;
    };
    thread.drop_output(last + 1, Vec::new());
    true
}

/// Puts a summary in the place of the messages before `cut`, if that is shorter.
async fn summarise(
    caller: &Caller,
    role: &Role,
    thread: &mut Thread,
    cut: usize,
    pressure: Pressure,
) -> Result<(), Stop> {
    let (old, rest) = thread.messages().split_at(cut);
    let mut verbatim: Vec<_> = thread.kept_texts().filter(|text| !holds(rest, text)).cloned().map(Part::Text).collect();
    let request = thread.request().whole();
    if pressure != Pressure::Asked && !holds(rest, &request) {
        verbatim.push(Part::Text(format!("The current request, word for word:\n\n{request}")));
    }
    // What must stay, or an earlier summary alone, is not worth a call.
    if old.len() < 2 || tokens(old) <= Message::User(verbatim.clone()).estimated_tokens() {
        return Ok(());
    }

    let question = [Message::user(clip::middle(&transcript(old), bytes_in(role.info(), 2)))];
    let mut request = Request::new(Stage::Compact, include_str!("compact.md"), &question).at(Reasoning::Low);
    request.window = Window::Fixed(MAX_SUMMARY_TOKENS.min(role.info().context / 10));
    let summary = match caller.call(&*role.model, request, Streaming::Hidden).await {
        Ok(reply) if !reply.message.text.trim().is_empty() => reply.message.text,
        Err(CallError::Model(error)) if error.kind != ErrorKind::ContextOverflow => return Err(Stop::Provider(error)),
        Ok(_) | Err(CallError::Model(_)) => thread.recap().unwrap_or_else(|| "(no summary could be made)".to_owned()),
        Err(cap) => return Err(cap.into()),
    };

    let summary = Part::Text(format!("<summary of=\"the work before this point\">\n{}\n</summary>", summary.trim()));
    let opening = Message::User([summary].into_iter().chain(verbatim).collect());
    if opening.estimated_tokens() < tokens(old) {
        thread.summarise(cut, opening);
    }
    Ok(())
}

/// Whether the user's messages hold every paragraph of `text`. A plan's request is spread over several of them.
fn holds(messages: &[Message], text: &str) -> bool {
    let said: String =
        messages.iter().filter(|message| matches!(message, Message::User(_))).map(Message::text).collect();
    text.split("\n\n").all(|paragraph| said.contains(paragraph))
}

/// Where the part that stays begins: at the current request if that fits in `tail_tokens`, else at a later reply.
fn cut_point(messages: &[Message], request_start: usize, tail_tokens: u64) -> usize {
    let mut cut = messages.len();
    let mut tail = 0;
    for (position, message) in messages.iter().enumerate().skip(request_start).rev() {
        tail += message.estimated_tokens();
        let has_candidate = cut < messages.len();
        if tail > tail_tokens && has_candidate {
            break;
        }
        if position == request_start || matches!(message, Message::Assistant(_)) {
            cut = position;
        }
    }
    // Summarising nothing but the request itself would free nothing.
    if cut == request_start + 1 { request_start } else { cut }
}

fn transcript(messages: &[Message]) -> String {
    let mut text = String::new();
    let mut add =
        |speaker: &str, words: &str| text += &format!("{speaker}: {}\n", clip::middle(words, MAX_QUOTED_BYTES));
    for message in messages {
        match message {
            Message::User(parts) => parts.iter().filter_map(Part::as_text).for_each(|part| add("User", part)),
            Message::Assistant(assistant) => {
                add("Agent", &assistant.text);
                assistant.calls.iter().for_each(|call| add(&call.name, &call.arguments.to_string()));
            }
            other => add("Result", &other.text()),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cut_falls_at_the_request_or_at_a_reply_and_never_at_a_result() {
        let reply = || Message::assistant("word ".repeat(70));
        let results = || Message::Results(Vec::new());
        let asked = || Message::user("Go");
        let messages = [asked(), reply(), asked(), reply(), results(), reply(), results(), reply(), results()];
        let cuts = [10_000, 330, 250, 0].map(|tail_tokens| cut_point(&messages, 2, tail_tokens));
        assert_eq!(cuts, [2, 2, 5, 7]);
    }
}
