//! One task, as its TOML file has it.

mod assertion;
mod inside;
mod named_tests;

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use assertion::{Assertion, Evidence};
pub(crate) use inside::InsidePath;
use jiff::civil::Date;
pub(crate) use named_tests::NamedTests;
use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, Item};
use zizou_agent::providers::parse_toml;
use zizou_agent::{Mode, Plan, Route};

use crate::error::{At, EvalError};

/// Format 2 added `check`, `setup`, `[tests]` and more of `[source]`. A file in format 1 reads as it stands.
const FORMAT: u32 = 2;
const MAX_FILE_BYTES: u64 = 16 << 20;

/// A prompt, the files that it starts from, and what must be true afterwards.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    #[serde(default)]
    format: u32,
    pub(crate) id: Id,
    #[serde(default)]
    pub(crate) intent: String,
    pub(crate) prompt: String,
    #[serde(default)]
    pub(crate) mode: Mode,
    /// `false` stops the run at the plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) confirm_plan: Option<bool>,
    /// What the agent's own verification runs, as it would the user's `check`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) check: Option<String>,
    /// Installs or builds what the task needs, before the agent starts and again before grading.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) setup: Option<String>,
    #[serde(default)]
    pub(crate) tags: Vec<String>,
    #[serde(default)]
    pub(crate) requires: Vec<String>,
    #[serde(default)]
    pub(crate) budget: Budget,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) assertions: Vec<Assertion>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) source: Option<Source>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tests: Option<NamedTests>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) fixture: BTreeMap<InsidePath, String>,
    /// Written over the agent's work before any command is run.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) hidden: BTreeMap<InsidePath, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) solution: BTreeMap<InsidePath, Solved>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reference: Option<Reference>,
}

/// A task's id, which is safe as a file name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Id(String);

impl TryFrom<String> for Id {
    type Error = &'static str;

    fn try_from(id: String) -> Result<Self, Self::Error> {
        let is_plain = id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let is_fit = is_plain && id.starts_with(char::is_alphanumeric) && id.len() <= 100;
        is_fit
            .then_some(Self(id))
            .ok_or("an id is up to 100 letters, digits, `-`, `_` and `.`, and begins with a letter or digit")
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Budget {
    pub(crate) max_tool_calls: u32,
    pub(crate) max_seconds: NonZeroU32,
}

impl Budget {
    /// For work in a real repository.
    pub(crate) const LARGE: Self = Self { max_tool_calls: 100, max_seconds: NonZeroU32::new(1_800).unwrap() };

    /// The budget for so many attempts.
    pub(crate) fn times(self, attempts: usize) -> Self {
        let factor = u32::try_from(attempts).ok().and_then(NonZeroU32::new).unwrap_or(NonZeroU32::MIN);
        Self {
            max_tool_calls: self.max_tool_calls.saturating_mul(factor.get()),
            max_seconds: self.max_seconds.saturating_mul(factor),
        }
    }

    pub(crate) fn time(self) -> Duration {
        Duration::from_secs(self.max_seconds.get().into())
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self { max_tool_calls: 40, max_seconds: const { NonZeroU32::new(600).unwrap() } }
    }
}

/// The commits that a mined task stands on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Source {
    /// Where they are, if not in the project that the suite runs in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) repository: Option<PathBuf>,
    /// The tree that the agent starts from.
    pub(crate) base: String,
    /// The tree that has the solution and the tests.
    pub(crate) fix: String,
    /// The day on which the fix was committed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) date: Option<Date>,
    /// How many source files the fix changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) files: Option<usize>,
    /// How many lines it added to them or removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) lines: Option<usize>,
    /// Ignored files and folders of the project that the tests need.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) generated: Vec<InsidePath>,
    /// The model that drafted the prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) prompt_by: Option<String>,
}

/// A file in a solution: its text, or `false` for one that is deleted.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "toml::Value", into = "toml::Value")]
pub(crate) enum Solved {
    Text(String),
    Deleted,
}

impl TryFrom<toml::Value> for Solved {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        match value {
            toml::Value::String(text) => Ok(Self::Text(text)),
            toml::Value::Boolean(false) => Ok(Self::Deleted),
            _ => Err("expected the file's text, or false to delete it"),
        }
    }
}

impl From<Solved> for toml::Value {
    fn from(solved: Solved) -> Self {
        match solved {
            Solved::Text(text) => text.into(),
            Solved::Deleted => false.into(),
        }
    }
}

