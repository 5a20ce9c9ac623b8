//! One session's changes to one workspace.

use std::fs;
use std::io;
use std::mem;
use std::path::{Path, PathBuf};

use crate::area::Area;
use crate::change_set::Transition;
use crate::revert::Moves;
use crate::stack::{Stack, Step};
use crate::state::State;
use crate::store::Store;
use crate::write::{mend_torn_files, put_file};
use crate::{Change, ChangeSet, Direction, FileChange, RevertError, Reverted};

/// A command that changes more files than this has the rest listed without diffs.
const MAX_DIFFS: usize = 200;

/// Records what changes in a workspace, step by step, and reverts it.
#[derive(Debug)]
pub struct Tracker {
    workspace: PathBuf,
    session: String,
    store: Store,
    stack: Stack,
    /// The workspace, and the folders that were added to it.
    areas: Vec<Area>,
    title: String,
    /// Whether the newest step on the stack is the current one.
    step_is_open: bool,
    untaken: ChangeSet,
}

impl Tracker {
    /// Tracks `workspace`, which must be a path without links, keeping file contents under `state`.
    /// Nothing is read or written yet.
    pub fn new(workspace: &Path, state: &Path, session: &str) -> Self {
        Self {
            workspace: workspace.to_owned(),
            session: session.to_owned(),
            store: Store::new(state, workspace),
            stack: Stack::default(),
            areas: vec![Area::new(workspace)],
            title: String::new(),
            step_is_open: false,
            untaken: ChangeSet::default(),
        }
    }

    /// Has snapshots take in another folder, which must be a path without links.
    pub fn add_folder(&mut self, folder: &Path) {
        if !self.areas.iter().any(|area| folder.starts_with(area.root())) {
            self.areas.push(Area::new(folder));
        }
    }

    /// Puts back files that a killed process left half written, and returns their paths.
    pub fn mend(&self) -> Vec<PathBuf> {
        mend_torn_files(&self.store)
    }

    /// Starts a step. It reaches the undo stack only if something changes.
    pub fn begin_step(&mut self, title: &str) {
        title.clone_into(&mut self.title);
        self.step_is_open = false;
    }

    /// Goes on with the newest step if it has this title, and returns what it has changed. Otherwise starts one.
    #[doc(hidden)]
    pub fn resume_step(&mut self, title: &str) -> ChangeSet {
        self.begin_step(title);
        // A stack that cannot be read is reported by the first change.
        let _ = self.reload();
        let begun = self.stack.done.last().filter(|step| step.title == title);
        self.step_is_open = begun.is_some();
        begun.map(|step| step.changes.clone()).unwrap_or_default()
    }

    /// Writes a file and the folders above it. `path` is absolute and holds no links.
    pub fn write(&mut self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let missing = path.ancestors().skip(1).take_while(|folder| !folder.exists());
        let touched: Vec<_> = missing.chain([path]).collect();
        self.track(&touched, |store| {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            put_file(path, bytes, store)
        })
    }

    /// Deletes a file or a link. `path` is absolute, and only its last part may be a link.
    pub fn remove(&mut self, path: &Path) -> io::Result<()> {
        self.track(&[path], |_| fs::remove_file(path))
    }

    /// Notes how the workspace is now, for [`compare`](Self::compare). Ignored files are left out.
    ///
    /// A folder that is too large fails with [`io::ErrorKind::QuotaExceeded`], and the others are still noted.
    pub fn snapshot(&mut self) -> io::Result<()> {
        let mut outcome = Ok(());
        for area in &mut self.areas {
            outcome = outcome.and(area.snapshot(&self.store));
        }
        outcome
    }

    /// Adds whatever changed since the last [`snapshot`](Self::snapshot) to the current step.
    pub fn compare(&mut self) -> io::Result<()> {
        self.compare_where(|_| true)
    }

    /// Like [`compare`](Self::compare), but only the changes to paths that `counts` accepts are added.
    #[doc(hidden)]
    pub fn compare_where(&mut self, counts: impl Fn(&Path) -> bool) -> io::Result<()> {
        let (mut changes, mut outcome) = (ChangeSet::default(), Ok(()));
        for area in &mut self.areas {
            let (found, compared) = area.compare(&self.store);
            outcome = outcome.and(compared);
            for (path, Transition { before, after }) in found.0 {
                let real = area.root().join(path);
                let name = real.strip_prefix(&self.workspace).unwrap_or(&real);
                // A folder around the workspace sees the workspace's changes too.
                let is_its_own = name.is_absolute() || area.root() == self.workspace;
                if is_its_own && counts(name) {
                    changes.add(name.to_owned(), before, after);
                }
            }
        }
        self.record(&changes).and(outcome)
    }

    /// The changes recorded since this was last called.
    pub fn take_changes(&mut self) -> ChangeSet {
        mem::take(&mut self.untaken)
    }

    /// The net effect of the session's steps that have not been undone.
    pub fn session_changes(&mut self) -> io::Result<ChangeSet> {
        self.reload()?;
        let mut all = ChangeSet::default();
        self.stack.done.iter().for_each(|step| all.extend(&step.changes));
        Ok(all)
    }

    /// Each changed file, with its diff.
    pub fn describe(&self, changes: &ChangeSet) -> Vec<FileChange> {
        let files = changes.files().enumerate();
        files.map(|(index, path)| self.describe_file(path, changes.0[path], index < MAX_DIFFS)).collect()
    }

    /// What the file at `path` held before `changes`, if it existed and was kept.
    pub fn contents_before(&self, changes: &ChangeSet, path: &Path) -> Option<Vec<u8>> {
        self.store.get(changes.0.get(path)?.before.blob()?)
    }

