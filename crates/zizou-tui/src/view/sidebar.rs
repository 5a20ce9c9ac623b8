//! The sidebar: the session's tokens and cost, and the model's latest eval result.

use jiff::Timestamp;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use zizou_agent::host::Filled;
use zizou_agent::ledger::compact_count;
use zizou_evals::{Row, Standing};

use super::style::age;
use super::wrap::{Lines, clip, wrap};
use crate::state::App;

const MAX_FAILING: usize = 4;
const LABEL_WIDTH: usize = 11;

pub(super) fn sidebar(app: &App, width: usize) -> Lines {
    let mut lines = tokens(app, width);
    // The mark is on the last line too, which a short window cuts off.
    let is_stale = app.standing.as_ref().is_some_and(|standing| standing.is_stale);
    let heading = ["Evals".bold()].into_iter().chain(is_stale.then(|| " (stale)".yellow()));
    lines.extend([Line::default(), heading.collect()]);
    match &app.standing {
        Some(standing) => lines.extend(evals(standing, width)),
        None => lines.extend([Line::from("never run"), "/evals measures it".dim().into()]),
    }
    lines
}

fn figure(name: &str, value: impl Into<Span<'static>>, width: usize) -> Line<'static> {
    clip([format!("{name:<LABEL_WIDTH$}").dim(), value.into()], width)
}

fn tokens(app: &App, width: usize) -> Lines {
    let usage = app.meter.bill.usage();
    let count = |name, count| figure(name, format!("{:>5}", compact_count(count)), width);
    let mut lines = vec![
        "Tokens".bold().into(),
        count("in", usage.tokens.prompt()),
        count("out", usage.tokens.output),
        count("cached", usage.tokens.cache_read),
        figure("context", context(app), width),
        figure("cost", usage.cost.to_string(), width),
        figure("calls", usage.calls.to_string(), width),
    ];
    lines.extend((!usage.stages.is_empty()).then(|| "by stage".dim().into()));
    for (stage, totals) in &usage.stages {
        let name = format!(" {:<6} ×{}", stage.name(), totals.calls);
        lines.push(clip(
            [format!("{name:<12}").dim(), format!("{:>6}", compact_count(totals.tokens.total())).into()],
            width,
        ));
    }
    lines
}

fn context(app: &App) -> Span<'static> {
    let (window, mark, tokens) = match (app.model(), app.meter.context) {
        (Some(model), Filled::Counted(tokens)) => (model.context, "", tokens),
        (Some(model), Filled::Estimated(tokens)) => (model.context, "~", tokens),
        _ => return "unknown".into(),
    };
    let percent = tokens.saturating_mul(100).div_ceil(window.max(1));
    let text = format!("{mark}{percent}% of {}", compact_count(window).replace(".0", ""));
    if percent >= 80 { text.yellow() } else { text.into() }
}

/// The failing tasks, beside their label if they fit there, and else below it.
fn failures(tasks: &[String], width: usize) -> Lines {
    let more = (tasks.len() > MAX_FAILING).then(|| format!("{} more", tasks.len() - MAX_FAILING).into());
    let names: Vec<_> = tasks.iter().take(MAX_FAILING).map(|task| task.clone().red()).chain(more).collect();
    if names.iter().all(|name| LABEL_WIDTH + name.width() <= width) {
        let labels = ["failing:"].into_iter().chain(std::iter::repeat(""));
        return labels.zip(names).map(|(label, name)| figure(label, name, width)).collect();
    }
    let below = names.into_iter().map(|name| clip([" ".into(), name], width));
    ["failing:".dim().into()].into_iter().chain(below).collect()
}

fn evals(Standing { row, commit, is_stale, scope, created, .. }: &Standing, width: usize) -> Lines {
    let Row { tasks, failing, tools_per_task, cost_per_task, fallbacks, .. } = row;
    let known = |value: Option<String>| value.unwrap_or_else(|| "unknown".to_owned());
    let mut lines = vec![
        figure("pass", format!("{} ({}/{tasks})", row.pass_text(), tasks.saturating_sub(failing.len())), width),
        figure("tools/task", known(tools_per_task.map(|tools| format!("{tools:.1}"))), width),
        figure("$/task", known(cost_per_task.map(|cost| cost.to_string())), width),
        figure("fallbacks", known(fallbacks.map(|count| count.to_string())), width),
    ];
    lines.extend(scope.iter().map(|scope| figure("only", scope.clone(), width)));
    lines.extend(failures(failing, width));
    let commit = commit.iter().map(|commit| format!("{commit} ").dim());
    let mut origin: Vec<_> = commit.chain(is_stale.then(|| "(stale) ".yellow())).collect();
    origin.push(format!("{}{}", if origin.is_empty() { "" } else { "· " }, age(*created, Timestamp::now())).dim());
    lines.extend(wrap(origin, width));
    lines
}
