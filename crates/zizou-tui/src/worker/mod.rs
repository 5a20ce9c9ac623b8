//! The thread that owns the session, so that nothing it does can hold up the screen.

mod asker;
mod evals;
mod local;
mod setup;
mod turns;

use std::error::Error;
use std::io;
use std::pin::pin;
use std::thread::{self, JoinHandle};

use asker::Asker;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;
use turns::LastTurn;
use zizou_agent::ledger::Ledger;
use zizou_agent::providers::ModelName;
use zizou_agent::{Agent, Lineup, Session, saved_sessions};

use crate::Chat;
use crate::message::{Choice, Job, Order, Outbox, Tone, Update};
use crate::view::age;

/// Why a job failed, in words for the user.
type Failure = Box<dyn Error>;

struct Worker {
    chat: Chat,
    outbox: Outbox,
    /// One for all sessions, so that `/new` does not lift a spend cap.
    ledger: Ledger,
    /// `None` until there is a model.
    session: Option<Session>,
    last_turn: Option<LastTurn>,
    /// The tasks, models and repeats that a bare `/evals --resume` goes on with.
    last_suite: Option<(Vec<String>, Vec<ModelName>, u32)>,
    /// Fires when the user interrupts the current job.
    stop: CancellationToken,
    /// An Ollama that the chat started, and that ends with it.
    local_server: Option<tokio::process::Child>,
}

/// Tells the screen of a panic.
struct Alarm(Outbox);

impl Drop for Alarm {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.send(Update::Crashed);
        }
    }
}

/// The thread ends when `orders` closes.
pub(crate) fn spawn(chat: Chat, orders: UnboundedReceiver<Order>, outbox: Outbox) -> io::Result<JoinHandle<()>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    // As much stack as a main thread has.
    thread::Builder::new().name("worker".to_owned()).stack_size(8 << 20).spawn(move || {
        let _alarm = Alarm(outbox.clone());
        let (ledger, stop) = (chat.settings.ledger(&chat.workspace), CancellationToken::new());
        let worker =
            Worker { chat, outbox, ledger, session: None, last_turn: None, last_suite: None, stop, local_server: None };
        runtime.block_on(worker.serve(orders));
        runtime.shutdown_background();
    })
}

impl Worker {
    async fn serve(mut self, mut orders: UnboundedReceiver<Order>) {
        while let Some(order) = orders.recv().await {
            let Order::Do(job) = order else { continue };
            let succeeded = self.attend(job, &mut orders).await.unwrap_or_else(|failure| {
                self.outbox.note(Tone::Error, failure);
                false
            });
            self.outbox.send(Update::Idle { succeeded });
            self.report_standing();
        }
    }

    /// Does one job, and meanwhile passes on the user's steering and interrupts.
    async fn attend(&mut self, job: Job, orders: &mut UnboundedReceiver<Order>) -> Result<bool, Failure> {
        self.stop = CancellationToken::new();
        let (stop, remote) = (self.stop.clone(), self.session.as_ref().map(Session::remote).unwrap_or_default());
        // The screen still holds whatever the last turn did not take, and sends it again.
        remote.take_queued();
        let mut work = pin!(self.carry_out(job));
        loop {
            tokio::select! {
                biased;
                result = &mut work => return result,
                order = orders.recv(), if !stop.is_cancelled() => match order {
                    Some(Order::Steer(text)) => remote.steer(text),
                    Some(Order::Do(_)) => {}
                    Some(Order::Interrupt) | None => {
                        stop.cancel();
                        remote.cancel();
                    }
                },
            }
        }
    }

    /// Whether the job went well enough for queued messages to follow it.
    async fn carry_out(&mut self, job: Job) -> Result<bool, Failure> {
        match job {
            Job::Prompt { text, mode } => self.prompt(text, mode).await,
            Job::Compact => self.compact().await,
            Job::Test(path) => self.test(path.as_deref()).await,
            Job::Evals(job) => self.evals(job).await.map(|()| !self.stop.is_cancelled()),
            Job::GoLocal => self.go_local().await,
            errand => {
                let stop = self.stop.clone();
                stop.run_until_cancelled(self.run_errand(errand)).await.ok_or("interrupted")??;
                Ok(self.session.is_some())
            }
        }
    }

