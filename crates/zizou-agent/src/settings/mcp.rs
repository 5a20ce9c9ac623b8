//! The `[mcp.NAME]` tables of `config.toml`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use zizou_tools::{McpOAuth, McpServer};

/// A table whose keys go together.
#[derive(Deserialize)]
#[serde(try_from = "Table")]
pub(super) struct Entry(Table);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    command: Vec<String>,
    env: BTreeMap<String, String>,
    cwd: Option<PathBuf>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    key_env: Option<String>,
    oauth: Option<OAuth>,
    timeout_seconds: Option<NonZeroU32>,
    start_timeout_seconds: Option<NonZeroU32>,
    enabled_tools: Option<Vec<String>>,
    disabled_tools: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct OAuth {
    client_id: Option<String>,
    client_secret_env: Option<String>,
    callback_port: Option<u16>,
    scopes: Vec<String>,
}

impl TryFrom<Table> for Entry {
    type Error = &'static str;

    fn try_from(table: Table) -> Result<Self, Self::Error> {
        let has_program_keys = !table.command.is_empty() || !table.env.is_empty() || table.cwd.is_some();
        let has_url_keys = !table.headers.is_empty() || table.key_env.is_some() || table.oauth.is_some();
        match table.url {
            Some(_) if !has_program_keys => Ok(Self(table)),
            None if !table.command.is_empty() && !has_url_keys => Ok(Self(table)),
            _ => Err("give either `command` (and perhaps `env` and `cwd`), \
                      or `url` (and perhaps `headers`, `key_env` and `oauth`)"),
        }
    }
}

impl Entry {
    /// The variables that hold its secrets.
    pub(super) fn key_variables(&self) -> impl Iterator<Item = &String> {
        self.0.key_env.iter().chain(self.0.oauth.iter().filter_map(|oauth| oauth.client_secret_env.as_ref()))
    }

    pub(super) fn server(self, name: String, variable: impl Fn(&str) -> Option<String>) -> McpServer {
        let Self(mut table) = self;
        let secret = |name: Option<String>| Some(variable(&name?)?.trim().to_owned());
        let mut server = match table.url {
            None => McpServer::command(name, table.command, table.env).in_folder(table.cwd.unwrap_or_default()),
            Some(url) => {
                table
                    .headers
                    .extend(secret(table.key_env).map(|key| ("Authorization".to_owned(), format!("Bearer {key}"))));
                let given = table.oauth.unwrap_or_default();
                let mut oauth = McpOAuth::default();
                oauth.client_id = given.client_id;
                oauth.client_secret = secret(given.client_secret_env);
                oauth.callback_port = given.callback_port;
                oauth.scopes = given.scopes;
                McpServer::url(name, url, table.headers).with_oauth(oauth)
            }
        };
        if let Some(seconds) = table.timeout_seconds {
            server = server.with_timeout(Duration::from_secs(seconds.get().into()));
        }
        if let Some(seconds) = table.start_timeout_seconds {
            server = server.with_start_timeout(Duration::from_secs(seconds.get().into()));
        }
        if let Some(tools) = table.enabled_tools {
            server = server.with_only_tools(tools);
        }
        server.without_tools(table.disabled_tools)
    }
}
