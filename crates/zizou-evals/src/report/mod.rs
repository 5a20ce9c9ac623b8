//! What a suite found.

mod against;
mod html;
mod markdown;
mod merge;
mod plot;
mod summary;
mod text;
mod tuning;

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

pub use against::{Drift, ModelDrift, Trend};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
pub use summary::{Comparison, Row};
pub use tuning::{Choice, Tuning};
use zizou_agent::ledger::Cost;
use zizou_agent::providers::{ModelName, named};

use crate::error::{At, EvalError};

const FORMAT: u32 = 1;

/// Every run of a suite, and the figures that follow from them. It displays as a table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    format: u32,
    /// The project's commit, if it has one.
    pub commit: Option<String>,
    /// When the suite ended.
    pub created: Timestamp,
    /// Whether runs are missing, because it was interrupted or reached its cap.
    pub partial: bool,
    /// What was picked, if it was not the whole suite.
    pub scope: Option<String>,
    /// The share of the runs that this is.
    pub shard: Option<Shard>,
    /// How often each task was to run.
    pub repeat: u32,
    /// Each task's id, with a digest of what it asks and grades.
    pub tasks: BTreeMap<String, String>,
    /// Whether all the tasks ship with Zizou.
    #[serde(rename = "built_in")]
    pub is_built_in: bool,
    /// The tasks that were left out, with the reason.
    pub skipped: BTreeMap<String, String>,
    /// The project's files that changed while the suite ran. There should be none.
    pub project_changes: Vec<String>,
    /// The reasoning level and context budget that each model was measured at.
    #[serde(default)]
    pub setups: BTreeMap<String, String>,
    /// What each model was asked for as, such as `groq:fast`, which also sets its reasoning level.
    #[serde(default)]
    pub(crate) asked_as: BTreeMap<String, ModelName>,
    /// For each contestant that lacks a part of the set-up, the one that has it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub baselines: BTreeMap<String, String>,
    /// The figures of each model, the best first.
    pub models: Vec<Row>,
    /// Each other model against the best.
    pub comparisons: Vec<Comparison>,
    /// The tasks that every model was graded on, and that no run passed. Such a task may be unfair.
    #[serde(default)]
    pub failed_by_all: Vec<String>,
    /// The ladders of these models, if it was made by tuning.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tuning: Option<Tuning>,
    /// The runs, by repeat, task and model.
    pub runs: Vec<Run>,
}

/// One model on one task, once.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    /// The task's id.
    pub task: String,
    /// The model's name.
    pub model: String,
    /// Which repeat it was, from 1.
    pub repeat: u32,
    /// Whether every assertion held, within the budget.
    pub passed: bool,
    /// Whether Zizou's own verification accepted the work, if that could be seen.
    #[serde(default)]
    pub accepted: Option<bool>,
    /// If a ladder would have handed the task to its next rung: what had been spent by then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_to_handover: Option<Cost>,
    /// With a ladder or several tries: how many attempts failed verification.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_attempts: Option<usize>,
    /// With the user's set-up: what the session had to say, such as that a server did not start.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
    /// Whether it was lost to the provider or the cap, and so not graded.
    pub lost: bool,
    /// Why it did not pass.
    pub category: Option<Category>,
    /// What was found instead of what was asserted.
    pub failed_checks: Vec<String>,
    /// Where a failure's workspace is kept, from the project's root.
    pub workspace: Option<PathBuf>,
    /// Where its journal is.
    pub journal: Option<PathBuf>,
    /// What a failure changed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diff: String,
    /// Its tool calls, if they could be seen.
    pub tool_calls: Option<u64>,
    /// Those among them that were rescued from text.
    pub fallbacks: Option<u64>,
    /// Its tokens, in and out.
    pub tokens: Option<u64>,
    /// What it cost.
    pub cost: Cost,
    /// How long the agent took.
    pub seconds: f64,
}

/// Why a run did not pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Category {
    /// An assertion did not hold.
    Assertion,
    /// It went over its calls or time.
    Budget,
    /// The agent or the provider failed.
    Exception,
    /// The provider's rate limit outlasted the retries.
    RateLimit,
}
named!(Category { Assertion => "assertion", Budget => "budget", Exception => "exception", RateLimit => "rate-limit" });

/// One of several equal shares of a suite's runs, written as `2/5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    number: u16,
    of: u16,
}

impl Shard {
    pub(crate) fn has(self, position: usize) -> bool {
        position % usize::from(self.of) + 1 == usize::from(self.number)
    }
}

impl FromStr for Shard {
    type Err = EvalError;

    fn from_str(text: &str) -> Result<Self, EvalError> {
        let parse = || {
            let (number, of) = text.split_once('/')?;
            Some(Self { number: number.trim().parse().ok()?, of: of.trim().parse().ok()? })
        };
        let shard = parse().filter(|shard| (1..=shard.of).contains(&shard.number));
        shard.ok_or_else(|| {
            EvalError::Unfit(format!("`{text}` is not a shard; write I/N with I from 1 to N, such as 2/5"))
        })
    }
}

impl TryFrom<String> for Shard {
    type Error = EvalError;

    fn try_from(text: String) -> Result<Self, EvalError> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.of)
    }
}

impl Run {
    pub(crate) fn new(task: &str, model: &str, repeat: u32) -> Self {
        Self {
            task: task.to_owned(),
            model: model.to_owned(),
            repeat,
            passed: false,
            accepted: None,
            cost_to_handover: None,
            failed_attempts: None,
            notices: Vec::new(),
            lost: false,
            category: None,
            failed_checks: Vec::new(),
            workspace: None,
            journal: None,
            diff: String::new(),
            tool_calls: None,
            fallbacks: None,
            tokens: None,
            cost: Cost::FREE,
            seconds: 0.0,
        }
    }

    pub(crate) fn identity(&self) -> (&str, &str, u32) {
        (&self.task, &self.model, self.repeat)
    }
}

pub(crate) fn total_cost<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Cost {
    runs.into_iter().map(|run| run.cost).reduce(Cost::plus).unwrap_or(Cost::FREE)
}

#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

impl Report {
    /// A report on these models, with no tasks or runs yet.
    pub(crate) fn new<'a>(models: impl IntoIterator<Item = &'a str>, repeat: u32) -> Self {
        Self {
            format: FORMAT,
            commit: None,
            created: Timestamp::now(),
            partial: false,
            scope: None,
            shard: None,
            repeat,
            is_built_in: false,
            tasks: BTreeMap::new(),
            skipped: BTreeMap::new(),
            project_changes: Vec::new(),
            models: models.into_iter().map(|model| Row::of(model, &[], repeat)).collect(),
            setups: BTreeMap::new(),
            asked_as: BTreeMap::new(),
            baselines: BTreeMap::new(),
            tuning: None,
            comparisons: Vec::new(),
            failed_by_all: Vec::new(),
            runs: Vec::new(),
        }
    }

    /// Reads a report's JSON file.
    pub fn read(path: &Path) -> Result<Self, EvalError> {
        let text = fs::read(path).at(path)?;
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let damaged = |problem: serde_json::Error| EvalError::DamagedReport {
            path: path.to_owned(),
            problem: problem.to_string(),
        };
        match serde_json::from_slice(text).map_err(damaged)? {
            Versioned { format } if format > FORMAT => Err(EvalError::Newer { path: path.to_owned(), format }),
            _ => serde_json::from_slice(text).map_err(damaged),
        }
    }

    /// The report as one line of JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    fn failures(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(|run| !run.passed)
    }
}