/// What a solution says, besides the files that it writes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Reference {
    pub(crate) route: Option<Route>,
    pub(crate) answer: String,
    pub(crate) plan: Option<Plan>,
}

#[derive(Deserialize)]
struct Versioned {
    #[serde(default)]
    format: u32,
}

impl Task {
    /// A task with nothing in it yet. Its id is `name`, with `-` for whatever an id cannot hold.
    pub(crate) fn named(name: &str) -> Self {
        let name = name.to_lowercase();
        let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let id = format!("{:.60}", words.join("-")).trim_end_matches('-').to_owned();
        Self { format: FORMAT, id: Id(if id.is_empty() { "task".to_owned() } else { id }), ..Self::default() }
    }

    /// Unique in its suite.
    pub fn id(&self) -> &str {
        &self.id.0
    }

    /// What it protects, in a line.
    pub fn intent(&self) -> &str {
        &self.intent
    }

    /// The groups that it is in.
    pub fn tags(&self) -> &[String] {
        &self.tags
    }

    /// Reads a task's file.
    pub fn read(path: &Path) -> Result<Self, EvalError> {
        if !fs::metadata(path).is_ok_and(|found| found.is_file() && found.len() <= MAX_FILE_BYTES) {
            return Err(EvalError::Unfit(format!("{} must be a regular file of at most 16 MB", path.display())));
        }
        Self::parse(path, &fs::read_to_string(path).at(path)?)
    }

    pub(crate) fn parse(path: &Path, text: &str) -> Result<Self, EvalError> {
        // Otherwise the fixtures of a file saved on Windows would not be those of the original.
        let text = text.replace("\r\n", "\n");
        if let Versioned { format } = parse_toml(path, &text)?
            && format > FORMAT
        {
            return Err(EvalError::Newer { path: path.to_owned(), format });
        }
        let task: Self = parse_toml(path, &text)?;
        let is_graded =
            !task.assertions.is_empty() || task.tests.as_ref().is_some_and(|tests| !tests.mended.is_empty());
        if task.prompt.trim().is_empty() || !is_graded {
            return Err(EvalError::InvalidTask(format!(
                "{}: a task needs a `prompt` and at least one of `assertions`, or a `mended` test under [tests]",
                path.display()
            )));
        }
        Ok(task)
    }

    pub(crate) fn path_in(&self, folder: &Path) -> PathBuf {
        folder.join(format!("{}.toml", self.id()))
    }

    /// Writes the task into `folder`, and returns its path. A file that is there may have been edited, so it stays.
    pub(crate) fn write_if_absent(&self, folder: &Path) -> Result<PathBuf, EvalError> {
        let path = self.path_in(folder);
        if path.exists() {
            return Ok(path);
        }
        let text = self.to_toml().map_err(std::io::Error::other).at(&path)?;
        fs::create_dir_all(folder).and_then(|()| fs::write(&path, text)).at(&path)?;
        Ok(path)
    }

    /// Laid out as people write a task, with a line for each assertion, since they will edit it.
    fn to_toml(&self) -> Result<String, Box<dyn std::error::Error + Send + Sync>> {
        let mut document: DocumentMut = toml::to_string_pretty(self)?.parse()?;
        document["budget"].make_value();
        if !self.assertions.is_empty() {
            document["assertions"].make_value();
        }
        if let Some(assertions) = document.as_table_mut().get_mut("assertions").and_then(Item::as_array_mut) {
            for assertion in assertions.iter_mut() {
                assertion.decor_mut().set_prefix("\n  ");
            }
            assertions.set_trailing_comma(true);
            assertions.set_trailing("\n");
        }
        document.fmt();
        Ok(document.to_string())
    }

    /// Changes whenever what is asked or graded does.
    pub(crate) fn digest(&self) -> String {
        let commits = self.source.as_ref().map(|source| (&source.base, &source.fix));
        let graded = (
            &self.prompt,
            self.mode,
            self.confirm_plan,
            self.budget,
            &self.assertions,
            commits,
            &self.fixture,
            &self.hidden,
        );
        let mut bytes = serde_json::to_vec(&graded).unwrap_or_default();
        // A task in format 1 keeps the digest that saved reports know it by.
        if self.check.is_some() || self.setup.is_some() || self.tests.is_some() {
            bytes.extend(serde_json::to_vec(&(&self.check, &self.setup, &self.tests)).unwrap_or_default());
        }
        blake3::hash(&bytes).to_hex()[..12].to_owned()
    }
}
