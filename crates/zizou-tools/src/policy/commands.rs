//! Decisions on command lines.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::decision::{Caution, Decision, Offer};
use super::family::family;
use super::files::Target;
use super::grants::Grants;
use super::needs::Needs;
use super::place::Place;
use super::{guess, matching};
use crate::command_line::{Script, Sketch, Word};
use crate::rules::{FileUse, PathRules, Scope};
use crate::shell::is_plain_variable;
use crate::{Rule, Trust, Workspace};

/// What a line seems to do.
#[derive(Clone, Copy, PartialEq)]
enum Guess {
    /// It only reads, and would work under read-only confinement.
    Reads,
    /// It only reads, but names something that such confinement keeps from it.
    ReadsBeyond(Caution),
    /// It prints a likely secret from git's history, which no confinement would stop.
    PrintsSecretFromHistory,
    Changes,
}

pub(super) struct Line<'a> {
    text: &'a str,
    sketch: Sketch,
    /// Every command that it might run.
    commands: Vec<Vec<Word>>,
    place: Place<'a>,
    /// `None` if the line cannot be read for certain.
    needs: Option<Needs>,
    workspace: &'a Workspace,
}

impl<'a> Line<'a> {
    pub(super) fn new(text: &'a str, workspace: &'a Workspace) -> Self {
        let sketch = Sketch::of(text);
        let commands = matching::possible_commands(&sketch);
        let mut place = Place::new(workspace);
        for command in &commands {
            match command.iter().map(Word::text).take(3).collect::<Vec<_>>()[..] {
                ["cd" | "pushd", folder, ..] | ["git", "-C", folder] => _ = place.enter(folder.as_ref()),
                _ => {}
            }
        }
        let needs = Script::read(text).and_then(|script| Needs::of(&script, workspace));
        Self { text: text.trim(), sketch, commands, place, needs, workspace }
    }

    pub(super) fn decide(&self, grants: &Grants) -> Decision {
        if let Some(decision) = self.restriction() {
            return decision;
        }
        // A line that read-only confinement has stopped is not guessed at again, so that it can run with approval.
        let is_guessed_at = !self.is_unconfined(grants) && !self.workspace.shell().was_stopped(self.text);
        match self.guess() {
            Guess::Reads if is_guessed_at => Decision::Allow(Trust::ReadOnly),
            Guess::ReadsBeyond(Caution::Secret) | Guess::PrintsSecretFromHistory => {
                self.by_grants(grants, Some(Caution::Secret))
            }
            _ => self.by_grants(grants, None),
        }
    }

    /// For a line that a stranger may have written: however harmless it looks, only a person can let it run.
    pub(super) fn decide_untrusted(&self, grants: &Grants) -> Decision {
        self.restriction().unwrap_or_else(|| self.by_grants(grants, None))
    }

    /// `None` if it does not look as if it only reads.
    pub(super) fn decide_reading(&self) -> Option<Decision> {
        match (self.restriction(), self.guess()) {
            (refusal @ Some(Decision::Deny(_)), _) => refusal,
            (_, Guess::Changes) => None,
            (_, Guess::PrintsSecretFromHistory) => Some(Decision::Deny("it would print a likely secret".to_owned())),
            (question, _) => question.or(Some(Decision::Allow(Trust::ReadOnly))),
        }
    }

    /// Whether `unconfined` rules cover all that it runs.
    pub(super) fn is_unconfined(&self, grants: &Grants) -> bool {
        let denied = &self.workspace.territory().around.deny;
        let lifts = |rule: &&Rule| matches!(rule.0, Scope::Unconfined(_));
        let is_lifted =
            |rules: &[Rule], command: &[Word]| rules.iter().filter(lifts).any(|rule| matching::grants(rule, command));
        self.needs.as_ref().is_some_and(|needs| {
            !needs.commands.is_empty()
                && needs.commands.iter().all(|command| is_lifted(&grants.rules, command) && !is_lifted(denied, command))
                && needs.writes.iter().all(|path| matches!(self.on_write(path, grants), Some(Decision::Allow(_))))
        })
    }

    fn on_write(&self, path: &Path, grants: &Grants) -> Option<Decision> {
        Some(Target::new(path, FileUse::Write, self.workspace).ok()?.decide(grants))
    }

    fn by_grants(&self, grants: &Grants, caution: Option<Caution>) -> Decision {
        let exact = Rule(Scope::Command(self.text.to_owned()));
        let is_granted = |command: &&Vec<Word>| grants.rules.iter().any(|rule| matching::grants(rule, command));
        let may_write = |path: &PathBuf| self.on_write(path, grants) == Some(Decision::Allow(Trust::Approved));
        let is_covered = self.needs.as_ref().is_some_and(|needs| match needs.is_nothing() {
            // Harmless parts go along with granted ones, and are no grant by themselves.
            true => self.sketch.commands.iter().any(|command| is_granted(&command)),
            false => needs.commands.iter().all(|command| is_granted(&command)) && needs.writes.iter().all(may_write),
        });
        if is_covered || grants.rules.contains(&exact) {
            return Decision::Allow(Trust::Approved);
        }
        if grants.unattended && caution.is_none() {
            return Decision::Allow(Trust::Unattended);
        }
        let ungranted = self.needs.iter().flat_map(|needs| &needs.commands).filter(|command| !is_granted(command));
        let families = ungranted.map(|command| family(command)).collect::<Option<Vec<_>>>();
        let mut wider = families.filter(|_| caution.is_none()).unwrap_or_default();
        wider.dedup();
        Decision::Ask(Offer { target: Some(exact), wider, caution })
    }

