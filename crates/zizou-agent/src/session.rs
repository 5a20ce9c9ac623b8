//! A conversation with the agent in one workspace.

use std::borrow::Cow;
use std::fmt;
use std::io;
use std::mem;
use std::path::{Path, PathBuf};

use futures_util::FutureExt;
use tempfile::TempDir;
use zizou_journal::{ChangeSet, Direction, FileChange, RevertError, Reverted};
use zizou_ledger::Usage;
use zizou_providers::{Key, Reasoning, Uncappable};
use zizou_tools::{Rule, Trust};

use crate::archive::Entry;
use crate::context::{Pressure, compact};
use crate::dispatch::Check;
use crate::outcome::Stop;
use crate::servers::Servers;
use crate::stages::{Ending, Pipeline};
use crate::{Budget, Event, Lineup, Mode, Outcome, Remote, Route, SettingsError, Status, Turn, TurnError};

/// One result of a tool takes at most one part in so many of the window.
const OUTPUT_SHARE: u64 = 5;

/// A conversation with the agent in one workspace. Its background jobs end when it is dropped.
///
/// It needs a Tokio runtime with I/O and time enabled.
pub struct Session {
    pub(crate) id: String,
    pub(crate) mode: Mode,
    pub(crate) pipeline: Pipeline,
    pub(crate) servers: Servers,
    /// What the next turn tells the user first.
    pub(crate) notices: Vec<String>,
    /// What the latest prompt changed.
    pub(crate) last_changes: ChangeSet,
    /// Holds the undo contents of a session that has no state folder.
    pub(crate) _scratch: Option<TempDir>,
}

enum Job {
    Prompt(String),
    Command(String),
    Compact,
}

