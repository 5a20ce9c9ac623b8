//! Making room in the window: first old tool output goes, then older turns are summarised.

use zizou_ledger::Stage;
use zizou_providers::{CallError, Message, Part, Reasoning, Request, Window};

use crate::harness::Harness;
use crate::models::Voice;
use crate::outcome::Stop;
use crate::thread::Thread;
use crate::{Event, clip};

const DROPPED: &str = "[this output was dropped to make room; call the tool again if you need it]";
const RECENT_ROUNDS: usize = 2;
/// Compaction starts when the window is this full, and goes on to summarise unless it gets below the second.
const FULL_PERCENT: u64 = 90;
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

/// Returns whether anything was freed. `fixed_tokens` is what a request takes besides the thread.
pub(crate) async fn compact(
    harness: &mut Harness,
    thread: &mut Thread,
    fixed_tokens: u64,
    pressure: Pressure,
) -> Result<bool, Stop> {
    let context = harness.models.info().context;
    let (before, uncounted) = (tokens(thread.messages()), thread.uncounted_tokens);
    let exceeds = |size: u64, percent: u64| size + fixed_tokens + uncounted > context / 100 * percent;
    if pressure == Pressure::IfNeeded && !exceeds(before, FULL_PERCENT) {
        return Ok(false);
    }

    let dropped = pressure != Pressure::Asked && drop_output(thread, RECENT_ROUNDS);
    let dropped = dropped || (pressure == Pressure::Refused && drop_output(thread, 0));
    let wants_summary = match pressure {
        Pressure::IfNeeded => exceeds(tokens(thread.messages()), ROOMY_PERCENT),
        Pressure::Refused => !dropped,
        Pressure::Asked => true,
    };
    if wants_summary {
        let tail_tokens = if pressure == Pressure::IfNeeded { context / 5 } else { 0 };
        summarise(harness, thread, tail_tokens, pressure == Pressure::Asked).await?;
    }

    let after = tokens(thread.messages());
    if after < before {
        harness.dispatcher.workspace.forget_shown();
        harness.reporter.emit(Event::Compacted { before, after });
    }
    Ok(after < before)
}

fn tokens(messages: &[Message]) -> u64 {
    messages.iter().map(Message::estimated_tokens).sum()
}

/// Drops the long outputs of all but the last `spared` rounds. Returns whether there were any.
fn drop_output(thread: &mut Thread, spared: usize) -> bool {
    let is_long = |output: &str| output.len() > 2 * DROPPED.len();
    let rounds = thread.messages().iter().enumerate().rev().filter_map(|(position, message)| match message {
        Message::Results(results) => Some((position, results)),
        _ => None,
    });
    let mut old = rounds.skip(spared);
    let Some((last, _)) = old.find(|(_, results)| results.iter().any(|result| is_long(&result.output))) else {
        return false;
    };
    thread.rewrite(|messages, anchor| {
        for message in &mut messages[..=last] {
            if let Message::Results(results) = message {
                let long = results.iter_mut().filter(|result| is_long(&result.output));
                long.for_each(|result| DROPPED.clone_into(&mut result.output));
            }
        }
        anchor
    });
    true
}

async fn summarise(harness: &mut Harness, thread: &mut Thread, tail_tokens: u64, is_idle: bool) -> Result<(), Stop> {
    let cut =
        if is_idle { thread.messages().len() } else { cut_point(thread.messages(), thread.anchor(), tail_tokens) };
    let keeps_request = is_idle || holds(&thread.messages()[cut..], thread.request());
    let request = (!keeps_request).then(|| format!("The current request, word for word:\n\n{}", thread.request()));
    let conventions = Some(harness.briefing.conventions.nested()).filter(|text| !text.is_empty());
    let verbatim: Vec<_> = conventions.into_iter().chain(request).map(Part::Text).collect();

    // What must stay, or an earlier summary alone, is not worth a call.
    let old = &thread.messages()[..cut];
    let spare_tokens = tokens(old).saturating_sub(Message::User(verbatim.clone()).estimated_tokens());
    if old.len() < 2 || spare_tokens == 0 {
        return Ok(());
    }
    let question = [Message::user(clip::middle(&transcript(old), harness.models.bytes_in(2)))];
    let mut request = Request::new(Stage::Compact, include_str!("compact.md"), &question).at(Reasoning::Low);
    request.window = Window::Fixed(MAX_SUMMARY_TOKENS.min(harness.models.info().context / 10));
    let summary = match harness.models.ask(request, Voice::Silent).await {
        Ok(reply) if !reply.message.text.trim().is_empty() => reply.message.text,
        Err(CallError::Model(error)) if error.kind != zizou_providers::ErrorKind::ContextOverflow => {
            return Err(Stop::Provider(error));
        }
        Ok(_) | Err(CallError::Model(_)) => thread.recap().unwrap_or_else(|| "(no summary could be made)".to_owned()),
        Err(cap) => return Err(cap.into()),
    };

    let summary = Part::Text(format!("<summary of=\"the work before this point\">\n{}\n</summary>", summary.trim()));
    let opening = Message::User([summary].into_iter().chain(verbatim).collect());
    if opening.estimated_tokens() < tokens(old) {
        thread.rewrite(|messages, anchor| {
            messages.splice(..cut, [opening]);
            (anchor + 1).saturating_sub(cut)
        });
    }
    Ok(())
}

/// A later step of a plan opens with its own instruction alone, so its request may lie further back.
fn holds(messages: &[Message], request: &str) -> bool {
    let said: String =
        messages.iter().filter(|message| matches!(message, Message::User(_))).map(Message::text).collect();
    request.split("\n\n").all(|paragraph| said.contains(paragraph))
}

/// Where the part that stays begins: at the current request if that fits, else at a later reply.
fn cut_point(messages: &[Message], anchor: usize, tail_tokens: u64) -> usize {
    let (mut cut, mut tail) = (messages.len(), 0);
    for (position, message) in messages.iter().enumerate().skip(anchor).rev() {
        tail += message.estimated_tokens();
        let is_first_candidate = cut == messages.len();
        if tail > tail_tokens && !is_first_candidate {
            break;
        }
        if position == anchor || matches!(message, Message::Assistant(_)) {
            cut = position;
        }
    }
    // Summarising nothing but the request itself would free nothing.
    if cut == anchor + 1 { anchor } else { cut }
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
