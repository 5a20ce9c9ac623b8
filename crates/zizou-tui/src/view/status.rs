//! The status bar, and the line that shows work in progress.

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use zizou_agent::providers::Reasoning;
use zizou_agent::tools::Network;

use super::style::{ACCENT, mode_tag, tier_tag};
use super::wrap::{Lines, clip};
use crate::state::{App, Overlay, TICK, Work};

const SPINNER: [&str; 8] = ["⣾", "⣽", "⣻", "⢿", "⡿", "⣟", "⣯", "⣷"];
const BAR_COLUMNS: usize = 16;
const MAX_QUEUED_SHOWN: usize = 3;

fn width_of(spans: &[Span<'_>]) -> usize {
    spans.iter().map(Span::width).sum()
}

/// When room is short, the hint goes first, and then the model's name is cut.
pub(super) fn status_bar(app: &App, width: usize) -> Line<'static> {
    let (mut line, mut after_name) = (Line::from(vec![mode_tag(app.mode), "  ".into()]), Vec::new());
    line.extend(app.auto_approval.map(|network| auto_approval_tag(network, width)));
    let cost = app.meter.bill.usage().cost;
    if let Some(model) = &app.model {
        after_name.extend([" ".into(), tier_tag(model.tier)]);
        let shows_level = model.reasoning != Reasoning::default() && width >= 60;
        after_name.extend(shows_level.then(|| format!(" {}", model.reasoning).dim()));
        after_name.push(format!("  {}{cost}", if cost.usd().is_none() { "cost " } else { "" }).into());
    }
    let name = app.model.as_ref().map_or("no model", |model| &model.id);
    line.extend(clip([name.dim()], width.saturating_sub(line.width() + width_of(&after_name))).spans);
    line.extend(after_name);

    let hint = match app {
        App { leaves_until: Some(_), .. } => return Line::from("ctrl+c again to leave".yellow()),
        _ if app.transcript.top.is_some() => "↓ ctrl+end for the latest".yellow(),
        _ => "/help".dim(),
    };
    if let Some(gap @ 2..) = width.checked_sub(line.width() + hint.width()) {
        line.extend([" ".repeat(gap).into(), hint]);
    }
    line
}

fn auto_approval_tag(network: Network, width: usize) -> Span<'static> {
    match network {
        _ if width < 60 => "yes  ".yellow(),
        Network::Open => "auto-approve  ".yellow(),
        limited => format!("auto-approve (network: {limited})  ").yellow(),
    }
}

pub(super) fn activity(app: &App, width: usize) -> Lines {
    let is_asking = matches!(app.overlay, Some(Overlay::Dialogue(_)));
    // Work that is over in a blink shows nothing.
    let work = app.work.as_ref().filter(|work| !is_asking && app.now >= work.since + TICK);
    let mut lines: Lines = work.map(|work| clip(progress(app, work), width)).into_iter().collect();
    let waiting = app.queue.0.iter().rev().take(MAX_QUEUED_SHOWN).rev();
    lines.extend(waiting.map(|waiting| clip(["  queued ".dim(), waiting.line.as_str().italic()], width)));
    lines
}

fn progress<'w>(app: &App, work: &'w Work) -> Vec<Span<'w>> {
    let elapsed = app.now.duration_since(work.since);
    let turn = (elapsed.as_millis() / TICK.as_millis()) as usize % SPINNER.len();
    let mut spans = vec![SPINNER[turn].fg(ACCENT), " ".into()];
    if let Some(share) = work.share.map(|share| share.clamp(0.0, 1.0)) {
        let full = (share * BAR_COLUMNS as f64) as usize;
        spans.extend(["━".repeat(full).fg(ACCENT), "─".repeat(BAR_COLUMNS - full).dim()]);
        spans.push(format!(" {}% ", (share * 100.0) as u8).into());
    }
    if let Some((number, total, tier)) = work.step {
        spans.extend((total > 1).then(|| format!("Step {number}/{total} ").into()));
        spans.extend([tier_tag(tier), " ".into()]);
    }
    spans.extend([work.label.as_str().into(), format!(" · {}s · esc to interrupt", elapsed.as_secs()).dim()]);
    spans
}