    /// What a deny rule or an ask rule says of it.
    fn restriction(&self) -> Option<Decision> {
        let territory = self.workspace.territory();
        let denial = self.covered_by(&territory.around.deny, &territory.denied).map(Decision::denied_by);
        denial.or_else(|| self.covered_by(&territory.around.ask, &territory.asked).map(|_| Decision::always_ask()))
    }

    pub(super) fn covered_by<'r>(&self, rules: &'r [Rule], files: &'r PathRules) -> Option<&'r Rule> {
        let covers_line = |rule: &&Rule| {
            matches!(&rule.0, Scope::Command(line) if line.trim() == self.text)
                || self.commands.iter().any(|command| matching::restricts(rule, command))
        };
        let covers_file = |path: &PathBuf, wanted| Target::new(path, wanted, self.workspace).ok()?.covered_by(files);
        rules.iter().find(covers_line).or_else(|| {
            // Most sessions have no rule about files, and then the disk need not be looked at.
            files.about(FileUse::Write).next()?;
            let mut written = self.sketch.writes.iter().flat_map(|word| self.paths(word));
            let mut read = self.named_files(|_| true).into_iter().chain(self.files_in_history());
            let write = written.find_map(|path| covers_file(&path, FileUse::Write));
            write.or_else(|| read.find_map(|path| covers_file(&path, FileUse::Read)))
        })
    }

    fn guess(&self) -> Guess {
        if !self.workspace.shell().has_sandbox() {
            return if self.needs.as_ref().is_some_and(Needs::is_nothing) { Guess::Reads } else { Guess::Changes };
        }
        let Sketch { commands, writes, variables, is_whole, .. } = &self.sketch;
        let environment = &self.workspace.territory().around.variables;
        // Read-only confinement takes most of the environment away, and tells git what to hide through it.
        let is_withheld = |name: &String| {
            let is_set = environment.contains_key(OsStr::new(name)) || name == "TMPDIR" || name.starts_with("GIT_");
            is_set && !is_plain_variable(name)
        };
        let only_reads = *is_whole && writes.is_empty() && commands.iter().all(|command| guess::only_reads(command));
        if !only_reads || variables.iter().any(is_withheld) {
            return Guess::Changes;
        }
        let is_private =
            |path: &PathBuf| Target::new(path, FileUse::Read, self.workspace).is_ok_and(|target| target.is_private());
        if self.files_in_history().iter().any(is_private) {
            return Guess::PrintsSecretFromHistory;
        }
        let is_secret = |path: &PathBuf| self.place.caution(path) == Some(Caution::Secret);
        let is_out_of_reach = |path: &PathBuf| {
            // A pattern is as far out of reach as the folder that it searches.
            let fixed: PathBuf = path.iter().take_while(|part| !part.to_string_lossy().contains(['*', '?'])).collect();
            fixed.canonicalize().is_ok_and(|real| !self.workspace.shell().lets_read(&real))
        };
        if self.named_files(guess::shows_contents).iter().any(|path| path.is_file() && is_secret(path)) {
            Guess::ReadsBeyond(Caution::Secret)
        } else if self.named_files(|_| true).iter().any(is_out_of_reach) {
            Guess::ReadsBeyond(Caution::Outside)
        } else {
            Guess::Reads
        }
    }

    /// The files that the chosen commands and the redirects seem to read. A bare word that names no file is text.
    fn named_files(&self, chosen: impl Fn(&[Word]) -> bool) -> Vec<PathBuf> {
        let commands = self.sketch.commands.iter().filter(|command| chosen(command));
        let words = commands.flat_map(|command| &command[1..]).chain(&self.sketch.reads);
        let files = |word: &Word| {
            let is_path = word.text().contains('/') || matches!(word.text(), "~" | "..");
            self.paths(word).into_iter().filter(move |path| is_path || path.is_file())
        };
        words.flat_map(files).collect()
    }

    /// The files that git is asked to print from its history, as in `git show HEAD:.env`.
    fn files_in_history(&self) -> Vec<PathBuf> {
        let mut place = self.place.clone();
        place.enter(&self.workspace.territory().areas[0]);
        let mut files = Vec::new();
        for command in self.commands.iter().filter(|command| matching::program(command) == Some("git")) {
            let Some((subcommand, arguments)) = guess::git_subcommand(&command[1..]).split_first() else { continue };
            let is_file = |text: &&str| {
                guess::prints_files(subcommand.text())
                    || (text.contains(':') && matches!(subcommand.text(), "diff" | "grep" | "log"))
            };
            let names = arguments.iter().map(Word::text).filter(is_file).filter(|text| !is_exclusion(text));
            files.extend(names.filter_map(|text| text.rsplit(':').next()).flat_map(|name| place.candidates(name)));
        }
        files
    }

    fn paths(&self, word: &Word) -> Vec<PathBuf> {
        match word {
            Word::Computed => Vec::new(),
            _ if Path::new(word.text()).starts_with("~") => {
                self.workspace.resolve(word.text().as_ref()).into_iter().collect()
            }
            _ => self.place.candidates(word.text()),
        }
    }
}

/// Whether it is one of git's ways to leave a path out.
fn is_exclusion(pathspec: &str) -> bool {
    [":!", ":^", ":(exclude"].iter().any(|mark| pathspec.starts_with(mark))
}
