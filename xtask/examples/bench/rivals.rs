//! Zizou beside Codex and pi.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use serde_json::json;
use zizou_testkit::{Said, Terminal};

use super::Bench;
use super::figures::{Samples, milliseconds, time};
use super::rig::{Rig, repository};
use which::which;

const ROUNDS: usize = 12;
const LARGE_REPOSITORY: usize = 40_000;
const FIGURES: [&str; 6] = [
    "start to first request, ms",
    "the same among 40,000 files, ms",
    "prompt drawn, ms",
    "one `echo` round, ms",
    "peak memory, MB",
    "first request, bytes",
];

struct Agent {
    name: &'static str,
    flags: &'static [&'static str],
    headless: &'static [&'static str],
    /// The shell tool, and its argument.
    shell: (&'static str, &'static str),
    /// Text that is on the screen once the prompt is.
    prompt: &'static str,
}

const ZIZOU: Agent =
    Agent { name: "zizou", flags: &["--yes"], headless: &["-p", "Go."], shell: ("runBash", "command"), prompt: "›" };
const RIVALS: [Agent; 2] = [
    Agent { name: "codex", flags: &[], headless: &["exec", "Go."], shell: ("exec_command", "cmd"), prompt: "›" },
    Agent {
        name: "pi",
        flags: &["--provider", "bench", "--model", "model"],
        headless: &["-p", "Go."],
        shell: ("bash", "command"),
        prompt: "───",
    },
];

pub(super) fn run(bench: &Bench) -> Result<()> {
    let rig = Rig::new();
    let small = repository(1);
    let large = repository(LARGE_REPOSITORY);
    let mut codex_settings = OpenOptions::new().append(true).open(rig.home.join(".codex/config.toml"))?;
    writeln!(codex_settings, "[projects.{:?}]\ntrust_level = \"trusted\"", small.path())?;
    time(rig.command(&bench.zizou, large.path()).arg("map"))?;

    let installed = RIVALS.iter().filter_map(|rival| Some((rival, which(rival.name).ok()?)));
    let agents: Vec<(&Agent, PathBuf)> = [(&ZIZOU, bench.zizou.clone())].into_iter().chain(installed).collect();
    for (agent, program) in &agents {
        let version = rig.command(program, small.path()).arg("--version").output()?;
        let version = if version.stdout.is_empty() { version.stderr } else { version.stdout };
        println!("{}: {}", agent.name, String::from_utf8_lossy(&version).trim());
    }

    // The agents take turns, so that a busy moment on the machine favours none.
    let mut runs = Vec::new();
    for _ in 0..=bench.runs {
        let run = agents.iter().map(|(agent, program)| measure(&rig, agent, program, small.path(), large.path()));
        runs.push(run.collect::<Result<Vec<_>>>()?);
    }
    // The first run pays for caches and set-up.
    let samples = |agent: usize, figure: usize| Samples::of(runs[1..].iter().map(|run| run[agent][figure]));
    for (figure, name) in FIGURES.iter().enumerate() {
        let zizous = samples(0, figure);
        zizous.show(&format!("{name}: zizou"));
        for (position, (agent, _)) in agents.iter().enumerate().skip(1) {
            samples(position, figure).show_beside(&format!("{name}: {}", agent.name), &zizous);
        }
    }
    Samples::of([fs::metadata(&bench.zizou)?.len() as f64 / 1e6]).show("the binary, MB");
    Ok(())
}

/// One of each of the [`FIGURES`].
fn measure(rig: &Rig, agent: &Agent, program: &Path, small: &Path, large: &Path) -> Result<[f64; FIGURES.len()]> {
    let start_in = |workspace| {
        let mut command = rig.command(program, workspace);
        command.args(agent.flags);
        command
    };
    let (tool, argument) = agent.shell;
    let echoes = (0..ROUNDS).map(|round| Said::call(tool, json!({argument: format!("echo {round}")})));
    let turn = rig.turn(start_in(small).args(agent.headless), echoes)?;
    let in_large = rig.turn(start_in(large).args(agent.headless), [])?;

    let command = start_in(small);
    let started = Instant::now();
    let mut terminal = Terminal::start(&command, 120, 40);
    terminal.wait_for(agent.prompt);
    let drawn = milliseconds(started.elapsed());

    let round = Samples::of(turn.rounds).median();
    Ok([turn.to_first_request, in_large.to_first_request, drawn, round, turn.peak_megabytes, turn.first_request_bytes])
}
