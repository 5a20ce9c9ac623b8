//! Claude Code's installed plugins, each a bundle of skills, commands, subagents, hooks and servers.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::claude::{SettingsFile, server_table};
use crate::setup::reader::{Origin, Plugin, Reader};
use crate::setup::template::Dialect;
use crate::setup::text::{entries, strings};
use crate::setup::{Kind, hooks, pages, servers, subagents};

/// Reads the plugins that `settings` turn on. The nearest file that names a plugin decides.
pub(super) fn read(reader: &mut Reader<'_>, folder: &Path, settings: &[SettingsFile]) {
    let mut decided = HashSet::new();
    let mut enabled = Vec::new();
    for file in settings {
        let choices = entries(&file.contents["enabledPlugins"]).filter(|(key, _)| decided.insert(*key));
        enabled.extend(choices.filter(|(_, is_on)| **is_on == true).map(|(key, _)| (key, &file.path)));
    }
    if enabled.is_empty() {
        return;
    }

    let installed = reader.data(Kind::Skill, &folder.join("installed_plugins.json"));
    for (key, path) in enabled {
        let (name, marketplace) = key.split_once('@').unwrap_or((key, ""));
        let Some(root) = install_path(&installed["plugins"][key], &reader.places.workspace) else {
            reader.unsupported(Kind::Skill, key, path, "this plugin is not installed; install it in Claude Code");
            continue;
        };
        let mut manifest = reader.data(Kind::Skill, &root.join(".claude-plugin/plugin.json"));
        if manifest.is_null() {
            manifest = listing(reader, name, &[root.clone(), folder.join("marketplaces").join(marketplace)]);
        }
        reader.readable.push(root.clone());
        let origin = Origin { plugin: Some(Plugin { name: name.to_owned(), root: root.clone() }), ..reader.home() };
        read_plugin(reader, &root, &manifest, &origin);
    }
}

/// A plugin may be installed once for each project, and once for the user.
fn install_path(record: &Value, workspace: &Path) -> Option<PathBuf> {
    let installs = record.as_array().map_or(std::slice::from_ref(record), Vec::as_slice);
    let is_for_here =
        |install: &&Value| install["projectPath"].as_str().is_some_and(|path| workspace.starts_with(path));
    let install = installs.iter().find(is_for_here).or(installs.first())?;
    Path::new(install["installPath"].as_str()?).canonicalize().ok()
}

/// A plugin with no manifest is described by its entry in its marketplace.
fn listing(reader: &mut Reader<'_>, name: &str, folders: &[PathBuf]) -> Value {
    let listed = folders.iter().find_map(|folder| {
        let marketplace = reader.data(Kind::Skill, &folder.join(".claude-plugin/marketplace.json"));
        marketplace["plugins"].as_array()?.iter().find(|plugin| plugin["name"] == name).cloned()
    });
    listed.unwrap_or_default()
}

fn read_plugin(reader: &mut Reader<'_>, root: &Path, manifest: &Value, origin: &Origin) {
    // A skill's folder can be read unasked, so a plugin must not name one outside itself.
    let inside = |path: &String| root.join(path).canonicalize().ok().filter(|real| real.starts_with(root));
    let named = |key: &str| -> Vec<_> { strings(&manifest[key]).iter().filter_map(inside).collect() };
    let folders = |key: &str| if manifest[key].is_null() { vec![root.join(key)] } else { named(key) };
    for folder in folders("skills") {
        pages::read_skills(reader, &folder, origin);
    }
    for place in folders("commands") {
        pages::read_commands(reader, &place, Dialect::Claude, origin);
    }
    for place in folders("agents") {
        subagents::read_markdown(reader, &place, origin);
    }

    // Hooks and servers stand in the manifest, in files that it names, or in their usual file.
    let tables = |reader: &mut Reader<'_>, kind, key: &str, usual: &str| {
        let mut files = named(key);
        files.retain(|file| *file != root.join(usual));
        files.push(root.join(usual));
        let mut tables: Vec<_> = files.into_iter().map(|file| (reader.data(kind, &file), file)).collect();
        tables.push((manifest[key].clone(), root.to_owned()));
        tables
    };
    for (table, path) in tables(reader, Kind::Hook, "hooks", "hooks/hooks.json") {
        hooks::read(reader, table.get("hooks").unwrap_or(&table), &path, origin);
    }
    for (table, path) in tables(reader, Kind::Mcp, "mcpServers", ".mcp.json") {
        servers::read(reader, &server_table(table), &path, origin);
    }
    if !manifest["lspServers"].is_null() || root.join(".lsp.json").exists() {
        reader.unsupported(Kind::Tools, &origin.qualified("lspServers"), root, "Zizou starts no language servers");
    }
}
