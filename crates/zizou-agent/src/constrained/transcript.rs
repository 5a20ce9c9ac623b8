//! The conversation as a model without native tools is shown it.

use serde_json::json;
use zizou_providers::{Message, Part};

use super::Bearings;
use super::wording::Intent;
use crate::clip;
use crate::dispatch::WRITE_FILE;
use crate::thread::Thread;

/// The current request and its rounds as plain messages, in about `room` bytes. Earlier turns come
/// only in brief: a small model reads slowly, and its server forgets the prompt at every file request.
pub(super) fn of(thread: &Thread, bearings: &Bearings, room: usize) -> Vec<Message> {
    // A request that stands alone goes without the earlier turns, whose answers would be copied.
    let stands_alone =
        (bearings.focus.is_named && bearings.wording.intent == Intent::Change) || bearings.wording.runs();
    let (note, recap) = (bearings.note.trim_end(), thread.recap().filter(|_| !stands_alone));
    let current = &thread.messages()[thread.anchor()..];
    let each = room / current.len().max(2);
    let mut messages = Vec::new();
    for (position, message) in current.iter().enumerate() {
        messages.push(match message {
            Message::User(parts) if position == 0 => {
                let lead = recap.iter().cloned().chain((!note.is_empty()).then(|| note.to_owned()));
                let texts: Vec<_> = lead.chain(parts.iter().filter_map(Part::as_text).map(str::to_owned)).collect();
                let images = parts.iter().filter(|part| part.as_text().is_none()).cloned();
                Message::User(
                    images.chain([Part::Text(clip::middle(&texts.join("\n\n"), room).into_owned())]).collect(),
                )
            }
            Message::Assistant(assistant) => {
                let mut call = json!({"name": super::menu::FINISH, "arguments": {"summary": assistant.text}});
                if let Some(first) = assistant.calls.first() {
                    let arguments = if first.name == WRITE_FILE {
                        json!({"path": first.arguments["path"]})
                    } else {
                        first.arguments.clone()
                    };
                    call = json!({"name": first.name, "arguments": arguments});
                }
                Message::assistant(call.to_string())
            }
            other if other.text().trim().is_empty() => Message::user("It worked, and printed nothing."),
            other => Message::user(clip::middle(&other.text(), each)),
        });
    }
    messages
}
