//! What a large set-up, subagents and a ladder add to a turn.

use anyhow::Result;
use serde_json::json;
use zizou_testkit::Said;

use super::Bench;
use super::figures::Samples;
use super::rig::{Rig, SETTINGS, Turn, repository, shell};

const SKILLS: usize = 200;
/// Of commands, and of subagents.
const DEFINITIONS: usize = 50;
const SUBAGENTS: usize = 8;

pub(super) fn run(bench: &Bench) -> Result<()> {
    large_setup(bench)?;
    subagents(bench)?;
    rollback(bench)
}

fn large_setup(bench: &Bench) -> Result<()> {
    let (rig, workspace) = (Rig::new(), repository(1));
    let advice = "A line of advice.\n".repeat(200);
    let definition = |n| format!("---\nname: job-{n}\ndescription: Does job {n} well.\n---\n{advice}");
    rig.home.write(".claude/CLAUDE.md", &advice);
    for n in 0..SKILLS {
        rig.home.write(format!(".claude/skills/job-{n}/SKILL.md"), definition(n));
    }
    for n in SKILLS..SKILLS + DEFINITIONS {
        rig.home.write(format!(".claude/commands/job-{n}.md"), definition(n));
        rig.home.write(format!(".claude/agents/job-{n}.md"), definition(n));
    }
    let turn = || rig.turn(rig.command(&bench.zizou, workspace.path()).args(["-p", "Go."]), []);
    measure(bench, "a large set-up: start to first request", turn, |turn| turn.to_first_request)
}

fn subagents(bench: &Bench) -> Result<()> {
    let (rig, workspace) = (Rig::new(), repository(1));
    let task = |n| ("task".to_owned(), json!({"prompt": format!("Look at part {n}.")}));
    let tasks = Said { calls: (0..SUBAGENTS).map(task).collect(), ..Said::default() };
    let replies = [vec![tasks], vec![Said::text("Looked."); SUBAGENTS]].concat();
    let turn = || rig.turn(rig.command(&bench.zizou, workspace.path()).args(["-p", "Go."]), replies.clone());
    measure(bench, "eight subagents at once: call to results", turn, |turn| turn.rounds.iter().sum())
}

/// The first model spoils a hundred files and cannot mend them, so the third round ends with their rollback.
fn rollback(bench: &Bench) -> Result<()> {
    let (rig, workspace) = (Rig::new(), repository(20_000));
    let settings = rig.home.read(SETTINGS).unwrap_or_default();
    rig.home.write(SETTINGS, format!("check = '! grep -q spoilt package0/module0.py'\n{settings}"));
    let spoil = shell("for file in package0/*.py; do echo spoilt = 1 >> $file; done".to_owned());
    let replies = [spoil, Said::text("Done."), Said::text("I cannot.")];
    let flags = ["--yes", "--ladder", "bench:model,bench:dear"];
    let turn =
        || rig.turn(rig.command(&bench.zizou, workspace.path()).args(flags).args(["-p", "Go."]), replies.clone());
    measure(bench, "20,000 files: a ladder takes back 100", turn, |turn| turn.rounds[2])
}

/// Shows one time of a turn, and its memory. The first turn only fills the caches.
fn measure(bench: &Bench, name: &str, turn: impl Fn() -> Result<Turn>, time: fn(&Turn) -> f64) -> Result<()> {
    let turns = (0..=bench.runs).map(|_| turn()).collect::<Result<Vec<_>>>()?;
    Samples::of(turns[1..].iter().map(time)).show(&format!("{name}, ms"));
    Samples::of(turns[1..].iter().map(|turn| turn.peak_megabytes)).show("  its peak memory, MB");
    Ok(())
}
