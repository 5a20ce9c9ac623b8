//! `/check`: choosing the command that verification runs in this project.

use super::commands::CommandError;
use crate::session::Session;
use crate::settings::Settings;

/// With nothing `given`, it shows the check, or makes the project's test command the check if there is none.
pub(super) fn choose(
    given: Option<&str>,
    session: &mut Session,
    settings: &mut Settings,
) -> Result<String, CommandError> {
    let command = match (given, session.check()) {
        (None, Some(command)) => return Ok(format!("`{command}` runs after every change; `/check off` stops that")),
        (None, None) => {
            let unknown = || CommandError::new("no tests were found; give the command, as in `/check make test`");
            Some(session.project_check.test_command().ok_or_else(unknown)?)
        }
        (Some(word), _) if word.eq_ignore_ascii_case("off") => None,
        (Some(command), _) => Some(command.to_owned()),
    };
    settings.save_check(session.root(), command.as_deref()).map_err(CommandError::new)?;
    session.set_check(command.as_deref());
    Ok(match command {
        Some(command) => format!("in this project, `{command}` now runs after every change"),
        None => "in this project, no check runs after a change".to_owned(),
    })
}
