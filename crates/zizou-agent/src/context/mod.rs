//! What a model is shown besides the conversation, and what is taken away when the window fills.

mod compact;
mod conventions;
mod files;
mod mentions;
mod overview;
mod place;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use compact::{Pressure, compact, is_compaction_due};
use conventions::{Convention, Conventions};
pub(crate) use overview::map_tokens_in;
pub(crate) use overview::{is_named, names_word, path_words};
use zizou_providers::ModelInfo;
use zizou_tools::{RepoMap, Workspace};

use crate::attempt::Attempt;
use crate::caller::bytes_in;
use crate::log::{Log, Thread};
use crate::setup::SharedSetup;

/// How much one kind of context may take.
#[derive(Clone, Copy)]
struct Room {
    /// One part in so many of the context window.
    share: u64,
    max_bytes: usize,
}

const MAP: Room = Room { share: 40, max_bytes: 8_000 };
const LARGE_MAP: Room = Room { share: 12, max_bytes: 32_000 };
const FILES: Room = Room { share: 4, max_bytes: 400_000 };
const CONVENTIONS: Room = Room { share: 8, max_bytes: 32_000 };

impl Room {
    fn bytes(self, model: &ModelInfo) -> usize {
        bytes_in(model, self.share).min(self.max_bytes)
    }
}

/// The sources of context. What a thread has been shown is the thread's to remember.
#[derive(Clone)]
pub(crate) struct Briefing {
    map: Arc<RepoMap>,
    conventions: Arc<Conventions>,
    log: Log,
}

impl Briefing {
    pub(crate) fn new(workspace: &Arc<Workspace>, setup: SharedSetup, log: Log) -> Self {
        let conventions = Conventions::new(Arc::clone(workspace), setup, log.clone());
        Self { map: Arc::new(RepoMap::of(workspace)), conventions: Arc::new(conventions), log }
    }

    /// Starts on the map, so that it is ready by the time it is wanted.
    pub(crate) fn warm_up(&self) {
        self.map.refresh();
    }

    /// The user's and the project's conventions, for a system prompt.
    pub(crate) fn standing_conventions(&self, model: &ModelInfo) -> String {
        self.conventions.of_root(CONVENTIONS.bytes(model))
    }

    /// The user's and the project's conventions, file by file.
    pub(crate) fn conventions(&self, model: &ModelInfo) -> Vec<Convention> {
        self.conventions.standing(CONVENTIONS.bytes(model))
    }

    /// Shows the conventions for `paths` that the thread does not have yet.
    pub(crate) fn show_conventions_near(&self, paths: &[&Path], model: &ModelInfo, thread: &mut Thread) {
        self.conventions.show_near(paths, CONVENTIONS.bytes(model), thread);
    }

    /// Shows the files that `prompt` mentions with `@`, after the conventions of their folders.
    pub(crate) fn attach_mentions(&self, prompt: &str, model: &ModelInfo, attempt: &mut Attempt) {
        let names = mentions::existing(prompt, &attempt.workspace);
        let paths: Vec<_> = names.iter().map(Path::new).collect();
        self.show_conventions_near(&paths, model, &mut attempt.thread);
        mentions::attach(&names, FILES.bytes(model), model, attempt, &self.log);
    }

    /// Shows the text of as many of `paths` as fit, after the conventions of their folders.
    pub(crate) fn attach_files(&self, paths: &[PathBuf], model: &ModelInfo, attempt: &mut Attempt) {
        for (path, text) in files::fitting(paths, FILES.bytes(model), &attempt.workspace) {
            self.show_conventions_near(&[path], model, &mut attempt.thread);
            files::show_whole(path, &text, attempt);
        }
    }
}
