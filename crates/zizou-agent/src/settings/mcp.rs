//! The `[mcp.NAME]` tables of `config.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;
use zizou_tools::McpServer;

#[derive(Deserialize)]
#[serde(try_from = "Table")]
pub(super) enum Entry {
    Command { words: Vec<String>, variables: BTreeMap<String, String> },
    Url { url: String, headers: BTreeMap<String, String>, key_env: Option<String> },
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    command: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    key_env: Option<String>,
}

impl TryFrom<Table> for Entry {
    type Error = &'static str;

    fn try_from(Table { command, env, url, headers, key_env }: Table) -> Result<Self, Self::Error> {
        match url {
            Some(url) if command.is_empty() && env.is_empty() => Ok(Self::Url { url, headers, key_env }),
            None if !command.is_empty() && headers.is_empty() && key_env.is_none() => {
                Ok(Self::Command { words: command, variables: env })
            }
            _ => Err("give either `command` (and perhaps `env`), or `url` (and perhaps `headers` and `key_env`)"),
        }
    }
}

impl Entry {
    pub(super) fn key_variable(&self) -> Option<&String> {
        match self {
            Self::Command { .. } => None,
            Self::Url { key_env, .. } => key_env.as_ref(),
        }
    }

    pub(super) fn server(self, name: String, variable: impl Fn(&str) -> Option<String>) -> McpServer {
        match self {
            Self::Command { words, variables } => McpServer::command(name, words, variables),
            Self::Url { url, mut headers, key_env } => {
                let key = key_env.and_then(|name| variable(&name));
                headers.extend(key.map(|key| ("Authorization".to_owned(), format!("Bearer {}", key.trim()))));
                McpServer::url(name, url, headers)
            }
        }
    }
}
