//! Mining tasks, with its progress on stderr.

use anyhow::Result;
use indicatif::ProgressStyle;
use zizou_agent::journal::printable;
use zizou_evals::{Mined, Miner, Project};

use crate::Exit;
use crate::flags::{Flags, MineFlags};
use crate::terminal::{complain, progress_bar, say};

pub(crate) async fn mine(flags: &Flags, mine_flags: &MineFlags, project: &Project) -> Result<Exit> {
    let mined = with_progress(&miner(mine_flags, project).await?).await?;
    if flags.json {
        say(mined.to_json())
    } else {
        say(&mined)
    }
    if mined.problem.is_some() {
        return Ok(Exit::BadSetup);
    }
    if mined.kept > 0 {
        let folder = mined.folder.display();
        complain(format_args!("Read each prompt with: zizou-eval show --tasks {folder} TASK"));
        complain(format_args!("Then run: zizou-eval --tasks {folder}"));
    }
    Ok(Exit::Ran)
}

pub(crate) async fn with_progress(miner: &Miner) -> Result<Mined> {
    let bar = progress_bar().with_style(ProgressStyle::default_spinner());
    let mut has_shown_failure = false;
    let mined = miner.mine(|mined| {
        if let Some(failure) = mined.failure_at_head.as_ref().filter(|_| !has_shown_failure) {
            has_shown_failure = true;
            bar.suspend(|| {
                complain(format_args!("Some tests fail at HEAD, and will grade nothing. The first is {failure}"))
            });
        }
        let Some(testing) = &mined.testing else { return };
        let line = format!("kept {}; testing {}", mined.kept, printable(testing));
        if bar.is_hidden() { complain(line) } else { bar.set_message(line) }
    });
    let mined = mined.await?;
    bar.finish_and_clear();
    Ok(mined)
}

async fn miner(flags: &MineFlags, project: &Project) -> Result<Miner> {
    let mut settings = project.settings().clone();
    settings.max_cost = flags.max_cost.or(settings.max_cost);
    let mut lineup = None;
    if flags.model.is_some() {
        settings.model = flags.model.clone();
        lineup = Some(settings.lineup().await?);
    }
    Ok(Miner::new(Project::new(project.root(), settings)?)
        .test_command(flags.test_command.clone())
        .setup(flags.setup.clone())
        .since(flags.since)
        .paths(flags.paths.clone())
        .limit(flags.limit.get())
        .jobs(flags.jobs.map(Into::into))
        .timeout(flags.timeout)
        .model(lineup)
        .folder(flags.out.clone()))
}
