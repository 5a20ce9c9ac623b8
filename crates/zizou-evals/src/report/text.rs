//! A report in words, as the terminal, Markdown and HTML all show it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::Write;

use tabwriter::TabWriter;
use zizou_agent::journal::printable;
use zizou_agent::ledger::Cost;

use super::{Comparison, Report, Row, Run};

/// A model that passes less often than this is no candidate for daily work.
const CANDIDATE_PASS_RATE: f64 = 0.8;
/// With fewer tasks, even a perfect score has an interval that reaches below that rate.
const TASKS_TO_PROVE: usize = 16;
const MAX_LISTED: usize = 10;
const UNPROVEN: &str = "unproven";
pub(super) const NONE: &str = "–";
const UNKNOWN: &str = "unknown";

pub(super) fn percent(share: f64) -> String {
    // 199 of 200 must not read as all of them.
    let rounded = (share * 100.0 + 1e-9).round();
    format!("{}%", if share > 0.0 && share < 1.0 { rounded.clamp(1.0, 99.0) } else { rounded })
}

pub(super) fn percent_range([low, high]: [f64; 2]) -> String {
    format!("{}–{}", percent(low).trim_end_matches('%'), percent(high))
}

/// A difference of pass rates, with its sign.
pub(super) fn points(difference: f64) -> String {
    let rounded = (difference * 1e3).round() / 10.0;
    if rounded == 0.0 { "0".to_owned() } else { format!("{rounded:+}") }
}

pub(super) fn points_range([low, high]: [f64; 2]) -> String {
    format!("{} to {}", points(low), points(high))
}

pub(super) fn p_value(p: f64) -> String {
    if p < 0.001 { "p < 0.001".to_owned() } else { format!("p = {p:.3}") }
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few of `names`, and how many more there are.
pub(super) fn listed(names: &[String]) -> String {
    match names.split_at_checked(MAX_LISTED) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

/// A table for the terminal, with a line break after each row.
pub(super) fn aligned(table: &[Vec<String>]) -> String {
    let rows: String = table.iter().map(|row| format!("{}\n", printable(row.join("\t").trim_end()))).collect();
    let mut writer = TabWriter::new(Vec::new());
    let aligned = writer.write_all(rows.as_bytes()).ok().and_then(|()| writer.into_inner().ok());
    aligned.map_or(rows, |bytes| String::from_utf8_lossy(&bytes).into_owned())
}

impl Row {
    /// The pass rate, as people read it.
    #[doc(hidden)]
    pub fn pass_text(&self) -> String {
        self.pass_rate.map_or(NONE.to_owned(), percent)
    }

    fn cells(&self, has_repeats: bool) -> Vec<String> {
        let unseen = if self.runs == 0 { NONE } else { UNKNOWN };
        let cost = |cost: Option<Cost>| cost.map_or(NONE.to_owned(), |cost| cost.to_string());
        let range = self.cost_range.filter(|[low, high]| low != high);
        let range = range.map(|[low, high]| format!(" ({}–{})", Cost::Exact(low), Cost::Exact(high)));
        let interval = self.interval.map(percent_range);
        let mut cells = vec![self.model.clone(), self.pass_text(), interval.unwrap_or(NONE.to_owned())];
        cells.extend(has_repeats.then(|| self.pass_k.map_or(NONE.to_owned(), percent)));
        cells.extend([
            cost(self.cost_per_task) + &range.unwrap_or_default(),
            self.tools_per_task.map_or(unseen.to_owned(), |tools| format!("{tools:.1}")),
            self.fallback_rate.map_or(unseen.to_owned(), percent),
            cost(self.cost_per_pass),
            self.seconds_per_task.map_or(NONE.to_owned(), |seconds| format!("{seconds:.0}")),
            self.verdict().to_owned(),
        ]);
        cells
    }

    fn verdict(&self) -> &'static str {
        match self.pass_rate.zip(self.interval) {
            None => "no graded runs",
            // A mean of thirds and fifths can fall a hair short of the bar that it meets.
            Some((rate, _)) if rate + 1e-9 < CANDIDATE_PASS_RATE => "no candidate",
            Some((_, [low, _])) if low < CANDIDATE_PASS_RATE => UNPROVEN,
            Some(_) => "candidate",
        }
    }
}

impl Run {
    pub(super) fn heading(&self) -> String {
        let result = match self.category {
            None => "pass".to_owned(),
            Some(category) => format!("{} ({category})", if self.lost { "LOST" } else { "FAIL" }),
        };
        format!("{result} {} · {} · repeat {} · {:.0} s", self.task, self.model, self.repeat, self.seconds)
    }

    /// Where the evidence of a failure is.
    pub(super) fn pointers(&self) -> impl Iterator<Item = String> {
        let paths = [("workspace", &self.workspace), ("journal", &self.journal)];
        paths.into_iter().filter_map(|(name, path)| Some(format!("{name}: {}", path.as_ref()?.display())))
    }
}

/// One line for a pass. For a failure, also its checks and where its evidence is.
impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> =
            [self.heading()].into_iter().chain(self.failed_checks.iter().cloned()).chain(self.pointers()).collect();
        f.write_str(&printable(&lines.join("\n").replace('\n', "\n    ")))
    }
}

