//! `ZIZOU.md`, `AGENTS.md` and `CLAUDE.md`.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use zizou_tools::Workspace;

use crate::clip;
use crate::log::{Log, Shown, Thread};

pub(super) struct Conventions {
    workspace: Arc<Workspace>,
    user_folder: Option<PathBuf>,
    reported_as_cut: Mutex<HashSet<PathBuf>>,
    log: Log,
}

impl Conventions {
    pub(super) fn new(workspace: Arc<Workspace>, user_folder: Option<PathBuf>, log: Log) -> Self {
        Self { workspace, user_folder, reported_as_cut: Mutex::default(), log }
    }

    /// The user's conventions and then the project's, each file cut to `room` bytes.
    pub(super) fn of_root(&self, room: usize) -> String {
        let read = |path: &Path| Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned());
        let mut files = self.user_folder.as_deref().map(|folder| files_in(folder, read)).unwrap_or_default();
        files.extend(files_in(Path::new(""), |path| self.workspace.peek(path).ok()));
        self.delimit(files, room)
    }

    /// Shows those of the folders above `path` that the thread does not have, the outermost first.
    pub(super) fn show_near(&self, path: &Path, room: usize, thread: &mut Thread) {
        let Ok(real) = self.workspace.resolve(path) else { return };
        let Ok(inside) = real.strip_prefix(self.workspace.root()) else { return };
        let folders: Vec<_> = inside.ancestors().filter(|folder| !folder.as_os_str().is_empty()).collect();
        for folder in folders.into_iter().rev() {
            let what = Shown::Conventions(folder.to_owned());
            if thread.has_shown(&what) || !self.workspace.root().join(folder).is_dir() {
                continue;
            }
            let text = self.delimit(files_in(folder, |path| self.workspace.peek(path).ok()), room);
            if !text.is_empty() {
                thread.show_for_good(what, text);
            }
        }
    }

    fn delimit(&self, files: Vec<(PathBuf, String)>, room: usize) -> String {
        let mut all = String::new();
        for (path, text) in files {
            let text = text.trim_start_matches('\u{feff}').trim();
            let kept = clip::head(text, room);
            let is_cut = kept.len() < text.len();
            if is_cut && self.reported_as_cut.lock().insert(path.clone()) {
                let (path, kept, whole) = (path.display(), kept.len(), text.len());
                self.log.notice(format!("{path} is cut to its first {kept} of {whole} bytes; shorten it"));
            }
            if !kept.is_empty() {
                let remark = if is_cut { "\n[the rest was cut]" } else { "" };
                all += &format!("<conventions from={path:?}>\n{kept}{remark}\n</conventions>\n");
            }
        }
        all
    }
}

fn files_in(folder: &Path, read: impl Fn(&Path) -> Option<String>) -> Vec<(PathBuf, String)> {
    let file = |name: &str| {
        let spellings = [folder.join(name), folder.join(name.to_lowercase())];
        spellings.into_iter().find_map(|path| read(&path).map(|text| (path, text)))
    };
    let mut files: Vec<_> =
        file("ZIZOU.md").into_iter().chain(file("AGENTS.md").or_else(|| file("CLAUDE.md"))).collect();
    files.dedup_by(|a, b| a.1 == b.1);
    files
}
