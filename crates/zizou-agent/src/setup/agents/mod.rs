//! One reader for each agent's layout. To add an agent, write its file and name it in the three lists here.

mod claude;
mod claude_plugins;
mod codex;
mod opencode;
mod pi;
mod zizou;

use std::path::PathBuf;

use super::instructions::Slot;
use super::places::Places;
use super::reader::Reader;

/// The instruction files that any folder of a project may have.
pub(super) const INSTRUCTIONS_IN_A_FOLDER: [&[Slot]; 2] = [zizou::INSTRUCTIONS, claude::INSTRUCTIONS];

/// The folders that hold the user's own instructions, with the files to look for in each.
pub(super) fn instructions_at_home(places: &Places) -> Vec<(PathBuf, &'static [Slot])> {
    let all = [
        (places.config.clone(), zizou::INSTRUCTIONS_AT_HOME),
        (zizou::home(places), zizou::INSTRUCTIONS_AT_HOME),
        (claude::home(places), claude::INSTRUCTIONS_AT_HOME),
        (codex::home(places), zizou::AGENTS_FILE),
        (opencode::home(places), zizou::AGENTS_FILE),
        (pi::home(places), zizou::AGENTS_FILE),
    ];
    all.into_iter().filter_map(|(folder, slots)| Some((folder.filter(|folder| folder.is_dir())?, slots))).collect()
}

/// Reads all but the instructions. Of two parts with one name, the one that is read first is used.
pub(super) fn read(reader: &mut Reader<'_>) {
    for read in [zizou::read_project, claude::read, codex::read, opencode::read, pi::read, zizou::read_home] {
        read(reader);
    }
}
