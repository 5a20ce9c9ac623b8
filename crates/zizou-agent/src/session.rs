//! A conversation with the agent in one workspace.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::FutureExt;
use tempfile::TempDir;
use zizou_journal::{ChangeSet, Direction, FileChange, RevertError, Reverted};
use zizou_ledger::{Ledger, Usage};
use zizou_providers::{ErrorKind, Key, Reasoning, Uncappable};
use zizou_tools::{Rights, Rule, Tool};

use crate::agent_loop::make_room;
use crate::attempt::Attempt;
use crate::auto_approval::AutoApproval;
use crate::checks::ProjectCheck;
use crate::choices::{Budget, Mode, Route};
use crate::clip;
use crate::context::{Briefing, Pressure, map_tokens_in};
use crate::dispatch::{Moment, Requester};
use crate::equipment::{Equipment, SkillTool};
use crate::event::Event;
use crate::lineup::Lineup;
use crate::log::Entry;
use crate::models::Models;
use crate::outcome::{Outcome, Status, TurnError};
use crate::remote::Remote;
use crate::role::Role;
use crate::servers::Servers;
use crate::services::Services;
use crate::settings::SettingsError;
use crate::setup::Setup;
use crate::stop::Stop;
use crate::strategy::{self, Conclusion, TurnContext, built_in_subagents};
use crate::subagent::{Subagent, roster};
use crate::tally;
use crate::turn::Turn;
use crate::weights::weigh;

/// A conversation with the agent in one workspace. Its background jobs end when it is dropped.
///
/// It needs a Tokio runtime with I/O and time enabled.
pub struct Session {
    pub(crate) id: String,
    pub(crate) choices: Choices,
    pub(crate) lineup: Lineup,
    pub(crate) models: Arc<Models>,
    pub(crate) services: Services,
    pub(crate) attempt: Attempt,
    pub(crate) briefing: Briefing,
    pub(crate) project_check: Option<Arc<ProjectCheck>>,
    /// The embedder's tools.
    pub(crate) added_tools: Vec<Arc<dyn Tool>>,
    pub(crate) added_subagents: Vec<Subagent>,
    pub(crate) servers: Servers,
    pub(crate) equipment: Equipment,
    /// What the hooks are told before the first prompt.
    pub(crate) opening: Option<Moment>,
    pub(crate) ledger: Ledger,
    pub(crate) remote: Remote,
    /// The policy's rules as the last turn left them, since [`Session::grants`] lends them out.
    pub(crate) grants: Vec<Rule>,
    /// What the next prompt tells the user first.
    pub(crate) notices: Vec<String>,
    pub(crate) changes_of_last_prompt: ChangeSet,
    /// Holds the undo contents of a session that has no state folder.
    pub(crate) _scratch: Option<TempDir>,
}

/// How the user wants prompts handled.
pub(crate) struct Choices {
    pub(crate) mode: Mode,
    pub(crate) budget: Budget,
    pub(crate) output_window: Option<u64>,
}

enum Job {
    Prompt { text: String, mode: Mode },
    Command(String, Requester),
    Compact,
}

