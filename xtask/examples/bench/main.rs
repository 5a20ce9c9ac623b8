//! Benchmarks of the built programs, against a model server that answers at once.

#![allow(clippy::print_stdout, clippy::print_stderr, reason = "this is a program for a terminal")]

mod chat;
mod evals;
mod extras;
mod figures;
mod history;
mod repository;
mod rig;
mod rivals;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use xtask::build;

#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Flags {
    /// The groups to run [default: all]
    groups: Vec<Group>,
    /// How often each figure is measured
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// A real repository to map. Aider maps it too, if it is on the PATH
    #[arg(long, value_name = "DIR")]
    map: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Group {
    /// Start-up, rounds and memory, beside `codex` and `pi` if they are on the PATH
    Rivals,
    /// A large set-up, subagents and a ladder
    Extras,
    /// Long sessions
    History,
    /// Snapshots, search, the map and floods of output
    Repository,
    /// Frames and file search
    Chat,
    /// The eval runner and the miner
    Evals,
}

struct Bench {
    zizou: PathBuf,
    runs: usize,
}

fn main() -> Result<()> {
    let flags = &Flags::parse();
    let bench = Bench { zizou: build("zizou")?, runs: flags.runs.into() };
    println!("Each figure is a median, with the least and the greatest in brackets.");
    for group in Group::value_variants().iter().filter(|group| flags.groups.is_empty() || flags.groups.contains(group))
    {
        println!();
        match group {
            Group::Rivals => rivals::run(&bench)?,
            Group::Extras => extras::run(&bench)?,
            Group::History => history::run(&bench)?,
            Group::Repository => repository::run(&bench, flags.map.as_deref())?,
            Group::Chat => chat::run(&bench)?,
            Group::Evals => evals::run(&bench)?,
        }
    }
    Ok(())
}
