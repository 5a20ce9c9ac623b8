//! `ZIZOU.md`, `AGENTS.md` and `CLAUDE.md`.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use zizou_tools::Workspace;

use crate::clip;
use crate::reporter::Reporter;

pub(super) struct Conventions {
    workspace: Arc<Workspace>,
    user_folder: Option<PathBuf>,
    room: usize,
    /// Each subfolder that the model has worked in, with its conventions.
    nested: BTreeMap<PathBuf, String>,
    reported_as_cut: HashSet<PathBuf>,
    reporter: Reporter,
}

impl Conventions {
    pub(super) fn new(workspace: Arc<Workspace>, user_folder: Option<PathBuf>, reporter: Reporter) -> Self {
        Self { workspace, user_folder, room: 0, nested: BTreeMap::new(), reported_as_cut: HashSet::new(), reporter }
    }

    /// The user's conventions and then the project's, each file cut to `room` bytes.
    pub(super) fn of_root(&mut self, room: usize) -> String {
        self.room = room;
        let read = |path: &Path| Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned());
        let mut files = self.user_folder.as_deref().map(|folder| files_in(folder, read)).unwrap_or_default();
        files.extend(files_in(Path::new(""), |path| self.workspace.peek(path).ok()));
        self.delimit(files)
    }

    pub(super) fn newly_near(&mut self, path: &Path) -> Option<String> {
        let real = self.workspace.resolve(path).ok()?;
        let inside = real.strip_prefix(self.workspace.root()).ok()?;
        let mut folders: Vec<_> = inside.ancestors().filter(|folder| !folder.as_os_str().is_empty()).collect();
        folders.retain(|folder| !self.nested.contains_key(*folder) && self.workspace.root().join(folder).is_dir());
        let mut news = String::new();
        for folder in folders.into_iter().rev() {
            let text = self.delimit(files_in(folder, |path| self.workspace.peek(path).ok()));
            news += &text;
            self.nested.insert(folder.to_owned(), text);
        }
        (!news.is_empty()).then_some(news)
    }

    /// Every subfolder's conventions that the model has been given.
    pub(super) fn nested(&self) -> String {
        self.nested.values().map(String::as_str).collect()
    }

    pub(super) fn forget_nested(&mut self) {
        self.nested.clear();
    }

    fn delimit(&mut self, files: Vec<(PathBuf, String)>) -> String {
        let mut all = String::new();
        for (path, text) in files {
            let text = text.trim_start_matches('\u{feff}').trim();
            let kept = clip::head(text, self.room);
            let is_cut = kept.len() < text.len();
            if is_cut && self.reported_as_cut.insert(path.clone()) {
                let (path, kept, whole) = (path.display(), kept.len(), text.len());
                self.reporter.notice(format!("{path} is cut to its first {kept} of {whole} bytes; shorten it"));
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