impl Report {
    pub(super) fn title(&self) -> String {
        let parts = [
            self.partial.then(|| "PARTIAL".to_owned()),
            Some(format!("{} × {}", counted(self.tasks.len(), "task"), self.repeat)),
            self.scope.clone(),
            self.shard.map(|shard| format!("shard {shard}")),
            self.commit.as_ref().map(|commit| format!("commit {commit}")),
            Some(self.created.strftime("%F %R UTC").to_string()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    /// The heading, and a row for each model.
    pub(super) fn table(&self) -> Vec<Vec<String>> {
        let mut heading = ["model", "pass", "95% interval"].map(str::to_owned).to_vec();
        heading.extend((self.repeat > 1).then(|| format!("pass^{}", self.repeat)));
        heading.extend(["$/task", "tools", "fallback", "$/pass", "s/task", "verdict"].map(str::to_owned));
        [heading].into_iter().chain(self.models.iter().map(|row| row.cells(self.repeat > 1))).collect()
    }

    /// What a reader of the table must also know.
    pub(super) fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        let is_arm_of = |arm: &String, baseline: &String| self.baselines.get(arm) == Some(baseline);
        let is_of_part =
            |versus: &&Comparison| is_arm_of(&versus.model, &versus.leader) || is_arm_of(&versus.leader, &versus.model);
        for versus in self.comparisons.iter().filter(|versus| !is_of_part(versus)) {
            let verdict = if versus.significant { "the leader is better" } else { "too close to call" };
            let points = versus.difference * 100.0;
            let p = p_value(versus.p_value);
            let hint =
                if versus.too_few_tasks { " It takes more tasks to tell; more repeats will not help." } else { "" };
            let gap = match points.round() {
                0.0 => format!("{} and {} are level", versus.leader, versus.model),
                ..0.0 => {
                    format!("{} trails {} by {:.0} points on the tasks of both", versus.leader, versus.model, -points)
                }
                _ => format!("{} leads {} by {points:.0} points", versus.leader, versus.model),
            };
            remarks.push(format!("{gap}: {verdict} ({p}).{hint}"));
        }
        remarks.extend(self.remarks_on_parts());
        remarks.extend(self.remarks_on_notices());
        remarks.extend(self.models.iter().filter_map(|row| self.remark_on_attempts(row)));
        for row in self.models.iter().filter(|row| self.shard.is_none() && (1..self.tasks.len()).contains(&row.tasks)) {
            remarks.push(format!("{} was graded on only {} of the {} tasks.", row.model, row.tasks, self.tasks.len()));
        }
        if self.models.iter().any(|row| row.verdict() == UNPROVEN) && self.tasks.len() < TASKS_TO_PROVE {
            remarks.push(format!("Proving {} takes at least {TASKS_TO_PROVE} tasks.", percent(CANDIDATE_PASS_RATE)));
        }
        for row in self.models.iter().filter(|row| row.lost > 0) {
            remarks.push(format!(
                "{} lost {} of its runs to the provider or the cap, at a cost of {}. Lost runs are not graded.",
                row.model, row.lost, row.lost_cost
            ));
        }
        if !self.failed_by_all.is_empty() {
            remarks.push(format!(
                "Every model failed {}. `zizou-eval show TASK` helps to judge whether a task is fair.",
                listed(&self.failed_by_all)
            ));
        }
        remarks.extend(self.skipped.iter().map(|(task, reason)| format!("{task} was skipped: {reason}.")));
        if self.partial {
            remarks.push("Runs are missing. The same command with --resume does the rest.".to_owned());
        }
        if !self.project_changes.is_empty() {
            remarks.push(format!("The project changed while the suite ran: {}.", self.project_changes.join(", ")));
        }
        remarks
    }

    /// A part of the set-up that did not work would otherwise seem to make no difference.
    fn remarks_on_notices(&self) -> Vec<String> {
        let mut runs_by_notice = BTreeMap::<_, usize>::new();
        for run in &self.runs {
            for notice in run.notices.iter().filter_map(|notice| notice.lines().next()).collect::<BTreeSet<_>>() {
                *runs_by_notice.entry(notice).or_default() += 1;
            }
        }
        let mut notices = Vec::from_iter(runs_by_notice);
        notices.sort_by_key(|(_, runs)| Reverse(*runs));
        let remark = |(notice, runs)| format!("In {}: {notice}", counted(runs, "run"));
        notices.into_iter().take(MAX_LISTED).map(remark).collect()
    }

    fn remark_on_attempts(&self, row: &Row) -> Option<String> {
        let graded = self.runs.iter().filter(|run| run.model == row.model && !run.lost);
        let counts: Vec<_> = graded.filter_map(|run| run.failed_attempts).collect();
        let with_failure = counts.iter().filter(|failed| **failed > 0).count();
        let runs = counted(counts.len(), "run");
        (!counts.is_empty()).then(|| format!("{} had an attempt fail in {with_failure} of {runs}.", row.model))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}\n{}\n{}", self.title(), aligned(&self.table()), self.remarks().join("\n"));
        f.write_str(printable(&text).trim_end())?;
        self.tuning.iter().try_for_each(|tuning| write!(f, "\n\n{tuning}"))
    }
}
