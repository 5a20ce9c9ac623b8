//! Putting a session together.

use std::fmt;
use std::io;
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use zizou_journal::project_folder;
use zizou_ledger::Ledger;
use zizou_providers::{Key, Model, Uncappable};
use zizou_tools::{Network, Policy, Rule, Surroundings, Tool, Workspace};

use crate::approver::{Approver, Nobody, Questions};
use crate::attempt::Attempt;
use crate::caller::Caller;
use crate::checks::ProjectCheck;
use crate::choices::{Budget, JournalLevel, Mode};
use crate::context::Briefing;
use crate::dispatch::{Dispatcher, Hook, Moment, Permissions, Requester};
use crate::equipment::{Accounts, Equipment};
use crate::hooks::{
    DropOldOutput, FailedEdits, JobChanges, NestedConventions, Repeats, Silence, Steering, UnusedArguments,
};
use crate::lineup::Lineup;
use crate::log::{ArchiveError, Journal, Log, Restored, SessionFile, Thread, fresh_id};
use crate::remote::Remote;
use crate::servers::Servers;
use crate::services::Services;
use crate::session::{Choices, Rung, Session};
use crate::settings::{Grants, Settings, SettingsError};
use crate::setup::{Setup, SharedSetup};
use crate::strategy::MAX_TRIES;
use crate::subagent::Subagent;

