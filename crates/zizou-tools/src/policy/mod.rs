//! Whether a call may run: allow, deny or ask.

mod command_line;
mod family;
mod needs;
mod read_only;
mod rule;
mod script;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::{Path, PathBuf};

pub use command_line::CommandLine;
use family::{begins, family};
use needs::Needs;
use rule::Scope;
pub use rule::{Rule, RuleError};
use script::{Script, Word};

use crate::{Access, Confinement, Effects, ToolError, Trust, Workspace, is_secret};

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

/// What a role's calls may do at most, whatever has been granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rights {
    /// They may only read.
    Read,
    /// They may do whatever is allowed or approved.
    Change,
}

/// The terms on which a call may run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Terms {
    /// What a person must approve first.
    pub questions: Vec<(Access, Offer)>,
    /// What its commands can reach. With [`Confinement::ReadOnly`], the call changes nothing.
    pub confinement: Confinement,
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
    /// No snapshot could be taken, so what the call changes may be lost for good.
    NoUndo,
}

impl fmt::Display for Caution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Outside => "outside the workspace",
            Self::Secret => "a likely secret",
            Self::NoUndo => "undo cannot cover it",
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

    /// The terms on which a call with these effects may run, or why nobody can approve it.
    #[doc(hidden)]
    pub fn judge(&self, effects: &Effects, rights: Rights, workspace: &Workspace) -> Result<Terms, String> {
        let mut terms = Terms { questions: Vec::new(), confinement: Confinement::ReadOnly };
        for access in effects.accesses() {
            let decision = match rights {
                Rights::Read => self.decide_reading(access, workspace),
                Rights::Change => self.decide(access, workspace),
            };
            let trust = match decision {
                Decision::Deny(reason) => return Err(reason),
                Decision::Allow(trust) => trust,
                Decision::Ask(offer) => {
                    terms.questions.push((access.clone(), offer));
                    Trust::Approved
                }
            };
            terms.confinement = terms.confinement.max(self.confinement(access, trust));
        }
        Ok(terms)
    }

    /// Who approved a call does not lift the sandbox of a session that runs unattended.
    fn confinement(&self, access: &Access, trust: Trust) -> Confinement {
        match (access, trust) {
            (Access::Read(_), _) => Confinement::ReadOnly,
            (_, Trust::Approved) if self.unattended => Confinement::Workspace,
            _ => trust.into(),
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
