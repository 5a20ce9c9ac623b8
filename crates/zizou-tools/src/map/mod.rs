//! The repo map: a project's files and symbols, ranked to fit a budget.

mod index;
mod render;
mod weights;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use index::{File, Index};
use parking_lot::{Condvar, Mutex};
use rayon::prelude::*;

use crate::territory::Territory;
use crate::{Surroundings, Workspace, project_files};

const MAX_FILES: usize = 100_000;
const BATCH: usize = 256;
/// A short run in a huge repository still leaves the next one something to start from.
const SAVE_EVERY: Duration = Duration::from_secs(2);
/// A larger index takes longer to save, so it is saved less often.
const SAVE_GAP_PER_FILE: Duration = Duration::from_micros(100);

/// How long a prompt waits for the map.
const PATIENCE: Duration = Duration::from_millis(100);
/// A project this small is always mapped whole, so that its prompts do not depend on timing.
const SMALL_PROJECT: usize = 100;
const SMALL_PROJECT_PATIENCE: Duration = Duration::from_secs(2);
/// With this many files already indexed, checking them all takes longer than a prompt should wait.
const LARGE_PROJECT: usize = 5_000;

/// An index of a project that is refreshed in the background, and cached in `.zizou/`.
#[derive(Debug)]
pub struct RepoMap(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    root: PathBuf,
    territory: Arc<Territory>,
    state: Mutex<State>,
    progressed: Condvar,
    files_found: AtomicUsize,
    is_dropped: AtomicBool,
}

#[derive(Debug, Default)]
struct State {
    index: Index,
    is_refreshing: bool,
    is_whole: bool,
}

impl RepoMap {
    /// An empty map of the project at `root`.
    pub fn new(root: &Path) -> Self {
        Self::around(root, Surroundings::default())
    }

    /// The same, without the files that the deny rules and ask rules of `surroundings` cover.
    pub fn around(root: &Path, surroundings: Surroundings) -> Self {
        let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        Self::within(Arc::new(Territory::new(&root, surroundings)))
    }

    /// An empty map of what a model may see of `workspace`.
    pub fn of(workspace: &Workspace) -> Self {
        Self::within(Arc::clone(workspace.territory()))
    }

    fn within(territory: Arc<Territory>) -> Self {
        Self(Arc::new(Shared {
            root: territory.root.clone(),
            territory,
            state: Mutex::default(),
            progressed: Condvar::new(),
            files_found: AtomicUsize::new(0),
            is_dropped: AtomicBool::new(false),
        }))
    }

    /// Starts catching up with the disk, and returns at once.
    pub fn refresh(&self) {
        if std::mem::replace(&mut self.0.state.lock().is_refreshing, true) {
            return;
        }
        self.0.files_found.store(0, Ordering::Relaxed);
        let shared = Arc::clone(&self.0);
        thread::spawn(move || {
            shared.refresh();
            shared.state.lock().is_refreshing = false;
            shared.progressed.notify_all();
        });
    }

    /// Blocks until the refresh is done.
    pub fn wait(&self) {
        self.0.progressed.wait_while(&mut self.0.state.lock(), |state| state.is_refreshing);
    }

    /// Blocks for as long as a prompt can be kept waiting, or until the refresh is done.
    #[doc(hidden)]
    pub fn wait_briefly(&self) {
        let is_pending = |state: &mut State| state.is_refreshing && state.index.files.len() < LARGE_PROJECT;
        self.0.progressed.wait_while_for(&mut self.0.state.lock(), is_pending, PATIENCE);
        if self.0.files_found.load(Ordering::Relaxed) < SMALL_PROJECT {
            self.0.progressed.wait_while_for(&mut self.0.state.lock(), is_pending, SMALL_PROJECT_PATIENCE);
        }
    }

    /// Whether every file has been indexed at least once.
    #[doc(hidden)]
    pub fn is_whole(&self) -> bool {
        self.0.state.lock().is_whole
    }

    /// What is ready of the map, in at most `max_bytes`. If not all fits, `prompt` helps to choose.
    pub fn render(&self, prompt: &str, max_bytes: usize) -> String {
        let mut state = self.0.state.lock();
        state.index.weigh();
        render::render(&state.index.files, prompt, max_bytes)
    }

