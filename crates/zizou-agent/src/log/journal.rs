//! Feeding the debug journal from the events.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use serde_json::{Value, json};
use zizou_journal::Record;
use zizou_providers::{Key, Request};

use crate::choices::JournalLevel;
use crate::event::Event;

pub(crate) struct Journal {
    writer: zizou_journal::Log,
    level: JournalLevel,
    /// The arguments of each running call. The journal has one record for a call, written when it ends.
    arguments: HashMap<String, Value>,
}

impl Journal {
    pub(crate) fn new(writer: zizou_journal::Log, level: JournalLevel) -> Self {
        Self { writer, level, arguments: HashMap::new() }
    }

    pub(super) fn path(&self) -> &Path {
        self.writer.path()
    }

    pub(super) fn add_key(&mut self, key: &Key) {
        self.writer.add_secret(key.expose());
    }

    pub(super) fn event(&mut self, event: &Event) -> io::Result<()> {
        match event.innermost() {
            Event::ToolStarted { id, arguments, .. } => {
                self.arguments.insert(id.clone(), arguments.clone());
                Ok(())
            }
            Event::ToolFinished { id, name, ok, output, milliseconds, files, .. } => {
                let arguments = &self.arguments.remove(id).unwrap_or_default();
                self.writer.write(&Record::Tool {
                    name,
                    arguments,
                    ok: *ok,
                    milliseconds: *milliseconds,
                    output,
                    files,
                })
            }
            Event::Message { text } if text.is_empty() => Ok(()),
            _ => self.writer.write(&Record::Event { summary: &event.to_string(), event: json!(event) }),
        }
    }

    pub(super) fn request(&mut self, model: &str, request: &Request<'_>) -> io::Result<()> {
        if self.level != JournalLevel::Prompts {
            return Ok(());
        }
        self.writer.write(&Record::Request { model, request: json!(request) })
    }

    pub(super) fn response(&mut self, text: &str) -> io::Result<()> {
        if self.level != JournalLevel::Prompts {
            return Ok(());
        }
        let event = json!({"type": "response", "text": text});
        self.writer.write(&Record::Event { summary: &format!("RESPONSE\n{text}"), event })
    }
}
