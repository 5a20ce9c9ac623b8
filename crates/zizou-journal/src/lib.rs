#![doc = include_str!("../README.md")]

mod attribution;
mod blobs;
mod board;
mod change_set;
mod crash;
#[cfg(test)]
mod crash_test;
mod debug_log;
mod diff;
mod folders;
mod format_1;
mod git;
mod history;
mod path_state;
mod printable;
mod project;
mod project_id;
mod record;
mod recovery;
#[doc(hidden)]
pub mod regular_file;
mod revert;
mod snapshot;
mod tracker;
mod walk;
mod write;

pub use change_set::ChangeSet;
#[doc(hidden)]
pub use debug_log::{Log, Record};
pub use diff::{Change, FileChange};
#[doc(hidden)]
pub use folders::{private_folder, project_folder, project_key, save_atomically};
pub use history::{Direction, StepId};
#[doc(hidden)]
pub use path_state::MAX_KEPT_BYTES;
pub use printable::printable;
#[doc(hidden)]
pub use project_id::project_id;
pub use revert::{Removed, RevertError, Reverted};
#[doc(hidden)]
pub use tracker::Jobs;
pub use tracker::{Mark, Tracker};
#[doc(hidden)]
pub use walk::{walker, walker_reporting, walker_with_ignored};
