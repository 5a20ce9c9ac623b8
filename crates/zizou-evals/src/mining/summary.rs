//! What mining has come to, and why commits were dropped.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;

const FORMAT: u32 = 1;
pub(super) const TERSE_TAG: &str = "terse";
const EXAMPLE_LINES: usize = 8;

/// Why a commit did not become a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "their `Display` says it")]
pub enum Dropped {
    Merge,
    NoParent,
    NotSourceAndTests,
    Submodule,
    TooLarge,
    NoDescription,
    PassedBefore,
    FailedAfter,
    Flaky,
    TimedOut,
    Deleted,
    SetUpFailed,
}

impl fmt::Display for Dropped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Merge => "a merge into a side branch",
            Self::NoParent => "has no parent here",
            Self::NotSourceAndTests => "did not change source and tests together",
            Self::Submodule => "moved a submodule",
            Self::TooLarge => "too large for one prompt",
            Self::NoDescription => "its message asks for nothing, or gives the fix away; --model drafts a prompt",
            Self::PassedBefore => "its tests passed before the change",
            Self::FailedAfter => "its tests failed after the change",
            Self::Flaky => "its tests gave different results",
            Self::TimedOut => "its tests ran out of time",
            Self::Deleted => "its task was deleted; use another folder to start afresh",
            Self::SetUpFailed => "the set-up step failed",
        })
    }
}

/// What mining has come to so far.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Mined {
    /// Where the tasks are.
    pub folder: PathBuf,
    /// How many there are.
    pub kept: usize,
    /// Their ids.
    pub tasks: Vec<String>,
    /// How many of them had only one line to say what to do. They are tagged `terse`.
    pub terse: usize,
    /// How many commits were dropped for each reason.
    pub dropped: BTreeMap<Dropped, usize>,
    /// For each reason, one such commit, and under it what its tests printed.
    pub examples: BTreeMap<Dropped, String>,
    /// The commit whose tests began last.
    pub testing: Option<String>,
    /// The output of the first commit whose tests failed after the change.
    pub first_failure: Option<String>,
    /// The command that runs the tests at HEAD.
    pub test_command: String,
    /// The first test that fails at HEAD, if others pass there.
    pub failure_at_head: Option<String>,
    /// The output of a test run that cannot work at HEAD. Nothing is mined then.
    pub problem: Option<String>,
    pub(super) is_shallow: bool,
    /// Whether it stopped because the tests no longer run so far back.
    pub(super) gave_up: bool,
}

impl Mined {
    pub(super) fn keep(&mut self, id: &str, is_terse: bool) {
        self.kept += 1;
        self.terse += usize::from(is_terse);
        self.tasks.push(id.to_owned());
    }

    pub(super) fn drop_commit(&mut self, reason: Dropped, title: &str, output: &str) {
        *self.dropped.entry(reason).or_default() += 1;
        self.examples.entry(reason).or_insert_with(|| format!("{title}\n{output}").trim_end().to_owned());
        if reason == Dropped::FailedAfter {
            self.first_failure.get_or_insert_with(|| output.to_owned());
        }
    }

    /// The result as one line of JSON.
    pub fn to_json(&self) -> String {
        let describe =
            |(reason, count)| json!({"reason": reason, "count": count, "example": self.examples.get(reason)});
        let object = json!({
            "format": FORMAT,
            "folder": self.folder.to_string_lossy(),
            "test_command": self.test_command,
            "problem": self.problem,
            "failure_at_head": self.failure_at_head,
            "kept": self.kept,
            "terse": self.terse,
            "tasks": self.tasks,
            "dropped": self.dropped.iter().map(describe).collect::<Vec<_>>(),
        });
        object.to_string()
    }
}

impl fmt::Display for Mined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(problem) = &self.problem {
            let fix = "Install the project's dependencies, or give --setup, --test-command or a longer --timeout.";
            return write!(f, "`{}` does not work at HEAD:\n{problem}\n{fix}", self.test_command);
        }
        write!(f, "kept {} in {}", self.kept, self.folder.display())?;
        if self.terse > 0 {
            let advice = "one line says what to do, so edit those prompts";
            write!(f, "\n{:>6} of them tagged `{TERSE_TAG}`: {advice}", self.terse)?;
        }
        for (reason, count) in &self.dropped {
            write!(f, "\n{count:>6} dropped: {reason}")?;
            let example: Vec<_> = self.examples.get(reason).into_iter().flat_map(|text| text.lines()).collect();
            let Some((title, output)) = example.split_first() else { continue };
            write!(f, "\n       such as {title}")?;
            for line in &output[output.len().saturating_sub(EXAMPLE_LINES)..] {
                write!(f, "\n       | {line}")?;
            }
        }
        if self.gave_up {
            f.write_str(
                "\nIt stopped where the tests no longer run. --setup can install each commit's own dependencies.",
            )?;
        } else if self.is_shallow && self.dropped.contains_key(&Dropped::NoParent) {
            f.write_str("\nThis is a shallow clone; `git fetch --unshallow` brings the rest of its history.")?;
        }
        Ok(())
    }
}
