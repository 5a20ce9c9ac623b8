//! A tool call: one line once it is done, with what matters beneath.

use std::time::Duration;

use ratatui::style::Stylize;
use zizou_agent::Origin;
use zizou_agent::tools::ToolKind;

use super::diff::{counts, diff, heading};
use super::style::{ACCENT, duration, price};
use super::wrap::{Lines, clip, hang, more_lines, with_margin, wrap};
use crate::state::{ToolStage, ToolUse};

const FOLDED_DIFF_ROWS: usize = 16;
const FOLDED_FILES: usize = 4;
const LATEST_INNER_CALLS: usize = 3;
const WORTH_TIMING: Duration = Duration::from_millis(500);

pub(super) fn tool(tool: &ToolUse, is_unfolded: bool, width: usize) -> Lines {
    // What awaits approval is never cut.
    let is_whole = is_unfolded || tool.stage == ToolStage::AwaitingApproval;
    let room = width.saturating_sub(4);
    let mut body = inner_calls(tool, is_unfolded, room);
    body.extend(output(tool, is_whole, room));
    let files = &tool.files[..if is_whole { tool.files.len() } else { tool.files.len().min(FOLDED_FILES) }];
    for file in files {
        body.extend((!tool.is_about_one_file()).then(|| heading(file, room)));
        if is_whole || tool.files.len() == 1 {
            body.extend(diff(file, (!is_whole).then_some(FOLDED_DIFF_ROWS), room));
        }
    }
    if files.len() < tool.files.len() {
        body.push(clip([format!("… {} more files (ctrl+o)", tool.files.len() - files.len()).dim()], room));
    }
    [title(tool, is_whole, width), with_margin(&"  │ ".dim(), body)].concat()
}

/// Folded, a subagent shows its latest calls while it works, and always those that change files or ask.
fn inner_calls(task: &ToolUse, is_unfolded: bool, width: usize) -> Lines {
    let first_live = task.inner.len().saturating_sub(if task.is_finished() { 0 } else { LATEST_INNER_CALLS });
    let mut lines = Lines::new();
    for (position, call) in task.inner.iter().enumerate() {
        if is_unfolded || !call.files.is_empty() || call.stage == ToolStage::AwaitingApproval {
            lines.extend(tool(call, is_unfolded, width));
        } else if position >= first_live {
            lines.extend(title(call, false, width));
        }
    }
    lines
}

fn title(tool: &ToolUse, is_whole: bool, width: usize) -> Lines {
    let mark = match tool.stage {
        ToolStage::Running => "○ ".fg(ACCENT),
        ToolStage::AwaitingApproval => "? ".yellow().bold(),
        ToolStage::Finished { ok: true, .. } => "● ".green(),
        ToolStage::Finished { .. } => "✗ ".red(),
    };
    let mut notes = tool.files.first().filter(|_| tool.is_about_one_file()).map(counts).unwrap_or_default();
    if let Some(cost) = tool.cost {
        let calls = tool.inner.len();
        notes.push(format!("  {calls} call{} · {}", if calls == 1 { "" } else { "s" }, price(cost)).dim());
    }
    if let ToolStage::Finished { took, .. } = tool.stage {
        notes.extend(tool.extent.map(|extent| format!("  {extent}").dim()));
        notes.extend((took >= WORTH_TIMING).then(|| format!("  {}", duration(took)).dim()));
    }
    notes.extend((tool.origin == Origin::Fallback).then(|| " (from text)".dim()));

    let words = [tool.title.as_str().bold(), " ".into(), tool.subject.as_str().into()];
    if is_whole {
        return hang(mark, words.into_iter().chain(notes), width);
    }
    let room = width.saturating_sub(notes.iter().map(|note| note.width()).sum());
    let mut line = clip([mark].into_iter().chain(words), room);
    line.extend(notes);
    vec![line]
}

fn output(tool: &ToolUse, is_whole: bool, width: usize) -> Lines {
    let all: Vec<_> = tool.output.trim_end().lines().collect();
    let is_command = tool.kind == ToolKind::Command;
    let count = match tool.stage {
        _ if is_whole => return all.into_iter().flat_map(|line| wrap([line.dim()], width)).collect(),
        ToolStage::Finished { ok, .. } if tool.is_users || (tool.origin == Origin::Harness && !ok) => 20,
        ToolStage::Finished { ok: true, .. } if !is_command => return Lines::new(),
        ToolStage::Finished { ok: true, .. } => 3,
        ToolStage::Finished { .. } if !is_command => 2,
        _ => 6,
    };
    // A line that says "1 more line" would save nothing.
    let hidden = if all.len() > count + 1 { all.len() - count } else { 0 };
    let shown = if is_command { &all[hidden..] } else { &all[..all.len() - hidden] };
    let mut lines: Lines = shown.iter().map(|line| clip([line.dim()], width)).collect();
    if hidden > 0 {
        lines.insert(if is_command { 0 } else { lines.len() }, more_lines(hidden, width));
    }
    lines
}
