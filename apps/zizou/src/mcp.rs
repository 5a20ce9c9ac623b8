//! `zizou mcp`: trying the servers, and logging in to them.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Subcommand;
use zizou_agent::Settings;
use zizou_agent::setup::{Kind, Setup, State};
use zizou_agent::tools::{McpServer, ToolError};

use crate::output::{complain, say};

#[derive(Debug, Subcommand)]
pub(crate) enum Action {
    /// Connect to each server, and list its tools (the default)
    List,
    /// Log in to a server with OAuth, in your browser
    Login {
        /// The server's name
        name: String,
    },
    /// Forget a server's tokens
    Logout {
        /// The server's name
        name: String,
    },
}

pub(crate) async fn run(action: Option<&Action>, workspace: &Path, settings: &Settings) -> Result<ExitCode> {
    let setup = settings.setup(workspace);
    let servers = servers(&setup, settings);
    let done = match action {
        None | Some(Action::List) => return Ok(list(&setup, workspace, settings).await),
        Some(Action::Login { name }) => log_in(named(&servers, name)?).await,
        Some(Action::Logout { name }) => named(&servers, name)?.log_out().map(|had_tokens| match had_tokens {
            true => say(format_args!("Logged out of {name}.")),
            false => say(format_args!("You were not logged in to {name}.")),
        }),
    };
    if let Err(error) = &done {
        complain(format_args!("zizou: {error}"));
    }
    Ok(ExitCode::from(u8::from(done.is_err())))
}

/// The servers as a session would have them.
pub(crate) fn servers(setup: &Setup, settings: &Settings) -> Vec<McpServer> {
    let servers = setup.servers().into_iter().map(|server| server.with_logins_under(&settings.config_folder));
    McpServer::tell_apart(servers.collect())
}

fn named<'s>(servers: &'s [McpServer], name: &str) -> Result<&'s McpServer> {
    match servers.iter().find(|server| server.name() == name) {
        Some(server) => Ok(server),
        None => bail!("no MCP server named {name} is in use; `zizou mcp` lists them all"),
    }
}

async fn list(setup: &Setup, workspace: &Path, settings: &Settings) -> ExitCode {
    let parts: Vec<_> = setup.parts().iter().filter(|part| part.kind == Kind::Mcp).collect();
    if parts.is_empty() {
        say(format_args!(
            "No MCP server is in use. Add an [mcp.NAME] table to {}.",
            settings.config_folder.join("config.toml").display()
        ));
    }
    for part in parts {
        match part.state {
            State::Active => {}
            State::Untrusted => say(format_args!("{}: off until you run zizou trust", part.name)),
            state => say(format_args!("{}: {state}: {}", part.name, part.remarks.join("; "))),
        }
    }
    let mut code = ExitCode::SUCCESS;
    for server in servers(setup, settings) {
        match server.open(workspace, &settings.surroundings).await {
            Ok(connection) => {
                say(format_args!("{}: connected", server.name()));
                connection.tools().iter().for_each(|tool| say(format_args!("  {}", tool.name())));
            }
            Err(problem) => {
                say(format_args!("{}: failed: {problem}", server.name()));
                code = ExitCode::FAILURE;
            }
        }
    }
    code
}

async fn log_in(server: &McpServer) -> Result<(), ToolError> {
    let show = |page: &str| {
        complain(format_args!("Log in to {} at this address:\n{page}", server.name()));
        if io::stderr().is_terminal() {
            // If no browser starts, the user can still copy the address.
            let _ = open::that_detached(page);
        }
    };
    server.log_in(show).await?;
    say(format_args!("Logged in to {0}. In a chat that is already open, type /mcp restart {0}.", server.name()));
    Ok(())
}
