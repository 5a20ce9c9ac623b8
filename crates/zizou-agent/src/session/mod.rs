//! A conversation with the agent in one workspace.

mod going_back;
mod work;

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use work::{Job, LastPrompt};
use zizou_journal::{Direction, FileChange, RevertError, Reverted};
use zizou_ledger::{Ledger, Usage};
use zizou_providers::{Key, Reasoning, Uncappable};
use zizou_tools::{Rule, Tool};

use crate::attempt::Attempt;
use crate::auto_approval::AutoApproval;
use crate::checks::ProjectCheck;
use crate::choices::{Budget, Mode};
use crate::context::Briefing;
use crate::dispatch::{Moment, Requester};
use crate::equipment::Equipment;
use crate::lineup::Lineup;
use crate::models::Models;
use crate::remote::Remote;
use crate::servers::Servers;
use crate::services::Services;
use crate::settings::SettingsError;
use crate::setup::Setup;
use crate::subagent::Subagent;
use crate::turn::Turn;

/// A conversation with the agent in one workspace. Its background jobs end when it is dropped.
///
/// It needs a Tokio runtime with I/O and time enabled.
pub struct Session {
    pub(crate) id: String,
    pub(crate) choices: Choices,
    /// The ladder, from cheap to dear. There is always a first rung, and often no other.
    pub(crate) rungs: Vec<Rung>,
    pub(crate) services: Services,
    pub(crate) attempt: Attempt,
    pub(crate) briefing: Briefing,
    pub(crate) project_check: Arc<ProjectCheck>,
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
    pub(crate) last_prompt: Option<LastPrompt>,
    /// Holds the file and the undo contents of a session that has no state folder.
    pub(crate) _scratch: Option<TempDir>,
}

/// How the user wants prompts handled.
pub(crate) struct Choices {
    pub(crate) mode: Mode,
    pub(crate) budget: Budget,
    pub(crate) output_window: Option<u64>,
    pub(crate) tries: usize,
    pub(crate) judges_as_lower_rung: bool,
}

/// A lineup, and what has been learnt of its models.
pub(crate) struct Rung {
    lineup: Lineup,
    models: Arc<Models>,
}

impl From<Lineup> for Rung {
    fn from(lineup: Lineup) -> Self {
        Self { models: Arc::new(Models::new(&lineup)), lineup }
    }
}

impl Session {
    /// Starts a turn. If a plan is unfinished, the prompt `continue` resumes it.
    pub fn prompt(&mut self, text: impl Into<String>) -> Turn<'_> {
        self.prompt_in(self.choices.mode, text)
    }

    pub(crate) fn prompt_in(&mut self, mode: Mode, text: impl Into<String>) -> Turn<'_> {
        self.start(Job::Prompt { text: text.into(), mode, rung: 0 })
    }

    /// Runs a shell command that the user gave, as an undo step and outside the sandbox. The model hears of it
    /// with the next prompt.
    pub fn run_command(&mut self, command: impl Into<String>) -> Turn<'_> {
        self.start(Job::Command(command.into(), Requester::User))
    }

    pub(crate) fn run_tests(&mut self, command: String) -> Turn<'_> {
        self.start(Job::Command(command, Requester::UserForProject))
    }

    /// Plans what the last prompt's step has left undone, as [`Event::Escalated`](crate::Event::Escalated) suggests.
    pub fn plan_the_rest(&mut self) -> Turn<'_> {
        self.start(Job::PlanTheRest)
    }

    /// Replaces the conversation so far with a summary.
    pub fn compact(&mut self) -> Turn<'_> {
        self.start(Job::Compact)
    }

    /// Ends the session, and lets the hooks hear of that if it has had a prompt. Dropping it ends it unannounced.
    pub async fn close(mut self) {
        self.announce_end().await;
    }

    /// Does what [`close`](Self::close) does, for a caller that cannot give the session up.
    #[doc(hidden)]
    pub async fn announce_end(&mut self) {
        if self.opening.replace(Moment::Resume).is_none() {
            let role = self.turn_context(0).builder(&self.attempt);
            // There is no work left for a hook to halt.
            let _ = self.services.dispatcher.hooks_for(&role, &mut self.attempt).announce(Moment::End).await;
            self.charge_accounts(&[]);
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

    /// The models that a prompt goes to first.
    pub fn lineup(&self) -> &Lineup {
        &self.rungs[0].lineup
    }

    /// The models of every rung of the ladder, from cheap to dear. Without a ladder there is one rung.
    pub fn ladder(&self) -> impl ExactSizeIterator<Item = &Lineup> {
        self.rungs.iter().map(|rung| &rung.lineup)
    }

    /// Moves the conversation to other models, and off any ladder. Under a spend cap, one with no price is refused.
    pub fn set_lineup(&mut self, lineup: Lineup) -> Result<(), Uncappable> {
        self.set_ladder(lineup, [])
    }

    /// Moves the conversation to a ladder, as [`Builder::ladder`](crate::Builder::ladder) describes.
    pub fn set_ladder(&mut self, first: Lineup, above: impl IntoIterator<Item = Lineup>) -> Result<(), Uncappable> {
        let rungs: Vec<_> = [first].into_iter().chain(above).map(Rung::from).collect();
        rungs.iter().try_for_each(|rung| self.services.caller.check_priced(rung.lineup.main.info()))?;
        self.rungs = rungs;
        Ok(())
    }

    /// Sets the level that the main model works at, on every rung.
    pub fn set_reasoning(&mut self, reasoning: Reasoning) {
        for rung in &mut self.rungs {
            rung.lineup.reasoning = reasoning;
            rung.models = Arc::new(rung.models.at(reasoning));
        }
    }

    /// The command that verification runs, if there is one.
    pub fn check(&self) -> Option<String> {
        self.project_check.command()
    }

    /// Sets the command that verification runs, under the usual permissions. With `None`, it runs none.
    pub fn set_check(&mut self, command: Option<&str>) {
        self.project_check.set(command.unwrap_or_default(), Requester::Zizou);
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
        self.project_check.forget_baseline();
        let mut reverted = self.attempt.workspace.tracker().revert(direction, force)?;
        self.attempt.workspace.hide_private_diffs(&mut reverted.files);
        Ok(reverted)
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
        let Some(changes) = self.last_prompt.as_ref().map(|last| &last.work.changes) else { return Vec::new() };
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

    /// `text` with every known key removed, so that it can be stored.
    #[doc(hidden)]
    pub fn without_keys(&self, text: String) -> String {
        self.services.log.without_keys(text)
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("id", &self.id).field("root", &self.root()).finish_non_exhaustive()
    }
}
