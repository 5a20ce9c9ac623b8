//! The folder that a session works in, and what the session knows of it.

use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use zizou_journal::{ChangeSet, FileChange, Jobs, MAX_KEPT_BYTES, Tracker};

use crate::rules::Host;
use crate::seen::Seen;
use crate::territory::Territory;
use crate::text::Text;
use crate::{Access, Effects, Rule, Shell, Surroundings, ToolError, is_secret};

const MAX_LINKS: usize = 40;

/// A project's folder, with one session's undo tracker, shell, and record of the files it has seen.
#[derive(Debug)]
pub struct Workspace {
    root: PathBuf,
    tracker: Mutex<Tracker>,
    shell: Shell,
    seen: Seen,
}

impl Workspace {
    /// Opens the folder `root` for `session`. Undo contents are kept under `state`.
    pub fn open(root: &Path, state: &Path, session: &str, surroundings: Surroundings) -> io::Result<Self> {
        let root = root.canonicalize()?;
        if !root.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        let mut tracker = Tracker::new(&root, state, session);
        surroundings.added.iter().for_each(|folder| tracker.add_folder(folder));
        Ok(Self { shell: Shell::new(&root, surroundings), root, tracker: Mutex::new(tracker), seen: Seen::default() })
    }

    /// The root folder, with no links in its path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What it was opened with.
    pub fn surroundings(&self) -> &Surroundings {
        &self.territory().around
    }

