//! Whether a call may run: allow, deny or ask.

mod family;
mod needs;
mod read_only;
mod rule;
mod script;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::{Path, PathBuf};

use family::{begins, family};
use needs::Needs;
use rule::Scope;
pub use rule::{Rule, RuleError};
use script::{Script, Word};

use crate::{Access, ToolError, Workspace, is_secret};

/// The permissions of a session.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    rules: Vec<Rule>,
    unattended: bool,
}

/// What a [`Policy`] says of a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// It may run.
    Allow(Trust),
    /// Nobody can approve it, for this reason.
    Deny(String),
    /// A person must say.
    Ask(Offer),
}

/// Why a call may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trust {
    /// It plainly only reads. A command runs in the sandbox.
    ReadOnly,
    /// The session runs unattended. A command runs in the sandbox.
    Unattended,
    /// A person approved it, now or by a rule.
    Approved,
}

/// The rules that approving a call could add.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Offer {
    /// Covers this file or command, and no more.
    pub target: Option<Rule>,
    /// Cover all edits in the workspace, or the command's programs and subcommands. May be empty.
    pub wider: Vec<Rule>,
    /// What makes the call unusual, if anything does.
    pub caution: Option<Caution>,
}

/// What makes a file unusual. Running unattended does not cover such a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Caution {
    /// It is outside the workspace.
    Outside,
    /// It is likely to hold a secret.
    Secret,
}

impl fmt::Display for Caution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Outside => "outside the workspace",
            Self::Secret => "a likely secret",
        })
    }
}

impl Policy {
    /// Also allows file tools in the workspace, secrets excepted, and commands in the sandbox.
    pub fn set_unattended(&mut self, unattended: bool) {
        self.unattended = unattended;
    }

    /// Adds a rule.
    pub fn grant(&mut self, rule: Rule) {
        if !self.rules.contains(&rule) {
            self.rules.push(rule);
        }
    }

    /// The rules, oldest first.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Drops every rule.
    pub fn clear(&mut self) {
        self.rules.clear();
    }

    /// Decides on a call.
    pub fn decide(&self, access: &Access, workspace: &Workspace) -> Decision {
        match access {
            Access::Free => Decision::Allow(Trust::ReadOnly),
            Access::Read(path) => self.on_file(path, workspace.resolve(path), false, workspace),
            Access::Write(path) => self.on_file(path, workspace.resolve(path), true, workspace),
            Access::Delete(path) => self.on_file(path, workspace.resolve_entry(path), true, workspace),
            Access::Command(line) => self.on_command(line, workspace),
            Access::Server(name) => self.on_named(Rule(Scope::Server(name.clone()))),
            Access::Tool(name) => self.on_named(Rule(Scope::Tool(name.clone()))),
        }
    }

    /// Decides on a call in a mode that only reads, where no grant allows anything else.
    #[doc(hidden)]
    pub fn decide_reading(&self, access: &Access, workspace: &Workspace) -> Decision {
        match (access, self.decide(access, workspace)) {
            (Access::Read(_), decision) | (_, decision @ Decision::Allow(Trust::ReadOnly)) => decision,
            _ => Decision::Deny("this mode only reads, and only the user can change the mode".to_owned()),
        }
    }

    fn on_named(&self, rule: Rule) -> Decision {
        if self.rules.contains(&rule) {
            return Decision::Allow(Trust::Approved);
        }
        Decision::Ask(Offer { target: Some(rule), ..Offer::default() })
    }

    fn on_file(&self, given: &Path, real: Result<PathBuf, ToolError>, writes: bool, workspace: &Workspace) -> Decision {
        let real = match real {
            Ok(real) => real,
            Err(error) => return Decision::Deny(error.to_string()),
        };
        let name = workspace.name(&real);
        if writes && name.iter().any(|part| part.eq_ignore_ascii_case(".git") || part.eq_ignore_ascii_case(".zizou")) {
            return Decision::Deny("the file tools cannot write in .git or .zizou".to_owned());
        }
        let is_private = workspace.is_private(&real) || is_secret(workspace.name(given));
        let caution = match workspace.contains(&real) || workspace.shell().is_scratch(&real) {
            false => Some(Caution::Outside),
            true => is_private.then_some(Caution::Secret),
        };
        if caution.is_none() && !writes {
            return Decision::Allow(Trust::ReadOnly);
        }
        if self.rules.iter().any(|rule| rule.covers_file(name, is_private)) {
            return Decision::Allow(Trust::Approved);
        }
        if caution.is_none() && self.unattended {
            return Decision::Allow(Trust::Unattended);
        }
        let all_edits = "file(**)".parse().ok().filter(|_| caution.is_none() && name.is_relative());
        Decision::Ask(Offer { target: Rule::file(name), wider: all_edits.into_iter().collect(), caution })
    }

    fn on_command(&self, line: &str, workspace: &Workspace) -> Decision {
        let exact = Rule(Scope::Command(line.trim().to_owned()));
        let needs = Script::read(line).and_then(|script| Needs::of(&script, workspace));
        let is_granted = |command: &Vec<Word>| self.rules.iter().any(|rule| begins(command, rule));
        let may_write =
            |path: &PathBuf| self.decide(&Access::Write(path.clone()), workspace) == Decision::Allow(Trust::Approved);
        match &needs {
            Some(needs) if needs.commands.is_empty() && needs.writes.is_empty() => Decision::Allow(Trust::ReadOnly),
            Some(needs) if needs.commands.iter().all(is_granted) && needs.writes.iter().all(may_write) => {
                Decision::Allow(Trust::Approved)
            }
            _ if self.rules.contains(&exact) => Decision::Allow(Trust::Approved),
            _ if self.unattended => Decision::Allow(Trust::Unattended),
            _ => {
                let commands = needs.iter().flat_map(|needs| &needs.commands).filter(|command| !is_granted(command));
                let mut wider: Vec<_> =
                    commands.map(|command| family(command)).collect::<Option<_>>().unwrap_or_default();
                wider.dedup();
                Decision::Ask(Offer { target: Some(exact), wider, caution: None })
            }
        }
    }
}
