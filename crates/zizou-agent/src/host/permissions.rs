//! `/permissions`: what is allowed and denied, and taking grants back.

use zizou_tools::Rule;

use crate::session::Session;
use crate::settings::{Settings, SettingsError};

/// What `/permissions` is asked to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PermissionsAction {
    /// Only list.
    List,
    /// Drop every grant.
    Clear,
    /// Drop the grant with this number in the list, or this rule.
    Drop(String),
}

#[derive(Debug, thiserror::Error)]
pub(super) enum PermissionsError {
    #[error("/permissions takes `drop NUMBER`, `clear` or nothing")]
    Usage,
    #[error("`{0:.80}` is not among the grants; /permissions lists them with their numbers")]
    NotGranted(String),
    #[error(transparent)]
    Settings(#[from] SettingsError),
}

impl PermissionsAction {
    pub(super) fn parse(arguments: &str) -> Result<Self, PermissionsError> {
        let (verb, rest) = arguments.split_once(char::is_whitespace).unwrap_or((arguments, ""));
        match (verb.trim_start_matches('-').to_lowercase().as_str(), rest.trim()) {
            ("", "") => Ok(Self::List),
            ("clear", "") => Ok(Self::Clear),
            ("drop", which) if !which.is_empty() => Ok(Self::Drop(which.to_owned())),
            _ => Err(PermissionsError::Usage),
        }
    }

    /// A grant also leaves `settings`, so that the next session does not bring it back.
    pub(super) fn run(self, session: &mut Session, settings: &mut Settings) -> Result<String, PermissionsError> {
        match self {
            Self::List => Ok(list(session)),
            Self::Clear => {
                session.clear_grants()?;
                settings.allow.clear();
                Ok(list(session))
            }
            Self::Drop(which) => {
                let rule = find(&which, session.grants()).ok_or(PermissionsError::NotGranted(which))?;
                session.drop_grant(&rule)?;
                let span = if settings.allow.contains(&rule) { " until Zizou is started again" } else { "" };
                settings.allow.retain(|allowed| *allowed != rule);
                Ok(format!("Dropped {rule}{span}.\n{}", list(session)))
            }
        }
    }
}

fn find(which: &str, grants: &[Rule]) -> Option<Rule> {
    match which.parse::<usize>() {
        Ok(number) => grants.get(number.checked_sub(1)?).cloned(),
        Err(_) => which.parse().ok().filter(|rule| grants.contains(rule)),
    }
}

fn list(session: &Session) -> String {
    let mut lines = vec![match session.grants() {
        [] => "No permission is granted.".to_owned(),
        _ => "Allowed without asking (/permissions drop NUMBER drops one, and /permissions clear all):".to_owned(),
    }];
    lines.extend((1..).zip(session.grants()).map(|(number, rule)| format!("  {number}. {rule}")));
    let around = session.attempt.workspace.surroundings();
    for (heading, rules) in [("Always asked about:", &around.ask), ("Denied:", &around.deny)] {
        if !rules.is_empty() {
            lines.push(heading.to_owned());
            lines.extend(rules.iter().map(|rule| format!("  {rule}")));
        }
    }
    let auto_approval = session.auto_approval();
    if auto_approval.state().is_some() {
        lines.push(auto_approval.to_string());
    }
    lines.join("\n")
}
