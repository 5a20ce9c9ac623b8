//! `cargo xtask`: the project's own commands.

#![allow(clippy::print_stdout, clippy::print_stderr, reason = "this is a program for a terminal")]

mod ci;
mod circles;
mod package;
mod semver;
mod start;
mod tidy;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Parser;
use xtask::{build, cargo};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build Zizou and open the chat, with a local model if there is no other
    Start(start::Flags),
    /// Run everything that must pass before a change lands
    Ci,
    /// Check the crates' layering, module circles, sizes and packaging, and the docs' links
    Tidy,
    /// Check that no published library has broken the API of the release
    Semver,
    /// Drive the built program against a real local server
    Live(Forwarded),
    /// Build and run zizou-eval
    Eval(Forwarded),
    /// Time Zizou, and any rivals that are installed
    Bench(Forwarded),
    /// Package the crates of the last commit, the programs with their release profile
    Package(Forwarded),
    /// Package them in that way, and upload them
    Publish(Forwarded),
    /// Take a new snapshot of the models.dev catalog
    Catalog(Forwarded),
}

/// Arguments for another program, its `--help` included.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
struct Forwarded {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Forwarded {
    fn hand_to(self, mut program: Command) -> Result<()> {
        Err(program.args(self.arguments).exec().into())
    }
}

/// The commands that need `zizou-testkit` are examples, since a package can have an unpublished crate only as a
/// dev-dependency.
fn example(name: &str) -> Command {
    cargo(&format!("run --quiet --package xtask --example {name} --"))
}

fn main() -> ExitCode {
    run(Task::parse()).unwrap_or_else(|error| {
        eprintln!("xtask: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(task: Task) -> Result<ExitCode> {
    match task {
        Task::Start(flags) => return start::run(&flags),
        Task::Ci => ci::run()?,
        Task::Tidy => tidy::run()?,
        Task::Semver => semver::run()?,
        Task::Live(flags) => flags.hand_to(example("live"))?,
        Task::Eval(flags) => flags.hand_to(Command::new(build("zizou-eval")?))?,
        Task::Bench(flags) => flags.hand_to(example("bench"))?,
        Task::Package(flags) => package::run("package", &flags.arguments)?,
        Task::Publish(flags) => package::run("publish", &flags.arguments)?,
        Task::Catalog(flags) => flags.hand_to(cargo("run --quiet --package zizou-providers --example catalog --"))?,
    }
    Ok(ExitCode::SUCCESS)
}
