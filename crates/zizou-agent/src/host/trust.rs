//! What the user is told of their set-up at the start, and `/trust`.

use std::collections::BTreeMap;

use super::commands::{CommandError, CommandLine};
use crate::session::Session;
use crate::setup::{Kind, Setup, State};

/// No more broken files than this get a line each.
const MAX_BROKEN_LINES: usize = 5;

/// What `/trust` is to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrustAction {
    /// List what waits.
    Show,
    /// Trust all of that.
    Grant,
    /// Take all trust back.
    Revoke,
}

impl TrustAction {
    pub(super) fn parse(line: &CommandLine<'_>) -> Result<Self, CommandError> {
        match line.arguments.trim_start_matches('-').to_lowercase().as_str() {
            "" => Ok(Self::Show),
            "yes" => Ok(Self::Grant),
            "revoke" => Ok(Self::Revoke),
            _ => Err(CommandError::new("/trust takes `yes`, `revoke` or nothing")),
        }
    }

    pub(super) fn run(self, session: &mut Session) -> Result<String, CommandError> {
        let mut setup = Setup::clone(&session.setup());
        let said = match (self, waiting_list(&setup)) {
            (Self::Revoke, _) => {
                setup.distrust().map_err(CommandError::new)?;
                "Trust is taken back.".to_owned()
            }
            (_, None) => return Ok(NOTHING_WAITS.to_owned()),
            (Self::Show, Some(list)) => return Ok(offer(&list)),
            (Self::Grant, Some(list)) => {
                setup.trust().map_err(CommandError::new)?;
                format!("These are now trusted, until they change:\n{list}")
            }
        };
        adopt(session, setup);
        Ok(said)
    }
}

/// Moves a session to the same set-up, with more or less of it trusted.
fn adopt(session: &mut Session, setup: Setup) {
    let permissions = &session.services.dispatcher.permissions;
    permissions.exchange(&session.setup().allowed(), &setup.allowed());
    session.grants = permissions.rules();
    session.servers.set(setup.servers());
    session.servers.start();
    session.equipment.setup.set(setup);
}

/// What to say where [`waiting_list`] has nothing.
pub const NOTHING_WAITS: &str = "Nothing waits for your trust.";

/// What waits for trust, file by file, as plain text.
pub fn waiting_list(setup: &Setup) -> Option<String> {
    let mut by_source: BTreeMap<&str, String> = BTreeMap::new();
    for (part, what) in setup.waiting() {
        let line = match part.kind {
            Kind::Hook | Kind::Mcp => format!("{} {}: {what}", part.kind, part.name),
            _ => what.to_owned(),
        };
        // Further lines are indented, so that none can pass for another part.
        *by_source.entry(&part.source).or_default() += &format!("\n  {}", line.replace('\n', "\n      "));
    }
    let files: Vec<_> = by_source.iter().map(|(source, lines)| format!("{source}{lines}")).collect();
    (!files.is_empty()).then(|| files.join("\n"))
}

fn offer(list: &str) -> String {
    format!(
        "These wait for your trust. Hooks and servers run with all of your rights.\n{list}\n`/trust yes` turns them on."
    )
}

/// The list of what waits, if some of it has never been offered before.
pub fn first_offer(setup: &Setup) -> Option<String> {
    waiting_list(setup).filter(|_| setup.take_offer()).map(|list| offer(&list))
}

/// One line on what was loaded and what was not, and then one for each broken file. With no set-up there is none.
/// `prefix` is how a command is given there: `/` or `zizou `.
pub fn start_lines(setup: &Setup, prefix: &str) -> Vec<String> {
    let in_state = |state| setup.parts().iter().filter(move |part| part.state == state);
    let by_kind = |state| {
        let mut names: BTreeMap<Kind, Vec<&str>> = BTreeMap::new();
        in_state(state).for_each(|part| names.entry(part.kind).or_default().push(&part.name));
        names.into_iter().map(|(kind, names)| counted(kind, &names)).collect::<Vec<_>>().join(", ")
    };
    let mut clauses = vec![by_kind(State::Active)];
    if in_state(State::Untrusted).next().is_some() {
        clauses.push(format!("off until you run {prefix}trust: {}", by_kind(State::Untrusted)));
    }
    for state in [State::Unsupported, State::Broken] {
        clauses
            .extend(Some(in_state(state).count()).filter(|count| *count > 0).map(|count| format!("{count} {state}")));
    }
    clauses.retain(|clause| !clause.is_empty());
    if clauses.is_empty() {
        return Vec::new();
    }
    let broken = in_state(State::Broken).take(MAX_BROKEN_LINES).map(|part| match part.name == part.source {
        true => format!("{} is left out: {}", part.source, part.why_unused()),
        false => format!("{} in {} is left out: {}", part.name, part.source, part.why_unused()),
    });
    [format!("set-up: {} · {prefix}setup has the bill", clauses.join(" · "))].into_iter().chain(broken).collect()
}

fn counted(kind: Kind, names: &[&str]) -> String {
    let noun = match kind {
        Kind::Instructions if names.len() <= 2 => return names.join(", "),
        Kind::Instructions => "instruction file",
        Kind::Agent => "subagent",
        Kind::Mcp => "MCP server",
        other => other.name(),
    };
    format!("{} {noun}{}", names.len(), if names.len() == 1 { "" } else { "s" })
}
