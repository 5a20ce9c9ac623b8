//! The one loop: ask the model, dispatch its calls, repeat.
//!
//! The loop knows nothing of plans, checks, small models or storage:
//!
//! - The [`Role`] says who is working: the system prompt, the model, the tools and the rights.
//! - The [`Attempt`] holds all that changes: the conversation, and the record of calls.
//! - The [`Services`] give access to the models and the disk, and hold the permissions and the hooks.
//! - The caller, a strategy, decides what a [`Report`] means, and whether to run the loop again.
//!
//! To cancel the loop, drop its future. The attempt stays fit for another run.

use zizou_providers::{Assistant, CallError, ErrorKind, Message, ToolCall, ToolSpec, rescue_calls};

use crate::attempt::Attempt;
use crate::cache::Sent;
use crate::caller::Streaming;
use crate::context::{Pressure, compact, is_compaction_due};
use crate::dispatch::{Answer, Moment};
use crate::event::{Event, Origin};
use crate::role::Role;
use crate::services::Services;
use crate::stop::Stop;

/// How the model ended its work.
pub(crate) enum Report {
    /// It replied without a call.
    Answer(String),
    /// It called the role's handovers. The caller gives each call its result before the thread goes on.
    Handover(Vec<ToolCall>),
}

impl Report {
    /// What the model said last. A role without handovers always ends with an answer.
    pub(crate) fn into_answer(self) -> String {
        match self {
            Self::Answer(text) => text,
            Self::Handover(_) => String::new(),
        }
    }
}

/// One reply, and where the calls in it came from.
struct Reply {
    message: Assistant,
    origin: Origin,
}

/// Lets the model work on the attempt's thread until it answers or hands over.
pub(crate) async fn run(services: &Services, role: &Role, attempt: &mut Attempt) -> Result<Report, Stop> {
    let mut sent_back = 0;
    for _ in 0..role.max_rounds {
        attempt.thread.settle();
        let Reply { message, origin } = next_reply(services, role, attempt).await?;
        record(&message, services, attempt);

        if message.calls.is_empty() {
            let answer = Answer { text: &message.text, sent_back };
            let Some(objection) = services.dispatcher.hooks_for(role, attempt).objection_to_answer(&answer).await?
            else {
                return Ok(Report::Answer(message.text));
            };
            attempt.thread.note_text(objection);
            sent_back += 1;
            continue;
        }

        let is_handover = |call: &ToolCall| role.handovers.iter().any(|handover| handover.answers_to(&call.name));
        let (handovers, calls): (Vec<_>, Vec<_>) = message.calls.into_iter().partition(is_handover);
        services.dispatcher.dispatch(calls, origin, role, attempt).await?;
        if !handovers.is_empty() {
            return Ok(Report::Handover(handovers));
        }
    }
    Err(Stop::Stuck(format!("the model reached its limit of {} rounds; say `continue` to go on", role.max_rounds)))
}

/// Asks the model, and asks again wherever a change to the thread can cure the provider's refusal.
async fn next_reply(services: &Services, role: &Role, attempt: &mut Attempt) -> Result<Reply, Stop> {
    let tools = role.specs();
    let mut has_dropped_reasoning = false;
    loop {
        make_room(services, role, attempt, Pressure::IfNeeded).await?;
        let request = role.request(attempt.thread.messages(), &tools);
        let error = match services.caller.call(&*role.model, request, Streaming::Shown).await {
            Ok(reply) => {
                let counted = reply.tokens.map_or(0, |tokens| tokens.prompt());
                let sent = Sent::new(&request, role.info(), reply.tokens.unwrap_or_default());
                attempt.thread.uncounted_tokens = counted.saturating_sub(request.estimated_tokens());
                attempt.thread.cache.observe(sent, role.info()).into_iter().for_each(|news| services.log.emit(news));
                return Ok(with_written_calls(reply.message, &tools));
            }
            Err(CallError::Model(error)) => error,
            Err(cap) => return Err(cap.into()),
        };

        let is_cured = match error.kind {
            ErrorKind::StaleReasoning if !has_dropped_reasoning => {
                attempt.thread.forget_reasoning();
                has_dropped_reasoning = true;
                true
            }
            ErrorKind::ContextOverflow => make_room(services, role, attempt, Pressure::Refused).await?,
            ErrorKind::RefusedImage if attempt.thread.drop_latest_images() => {
                services.log.notice(format!("an image was refused, and has left the conversation ({error})"));
                true
            }
            ErrorKind::Declined => {
                attempt.thread.withdraw_request();
                attempt.seen.clear();
                services.log.notice("the declined request has left the conversation");
                false
            }
            _ => false,
        };
        if !is_cured {
            return Err(Stop::Provider(error));
        }
    }
}

/// Shortens the thread if `pressure` calls for that, and tells the hooks. Returns whether anything was freed.
pub(crate) async fn make_room(
    services: &Services,
    role: &Role,
    attempt: &mut Attempt,
    pressure: Pressure,
) -> Result<bool, Stop> {
    if !is_compaction_due(role, &attempt.thread, pressure) {
        return Ok(false);
    }
    let was_asked = pressure == Pressure::Asked;
    services.dispatcher.hooks_for(role, attempt).announce(Moment::BeforeCompaction { was_asked }).await?;
    let has_freed = compact(&services.caller, role, attempt, pressure).await?;
    if has_freed {
        services.dispatcher.hooks_for(role, attempt).announce(Moment::AfterCompaction { was_asked }).await?;
    }
    attempt.thread.settle();
    Ok(has_freed)
}

/// Rescues calls that the model wrote as text. They go through the same permissions, and are counted.
fn with_written_calls(message: Assistant, tools: &[ToolSpec]) -> Reply {
    if message.calls.is_empty()
        && let Some(rescued) = rescue_calls(&message.text, tools)
    {
        return Reply { message: Assistant::new(rescued.text, rescued.calls), origin: Origin::Fallback };
    }
    Reply { message, origin: Origin::Model }
}

/// Enters a reply in the event stream and the thread. Providers refuse a history with an empty message in it.
fn record(message: &Assistant, services: &Services, attempt: &mut Attempt) {
    let text = message.text.trim();
    services.log.emit(Event::Message { text: text.to_owned() });
    if !text.is_empty() || !message.calls.is_empty() {
        attempt.thread.push(Message::Assistant(message.clone()));
    }
}