    /// The session's changes and undo stack.
    #[doc(hidden)]
    pub fn tracker(&self) -> MutexGuard<'_, Tracker> {
        self.tracker.lock()
    }

    /// How many background jobs are running.
    #[doc(hidden)]
    pub fn running_jobs(&self) -> usize {
        self.shell.jobs().running()
    }

    /// Whether a background job that undo is watching is still running.
    #[doc(hidden)]
    pub fn is_watched_job_running(&self) -> bool {
        self.shell.jobs().is_watched_job_running()
    }

    /// Stops watching the background jobs, and returns the changes that no call has reported.
    #[doc(hidden)]
    pub fn stop_watching_jobs(&self) -> ChangeSet {
        let Some(is_running) = self.shell.jobs().stop_watching() else { return ChangeSet::default() };
        let mut tracker = self.tracker();
        // What cannot be recorded now is recorded once there is room.
        let _ = tracker.compare_jobs(if is_running { Jobs::LeftRunning } else { Jobs::Ended });
        tracker.take_changes()
    }

    /// The branch that is checked out, or else the commit, if the workspace is in a git repository.
    #[doc(hidden)]
    pub fn git_head(&self) -> Option<String> {
        self.territory().repository.as_ref()?.head()
    }

    /// The session's shell.
    pub(crate) fn shell(&self) -> &Shell {
        &self.shell
    }

    /// Says which limits this system could not enforce on the commands so far. Each is said once.
    #[doc(hidden)]
    pub fn take_sandbox_gaps(&self) -> Vec<&'static str> {
        self.shell.take_gaps()
    }

    /// Sets the hosts that the proxy lets commands reach: those of the `web` rules among `grants`, and those of a call
    /// that has been approved.
    #[doc(hidden)]
    pub fn open_hosts(&self, grants: &[Rule], approved: &Effects) {
        let host = |access: &Access| if let Access::Web(host) = access { Host::parse(host) } else { None };
        self.shell.hosts().open(grants, approved.accesses().iter().filter_map(host).collect());
    }

    /// The same workspace on a system that has no sandbox.
    #[cfg(test)]
    pub(crate) fn without_sandbox(self) -> Self {
        Self { shell: Shell::without_sandbox(&self.root, self.territory().around.clone()), ..self }
    }

    /// Where `path` really leads, whether or not anything is there yet.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf, ToolError> {
        let home = self.territory().around.home.as_ref();
        let from_home = path.strip_prefix("~").ok().zip(home).map(|(rest, home)| home.join(rest));
        let mut real = PathBuf::new();
        follow(&mut real, &from_home.unwrap_or_else(|| self.root.join(path)), &mut 0)
            .map_err(|error| ToolError::io(path, &error))?;
        Ok(real)
    }

    /// Like [`resolve`](Self::resolve), but a link at the end is the thing meant.
    pub(crate) fn resolve_entry(&self, path: &Path) -> Result<PathBuf, ToolError> {
        match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) => Ok(self.resolve(folder)?.join(name)),
            _ => self.resolve(path),
        }
    }

    /// A real path as people and models see it: relative, if it is inside.
    #[doc(hidden)]
    pub fn name<'p>(&self, real: &'p Path) -> &'p Path {
        real.strip_prefix(&self.root).unwrap_or(real)
    }

    /// Whether a real path is in the workspace or a folder added to it.
    #[doc(hidden)]
    pub fn contains(&self, real: &Path) -> bool {
        self.territory().contains(real)
    }

    /// Whether a deny rule keeps a real path from the model, so that not even its name is listed.
    #[doc(hidden)]
    pub fn is_denied(&self, real: &Path) -> bool {
        self.territory().is_denied(real)
    }

    /// Whether the text of a real path must not be shown unasked: it is denied, asked about, a likely secret, or in a
    /// folder that commands may not see either.
    #[doc(hidden)]
    pub fn is_private(&self, real: &Path) -> bool {
        self.territory().is_private(real)
    }

    /// Puts a remark in the place of each private file's diff.
    #[doc(hidden)]
    pub fn hide_private_diffs(&self, files: &mut [FileChange]) {
        for file in files.iter_mut().filter(|file| self.is_private(&self.root.join(&file.path))) {
            "(a likely secret, so not shown)\n".clone_into(&mut file.diff);
        }
    }

    pub(crate) fn territory(&self) -> &Arc<Territory> {
        self.shell.territory()
    }

    /// The text of a file in the repository that may be shown unasked: no secret, and not binary.
    #[doc(hidden)]
    pub fn peek(&self, path: &Path) -> Result<String, ToolError> {
        let real = self.resolve(path)?;
        if self.is_denied(&real) || self.is_denied(&self.resolve_entry(path)?) {
            return Err(ToolError::new(format!("a deny rule covers {}", path.display())));
        }
        if !self.territory().surrounds(&real) || self.is_private(&real) || is_secret(path) {
            return Err(ToolError::new(format!("{} is outside the workspace or a likely secret", path.display())));
        }
        Ok(Text::of(&self.read(&real)?, path)?.to_string())
    }

    /// Notes that the model was shown `text` as the whole of the file at `path`, if that is still so.
    #[doc(hidden)]
    pub fn note_shown(&self, path: &Path, text: &str) {
        self.note_shown_in(&self.seen, path, text);
    }

    /// Like [`note_shown`](Self::note_shown), in one conversation's own record.
    pub(crate) fn note_shown_in(&self, seen: &Seen, path: &Path, text: &str) {
        if let Ok(real) = self.resolve(path)
            && let Ok(bytes) = self.read(&real)
            && Text::of(&bytes, path).is_ok_and(|now| now.to_string() == text)
        {
            seen.note_whole(&real, &bytes);
        }
    }

    /// Forgets which files the model has seen, once their text has left its history.
    #[doc(hidden)]
    pub fn forget_shown(&self) {
        self.seen.clear();
    }

    /// The bytes of a regular file of a workable size.
    pub(crate) fn read(&self, real: &Path) -> Result<Vec<u8>, ToolError> {
        let name = self.name(real);
        let found = fs::metadata(real).map_err(|error| ToolError::io(name, &error))?;
        let problem = match found.len() {
            _ if found.is_dir() => "is a folder; use listDir".to_owned(),
            _ if !found.is_file() => "is not a regular file".to_owned(),
            size if size > MAX_KEPT_BYTES => {
                format!("is {} MB, over the limit of {} MB; use grep or runBash", size >> 20, MAX_KEPT_BYTES >> 20)
            }
            _ => return fs::read(real).map_err(|error| ToolError::io(name, &error)),
        };
        Err(ToolError::new(format!("UNREADABLE: {} {problem}", name.display())))
    }

    /// The record that calls share unless they are given another.
    pub(crate) fn seen(&self) -> Seen {
        self.seen.clone()
    }
}

/// Walks `path` from `real`, as the kernel would, but past parts that do not exist.
fn follow(real: &mut PathBuf, path: &Path, links: &mut usize) -> io::Result<()> {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            _ => {
                real.push(part);
                if let Ok(target) = fs::read_link(&real) {
                    *links += 1;
                    if *links > MAX_LINKS {
                        return Err(io::Error::other("its symbolic links form a loop"));
                    }
                    real.pop();
                    follow(real, &target, links)?;
                }
            }
        }
    }
    Ok(())
}
