//! Leading a small model through a step by short questions, since in the open loop it edits blind or not at all.
//!
//! The model says what kind of job it is and which files it concerns, under schemas that the repository fills. It then
//! drafts each change as plain text. Code chooses among the drafts, and never alters one. What is chosen becomes an
//! ordinary tool call, so permissions, hooks and undo apply as ever.

mod draft;
mod files;
mod guide;
mod intent;
mod mentions;
mod parts;
mod removal;
mod rename;
mod search;
mod shelf;
mod span;

use std::path::PathBuf;

use files::MAX_TARGETS;
use guide::Guide;
use intent::{Action, Intent};
use rename::Rename;
use shelf::Shelf;
use zizou_providers::Message;

use super::TurnContext;
use crate::agent_loop;
use crate::attempt::Attempt;
use crate::call::CallStatus;
use crate::dispatch::Answer;
use crate::event::Event;
use crate::role::Role;
use crate::stop::Stop;

const NO_CHANGE: &str = "No file was changed.";

/// Does what `goal` asks, and returns the answer.
pub(super) async fn build(turn: &TurnContext, role: &Role, goal: &str, attempt: &mut Attempt) -> Result<String, Stop> {
    let mut guide = Guide::new(turn, role, goal, &attempt.thread);
    let Intent { job, action } = intent::of(&guide).await?;
    let shelf = Shelf::gather(turn, &format!("{goal}\n{job}"), attempt).await;
    let before = attempt.changes.mark();
    let paths = match action {
        Action::Answer => {
            let answer = guide.answer(&shelf).await?;
            // Code in a reply is easily taken for a change that was made.
            let answer = if answer.contains("```") { format!("{NO_CHANGE}\n\n{answer}") } else { answer };
            return say(answer, &guide, attempt).await;
        }
        Action::Run => Vec::new(),
        Action::Rename if let Some(rename) = Rename::ask(&guide, &shelf).await? => {
            let holders = rename.files(&shelf);
            if rename.carry_out(&guide, &holders, attempt).await? {
                let changed: Vec<_> = attempt.changes.since(before).files().map(PathBuf::from).collect();
                return say(format!("Changed {}.", names(&changed)), &guide, attempt).await;
            }
            // What the tool refuses, such as a field, is drafted as text.
            holders.into_iter().take(MAX_TARGETS).collect()
        }
        _ => files::choose(&guide, action, &shelf, attempt).await?,
    };
    if paths.is_empty() {
        return work_freely(&guide, &shelf, attempt).await;
    }

    search::make_changes(&mut guide, action, &paths, &shelf, attempt).await?;
    let changed: Vec<_> = attempt.changes.since(before).files().map(PathBuf::from).collect();
    let left: Vec<_> = paths.into_iter().filter(|path| !changed.contains(path)).collect();
    let was_refused = attempt.calls.iter().any(|record| record.status == CallStatus::Refused);
    let report = match (changed.is_empty(), left.is_empty()) {
        (_, true) => format!("Changed {}.", names(&changed)),
        (true, _) => format!("Nothing was changed in {}.", names(&left)),
        (false, _) => format!("Changed {}, but not {}.", names(&changed), names(&left)),
    };
    if !left.is_empty() && !was_refused {
        return Err(Stop::Failed(format!("{report} No draft was usable; say more exactly what to change.")));
    }
    say(report, &guide, attempt).await
}

/// Runs the open loop. There, a small model may show a file's new text in place of writing it. Such a reply
/// is sent back once.
async fn work_freely(guide: &Guide<'_>, shelf: &Shelf, attempt: &mut Attempt) -> Result<String, Stop> {
    let (services, before) = (&guide.turn.services, attempt.changes.mark());
    let answer = agent_loop::run(services, guide.role, attempt).await?.into_answer();
    let Some(shown) = shelf.shown_changed_in(&answer).filter(|_| attempt.changes.since(before).is_empty()) else {
        return Ok(answer);
    };
    let name = shown.display();
    attempt
        .thread
        .note_text(format!("{name} has not changed. If the request asks for that change, make it with a tool."));
    let answer = agent_loop::run(services, guide.role, attempt).await?.into_answer();
    if !attempt.changes.since(before).is_empty() {
        return Ok(answer);
    }
    say(format!("{NO_CHANGE} The model only showed a change to {name}."), guide, attempt).await
}

fn names(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
}

/// Answers a question from the files that bear on it.
pub(super) async fn answer(turn: &TurnContext, role: &Role, prompt: &str, attempt: &mut Attempt) -> Result<(), Stop> {
    let guide = Guide::new(turn, role, prompt, &attempt.thread);
    let shelf = Shelf::gather(turn, prompt, attempt).await;
    say(guide.answer(&shelf).await?, &guide, attempt).await.map(drop)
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
