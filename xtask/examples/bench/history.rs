//! Long sessions.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;
use zizou_testkit::{Folder, Said};

use super::Bench;
use super::figures::Samples;
use super::rig::{Rig, shell};

const ROUNDS_PER_TURN: usize = 125;
const TURNS: usize = 8;
/// A turn of one call is four messages.
const COPIES: usize = 2_500;

pub(super) fn run(bench: &Bench) -> Result<()> {
    let rig = Rig::new();
    let workspace = Folder::empty();
    for turn in 0..TURNS {
        let mut command = rig.command(&bench.zizou, workspace.path());
        command.args(["-p", "Go."]).args((turn > 0).then_some("--continue"));
        let figures =
            rig.turn(&mut command, (0..ROUNDS_PER_TURN).map(|round| shell(format!("echo {turn} {round}"))))?;
        if turn == 0 || turn == TURNS - 1 {
            let name = format!("rounds {} to {}", turn * ROUNDS_PER_TURN + 1, (turn + 1) * ROUNDS_PER_TURN);
            Samples::of(figures.rounds).show(&format!("{name}: one round, ms"));
            Samples::of([figures.first_request_bytes / 1e3]).show(&format!("{name}: the first request, kB"));
            Samples::of([figures.peak_megabytes]).show(&format!("{name}: peak memory, MB"));
        }
    }

    let rig = Rig::new();
    let workspace = Folder::empty();
    long_session(bench, &rig, workspace.path())?;
    let resume = || rig.turn(rig.command(&bench.zizou, workspace.path()).args(["--continue", "-p", "Go."]), []);
    Samples::take(bench.runs, || Ok(resume()?.to_first_request))?.show("10,000 messages: resume to first request, ms");
    Ok(())
}

/// Saves a session of 10,000 messages, by repeating one real turn.
pub(super) fn long_session(bench: &Bench, rig: &Rig, workspace: &Path) -> Result<()> {
    let mut reply = Said::call("listDir", json!({"path": "."}));
    reply.text = "Let me **look** at the `project`:\n\n- one\n- two\n\n```rust\nfn main() {}\n```".to_owned();
    rig.turn(rig.command(&bench.zizou, workspace).args(["-p", "What is here?"]), [reply])?;

    let only_entry =
        |folder: PathBuf| Ok::<_, anyhow::Error>(fs::read_dir(folder)?.next().context("no session was saved")??.path());
    let file = only_entry(only_entry(rig.home.join(".local/state/zizou/sessions"))?)?;
    let saved = fs::read_to_string(&file)?;
    let (header, turn) = saved.split_once('\n').context("the session is empty")?;
    Ok(fs::write(file, format!("{header}\n{}", turn.repeat(COPIES)))?)
}
