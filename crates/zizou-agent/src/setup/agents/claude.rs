//! Claude Code.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::claude_plugins;
use crate::setup::instructions::Slot;
use crate::setup::places::Places;
use crate::setup::reader::{Origin, Owner, Reader};
use crate::setup::template::Dialect;
use crate::setup::text::{self, Flaw, strings};
use crate::setup::{Kind, hooks, pages, rules, servers, subagents};

pub(super) const INSTRUCTIONS: &[Slot] = &[
    Slot::File(&["CLAUDE.md"]),
    Slot::File(&[".claude/CLAUDE.md"]),
    Slot::Rules(".claude/rules"),
    Slot::File(&["CLAUDE.local.md"]),
];
pub(super) const INSTRUCTIONS_AT_HOME: &[Slot] = &[Slot::File(&["CLAUDE.md"]), Slot::Rules("rules")];

/// The settings that change how a session goes, and that are not simply carried over.
const UNSUPPORTED: [(Kind, &str, &str); 7] = [
    (Kind::Hook, "/disableAllHooks", "it turns off Claude Code's hooks, but a project's only its own"),
    (Kind::Hook, "/statusLine", "Zizou draws its own status bar"),
    (Kind::Instructions, "/outputStyle", "put the style in an instruction file"),
    (Kind::Rule, "/env", "commands get the environment that Zizou was started in"),
    (Kind::Rule, "/sandbox", "use --yes and --network"),
    (Kind::Rule, "/permissions/defaultMode", "use --yes, --plan or --ask"),
    (Kind::Rule, "/permissions/additionalDirectories", "use --add-dir"),
];
/// `~/.claude.json` also holds a history of every project.
const MAX_STATE_BYTES: u64 = 256 << 20;

pub(super) struct SettingsFile {
    pub(super) path: PathBuf,
    pub(super) contents: Value,
    origin: Origin,
}

/// The few fields of `~/.claude.json` that belong to the set-up.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StateFile {
    mcp_servers: Value,
    disabled_mcp_servers: Value,
    projects: HashMap<PathBuf, StateFile>,
}

pub(super) fn home(places: &Places) -> Option<PathBuf> {
    places.folder("CLAUDE_CONFIG_DIR", ".claude")
}

pub(super) fn read(reader: &mut Reader<'_>) {
    let home = home(reader.places);
    let folders = reader.folders(".claude", home.clone());
    let mut settings = Vec::new();
    for (folder, origin) in &folders {
        for path in [folder.join("settings.local.json"), folder.join("settings.json")] {
            settings.push(SettingsFile { contents: reader.data(Kind::Rule, &path), path, origin: origin.clone() });
        }
    }
    reader.hooks_off = hooks_off(&settings);
    for file in &settings {
        read_settings(reader, file);
    }

    // Unlike every other part, the user's skill wins over the project's.
    let (own, others): (Vec<_>, Vec<_>) = folders.iter().partition(|(_, origin)| origin.owner == Owner::Home);
    for (folder, origin) in own.into_iter().chain(others) {
        pages::read_skills(reader, &folder.join("skills"), origin);
    }
    for (folder, origin) in &folders {
        pages::read_commands(reader, &folder.join("commands"), Dialect::Claude, origin);
        subagents::read_markdown(reader, &folder.join("agents"), origin);
    }
    read_servers(reader, &settings);
    if let Some(home) = home {
        claude_plugins::read(reader, &home.join("plugins"), &settings);
    }
    reader.hooks_off.clear();
}

/// The nearest file that sets `disableAllHooks` decides. A project cannot turn off the hooks that guard the user.
fn hooks_off(settings: &[SettingsFile]) -> Vec<Owner> {
    let is_off = |owner: &Owner| {
        let mut deciding = settings.iter().filter(|file| *owner == Owner::Project || file.origin.owner == *owner);
        deciding.find_map(|file| file.contents["disableAllHooks"].as_bool()) == Some(true)
    };
    [Owner::Project, Owner::Home].into_iter().filter(is_off).collect()
}

fn read_settings(reader: &mut Reader<'_>, file: &SettingsFile) {
    let SettingsFile { path, contents, origin } = file;
    rules::read(reader, &contents["permissions"], path, origin);
    hooks::read(reader, &contents["hooks"], path, origin);
    let is_set = |value: &Value| {
        !value.is_null() && !matches!(value.to_string().as_str(), "[]" | "{}" | "false" | "\"default\"")
    };
    for (kind, pointer, instead) in UNSUPPORTED {
        if contents.pointer(pointer).is_some_and(is_set) {
            reader.unsupported(kind, pointer.rsplit('/').next().unwrap_or(pointer), path, instead);
        }
    }
}

/// The user's servers for this project come first, then the project's own, and then the user's for every project.
fn read_servers(reader: &mut Reader<'_>, settings: &[SettingsFile]) {
    let places = reader.places;
    let state_path = places.folder("CLAUDE_CONFIG_DIR", "").map(|folder| folder.join(".claude.json"));
    let state_path = state_path.unwrap_or_default();
    let mut state = reader.or_broken(Kind::Mcp, &state_path, read_state(&state_path)).unwrap_or_default();
    let own: Vec<_> = places.project_folders().filter_map(|folder| state.projects.remove(folder)).collect();

    let mut turned_off: Vec<_> = own.iter().flat_map(|project| strings(&project.disabled_mcp_servers)).collect();
    turned_off.extend(settings.iter().flat_map(|file| strings(&file.contents["disabledMcpjsonServers"])));
    let read = |reader: &mut Reader<'_>, mut table: Value, path: &Path, origin: &Origin| {
        if let Some(table) = table.as_object_mut() {
            table.retain(|name, _| !turned_off.contains(name));
        }
        servers::read(reader, &table, path, origin);
    };

    let at_home = reader.home();
    for project in own {
        read(reader, project.mcp_servers, &state_path, &at_home);
    }
    for origin in reader.projects() {
        let path = origin.folder.join(".mcp.json");
        let table = server_table(reader.data(Kind::Mcp, &path));
        read(reader, table, &path, &origin);
    }
    read(reader, state.mcp_servers, &state_path, &at_home);
}

/// The servers of an `.mcp.json`, which may leave out the key around them.
pub(super) fn server_table(file: Value) -> Value {
    file.get("mcpServers").cloned().unwrap_or(file)
}

fn read_state(path: &Path) -> Result<StateFile, Flaw> {
    let Some(text) = text::read(path, MAX_STATE_BYTES)? else { return Ok(StateFile::default()) };
    serde_json::from_str(&text).map_err(Flaw::new)
}
