//! Leading a small model through a step by short questions, since in the open loop it edits blind or not at all.
//!
//! The model says what kind of job it is and which files it concerns, under schemas that the repository fills. It then
//! drafts each change as plain text. Code chooses among the drafts, and never alters one. What is chosen becomes an
//! ordinary tool call, so permissions, hooks and undo apply as ever.

mod draft;
mod guide;
mod intent;
mod parts;
mod shelf;

use draft::Target;
use guide::Guide;
use intent::Action;
use serde_json::{Value, json};
use shelf::Shelf;
use zizou_providers::{Assistant, Message, ToolCall};
use zizou_tools::ToolKind;

use super::TurnContext;
use crate::agent_loop;
use crate::attempt::Attempt;
use crate::call::{CallRecord, CallStatus};
use crate::clip;
use crate::dispatch::Answer;
use crate::event::{Event, Origin};
use crate::role::Role;
use crate::stop::Stop;

/// How many sets of drafts are put before the project's check.
const MAX_ROUNDS: usize = 3;
const MAX_FAILURE_BYTES: usize = 600;

/// Does what `goal` asks, and returns the answer. `failure` is why verification has sent earlier work back.
pub(super) async fn build(
    turn: &TurnContext,
    role: &Role,
    goal: &str,
    failure: Option<&str>,
    attempt: &mut Attempt,
) -> Result<String, Stop> {
    let mut guide = Guide::new(turn, role, goal, &attempt.thread);
    let action = intent::action(&guide, goal).await?;
    let shelf = Shelf::gather(turn, goal, attempt).await;
    let targets = match action {
        Action::Answer => {
            let answer = guide.answer(&shelf).await?;
            // Code in a reply is easily taken for a change that was made.
            let warning = if answer.contains("```") { "No file was changed.\n\n" } else { "" };
            return say(format!("{warning}{answer}"), &guide, attempt).await;
        }
        Action::Run => Vec::new(),
        Action::Edit | Action::Create | Action::Test => intent::targets(&guide, action, &shelf, attempt).await?,
    };
    if targets.is_empty() {
        return Ok(agent_loop::run(&turn.services, role, attempt).await?.into_answer());
    }

    guide.failure = failure.map(|failure| clip::tail(failure, MAX_FAILURE_BYTES).to_owned());
    let before = attempt.changes.mark();
    make_changes(&mut guide, &targets, &shelf, attempt).await?;
    let changes = attempt.changes.since(before);
    let (changed, left): (Vec<_>, Vec<_>) =
        targets.iter().partition(|target| changes.files().any(|path| path == target.path));
    let names = |targets: &[&Target]| targets.iter().map(|target| target.name()).collect::<Vec<_>>().join(", ");
    let was_refused = attempt.calls.iter().any(|record| record.status == CallStatus::Refused);
    let report = match (changed.is_empty(), left.is_empty()) {
        (_, true) => format!("Changed {}.", names(&changed)),
        (true, _) => format!("Nothing was changed in {}.", names(&left)),
        (false, _) => format!("Changed {}, but not {}.", names(&changed), names(&left)),
    };
    // After a failed verification, that failure is the better reason to give.
    if !left.is_empty() && failure.is_none() && !was_refused {
        return Err(Stop::Stuck(format!("{report} No draft was usable; say more exactly what to change.")));
    }
    say(report, &guide, attempt).await
}

/// Answers a question from the files that bear on it.
pub(super) async fn answer(turn: &TurnContext, role: &Role, prompt: &str, attempt: &mut Attempt) -> Result<(), Stop> {
    let guide = Guide::new(turn, role, prompt, &attempt.thread);
    let shelf = Shelf::gather(turn, prompt, attempt).await;
    say(guide.answer(&shelf).await?, &guide, attempt).await.map(drop)
}

/// Drafts every target, and does so again while the project's check fails. If it never passes, the first drafts stay.
async fn make_changes(
    guide: &mut Guide<'_>,
    targets: &[Target],
    shelf: &Shelf,
    attempt: &mut Attempt,
) -> Result<(), Stop> {
    let mut rounds: Vec<Vec<String>> = Vec::new();
    while rounds.len() < MAX_ROUNDS {
        let mut shelf = shelf.clone();
        let mut texts = Vec::new();
        for target in targets {
            let text = draft::draw(guide, target, &shelf, rounds.len()).await?;
            let text = text.unwrap_or_else(|| target.text.clone());
            shelf.put(&target.path, &text);
            texts.push(text);
        }
        let is_new = !rounds.contains(&texts) && targets.iter().zip(&texts).any(|(target, text)| target.text != *text);
        if is_new {
            if !write_all(guide, targets, &texts, attempt).await? {
                return Ok(());
            }
            let dispatcher = &guide.turn.services.dispatcher;
            let run = guide.turn.project_check.try_out(dispatcher, guide.role, attempt).await;
            let Some(failed) = run.filter(|run| !run.passed()) else { return Ok(()) };
            guide.failure = Some(clip::tail(&failed.output, MAX_FAILURE_BYTES).to_owned());
        } else if rounds.is_empty() {
            return Ok(());
        }
        rounds.push(texts);
    }
    write_all(guide, targets, &rounds[0], attempt).await.map(drop)
}

/// Gives each target its text. Returns whether every call worked.
async fn write_all(
    guide: &Guide<'_>,
    targets: &[Target],
    texts: &[String],
    attempt: &mut Attempt,
) -> Result<bool, Stop> {
    let Some(tool) = guide.role.tools.all().find(|tool| tool.kind() == ToolKind::Write) else { return Ok(false) };
    let is_due =
        |(target, text): &(&Target, &String)| attempt.workspace.peek(&target.path).unwrap_or_default() != **text;
    let call = |(target, text): (&Target, &String)| -> Value { json!({"path": target.path, "content": text}) };
    let calls: Vec<_> =
        targets.iter().zip(texts).filter(is_due).map(|due| ToolCall::new(tool.name(), call(due))).collect();
    if calls.is_empty() {
        return Ok(true);
    }
    let earlier = attempt.calls.len();
    attempt.thread.push(Message::Assistant(Assistant::new("", calls.clone())));
    guide.turn.services.dispatcher.dispatch(calls, Origin::Model, guide.role, attempt).await?;
    Ok(attempt.calls[earlier..].iter().all(CallRecord::worked))
}

/// Ends the work with `text`. If a hook sends that back, the open loop goes on.
async fn say(text: String, guide: &Guide<'_>, attempt: &mut Attempt) -> Result<String, Stop> {
    let services = &guide.turn.services;
    services.log.emit(Event::Message { text: text.clone() });
    if !text.is_empty() {
        attempt.thread.push(Message::assistant(&text));
    }
    let answer = Answer { text: &text, sent_back: 0 };
    let Some(objection) = services.dispatcher.hooks_for(guide.role, attempt).objection_to_answer(&answer).await? else {
        return Ok(text);
    };
    attempt.thread.note_text(objection);
    Ok(agent_loop::run(services, guide.role, attempt).await?.into_answer())
}
