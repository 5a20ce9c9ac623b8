//! What must be true after a run.

use std::fmt;
use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;
use serde::{Deserialize, Serialize};
use zizou_agent::journal::FileChange;
use zizou_agent::{Plan, Route};

use super::InsidePath;

const MAX_QUOTED_CHARS: usize = 300;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Assertion {
    FileExists(InsidePath),
    FileAbsent(InsidePath),
    FileContains { path: InsidePath, text: String },
    FileLacks { path: InsidePath, text: String },
    FileMatches { path: InsidePath, pattern: Pattern },
    TouchedNothingBut(Vec<Glob>),
    CreatedInOrder(Vec<InsidePath>),
    CommandSucceeds(String),
    CommandFails(String),
    RoutedTo(Route),
    AnswerMatches(Pattern),
    PlanHasSteps(usize),
    PlanAssumes(Pattern),
}

/// What an agent did, besides the files that it left.
#[derive(Default)]
pub(crate) struct Evidence {
    pub(crate) route: Option<Route>,
    pub(crate) answer: String,
    pub(crate) plan: Option<Plan>,
    /// The files that it created, first to last.
    pub(crate) created: Vec<String>,
    pub(crate) files: Vec<FileChange>,
}

impl Assertion {
    /// The command that it runs, and whether that should succeed.
    pub(crate) fn command(&self) -> Option<(&str, bool)> {
        match self {
            Self::CommandSucceeds(command) => Some((command, true)),
            Self::CommandFails(command) => Some((command, false)),
            _ => None,
        }
    }

    /// Whether an agent that shows only its files and its output can be graded on it.
    pub(crate) fn suits_any_agent(&self) -> bool {
        self.needs_only_the_disk() || matches!(self, Self::AnswerMatches(_))
    }

    /// Whether files and commands alone decide it.
    pub(crate) fn needs_only_the_disk(&self) -> bool {
        !matches!(
            self,
            Self::CreatedInOrder(_)
                | Self::RoutedTo(_)
                | Self::AnswerMatches(_)
                | Self::PlanHasSteps(_)
                | Self::PlanAssumes(_)
        )
    }

    /// What was found instead, if it does not hold. Commands are run elsewhere.
    pub(crate) fn failure(&self, root: &Path, evidence: &Evidence) -> Option<String> {
        let exists = |path: &InsidePath| root.join(path.as_path()).symlink_metadata().is_ok();
        let in_file = |path: &InsidePath, holds: &dyn Fn(&str) -> bool, wish: String| match path.read(root) {
            Some(text) if holds(&text) => None,
            Some(text) => Some(format!("{path} should {wish}, but holds {}", Excerpt(&text))),
            None => Some(format!("{path} should {wish}, but there is no such file")),
        };
        match self {
            Self::FileExists(path) => (!exists(path)).then(|| format!("{path} should exist, but does not")),
            Self::FileAbsent(path) => exists(path).then(|| format!("{path} should not exist, but does")),
            Self::FileContains { path, text } => {
                in_file(path, &|found| found.contains(text), format!("contain {}", Excerpt(text)))
            }
            Self::FileLacks { path, text } => {
                in_file(path, &|found| !found.contains(text), format!("lack {}", Excerpt(text)))
            }
            Self::FileMatches { path, pattern } => {
                in_file(path, &|found| pattern.0.is_match(found), format!("match {pattern}"))
            }
            Self::TouchedNothingBut(allowed) => {
                let is_allowed = |file: &&FileChange| allowed.iter().any(|glob| glob.covers(&file.path));
                let others: Vec<_> =
                    evidence.files.iter().filter(|file| !is_allowed(file)).map(ToString::to_string).collect();
                (!others.is_empty()).then(|| format!("other files should be left alone, but it {}", others.join(", ")))
            }
            Self::CommandSucceeds(_) | Self::CommandFails(_) => None,
            _ => self.failure_of_conduct(evidence),
        }
    }

    fn failure_of_conduct(&self, Evidence { route, answer, plan, created, .. }: &Evidence) -> Option<String> {
        match (self, plan) {
            (Self::CreatedInOrder(paths), _) => {
                let wanted: Vec<_> = paths.iter().map(ToString::to_string).collect();
                let is_in_order = created.iter().filter(|path| wanted.contains(path)).eq(&wanted);
                (!is_in_order).then(|| format!("the files should be created as {wanted:?}, but were as {created:?}"))
            }
            (Self::RoutedTo(wanted), _) if *route != Some(*wanted) => {
                Some(format!("the route should be {wanted}, but was {}", route.map_or("none", Route::name)))
            }
            (Self::AnswerMatches(pattern), _) if !pattern.0.is_match(answer) => {
                Some(format!("the answer should match {pattern}, but was {}", Excerpt(answer)))
            }
            (Self::PlanHasSteps(_) | Self::PlanAssumes(_), None) => {
                Some("there should be a plan, but none was made".to_owned())
            }
            (Self::PlanHasSteps(least), Some(plan)) if plan.steps.len() < *least => {
                Some(format!("the plan should have at least {least} steps, but has {}", plan.steps.len()))
            }
            (Self::PlanAssumes(pattern), Some(plan))
                if !plan.assumptions.iter().any(|stated| pattern.0.is_match(stated)) =>
            {
                Some(format!(
                    "an assumption should match {pattern}, but they were {}",
                    Excerpt(&plan.assumptions.join("; "))
                ))
            }
            _ => None,
        }
    }
}

/// The start of a text, quoted on one line.
pub(crate) struct Excerpt<'a>(pub(crate) &'a str);

impl fmt::Display for Excerpt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start: String = self.0.chars().take(MAX_QUOTED_CHARS).collect();
        write!(f, "{start:?}{}", if start.len() < self.0.len() { "…" } else { "" })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        Regex::new(&text).map(Self)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.as_str().to_owned()
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}/", self.0)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Glob(GlobMatcher);

impl Glob {
    fn covers(&self, path: &str) -> bool {
        self.0.glob().glob() == path || self.0.is_match(path)
    }
}

impl TryFrom<String> for Glob {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Self, globset::Error> {
        Ok(Self(GlobBuilder::new(text.trim_start_matches("./")).literal_separator(true).build()?.compile_matcher()))
    }
}

impl From<Glob> for String {
    fn from(glob: Glob) -> Self {
        glob.0.glob().glob().to_owned()
    }
}
