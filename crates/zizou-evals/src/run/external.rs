//! Another agent on a task. Its tokens, cost and tool calls cannot be seen.

use std::time::Duration;

use zizou_agent::tools::{Ending, Shell, Trust};

use super::{Arena, Attempt, Blame, Mishap, artifacts};
use crate::error::At;
use crate::site::Site;
use crate::{Category, EvalError, Task};

const VARIABLE: &str = "ZIZOU_PROMPT";
/// What a shell exits with when it cannot find or start a program.
const NOT_STARTED: [i32; 2] = [126, 127];

pub(super) async fn drive(
    arena: &Arena,
    task: &Task,
    command: &str,
    site: &Site,
    attempt: &mut Attempt,
) -> Result<(), EvalError> {
    let mut surroundings = site.surroundings.clone();
    surroundings.variables.insert(VARIABLE.into(), task.prompt.clone().into());
    // It calls its own models.
    for provider in arena.project.settings().providers.all() {
        if let Some((variable, key)) = provider.key_variables().first().zip(provider.key()) {
            surroundings.variables.insert(variable.into(), key.expose().into());
        }
    }
    // It may keep settings and history anywhere in its home folder, but cannot see the project.
    surroundings.added.extend(surroundings.home.clone());

    let patience = Duration::from_secs(task.budget.max_seconds.get().into());
    let shell = Shell::new(&site.root, surroundings);
    let finished = shell.run(&with_prompt(command), Trust::Unattended, patience).await.at(&site.root)?;
    let output = arena.project.settings().keys().iter().fold(finished.output, |output, key| key.redact(&output));
    let journal = attempt.journal.insert(site.aside().join("agent.log"));
    artifacts::append(Some(journal), &format!("{output}\n[{}]", finished.ending))?;

    attempt.mishap = match finished.ending {
        Ending::TimedOut(_) => {
            let message = format!("it ran for more than {} s", task.budget.max_seconds);
            Some(Mishap { category: Category::Budget, blame: Blame::Contestant, message })
        }
        Ending::Exited(code) if NOT_STARTED.contains(&code) => {
            let message = format!("the agent could not be started (it must be outside the project): {}", output.trim());
            Some(Mishap { category: Category::Exception, blame: Blame::LastingCircumstance, message })
        }
        _ => None,
    };
    attempt.evidence.answer = output;
    Ok(())
}

/// The prompt reaches the command through a variable, so that no shell ever reads it as code.
fn with_prompt(command: &str) -> String {
    let reference = format!("\"${VARIABLE}\"");
    let forms = ["'{prompt}'", "\"{prompt}\"", "{prompt}"];
    let command = forms.iter().fold(command.to_owned(), |command, form| command.replace(form, &reference));
    if command.contains(VARIABLE) { command } else { format!("{command} {reference}") }
}
