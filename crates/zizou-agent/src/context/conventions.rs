//! The instruction files, as a model is shown them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use zizou_tools::Workspace;

use crate::clip;
use crate::log::{Log, Shown, Thread};
use crate::setup::{Part, SharedSetup, State};

/// All the instruction files together get at most this many times the room of one.
const TOTAL_ROOM_IN_FILES: usize = 3;

pub(super) struct Conventions {
    workspace: Arc<Workspace>,
    setup: SharedSetup,
    /// What the user has been told already.
    reported: Mutex<HashSet<String>>,
    log: Log,
}

/// An instruction file, and its text for a model. That is empty if the file is not in use.
pub(crate) struct Convention {
    pub(crate) part: Part,
    pub(crate) text: String,
    path: PathBuf,
    /// Why some of it, or all, is left out.
    problem: Option<String>,
}

impl Conventions {
    pub(super) fn new(workspace: Arc<Workspace>, setup: SharedSetup, log: Log) -> Self {
        Self { workspace, setup, reported: Mutex::default(), log }
    }

    /// The user's files and then the project's, as they are now, each cut to `room` bytes.
    pub(super) fn standing(&self, room: usize) -> Vec<Convention> {
        self.fit(self.setup.get().instructions(), room)
    }

    /// The text of the [standing](Self::standing) files, for a system prompt.
    pub(super) fn of_root(&self, room: usize) -> String {
        let conventions = self.standing(room);
        conventions.iter().for_each(|convention| self.report(convention));
        conventions.into_iter().map(|convention| convention.text).collect()
    }

    /// Shows the instruction files for `paths` that the thread does not have, the outermost first.
    pub(super) fn show_near(&self, paths: &[&Path], room: usize, thread: &mut Thread) {
        let real: Vec<_> = paths.iter().filter_map(|path| self.workspace.resolve(path).ok()).collect();
        let names: Vec<_> = real.iter().map(|real| self.workspace.name(real)).collect();
        if names.is_empty() {
            return;
        }
        for mut convention in self.fit(self.setup.get().instructions_near(&names), room) {
            // The summary at the session's start does not count nested files, so their problems are reported here.
            if matches!(convention.part.state, State::Broken | State::Untrusted) {
                convention.problem = Some(format!("is not read: {}", convention.part.why_unused()));
            }
            self.report(&convention);
            let what = Shown::Conventions(self.workspace.name(&convention.path).to_owned());
            if !convention.text.is_empty() && !thread.has_shown(&what) {
                thread.show_for_good(what, convention.text);
            }
        }
    }

    fn fit(&self, parts: Vec<Part>, room: usize) -> Vec<Convention> {
        let mut left = room.saturating_mul(TOTAL_ROOM_IN_FILES);
        let convention = |part: Part| {
            let mut convention = self.delimit(part, room.min(left));
            left = left.saturating_sub(convention.text.len());
            convention.part.remarks.extend(convention.problem.iter().map(|problem| format!("it {problem}")));
            convention
        };
        parts.into_iter().map(convention).collect()
    }

    fn delimit(&self, mut part: Part, room: usize) -> Convention {
        let Some((path, whole)) = part.instructions() else {
            return Convention { part, text: String::new(), path: PathBuf::new(), problem: None };
        };
        let path = path.clone();
        if self.workspace.is_denied(&path) {
            part.state = State::Unsupported;
            let problem = Some("is not read, since a deny rule covers it".to_owned());
            return Convention { part, text: String::new(), path, problem };
        }
        let kept = clip::head(whole, room);
        let is_cut = kept.len() < whole.len();
        let problem =
            is_cut.then(|| format!("is cut to its first {} of {} bytes; shorten it", kept.len(), whole.len()));
        let remark = if is_cut { "\n[the rest was cut]" } else { "" };
        let text = format!("<conventions from={:?}>\n{kept}{remark}\n</conventions>\n", part.source);
        Convention { part, text, path, problem }
    }

    fn report(&self, Convention { part, problem, .. }: &Convention) {
        let report = problem.as_ref().map(|problem| format!("{} {problem}", part.source));
        if let Some(report) = report.filter(|report| self.reported.lock().insert(report.clone())) {
            self.log.notice(report);
        }
    }
}
