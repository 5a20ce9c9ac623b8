//! Zizou beside Codex and pi.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use serde_json::json;
use zizou_testkit::{Said, Terminal};

use super::Bench;
use super::figures::{Samples, milliseconds, time};
use super::rig::{Rig, Turn, repository};
use crate::cargo::find_program;

const ROUNDS: usize = 12;
const LARGE_REPOSITORY: usize = 40_000;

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
    let (rig, small, large) = (Rig::new(), repository(1), repository(LARGE_REPOSITORY));
    let mut codex_settings = OpenOptions::new().append(true).open(rig.home.join(".codex/config.toml"))?;
    writeln!(codex_settings, "[projects.{:?}]\ntrust_level = \"trusted\"", small.path())?;
    time(rig.command(&bench.zizou, large.path()).arg("map"))?;

    let installed = RIVALS.iter().filter_map(|rival| Some((rival, find_program(rival.name)?)));
    let agents: Vec<(&Agent, PathBuf)> = [(&ZIZOU, bench.zizou.clone())].into_iter().chain(installed).collect();
    let mut figures = Vec::new();
    for (agent, program) in &agents {
        let version = rig.command(program, small.path()).arg("--version").output()?;
        println!(
            "{}: {}",
            agent.name,
            String::from_utf8_lossy(&[version.stdout, version.stderr].concat())
                .trim()
                .lines()
                .last()
                .unwrap_or_default()
        );
        let command = |workspace: &Path| {
            let mut command = rig.command(program, workspace);
            command.args(agent.flags);
            command
        };
        figures.push(measure(bench, &rig, agent, || command(small.path()), || command(large.path()))?);
    }
    for (row, (name, zizous)) in figures[0].iter().enumerate() {
        zizous.show(&format!("{name}: zizou"));
        for ((agent, _), theirs) in agents.iter().zip(&figures).skip(1) {
            theirs[row].1.show_beside(&format!("{name}: {}", agent.name), zizous);
        }
    }
    Samples::of([fs::metadata(&bench.zizou)?.len() as f64 / 1e6]).show("the binary, MB");
    Ok(())
}

fn measure(
    bench: &Bench,
    rig: &Rig,
    agent: &Agent,
    in_small: impl Fn() -> Command,
    in_large: impl Fn() -> Command,
) -> Result<Vec<(&'static str, Samples)>> {
    let (tool, argument) = agent.shell;
    let echoes = || (0..ROUNDS).map(|round| Said::call(tool, json!({argument: format!("echo {round}")})));
    // The first run of each pays for caches and set-up, and is not counted.
    let turns: Vec<_> =
        (0..=bench.runs).map(|_| rig.turn(in_small().args(agent.headless), echoes())).skip(1).collect::<Result<_>>()?;
    let each = |figure: fn(&Turn) -> f64| Samples::of(turns.iter().map(figure));
    let large = Samples::take(bench.runs, || Ok(rig.turn(in_large().args(agent.headless), [])?.to_first_request))?;
    let drawn = Samples::take(bench.runs, || {
        let (command, started) = (in_small(), Instant::now());
        let mut terminal = Terminal::start(&command, 120, 40);
        terminal.wait_for(agent.prompt);
        Ok(milliseconds(started.elapsed()))
    })?;
    Ok(vec![
        ("start to first request, ms", each(|turn| turn.to_first_request)),
        ("the same among 40,000 files, ms", large),
        ("prompt drawn, ms", drawn),
        ("one `echo` round, ms", each(|turn| Samples::of(turn.rounds.iter().copied()).median())),
        ("peak memory, MB", each(|turn| turn.peak_megabytes)),
        ("first request, bytes", each(|turn| turn.first_request_bytes)),
    ])
}
