//! A set-up at work in a session: its skills and commands, its scripts, its rules for single tools, and its accounts.

mod accounts;
mod foreign_call;
mod pages;
mod script_reply;
mod scripts;
mod skill_tool;
mod tool_rules;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use accounts::{Account, Accounts, Weights};
use parking_lot::Mutex;
use scripts::Scripts;
pub(crate) use skill_tool::{SkillTool, skill_listings};
use tool_rules::ToolRules;

use crate::dispatch::Hook;
use crate::setup::SharedSetup;

/// Clones share everything.
#[derive(Clone)]
pub(crate) struct Equipment {
    pub(crate) setup: SharedSetup,
    pub(crate) accounts: Arc<Accounts>,
    session: Arc<str>,
    /// The files of the pages that this turn has used.
    pages_in_use: Arc<Mutex<HashSet<PathBuf>>>,
}

impl Equipment {
    pub(crate) fn new(setup: SharedSetup, accounts: Accounts, session: &str) -> Self {
        Self { setup, accounts: Arc::new(accounts), session: session.into(), pages_in_use: Arc::default() }
    }

    /// Forgets the pages that the last turn used, which ends their hooks and their bars on tools.
    pub(crate) fn begin_turn(&self) {
        self.pages_in_use.lock().clear();
    }

    /// Rules come last, so that they judge a call as the scripts leave it.
    pub(crate) fn hooks(&self) -> [Arc<dyn Hook>; 4] {
        [
            Arc::new(skill_tool::SkillLoader(self.clone())),
            Arc::new(Scripts::new(self.clone())),
            Arc::new(ToolRules(self.clone())),
            self.accounts.clone(),
        ]
    }
}
