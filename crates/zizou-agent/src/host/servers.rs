//! `/mcp`: the state of each MCP server, and starting one again.

use super::commands::{CommandError, CommandLine};
use crate::session::Session;
use crate::setup::{Kind, State};

/// What `/mcp` is to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ServerAction {
    /// Show each server's state.
    Show,
    /// Start the server of this name again, or every server.
    Restart(Option<String>),
}

impl ServerAction {
    pub(super) fn parse(line: &CommandLine<'_>) -> Result<Self, CommandError> {
        let (verb, name) = line.arguments.split_once(char::is_whitespace).unwrap_or((line.arguments, ""));
        match verb.to_lowercase().as_str() {
            "" => Ok(Self::Show),
            "restart" => Ok(Self::Restart(Some(name.trim().to_owned()).filter(|name| !name.is_empty()))),
            _ => Err(CommandError::new(
                "/mcp takes `restart [NAME]` or nothing; to log in, run `zizou mcp login NAME` in a terminal",
            )),
        }
    }

    pub(super) fn run(&self, session: &mut Session) -> Result<String, CommandError> {
        if let Self::Restart(name) = self
            && session.servers.restart(name.as_deref()) == 0
            && let Some(name) = name
        {
            return Err(CommandError::new(format!("there is no MCP server named {name}; /mcp lists them")));
        }
        let model = session.lineup().main.info().clone();
        let mut states = session.servers.states(&model);
        let setup = session.setup();
        let unused = setup.parts().iter().filter(|part| part.kind == Kind::Mcp && part.state != State::Active);
        states.extend(unused.map(|part| match part.state {
            State::Untrusted => (part.name.clone(), "off until you run /trust".to_owned()),
            state => (part.name.clone(), format!("{state}: {}", part.why_unused())),
        }));
        if states.is_empty() {
            return Ok("No MCP server is in use. Add an [mcp.NAME] table to your config.toml.".to_owned());
        }
        let lines: String = states.iter().map(|(name, state)| format!("\n  {name}: {state}")).collect();
        Ok(format!("MCP servers (/mcp restart NAME starts one again):{lines}"))
    }
}