/// Where commands are found when no environment is given.
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The entry point of the crate: see [`Agent::builder`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Agent;

impl Agent {
    /// Starts on a session in the folder `workspace`. Nothing is read from the environment or from a
    /// configuration file unless [`Builder::settings`] brings it.
    pub fn builder(workspace: impl Into<PathBuf>) -> Builder {
        Builder {
            workspace: workspace.into(),
            ladder: Vec::new(),
            tries: None,
            judges_as_lower_rung: false,
            tools: Vec::new(),
            servers: Vec::new(),
            hooks: Vec::new(),
            subagents: Vec::new(),
            setup: None,
            approver: None,
            mode: None,
            budget: None,
            rules: Vec::new(),
            deny: Vec::new(),
            unattended: false,
            allows_no_undo: None,
            network: None,
            check: None,
            project_check: None,
            test: None,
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
    ladder: Vec<Lineup>,
    tries: Option<usize>,
    judges_as_lower_rung: bool,
    tools: Vec<Arc<dyn Tool>>,
    servers: Vec<zizou_tools::McpServer>,
    hooks: Vec<Arc<dyn Hook>>,
    subagents: Vec<Subagent>,
    setup: Option<Setup>,
    approver: Option<Arc<dyn Approver>>,
    mode: Option<Mode>,
    budget: Option<Budget>,
    rules: Vec<Rule>,
    deny: Vec<Rule>,
    unattended: bool,
    allows_no_undo: Option<bool>,
    network: Option<Network>,
    check: Option<String>,
    project_check: Option<String>,
    test: Option<String>,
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
        self.ladder([lineup])
    }

    /// Gives each step to the first of these. If its work fails verification after one repair, that work is taken
    /// back and the next starts clean. The last one makes the plans.
    pub fn ladder(self, rungs: impl IntoIterator<Item = Lineup>) -> Self {
        Self { ladder: rungs.into_iter().collect(), ..self }
    }

    /// Gives each model up to this many attempts at a step, at most [`MAX_TRIES`], and keeps the first that passes.
    /// In an unattended session, those of a hosted model run side by side.
    pub fn tries(self, tries: usize) -> Self {
        Self { tries: Some(tries), ..self }
    }

    /// Gives even the last model a lower rung's strict checks and single repair, to measure it as one.
    #[doc(hidden)]
    pub fn judge_as_lower_rung(self, judges_as_lower_rung: bool) -> Self {
        Self { judges_as_lower_rung, ..self }
    }

    /// Adds a tool to the built-in ones. One with the name of an earlier tool replaces it.
    pub fn tool(mut self, tool: impl Tool + 'static) -> Self {
        self.tools.push(Arc::new(tool));
        self
    }

    /// Adds an MCP server's tools. It needs the `mcp` feature.
    pub fn mcp(mut self, server: zizou_tools::McpServer) -> Self {
        self.servers.push(server);
        self
    }

    /// Adds a hook. Hooks are heard in the order of adding, after Zizou's own guards and the user's scripts.
    pub fn hook(mut self, hook: impl Hook + 'static) -> Self {
        self.hooks.push(Arc::new(hook));
        self
    }

    /// Adds a subagent to the built-in ones, `explore` and `general`. One with the name of an earlier one replaces it.
    pub fn subagent(mut self, subagent: Subagent) -> Self {
        self.subagents.push(subagent);
        self
    }

    /// Uses this set-up, in place of the one that [`settings`](Self::settings) reads. With neither, only the project's
    /// instruction files are read.
    pub fn setup(self, setup: Setup) -> Self {
        Self { setup: Some(setup), ..self }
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

    /// Refuses what these rules cover, whatever is allowed or approved.
    pub fn deny(mut self, rules: impl IntoIterator<Item = Rule>) -> Self {
        self.deny.extend(rules);
        self
    }

    /// Sets what sandboxed commands can reach. Under a limit, every command is sandboxed, whoever approved it.
    pub fn network(self, network: Network) -> Self {
        Self { network: Some(network), ..self }
    }

    /// Approves plans, file tools in the workspace (secrets excepted) and sandboxed commands.
    pub fn unattended(self, unattended: bool) -> Self {
        Self { unattended, ..self }
    }

    /// Runs a call that undo cannot cover, as in a workspace too large for a snapshot, without asking about that.
    pub fn allow_no_undo(self, is_allowed: bool) -> Self {
        Self { allows_no_undo: Some(is_allowed), ..self }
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

    /// Keeps these keys out of prompts, events, the session file and the journal. Pieces of a streamed reply may
    /// still spell one out between them.
    pub fn redact(mut self, keys: impl IntoIterator<Item = Key>) -> Self {
        self.keys.extend(keys);
        self
    }

    /// Applies all of the user's settings but the models, which [`Settings::lineups`] gives.
    /// What another method sets wins, whichever is called first.
    pub fn settings(self, settings: &Settings) -> Self {
        let builder = Self {
            mode: self.mode.or(Some(settings.mode)),
            budget: self.budget.or(Some(settings.budget)),
            allows_no_undo: self.allows_no_undo.or(Some(settings.allows_no_undo)),
            check: self.check.or_else(|| settings.check.clone()),
            project_check: settings.project_check.clone(),
            test: settings.test.clone(),
            tries: self.tries.or(Some(settings.tries)),
            network: self.network.or(settings.network),
            window: self.window.or(settings.window),
            ledger: self.ledger.or_else(|| Some(settings.ledger(&self.workspace))),
            surroundings: self.surroundings.or_else(|| Some(settings.surroundings.clone())),
            setup: self.setup.or_else(|| Some(settings.setup(&self.workspace))),
            config: Some(settings.config_folder.clone()),
            state: self.state.or_else(|| Some(settings.state_folder.clone())),
            journal: self.journal.or(Some(settings.journal)),
            ..self
        };
        let builder = builder.deny(settings.surroundings.deny.iter().cloned());
        builder.allow(settings.allow.iter().cloned()).redact(settings.keys())
    }

    /// Opens the session.
    pub fn build(mut self) -> Result<Session, BuildError> {
        if self.ladder.is_empty() {
            return Err(BuildError::NoModel);
        }
        let (state, scratch) = match &self.state {
            Some(state) => (state.clone(), None),
            None => {
                let scratch = TempDir::new().map_err(unusable(Path::new("for temporary files")))?;
                (scratch.path().to_owned(), Some(scratch))
            }
        };
        let id = self.resume.clone().unwrap_or_else(fresh_id);
        let setup = self.setup.take().unwrap_or_else(|| Setup::of_instructions(&self.workspace));
        let mut surroundings = self.take_surroundings();
        setup.shape(&mut surroundings);
        self.rules.extend(setup.allowed());
        let workspace = Workspace::open(&self.workspace, &state, &id, surroundings.clone());
        let workspace = Arc::new(workspace.map_err(unusable(&self.workspace))?);
        let root = workspace.root();
        let (file, restored) = match &self.resume {
            Some(id) => SessionFile::open(&state, root, id)?,
            None => (SessionFile::new(&state, root, &id), Restored::default()),
        };
        let notices = repair_notices(&workspace, &restored);
        let log = Log::new(file, self.open_journal(root, &id)?, self.keys.clone());

        let ledger = self.ledger.take().unwrap_or_default();
        let remote = Remote::default();
        let mut servers =
            Servers::new(mem::take(&mut self.servers), self.config.clone(), root.to_owned(), surroundings);
        servers.set(setup.servers());
        let equipment = Equipment::new(SharedSetup::new(setup), Accounts::new(self.state.as_deref(), root), &id);
        let briefing = Briefing::new(&workspace, equipment.setup.clone(), log.clone());
        let project_check = Arc::new(self.take_project_check(root));
        let mut services = self.services(root, &state, ledger.clone(), log.clone())?;
        services.dispatcher.hooks = built_in_hooks(&briefing, &remote, Arc::clone(&project_check));
        services.dispatcher.hooks.extend(equipment.hooks());
        services.dispatcher.hooks.append(&mut self.hooks);
        self.ladder.iter().try_for_each(|lineup| services.caller.check_priced(lineup.main.info()))?;

        Ok(Session {
            id,
            choices: Choices {
                mode: self.mode.unwrap_or_default(),
                budget: self.budget.unwrap_or_default(),
                output_window: self.window,
                tries: self.tries.unwrap_or(1).clamp(1, MAX_TRIES),
                judges_as_lower_rung: self.judges_as_lower_rung,
            },
            rungs: self.ladder.into_iter().map(Rung::from).collect(),
            grants: services.dispatcher.permissions.rules(),
            services,
            servers,
            equipment,
            attempt: Attempt::new(Thread::logged(restored.history, log), workspace),
            briefing,
            project_check,
            added_tools: self.tools,
            added_subagents: self.subagents,
            opening: Some(if self.resume.is_some() { Moment::Resume } else { Moment::Start }),
            ledger,
            remote,
            notices,
            last_prompt: None,
            _scratch: scratch,
        })
    }

    fn take_project_check(&mut self, root: &Path) -> ProjectCheck {
        let check = ProjectCheck::unset(root, self.test.take());
        let requester = if self.check == self.project_check { Requester::Project } else { Requester::Zizou };
        self.check.iter().for_each(|command| check.set(command, requester));
        check
    }

    /// Takes the surroundings, and adds the deny rules to them, since the sandbox reads its rules from there.
    fn take_surroundings(&mut self) -> Surroundings {
        let mut surroundings = self.surroundings.take().unwrap_or_else(bare_surroundings);
        for rule in self.deny.drain(..) {
            if !surroundings.deny.contains(&rule) {
                surroundings.deny.push(rule);
            }
        }
        surroundings
    }

    fn open_journal(&self, root: &Path, id: &str) -> Result<Option<Journal>, BuildError> {
        let level = self.journal.unwrap_or_default();
        if level == JournalLevel::Off {
            return Ok(None);
        }
        let folder = self.journal_folder.clone().map_or_else(|| project_folder(root, "journal"), Ok);
        let folder = folder.map_err(unusable(&root.join(".zizou")))?;
        let secrets = self.keys.iter().map(|key| key.expose().to_owned()).collect();
        let writer = zizou_journal::Log::create(&folder, id, secrets).map_err(unusable(&folder))?;
        Ok(Some(Journal::new(writer, level)))
    }

    fn services(&self, root: &Path, state: &Path, ledger: Ledger, log: Log) -> Result<Services, BuildError> {
        let grants = self.config.as_ref().map(|config| Grants::new(config, state, root));
        let saved_rules = grants.as_ref().map(Grants::load).transpose()?.unwrap_or_default();
        let mut policy = Policy::default();
        policy.set_unattended(self.unattended);
        self.rules.iter().cloned().chain(saved_rules).for_each(|rule| policy.grant(rule));

        let questions = Questions::new(self.approver.clone().unwrap_or_else(|| Arc::new(Nobody)));
        let permissions = Permissions::new(policy, self.network, grants, questions.clone(), log.clone());
        let mut dispatcher = Dispatcher::new(permissions, &self.tools, log.clone());
        dispatcher.allows_no_undo = self.allows_no_undo.unwrap_or_default();
        Ok(Services { caller: Caller::new(ledger, log.clone()), dispatcher, questions, log })
    }
}

fn built_in_hooks(briefing: &Briefing, remote: &Remote, check: Arc<ProjectCheck>) -> Vec<Arc<dyn Hook>> {
    vec![
        Arc::new(FailedEdits),
        Arc::new(JobChanges),
        Arc::new(NestedConventions(briefing.clone())),
        Arc::new(Steering { remote: remote.clone(), briefing: briefing.clone() }),
        Arc::new(Repeats),
        Arc::new(Silence),
        Arc::new(UnusedArguments),
        Arc::new(DropOldOutput),
        check,
    ]
}

/// Puts back the files that a killed process left half written, and returns a notice for each.
pub(crate) fn mend_files(workspace: &Workspace) -> Vec<String> {
    let mended = workspace.tracker().mend();
    mended.iter().map(|path| format!("{} was left half written, and has been put back", path.display())).collect()
}

/// Mends the workspace, and returns the notices of that and of any damage to the session's file.
fn repair_notices(workspace: &Workspace, restored: &Restored) -> Vec<String> {
    let mut notices = mend_files(workspace);
    if restored.damaged_lines > 0 {
        notices.push(format!("{} damaged lines of the saved session were skipped", restored.damaged_lines));
    }
    notices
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
