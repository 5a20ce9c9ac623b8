//! The protocol for models without native tool calling.
//!
//! Such a model is usually small and slow. So code finds the files, a schema narrows each reply to
//! the few calls that make sense, and a file's text is asked for apart, as a plain code block.

mod block;
mod draft;
mod focus;
mod graft;
mod guide;
mod language;
mod layout;
mod linking;
mod links;
mod menu;
mod merge;
mod named_test;
mod order;
mod outline;
mod part;
mod refactor;
mod review;
mod shortfall;
mod slip;
mod transcript;
mod wording;

use focus::Focus;
pub(crate) use guide::Guide;
pub(crate) use menu::{mark_cut_texts, short_call_schema};
use refactor::Refactor;
use serde_json::{Value, json};
use wording::{Intent, Wording};
use zizou_ledger::Stage;
use zizou_providers::{Assistant, Message, ToolCall, ToolSpec, Window, rescue_calls};

use crate::harness::{Harness, Said};
use crate::models::Voice;
use crate::outcome::Stop;
use crate::thread::Thread;
use crate::{Origin, Route};

const PLAN_WINDOW: Window = Window::Fixed(1_200);
/// The files shown with a question take at most one part in so many of the window.
const SHOWN_SHARE: u64 = 6;

/// What code can tell of the request.
struct Bearings {
    wording: Wording,
    focus: Focus,
    refactors: Vec<Refactor>,
    /// Told to the model after the request.
    note: String,
}

impl Bearings {
    async fn take(harness: &Harness, request: &str, only_reads: bool) -> Self {
        let wording = Wording::of(request);
        let files = harness.briefing.ranked_files(request).await;
        let mut focus = Focus::find(&harness.dispatcher.workspace, files, &wording);
        if wording.follows_up() && !harness.dispatcher.changed_before.is_empty() {
            focus.files.clone_from(&harness.dispatcher.changed_before);
        }
        let mut note = focus.remark();
        if only_reads || wording.intent != Intent::Change {
            note =
                part::show(&harness.dispatcher.workspace, &focus.files, &wording, harness.models.bytes_in(SHOWN_SHARE))
                    + &note;
        }
        let refactors = Refactor::find(&harness.dispatcher.workspace, &focus, &wording);
        Self { wording, focus, refactors, note }
    }
}

/// The routes that the wording leaves open. Given all four, a small model picks nearly at random.
pub(crate) fn routes(prompt: &str) -> &'static [Route] {
    match Wording::of(prompt).intent {
        Intent::Change => &[Route::Build, Route::Plan],
        Intent::Question => &[Route::Chat, Route::Ask],
        Intent::Unclear => Route::ALL,
    }
}

/// The planner's next reply, which can only be a plan.
pub(crate) async fn plan(harness: &Harness, thread: &Thread, submit_plan: &ToolSpec) -> Result<Said, Stop> {
    let bearings = Bearings::take(harness, thread.request(), true).await;
    let messages = transcript::of(thread, &bearings, harness.models.bytes_in(2));
    let system = harness.briefing.system_prompt(include_str!("plan.md"));
    let schema = menu::plan_schema(submit_plan, &bearings.focus);
    let reply = constrained_reply(harness, Stage::Plan, &system, &messages, &schema, PLAN_WINDOW).await?;
    let message = match read_call(&reply, std::slice::from_ref(submit_plan)) {
        Some(mut call) => {
            if let Some(steps) = call.arguments.get_mut("steps").and_then(Value::as_array_mut) {
                order::follow_imports(steps, thread.request());
            }
            Assistant::new("", vec![call])
        }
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
