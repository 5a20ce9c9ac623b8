//! What one step has tried, so that it cannot go round in circles.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use zizou_journal::ChangeSet;
use zizou_providers::{ToolCall, ToolSpec};
use zizou_tools::{Access, Workspace};

use super::{DELETE_FILE, EDIT_FILE, Ending, Vetted, WRITE_FILE};
use crate::clip;

/// How often one call may give the same result while nothing changes.
const MAX_REPEATS: u32 = 5;
/// A model that is blocked this often is not going to find another way.
const MAX_BLOCKS: u32 = 8;
const EDIT_FAILURES_BEFORE_REWRITE: u32 = 2;
const MAX_REWRITE_BYTES: usize = 16_000;
const MAX_SETBACK_BYTES: usize = 1_500;
/// All that a search prints when nothing matches.
const FOUND_NOTHING: &str = "[exit code 1]";

/// The trouble that a step is in, until something works.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Setback {
    Failure(String),
    /// A command failed that the step may not be to blame for, or may be right to leave failing.
    FailedCommand {
        report: String,
        failed_before: bool,
    },
    RefusedWrite(String),
    RefusedCommand(String),
}

#[derive(Default)]
pub(crate) struct Watch {
    pub(crate) only_reads: bool,
    /// What the step's own calls have changed.
    pub(crate) changes: ChangeSet,
    pub(crate) tried_to_write: bool,
    /// Whether the text that was last drafted lacks what the request spells out.
    pub(crate) fell_short: bool,
    pub(crate) setback: Option<Setback>,
    /// The writes that were refused or failed, and have not been made since.
    pub(crate) unmade: BTreeMap<PathBuf, String>,
    /// Whether a write of the current reply is among them, which the model has had no chance to make up for.
    pub(super) has_fresh_setback: bool,
    /// The commands that failed before the step had changed anything.
    failed_from_the_start: HashSet<u64>,
    /// The calls that have failed since something last worked, and the file of each `writeFile`.
    failed: HashMap<u64, Option<PathBuf>>,
    /// For each call that worked, its last output and how often it gave that.
    repeats: HashMap<u64, (u64, u32)>,
    edit_failures: HashMap<PathBuf, u32>,
    must_rewrite: HashSet<PathBuf>,
    blocks: u32,
    hasher: RandomState,
}

impl Watch {
    pub(crate) fn reading() -> Self {
        Self { only_reads: true, ..Self::default() }
    }

    pub(crate) fn is_stuck(&self) -> bool {
        self.blocks >= MAX_BLOCKS
    }

    /// Why the call must not run, if it must not.
    pub(super) fn objection(&self, vetted: &Vetted) -> Option<String> {
        let identity = self.identity(&vetted.call);
        if let Some(path) = file_of(vetted, EDIT_FILE).filter(|path| self.must_rewrite.contains(path)) {
            return Some(format!("editFile is closed for {}; replace the whole file with writeFile", path.display()));
        }
        if self.failed.contains_key(&identity) {
            return Some(
                "this very call has failed, and no write or command has worked since; try something else".to_owned(),
            );
        }
        let is_worn_out = self.repeats.get(&identity).is_some_and(|(_, count)| *count >= MAX_REPEATS);
        is_worn_out.then(|| format!("this call gave the same result {MAX_REPEATS} times; use it, or finish"))
    }

    /// Notes a call that named no tool, or did not fit its tool.
    pub(super) fn note_fumble(&mut self, call: &ToolCall, problem: &str) {
        if self.failed.insert(self.identity(call), None).is_some() {
            self.blocks += 1;
        }
        let means = |tool| ToolSpec::new(tool, "", Default::default()).answers_to(&call.name);
        if [WRITE_FILE, EDIT_FILE, DELETE_FILE].into_iter().any(means) {
            self.tried_to_write = true;
            self.setback = Some(Setback::Failure(format!("{} failed: {problem}", call.name)));
        }
    }

    pub(super) fn note_reading(&mut self, vetted: &Vetted, ending: &Ending) {
        self.note(vetted, ending);
        // A write that was turned down for want of a read is right to come again.
        if let (Some(path), Ending::Worked(_)) = (&vetted.file, ending) {
            self.failed.retain(|_, written| written.as_ref() != Some(path));
        }
    }

