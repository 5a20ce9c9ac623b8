//! pi.

use std::path::PathBuf;

use crate::setup::places::Places;
use crate::setup::reader::Reader;
use crate::setup::template::Dialect;
use crate::setup::text::entries;
use crate::setup::{Kind, pages, servers};

pub(super) fn home(places: &Places) -> Option<PathBuf> {
    places.folder("PI_CODING_AGENT_DIR", ".pi/agent")
}

pub(super) fn read(reader: &mut Reader<'_>) {
    for (folder, origin) in reader.folders(".pi", home(reader.places)) {
        pages::read_skills(reader, &folder.join("skills"), &origin);
        pages::read_commands(reader, &folder.join("prompts"), Dialect::Pi, &origin);
        let reason = "Zizou runs no extensions written in TypeScript";
        reader.unsupported_folder(Kind::Hook, &folder.join("extensions"), reason);
        for path in [folder.join("SYSTEM.md"), folder.join("APPEND_SYSTEM.md")] {
            reader.named_instructions.extend(path.exists().then(|| (path, origin.clone())));
        }

        let path = folder.join("mcp.json");
        let mut table = reader.data(Kind::Mcp, &path)["mcpServers"].as_object().cloned().unwrap_or_default();
        table.retain(|name, server| {
            let mut values = entries(&server["env"]).chain(entries(&server["headers"]));
            let runs_command = values.any(|(_, value)| value.as_str().is_some_and(|value| value.starts_with('!')));
            if runs_command {
                reader.unsupported(Kind::Mcp, name, &path, "values are not taken from commands; use ${NAME}");
            }
            !runs_command
        });
        servers::read(reader, &table.into(), &path, &origin);
    }
}