impl Session {
    /// Starts a turn. If a plan is unfinished, the prompt `continue` resumes it.
    pub fn prompt(&mut self, text: impl Into<String>) -> Turn<'_> {
        self.start(Job::Prompt(text.into()))
    }

    /// Runs a shell command that the user gave, as an undo step and outside the sandbox. The model is not involved.
    pub fn run_command(&mut self, command: impl Into<String>) -> Turn<'_> {
        self.start(Job::Command(command.into()))
    }

    /// Replaces the conversation so far with a summary.
    pub fn compact(&mut self) -> Turn<'_> {
        self.start(Job::Compact)
    }

    /// A handle that cancels or steers this session's turns.
    pub fn remote(&self) -> Remote {
        self.pipeline.harness.remote.clone()
    }

    /// Starts indexing the project, and any MCP servers, in the background. Otherwise the first prompt does.
    pub fn warm_up(&mut self) {
        self.servers.start();
        self.pipeline.harness.briefing.warm_up();
    }

    /// The id to resume it by.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The workspace's folder.
    pub fn root(&self) -> &Path {
        self.pipeline.harness.dispatcher.workspace.root()
    }

    /// How prompts are handled.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Sets how prompts are handled.
    pub fn set_mode(&mut self, mode: Mode) {
        self.mode = mode;
    }

    /// The models in use.
    pub fn lineup(&self) -> &Lineup {
        &self.pipeline.harness.models.lineup
    }

    /// Moves the conversation to other models. Under a spend cap, one with no price is refused.
    pub fn set_lineup(&mut self, lineup: Lineup) -> Result<(), Uncappable> {
        self.pipeline.harness.models.check_priced(&lineup)?;
        self.pipeline.harness.models.lineup = lineup;
        Ok(())
    }

    /// Sets the level that the main model works at.
    pub fn set_reasoning(&mut self, reasoning: Reasoning) {
        self.pipeline.harness.models.lineup.reasoning = reasoning;
    }

    /// How much of the project the builder is shown.
    pub fn budget(&self) -> Budget {
        self.pipeline.harness.briefing.budget
    }

    /// Sets how much of the project the builder is shown.
    pub fn set_budget(&mut self, budget: Budget) {
        self.pipeline.harness.briefing.budget = budget;
    }

    /// Everything in the session's ledger.
    pub fn usage(&self) -> Usage {
        self.pipeline.harness.models.ledger.usage()
    }

    /// Keeps one more key out of events and the session file from here on.
    pub fn redact(&mut self, key: Key) {
        self.pipeline.harness.reporter.add_key(key);
    }

    /// The `.log` file of the journal, if one is kept.
    pub fn journal_path(&self) -> Option<PathBuf> {
        self.pipeline.harness.reporter.journal_path()
    }

    /// Undoes or redoes one step. Without `force`, a file that has changed since stops it.
    pub fn revert(&mut self, direction: Direction, force: bool) -> Result<Reverted, RevertError> {
        let dispatcher = &mut self.pipeline.harness.dispatcher;
        dispatcher.check.iter_mut().for_each(Check::forget_baseline);
        dispatcher.workspace.tracker().revert(direction, force)
    }

    /// The net effect of the steps that have not been undone.
    pub fn changes(&self) -> io::Result<Vec<FileChange>> {
        let mut tracker = self.pipeline.harness.dispatcher.workspace.tracker();
        let changes = tracker.session_changes()?;
        Ok(tracker.describe(&changes))
    }

    /// Each file that the latest prompt changed, with what it held before and after.
    #[doc(hidden)]
    pub fn files_of_last_turn(&self) -> Vec<(PathBuf, [Option<Vec<u8>>; 2])> {
        let (tracker, changes) = (self.pipeline.harness.dispatcher.workspace.tracker(), &self.last_changes);
        let versions = |path| [tracker.contents_before(changes, path), tracker.contents_after(changes, path)];
        changes.files().map(|path| (path.to_owned(), versions(path))).collect()
    }

    /// The permissions in force.
    pub fn grants(&self) -> &[Rule] {
        self.pipeline.harness.dispatcher.policy.rules()
    }

    /// Drops every permission, and those saved for this project.
    pub fn clear_grants(&mut self) -> Result<(), SettingsError> {
        let dispatcher = &mut self.pipeline.harness.dispatcher;
        dispatcher.policy.clear();
        dispatcher.grants.as_ref().map_or(Ok(()), |grants| grants.clear())
    }

    fn start(&mut self, job: Job) -> Turn<'_> {
        let harness = &self.pipeline.harness;
        let (events, cancellation) = (harness.reporter.begin_turn(), harness.remote.begin_turn());
        let work = async move {
            let ended = cancellation.run_until_cancelled(self.work(&job)).await;
            self.conclude(&job, ended.unwrap_or(Err(Stop::Cancelled)))
        };
        Turn::new(work.boxed(), events)
    }

    async fn work(&mut self, job: &Job) -> Result<Ending, Stop> {
        let Pipeline { harness, thread, route, .. } = &mut self.pipeline;
        *route = Route::default();
        // A turn that was dropped had no chance to do this.
        harness.dispatcher.abandon_calls();
        thread.settle();
        harness.dispatcher.changes = ChangeSet::default();
        harness.dispatcher.max_output = harness.models.bytes_in(OUTPUT_SHARE).min(zizou_tools::Context::MAX_OUTPUT);
        match job {
            Job::Prompt(text) if text.trim().is_empty() => Ok(Ending::failed("the prompt is empty".to_owned())),
            Job::Prompt(text) => {
                harness.reporter.emit(Event::Prompt { text: text.clone() });
                if let Some(name) = harness.models.lineup.name() {
                    harness.reporter.save(&Entry::Model(Cow::Borrowed(name)));
                }
                self.notices.drain(..).for_each(|notice| harness.reporter.notice(notice));
                harness.briefing.begin_turn(&harness.models);
                self.servers.join(harness).await;
                self.pipeline.run(self.mode, text).await
            }
            Job::Command(command) => {
                harness.dispatcher.workspace.tracker().begin_step(command);
                let result = harness.dispatcher.run_command(command, Some(Trust::Approved)).await;
                let failed = result.is_none_or(|result| result.is_error);
                Ok(if failed { Ending::failed(format!("`{command}` failed")) } else { Ending::default() })
            }
            Job::Compact => {
                if !compact(harness, thread, 0, Pressure::Asked).await? {
                    harness.reporter.notice("the conversation is already as short as a summary");
                }
                Ok(Ending::default())
            }
        }
    }

    fn conclude(&mut self, job: &Job, ended: Result<Ending, Stop>) -> Result<Outcome, TurnError> {
        let Pipeline { harness, thread, agenda, route, .. } = &mut self.pipeline;
        harness.dispatcher.abandon_calls();
        thread.settle();
        let (status, problem, error) = match ended {
            Ok(Ending { status, problem }) => (status, problem, None),
            Err(Stop::Cancelled) => (Status::Cancelled, None, None),
            Err(Stop::Limit(limit)) => (Status::Limit, Some(limit), None),
            Err(Stop::Provider(error)) => (Status::Error, Some(error.to_string()), Some(error)),
        };
        let unfinished = agenda.as_ref().filter(|_| *route == Route::Plan);
        if unfinished.is_some() {
            harness.reporter.notice("the plan is kept; say `continue` to take it up");
        }

        let changes = mem::take(&mut harness.dispatcher.changes);
        let files = harness.dispatcher.describe(&changes);
        let mut outcome = Outcome {
            status,
            problem,
            session: self.id.clone(),
            route: *route,
            files,
            ..harness.reporter.take_totals()
        };
        if let Some(agenda) = unfinished.filter(|_| status == Status::Planned) {
            outcome.text = agenda.plan.to_string().trim_end().to_owned();
        }
        if let Job::Prompt(prompt) = job {
            thread.close_exchange(prompt, &outcome.text);
            if !changes.is_empty() {
                harness.dispatcher.changed_before = changes.files().map(Path::to_owned).collect();
            }
            self.last_changes = changes;
        }
        match error {
            Some(error) => Err(TurnError { error, outcome: Box::new(outcome) }),
            None => Ok(outcome),
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("id", &self.id).field("root", &self.root()).finish_non_exhaustive()
    }
}
