//! A report as one page that needs no other file and runs no script.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use zizou_agent::journal::printable;

use super::summary::tallies;
use super::{Report, Run};

impl Report {
    /// The table, pass rate against cost, a grid of tasks by models, and each failure.
    pub fn to_html(&self) -> String {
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
                    (table(&self.table()))
                    @for remark in self.remarks() { p { (remark) } }
                    @if let Some(tuning) = &self.tuning {
                        h2 { "Ladders" }
                        (table(&tuning.table()))
                        @for remark in tuning.remarks() { p { (remark) } }
                    }
                    h2 { "Pass rate against cost" }
                    (self.plot())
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

fn table(rows: &[Vec<String>]) -> Markup {
    html! {
        div.wide { table {
            tr { @for cell in &rows[0] { th { (cell) } } }
            @for row in &rows[1..] { tr { @for cell in row { td { (cell) } } } }
        } }
    }
}
