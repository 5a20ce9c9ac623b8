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
use zizou_agent::host::{COMMANDS, Host, Opened, Opening, Response, Resume};
use zizou_agent::{Mode, Session, Settings, Status, Turn};

use crate::editor::{Connection, Editor, failure};
use crate::prompt;
use crate::updates::{Translator, fenced, said};

const MODES: [(Mode, &str, &str); 4] = [
    (Mode::Build, "Build", "Make a change in one step, and verify it"),
    (Mode::Plan, "Plan", "Plan first, then run and verify each step"),
    (Mode::Auto, "Auto", "Let a model pick the mode"),
    (Mode::Ask, "Ask", "Only read"),
];

pub(crate) struct Conversation {
    editor: Editor,
    session: tokio::sync::Mutex<(Session, Settings)>,
    /// Kept apart from the session, so that it can be set during a turn.
    mode: Mutex<Mode>,
    cancellations: watch::Sender<()>,
}

impl Conversation {
    pub(crate) async fn open(
        host: &Host,
        connection: Connection,
        folder: PathBuf,
        mut settings: Settings,
        resume: Option<SessionId>,
    ) -> Result<Self, Error> {
        let editor = Editor::new(connection, folder.clone());
        let opening = Opening { resume: resume.map(|id| Resume::Id(id.to_string())), ..Opening::default() };
        let opened = host.open(&folder, &mut settings, &opening, editor.clone()).await;
        let Opened { mut session, saved } = opened.map_err(failure)?;
        session.warm_up();
        editor.set_id(session.id());

        if let Some(saved) = saved {
            let mut translator = Translator::replaying(folder);
            for event in saved.transcript().map_err(failure)? {
                editor.show_any(translator.update(event));
            }
        }
        let mode = Mutex::new(settings.mode);
        Ok(Self { editor, session: (session, settings).into(), mode, cancellations: watch::Sender::new(()) })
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
        let commands = COMMANDS.iter().map(|spec| AvailableCommand::new(spec.name, spec.purpose));
        self.editor.show(SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands.collect())));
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
        let text = prompt::text(blocks, self.editor.folder());
        let cancellations = self.cancellations.subscribe();
        async move {
            let (session, settings) = &mut *self.session.lock().await;
            session.set_mode(*self.mode.lock());
            let words = match session.send(&text, settings) {
                Ok(Response::Turn(turn)) => return self.follow(turn, cancellations).await,
                Ok(Response::Text(text) | Response::Markdown(text)) => text,
                Ok(Response::Diff(files)) => {
                    files.iter().map(|file| format!("{file}\n\n{}\n\n", fenced(&file.diff))).collect()
                }
                Err(error) => error.to_string(),
            };
            self.editor.show(said(words));
            Ok(StopReason::EndTurn)
        }
    }

    async fn follow(&self, turn: Turn<'_>, mut cancellations: watch::Receiver<()>) -> Result<StopReason, Error> {
        let mut translator = Translator::live(self.editor.folder().to_owned());
        let cancelled = async move { cancellations.changed().await.unwrap_or_default() };
        let show = |event| self.editor.show_any(translator.update(event));
        let outcome = turn.follow(cancelled, show).await.map_err(failure)?;
        self.editor.show_any(outcome.problem.map(|problem| said(format!("\n\n{problem}"))));
        Ok(match outcome.status {
            Status::Cancelled => StopReason::Cancelled,
            Status::Limit => StopReason::MaxTurnRequests,
            _ => StopReason::EndTurn,
        })
    }
}
