//! The checks that only a real server can make: real work gets done, and the ledger has the server's own counts.

#![allow(clippy::print_stdout, clippy::print_stderr, reason = "this is a program for a terminal")]

mod tap;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde_json::Value;
use tap::Tap;
use zizou_testkit::Folder;

use xtask::build;

#[derive(Parser)]
#[command(bin_name = "cargo xtask live")]
struct Flags {
    /// A model that the running Ollama has
    #[arg(long, value_name = "MODEL", required_unless_present = "llama_server")]
    ollama: Option<String>,
    /// Where that Ollama listens
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:11434")]
    ollama_host: String,
    /// Where llama.cpp's llama-server listens, started with `--alias served`
    #[arg(long, value_name = "HOST:PORT")]
    llama_server: Option<String>,
    /// Treat the model as a capable one, so that it calls tools itself, and natively if it can
    #[arg(long)]
    open_loop: bool,
    /// How often each job is tried. Four in five must pass
    #[arg(long, default_value_t = 5)]
    tries: usize,
}

struct Job {
    name: &'static str,
    files: &'static [(&'static str, &'static str)],
    prompt: &'static str,
    /// Python that fails unless the job was done.
    check: &'static str,
}

const JOBS: [Job; 2] = [
    Job {
        name: "create a file",
        files: &[],
        prompt: "Create square.py with a function square(n) that returns n times n.",
        check: "from square import square; assert square(7) == 49",
    },
    Job {
        name: "fix a bug",
        files: &[("calc.py", "def add(a, b):\n    return a - b\n\n\ndef half(n):\n    return n / 2\n")],
        prompt: "add() in @calc.py subtracts. Fix it.",
        check: "from calc import add, half; assert (add(2, 3), half(4)) == (5, 2)",
    },
];

struct Backend {
    model: String,
    /// What the user's `models.toml` holds.
    overlay: String,
    tap: Tap,
    /// The server's names for its counts of prompt and output tokens.
    counts: [&'static str; 2],
}

fn main() -> Result<()> {
    let flags = &Flags::parse();
    let zizou = build("zizou")?;
    let overlay = |model: &str| match flags.open_loop {
        true => format!("[models.\"{model}\"]\nprofile = \"capable\"\n"),
        false => String::new(),
    };
    let mut backends = Vec::new();
    if let Some(model) = &flags.ollama {
        let model = format!("ollama:{model}");
        let tap = Tap::open(&flags.ollama_host)?;
        backends.push(Backend { overlay: overlay(&model), model, tap, counts: ["prompt_eval_count", "eval_count"] });
    }
    if let Some(address) = &flags.llama_server {
        let model = "llamacpp:served".to_owned();
        let tap = Tap::open(address)?;
        backends.push(Backend { overlay: overlay(&model), model, tap, counts: ["prompt_tokens", "completion_tokens"] });
    }
    let mut fell_short = false;
    for (backend, job) in backends.iter().flat_map(|backend| JOBS.iter().map(move |job| (backend, job))) {
        let started = Instant::now();
        let mut passes = 0;
        for _ in 0..flags.tries {
            passes += usize::from(attempt(&zizou, backend, job)?);
        }
        let seconds = started.elapsed().as_secs() as usize / flags.tries.max(1);
        println!("{}: {}: {passes} of {} passed, {seconds} s each", backend.model, job.name, flags.tries);
        fell_short |= passes * 5 < flags.tries * 4;
    }
    println!("The ledger had the server's own token counts in every run.");
    ensure!(!fell_short, "a job passed less than four times in five");
    Ok(())
}

fn attempt(zizou: &Path, backend: &Backend, job: &Job) -> Result<bool> {
    let config = format!("[providers.llamacpp]\nbase_url = \"http://{}/v1\"\n", backend.tap.address);
    let workspace = Folder::with(job.files);
    let home = Folder::with(&[("zizou/config.toml", &config), ("zizou/models.toml", &backend.overlay)]);
    let mut command = Command::new(zizou);
    command.args(["--model", &backend.model, "--yes", "--json", "-p", job.prompt]).current_dir(workspace.path());
    command.env("XDG_CONFIG_HOME", home.path()).env("XDG_STATE_HOME", home.path());
    let output = command.env("OLLAMA_HOST", backend.tap.address.to_string()).stdin(Stdio::null()).output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let last_line = output.stdout.trim_ascii().rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    let result: Value =
        serde_json::from_slice(last_line).with_context(|| format!("zizou gave no result: {complaint}"))?;
    ensure!(result["status"] != "error", "the server failed: {complaint}");

    let count = |bucket: &str| result["usage"][bucket].as_u64().unwrap_or(0);
    let ledger = [count("input") + count("cache_read") + count("cache_write"), count("output")];
    let servers = backend.tap.take_sums(backend.counts);
    ensure!(ledger == servers, "the ledger has {ledger:?} tokens in and out, and the server reported {servers:?}");

    println!("  {}: tool calls {}, rescued from text {}", result["status"], result["tool_calls"], result["fallbacks"]);
    let check = Command::new("python3").args(["-c", job.check]).current_dir(workspace.path()).output();
    Ok(check.context("the checks need python3")?.status.success() && output.status.success())
}
