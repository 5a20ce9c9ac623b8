//! Leading a model through one step.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};
use zizou_ledger::Stage;
use zizou_providers::{Assistant, ToolCall, Window};

use super::draft::{Draft, draft};
use super::menu::{self, FINISH, Menu};
use super::named_test::{NamedTest, TestResult, culprit};
use super::refactor::Refactor;
use super::wording::Intent;
use super::{Bearings, constrained_reply, read_call, transcript};
use crate::Origin;
use crate::dispatch::{Setback, WRITE_FILE, Watch};
use crate::harness::{Harness, Said};
use crate::outcome::Stop;
use crate::stages::Task;
use crate::thread::Thread;

/// After this many moves in a row, only `finish` is offered.
const MAX_MOVES: usize = 10;
const CALL_WINDOW: Window = Window::Fixed(700);

#[derive(Default)]
pub(crate) struct Guide {
    bearings: Option<Bearings>,
    test: Option<NamedTest>,
    /// The named test's output, or why verification failed.
    complaint: Option<String>,
    pub(super) progress: Progress,
}

/// What has happened since the step, or its latest repair, began.
#[derive(Default)]
pub(super) struct Progress {
    /// The files that have had their rewrite.
    pub(super) attempted: Vec<PathBuf>,
    pub(super) refactored: Vec<Refactor>,
    pub(super) has_written: bool,
    pub(super) is_repair: bool,
    /// The calls since the last write. A small model would run a command again and again.
    calls: Vec<(String, Value)>,
    moves: usize,
}

impl Guide {
    pub(crate) fn repair(&mut self, complaint: &str) {
        let refactored = std::mem::take(&mut self.progress.refactored);
        self.progress = Progress { is_repair: true, refactored, ..Progress::default() };
        self.complaint = Some(complaint.to_owned());
    }

    /// The next whole calls, or the closing words.
    pub(crate) async fn next_move(
        &mut self,
        harness: &mut Harness,
        thread: &Thread,
        task: &Task,
        watch: &mut Watch,
    ) -> Result<Said, Stop> {
        let request = task.step.as_ref().map_or_else(|| thread.request().to_owned(), ToString::to_string);
        let bearings = match self.bearings.take() {
            Some(bearings) if bearings.wording.text == request => bearings,
            _ => self.take_bearings(harness, &request, task, watch).await,
        };
        let mut message = None;
        while message.is_none() {
            message = self.choose(harness, thread, task, watch, &bearings).await?;
            self.progress.moves += 1;
        }
        self.bearings = Some(bearings);
        Ok(Said { message: message.unwrap_or_default(), origin: Origin::Model })
    }

    async fn take_bearings(&mut self, harness: &mut Harness, request: &str, task: &Task, watch: &Watch) -> Bearings {
        let mut bearings = Bearings::take(harness, request, watch.only_reads).await;
        if let Some(step) = task.step.as_ref().filter(|step| !step.files.is_empty()) {
            // However it is worded, a step is a change to its own files.
            bearings.focus.narrow_to(&harness.dispatcher.workspace, &step.files);
            (bearings.wording.intent, bearings.note) = (Intent::Change, String::new());
        }
        self.progress = Progress::default();
        let may_test = !watch.only_reads && bearings.wording.intent == Intent::Change;
        self.test = NamedTest::find(&harness.dispatcher, &bearings).filter(|_| may_test);
        self.complaint = self.test_failure(harness).await;
        match self.complaint.as_deref().map(|output| culprit(output, &bearings.focus.all)) {
            Some(Some(file)) => bearings.focus.files = vec![file.clone()],
            Some(None) => {}
            // What passed before the change says little after it.
            None => self.test = None,
        }
        bearings
    }

    async fn test_failure(&mut self, harness: &mut Harness) -> Option<String> {
        match self.test.as_ref()?.run(&mut harness.dispatcher).await {
            TestResult::Failed(output) => return Some(output),
            TestResult::NotRun => self.test = None,
            TestResult::Passed => {}
        }
        None
    }

