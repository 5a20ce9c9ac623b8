//! MCP servers, as any agent's settings describe them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use zizou_tools::{McpOAuth, McpServer};

use super::hooks::{fingerprint_text, pin};
use super::part::{Body, Kind, Part};
use super::places::Places;
use super::reader::{Origin, Owner, Reader};
use super::text::{entries, scalar, strings};
use super::trust::Consent;

/// A server as it is written, with its variables not yet filled in.
#[derive(Debug, Default)]
pub(super) struct Draft {
    pub(super) words: Vec<String>,
    pub(super) variables: BTreeMap<String, String>,
    pub(super) folder: Option<String>,
    pub(super) url: Option<String>,
    pub(super) headers: BTreeMap<String, String>,
    pub(super) oauth: McpOAuth,
    pub(super) timeout: Option<Duration>,
    pub(super) start_timeout: Option<Duration>,
    pub(super) only_tools: Option<Vec<String>>,
    pub(super) left_out_tools: Vec<String>,
}

pub(super) fn table(value: &Value) -> BTreeMap<String, String> {
    entries(value).filter_map(|(key, value)| Some((key.clone(), scalar(value)?))).collect()
}

fn oauth(settings: &Value) -> McpOAuth {
    let mut oauth = McpOAuth::default();
    oauth.client_id = scalar(&settings["clientId"]);
    oauth.client_secret = scalar(&settings["clientSecret"]);
    oauth.callback_port = settings["callbackPort"].as_u64().and_then(|port| port.try_into().ok());
    let scopes = [strings(&settings["scopes"]), strings(&settings["scope"])].concat();
    oauth.scopes = scopes.iter().flat_map(|scopes| scopes.split_whitespace()).map(str::to_owned).collect();
    oauth
}

impl Draft {
    /// From the fields that nearly every agent has.
    pub(super) fn of(server: &Value) -> Self {
        Self {
            words: [strings(&server["command"]), strings(&server["args"])].concat(),
            variables: table(&server["env"]),
            folder: scalar(&server["cwd"]),
            url: scalar(&server["url"]),
            headers: table(&server["headers"]),
            oauth: oauth(&server["oauth"]),
            ..Self::default()
        }
    }

    /// What it would do. The user's own values are left out, since they often are keys.
    fn what(&self, origin: &Origin) -> String {
        let (verb, settings) = match &self.url {
            Some(url) => (format!("connects to {url}"), &self.headers),
            None => (format!("runs {}", self.words.join(" ")), &self.variables),
        };
        let setting = |(name, value): (&String, &String)| match origin.owner {
            Owner::Project => format!("{name}={value}"),
            _ => name.clone(),
        };
        let mut settings: Vec<_> = settings.iter().map(setting).collect();
        settings.extend(self.folder.as_ref().map(|folder| format!("in {folder}")));
        for (name, value) in [("clientId", &self.oauth.client_id), ("clientSecret", &self.oauth.client_secret)] {
            settings.extend(value.as_ref().map(|value| setting((&name.to_owned(), value))));
        }
        if settings.is_empty() { verb } else { format!("{verb} ({})", settings.join(", ")) }
    }

    /// The server, with its variables filled in by `fill`.
    fn server(&self, name: &str, origin: &Origin, places: &Places, mut fill: impl FnMut(&str) -> String) -> McpServer {
        let mut fill_all = |table: &BTreeMap<String, String>| -> BTreeMap<_, _> {
            table.iter().map(|(key, value)| (key.clone(), fill(value))).collect()
        };
        let (variables, headers) = (fill_all(&self.variables), fill_all(&self.headers));
        let server = match &self.url {
            Some(url) => {
                let mut oauth = self.oauth.clone();
                oauth.client_id = oauth.client_id.as_deref().map(&mut fill);
                oauth.client_secret = oauth.client_secret.as_deref().map(&mut fill);
                McpServer::url(name, fill(url), headers).with_oauth(oauth)
            }
            None => {
                let words = self.words.iter().map(|word| fill(word)).collect();
                let folder = self.folder.as_ref().map(|folder| places.resolve(&origin.folder, &fill(folder)));
                McpServer::command(name, words, variables)
                    .in_folder(folder.or(origin.other_folder(places)).unwrap_or_default())
            }
        };
        let server = self.timeout.into_iter().fold(server, McpServer::with_timeout);
        let server = self.start_timeout.into_iter().fold(server, McpServer::with_start_timeout);
        let server = self.only_tools.clone().into_iter().fold(server, McpServer::with_only_tools);
        server.without_tools(self.left_out_tools.clone())
    }
}