    pub(super) fn note_action(&mut self, vetted: &Vetted, ending: &Ending, changes: &ChangeSet) {
        let writes = matches!(vetted.access, Access::Write(_) | Access::Delete(_));
        self.tried_to_write |= writes || matches!(&vetted.access, Access::Command(line) if edits_files(line));
        self.changes.extend(changes);
        if !changes.is_empty() {
            self.repeats.clear();
        }
        self.note(vetted, ending);

        let call = format!("{} {}", vetted.call.name, clip::title(&vetted.subject));
        let was_unmade = vetted.file.as_ref().and_then(|path| self.unmade.remove(path)).is_some();
        if let Some(path) = vetted.file.clone().filter(|_| !matches!(ending, Ending::Worked(_))) {
            self.unmade.insert(path, call.clone());
            self.has_fresh_setback = true;
        }
        self.setback = match ending {
            Ending::Worked(_) if self.has_fresh_setback && !was_unmade => self.setback.take(),
            Ending::Worked(_) => None,
            Ending::Failed(output) => self.failure(vetted, &call, output),
            Ending::Refused(_) if writes => Some(Setback::RefusedWrite(call)),
            Ending::Refused(_) => self.setback.take().or(Some(Setback::RefusedCommand(call))),
            Ending::Blocked(_) => self.setback.take(),
        };
    }

    fn failure(&mut self, vetted: &Vetted, call: &str, output: &str) -> Option<Setback> {
        let report = format!("{call} failed: {}", clip::middle(output, MAX_SETBACK_BYTES));
        let Access::Command(line) = &vetted.access else { return Some(Setback::Failure(report)) };
        let identity = self.hasher.hash_one(line);
        if self.changes.is_empty() {
            self.failed_from_the_start.insert(identity);
        }
        let is_search = line.split_whitespace().any(|word| ["grep", "rg"].contains(&word));
        if is_search && output == FOUND_NOTHING {
            return self.setback.take();
        }
        Some(Setback::FailedCommand { report, failed_before: self.failed_from_the_start.contains(&identity) })
    }

    /// After two failed edits of a file in a row, hands over its text and closes `editFile` for it.
    pub(super) fn insist_on_rewrite(
        &mut self,
        vetted: &Vetted,
        ending: &mut Ending,
        workspace: &Workspace,
        room: usize,
    ) {
        let Some(path) = vetted.file.clone() else { return };
        let output = match ending {
            Ending::Worked(_) => {
                self.edit_failures.remove(&path);
                self.must_rewrite.remove(&path);
                return;
            }
            Ending::Failed(output) | Ending::Blocked(output) if vetted.call.name == EDIT_FILE => output,
            _ => return,
        };
        let failures = self.edit_failures.entry(path.clone()).or_default();
        *failures += 1;
        // A rewrite would lose bytes that are not UTF-8.
        let can_rewrite = |text: &String| text.len() <= room.min(MAX_REWRITE_BYTES) && !text.contains('\u{fffd}');
        if *failures == EDIT_FAILURES_BEFORE_REWRITE
            && let Some(text) = workspace.peek(&path).ok().filter(can_rewrite)
        {
            workspace.note_shown(&path, &text);
            let cause = output.lines().next().unwrap_or_default();
            *output = format!(
                "{cause}\nTwo edits in a row failed. Use writeFile to replace the whole file, which is:\n{text}"
            );
            self.failed.retain(|_, written| written.as_ref() != Some(&path));
            self.must_rewrite.insert(path);
        }
    }

    fn note(&mut self, vetted: &Vetted, ending: &Ending) {
        let identity = self.identity(&vetted.call);
        match ending {
            Ending::Worked(output) => {
                if !matches!(vetted.access, Access::Read(_) | Access::Free) {
                    self.failed.clear();
                }
                if vetted.waits() {
                    self.repeats.clear();
                }
                let output = self.hasher.hash_one(output);
                let (last, count) = self.repeats.entry(identity).or_default();
                *count = if *last == output { *count + 1 } else { 1 };
                *last = output;
            }
            Ending::Failed(_) => drop(self.failed.insert(identity, file_of(vetted, WRITE_FILE))),
            Ending::Blocked(_) => self.blocks += 1,
            Ending::Refused(_) => {}
        }
    }

    /// The same for the same tool and arguments, in any order.
    fn identity(&self, call: &ToolCall) -> u64 {
        self.hasher.hash_one((&call.name, &call.arguments))
    }
}

/// Whether a command line has a part whose only purpose is to change files.
fn edits_files(line: &str) -> bool {
    line.split([';', '&', '|', '\n']).any(|command| {
        let words: Vec<_> = command.split_whitespace().collect();
        match words[..] {
            ["sed" | "perl", ..] => {
                words.iter().any(|word| ["-i", "-pi", "--in-place"].iter().any(|flag| word.starts_with(flag)))
            }
            ["patch" | "mv", ..] | ["git", "apply" | "mv", ..] => true,
            _ => false,
        }
    })
}

/// The file that the call writes, if it is a call to `tool`.
fn file_of(vetted: &Vetted, tool: &str) -> Option<PathBuf> {
    vetted.file.clone().filter(|_| vetted.call.name == tool)
}
