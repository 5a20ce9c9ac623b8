//! One entry of the transcript as lines.

use std::path::Path;
use std::time::Duration;

use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use zizou_agent::host::verdict_title;
use zizou_agent::journal::FileChange;
use zizou_agent::ledger::Cost;
use zizou_agent::{Evidence, Plan, StepStatus};

use super::diff::{diff, heading};
use super::highlight::Highlighter;
use super::markdown::{code, markdown};
use super::style::{self, ACCENT, duration, price, tier_tag};
use super::tool::tool;
use super::wrap::{Lines, clip, hang, head, more_lines, tail, with_margin, wrap};
use crate::message::Tone;
use crate::state::{Entry, Item};

/// A long prompt shows this many of its first lines, and of its last.
const PROMPT_END_LINES: usize = 6;
const FOLDED_BYTES: usize = 1_000;

pub(super) fn lines(item: &Item, width: usize, highlighter: &mut Highlighter) -> Lines {
    let (indent, room) = (Span::raw("  "), width.saturating_sub(2));
    match &item.entry {
        Entry::Welcome { folder } => welcome(folder, width),
        Entry::Prompt { text, brief } => {
            let lines = if item.is_unfolded { wrap([text.as_str().bold()], room) } else { folded_prompt(brief, room) };
            with_margin(&"▌ ".fg(ACCENT), lines)
        }
        Entry::Answer(text) | Entry::Markdown(text) => flow(item, text, width, highlighter),
        Entry::Reasoning(text) if item.is_unfolded => flow(item, text, width, highlighter),
        Entry::Reasoning(text) => {
            let latest = tail(text.trim_end(), FOLDED_BYTES).lines().next_back().unwrap_or_default();
            vec![clip(["∴ ".dim(), latest.dim().italic()], width)]
        }
        Entry::Drafting { path, text } => {
            let language = Path::new(path).extension().and_then(|extension| extension.to_str()).unwrap_or_default();
            let title = clip(["○ ".fg(ACCENT), "Drafting ".bold(), path.into()], width);
            [vec![title], with_margin(&indent, code(language, text, room, highlighter))].concat()
        }
        Entry::Tool(call) => tool(call, item.is_unfolded, width),
        Entry::Plan(steps, running) => plan(steps, running.as_deref(), width),
        Entry::Step { title, number, total, tier } => {
            let words = [format!("Step {number}/{total} ").bold(), tier_tag(*tier), " ".into(), title.as_str().bold()];
            hang("◆ ".magenta(), words, width)
        }
        Entry::Verdict { passed, evidence, reason, tier } => {
            let (mark, style) = style::tone(tone_of(*passed, *evidence));
            let badge = Span::styled(verdict_title(*passed, *evidence), style.not_dim().bold());
            hang(mark, [badge, " ".into(), tier_tag(*tier), " ".into(), reason.as_str().dim()], width)
        }
        Entry::Handover { to, tier, details } => {
            let words =
                [to.as_str().bold(), " ".into(), tier_tag(*tier), " takes over. ".bold(), details.as_str().dim()];
            hang("↑ ".fg(ACCENT), words, width)
        }
        Entry::Summary { files, evidence, cost, took } => {
            hang(indent, summary(files.as_deref(), *evidence, *cost, *took), width)
        }
        Entry::Note(tone, text) => {
            let (mark, style) = style::tone(*tone);
            hang(mark, [Span::styled(text.trim_end(), style)], width)
        }
        Entry::Diff(files) => {
            let one = |file| [vec![heading(file, room)], diff(file, None, room)].concat();
            with_margin(&indent, files.iter().map(one).collect::<Vec<_>>().join(&Line::default()))
        }
    }
}

/// The Markdown that an entry shows, if it can be laid out part by part with [`flow`].
pub(super) fn flowing_text(item: &Item) -> Option<&str> {
    match &item.entry {
        Entry::Answer(text) => Some(text),
        Entry::Reasoning(text) if item.is_unfolded => Some(text),
        _ => None,
    }
}

pub(super) fn flow(item: &Item, text: &str, width: usize, highlighter: &mut Highlighter) -> Lines {
    let lines = markdown(text, width.saturating_sub(2), highlighter);
    match item.entry {
        Entry::Reasoning(_) => with_margin(&"┊ ".into(), lines).into_iter().map(|line| line.dim().italic()).collect(),
        _ => with_margin(&"  ".into(), lines),
    }
}

