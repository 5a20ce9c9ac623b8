//! A report as one page that needs no other file and runs no script.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use zizou_agent::journal::printable;
use zizou_agent::ledger::{Cost, Decimal};

use super::summary::tallies;
use super::text::percent;
use super::{Report, Row, Run};

const WIDTH: f64 = 720.0;
const HEIGHT: f64 = 320.0;
const LEFT: f64 = 46.0;
const TOP: f64 = 14.0;
const BOTTOM: f64 = HEIGHT - 46.0;
/// Models with no known cost stand in a lane of their own, beyond the axis.
const RIGHT: f64 = WIDTH - 130.0;
const LANE: f64 = WIDTH - 80.0;
const RADIUS: f64 = 9.0;
const SERIES: usize = 6;

impl Report {
    /// The table, pass rate against cost, a grid of tasks by models, and each failure.
    pub fn to_html(&self) -> String {
        let table = self.table();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { "Evals · " (self.title()) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    h1 { "Evals" }
                    p.faint { (self.title()) }
                    div.wide { table {
                        tr { @for cell in &table[0] { th { (cell) } } }
                        @for row in &table[1..] { tr { @for cell in row { td { (cell) } } } }
                    } }
                    @for remark in self.remarks() { p { (remark) } }
                    h2 { "Pass rate against cost" }
                    (chart(&self.models))
                    h2 { "Tasks" }
                    (self.grid())
                    @if self.failures().next().is_some() { h2 { "Failures" } }
                    @for run in self.failures() { (failure(run)) }
                }
            }
        };
        printable(&page.into_string()).into_owned()
    }

    fn grid(&self) -> Markup {
        let columns: Vec<_> = self.models.iter().map(|row| tallies(&row.model, &self.runs)).collect();
        html! {
            div.wide { table.grid {
                tr { th { "task" } @for row in &self.models { th { (row.model) } } }
                @for task in self.tasks.keys() {
                    tr {
                        td { (task) }
                        @for column in &columns {
                            @match column.get(task.as_str()) {
                                Some(tally) => {
                                    @let class = if tally.passed == tally.runs { "good" } else if tally.passed > 0 { "mixed" } else { "bad" };
                                    td class=(class) { (tally.passed) "/" (tally.runs) }
                                }
                                None => td.faint { "–" }
                            }
                        }
                    }
                }
            } }
        }
    }
}

fn failure(run: &Run) -> Markup {
    let class = |line: &str| match line.as_bytes().first() {
        Some(b'+') => "good",
        Some(b'-') => "bad",
        _ => "faint",
    };
    html! {
        details {
            summary { (run.heading()) }
            @for check in &run.failed_checks { pre { (check) } }
            @if !run.diff.is_empty() {
                pre { @for line in run.diff.lines() { span class=(class(line)) { (line) "\n" } } }
            }
            @for pointer in run.pointers() { div.faint { (pointer) } }
        }
    }
}

fn chart(rows: &[Row]) -> Markup {
    let dollars = |row: &Row| row.cost_per_task.and_then(Cost::usd);
    let dearest = rows.iter().filter_map(dollars).max().filter(|dearest| !dearest.is_zero());
    let share_of_dearest = |usd: Decimal| dearest.and_then(|dearest| f64::try_from(usd / dearest).ok()).unwrap_or(0.0);
    let x = |share: f64| LEFT + 2.0 * RADIUS + share * (RIGHT - LEFT - 3.0 * RADIUS);
    let y = |rate: f64| BOTTOM - rate * (BOTTOM - TOP);
    let ticks = (0..=if dearest.is_some() { 4 } else { 0 })
        .map(|quarter| dearest.unwrap_or_default() * Decimal::new(25 * quarter, 2));

    let mut points: Vec<(usize, f64, f64, [f64; 2])> = Vec::new();
    for (position, row) in rows.iter().enumerate() {
        let Some((rate, interval)) = row.pass_rate.zip(row.interval) else { continue };
        let mut at = dollars(row).map_or(LANE, |usd| x(share_of_dearest(usd)));
        // Two models in one spot would hide each other.
        while points.iter().any(|(_, other, its_rate, _)| (other - at).hypot(y(*its_rate) - y(rate)) < 1.6 * RADIUS) {
            at += RADIUS / 2.0;
        }
        points.push((position, at, rate, interval));
    }
    html! {
        svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label="Pass rate against cost per task" {
            @for rate in [0.0, 0.2, 0.4, 0.6, 0.8, 1.0] {
                line.rule x1=(LEFT) x2=(WIDTH) y1=(y(rate)) y2=(y(rate)) {}
                text x=(LEFT - 8.0) y=(y(rate) + 4.0) text-anchor="end" { (percent(rate)) }
            }
            @for usd in ticks { text x=(x(share_of_dearest(usd))) y=(BOTTOM + 22.0) text-anchor="middle" { (Cost::Exact(usd)) } }
            @if rows.iter().any(|row| row.runs > 0 && dollars(row).is_none()) {
                text x=(LANE) y=(BOTTOM + 22.0) text-anchor="middle" { "unknown" }
            }
            text x=(WIDTH / 2.0) y=(HEIGHT - 4.0) text-anchor="middle" { "cost per task; bars are 95% intervals" }
            @for (position, at, rate, [low, high]) in points {
                g class={ "model series-" (position % SERIES) } {
                    line x1=(at) x2=(at) y1=(y(low)) y2=(y(high)) {}
                    circle cx=(at) cy=(y(rate)) r=(RADIUS) {}
                    text x=(at) y=(y(rate) + 4.0) text-anchor="middle" { (position + 1) }
                }
            }
        }
        ol { @for (position, row) in rows.iter().enumerate() { li class={ "series-" (position % SERIES) } { (row.model) } } }
    }
}
