//! The one event stream, and the records that are fed from it.

use std::collections::HashMap;
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use zizou_journal::{Log, Record};
use zizou_providers::{Key, Request};

use crate::archive::{Archive, Entry};
use crate::{Event, JournalLevel, Origin, Outcome, StepOutcome};

/// Passes each event to the turn's reader, the session file, the journal and the turn's totals.
#[derive(Clone)]
pub(crate) struct Reporter(Arc<Mutex<Sinks>>);

struct Sinks {
    reader: Option<UnboundedSender<Event>>,
    archive: Option<Archive>,
    journal: Option<Log>,
    level: JournalLevel,
    keys: Vec<Key>,
    /// The name and arguments of each call that has started and not finished.
    running: HashMap<String, (String, Value)>,
    totals: Outcome,
}

impl Reporter {
    pub(crate) fn new(archive: Option<Archive>, journal: Option<Log>, level: JournalLevel, keys: Vec<Key>) -> Self {
        let (reader, running, totals) = Default::default();
        Self(Arc::new(Mutex::new(Sinks { reader, archive, journal, level, keys, running, totals })))
    }

    pub(crate) fn begin_turn(&self) -> UnboundedReceiver<Event> {
        let (sender, receiver) = unbounded_channel();
        let mut sinks = self.0.lock();
        sinks.reader = Some(sender);
        sinks.totals = Outcome::default();
        receiver
    }

    /// What the turn's events add up to.
    pub(crate) fn take_totals(&self) -> Outcome {
        mem::take(&mut self.0.lock().totals)
    }

    /// The id and name of each call that was cut short.
    pub(crate) fn unfinished_calls(&self) -> Vec<(String, String)> {
        self.0.lock().running.iter().map(|(id, (name, _))| (id.clone(), name.clone())).collect()
    }

    pub(crate) fn journal_path(&self) -> Option<PathBuf> {
        self.0.lock().journal.as_ref().map(|journal| journal.path().to_owned())
    }

    pub(crate) fn notice(&self, text: impl Into<String>) {
        self.emit(Event::Notice { text: text.into() });
    }

    pub(crate) fn add_key(&self, key: Key) {
        self.0.lock().keys.push(key);
    }

    pub(crate) fn redacted(&self, text: &str) -> String {
        without_keys(text.to_owned(), &self.0.lock().keys)
    }

    pub(crate) fn emit(&self, event: Event) {
        let mut sinks = self.0.lock();
        let event = sinks.redacted(event);
        if !event.is_transient() {
            sinks.count(&event);
            sinks.log_event(&event);
            sinks.save(&Entry::Event(std::borrow::Cow::Borrowed(&event)));
        }
        sinks.send(event);
    }

    pub(crate) fn save(&self, entry: &Entry<'_>) {
        self.0.lock().save(entry);
    }

    pub(crate) fn log_request(&self, model: &str, request: &Request<'_>) {
        let mut sinks = self.0.lock();
        if sinks.level == JournalLevel::Prompts {
            sinks.log(&Record::Request { model, request: json!(request) });
        }
    }

    /// Records a reply that no event shows, such as a verdict before it is read.
    pub(crate) fn log_reply(&self, text: &str) {
        let mut sinks = self.0.lock();
        if sinks.level == JournalLevel::Prompts {
            sinks.log(&Record::Event {
                summary: &format!("RESPONSE\n{text}"),
                event: json!({"type": "response", "text": text}),
            });
        }
    }
}

pub(crate) fn without_keys(text: String, keys: &[Key]) -> String {
    keys.iter().fold(text, |text, key| key.redact(&text))
}

impl Sinks {
    /// It goes by way of JSON, so that no field can be forgotten.
    fn redacted(&self, event: Event) -> Event {
        let json = if self.keys.is_empty() { None } else { serde_json::to_string(&event).ok() };
        let leaking = json.filter(|json| self.keys.iter().any(|key| json.contains(key.expose())));
        leaking.and_then(|json| serde_json::from_str(&without_keys(json, &self.keys)).ok()).unwrap_or(event)
    }

    fn count(&mut self, event: &Event) {
        let totals = &mut self.totals;
        match event {
            Event::Usage { call } => totals.usage.add(call),
            Event::ToolStarted { origin, .. } => {
                totals.tool_calls += u64::from(*origin != Origin::Harness);
                totals.fallbacks += u64::from(*origin == Origin::Fallback);
            }
            Event::Message { text } if !text.is_empty() => totals.text.clone_from(text),
            Event::StepFinished { id, status } => totals.steps.push(StepOutcome { id: id.clone(), status: *status }),
            Event::Escalated { reason } => totals.escalation = Some(*reason),
            _ => {}
        }
    }

    fn log_event(&mut self, event: &Event) {
        match event {
            Event::ToolStarted { id, name, arguments, .. } => {
                self.running.insert(id.clone(), (name.clone(), arguments.clone()));
            }
            Event::ToolFinished { id, name, ok, output, milliseconds, files } => {
                let (_, arguments) = &self.running.remove(id).unwrap_or_default();
                self.log(&Record::Tool { name, arguments, ok: *ok, milliseconds: *milliseconds, output, files });
            }
            Event::Message { text } if text.is_empty() => {}
            _ if self.journal.is_some() => {
                self.log(&Record::Event { summary: &event.to_string(), event: json!(event) })
            }
            _ => {}
        }
    }

    fn log(&mut self, record: &Record<'_>) {
        if let Some(Err(error)) = self.journal.as_mut().map(|journal| journal.write(record)) {
            self.journal = None;
            self.send(Event::Notice { text: format!("the journal stops here, because it cannot be written: {error}") });
        }
    }

    fn save(&mut self, entry: &Entry<'_>) {
        if let Some(Err(error)) = self.archive.as_mut().map(|archive| archive.append(entry, &self.keys)) {
            self.archive = None;
            self.send(Event::Notice { text: format!("the rest of this session is not saved: {error}") });
        }
    }

    fn send(&self, event: Event) {
        if let Some(reader) = &self.reader {
            // A caller that only wants the outcome has stopped reading.
            let _ = reader.send(event);
        }
    }
}