    /// `None` if the move came to nothing, and another is worth trying.
    async fn choose(
        &mut self,
        harness: &mut Harness,
        thread: &Thread,
        task: &Task,
        watch: &mut Watch,
        bearings: &Bearings,
    ) -> Result<Option<Assistant>, Stop> {
        // Offered a tool, a small model uses it, even on a greeting.
        let tools = if task.is_small_talk { Arc::default() } else { harness.dispatcher.specs() };
        let menu = match self.progress.moves {
            0..MAX_MOVES => Menu::offer(&tools, bearings, &self.progress, watch, &harness.dispatcher),
            _ => Menu::closing(),
        };
        if !menu.is_work_due
            && let Some(words) = self.admission(harness, watch).await
        {
            return Ok(Some(Assistant::new(words, Vec::new())));
        }
        let system = menu::system_prompt(&tools, bearings);
        let messages = transcript::of(thread, bearings, harness.models.bytes_in(2));
        let reply = constrained_reply(harness, Stage::Build, &system, &messages, &menu.schema(), CALL_WINDOW).await?;

        let Some(mut call) = read_call(&reply, &tools) else { return Ok(Some(Assistant::new(reply, Vec::new()))) };
        if call.name == FINISH || self.progress.moves > MAX_MOVES {
            let summary = call.arguments["summary"].as_str().unwrap_or_default();
            return Ok(Some(Assistant::new(self.truthful(summary, bearings, watch), Vec::new())));
        }
        let is_chosen = |refactor: &&Refactor| refactor.call() == (call.name.as_str(), call.arguments.clone());
        if let Some(refactor) = bearings.refactors.iter().find(is_chosen) {
            return Ok(self.refactor(harness, bearings, refactor));
        }
        if let Some(path) = call.arguments["path"].as_str().map(PathBuf::from).filter(|_| call.name == WRITE_FILE) {
            if watch.changes.is_empty() && is_taken(harness, bearings, &path) {
                let failure = format!("a new file was asked for, but {} exists", path.display());
                let words = format!("I changed nothing: {failure}.");
                (watch.tried_to_write, watch.setback) = (true, Some(Setback::Failure(failure)));
                return Ok(Some(Assistant::new(words, Vec::new())));
            }
            self.progress.attempted.push(path.clone());
            // While only reading, the dispatcher will refuse the call, so its text is not worth asking for.
            if call.arguments.get("content").is_none() && watch.only_reads {
                call.arguments["content"] = "".into();
            } else if call.arguments.get("content").is_none() {
                let (complaint, is_repair) = (self.complaint.as_deref(), self.progress.is_repair);
                let job = Draft {
                    path: &path,
                    task,
                    bearings,
                    complaint,
                    is_repair,
                    watch,
                    earlier: &harness.dispatcher.changes,
                };
                let Some(drafted) = draft(harness, &job).await? else { return Ok(None) };
                watch.fell_short = drafted.falls_short;
                call.arguments["content"] = drafted.text.into();
            }
            self.progress.has_written = true;
            self.progress.calls.clear();
        } else if self.progress.calls.contains(&(call.name.clone(), call.arguments.clone())) {
            self.progress.moves = MAX_MOVES;
            return Ok(None);
        } else {
            self.progress.calls.push((call.name.clone(), call.arguments.clone()));
        }
        Ok(Some(Assistant::new("", vec![call])))
    }

    /// Asked for a change, a small model says that it made it, whether or not it could.
    fn truthful(&self, summary: &str, bearings: &Bearings, watch: &Watch) -> String {
        let did_nothing = watch.changes.is_empty() && self.progress.calls.is_empty();
        match bearings.focus.remark() {
            _ if matches!(watch.setback, Some(Setback::RefusedCommand(_))) && watch.changes.is_empty() => {
                "The command was not allowed, so I did not run it.".to_owned()
            }
            _ if bearings.wording.intent != Intent::Change || !did_nothing => summary.to_owned(),
            missing if !missing.is_empty() => format!("{missing}I changed nothing."),
            _ if watch.only_reads => format!("{summary}\n\n(This mode only reads, so nothing was changed.)"),
            _ if matches!(watch.setback, Some(Setback::RefusedWrite(_))) => {
                "The change was not allowed, so I made none.".to_owned()
            }
            _ => summary.to_owned(),
        }
    }

    fn refactor(&mut self, harness: &Harness, bearings: &Bearings, refactor: &Refactor) -> Option<Assistant> {
        self.progress.refactored.push(refactor.clone());
        let files = refactor.apply(&harness.dispatcher.workspace, &bearings.focus, &bearings.wording);
        let write = |(path, text)| ToolCall::new(WRITE_FILE, json!({"path": path, "content": text}));
        let calls: Vec<_> = files.into_iter().map(write).collect();
        self.progress.has_written |= !calls.is_empty();
        (!calls.is_empty()).then(|| Assistant::new("", calls))
    }

    /// The closing words, where code knows that the work has failed. The model would claim otherwise.
    async fn admission(&mut self, harness: &mut Harness, watch: &mut Watch) -> Option<String> {
        let (words, failure) = match self.progress.attempted.last() {
            _ if self.progress.has_written && watch.setback.is_none() => {
                let failure = self.test_failure(harness).await;
                // A test that has turned green outweighs any doubt about the wording.
                watch.fell_short &= failure.is_some() || self.test.is_none();
                ("I made a change, but it still fails.".to_owned(), failure?)
            }
            Some(path) if !self.progress.has_written && self.progress.is_repair && !watch.changes.is_empty() => {
                return Some(format!("I found no better change to {}.", path.display()));
            }
            Some(path) if !self.progress.has_written => {
                let path = path.display();
                (format!("I could not work out a change to {path}."), format!("no usable change to {path} was written"))
            }
            _ => return None,
        };
        (watch.tried_to_write, watch.setback) = (true, Some(Setback::Failure(failure)));
        Some(words)
    }
}

/// Whether the name that the model made up for a new file is that of an unrelated one.
fn is_taken(harness: &Harness, Bearings { wording, focus, .. }: &Bearings, path: &Path) -> bool {
    let is_expected = focus.files.iter().chain(&focus.new).any(|expected| expected == path);
    wording.says_new_file() && !is_expected && harness.dispatcher.workspace.root().join(path).exists()
}
