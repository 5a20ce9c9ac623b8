//! The thread that owns the session, so that nothing it does can hold up the screen.

mod asker;
mod evals;
mod local;
mod models;
mod rewind;
mod setup;
mod tune;
mod turns;

use std::error::Error;
use std::io;
use std::pin::pin;
use std::thread::{self, JoinHandle};

use asker::Asker;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;
use turns::LastTurn;
use zizou_agent::host::{Host, ModelChoice, OpenError, Opening, Past, Resume, first_offer, start_lines};
use zizou_agent::providers::{ModelName, SetupError};
use zizou_agent::{AutoApproval, Session, saved_sessions};

use crate::message::{Choice, Job, Order, Outbox, Tone, Update};
use crate::view::age;
use crate::{Chat, command};

/// Why a job failed, in words for the user.
type Failure = Box<dyn Error>;

struct Worker {
    chat: Chat,
    outbox: Outbox,
    host: Host,
    /// `None` until there is a model.
    session: Option<Session>,
    last_turn: Option<LastTurn>,
    /// The tasks, models and repeats that a bare `/evals --resume` goes on with.
    last_suite: Option<(Vec<String>, Vec<ModelName>, u32)>,
    /// A model that was chosen before its provider had a key, and whether to save it.
    awaits_key: Option<(ModelName, bool)>,
    /// Fires when the user interrupts the current job.
    stop: CancellationToken,
    /// An Ollama that the chat started, and that ends with it.
    local_server: Option<tokio::process::Child>,
}

/// Tells the screen of a panic.
struct PanicReporter(Outbox);

impl Drop for PanicReporter {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.send(Update::Crashed);
        }
    }
}

/// The thread ends when `orders` closes.
pub(crate) fn spawn(chat: Chat, orders: UnboundedReceiver<Order>, outbox: Outbox) -> io::Result<JoinHandle<()>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    // The worker gets as much stack as a main thread has.
    thread::Builder::new().name("worker".to_owned()).stack_size(8 << 20).spawn(move || {
        let _panic_reporter = PanicReporter(outbox.clone());
        let worker = Worker {
            chat,
            outbox,
            host: Host::default(),
            session: None,
            last_turn: None,
            last_suite: None,
            awaits_key: None,
            stop: CancellationToken::new(),
            local_server: None,
        };
        runtime.block_on(worker.serve(orders));
        runtime.shutdown_background();
    })
}

fn auto_approve(switch: Option<&AutoApproval>, on: Option<bool>, outbox: &Outbox) {
    if let Some(switch) = switch {
        switch.switch(on);
        outbox.send(Update::AutoApproval(switch.state()));
        outbox.note(Tone::Plain, switch);
    }
}

/// Runs an job that can be dropped at any point.
async fn unless_stopped(
    stop: &CancellationToken,
    job: impl Future<Output = Result<(), Failure>>,
) -> Result<(), Failure> {
    stop.run_until_cancelled(job).await.ok_or("interrupted")?
}

impl Worker {
    async fn serve(mut self, mut orders: UnboundedReceiver<Order>) {
        while let Some(order) = orders.recv().await {
            if let Order::AutoApprove(on) = order {
                auto_approve(self.auto_approval().as_ref(), on, &self.outbox);
            }
            let Order::Do(job) = order else { continue };
            let succeeded = self.supervise(job, &mut orders).await.unwrap_or_else(|failure| {
                self.outbox.note(Tone::Error, failure);
                false
            });
            self.outbox.send(Update::AutoApproval(self.auto_approval().and_then(|switch| switch.state())));
            self.outbox.send(Update::Idle { succeeded });
            self.report_standing();
        }
        if let Some(session) = self.session.take() {
            session.close().await;
        }
    }

    /// Does one job, and meanwhile passes on the user's steering and interrupts.
    async fn supervise(&mut self, job: Job, orders: &mut UnboundedReceiver<Order>) -> Result<bool, Failure> {
        self.stop = CancellationToken::new();
        let (stop, remote) = (self.stop.clone(), self.session.as_ref().map(Session::remote).unwrap_or_default());
        // The screen still holds whatever the last turn did not take, and sends it again.
        remote.take_queued();
        let (auto_approval, outbox) = (self.auto_approval(), self.outbox.clone());
        let mut work = pin!(self.carry_out(job));
        loop {
            tokio::select! {
                biased;
                result = &mut work => return result,
                order = orders.recv(), if !stop.is_cancelled() => match order {
                    Some(Order::Steer(text)) => remote.steer(text),
                    Some(Order::AutoApprove(on)) => auto_approve(auto_approval.as_ref(), on, &outbox),
                    Some(Order::Do(_)) => {}
                    Some(Order::Interrupt) | None => stop.cancel(),
                },
            }
        }
    }

