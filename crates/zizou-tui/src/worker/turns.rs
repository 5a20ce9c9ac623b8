//! The jobs that are turns of the session.

use std::path::PathBuf;

use tokio_util::sync::CancellationToken;
use zizou_agent::host::{Command, Response};
use zizou_agent::tools::ToolKind;
use zizou_agent::{Event, Mode, Status, Turn};

use super::{Failure, Worker};
use crate::message::{Outbox, Tone, Update};

/// What `/evals save` needs of the latest prompt.
pub(super) struct LastTurn {
    pub(super) prompt: String,
    pub(super) read: Vec<PathBuf>,
}

impl Worker {
    pub(super) async fn prompt(&mut self, text: String, mode: Mode) -> Result<bool, Failure> {
        let outbox = self.outbox.clone();
        let stop = self.stop.clone();
        let session = self.session()?;
        session.set_mode(mode);
        let mut read = Vec::new();
        let note_read = |event: &Event| {
            if let Event::ToolStarted { kind: ToolKind::Read, subject, .. } = event {
                read.push(subject.into());
            }
        };
        let status = relay(session.prompt(&text), &stop, &outbox, note_read).await;
        // A free model may have taken over.
        self.report_model();
        self.last_turn = Some(LastTurn { prompt: text, read });
        Ok(matches!(status, Status::Done | Status::Planned))
    }

    /// A message that was queued behind the command is likely to be about it, and so follows even a failure.
    pub(super) async fn shell(&mut self, command: String) -> Result<bool, Failure> {
        let outbox = self.outbox.clone();
        let stop = self.stop.clone();
        let status = relay(self.session()?.run_command(command), &stop, &outbox, |_| {}).await;
        Ok(status != Status::Cancelled)
    }

    pub(super) async fn command(&mut self, command: Command) -> Result<bool, Failure> {
        if let Command::Rewind(action) = command {
            return self.rewind(action).map(|()| true);
        }
        self.session()?;
        let Self { session: Some(session), chat, outbox, stop, .. } = self else { return Ok(false) };
        let is_test = matches!(command, Command::Test { .. });
        let tone = if matches!(command, Command::Undo(_)) { Tone::Good } else { Tone::Plain };
        match command.run(session, &mut chat.settings)? {
            Response::Text(text) => outbox.note(tone, text),
            Response::Markdown(text) => outbox.send(Update::Markdown(text)),
            Response::Diff(files) => outbox.send(Update::Diff(files)),
            Response::Turn(turn) => {
                let status = relay(turn, stop, outbox, |_| {}).await;
                if is_test && status == Status::Done {
                    outbox.note(Tone::Good, "no test failed");
                }
                // A message that was queued behind failing tests is likely to be about them.
                return Ok(status == Status::Done || (is_test && status == Status::Failed));
            }
        }
        // `/trust` may have turned on more of the user's own commands.
        outbox.send(Update::OwnCommands(crate::command::own_commands(&session.setup())));
        Ok(true)
    }
}

async fn relay(turn: Turn<'_>, stop: &CancellationToken, outbox: &Outbox, mut observe: impl FnMut(&Event)) -> Status {
    let show = |event| {
        observe(&event);
        outbox.send(Update::Event(event));
    };
    let outcome = turn.follow(stop.cancelled(), show).await.map_or_else(|failure| failure.outcome, Box::new);
    let status = outcome.status;
    outbox.send(Update::Ended(outcome));
    status
}