/// Enters the servers of Zizou's own configuration, so that they have a place in the bill.
pub(super) fn add_own(reader: &mut Reader<'_>, servers: &[McpServer]) {
    let file = reader.places.config.clone().unwrap_or_default().join("config.toml");
    for server in McpServer::tell_apart(servers.to_vec()) {
        let name = server.name().to_owned();
        let body = Body::Server { server: Arc::new(server), address: String::new() };
        reader.parts.push(Part::new(Kind::Mcp, name, reader.places.label(&file), body));
    }
}

/// Reads a table of servers in the form of `.mcp.json`.
pub(super) fn read(reader: &mut Reader<'_>, servers: &Value, path: &Path, origin: &Origin) {
    for (name, server) in entries(servers).filter(|(_, server)| is_enabled(server)) {
        match server["type"].as_str() {
            Some(kind @ ("sse" | "ws")) => {
                let reason = format!("Zizou speaks stdio and streamable HTTP, and not {kind}");
                reader.unsupported(Kind::Mcp, name, path, reason);
            }
            _ => add(reader, name, Draft::of(server), path, origin),
        }
    }
}

pub(super) fn is_enabled(server: &Value) -> bool {
    server["enabled"] != false && server["disabled"] != true
}

pub(super) fn add(reader: &mut Reader<'_>, name: &str, draft: Draft, path: &Path, origin: &Origin) {
    // Rules and subagents refer to a plugin's server by this name.
    let name = origin.plugin.as_ref().map_or(name.to_owned(), |plugin| format!("plugin_{}_{name}", plugin.name));
    if draft.url.is_none() && draft.words.is_empty() {
        return reader.broken(Kind::Mcp, &name, path, "it has neither a `command` nor a `url`");
    }
    let places = reader.places;
    let mut remarks = Vec::new();
    let fill = |text: &str| filled(&origin.with_plugin_root(text), origin, places, &mut remarks);
    let server = draft.server(&name, origin, places, fill);

    let pinned = if origin.owner == Owner::Project { pin(&draft.words, &origin.folder) } else { Vec::new() };
    let covered = format!("{name}{}", fingerprint_text(&pinned));
    let consent = Consent::new(origin, path, draft.what(origin)).covering(&covered);
    let address = draft.url.unwrap_or_else(|| draft.words.join(" "));
    let body = Body::Server { server: Arc::new(server), address };
    let mut part = Part { remarks, ..Part::new(Kind::Mcp, name, places.label(path), body) };
    part.consent = (origin.owner != Owner::Configuration).then_some(consent);
    reader.parts.push(part);
}

/// `text` with `${NAME}` and `${NAME:-default}` filled in. A variable that is not set stays as it is written.
fn filled(text: &str, origin: &Origin, places: &Places, remarks: &mut Vec<String>) -> String {
    let mut done = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inside, after)) = after.split_once('}')
    {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let value = if name == "CLAUDE_PROJECT_DIR" { origin.folder.to_str() } else { places.variable(name) };
        done += before;
        match value.filter(|value| !value.is_empty()).or(default).or(value) {
            Some(value) => done += value,
            None => {
                done += &format!("${{{inside}}}");
                remarks.push(format!("{name} is not set, or holds a provider's key"));
            }
        }
        rest = after;
    }
    done + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_its_value_its_default_or_as_written() {
        let places = Places::new("/p".as_ref(), None, None, [("A".into(), "${B}".into())].into());
        let mut remarks = Vec::new();
        let origin = Origin::new(Owner::Project, "/p".as_ref());
        assert_eq!(filled("${A}/${B:-b}/${C}/${", &origin, &places, &mut remarks), "${B}/b/${C}/${");
        assert_eq!(remarks, ["C is not set, or holds a provider's key"]);
    }
}
