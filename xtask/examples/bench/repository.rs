//! Work whose cost grows with the repository.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::json;
use zizou_testkit::{Folder, Said};

use super::Bench;
use super::figures::{Samples, time, time_and_memory};
use super::rig::{Rig, repository, shell};
use which::which;

pub(super) fn run(bench: &Bench, real: Option<&Path>) -> Result<()> {
    let rig = Rig::new();
    let tenth = repository(2_000);
    let workspace = repository(20_000);
    for (files, folder) in [("2,000", &tenth), ("20,000", &workspace)] {
        let cold = |_| {
            let _ = fs::remove_dir_all(folder.join(".zizou"));
            time_and_memory(rig.command(&bench.zizou, folder.path()).arg("map"))
        };
        let (times, peaks): (Vec<_>, Vec<_>) = (0..bench.runs).map(cold).collect::<Result<_>>()?;
        Samples::of(times).show(&format!("{files} files: a cold map, ms"));
        Samples::of(peaks).show(&format!("{files} files: a cold map, MB"));
    }

    let turn = |replies: Vec<Said>| {
        rig.turn(rig.command(&bench.zizou, workspace.path()).args(["--yes", "-p", "Go."]), replies)
    };
    // The first round also waits for the first snapshot, or shares the cores with the map.
    let rounds = |reply: fn(usize) -> Said| {
        Ok::<_, anyhow::Error>(Samples::of(turn((0..=bench.runs + 2).map(reply).collect())?.rounds.split_off(3)))
    };
    let program = |name: &str, arguments: &[&str]| {
        Samples::take(bench.runs, || time(rig.command(name.as_ref(), workspace.path()).args(arguments)))
    };

    rounds(|n| shell(format!("echo {n}")))?.show("20,000 files: a read-only shell round, ms");
    let watched = rounds(|n| shell(format!("bash -c 'echo {n}'")))?;
    watched.show("20,000 files: a shell round with its snapshot, ms");
    program("git", &["status", "--short"])?.show_beside("20,000 files: git status, ms", &watched);
    let search = rounds(|n| Said::call("grep", json!({"pattern": format!("step_1999{n}_3")})))?;
    search.show("20,000 files: grep, ms");
    if which("rg").is_ok() {
        program("rg", &["step_19991_3", "."])?.show_beside("20,000 files: ripgrep, ms", &search);
    }

    let empty = Folder::empty();
    let flood = shell("yes 'a line of output' | head -c 1000000000".to_owned());
    let flooded = rig.turn(rig.command(&bench.zizou, empty.path()).args(["--yes", "-p", "Go."]), [flood])?;
    Samples::of([flooded.peak_megabytes]).show("a command that prints 1 GB: peak memory, MB");
    real.map_or(Ok(()), |real| map(bench, &rig, real))
}

/// It works on a clone, since both programs leave caches behind.
fn map(bench: &Bench, rig: &Rig, real: &Path) -> Result<()> {
    let clone = Folder::empty();
    time(rig.command("git".as_ref(), clone.path()).arg("clone").arg(real.canonicalize()?).arg("."))?;
    let zizou = || time(rig.command(&bench.zizou, clone.path()).arg("map"));
    let cold = Samples::take(bench.runs, || {
        let _ = fs::remove_dir_all(clone.join(".zizou"));
        zizou()
    })?;
    let warm = Samples::take(bench.runs, zizou)?;
    cold.show("a real repository: a cold map, ms");
    warm.show("a real repository: a warm map, ms");

    let Ok(program) = which("aider") else { return Ok(()) };
    let mut aider = rig.command(&program, clone.path());
    aider
        .args("--show-repo-map --model gpt-4o --yes-always --no-check-update --no-analytics --no-gitignore".split(' '));
    aider.env("OPENAI_API_KEY", "none").env("LITELLM_LOCAL_MODEL_COST_MAP", "True");
    Samples::of([time(&mut aider)?]).show_beside("a real repository: Aider's cold map, ms", &cold);
    Samples::take(bench.runs.min(3), || time(&mut aider))?
        .show_beside("a real repository: Aider's warm map, ms", &warm);
    Ok(())
}
