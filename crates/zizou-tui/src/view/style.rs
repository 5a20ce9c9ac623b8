//! The look. It uses the terminal's own 16 colours and no background, so it suits light and dark alike.

use std::time::Duration;

use jiff::Timestamp;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Span;
use zizou_agent::Mode;
use zizou_agent::ledger::Cost;
use zizou_agent::providers::Tier;

use crate::message::Tone;

pub(super) const ACCENT: Color = Color::Cyan;

pub(super) fn mode_colour(mode: Mode) -> Color {
    match mode {
        Mode::Plan => Color::Magenta,
        Mode::Auto => Color::Blue,
        Mode::Ask => Color::Green,
        _ => ACCENT,
    }
}

pub(super) fn mode_tag(mode: Mode) -> Span<'static> {
    let name = match mode {
        Mode::Plan => "◆ Plan",
        Mode::Auto => "Auto",
        Mode::Ask => "Ask",
        _ => "● Build",
    };
    name.fg(mode_colour(mode)).bold()
}

pub(super) fn tier_tag(tier: Tier) -> Span<'static> {
    format!("[{tier}]").fg(if tier == Tier::Local { Color::Green } else { Color::Yellow })
}

/// A mark that tells the tone without colour, and the text's style.
pub(super) fn tone(tone: Tone) -> (Span<'static>, Style) {
    match tone {
        Tone::Plain => ("· ".dim(), Style::new().dim()),
        Tone::Good => ("✓ ".green(), Style::new()),
        Tone::Warning => ("! ".yellow(), Style::new()),
        Tone::Error => ("✗ ".red(), Style::new().red()),
    }
}

/// A cost where nothing beside it says that it is one.
pub(super) fn price(cost: Cost) -> String {
    if cost.usd().is_some() { cost.to_string() } else { "unpriced".to_owned() }
}

pub(super) fn duration(took: Duration) -> String {
    if took.as_secs() < 10 { format!("{:.1}s", took.as_secs_f64()) } else { clock(took) }
}

/// A time that is still running, in whole seconds.
pub(super) fn clock(elapsed: Duration) -> String {
    match elapsed.as_secs() {
        seconds @ 0..60 => format!("{seconds}s"),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    }
}

pub(crate) fn age(then: Timestamp, now: Timestamp) -> String {
    match now.duration_since(then).as_mins() {
        ..1 => "just now".to_owned(),
        minutes @ 1..60 => format!("{minutes}m ago"),
        minutes @ 60..2_880 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1_440),
    }
}
