//! Helpers for the tests and benchmarks of Zizou's crates. Not published.

#![allow(clippy::unwrap_used, reason = "a helper that cannot do its job fails the test")]

mod folder;
mod ran;
mod server;
mod streams;
mod terminal;

pub use folder::Folder;
pub use ran::Ran;
pub use server::{Answer, Received, Server};
pub use streams::{Format, Said};
pub use terminal::Terminal;
