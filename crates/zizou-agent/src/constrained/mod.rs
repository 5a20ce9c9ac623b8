//! The protocol for models without native tool calling.
//!
//! Such a model is usually small and slow. So code finds the files, a schema narrows each reply to
//! the few calls that make sense, and a file's text is asked for apart, as a plain code block.

mod block;
mod draft;
mod excerpt;
mod focus;
mod menu;
mod merge;
mod transcript;
mod wording;

use std::path::{Path, PathBuf};

use draft::{Draft, draft};
use focus::Focus;
pub(crate) use menu::short_call_schema;
use menu::{FINISH, Menu};
use serde_json::{Value, json};
use wording::{Intent, Wording};
use zizou_ledger::Stage;
use zizou_providers::{Assistant, Message, ToolCall, ToolSpec, Window, rescue_calls};

use crate::Origin;
use crate::dispatch::{Setback, WRITE_FILE, Watch};
use crate::harness::{Harness, Said};
use crate::models::Voice;
use crate::outcome::Stop;
use crate::stages::Task;
use crate::thread::Thread;

/// After this many moves in a row, only `finish` is offered.
const MAX_MOVES: usize = 10;
const CALL_WINDOW: Window = Window::Fixed(700);
const PLAN_WINDOW: Window = Window::Fixed(1_200);
/// The files shown with a question take at most one part in so many of the window.
const SHOWN_SHARE: u64 = 6;

/// Leads a model through one step.
#[derive(Default)]
pub(crate) struct Guide {
    bearings: Option<Bearings>,
    /// The files that have had their rewrite since the step, or its latest repair, began.
    attempted: Vec<PathBuf>,
    /// Why verification failed, during a repair.
    complaint: Option<String>,
    moves: usize,
}

/// What code can tell of the request.
struct Bearings {
    wording: Wording,
    focus: Focus,
    /// Told to the model after the request.
    note: String,
}

impl Bearings {
    async fn take(harness: &Harness, request: &str, only_reads: bool) -> Self {
        let wording = Wording::of(request);
        let files = harness.briefing.ranked_files(request).await;
        let focus = Focus::find(&harness.dispatcher.workspace, files, &wording);
        let mut note = focus.remark();
        if only_reads || wording.intent != Intent::Change {
            note = excerpt::show(
                &harness.dispatcher.workspace,
                &focus.files,
                &wording,
                harness.models.bytes_in(SHOWN_SHARE),
            ) + &note;
        }
        Self { wording, focus, note }
    }
}

impl Guide {
    pub(crate) fn repair(&mut self, complaint: &str) {
        *self = Self { bearings: self.bearings.take(), complaint: Some(complaint.to_owned()), ..Self::default() };
    }

    /// The next whole call, or the closing words.
    pub(crate) async fn next_move(
        &mut self,
        harness: &Harness,
        thread: &Thread,
        task: &Task,
        watch: &mut Watch,
    ) -> Result<Said, Stop> {
        let request = task.step.as_ref().map_or_else(|| thread.request().to_owned(), ToString::to_string);
        let bearings = match self.bearings.take() {
            Some(bearings) if bearings.wording.text == request => bearings,
            _ => Bearings::take(harness, &request, watch.only_reads).await,
        };
        let message = self.choose(harness, thread, task, watch, &bearings).await;
        self.bearings = Some(bearings);
        self.moves += 1;
        Ok(Said { message: message?, origin: Origin::Model })
    }

    async fn choose(
        &mut self,
        harness: &Harness,
        thread: &Thread,
        task: &Task,
        watch: &mut Watch,
        bearings: &Bearings,
    ) -> Result<Assistant, Stop> {
        let tools = harness.dispatcher.specs();
        let menu = match self.moves {
            0..MAX_MOVES => Menu::offer(&tools, bearings, &self.attempted, watch, &harness.dispatcher),
            _ => Menu::closing(),
        };
        let system = menu::system_prompt(&tools, &bearings.wording, &bearings.focus);
        let messages = transcript::of(thread, &bearings.note, harness.models.bytes_in(2));
        let reply = constrained_reply(harness, Stage::Build, &system, &messages, &menu.schema(), CALL_WINDOW).await?;

        let Some(mut call) = read_call(&reply, &tools) else { return Ok(Assistant::new(reply, Vec::new())) };
        if call.name == FINISH || self.moves > MAX_MOVES {
            return Ok(Assistant::new(call.arguments["summary"].as_str().unwrap_or_default(), Vec::new()));
        }
        let path = call.arguments["path"].as_str().map(PathBuf::from).filter(|_| call.name == WRITE_FILE);
        if let Some(path) = path {
            self.attempted.push(path.clone());
            if call.arguments.get("content").is_none() {
                let job = Draft { path: &path, task, bearings, complaint: self.complaint.as_deref(), watch };
                match self.text_for(harness, job).await? {
                    Some(text) => call.arguments["content"] = text.into(),
                    None => return Ok(give_up(&path, watch)),
                }
            }
        }
        Ok(Assistant::new("", vec![call]))
    }

    async fn text_for(&self, harness: &Harness, job: Draft<'_>) -> Result<Option<String>, Stop> {
        // The dispatcher will refuse the call, so its text is not worth asking for.
        if job.watch.only_reads { Ok(Some(String::new())) } else { draft(harness, &job).await }
    }
}

fn give_up(path: &Path, watch: &mut Watch) -> Assistant {
    let words = format!("I could not work out a change to {}.", path.display());
    watch.tried_to_write = true;
    if watch.changes.is_empty() {
        watch.setback = Some(Setback::Failure(format!("no usable change to {} was written", path.display())));
    }
    Assistant::new(words, Vec::new())
}

/// The planner's next reply, which can only be a plan.
pub(crate) async fn plan(harness: &Harness, thread: &Thread, submit_plan: &ToolSpec) -> Result<Said, Stop> {
    let bearings = Bearings::take(harness, thread.request(), true).await;
    let messages = transcript::of(thread, &bearings.note, harness.models.bytes_in(2));
    let system = harness.briefing.system_prompt(include_str!("plan.md"));
    let schema = menu::plan_schema(submit_plan, &bearings.focus);
    let reply = constrained_reply(harness, Stage::Plan, &system, &messages, &schema, PLAN_WINDOW).await?;
    let message = match read_call(&reply, std::slice::from_ref(submit_plan)) {
        Some(call) => Assistant::new("", vec![call]),
        None => Assistant::new(reply, Vec::new()),
    };
    Ok(Said { message, origin: Origin::Model })
}

async fn constrained_reply(
    harness: &Harness,
    stage: Stage,
    system: &str,
    messages: &[Message],
    schema: &Value,
    window: Window,
) -> Result<String, Stop> {
    let mut request = harness.models.request(stage, system, messages);
    request.schema = Some(schema);
    request.window = window;
    Ok(harness.models.ask(request, Voice::Silent).await?.message.text)
}

/// The call in a reply. A server may have ignored the schema, so other spellings count too.
fn read_call(reply: &str, tools: &[ToolSpec]) -> Option<ToolCall> {
    let strict = serde_json::from_str::<Value>(reply).ok().and_then(|call| {
        let arguments = call.get("arguments").filter(|arguments| arguments.is_object()).cloned();
        Some(ToolCall::new(call["name"].as_str()?, arguments.unwrap_or_else(|| json!({}))))
    });
    strict.or_else(|| rescue_calls(reply, tools)?.calls.into_iter().next())
}