impl Session {
    /// Starts a turn. If a plan is unfinished, the prompt `continue` resumes it.
    pub fn prompt(&mut self, text: impl Into<String>) -> Turn<'_> {
        self.prompt_in(self.choices.mode, text)
    }

    pub(crate) fn prompt_in(&mut self, mode: Mode, text: impl Into<String>) -> Turn<'_> {
        self.start(Job::Prompt { text: text.into(), mode })
    }

    /// Runs a shell command that the user gave, as an undo step and outside the sandbox. The model is not involved.
    pub fn run_command(&mut self, command: impl Into<String>) -> Turn<'_> {
        self.start(Job::Command(command.into(), Requester::User))
    }

    pub(crate) fn run_tests(&mut self, command: String) -> Turn<'_> {
        self.start(Job::Command(command, Requester::UserForProject))
    }

    /// Replaces the conversation so far with a summary.
    pub fn compact(&mut self) -> Turn<'_> {
        self.start(Job::Compact)
    }

    /// Ends the session, and lets the hooks hear of that if it has had a prompt. Dropping it ends it unannounced.
    pub async fn close(mut self) {
        self.announce_end().await;
    }

    /// The same, for a caller that cannot give the session up.
    #[doc(hidden)]
    pub async fn announce_end(&mut self) {
        if self.opening.replace(Moment::Resume).is_none() {
            let role = self.turn_context().builder(&self.attempt);
            // There is no work left for a hook to halt.
            let _ = self.services.dispatcher.hooks_for(&role, &mut self.attempt).announce(Moment::End).await;
            self.enter_accounts(&[]);
        }
    }

    /// A handle that cancels or steers this session's turns.
    pub fn remote(&self) -> Remote {
        self.remote.clone()
    }

    /// Starts indexing the project, and any MCP servers, in the background. Otherwise the first prompt does.
    pub fn warm_up(&mut self) {
        self.servers.start();
        self.briefing.warm_up();
    }

    /// The user's set-up, as this session has it.
    pub fn setup(&self) -> Arc<Setup> {
        self.equipment.setup.get()
    }

    /// The id to resume it by.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The workspace's folder.
    pub fn root(&self) -> &Path {
        self.attempt.workspace.root()
    }

    /// How prompts are handled.
    pub fn mode(&self) -> Mode {
        self.choices.mode
    }

    /// Sets how prompts are handled.
    pub fn set_mode(&mut self, mode: Mode) {
        self.choices.mode = mode;
    }

    /// The models in use.
    pub fn lineup(&self) -> &Lineup {
        &self.lineup
    }

    /// Moves the conversation to other models. Under a spend cap, one with no price is refused.
    pub fn set_lineup(&mut self, lineup: Lineup) -> Result<(), Uncappable> {
        self.services.caller.check_priced(lineup.main.info())?;
        self.models = Arc::new(Models::new(&lineup));
        self.lineup = lineup;
        Ok(())
    }

    /// Sets the level that the main model works at.
    pub fn set_reasoning(&mut self, reasoning: Reasoning) {
        self.lineup.reasoning = reasoning;
        self.models = Arc::new(self.models.at(reasoning));
    }

    /// How much of the project the builder is shown.
    pub fn budget(&self) -> Budget {
        self.choices.budget
    }

    /// Sets how much of the project the builder is shown.
    pub fn set_budget(&mut self, budget: Budget) {
        self.choices.budget = budget;
    }

    /// Everything in the session's ledger.
    pub fn usage(&self) -> Usage {
        self.ledger.usage()
    }

    /// Keeps one more key out of events and the session file from here on.
    pub fn redact(&mut self, key: Key) {
        self.services.log.add_key(key);
    }

    /// The `.log` file of the journal, if one is kept.
    pub fn journal_path(&self) -> Option<PathBuf> {
        self.services.log.journal_path()
    }

    /// Undoes or redoes one step. Without `force`, a file that has changed since stops it.
    pub fn revert(&mut self, direction: Direction, force: bool) -> Result<Reverted, RevertError> {
        if let Some(check) = &self.project_check {
            check.forget_baseline();
        }
        self.attempt.workspace.tracker().revert(direction, force)
    }

    /// The net effect of the steps that have not been undone.
    pub fn changes(&self) -> io::Result<Vec<FileChange>> {
        let changes = self.attempt.workspace.tracker().session_changes()?;
        Ok(self.attempt.describe(&changes, &self.services.log))
    }

    /// Each file that the latest prompt changed, with what it held before and after.
    #[doc(hidden)]
    pub fn files_of_last_turn(&self) -> Vec<(PathBuf, [Option<Vec<u8>>; 2])> {
        let tracker = self.attempt.workspace.tracker();
        let changes = &self.changes_of_last_prompt;
        let versions = |path| [tracker.contents_before(changes, path), tracker.contents_after(changes, path)];
        changes.files().map(|path| (path.to_owned(), versions(path))).collect()
    }

    /// The permissions in force.
    pub fn grants(&self) -> &[Rule] {
        &self.grants
    }

    /// Drops every permission, and those saved for this project.
    pub fn clear_grants(&mut self) -> Result<(), SettingsError> {
        let permissions = &self.services.dispatcher.permissions;
        let cleared = permissions.clear();
        self.grants = permissions.rules();
        cleared
    }

    /// Drops one permission, also from those saved for this project.
    pub fn drop_grant(&mut self, rule: &Rule) -> Result<(), SettingsError> {
        let permissions = &self.services.dispatcher.permissions;
        let dropped = permissions.revoke(rule);
        self.grants = permissions.rules();
        dropped
    }

    /// The switch behind `/yes`.
    #[doc(hidden)]
    pub fn auto_approval(&self) -> AutoApproval {
        AutoApproval(Arc::clone(&self.services.dispatcher.permissions))
    }

    /// Whether a file is a likely secret, or one that a rule keeps from the model.
    #[doc(hidden)]
    pub fn is_private(&self, path: &Path) -> bool {
        let workspace = &self.attempt.workspace;
        workspace.is_private(&self.root().join(path))
            || workspace.resolve(path).is_ok_and(|real| workspace.is_private(&real))
    }

    /// `text` as it may be stored.
    #[doc(hidden)]
    pub fn without_keys(&self, text: String) -> String {
        self.services.log.without_keys(text)
    }

    fn start(&mut self, job: Job) -> Turn<'_> {
        let events = self.services.log.begin_turn();
        let cancellation = self.remote.begin_turn();
        let cancelled = cancellation.clone();
        let work = async move {
            self.attempt.begin_turn();
            self.equipment.begin_turn();
            // A turn that was dropped had no chance to do this.
            self.services.dispatcher.permissions.end_loans();
            let ended = cancelled.run_until_cancelled(self.work(&job)).await;
            self.conclude(&job, ended.unwrap_or(Err(Stop::Cancelled)))
        };
        Turn::new(work.boxed(), events, cancellation)
    }

    async fn work(&mut self, job: &Job) -> Result<Conclusion, Stop> {
        let log = self.services.log.clone();
        match job {
            Job::Prompt { text, .. } if text.trim().is_empty() => {
                Ok(Conclusion::failed("the prompt is empty".to_owned()))
            }
            Job::Prompt { text, mode } => self.handle_prompt(text, *mode).await,
            Job::Command(command, requester) => {
                log.start_saving(command);
                self.attempt.workspace.tracker().begin_step(&log.without_keys(command.clone()));
                let role = self.turn_context().builder(&self.attempt);
                let record = self.services.dispatcher.run_command(command, *requester, &role, &mut self.attempt).await;
                let worked = record.is_some_and(|record| record.worked());
                Ok(if worked { Conclusion::default() } else { Conclusion::failed(format!("`{command}` failed")) })
            }
            Job::Compact => {
                let role = self.turn_context().builder(&self.attempt);
                if !make_room(&self.services, &role, &mut self.attempt, Pressure::Asked).await? {
                    log.notice("the conversation is already as short as a summary");
                }
                Ok(Conclusion::default())
            }
        }
    }

    async fn handle_prompt(&mut self, text: &str, mode: Mode) -> Result<Conclusion, Stop> {
        let log = self.services.log.clone();
        log.start_saving(text);
        log.emit(Event::prompt(text));
        let text = &log.admit(text);
        if let Some(name) = self.lineup.name() {
            log.save(&Entry::Model(name.clone()));
        }
        self.notices.drain(..).for_each(|notice| log.notice(notice));
        self.servers.join(self.attempt.thread.messages(), &log).await;

        let turn = self.turn_context();
        let rights = if matches!(mode, Mode::Ask | Mode::Plan) { Rights::Read } else { Rights::Change };
        let role = Role { rights, ..turn.builder(&self.attempt) };
        // What hooks change before any step begins must not join the last turn's step.
        self.attempt.workspace.tracker().begin_step(&clip::title(text));
        let mut hooks = turn.services.dispatcher.hooks_for(&role, &mut self.attempt);
        if let Some(moment) = self.opening.take() {
            hooks.announce(moment).await?;
        }
        if let Some(reason) = hooks.objection_to_prompt(text).await? {
            return Err(Stop::Blocked(reason));
        }
        match self.equipment.expand(text, &mut hooks).await {
            Ok(text) => strategy::run(&turn, mode, &text, &mut self.attempt).await,
            Err(problem) => Ok(Conclusion::failed(problem)),
        }
    }

    pub(crate) fn turn_context(&self) -> TurnContext {
        let model = self.models.main.info();
        let setup = self.setup();
        let subagents = roster([built_in_subagents(), setup.subagents(), self.added_subagents.clone()].concat());
        let skill_tool = SkillTool::new(setup, model).map(|tool| Arc::new(tool) as Arc<dyn Tool>);
        TurnContext {
            services: self.services.clone(),
            models: Arc::clone(&self.models),
            added_tools: skill_tool.into_iter().chain(self.added_tools.iter().cloned()).collect(),
            served: self.servers.offer(),
            subagents,
            briefing: self.briefing.clone(),
            conventions: self.briefing.standing_conventions(model),
            budget: self.choices.budget,
            output_window: self.choices.output_window,
            project_check: self.project_check.clone(),
            confirms_plans: self.auto_approval().state().is_some(),
        }
    }

    /// Charges each part of the set-up for the requests among `events`.
    fn enter_accounts(&self, events: &[Event]) {
        if !self.equipment.accounts.are_kept() {
            return;
        }
        let turn = self.turn_context();
        let weights = weigh(&self.setup(), &turn, &turn.builder(&self.attempt), map_tokens_in(&self.attempt.thread));
        // The ledger has the spend itself. What is lost here is only its division.
        let _ = self.equipment.accounts.enter(events, &weights, &[self.lineup.main.info()]);
    }

    fn conclude(&mut self, job: &Job, ended: Result<Conclusion, Stop>) -> Result<Outcome, TurnError> {
        let log = &self.services.log;
        self.attempt.thread.settle();
        self.services.dispatcher.permissions.end_loans();
        self.attempt.changes.add(self.attempt.workspace.stop_watching_jobs());
        self.grants = self.services.dispatcher.permissions.rules();

        let first_route = if let Job::Prompt { mode, .. } = job { mode.route() } else { None };
        let events = log.end_turn();
        self.enter_accounts(&events);
        let mut outcome = tally::outcome_of(&events, first_route.unwrap_or_default());
        let changes = self.attempt.changes.all();
        outcome.session.clone_from(&self.id);
        outcome.files = self.attempt.describe(&changes, log);
        let Conclusion { status, problem } = match &ended {
            Ok(conclusion) => conclusion.clone(),
            Err(Stop::Cancelled) => Conclusion { status: Status::Cancelled, problem: None },
            Err(Stop::Limit(limit)) => Conclusion { status: Status::Limit, problem: Some(limit.clone()) },
            Err(blocked @ Stop::Blocked(_)) => Conclusion::failed(blocked.to_string()),
            Err(Stop::Provider(error)) => Conclusion { status: Status::Error, problem: Some(error.to_string()) },
        };
        outcome.status = status;
        outcome.problem = problem;

        if let Some(open) = self.attempt.thread.plan().filter(|_| outcome.route == Route::Plan) {
            log.notice(format!("the plan is kept; say `{}` to take it up", open.words_to_resume()));
            if outcome.status == Status::Planned {
                open.plan.to_string().trim_end().clone_into(&mut outcome.text);
            }
        }
        // The recap of earlier turns would carry a blocked or declined prompt to a model.
        if let Job::Prompt { text: prompt, .. } = job
            && !matches!(ended, Err(Stop::Blocked(_)))
        {
            if !matches!(&ended, Err(Stop::Provider(error)) if error.kind == ErrorKind::Declined) {
                self.attempt.thread.close_exchange(&log.without_keys(prompt.clone()), &outcome.text);
            }
            self.changes_of_last_prompt = changes;
        }
        match ended {
            Err(Stop::Provider(error)) => Err(TurnError { error, outcome: Box::new(outcome) }),
            _ => Ok(outcome),
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("id", &self.id).field("root", &self.root()).finish_non_exhaustive()
    }
}
