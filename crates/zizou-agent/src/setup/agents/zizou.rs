//! Zizou's own places: `.agents/`, which other agents share, and the configuration folder.

use std::path::{Path, PathBuf};

use crate::setup::instructions::Slot;
use crate::setup::places::Places;
use crate::setup::reader::{Origin, Owner, Reader};
use crate::setup::template::Dialect;
use crate::setup::{Kind, hooks, pages, servers, subagents};

const AGENTS: Slot = Slot::File(&["AGENTS.override.md", "AGENTS.md"]);
pub(super) const AGENTS_FILE: &[Slot] = &[AGENTS];
pub(super) const INSTRUCTIONS: &[Slot] = &[
    Slot::File(&["ZIZOU.md"]),
    Slot::File(&["ZIZOU.local.md"]),
    AGENTS,
    Slot::File(&["AGENTS.local.md"]),
    Slot::Rules(".agents/rules"),
];
pub(super) const INSTRUCTIONS_AT_HOME: &[Slot] =
    &[Slot::File(&["ZIZOU.md"]), AGENTS, Slot::File(&["CLAUDE.md"]), Slot::Rules("rules")];

pub(super) fn home(places: &Places) -> Option<PathBuf> {
    Some(places.home.as_ref()?.join(".agents"))
}

pub(super) fn read_project(reader: &mut Reader<'_>) {
    for (folder, origin) in reader.folders(".agents", None) {
        read_folder(reader, &folder, &origin);
    }
}

pub(super) fn read_home(reader: &mut Reader<'_>) {
    let places = reader.places;
    if let Some(folder) = &places.config {
        read_folder(reader, folder, &Origin::new(Owner::Configuration, &places.workspace));
    }
    if let Some(folder) = home(places).filter(|folder| folder.is_dir()) {
        read_folder(reader, &folder, &reader.home());
    }
}

fn read_folder(reader: &mut Reader<'_>, folder: &Path, origin: &Origin) {
    pages::read_skills(reader, &folder.join("skills"), origin);
    pages::read_commands(reader, &folder.join("commands"), Dialect::Claude, origin);
    subagents::read_markdown(reader, &folder.join("agents"), origin);

    let path = folder.join("hooks.json");
    let file = reader.data(Kind::Hook, &path);
    hooks::read(reader, &file["hooks"], &path, origin);

    let path = folder.join("mcp.json");
    let file = reader.data(Kind::Mcp, &path);
    servers::read(reader, &file["mcpServers"], &path, origin);
}
