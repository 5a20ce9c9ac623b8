//! Judging a step: by code first, and then by one model call on the real diff.

use std::fs;

use serde::Deserialize;
use serde_json::json;
use zizou_journal::{ChangeSet, MAX_KEPT_BYTES};
use zizou_ledger::Stage;
use zizou_providers::ToolSpec;
use zizou_tools::{Workspace, syntax_error};

use super::Task;
use crate::dispatch::{CheckResult, Setback, Watch};
use crate::harness::Harness;
use crate::outcome::Stop;
use crate::thread::Thread;
use crate::{Event, Judge, clip};

const UNCONVINCED: &str = "checked by code only; the model was not convinced";
const MAX_DIFF_BYTES: usize = 40_000;
const MAX_QUOTED_BYTES: usize = 3_000;
const MAX_PARSED_FILES: usize = 200;

pub(super) enum Verdict {
    Passed,
    Failed(String),
}

#[derive(Deserialize)]
struct Report {
    passed: bool,
    #[serde(default)]
    reason: String,
}

pub(super) async fn verify(
    harness: &mut Harness,
    task: &Task,
    thread: &Thread,
    watch: &Watch,
    answer: &str,
) -> Result<Verdict, Stop> {
    let (judge, Report { passed, reason }) = match judge_by_code(harness, task, watch).await {
        Err(reason) => (Judge::Code, Report { passed: false, reason }),
        Ok(findings) => {
            let report = judge_by_model(harness, &evidence(harness, task, thread, watch, answer, &findings)).await?;
            match report {
                Some(report) if report.passed || may_fail_alone(harness) || gives_doubt(watch) => {
                    (Judge::Model, report)
                }
                Some(_) => (Judge::Code, Report { passed: true, reason: UNCONVINCED.to_owned() }),
                None => (Judge::Code, Report { passed: true, reason: "checked by code only".to_owned() }),
            }
        }
    };
    let tier = harness.models.info().tier;
    harness.reporter.emit(Event::Verified { id: task.id.clone(), passed, judge, reason: reason.clone(), tier });
    Ok(if passed { Verdict::Passed } else { Verdict::Failed(reason) })
}

/// A model too small for native tools fails right work as often as wrong, and its repair then spoils the work.
fn may_fail_alone(harness: &Harness) -> bool {
    harness.models.has_native_tools() || harness.models.lineup.fast.is_some()
}

fn gives_doubt(watch: &Watch) -> bool {
    watch.fell_short || watch.changes.is_empty()
}

/// The failure, or else what the model should know.
async fn judge_by_code(harness: &mut Harness, task: &Task, watch: &Watch) -> Result<String, String> {
    if let Some(broken) = newly_broken(&harness.dispatcher.workspace, &watch.changes) {
        return Err(broken);
    }
    let mut findings = match &watch.setback {
        Some(Setback::FailedCommand { report, failed_before })
            if (*failed_before || !task.is_last) && !watch.changes.is_empty() =>
        {
            format!("{report}\n(It failed before this step's changes too, or later steps may put it right.)\n")
        }
        Some(Setback::Failure(report) | Setback::FailedCommand { report, .. }) => {
            return Err(format!("the step ended on a failure: {report}"));
        }
        Some(Setback::RefusedCommand(call) | Setback::RefusedWrite(call)) => format!("`{call}` was not allowed.\n"),
        None => String::new(),
    };
    findings.extend(watch.unmade.values().map(|call| format!("`{call}` was tried and never done.\n")));
    // Halfway through a plan the check is often red, and rightly so.
    if task.is_last && !(harness.dispatcher.changes.is_empty() && watch.changes.is_empty()) {
        let quote = |report: &str| clip::middle(report, MAX_QUOTED_BYTES).into_owned();
        match harness.dispatcher.run_check().await {
            Some(CheckResult::Broke(report)) => return Err(quote(&report)),
            Some(CheckResult::StillRed(report)) => findings += &format!("As before this step, {}", quote(&report)),
            Some(CheckResult::Passed) => findings += "The project's check passes.",
            None => {}
        }
    }
    Ok(findings)
}

/// Names a changed file that parsed before the step and no longer does.
fn newly_broken(workspace: &Workspace, changes: &ChangeSet) -> Option<String> {
    changes.files().take(MAX_PARSED_FILES).find_map(|path| {
        let real = workspace.root().join(path);
        real.symlink_metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_KEPT_BYTES)?;
        let before = workspace.tracker().contents_before(changes, path)?;
        let line = syntax_error(path, &fs::read(real).ok()?).filter(|_| syntax_error(path, &before).is_none())?;
        Some(format!("{} no longer parses: there is a syntax error at line {line}", path.display()))
    })
}

fn evidence(harness: &Harness, task: &Task, thread: &Thread, watch: &Watch, answer: &str, findings: &str) -> String {
    let files = harness.dispatcher.describe(&watch.changes);
    let room = harness.models.bytes_in(3).min(MAX_DIFF_BYTES);
    let room_for_each = (room / files.len().max(1)).max(MAX_QUOTED_BYTES);
    let diffs = files.iter().map(|file| format!("{file}\n{}", clip::middle(&file.diff, room_for_each)));
    let diff = if files.is_empty() { "No file changed.\n".to_owned() } else { diffs.collect() };
    let step = match &task.step {
        Some(step) => format!("{step}\n(This is one step of a plan for: {}){}", task.request, thread.amendments()),
        None => thread.request().to_owned(),
    };
    format!(
        "<step>\n{}\n</step>\n<diff>\n{}</diff>\n<agent-says>\n{}\n</agent-says>\n{findings}",
        clip::middle(&step, MAX_QUOTED_BYTES),
        clip::middle(&diff, room),
        clip::middle(answer, MAX_QUOTED_BYTES / 3),
    )
}

async fn judge_by_model(harness: &mut Harness, evidence: &str) -> Result<Option<Report>, Stop> {
    let properties = json!({"passed": {"type": "boolean"}, "reason": {"type": "string"}});
    let parameters = json!({"type": "object", "properties": properties, "required": ["passed", "reason"]});
    let tool = ToolSpec::new("reportVerdict", "Give the verdict on the step.", parameters);
    let answer = harness.models.consult(Stage::Verify, include_str!("verify.md"), evidence, &tool).await?;
    Ok(answer.and_then(|arguments| serde_json::from_value(arguments).ok()))
}
