//! Putting a session together.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use zizou_journal::{Log, project_folder};
use zizou_ledger::Ledger;
use zizou_providers::{Key, Model, Uncappable};
use zizou_tools::{Rule, Surroundings, Tool, Workspace, built_in_tools};

use crate::approver::Nobody;
use crate::archive::{self, Archive, Restored};
use crate::context::Briefing;
use crate::dispatch::{Check, Dispatcher};
use crate::harness::Harness;
use crate::models::Models;
use crate::reporter::Reporter;
use crate::servers::Servers;
use crate::settings::Grants;
use crate::stages::Pipeline;
use crate::thread::Thread;
use crate::{Approver, ArchiveError, Budget, JournalLevel, Lineup, Mode, Session, Settings, SettingsError};

/// Where commands are found when no environment is given.
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The way in: see [`Agent::builder`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Agent;

impl Agent {
    /// Starts on a session in the folder `workspace`. Nothing is read from the environment or from a
    /// configuration file unless [`Builder::settings`] brings it.
    pub fn builder(workspace: impl Into<PathBuf>) -> Builder {
        Builder {
            workspace: workspace.into(),
            lineup: None,
            tools: built_in_tools(),
            servers: Vec::new(),
            approver: None,
            mode: None,
            budget: None,
            rules: Vec::new(),
            unattended: false,
            check: None,
            window: None,
            ledger: None,
            surroundings: None,
            config: None,
            state: None,
            resume: None,
            journal: None,
            journal_folder: None,
            keys: Vec::new(),
        }
    }
}

/// The choices for a [`Session`]. Only the model is required.
#[must_use]
pub struct Builder {
    workspace: PathBuf,
    lineup: Option<Lineup>,
    tools: Vec<Arc<dyn Tool>>,
    servers: Vec<zizou_tools::McpServer>,
    approver: Option<Arc<dyn Approver>>,
    mode: Option<Mode>,
    budget: Option<Budget>,
    rules: Vec<Rule>,
    unattended: bool,
    check: Option<String>,
    window: Option<u64>,
    ledger: Option<Ledger>,
    surroundings: Option<Surroundings>,
    config: Option<PathBuf>,
    state: Option<PathBuf>,
    resume: Option<String>,
    journal: Option<JournalLevel>,
    journal_folder: Option<PathBuf>,
    keys: Vec<Key>,
}

/// A session could not be started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum BuildError {
    #[error("no model was given; call `model` or `lineup` on the builder")]
    NoModel,
    #[error("cannot use the folder {}: {error}", .path.display())]
    #[non_exhaustive]
    Folder { path: PathBuf, error: io::Error },
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Uncappable(#[from] Uncappable),
}

impl Builder {
    /// Uses this model for every stage.
    pub fn model(self, model: impl Model + 'static) -> Self {
        self.lineup(Lineup::new(model))
    }

    /// Uses these models.
    pub fn lineup(self, lineup: Lineup) -> Self {
        Self { lineup: Some(lineup), ..self }
    }

    /// Adds a tool to the built-in ones.
    pub fn tool(mut self, tool: impl Tool + 'static) -> Self {
        self.tools.push(Arc::new(tool));
        self
    }

    /// Adds an MCP server's tools. It needs the `mcp` feature.
    pub fn mcp(mut self, server: zizou_tools::McpServer) -> Self {
        self.servers.push(server);
        self
    }

    /// Sets who answers the session's questions. Without one, all are refused.
    pub fn approver(self, approver: impl Approver + 'static) -> Self {
        Self { approver: Some(Arc::new(approver)), ..self }
    }

    /// Sets how prompts are handled.
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode: Some(mode), ..self }
    }

    /// Sets how much of the project the builder is shown.
    pub fn budget(self, budget: Budget) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// Allows what these rules cover, without asking.
    pub fn allow(mut self, rules: impl IntoIterator<Item = Rule>) -> Self {
        self.rules.extend(rules);
        self
    }

    /// Approves plans, file tools in the workspace (secrets excepted) and sandboxed commands.
    pub fn unattended(self, unattended: bool) -> Self {
        Self { unattended, ..self }
    }

    /// Sets the command that verification runs, under the usual permissions.
    pub fn check(self, command: impl Into<String>) -> Self {
        Self { check: Some(command.into()), ..self }
    }

    /// Records every model call in this ledger, and honours its cap. Sessions may share one.
    pub fn ledger(self, ledger: Ledger) -> Self {
        Self { ledger: Some(ledger), ..self }
    }

    /// Starts with an output window of this many tokens, in place of the reasoning level's.
    pub fn output_window(self, tokens: u64) -> Self {
        Self { window: Some(tokens), ..self }
    }

    /// Sets the environment of commands, and the folders around the workspace that they may use.
    pub fn surroundings(self, surroundings: Surroundings) -> Self {
        Self { surroundings: Some(surroundings), ..self }
    }

    /// Saves the session and its undo contents under this folder. Without one, neither outlives it.
    pub fn state_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { state: Some(folder.into()), ..self }
    }

    /// Goes on with a session that was saved in the state folder.
    pub fn resume(self, id: impl Into<String>) -> Self {
        Self { resume: Some(id.into()), ..self }
    }

    /// Keeps a journal at this level.
    pub fn journal(self, level: JournalLevel) -> Self {
        Self { journal: Some(level), ..self }
    }

    /// Keeps the journal in this folder, and not in `.zizou/journal`.
    pub fn journal_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { journal_folder: Some(folder.into()), ..self }
    }

    /// Keeps these keys out of events, the session file and the journal. Pieces of a streamed reply may
    /// still spell one out between them.
    pub fn redact(mut self, keys: impl IntoIterator<Item = Key>) -> Self {
        self.keys.extend(keys);
        self
    }

    /// Applies all of the user's settings but the models, which [`Settings::lineup`] gives.
    /// What another method sets wins, whichever is called first.
    pub fn settings(self, settings: &Settings) -> Self {
        let builder = Self {
            mode: self.mode.or(Some(settings.mode)),
            budget: self.budget.or(Some(settings.budget)),
            check: self.check.or_else(|| settings.check.clone()),
            window: self.window.or(settings.window),
            ledger: self.ledger.or_else(|| Some(settings.ledger(&self.workspace))),
            surroundings: self.surroundings.or_else(|| Some(settings.surroundings.clone())),
            config: Some(settings.config_folder.clone()),
            state: self.state.or_else(|| Some(settings.state_folder.clone())),
            journal: self.journal.or(Some(settings.journal)),
            ..self
        };
        let builder = settings.mcp.iter().cloned().fold(builder, Self::mcp);
        builder.allow(settings.allow.iter().cloned()).redact(settings.keys())
    }

    /// Opens the session.
    pub fn build(mut self) -> Result<Session, BuildError> {
        let lineup = self.lineup.take().ok_or(BuildError::NoModel)?;
        let (state, scratch) = match &self.state {
            Some(state) => (state.clone(), None),
            None => {
                let scratch = TempDir::new().map_err(unusable(Path::new("for temporary files")))?;
                (scratch.path().to_owned(), Some(scratch))
            }
        };
        let id = self.resume.clone().unwrap_or_else(archive::fresh_id);
        let surroundings = self.surroundings.take().unwrap_or_else(bare_surroundings);
        let workspace = Workspace::open(&self.workspace, &state, &id, surroundings.clone());
        let workspace = Arc::new(workspace.map_err(unusable(&self.workspace))?);
        let (archive, restored) = match &self.resume {
            Some(id) => Archive::open(&state, workspace.root(), id)?,
            None => (Archive::new(&state, workspace.root(), &id), Restored::default()),
        };

        let mended = workspace.tracker().mend();
        let mut notices: Vec<_> = mended
            .iter()
            .map(|path| format!("{} was left half written, and has been put back", path.display()))
            .collect();
        if restored.damaged_lines > 0 {
            notices.push(format!("{} damaged lines of the saved session were skipped", restored.damaged_lines));
        }
        let journal = self.open_journal(workspace.root(), &id)?;
        let reporter = Reporter::new(
            scratch.is_none().then_some(archive),
            journal,
            self.journal.unwrap_or_default(),
            self.keys.clone(),
        );
        let (mode, confirms_plans) = (self.mode.unwrap_or_default(), self.unattended);
        let thread = Thread::restore(restored.messages, restored.exchanges, reporter.clone());
        let servers = Servers::new(std::mem::take(&mut self.servers), workspace.root().to_owned(), surroundings);
        let harness = self.into_harness(lineup, workspace, reporter)?;
        let pipeline = Pipeline { harness, thread, agenda: restored.agenda, confirms_plans, route: Default::default() };
        Ok(Session { id, mode, pipeline, servers, notices, last_changes: Default::default(), _scratch: scratch })
    }

    fn open_journal(&self, root: &Path, id: &str) -> Result<Option<Log>, BuildError> {
        if self.journal.unwrap_or_default() == JournalLevel::Off {
            return Ok(None);
        }
        let folder = self.journal_folder.clone().map_or_else(|| project_folder(root, "journal"), Ok);
        let folder = folder.map_err(unusable(&root.join(".zizou")))?;
        let secrets = self.keys.iter().map(|key| key.expose().to_owned()).collect();
        Log::create(&folder, id, secrets).map(Some).map_err(unusable(&folder))
    }

    fn into_harness(
        self,
        lineup: Lineup,
        workspace: Arc<Workspace>,
        reporter: Reporter,
    ) -> Result<Harness, BuildError> {
        let models = Models::new(lineup, self.ledger.unwrap_or_default(), self.window, reporter.clone());
        models.check_priced(&models.lineup)?;
        let approver = self.approver.unwrap_or_else(|| Arc::new(Nobody));
        let grants = self.config.as_ref().map(|config| Grants::new(config, workspace.root()));
        let saved_rules = grants.as_ref().map(Grants::load).transpose()?.unwrap_or_default();

        let mut dispatcher = Dispatcher::new(Arc::clone(&workspace), Arc::clone(&approver), reporter.clone());
        dispatcher.add_tools(self.tools);
        dispatcher.policy.set_unattended(self.unattended);
        self.rules.into_iter().chain(saved_rules).for_each(|rule| dispatcher.policy.grant(rule));
        dispatcher.grants = grants;
        dispatcher.check = self.check.filter(|command| !command.trim().is_empty()).map(Check::new);
        let briefing = Briefing::new(workspace, self.config, self.budget.unwrap_or_default(), reporter.clone());
        Ok(Harness { models, dispatcher, briefing, approver, reporter, remote: Default::default() })
    }
}

fn bare_surroundings() -> Surroundings {
    let mut surroundings = Surroundings::default();
    surroundings.variables.insert("PATH".into(), SYSTEM_PATH.into());
    surroundings
}

fn unusable(path: &Path) -> impl FnOnce(io::Error) -> BuildError + '_ {
    move |error| BuildError::Folder { path: path.to_owned(), error }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("workspace", &self.workspace).finish_non_exhaustive()
    }
}
