//! Drawing several drafts of a change, and choosing one by evidence.

use std::path::PathBuf;

use serde_json::json;
use zizou_providers::ToolCall;
use zizou_tools::ToolKind;

use super::draft::{self, Draw, Target};
use super::guide::Guide;
use super::intent::Action;
use super::parts::MAX_WHOLE_BYTES;
use super::removal::Removal;
use super::shelf::Shelf;
use super::{mentions, span};
use crate::attempt::Attempt;
use crate::stop::Stop;

const DRAWS: [Draw; 6] = [
    Draw { temperature: 0.2, explains_first: false },
    Draw { temperature: 0.2, explains_first: true },
    Draw { temperature: 0.7, explains_first: false },
    Draw { temperature: 0.7, explains_first: true },
    Draw { temperature: 0.9, explains_first: false },
    Draw { temperature: 0.9, explains_first: true },
];
/// No further draw begins after this much output, which takes a small model on a laptop a minute or two.
const OUTPUT_TOKENS: u64 = 600;
/// After so many draws that lead nowhere, the model is asked for another part of the file.
const DRAWS_PER_SPAN: usize = 2;

/// Writes the first drafts that pass the project's check, or that are usable if there is no check. If none pass, the
/// first stay.
pub(super) async fn make_changes(
    guide: &mut Guide<'_>,
    action: Action,
    paths: &[PathBuf],
    shelf: &Shelf,
    attempt: &mut Attempt,
) -> Result<(), Stop> {
    let mut targets = open_targets(guide, action, paths, attempt).await?;
    if targets.is_empty() {
        return Ok(());
    }
    let mut latest: Vec<_> = targets.iter().map(|target| target.text.clone()).collect();
    let mut failed: Vec<Vec<String>> = Vec::new();
    for (number, draw) in DRAWS.into_iter().enumerate() {
        if guide.output_tokens() > OUTPUT_TOKENS {
            break;
        }
        let mut shelf = shelf.clone();
        for (target, text) in targets.iter_mut().zip(&mut latest) {
            // A usable draft is drawn again only once the check has spoken against it.
            let is_due = *text == target.text || guide.has_failed();
            if is_due && number > 0 && number.is_multiple_of(DRAWS_PER_SPAN) && !target.spans.is_empty() {
                let span = span::choose(guide, action, &target.path, &target.text, &target.spans).await?;
                target.spans.extend(span);
            }
            if is_due
                && let Some(drawn) = draft::draw(guide, target, &shelf, draw).await?
                && let Some(followed) = mentions::follow(guide, target, drawn, draw.temperature).await?
            {
                *text = followed;
            }
            shelf.put(&target.path, text);
        }
        let is_whole = targets.iter().zip(&latest).all(|(target, text)| target.text != *text);
        if is_whole && !failed.contains(&latest) {
            if !write_all(guide, &targets, &latest, attempt).await? || !guide.fails_check(attempt).await {
                return Ok(());
            }
            failed.push(latest.clone());
        }
    }
    write_all(guide, &targets, failed.first().unwrap_or(&latest), attempt).await.map(drop)
}

/// Reads the files, and has the model choose a part of each long one. A file is left out if a removal is all that it
/// needed.
async fn open_targets(
    guide: &Guide<'_>,
    action: Action,
    paths: &[PathBuf],
    attempt: &mut Attempt,
) -> Result<Vec<Target>, Stop> {
    let removal = if action == Action::Remove { Removal::ask(guide).await? } else { None };
    let mut targets = Vec::new();
    for path in paths {
        let mut target = Target::open(path, attempt);
        if let Some(removal) = &removal {
            if removal.carry_out(guide, &target, attempt).await? {
                continue;
            }
            target.spans.extend(removal.span(&target));
        }
        if target.spans.is_empty() && target.text.len() > MAX_WHOLE_BYTES {
            target.spans.extend(span::choose(guide, action, path, &target.text, &[]).await?);
        }
        targets.push(target);
    }
    Ok(targets)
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
    let call = |(target, text): (&Target, _)| ToolCall::new(tool.name(), json!({"path": target.path, "content": text}));
    let calls = targets.iter().zip(texts).filter(is_due).map(call).collect();
    guide.make(calls, attempt).await
}