    /// What `changes` left in the file at `path`, if it exists and was kept.
    #[doc(hidden)]
    pub fn contents_after(&self, changes: &ChangeSet, path: &Path) -> Option<Vec<u8>> {
        self.store.get(changes.0.get(path)?.after.blob()?)
    }

    /// Undoes or redoes one step. Without `force`, a file that has changed since stops it.
    pub fn revert(&mut self, direction: Direction, force: bool) -> Result<Reverted, RevertError> {
        self.reload()?;
        let wanted = match direction {
            Direction::Undo => self.stack.done.last().map(|step| step.changes.reversed()),
            Direction::Redo => self.stack.undone.last().map(|step| step.changes.clone()),
        };
        let wanted = wanted.ok_or(RevertError::Nothing(direction))?;
        let moves = Moves::plan(&wanted, &self.workspace, &self.store, force)?;
        moves.make(&self.workspace, &self.store)?;

        // What `force` overwrote takes the step's place, so that moving back returns it.
        let mut made = wanted;
        made.0.extend(moves.changes.0.clone());
        let (from, to, changes) = match direction {
            Direction::Undo => (&mut self.stack.done, &mut self.stack.undone, made.reversed()),
            Direction::Redo => (&mut self.stack.undone, &mut self.stack.done, made),
        };
        let title = from.pop().map(|step| step.title).unwrap_or_default();
        to.push(Step { title: title.clone(), changes });
        self.step_is_open = false;

        let reverted = Reverted { direction, title, files: self.describe(&moves.changes), not_kept: moves.not_kept };
        self.stack.untold.push(reverted.to_string());
        self.stack.save(&self.workspace, &self.session)?;
        Ok(reverted)
    }

    /// The undos and redos since this was last called, by this process or another, in words.
    #[doc(hidden)]
    pub fn take_reverts(&mut self) -> io::Result<Vec<String>> {
        self.reload()?;
        let untold = mem::take(&mut self.stack.untold);
        if !untold.is_empty() {
            self.stack.save(&self.workspace, &self.session)?;
        }
        Ok(untold)
    }

    /// Keeps what is at `paths` before `change` runs, and records what it did even if it failed.
    fn track(&mut self, paths: &[&Path], change: impl FnOnce(&Store) -> io::Result<()>) -> io::Result<()> {
        let before = paths.iter().map(|path| State::capture(path, &self.store)).collect::<io::Result<Vec<_>>>()?;
        // A change that could not be undone is not made.
        self.reload()?;
        crate::project_folder(&self.workspace, "undo")?;
        let outcome = change(&self.store);

        let mut changes = ChangeSet::default();
        for (path, before) in paths.iter().zip(before) {
            let name = path.strip_prefix(&self.workspace).unwrap_or(path);
            changes.add(name.to_owned(), before, State::capture(path, &self.store)?);
        }
        let recorded = self.record(&changes);
        outcome?;
        recorded.map_err(|error| io::Error::other(format!("the change was made, but its undo was not saved: {error}")))
    }

    fn record(&mut self, changes: &ChangeSet) -> io::Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        self.untaken.extend(changes);
        changes.0.keys().filter(|path| path.is_absolute()).try_for_each(|path| self.store.vouch_for(path))?;
        self.reload()?;
        changes.0.values().filter_map(|change| change.before.blob()).for_each(|id| self.store.touch(id));
        // If the user edited a file between two calls, one step over both would undo their edit too.
        match self.stack.done.last_mut().filter(|_| self.step_is_open) {
            Some(step) if step.changes.leads_to(changes) => step.changes.extend(changes),
            Some(_) => {
                let title = format!("{} (the part after an edit from outside; undo again for the rest)", self.title);
                self.stack.push(Step { title, changes: changes.clone() });
            }
            None => self.stack.push(Step { title: self.title.clone(), changes: changes.clone() }),
        }
        self.step_is_open = self.stack.done.pop_if(|step| step.changes.is_empty()).is_none();
        self.stack.undone.clear();
        self.stack.save(&self.workspace, &self.session)?;
        self.store.trim_if_due(|| self.areas.iter().flat_map(|area| area.blobs(&self.store)).collect())
    }

    /// `zizou undo` may have moved the stack. If `git clean` took the file, memory still has it.
    fn reload(&mut self) -> io::Result<()> {
        if let Some(stack) = Stack::load(&self.workspace, &self.session)? {
            self.step_is_open &= stack.done.len() == self.stack.done.len();
            self.stack = stack;
        }
        Ok(())
    }

    fn describe_file(&self, path: &Path, Transition { before, after }: Transition, with_diff: bool) -> FileChange {
        let path = path.to_string_lossy();
        let change = match (before.is_file(), after.is_file()) {
            (false, _) => Change::Created,
            (_, false) => Change::Deleted,
            _ => Change::Modified,
        };
        if !with_diff {
            return FileChange::remark(path, change, "too many files to show each diff");
        }
        if let (State::File { contents: old, mode: from }, State::File { contents: new, mode: to }) = (before, after)
            && old == new
        {
            return FileChange::remark(path, change, &format!("mode {from:o} to {to:o}"));
        }
        let contents = |state: State| state.blob().and_then(|id| self.store.get(id));
        let (old, new) = (contents(before), contents(after));
        if old.is_some() != before.is_file() || new.is_some() != after.is_file() {
            return FileChange::remark(path, change, "too large to keep, so undo does not cover it");
        }
        FileChange::between(path, old.as_deref(), new.as_deref())
    }
}
