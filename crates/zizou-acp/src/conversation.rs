//! One session, as an editor drives it.

use std::path::PathBuf;
use std::sync::Arc;

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandsUpdate, ContentBlock, SessionId, SessionMode, SessionModeState, SessionUpdate,
    StopReason,
};
use parking_lot::Mutex;
use tokio::sync::watch;
use zizou_agent::journal::Direction;
use zizou_agent::{Agent, Mode, Session, Settings, Status, saved_sessions};

use crate::editor::{Connection, Editor, failure};
use crate::prompt;
use crate::updates::{Translator, said};

const MODES: [(Mode, &str, &str); 4] = [
    (Mode::Build, "Build", "Make a change in one step, and verify it"),
    (Mode::Plan, "Plan", "Plan first, then run and verify each step"),
    (Mode::Auto, "Auto", "Let a model pick the mode"),
    (Mode::Ask, "Ask", "Only read"),
];
const COMMANDS: [(&str, &str); 4] = [
    ("undo", "Take back the last step"),
    ("redo", "Apply it again"),
    ("compact", "Summarise the conversation"),
    ("cost", "Show what the session has spent"),
];

pub(crate) struct Conversation {
    editor: Editor,
    session: tokio::sync::Mutex<Session>,
    /// Kept apart from the session, so that it can be set during a turn.
    mode: Mutex<Mode>,
    cancellations: watch::Sender<()>,
}

impl Conversation {
    pub(crate) async fn open(
        connection: Connection,
        folder: PathBuf,
        settings: &Settings,
        resume: Option<SessionId>,
    ) -> Result<Self, Error> {
        let (editor, lineup) = (Editor::new(connection, folder.clone()), settings.lineup().await.map_err(failure)?);
        let mut builder = Agent::builder(&folder).settings(settings).lineup(lineup).approver(editor.clone());
        if let Some(id) = &resume {
            builder = builder.resume(id.to_string());
        }
        let mut session = builder.build().map_err(failure)?;
        session.warm_up();
        editor.set_id(session.id());

        if resume.is_some() {
            let saved =
                saved_sessions(&folder, &settings.state_folder).into_iter().find(|saved| saved.id == session.id());
            let past = saved.map(|saved| saved.transcript()).transpose().map_err(failure)?.unwrap_or_default();
            let mut translator = Translator::replaying(folder);
            past.into_iter().filter_map(|event| translator.update(event)).for_each(|update| editor.show(update));
        }
        let (mode, cancellations) = (Mutex::new(settings.mode), watch::Sender::new(()));
        Ok(Self { editor, session: session.into(), mode, cancellations })
    }

    pub(crate) fn id(&self) -> SessionId {
        self.editor.id()
    }

    pub(crate) fn modes(&self) -> SessionModeState {
        let modes = MODES.map(|(mode, name, purpose)| SessionMode::new(mode.name(), name).description(purpose));
        SessionModeState::new(self.mode.lock().name(), modes.into())
    }

    pub(crate) fn set_mode(&self, name: &str) -> Result<(), Error> {
        *self.mode.lock() = name.parse().map_err(failure)?;
        Ok(())
    }

    pub(crate) fn offer_commands(&self) {
        let commands = COMMANDS.map(|(name, purpose)| AvailableCommand::new(name, purpose));
        self.editor.show(SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands.into())));
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.session.try_lock().is_err()
    }

    pub(crate) fn cancel(&self) {
        self.cancellations.send_replace(());
    }

    /// A cancellation counts from this call, even if the future has not been polled yet.
    pub(crate) fn prompt(
        self: Arc<Self>,
        blocks: &[ContentBlock],
    ) -> impl Future<Output = Result<StopReason, Error>> + use<> {
        let (text, cancellations) = (prompt::text(blocks, self.editor.folder()), self.cancellations.subscribe());
        async move {
            let mut session = self.session.lock().await;
            let words = match text.split_whitespace().collect::<Vec<_>>()[..] {
                ["/undo", ref rest @ ..] => revert(&mut session, Direction::Undo, rest),
                ["/redo", ref rest @ ..] => revert(&mut session, Direction::Redo, rest),
                ["/cost"] => format!("calls {} · cost {}", session.usage().calls, session.usage().cost),
                _ => return self.take_turn(&mut session, &text, cancellations).await,
            };
            self.editor.show(said(words));
            Ok(StopReason::EndTurn)
        }
    }

    async fn take_turn(
        &self,
        session: &mut Session,
        text: &str,
        mut cancellations: watch::Receiver<()>,
    ) -> Result<StopReason, Error> {
        session.set_mode(*self.mode.lock());
        let (remote, mut translator) = (session.remote(), Translator::live(session.root().to_owned()));
        let mut turn = if text == "/compact" { session.compact() } else { session.prompt(text) };
        loop {
            tokio::select! {
                biased;
                Ok(()) = cancellations.changed() => remote.cancel(),
                event = turn.next() => match event {
                    Some(event) => translator.update(event).into_iter().for_each(|update| self.editor.show(update)),
                    None => break,
                },
            }
        }
        let outcome = turn.outcome().await.map_err(failure)?;
        outcome.problem.into_iter().for_each(|problem| self.editor.show(said(format!("\n\n{problem}"))));
        Ok(match outcome.status {
            Status::Cancelled => StopReason::Cancelled,
            Status::Limit => StopReason::MaxTurnRequests,
            _ => StopReason::EndTurn,
        })
    }
}

fn revert(session: &mut Session, direction: Direction, arguments: &[&str]) -> String {
    match session.revert(direction, arguments == ["--force"]) {
        Ok(reverted) => reverted.to_string(),
        Err(error) => error.to_string(),
    }
}
