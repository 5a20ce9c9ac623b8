//! From a fresh clone to the chat.

#[allow(unreachable_pub, reason = "this is a link to a public module of zizou-providers")]
mod local_model;
mod model;
mod ollama;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use ollama::Ollama;

use xtask::build;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// Download without asking
    #[arg(long)]
    yes: bool,
    /// Set up SmolLM2-1.7B, and not the best model that fits this machine's memory
    #[arg(long)]
    small: bool,
    /// Passed to zizou
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

pub(crate) fn run(flags: &Flags) -> Result<ExitCode> {
    let program = build("zizou")?;
    let mut zizou = Command::new(&program);
    let _server = if has_model(&program)? { None } else { Some(go_local(flags, &mut zizou)?) };
    let status = zizou.args(&flags.arguments).status()?;
    Ok(ExitCode::from(status.code().unwrap_or(130) as u8))
}

/// Whether a key or a running server gives a model. A broken configuration is left for Zizou to explain.
fn has_model(zizou: &Path) -> Result<bool> {
    let listing = Command::new(zizou).args(["models", "--json"]).output()?;
    Ok(!listing.status.success() || listing.stdout.trim_ascii() != b"[]")
}

fn go_local(flags: &Flags, zizou: &mut Command) -> Result<ollama::Server> {
    let data = data_folder()?;
    let ollama = Ollama::locate(&data)?;
    let chosen = data.join("model");
    let ready = fs::read_to_string(&chosen).ok().filter(|name| !flags.small || name == model::SMALL);
    if ready.is_none() || !ollama.is_installed() {
        println!("There is no API key and no running Ollama with a model. Into {}, this downloads:", data.display());
        if !ollama.is_installed() {
            println!("  Ollama from conda-forge, about 50 MB");
        }
        println!("{}", model::description(flags.small));
        ensure!(
            flags.yes || agrees()?,
            "nothing was downloaded; set a key such as ANTHROPIC_API_KEY, or run this again"
        );
    }
    fs::create_dir_all(&data)?;
    let server = ollama.install()?.serve()?;
    let name = match ready.filter(|name| server.has(name)) {
        Some(name) => name,
        None => model::install(&server, &data, flags.small)?.to_owned(),
    };
    fs::write(chosen, &name)?;
    zizou.env("OLLAMA_HOST", server.address());
    if env::var_os("ZIZOU_MODEL").is_none() {
        zizou.env("ZIZOU_MODEL", format!("ollama:{name}"));
    }
    Ok(server)
}

/// Not the cache folder, which sandboxed commands can write to.
fn data_folder() -> Result<PathBuf> {
    let base = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Ok(base.or_else(|| Some(env::home_dir()?.join(".local/share"))).context("set HOME or XDG_DATA_HOME")?.join("zizou"))
}

fn agrees() -> Result<bool> {
    if !io::stdin().is_terminal() {
        bail!("there is no terminal to ask in; pass --yes to agree");
    }
    eprint!("Go ahead? [Y/n] ");
    let answer = io::stdin().lines().next().transpose()?;
    Ok(answer.is_some_and(|answer| ["", "y", "yes"].contains(&answer.trim().to_lowercase().as_str())))
}
