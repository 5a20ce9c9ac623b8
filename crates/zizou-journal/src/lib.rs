#![doc = include_str!("../README.md")]

mod area;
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
#[doc(hidden)]
pub use folders::{private_folder, project_folder, project_key, save_atomically};
#[doc(hidden)]
pub use log::{Log, Record};
pub use printable::printable;
pub use revert::{Direction, RevertError, Reverted};
#[doc(hidden)]
pub use state::MAX_KEPT_BYTES;
pub use tracker::Tracker;
#[doc(hidden)]
pub use walk::walker;