    /// The indexed files, those that matter most to `prompt` and to the project first.
    #[doc(hidden)]
    pub fn ranked_files(&self, prompt: &str) -> Vec<PathBuf> {
        let mut state = self.0.state.lock();
        state.index.weigh();
        render::ranked_files(&state.index.files, prompt)
    }
}

impl Drop for RepoMap {
    fn drop(&mut self) {
        self.0.is_dropped.store(true, Ordering::Relaxed);
    }
}

impl Shared {
    fn refresh(&self) {
        let is_shown = |path: &Path| !self.territory.is_private_by_name(&self.root.join(path));
        if self.state.lock().index.files.is_empty() {
            let mut cached = Index::load(&self.root);
            // The rules may be newer than the cache.
            cached.files.retain(|file| is_shown(file.path.as_ref()));
            self.state.lock().index = cached;
            self.progressed.notify_all();
        }
        let found = project_files(&self.root).filter(|path| is_shown(path)).take(MAX_FILES);
        let found = found.inspect(|_| _ = self.files_found.fetch_add(1, Ordering::Relaxed));
        let found = found.take_while(|_| !self.is_dropped.load(Ordering::Relaxed));
        let paths: Vec<_> = found.filter_map(|path| path.into_os_string().into_string().ok()).collect();
        let stamped = paths.into_par_iter().filter_map(|path| Some((index::stamp(&self.root.join(&path))?, path)));
        let stamped: Vec<_> = stamped.collect();
        if self.is_dropped.load(Ordering::Relaxed) {
            return;
        }

        let mut stale = self.state.lock().index.keep_current(stamped);
        stale.sort_by_cached_key(|(_, path)| (weights::is_peripheral(path), path.matches('/').count()));
        let mut saved = Instant::now();
        for batch in stale.chunks(BATCH).take_while(|_| !self.is_dropped.load(Ordering::Relaxed)) {
            let files: Vec<_> = batch.par_iter().map(|(stamp, path)| File::read(&self.root, path, *stamp)).collect();
            let index = &mut self.state.lock().index;
            index.add(files);
            if saved.elapsed() > SAVE_EVERY.max(SAVE_GAP_PER_FILE * index.files.len() as u32) {
                index.save(&self.root);
                saved = Instant::now();
            }
        }
        let mut state = self.state.lock();
        state.is_whole = true;
        state.index.save(&self.root);
    }
}

#[cfg(all(test, feature = "grammars"))]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    fn map(folder: &Folder, prompt: &str, max_bytes: usize) -> String {
        let map = RepoMap::new(folder.path());
        map.refresh();
        map.wait();
        map.render(prompt, max_bytes)
    }

    fn shop() -> Folder {
        let folder = Folder::with(&[("core/money.py", "class Money:\n    def round_cents(self): pass\n")]);
        for n in 0..120 {
            folder.write(format!("app/page{n}.py"), format!("def show_page{n}():\n    return Money()\n"));
        }
        folder
    }

    #[test]
    fn a_small_project_is_listed_whole_without_its_secrets() {
        let folder = Folder::with(&[("a.py", "class A:\n  def f(x): pass\n"), ("README.md", "# A"), (".env", "K=1")]);
        assert_eq!(map(&folder, "", 1000), "README.md\na.py\n  1: class A\n    2: def f(x)\n");
    }

    #[test]
    fn over_budget_what_is_used_most_or_asked_about_comes_first() {
        let folder = shop();
        let plain = map(&folder, "", 300);
        assert!(plain.len() <= 300 && plain.contains("core/money.py\n  1: class Money\n"), "{plain}");
        assert!(!plain.contains("show_page77"));
        assert!(map(&folder, "fix show_page77", 300).contains("def show_page77()"));
    }

    #[test]
    fn the_cache_follows_the_disk_and_a_damaged_one_is_rebuilt() {
        let folder = shop();
        map(&folder, "", 100);
        folder.write("core/money.py", "def renamed(): pass\n");
        std::fs::remove_file(folder.join("app/page3.py")).unwrap();
        let fresh = map(&folder, "", 100_000);
        assert!(fresh.contains("renamed") && !fresh.contains("Money") && !fresh.contains("page3.py"));

        let cache = folder.join(".zizou/map").read_dir().unwrap().next().unwrap().unwrap().path();
        let mut bytes = std::fs::read(&cache).unwrap();
        bytes[200] ^= 1;
        folder.write(cache, bytes);
        assert_eq!(map(&folder, "", 100_000), fresh);
    }
}
