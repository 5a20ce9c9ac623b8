//! What a model is shown besides the conversation, and what is taken away when the window fills.

mod compact;
mod conventions;
mod mentions;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use compact::{Pressure, compact};
use conventions::Conventions;
use zizou_providers::Part;
use zizou_tools::{RepoMap, Workspace};

use crate::Budget;
use crate::models::Models;
use crate::reporter::Reporter;
use crate::thread::Thread;

const MAP_OPENING: &str = "<repo-map>";
const LARGE_MAP_OPENING: &str = "<repo-map large>";
/// A later prompt brings the whole one, once that is ready.
const PARTIAL_MAP_OPENING: &str = "<repo-map partial>";

/// Each kind of context takes at most one part in so many of the window, and at most so many bytes.
const MAP: (u64, usize) = (40, 8_000);
const LARGE_MAP: (u64, usize) = (12, 32_000);
const FILES: (u64, usize) = (4, 400_000);
const CONVENTIONS: (u64, usize) = (8, 32_000);
/// Past this many files in a row that do not fit, the budget is taken to be full.
const MAX_MISFITS: usize = 50;

/// Whose conversation is under way. Each plan has a new one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reader {
    Builder,
    Planner,
}

pub(crate) struct Briefing {
    reader: Reader,
    pub(crate) budget: Budget,
    workspace: Arc<Workspace>,
    map: Arc<RepoMap>,
    conventions: Conventions,
    /// The root's conventions, as of the start of the turn.
    standing: String,
    reporter: Reporter,
}

fn room(models: &Models, (share, most): (u64, usize)) -> usize {
    models.bytes_in(share).min(most)
}

impl Briefing {
    pub(crate) fn new(
        workspace: Arc<Workspace>,
        user_folder: Option<PathBuf>,
        budget: Budget,
        reporter: Reporter,
    ) -> Self {
        let map = Arc::new(RepoMap::new(workspace.root()));
        let conventions = Conventions::new(Arc::clone(&workspace), user_folder, reporter.clone());
        Self { reader: Reader::Builder, budget, workspace, map, conventions, standing: String::new(), reporter }
    }

    /// Starts on the map, so that it is ready by the time it is wanted.
    pub(crate) fn warm_up(&self) {
        self.map.refresh();
    }

    pub(crate) fn begin_turn(&mut self, models: &Models) {
        self.standing = self.conventions.of_root(room(models, CONVENTIONS));
    }

    pub(crate) fn system_prompt(&self, role: &str) -> String {
        format!("{}\n\n{}", role.trim_end(), self.standing).trim_end().to_owned()
    }

    /// The conventions of the folders above `path` that the model has not been given yet.
    pub(crate) fn conventions_near(&mut self, path: &Path) -> Option<String> {
        self.conventions.newly_near(path)
    }

    /// Forgets what was shown, unless the builder's conversation simply goes on.
    pub(crate) fn turn_to(&mut self, reader: Reader) {
        if std::mem::replace(&mut self.reader, reader) == Reader::Planner || reader == Reader::Planner {
            self.conventions.forget_nested();
            self.workspace.forget_shown();
        }
    }

    /// The files that `prompt` mentions, after the conventions of their folders.
    pub(crate) fn attachments(&mut self, prompt: &str, models: &Models) -> Vec<Part> {
        let names = mentions::existing(prompt, &self.workspace);
        let conventions = names.iter().filter_map(|name| self.conventions.newly_near(Path::new(name)));
        let mut parts: Vec<_> = conventions.map(Part::Text).collect();
        parts.extend(mentions::attach(&names, &self.workspace, room(models, FILES), models.info(), &self.reporter));
        parts
    }

    /// The map and files that `budget` gives, unless the thread has them.
    pub(crate) async fn overview(&self, budget: Budget, prompt: &str, thread: &Thread, models: &Models) -> Vec<Part> {
        let (opening, size) = if budget == Budget::Max { (LARGE_MAP_OPENING, LARGE_MAP) } else { (MAP_OPENING, MAP) };
        if budget == Budget::Light || thread.has_part(opening) || thread.has_part(LARGE_MAP_OPENING) {
            return Vec::new();
        }
        let (map_room, words) = (room(models, size), prompt.to_owned());
        let (is_whole, map) = self.with_map(move |map| (map.is_whole(), map.render(&words, map_room))).await;
        if map.is_empty() || (!is_whole && thread.has_part(PARTIAL_MAP_OPENING)) {
            return Vec::new();
        }
        let opening = if is_whole { opening } else { PARTIAL_MAP_OPENING };
        let mut parts = vec![Part::Text(format!("{opening}\n{map}</repo-map>"))];
        if budget == Budget::Max {
            parts.extend(self.files(&self.ranked_files(prompt).await, room(models, FILES)));
        }
        parts
    }

    /// The project's files, those that matter most to `prompt` first.
    pub(crate) async fn ranked_files(&self, prompt: &str) -> Vec<PathBuf> {
        let prompt = prompt.to_owned();
        self.with_map(move |map| map.ranked_files(&prompt)).await
    }

    /// The text of as many of `paths` as fit in `room` bytes.
    pub(crate) fn files(&self, paths: &[PathBuf], mut room: usize) -> Vec<Part> {
        let (mut parts, mut misfits) = (Vec::new(), 0);
        for path in paths {
            let fits = self.workspace.root().join(path).metadata().is_ok_and(|found| found.len() < room as u64);
            match fits.then(|| self.workspace.peek(path).ok()).flatten() {
                Some(text) => {
                    self.workspace.note_shown(path, &text);
                    let part = file_part(path, &text);
                    room = room.saturating_sub(part.len());
                    parts.push(Part::Text(part));
                    misfits = 0;
                }
                None if misfits == MAX_MISFITS => break,
                None => misfits += 1,
            }
        }
        parts
    }

    async fn with_map<T: Default + Send + 'static>(&self, read: impl FnOnce(&RepoMap) -> T + Send + 'static) -> T {
        let map = Arc::clone(&self.map);
        let work = move || {
            map.refresh();
            map.wait_briefly();
            read(&map)
        };
        tokio::task::spawn_blocking(work).await.unwrap_or_default()
    }
}

pub(crate) fn file_part(path: &Path, text: &str) -> String {
    let newline = if text.ends_with('\n') { "" } else { "\n" };
    format!("<file path={path:?}>\n{text}{newline}</file>")
}
