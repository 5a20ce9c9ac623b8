//! `cargo xtask`: the project's own commands.

#![allow(clippy::print_stdout, clippy::print_stderr, reason = "this is a program for a terminal")]

mod bench;
mod cargo;
mod ci;
mod live;
mod start;
mod tidy;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build Zizou and open the chat, with a local model if there is no other
    Start(start::Flags),
    /// Run everything that must pass before a change lands
    Ci,
    /// Check the crates' layering, sizes and packaging, and the docs' links
    Tidy,
    /// Drive the built program against a real local server
    Live(live::Flags),
    /// Build and run zizou-eval
    #[command(disable_help_flag = true)]
    Eval {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Time Zizou, and any rivals that are installed
    Bench(bench::Flags),
}

fn main() -> Result<ExitCode> {
    match Task::parse() {
        Task::Start(flags) => return start::run(&flags),
        Task::Ci => ci::run()?,
        Task::Tidy => tidy::run()?,
        Task::Live(flags) => live::run(&flags)?,
        Task::Eval { arguments } => {
            return Err(Command::new(cargo::build("zizou-eval")?).args(arguments).exec().into());
        }
        Task::Bench(flags) => bench::run(&flags)?,
    }
    Ok(ExitCode::SUCCESS)
}
