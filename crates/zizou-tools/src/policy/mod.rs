//! Whether a call may run: allow, deny or ask.

mod read_only;
mod rule;
mod script;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use read_only::{Paths, is_read_only};
use rule::Scope;
pub use rule::{Rule, RuleError};
use script::{Script, Word};

use crate::{Access, ToolError, Workspace, is_secret};

/// A line that could be in more folders than this is asked about.
const MAX_FOLDERS: usize = 8;

/// Programs that run whatever they are given, so a grant of the program alone would grant everything.
const RUNS_ANYTHING: &[&str] =
    &["bash", "env", "eval", "exec", "find", "node", "perl", "python", "python3", "ruby", "sh", "sudo", "xargs", "zsh"];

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
    pub caution: Option<&'static str>,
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
            false => Some("outside the workspace"),
            true => is_private.then_some("a likely secret"),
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

fn begins(command: &[Word], rule: &Rule) -> bool {
    let Scope::Prefix(prefix) = &rule.0 else { return false };
    prefix.len() <= command.len() && prefix.iter().zip(command).all(|(wanted, word)| word.literal() == Some(wanted))
}

/// The rule for a command's program and subcommand.
fn family(command: &[Word]) -> Option<Rule> {
    let words: Vec<_> = command.iter().map_while(Word::literal).collect();
    let is_subcommand = |word: &str| word.starts_with(char::is_alphabetic) && !word.contains(['/', '.', '=', ' ']);
    let runs_anything = RUNS_ANYTHING.contains(&words.first()?.rsplit('/').next()?);
    let length = match words[1..] {
        ["-m" | "run", name, ..] if is_subcommand(name) => 3,
        [script, ..] if runs_anything && script.contains('.') && Path::new(script).extension().is_some() => 2,
        _ if runs_anything => return None,
        [subcommand, ..] if is_subcommand(subcommand) => 2,
        _ => 1,
    };
    Some(Rule(Scope::Prefix(words[..length].iter().map(|word| (*word).to_owned()).collect())))
}

/// The parts of a line that are not plainly read-only.
struct Needs {
    commands: Vec<Vec<Word>>,
    writes: Vec<PathBuf>,
}

impl Needs {
    fn of(script: &Script, workspace: &Workspace) -> Option<Self> {
        let mut place = Place { workspace, folders: vec![workspace.root().to_owned()] };
        let (moves, others): (Vec<_>, Vec<_>) =
            script.commands.iter().partition(|words| words[0].literal() == Some("cd"));
        for command in moves {
            let [_, Word::Literal(folder)] = &command[..] else { return None };
            // `cd` reads `..` by name, and not by where a link leads.
            if folder.starts_with('-') || folder.contains("..") || !place.is_open(folder) {
                return None;
            }
            place.folders.extend(place.candidates(folder).collect::<Vec<_>>());
            if place.folders.len() > MAX_FOLDERS {
                return None;
            }
        }
        script.reads.iter().all(|path| place.is_open(path)).then(|| Self {
            commands: others.into_iter().filter(|command| !is_read_only(command, &place)).cloned().collect(),
            writes: script.writes.iter().flat_map(|path| place.candidates(path)).collect(),
        })
    }
}

/// Every folder that a line could be in, since any `cd` in it may fail or be skipped.
struct Place<'a> {
    workspace: &'a Workspace,
    folders: Vec<PathBuf>,
}

impl Place<'_> {
    fn candidates<'s>(&'s self, path: &'s str) -> impl Iterator<Item = PathBuf> + 's {
        self.folders.iter().map(move |folder| folder.join(path))
    }
}

impl Paths for Place<'_> {
    fn is_open(&self, path: &str) -> bool {
        let may_read = |path| Policy::default().decide(&Access::Read(path), self.workspace);
        self.candidates(path).all(|path| may_read(path) == Decision::Allow(Trust::ReadOnly))
    }

    fn is_folder(&self, path: &str) -> bool {
        self.candidates(path).any(|path| path.is_dir())
    }

    fn is_file(&self, path: &str) -> bool {
        !self.is_folder(path) && self.candidates(path).any(|path| path.is_file())
    }
}