/// Whether a blank line goes between two entries. Calls and notes stand together.
pub(super) fn needs_gap_between(above: &Entry, below: &Entry) -> bool {
    let is_brief = |entry: &Entry| {
        use Entry::{Drafting, Note, Reasoning, Step, Summary, Tool, Verdict};
        matches!(
            entry,
            Tool(_) | Note(..) | Verdict { .. } | Reasoning(_) | Drafting { .. } | Summary { .. } | Step { .. }
        )
    };
    !is_brief(above)
        || !is_brief(below)
        || matches!(above, Entry::Summary { .. })
        || matches!(below, Entry::Step { .. })
}

/// Only tests earn the green mark.
fn tone_of(passed: bool, evidence: Evidence) -> Tone {
    match (passed, evidence) {
        (true, Evidence::TestsPassed) => Tone::Good,
        (false, _) | (_, Evidence::TestsFailed) => Tone::Warning,
        _ => Tone::Plain,
    }
}

fn welcome(folder: &str, width: usize) -> Lines {
    let name = ["Zizou ".fg(ACCENT).bold(), env!("CARGO_PKG_VERSION").dim(), "  ".into(), folder.into()];
    let hints = "@ attaches a file · / lists commands · shift+tab changes mode".dim();
    with_margin(
        &"  ".into(),
        [vec![clip(name, width.saturating_sub(2))], wrap([hints], width.saturating_sub(2))].concat(),
    )
}

/// The middle is left out, since the question comes before or after what was pasted.
fn folded_prompt(text: &str, width: usize) -> Lines {
    let lines = || text.split_inclusive('\n').map(str::len);
    let start = head(text, lines().take(PROMPT_END_LINES).sum::<usize>().min(FOLDED_BYTES));
    let end = tail(text, lines().rev().take(PROMPT_END_LINES).sum::<usize>().min(FOLDED_BYTES));
    if start.len() + end.len() >= text.len() {
        return wrap([text.trim_end().bold()], width);
    }
    let hidden = more_lines(text[start.len()..text.len() - end.len()].lines().count(), width);
    [wrap([start.trim_end().bold()], width), vec![hidden], wrap([end.trim_end().bold()], width)].concat()
}

fn plan(plan: &Plan, running: Option<&str>, width: usize) -> Lines {
    let mut lines = vec![Line::from(vec!["◆ ".magenta(), "Plan".bold()])];
    for (step, number) in plan.steps.iter().zip(1..) {
        let mark = match step.status {
            Some(StepStatus::Done) => "✓".green(),
            Some(StepStatus::Failed) => "✗".red(),
            Some(_) => "–".yellow(),
            None if running == Some(&step.id) => "▸".fg(ACCENT),
            None => "○".dim(),
        };
        let mut words = vec![step.title.as_str().into()];
        words.extend((step.status == Some(StepStatus::Blocked)).then(|| " (blocked)".yellow()));
        words.extend((!step.files.is_empty()).then(|| format!("  {}", step.files.join(", ")).fg(ACCENT)));
        words.extend((!step.details.is_empty()).then(|| format!("\n{}", step.details).dim()));
        lines.extend(hang(Span::styled(format!("  {} {number}. ", mark.content), mark.style), words, width));
    }
    for assumption in &plan.assumptions {
        lines.extend(hang("  assumes ".dim(), [Span::styled(assumption, Style::new().italic())], width));
    }
    lines
}

fn summary(files: Option<&[FileChange]>, evidence: Option<Evidence>, cost: Cost, took: Duration) -> [Span<'static>; 1] {
    let changed = files.map(|files| {
        let total = |count: fn(&FileChange) -> usize| files.iter().map(count).sum::<usize>();
        let lines = format!("+{} -{}", total(|file| file.added), total(|file| file.removed));
        match files {
            [] => "no files changed · ".to_owned(),
            [_] => format!("1 file {lines} · "),
            _ => format!("{} files {lines} · ", files.len()),
        }
    });
    let evidence = evidence.map(|evidence| format!("{} · ", evidence.label())).unwrap_or_default();
    [format!("{}{evidence}{} · {}", changed.unwrap_or_default(), duration(took), price(cost)).dim()]
}
