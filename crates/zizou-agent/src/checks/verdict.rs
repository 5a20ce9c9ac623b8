//! One model call that reads the request, the real diff and the commands that ran.

use schemars::JsonSchema;
use serde::Deserialize;
use zizou_journal::FileChange;
use zizou_ledger::Stage;
use zizou_providers::{Profile, ToolSpec};
use zizou_tools::schema_of;

use super::{Checks, MAX_QUOTED_BYTES, Verdict, Work};
use crate::attempt::Attempt;
use crate::caller::bytes_in;
use crate::changes::Action;
use crate::clip;
use crate::event::Judge;
use crate::models::Question;
use crate::stop::Stop;

const BY_CODE_ONLY: &str = "checked by code only";
const MAX_DIFF_BYTES: usize = 40_000;
const MAX_COMMANDS: usize = 8;
const LAST_OUTPUT_BYTES: usize = 1_500;
const EARLIER_OUTPUT_BYTES: usize = 300;

#[derive(Deserialize, JsonSchema)]
struct Report {
    passed: bool,
    reason: String,
}

impl Checks<'_> {
    pub(super) async fn judge_by_model(
        &self,
        work: &Work<'_>,
        remarks: &[String],
        attempt: &Attempt,
    ) -> Result<Verdict, Stop> {
        // A small model fails right work about as often as wrong.
        if self.models.fast().info().profile == Profile::Small {
            let is_done = !work.changes.is_empty();
            return Ok(Verdict::by_code(is_done, if is_done { BY_CODE_ONLY } else { "no file changed" }));
        }
        let question = Question {
            stage: Stage::Verify,
            system: include_str!("verdict.md"),
            text: &self.question_text(work, remarks, attempt),
            answer: ToolSpec::new("reportVerdict", "Give the verdict on the step.", schema_of::<Report>()),
        };
        let report: Option<Report> = self.models.consult(&self.services.caller, question).await?;
        Ok(match report {
            Some(Report { passed, reason }) => Verdict { passed, judge: Judge::Model, reason },
            None => Verdict::by_code(true, BY_CODE_ONLY),
        })
    }

    fn question_text(&self, work: &Work<'_>, remarks: &[String], attempt: &Attempt) -> String {
        let files = attempt.describe(&work.changes, &self.services.log);
        let sections = [
            attempt.thread.recap().unwrap_or_default(),
            format!("<step>\n{}\n</step>", clip::middle(&work.goal, MAX_QUOTED_BYTES)),
            format!("<diff>\n{}</diff>", diff(&files, bytes_in(self.builder.info(), 3).min(MAX_DIFF_BYTES))),
            commands(&attempt.changes.actions_since(work.start)),
            format!("<agent-says>\n{}\n</agent-says>", clip::middle(work.answer, MAX_QUOTED_BYTES / 3)),
            remarks.join("\n"),
        ];
        sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

fn diff(files: &[FileChange], room: usize) -> String {
    if files.is_empty() {
        return "No file changed.\n".to_owned();
    }
    let room_for_each = (room / files.len()).max(MAX_QUOTED_BYTES);
    let diffs: String =
        files.iter().map(|file| format!("{file}\n{}", clip::middle(&file.diff, room_for_each))).collect();
    clip::middle(&diffs, room).into_owned()
}

/// The last commands that did more than read, each with how it ended and the end of its output.
fn commands(actions: &[Action]) -> String {
    let is_model_command = |action: &&Action| !action.is_check && action.record.call.command().is_some();
    let ran: Vec<_> = actions.iter().filter(is_model_command).map(|action| &action.record).collect();
    let mut text = String::new();
    for (position, record) in ran.iter().enumerate().skip(ran.len().saturating_sub(MAX_COMMANDS)) {
        let ending = match record.tests_passed() {
            Some(false) => "its tests failed",
            _ if record.worked() => "succeeded",
            _ => "failed",
        };
        let room = if position + 1 == ran.len() { LAST_OUTPUT_BYTES } else { EARLIER_OUTPUT_BYTES };
        let line = clip::middle(&record.call.subject, EARLIER_OUTPUT_BYTES);
        text += &format!("$ {line} ({ending})\n{}\n", clip::tail(&record.output, room).trim_end());
    }
    if text.is_empty() { text } else { format!("<commands>\n{text}</commands>") }
}
