//! `zizou` with no `-p`: the chat.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use zizou_agent::saved_sessions;
use zizou_tui::Chat;

use crate::flags::Flags;
use crate::output::complain;

pub(crate) async fn run(flags: &Flags, workspace: &Path) -> Result<ExitCode> {
    ensure!(!flags.json, "--json needs -p, or a subcommand");
    let settings = flags.settings(workspace).await?;
    let session = flags.session(&settings, workspace)?;
    if let Some(id) = &flags.resume {
        let is_known = saved_sessions(workspace, &settings.state_folder).iter().any(|saved| saved.id == *id);
        ensure!(is_known, "this folder has no session {id}; `zizou sessions` lists them");
    }
    let mut chat = Chat::new(workspace, settings).unattended(flags.yes);
    if let Some(id) = session {
        chat = chat.resume(id);
    }
    if let Some(prompt) = flags.prompt.as_ref().filter(|prompt| !prompt.trim().is_empty()) {
        chat = chat.prompt(prompt);
    }
    let parting = chat.run().await?;
    if let Some(id) = parting.session {
        complain(format_args!(
            "calls {} · cost {} · to go on: zizou --resume {id}",
            parting.usage.calls, parting.usage.cost
        ));
    }
    Ok(ExitCode::from(if parting.was_signalled { 130 } else { 0 }))
}
