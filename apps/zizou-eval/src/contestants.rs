//! Who the flags ask to have measured.

use anyhow::{Result, ensure};
use zizou_agent::setup::State;
use zizou_evals::{Contestant, Project};

use crate::flags::RunFlags;
use crate::terminal::complain;

pub(crate) async fn of_flags(flags: &RunFlags, project: &Project) -> Result<Vec<Contestant>> {
    let mut contestants = with_models(flags, project).await?;
    let wants_setup = flags.suite.with_setup || !flags.without.is_empty();
    ensure!(
        !contestants.is_empty() || !(wants_setup || flags.tries.is_some()),
        "--tries, --with-setup and --without have no effect on another agent; also give --model"
    );
    if wants_setup {
        contestants = equipped(contestants, project, &flags.without)?;
    }
    for (command, number) in flags.agent.iter().zip(1..) {
        let agent = Contestant::command(command);
        let is_taken = contestants.iter().any(|other| other.name() == agent.name());
        let name = if is_taken { format!("{}-{number}", agent.name()) } else { agent.name().to_owned() };
        contestants.push(agent.named(name));
    }
    Ok(contestants)
}

/// If the flags name nobody, it is whatever `zizou` would use here.
async fn with_models(flags: &RunFlags, project: &Project) -> Result<Vec<Contestant>> {
    let mut settings = project.settings().clone();
    settings.reasoning = flags.suite.reasoning.or(settings.reasoning);
    let mut names: Vec<_> = flags.model.iter().chain(&flags.matrix).cloned().collect();
    if flags.provider.is_some() || flags.effort.is_some() {
        settings.choose(flags.provider.as_deref(), flags.effort).await?;
        names.extend(settings.model.clone());
    }
    if names.is_empty() && flags.ladder.is_empty() && flags.agent.is_empty() {
        settings.tries = flags.tries.map_or(settings.tries, Into::into);
        return Ok(vec![Contestant::of_settings(&settings).await?]);
    }

    let ladders = names.chunks(1).chain((!flags.ladder.is_empty()).then_some(flags.ladder.as_slice()));
    let mut contestants = Vec::new();
    for ladder in ladders {
        let mut rungs = Vec::new();
        for name in ladder {
            settings.model = Some(name.clone());
            rungs.push(settings.lineup().await?);
        }
        contestants.push(Contestant::ladder(rungs)?.tries(flags.tries.map_or(1, Into::into)));
    }
    Ok(contestants)
}

/// Each contestant with the user's set-up, and after it an arm for each of the `parts` to leave out.
pub(crate) fn equipped(contestants: Vec<Contestant>, project: &Project, parts: &[String]) -> Result<Vec<Contestant>> {
    let setup = project.settings().setup(project.root());
    for part in setup.parts().iter().filter(|part| matches!(part.state, State::Untrusted | State::Broken)) {
        complain(format_args!("{} is {}, so it is not used; `zizou setup` says more", part.id(), part.state));
    }
    let mut all = Vec::new();
    for contestant in contestants {
        let baseline = contestant.with_setup(setup.clone());
        let arms = parts.iter().map(|part| baseline.without(part)).collect::<Result<Vec<_>, _>>()?;
        all.push(baseline);
        all.extend(arms);
    }
    Ok(all)
}
