//! The eval runner and the miner.

use std::fmt::Write;
use std::fs::File;

use anyhow::Result;
use serde_json::json;
use zizou_testkit::{Folder, Format, Said, Server};

use super::Bench;
use super::figures::{Samples, milliseconds, time_and_memory};
use super::rig::Rig;
use xtask::succeed;

const TASK: &str = "id = \"smoke\"\nprompt = \"Create a.txt.\"\nassertions = [{ file_exists = \"a.txt\" }]\n";
const COMMITS: usize = 10_000;

pub(super) fn run(bench: &Bench) -> Result<()> {
    let rig = Rig::new();
    let program = bench.zizou.with_file_name("zizou-eval");
    let server = Server::start(|request| {
        let reply = match request.header("x-zizou-stage") {
            "verify" => Said::call("reportVerdict", json!({"passed": true, "reason": "Fine."})),
            _ if request.contains("tool_call_id") => Said::text("Done."),
            _ => Said::call("writeFile", json!({"path": "a.txt", "content": "a"})),
        };
        reply.answer(Format::Chat)
    });
    let project = Folder::with(&[("tasks/smoke.toml", TASK)]);
    for runs in ["100", "1000"] {
        let mut command = rig.command(&program, project.path());
        command.args(["--tasks", "tasks", "--model", "groq:model", "--min-pass", "100", "--repeat", runs]);
        let (took, memory) = time_and_memory(command.envs(server.variables("none")))?;
        Samples::of([took]).show(&format!("{runs} eval runs, ms"));
        Samples::of([memory]).show(&format!("{runs} eval runs: peak memory, MB"));
    }

    let project = long_history(&rig)?;
    let started = std::time::Instant::now();
    let mined = rig.command(&program, project.path()).args(["mine", "--test-command", "true"]).output()?;
    let said = String::from_utf8_lossy(&mined.stdout);
    anyhow::ensure!(said.contains("kept 0"), "mining failed: {}", String::from_utf8_lossy(&mined.stderr));
    Samples::of([milliseconds(started.elapsed())]).show("10,000 commits: looking for candidates, ms");
    Ok(())
}

/// No commit changes source and tests together, so the miner reads them all and runs nothing.
fn long_history(rig: &Rig) -> Result<Folder> {
    let project = Folder::empty();
    let mut stream = String::new();
    for commit in 0..COMMITS {
        let path = format!("{}/file{}.py", if commit % 2 == 0 { "src" } else { "tests" }, commit % 300);
        writeln!(stream, "commit refs/heads/bench\ncommitter bench <> {commit} +0000\ndata 6\nChange")?;
        writeln!(stream, "M 644 inline {path}\ndata <<END\nx = {commit}\nEND")?;
    }
    rig.home.write("history", stream);
    project.git(&["init", "--initial-branch", "bench"]);
    let history = File::open(rig.home.join("history"))?;
    succeed(rig.command("git".as_ref(), project.path()).args(["fast-import", "--quiet"]).stdin(history))?;
    Ok(project)
}
