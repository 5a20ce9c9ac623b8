//! What the chat, headless mode and editors share: opening sessions, one spend cap, and the slash commands.

mod bill;
mod check;
mod commands;
mod export;
mod images;
mod meter;
mod opening;
mod own_commands;
mod permissions;
mod rewind;
mod servers;
mod setup_bill;
mod trust;
mod undo;
mod wording;

use std::path::Path;

pub use bill::Bill;
pub use commands::{COMMANDS, Command, CommandError, CommandLine, Response, Spec};
pub use images::{keep_image, keep_image_file};
pub use meter::{Filled, Meter, Past};
pub use opening::{ModelChoice, OpenError, Opening, Resume};
pub use own_commands::OwnCommand;
pub use permissions::PermissionsAction;
pub use rewind::RewindAction;
pub use servers::ServerAction;
pub use setup_bill::SetupBill;
pub use trust::{NOTHING_WAITS, TrustAction, first_offer, start_lines, waiting_list};
pub use undo::{UndoAction, UndoReport, undo_saved};
pub use wording::{fenced, numbered_answers, permission_title, tool_title, verdict_title};
use zizou_ledger::Ledger;
pub use zizou_tools::image::has_image_name;

use crate::agent::{Agent, BuildError};
use crate::approver::Approver;
use crate::session::Session;
use crate::settings::Settings;

/// Opens the sessions of one program. They spend against one cap, so that a new session does not lift it.
#[derive(Clone, Debug, Default)]
pub struct Host {
    spend: Ledger,
}

impl Host {
    /// The host's ledger, with the cap of `settings`, for spend on `workspace`.
    pub fn ledger(&self, workspace: &Path, settings: &Settings) -> Ledger {
        settings.ledger_from(self.spend.clone(), workspace)
    }

    /// Opens a session. If that works, `settings` name its model.
    pub async fn open(
        &self,
        workspace: &Path,
        settings: &mut Settings,
        opening: &Opening,
        approver: impl Approver + 'static,
    ) -> Result<Session, OpenError> {
        let mut chosen = settings.clone();
        let mut saved = opening.choose_model(workspace, &mut chosen).await?;
        // This may run a key's command, and the session must know that key too.
        let ladder = chosen.lineups().await?;
        if opening.forks {
            saved = saved.map(|saved| saved.fork()).transpose().map_err(BuildError::from)?;
        }
        let mut builder = Agent::builder(workspace)
            .ledger(self.ledger(workspace, &chosen))
            .settings(&chosen)
            .ladder(ladder)
            .approver(approver)
            .unattended(opening.unattended);
        if let Some(saved) = &saved {
            builder = builder.resume(&saved.id);
        }
        let session = builder.build()?;
        chosen.model = session.lineup().name().cloned();
        *settings = chosen;
        Ok(session)
    }
}
