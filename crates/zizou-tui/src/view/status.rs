//! The status bar, and the line that shows work in progress.

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use zizou_agent::providers::Reasoning;
use zizou_agent::tools::Network;

use super::style::{ACCENT, clock, mode_tag, tier_tag};
use super::wrap::{Lines, clip};
use crate::message::ModelFacts;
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
    if let Some(model) = app.model() {
        after_name.extend([" ".into(), tier_tag(model.tier)]);
        let shows_level = model.reasoning != Reasoning::default() && width >= 60;
        after_name.extend(shows_level.then(|| format!(" {}", model.reasoning).dim()));
        after_name.push(format!("  {}{cost}", if cost.usd().is_none() { "cost " } else { "" }).into());
    }
    line.extend(models(&app.ladder, app.rung(), width.saturating_sub(line.width() + width_of(&after_name))));
    line.extend(after_name);

    let hint = match app {
        App { leaves_until: Some(_), .. } => return Line::from("ctrl+c again to leave".yellow()),
        App { rewinds_until: Some(_), .. } => return Line::from("esc again to go back to an earlier prompt".yellow()),
        _ if app.transcript.top.is_some() => "↓ ctrl+end for the latest".yellow(),
        _ => "/help".dim(),
    };
    if let Some(gap @ 2..) = width.checked_sub(line.width() + hint.width()) {
        line.extend([" ".repeat(gap).into(), hint]);
    }
    line
}

/// The model, or the ladder with its current `rung` marked. In too little `room`, that rung stands for the ladder.
fn models(ladder: &[ModelFacts], rung: usize, room: usize) -> Vec<Span<'static>> {
    if ladder.len() < 2 {
        return clip([ladder.first().map_or("no model", |model| &model.id).dim()], room).spans;
    }
    let mut whole = Vec::new();
    let mut provider_below = "";
    for (position, model) in ladder.iter().enumerate() {
        let (provider, own_name) = model.id.split_once(':').unwrap_or_default();
        let name = if provider == provider_below { own_name } else { &model.id };
        whole.extend((position > 0).then(|| " → ".dim()));
        whole.push(if position == rung { name.into() } else { name.dim() });
        provider_below = provider;
    }
    if width_of(&whole) <= room {
        return clip(whole, room).spans;
    }
    let place = format!(" {}/{}", rung + 1, ladder.len());
    let mut short = clip([ladder[rung].id.as_str().dim()], room.saturating_sub(place.len())).spans;
    short.push(place.into());
    short
}

fn auto_approval_tag(network: Network, width: usize) -> Span<'static> {
    match network {
        _ if width < 60 => "yes  ".yellow(),
        limited if limited != Network::Open && width >= 100 => format!("auto-approve (network: {limited})  ").yellow(),
        _ => "auto-approve  ".yellow(),
    }
}

pub(super) fn activity(app: &App, width: usize) -> Lines {
    let is_asking = matches!(app.overlay, Some(Overlay::Dialogue(_)));
    // Work that is over in a blink shows nothing.
    let work = app.work.as_ref().filter(|work| !is_asking && app.now >= work.since + TICK);
    let mut lines: Lines = work.map(|work| clip(progress(app, work), width)).into_iter().collect();
    if let Some(reason) = app.plan_offer.filter(|_| app.work.is_none() && app.overlay.is_none()) {
        let offer = ["◆ ".magenta(), "tab".bold(), " plans the rest in Plan mode".into(), format!(" · {reason}").dim()];
        lines.push(clip(offer, width));
    }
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
    // A command that is not the whole job has a clock of its own.
    let time = match work.command_since.filter(|_| work.takes_messages) {
        Some(since) => format!("{} of {}", clock(app.now - since), clock(elapsed)),
        None => clock(elapsed),
    };
    spans.extend([work.label.as_str().into(), format!(" · {time} · esc to interrupt").dim()]);
    spans
}