    /// A job that can be dropped at any point.
    async fn run_errand(&mut self, job: Job) -> Result<(), Failure> {
        match job {
            Job::Open { resume } => self.open(resume).await?,
            Job::Revert { direction, force } => {
                let reverted = self.session()?.revert(direction, force)?;
                self.outbox.note(Tone::Good, reverted);
            }
            Job::Diff => {
                let changes = self.session()?.changes()?;
                self.outbox.send(Update::Diff(changes));
            }
            Job::Permissions { clear } => self.permissions(clear)?,
            Job::Sessions => self.offer_sessions()?,
            Job::Model(None) => self.offer_models().await,
            Job::Model(Some(name)) => self.switch_model(name).await?,
            Job::Effort(effort) => self.set_effort(effort).await?,
            Job::Reasoning(level) => self.set_reasoning(level)?,
            Job::Context(budget) => self.set_budget(budget)?,
            Job::Keys { provider, key } => self.store_key(provider, key).await?,
            Job::Prompt { .. } | Job::Compact | Job::Test(_) | Job::Evals(_) | Job::GoLocal => {}
        }
        Ok(())
    }

    fn session(&mut self) -> Result<&mut Session, Failure> {
        if self.session.is_none() {
            self.offer_setup();
        }
        Ok(self.session.as_mut().ok_or("there is no model yet; set one up first")?)
    }

    async fn open(&mut self, resume: Option<String>) -> Result<(), Failure> {
        self.chat.resume = resume;
        let lineup = match &self.session {
            Some(session) => Some(session.lineup().clone()),
            None => self.first_lineup().await,
        };
        lineup.map_or(Ok(()), |lineup| self.open_with(lineup))
    }

    fn open_with(&mut self, lineup: Lineup) -> Result<(), Failure> {
        let Chat { workspace, settings, unattended, resume, .. } = &mut self.chat;
        let mut builder = Agent::builder(&*workspace).settings(settings).lineup(lineup).ledger(self.ledger.clone());
        builder = builder.approver(Asker(self.outbox.clone())).unattended(*unattended);
        let mut past = Vec::new();
        if let Some(id) = resume.take() {
            if self.session.as_ref().is_some_and(|session| session.id() == id) {
                return Ok(());
            }
            let saved = saved_sessions(workspace, &settings.state_folder).into_iter().find(|saved| saved.id == id);
            past = saved.map(|saved| saved.transcript()).transpose()?.unwrap_or_default();
            builder = builder.resume(id);
        }
        let mut session = builder.build()?;
        self.outbox.send(Update::Opened { id: session.id().to_owned(), past });
        session.warm_up();
        (self.session, self.last_turn) = (Some(session), None);
        self.report_model();
        Ok(())
    }

    fn offer_sessions(&self) -> Result<(), Failure> {
        let saved = saved_sessions(&self.chat.workspace, &self.chat.settings.state_folder);
        if saved.is_empty() {
            return Err("this folder has no saved sessions yet".into());
        }
        let choices = saved.into_iter().map(|saved| Choice {
            detail: age(saved.updated, jiff::Timestamp::now()),
            is_current: self.session.as_ref().is_some_and(|session| session.id() == saved.id),
            label: saved.title,
            job: Job::Open { resume: Some(saved.id) },
        });
        self.outbox.pick("Switch to a session", choices.collect());
        Ok(())
    }

    fn permissions(&mut self, clear: bool) -> Result<(), Failure> {
        if clear {
            self.session()?.clear_grants()?;
            self.chat.settings.allow.clear();
        }
        let rules: Vec<_> = self.session()?.grants().iter().map(|rule| format!("\n  {rule}")).collect();
        let mut text = match rules.is_empty() {
            true => "No permission is granted.".to_owned(),
            false => format!("Allowed without asking (/permissions clear drops them):{}", rules.concat()),
        };
        if self.chat.unattended {
            text += "\n--yes approves edits in the workspace and sandboxed commands.";
        }
        self.outbox.note(Tone::Plain, text);
        Ok(())
    }
}
