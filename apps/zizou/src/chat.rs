//! `zizou` with no `-p`: the chat.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use zizou_tui::Chat;

use crate::flags::Flags;
use crate::output::complain;

pub(crate) async fn run(flags: &Flags, workspace: &Path) -> Result<ExitCode> {
    ensure!(!flags.json, "--json needs -p, or a subcommand");
    let settings = flags.settings(workspace).await?;
    let mut chat = Chat::new(workspace, settings).opening(flags.opening());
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
