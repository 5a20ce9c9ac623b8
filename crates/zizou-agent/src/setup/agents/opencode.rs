//! opencode.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use serde_json::Value;

use crate::setup::front_matter::Fields;
use crate::setup::places::Places;
use crate::setup::reader::{Origin, Reader};
use crate::setup::servers::Draft;
use crate::setup::template::Dialect;
use crate::setup::text::{self, entries, strings};
use crate::setup::{Effect, Kind, pages, rules, servers, subagents};

const NO_PLUGINS: &str = "Zizou runs no plugins written in TypeScript";

pub(super) fn home(places: &Places) -> Option<PathBuf> {
    Some(places.folder("XDG_CONFIG_HOME", ".config")?.join("opencode"))
}

pub(super) fn read(reader: &mut Reader<'_>) {
    for origin in reader.projects() {
        read_config(reader, &origin.folder, &origin);
    }
    for (folder, origin) in reader.folders(".opencode", home(reader.places)) {
        read_config(reader, &folder, &origin);
        for plural in ["", "s"] {
            let below = |name: &str| folder.join(format!("{name}{plural}"));
            pages::read_skills(reader, &below("skill"), &origin);
            pages::read_commands(reader, &below("command"), Dialect::Opencode, &origin);
            subagents::read_markdown(reader, &below("agent"), &origin);
            reader.unsupported_folder(Kind::Hook, &below("plugin"), NO_PLUGINS);
            reader.unsupported_folder(Kind::Tools, &below("tool"), NO_PLUGINS);
        }
    }
}

fn read_config(reader: &mut Reader<'_>, folder: &Path, origin: &Origin) {
    for path in [folder.join("opencode.jsonc"), folder.join("opencode.json")] {
        let config = reader.data(Kind::Mcp, &path);
        for (name, server) in entries(&config["mcp"]).filter(|(_, server)| servers::is_enabled(server)) {
            read_server(reader, name, server, &path, origin);
        }
        for (name, command) in entries(&config["command"]) {
            let body = command["template"].as_str().unwrap_or_default();
            let (kind, dialect) = (Kind::Command, Dialect::Opencode);
            pages::add(
                reader,
                pages::Draft { kind, name, path: &path, fields: fields(command), body, dialect },
                origin,
            );
        }
        for (name, agent) in entries(&config["agent"]) {
            match agent["prompt"].as_str().filter(|prompt| !prompt.contains("{file:")) {
                Some(prompt) => subagents::add(reader, name, &fields(agent), prompt, &path, origin),
                None => {
                    reader.unsupported(Kind::Agent, name, &path, "only an agent with its `prompt` written out is read")
                }
            }
        }
        for (tool, setting) in entries(&config["permission"]) {
            read_permission(reader, tool, setting, &path, origin);
        }
        for pattern in strings(&config["instructions"]) {
            name_instructions(reader, &pattern, &path, origin);
        }
        for plugin in strings(&config["plugin"]) {
            reader.unsupported(Kind::Hook, &plugin, &path, NO_PLUGINS);
        }
    }
}

fn fields(object: &Value) -> Fields {
    Fields::of(object.as_object().cloned().unwrap_or_default())
}

fn read_server(reader: &mut Reader<'_>, name: &str, server: &Value, path: &Path, origin: &Origin) {
    let written = server.to_string();
    if written.contains("{file:") {
        return reader.unsupported(Kind::Mcp, name, path, "values are not read from files; use {env:NAME}");
    }
    let server: Value = serde_json::from_str(&written.replace("{env:", "${")).unwrap_or_default();
    let start_timeout = text::seconds(server["timeout"].as_f64().map(|milliseconds| milliseconds / 1000.0));
    let draft = Draft { variables: servers::table(&server["environment"]), start_timeout, ..Draft::of(&server) };
    servers::add(reader, name, draft, path, origin);
}

/// `setting` is an effect, or a table of patterns with an effect each.
fn read_permission(reader: &mut Reader<'_>, tool: &str, setting: &Value, path: &Path, origin: &Origin) {
    let patterns: Vec<_> = match setting {
        Value::Object(_) => entries(setting).map(|(pattern, effect)| (pattern.as_str(), effect)).collect(),
        effect => vec![("*", effect)],
    };
    for (position, (pattern, effect)) in patterns.iter().enumerate() {
        let written = format!("{tool}({pattern})");
        let Some(effect) = effect.as_str().and_then(|effect| effect.parse::<Effect>().ok()) else {
            reader.broken(Kind::Rule, &written, path, "write allow, ask or deny");
            continue;
        };
        // In opencode the last match wins. In Zizou a deny rule or an ask rule would beat the exceptions that follow
        // it.
        let has_exceptions = *pattern == "*" && patterns[position..].iter().any(|(_, later)| *later == "allow");
        match effect {
            Effect::Ask if has_exceptions || matches!((tool, *pattern), ("bash" | "edit" | "webfetch", "*")) => {}
            Effect::Deny if has_exceptions => {
                let reason = "a deny rule can have no exceptions, so Zizou asks about the rest";
                reader.unsupported(Kind::Rule, &format!("deny {written}"), path, reason);
            }
            _ => rules::add(reader, effect, &written, path, origin),
        }
    }
}

fn name_instructions(reader: &mut Reader<'_>, pattern: &str, path: &Path, origin: &Origin) {
    if pattern.contains("://") {
        return reader.unsupported(Kind::Instructions, pattern, path, "instructions are not fetched from the web");
    }
    let whole = reader.places.resolve(&origin.folder, pattern);
    let Some(start) = whole.ancestors().find(|start| start.exists()).filter(|start| *start != whole) else {
        return reader.named_instructions.push((whole, origin.clone()));
    };
    let rest = whole.strip_prefix(start).unwrap_or(&whole).to_string_lossy();
    let glob = match GlobBuilder::new(&rest).literal_separator(true).build() {
        Ok(glob) => glob.compile_matcher(),
        Err(error) => return reader.broken(Kind::Instructions, pattern, path, error),
    };
    let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };
    text::walk(start, |file, is_folder| {
        let below = file.strip_prefix(start).unwrap_or(file);
        if !is_folder && glob.is_match(below) {
            reader.named_instructions.push((file.to_owned(), origin.clone()));
        }
        below.iter().count() < depth && !file.ends_with("node_modules")
    });
}
