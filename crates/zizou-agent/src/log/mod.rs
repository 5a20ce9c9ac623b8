//! The session's log: entries with an id and a parent. The history, the transcript and the outcome are folds of it.

mod entry;
mod file;
mod format1;
mod history;
mod journal;
mod keys;
mod saved;
mod thread;
mod tree;

use std::io;
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use entry::{Entry, Shown};
pub use file::ArchiveError;
pub(crate) use file::{Restored, SessionFile};
pub(crate) use history::{History, INTERRUPTED, is_worth_dropping, rounds_newest_first};
pub(crate) use journal::Journal;
use keys::Keys;
use parking_lot::Mutex;
pub(crate) use saved::fresh_id;
pub use saved::{SavedSession, saved_sessions};
pub(crate) use thread::{Thread, UserRequest};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use zizou_providers::{Key, Request};

use crate::clip;
use crate::event::Event;

/// Passes each event to the turn's reader, the session's file and the debug journal. Clones share all three.
#[derive(Clone)]
pub(crate) struct Log {
    sinks: Arc<Mutex<Sinks>>,
    /// The subagent whose events this clone passes on.
    subagent: Option<Arc<SubagentTag>>,
}

struct SubagentTag {
    task: String,
    name: String,
}

struct Sinks {
    reader: Option<UnboundedSender<Event>>,
    /// The turn's events so far, without the transient ones.
    turn: Vec<Event>,
    /// `None` once it could not be written.
    file: Option<SessionFile>,
    journal: Option<Journal>,
    keys: Keys,
}

impl Log {
    pub(crate) fn new(file: SessionFile, journal: Option<Journal>, keys: Vec<Key>) -> Self {
        let sinks = Sinks { reader: None, turn: Vec::new(), file: Some(file), journal, keys: Keys(keys) };
        Self { sinks: Arc::new(Mutex::new(sinks)), subagent: None }
    }

    /// The same log, for the subagent `name` that the call `task` started. A subagent's own subagent speaks as it.
    pub(crate) fn for_subagent(&self, task: &str, name: &str) -> Self {
        let tag = || Arc::new(SubagentTag { task: task.to_owned(), name: name.to_owned() });
        Self { sinks: Arc::clone(&self.sinks), subagent: Some(self.subagent.clone().unwrap_or_else(tag)) }
    }

    pub(crate) fn begin_turn(&self) -> UnboundedReceiver<Event> {
        let (sender, receiver) = unbounded_channel();
        let mut sinks = self.sinks.lock();
        sinks.reader = Some(sender);
        sinks.turn.clear();
        receiver
    }

    pub(crate) fn end_turn(&self) -> Vec<Event> {
        mem::take(&mut self.sinks.lock().turn)
    }

    /// Makes the session's file, if it has none yet, with a title from these words.
    pub(crate) fn start_saving(&self, words: &str) {
        self.sinks.lock().write_file(|file, keys| file.create(clip::title(&keys.removed_from(words.to_owned()))));
    }

    pub(crate) fn emit(&self, event: Event) {
        let event = match (self.subagent.as_deref(), event) {
            (None, event) | (_, event @ Event::Notice { .. }) => event,
            (Some(tag), Event::Usage { call, .. }) => Event::Usage { call, task: Some(tag.task.clone()) },
            (Some(SubagentTag { task, name }), event) => {
                Event::Subagent { task: task.clone(), name: name.clone(), event: Box::new(event) }
            }
        };
        let mut sinks = self.sinks.lock();
        let event = sinks.keys.removed_from_event(event);
        if !event.is_transient() {
            sinks.write_journal(|journal| journal.event(&event));
            sinks.write_file(|file, keys| file.append(&Entry::Event(event.clone()), keys));
            sinks.turn.push(event.clone());
        }
        sinks.send(event);
    }

    pub(crate) fn notice(&self, text: impl Into<String>) {
        self.emit(Event::Notice { text: text.into() });
    }

    pub(crate) fn save(&self, entry: &Entry) {
        self.sinks.lock().write_file(|file, keys| file.append(entry, keys));
    }

    /// Lends out the session's file. `work` must not use the log.
    pub(crate) fn with_file<T, E: From<io::Error>>(
        &self,
        work: impl FnOnce(&mut SessionFile) -> Result<T, E>,
    ) -> Result<T, E> {
        work(self.sinks.lock().file.as_mut().ok_or_else(|| io::Error::other("this session is no longer being saved"))?)
    }

    pub(crate) fn journal_request(&self, model: &str, request: &Request<'_>) {
        self.sinks.lock().write_journal(|journal| journal.request(model, request));
    }

    /// Records a reply that no event shows, such as a verdict before it is read.
    pub(crate) fn journal_response(&self, text: &str) {
        self.sinks.lock().write_journal(|journal| journal.response(text));
    }

    /// The id of the call that started the subagent whose log this is.
    pub(crate) fn task(&self) -> Option<&str> {
        self.subagent.as_ref().map(|tag| tag.task.as_str())
    }

    /// Where the session is saved, if it is.
    pub(crate) fn file_path(&self) -> Option<PathBuf> {
        self.sinks.lock().file.as_ref().map(|file| file.path().to_owned())
    }

    pub(crate) fn journal_path(&self) -> Option<PathBuf> {
        self.sinks.lock().journal.as_ref().map(|journal| journal.path().to_owned())
    }

    pub(crate) fn add_key(&self, key: Key) {
        let mut sinks = self.sinks.lock();
        if let Some(journal) = &mut sinks.journal {
            journal.add_key(&key);
        }
        sinks.keys.0.push(key);
    }

    /// Removes keys from what the user wrote, and tells the user if there were any. This is done first, since a key
    /// that is later cut in two would no longer be found.
    pub(crate) fn admit(&self, written: &str) -> String {
        let text = self.without_keys(written.to_owned());
        if text != written {
            self.notice("an API key in your message was replaced by [key], so it is neither sent nor stored");
        }
        text
    }

    pub(crate) fn without_keys(&self, text: String) -> String {
        self.sinks.lock().keys.removed_from(text)
    }
}

impl Sinks {
    fn write_file(&mut self, write: impl FnOnce(&mut SessionFile, &Keys) -> io::Result<()>) {
        if let Some(Err(error)) = self.file.as_mut().map(|file| write(file, &self.keys)) {
            self.file = None;
            self.send(Event::Notice { text: format!("the rest of this session is not saved: {error}") });
        }
    }

    fn write_journal(&mut self, write: impl FnOnce(&mut Journal) -> io::Result<()>) {
        if let Some(Err(error)) = self.journal.as_mut().map(write) {
            self.journal = None;
            self.send(Event::Notice { text: format!("the journal stops here, because it cannot be written: {error}") });
        }
    }

    fn send(&self, event: Event) {
        if let Some(reader) = &self.reader {
            // A caller that only wants the outcome has stopped reading.
            let _ = reader.send(event);
        }
    }
}
