//! Codex. Its newer skills are in `.agents/`, and so are read with Zizou's own.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::setup::front_matter::Fields;
use crate::setup::places::Places;
use crate::setup::reader::{Origin, Reader};
use crate::setup::servers::Draft;
use crate::setup::template::Dialect;
use crate::setup::text::{self, entries, scalar, strings};
use crate::setup::{Kind, hooks, pages, servers, subagents};

pub(super) fn home(places: &Places) -> Option<PathBuf> {
    places.folder("CODEX_HOME", ".codex")
}

pub(super) fn read(reader: &mut Reader<'_>) {
    for (folder, origin) in reader.folders(".codex", home(reader.places)) {
        pages::read_skills(reader, &folder.join("skills"), &origin);
        pages::read_commands(reader, &folder.join("prompts"), Dialect::Codex, &origin);
        for path in text::files(&folder.join("agents"), "toml") {
            read_subagent(reader, &path, &origin);
        }
        let instead = "these rules are a program; write them as `allow` and `deny` in Zizou's config.toml";
        reader.unsupported_folder(Kind::Rule, &folder.join("rules"), instead);

        let path = folder.join("hooks.json");
        let file = reader.data(Kind::Hook, &path);
        hooks::read(reader, &file["hooks"], &path, &origin);

        let path = folder.join("config.toml");
        let config = reader.data(Kind::Mcp, &path);
        hooks::read(reader, &config["hooks"], &path, &origin);
        for (name, server) in entries(&config["mcp_servers"]).filter(|(_, server)| servers::is_enabled(server)) {
            read_server(reader, name, server, &path, &origin);
        }
        if !config["notify"].is_null() {
            reader.unsupported(Kind::Hook, "notify", &path, "the chat notifies by itself, or use a Stop hook");
        }
    }
}

fn read_subagent(reader: &mut Reader<'_>, path: &Path, origin: &Origin) {
    let Value::Object(fields) = reader.data(Kind::Agent, path) else { return };
    let fields = Fields::of(fields);
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let prompt = fields.text("developer_instructions").unwrap_or_default();
    subagents::add(reader, &name, &fields, &prompt, path, origin);
}

fn read_server(reader: &mut Reader<'_>, name: &str, server: &Value, path: &Path, origin: &Origin) {
    let variable = |name: &str| format!("${{{name}}}");
    let mut draft = Draft { headers: servers::table(&server["http_headers"]), ..Draft::of(server) };
    draft.variables.extend(strings(&server["env_vars"]).into_iter().map(|name| (name.clone(), variable(&name))));
    let headers = servers::table(&server["env_http_headers"]).into_iter();
    draft.headers.extend(headers.map(|(header, name)| (header, variable(&name))));
    if let Some(name) = scalar(&server["bearer_token_env_var"]) {
        draft.headers.insert("Authorization".to_owned(), format!("Bearer {}", variable(&name)));
    }
    draft.timeout = text::seconds(server["tool_timeout_sec"].as_f64());
    draft.start_timeout = text::seconds(server["startup_timeout_sec"].as_f64());
    draft.only_tools = server["enabled_tools"].is_array().then(|| strings(&server["enabled_tools"]));
    draft.left_out_tools = strings(&server["disabled_tools"]);
    servers::add(reader, name, draft, path, origin);
}
