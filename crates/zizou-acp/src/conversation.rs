//! One session, as an editor drives it.

use std::sync::Arc;

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, ContentBlock, Meta, PromptResponse,
    SessionConfigOption, SessionId, SessionModeState, SessionUpdate, StopReason, UnstructuredCommandInput,
};
use parking_lot::Mutex;
use tokio::sync::watch;
use zizou_agent::host::{COMMANDS, Host, Meter, Opening, OwnCommand, Past, Response, Resume, fenced, start_lines};
use zizou_agent::providers::{ErrorKind, ModelInfo};
use zizou_agent::setup::Setup;
use zizou_agent::{Event, Mode, Session, Settings, Status, Turn, json};

use crate::editor::{Editor, failure};
use crate::pickers::{Pick, Pickers};
use crate::prompt;
use crate::updates::{Translator, agent_text, usage};

pub(crate) struct Conversation {
    editor: Editor,
    session: tokio::sync::Mutex<(Session, Settings)>,
    /// The user's set-up as it was when the session began.
    setup: Arc<Setup>,
    pickers: Mutex<Pickers>,
    meter: Mutex<Meter>,
    cancellations: watch::Sender<()>,
}

impl Conversation {
    pub(crate) async fn open(
        host: &Host,
        editor: Editor,
        mut settings: Settings,
        resume: Option<SessionId>,
    ) -> Result<Self, Error> {
        let folder = editor.folder().to_owned();
        let opening = Opening { resume: resume.map(|id| Resume::Id(id.to_string())), ..Opening::default() };
        let opened = host.open(&folder, &mut settings, &opening, editor.clone()).await;
        let mut session = opened.map_err(failure)?;
        session.warm_up();
        editor.set_id(session.id());

        let Past { events, meter } = Past::of(&session).map_err(failure)?;
        if !events.is_empty() {
            let mut translator = Translator::replaying(folder);
            for event in events {
                editor.show_if_any(translator.update(event));
            }
            editor.show_if_any(usage(&meter, session.lineup().main.info().context));
        }
        Ok(Self {
            editor,
            setup: session.setup(),
            pickers: Mutex::new(Pickers::new(&settings, &session).await),
            meter: Mutex::new(meter),
            session: (session, settings).into(),
            cancellations: watch::Sender::new(()),
        })
    }

    pub(crate) fn id(&self) -> SessionId {
        self.editor.id()
    }

    pub(crate) fn modes(&self) -> SessionModeState {
        self.pickers.lock().modes()
    }

    pub(crate) fn options(&self) -> Vec<SessionConfigOption> {
        self.pickers.lock().options()
    }

    pub(crate) fn set_mode(&self, mode: Mode) {
        self.pickers.lock().mode = mode;
    }

    /// A change of model or of reasoning level waits for the running turn to end.
    pub(crate) async fn pick(&self, pick: Pick) -> Result<(), Error> {
        match pick {
            Pick::Mode(mode) => self.set_mode(mode),
            Pick::Models(names) => {
                let (session, settings) = &mut *self.session.lock().await;
                let mut chosen = settings.clone();
                chosen.set_ladder(names);
                let mut above = chosen.lineups().await.map_err(failure)?;
                // A key's command may have run only now.
                for key in chosen.keys() {
                    session.redact(key);
                }
                session.set_ladder(above.remove(0), above).map_err(failure)?;
                *settings = chosen;
                self.pickers.lock().sync_with(session);
            }
            Pick::Reasoning(level) => {
                let (session, settings) = &mut *self.session.lock().await;
                session.set_reasoning(level);
                settings.reasoning = Some(level);
                self.pickers.lock().sync_with(session);
            }
        }
        Ok(())
    }

