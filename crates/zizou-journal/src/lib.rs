//! What really changed on disk, and how to take it back.
//!
//! A [`Tracker`] belongs to one session in one workspace. Changes reach it in two ways: through its
//! own [`write`](Tracker::write) and [`remove`](Tracker::remove), or by comparing the workspace
//! before and after something else ran. Either way they join the current step, which
//! [`undo`](Tracker::undo) reverts as a whole. Git is neither needed nor touched.
//!
//! ```
//! use zizou_journal::{Change, Direction, Tracker};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (project, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! # let (workspace, state) = (project.path(), state.path());
//! let mut tracker = Tracker::new(workspace, state, "session-1");
//! tracker.begin_step("Add notes");
//! tracker.snapshot()?;
//! std::fs::write(workspace.join("notes.txt"), "hello\n")?;
//! tracker.compare()?;
//!
//! let changes = tracker.take_changes();
//! assert_eq!(tracker.describe(&changes)[0].change, Change::Created);
//!
//! tracker.revert(Direction::Undo, false)?;
//! assert!(!workspace.join("notes.txt").exists());
//! # Ok(())
//! # }
//! ```
//!
//! A [`Log`] writes what happened in a session, once for people and once for programs.

mod change_set;
mod diff;
mod folders;
mod log;
mod printable;
mod revert;
mod snapshot;
mod stack;
mod state;
mod store;
mod tracker;
mod walk;
mod write;

pub use change_set::ChangeSet;
pub use diff::{Change, FileChange};
pub use folders::{private_folder, project_folder, project_key, save_atomically};
pub use log::{Log, Record};
pub use printable::printable;
pub use revert::{Direction, RevertError, Reverted};
pub use state::MAX_KEPT_BYTES;
pub use tracker::Tracker;
#[doc(hidden)]
pub use walk::walker;
