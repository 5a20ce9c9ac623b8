//! Another agent on a task. Its tokens, cost and tool calls cannot be seen.

use zizou_agent::tools::{Ending, Shell, Trust};

use super::{Attempt, Blame, EarlyStop, RunContext, artifacts};
use crate::error::At;
use crate::workspace::TaskWorkspace;
use crate::{Category, EvalError, Task};

const PLACEHOLDER: &str = "{prompt}";
const VARIABLE: &str = "ZIZOU_PROMPT";
/// What a shell exits with when it cannot find or start a program.
const NOT_STARTED: [i32; 2] = [126, 127];

pub(super) async fn drive(
    context: &RunContext,
    task: &Task,
    command: &str,
    workspace: &TaskWorkspace,
    attempt: &mut Attempt,
) -> Result<(), EvalError> {
    let mut surroundings = workspace.surroundings.clone();
    surroundings.variables.insert(VARIABLE.into(), task.prompt.clone().into());
    // The agent calls its own models, so it needs the keys.
    for provider in context.project.settings().providers.all() {
        if let Some((variable, key)) = provider.key_variables().first().zip(provider.key()) {
            surroundings.variables.insert(variable.into(), key.expose().into());
        }
    }
    // The agent may keep settings and history anywhere in its home folder, but cannot see the project.
    surroundings.writable.extend(surroundings.home.clone());

    let shell = Shell::new(&workspace.root, surroundings);
    let finished = shell.run(&with_prompt(command), Trust::Unattended, task.budget.time()).await.at(&workspace.root)?;
    let output = context.project.settings().keys().iter().fold(finished.output, |output, key| key.redact(&output));
    let journal = attempt.journal.insert(workspace.outer_folder().join("agent.log"));
    artifacts::append(Some(journal), &format!("{output}\n[{}]", finished.ending))?;

    attempt.early_stop = match finished.ending {
        Ending::TimedOut(_) => {
            let message = format!("it ran for more than {} s", task.budget.max_seconds);
            Some(EarlyStop { category: Category::Budget, blame: Blame::Contestant, message })
        }
        Ending::Exited(code) if NOT_STARTED.contains(&code) => {
            let message = format!("the agent could not be started (it must be outside the project): {}", output.trim());
            Some(EarlyStop { category: Category::Exception, blame: Blame::LastingCircumstance, message })
        }
        _ => None,
    };
    attempt.evidence.answer = output;
    Ok(())
}

/// The prompt reaches the command through a variable, so that no shell ever reads it as code.
fn with_prompt(command: &str) -> String {
    let reference = format!("\"${VARIABLE}\"");
    let command = filled_in(command, &reference);
    if command.contains(VARIABLE) { command } else { format!("{command} {reference}") }
}

fn filled_in(command: &str, quoted: &str) -> String {
    let forms = ["'{prompt}'", "\"{prompt}\"", PLACEHOLDER];
    forms.iter().fold(command.to_owned(), |command, form| command.replace(form, quoted))
}

/// Inside a longer quoted text, the prompt would be lost, split into words, or read as code.
pub(super) fn check_quoting(command: &str) -> Result<(), EvalError> {
    let meant = shlex::split(command).map(|words| words.iter().map(|word| word.replace(PLACEHOLDER, "a b")).collect());
    if shlex::split(&filled_in(command, "\"a b\"")) == meant {
        return Ok(());
    }
    Err(EvalError::Unfit(format!(
        "{PLACEHOLDER} cannot stand inside a longer quoted text; write ${VARIABLE} between double quotes there"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prompt_must_not_be_inside_longer_quotes() {
        for command in ["agent {prompt}", "agent '{prompt}' -y", "agent --say={prompt}", "agent \"Do: $ZIZOU_PROMPT\""]
        {
            assert!(check_quoting(command).is_ok(), "{command}");
        }
        for command in ["agent 'Do: {prompt}'", "sh -c \"agent {prompt}\""] {
            assert!(check_quoting(command).is_err(), "{command}");
        }
    }
}