    /// Whether the job went well enough for queued messages to follow it.
    async fn carry_out(&mut self, job: Job) -> Result<bool, Failure> {
        let stop = self.stop.clone();
        match job {
            Job::Prompt { text, mode } => return self.prompt(text, mode).await,
            Job::Command(command) => return self.command(command).await,
            Job::Shell(command) => return self.shell(command).await,
            Job::Evals(job) => return self.evals(job).await.map(|()| !stop.is_cancelled()),
            Job::GoLocal => return self.go_local().await,
            Job::Open { resume } => unless_stopped(&stop, self.open(resume)).await?,
            Job::Sessions => self.offer_sessions()?,
            Job::Rewind(job) => unless_stopped(&stop, self.go_back(job)).await?,
            Job::Model(job) => unless_stopped(&stop, self.model(job)).await?,
            Job::Effort(effort) => unless_stopped(&stop, self.set_effort(effort)).await?,
            Job::Reasoning(level) => self.set_reasoning(level)?,
            Job::Context(budget) => self.set_budget(budget)?,
            Job::Keys { provider, key } => unless_stopped(&stop, self.store_key(provider, key)).await?,
        }
        Ok(self.session.is_some())
    }

    /// The id of the session's model, or of the first rung of its ladder.
    fn model_id(&self) -> Option<&str> {
        self.session.as_ref().map(|session| session.lineup().main.info().id.as_str())
    }

    fn auto_approval(&self) -> Option<AutoApproval> {
        self.session.as_ref().map(Session::auto_approval)
    }

    fn session(&mut self) -> Result<&mut Session, Failure> {
        if self.session.is_none() {
            self.offer_setup();
        }
        Ok(self.session.as_mut().ok_or("there is no model yet; set one up first")?)
    }

    /// Without a model to open it on, the first session waits for the set-up screen.
    async fn open(&mut self, resume: Option<Resume>) -> Result<(), Failure> {
        let current = self.session.as_ref().map(|session| Resume::Id(session.id().to_owned()));
        if resume.is_some() && resume == current {
            return Ok(());
        }
        self.chat.opening.resume = resume;
        let opening = self.chat.opening.clone();
        let mut opened = self.open_session(&opening).await;
        if matches!(opened, Err(OpenError::Model(SetupError::NoProvider { .. }))) && self.go_local_again().await {
            opened = self.open_session(&opening).await;
        }
        match opened {
            Err(OpenError::Model(error)) if self.session.is_none() => {
                if !matches!(error, SetupError::NoProvider { .. }) {
                    self.outbox.note(Tone::Error, error);
                }
                self.offer_setup();
                Ok(())
            }
            other => Ok(other?),
        }
    }

    async fn open_session(&mut self, opening: &Opening) -> Result<(), OpenError> {
        let Chat { workspace, settings, .. } = &mut self.chat;
        let asker = Asker(self.outbox.clone());
        let mut session = self.host.open(workspace, settings, opening, asker).await?;
        // The flags for the model and for forking apply to the first session only.
        self.chat.opening.model = ModelChoice::default();
        self.chat.opening.forks = false;
        let past = Past::of(&session).unwrap_or_else(|error| {
            self.outbox.note(Tone::Warning, format!("the conversation so far cannot be shown: {error}"));
            Past::default()
        });
        self.outbox.send(Update::Opened { id: session.id().to_owned(), past });
        if let Some(earlier) = self.auto_approval().filter(|earlier| earlier.state() != session.auto_approval().state())
        {
            session.auto_approval().switch(Some(earlier.state().is_some()));
        }
        session.warm_up();
        let setup = session.setup();
        self.outbox.send(Update::OwnCommands(command::own_commands(&setup)));
        start_lines(&setup, "/").into_iter().for_each(|line| self.outbox.note(Tone::Plain, line));
        first_offer(&setup).into_iter().for_each(|offer| self.outbox.note(Tone::Warning, offer));
        let earlier = self.session.replace(session);
        self.last_turn = None;
        self.report_model();
        if let Some(earlier) = earlier {
            earlier.close().await;
        }
        Ok(())
    }

    fn offer_sessions(&self) -> Result<(), Failure> {
        let saved = saved_sessions(&self.chat.workspace, &self.chat.settings.state_folder);
        if saved.is_empty() {
            return Err("this folder has no saved sessions yet".into());
        }
        let choices = saved.into_iter().map(|saved| {
            let is_current = self.session.as_ref().is_some_and(|session| session.id() == saved.id);
            // A fork has the title of its origin, and a long title hides the mark after it.
            let detail =
                if is_current { "this session".to_owned() } else { age(saved.updated, jiff::Timestamp::now()) };
            Choice { label: saved.title, detail, is_current, job: Job::Open { resume: Some(Resume::Id(saved.id)) } }
        });
        self.outbox.pick("Switch to a session", choices.collect());
        Ok(())
    }
}