    /// Offers the commands, and says what was loaded of the user's set-up.
    pub(crate) fn introduce(&self) {
        let built_in: Vec<_> = COMMANDS.iter().map(|spec| spec.name).collect();
        let own = OwnCommand::all(&self.setup, &built_in);
        let kept = COMMANDS.iter().filter(|spec| own.iter().all(|own| own.name != spec.name));
        let mut commands: Vec<_> = kept.map(|spec| command(spec.name, spec.arguments, spec.purpose)).collect();
        commands.extend(own.iter().map(|own| command(&own.name, &own.arguments, &own.purpose)));
        self.editor.show(SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands)));

        let lines = start_lines(&self.setup, "/");
        self.editor.show_if_any((!lines.is_empty()).then(|| agent_text(fenced("", &lines.join("\n")) + "\n\n")));
    }

    /// Lets the hooks hear that the session ends, unless it is in the middle of a turn.
    pub(crate) async fn end(&self) {
        if let Ok(mut idle) = self.session.try_lock() {
            idle.0.announce_end().await;
        }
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
    ) -> impl Future<Output = Result<PromptResponse, Error>> + use<> {
        let text = prompt::text(blocks, self.editor.folder()).map_err(failure);
        let cancellations = self.cancellations.subscribe();
        async move {
            let (session, settings) = &mut *self.session.lock().await;
            session.set_mode(self.pickers.lock().mode);
            let models = session.ladder().map(|lineup| lineup.main.info().clone()).collect();
            let words = match session.send(&text?, settings) {
                Ok(Response::Turn(turn)) => return self.follow(turn, models, cancellations).await,
                Ok(Response::Text(text) | Response::Markdown(text)) => text,
                Ok(Response::Diff(files)) => {
                    files.iter().map(|file| format!("{file}\n\n{}\n\n", fenced("diff", &file.diff))).collect()
                }
                Err(error) => error.to_string(),
            };
            self.editor.show(agent_text(words));
            Ok(PromptResponse::new(StopReason::EndTurn))
        }
    }

    async fn follow(
        &self,
        turn: Turn<'_>,
        models: Vec<ModelInfo>,
        mut cancellations: watch::Receiver<()>,
    ) -> Result<PromptResponse, Error> {
        let mut translator = Translator::live(self.editor.folder().to_owned());
        let cancelled = async move { cancellations.changed().await.unwrap_or_default() };
        let mut window = models[0].context;
        let show = |event| {
            if let Event::StepStarted { model: id, .. } | Event::HandedOn { to: id, .. } = &event {
                window = models.iter().find(|model| model.id == *id).map_or(window, |model| model.context);
            }
            let mut meter = self.meter.lock();
            meter.record(&event);
            if matches!(event, Event::Usage { .. } | Event::Compacted { .. }) {
                self.editor.show_if_any(usage(&meter, window));
            }
            self.editor.show_if_any(translator.update(event));
        };
        let outcome = match turn.follow(cancelled, show).await {
            Ok(outcome) => outcome,
            Err(stopped) if stopped.error.kind == ErrorKind::Declined => {
                self.editor.show(agent_text(format!("\n\n{stopped}")));
                return Ok(PromptResponse::new(StopReason::Refusal));
            }
            Err(stopped) => return Err(failure(stopped)),
        };
        self.editor.show_if_any(outcome.problem.map(|problem| agent_text(format!("\n\n{problem}"))));
        let reason = match outcome.status {
            Status::Cancelled => StopReason::Cancelled,
            Status::Limit => StopReason::MaxTurnRequests,
            _ => StopReason::EndTurn,
        };
        // The protocol has no field for the status or the evidence, and leaves `_meta` to the agent.
        let facts = json!({"status": outcome.status, "evidence": outcome.evidence});
        Ok(PromptResponse::new(reason).meta(Meta::from_iter([("zizou".to_owned(), facts)])))
    }
}

fn command(name: &str, arguments: &str, purpose: &str) -> AvailableCommand {
    let hint = (!arguments.is_empty()).then(|| UnstructuredCommandInput::new(arguments));
    AvailableCommand::new(name, purpose).input(hint.map(AvailableCommandInput::Unstructured))
}
