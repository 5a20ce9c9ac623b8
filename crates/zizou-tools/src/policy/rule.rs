//! One standing permission.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Serialize};

use crate::is_secret;

/// A permission, written as one of:
///
/// | rule | covers |
/// |---|---|
/// | `file(src/**)` | reading, writing and deleting the files that match |
/// | `run(cargo test)` | commands that begin with these whole words |
/// | `command(make && ./a.out)` | exactly this command line |
/// | `mcp(files)` | every tool of that MCP server |
/// | `tool(deploy)` | the tool of that name |
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule(pub(super) Scope);

#[derive(Clone, Debug)]
pub(super) enum Scope {
    Files(GlobMatcher),
    Prefix(Vec<String>),
    Command(String),
    Server(String),
    Tool(String),
}

/// Text that is not a [`Rule`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{given}` is not a rule: {problem}")]
pub struct RuleError {
    given: String,
    problem: String,
}

impl Rule {
    /// The rule for exactly this file.
    pub(super) fn file(name: &Path) -> Option<Self> {
        // The root folder's name would read as everything below it.
        name.file_name()?;
        format!("file({})", globset::escape(name.to_str()?)).parse().ok()
    }

    /// `name` is relative inside the workspace and absolute outside, and so must the pattern be.
    /// A wildcard alone never covers a private file.
    pub(super) fn covers_file(&self, name: &Path, is_private: bool) -> bool {
        let Scope::Files(matcher) = &self.0 else { return false };
        let pattern = Path::new(matcher.glob().glob());
        let names_it = || is_secret(pattern) || pattern.file_name() == name.file_name();
        pattern.is_absolute() == name.is_absolute() && matcher.is_match(name) && (!is_private || names_it())
    }
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(given: &str) -> Result<Self, RuleError> {
        let error = |problem: &dyn fmt::Display| RuleError { given: given.to_owned(), problem: problem.to_string() };
        let forms = "write file(GLOB), run(WORDS), command(LINE), mcp(SERVER) or tool(NAME)";
        let parts = given.trim().strip_suffix(')').and_then(|open| open.split_once('('));
        let (kind, inner) = parts.filter(|(_, inner)| !inner.trim().is_empty()).ok_or_else(|| error(&forms))?;
        Ok(Self(match kind.trim().to_lowercase().as_str() {
            "file" => {
                let below = if inner.ends_with('/') { "**" } else { "" };
                let pattern = format!("{}{below}", inner.trim_start_matches("./"));
                let glob = GlobBuilder::new(&pattern).literal_separator(true).backslash_escape(false).build();
                Scope::Files(glob.map_err(|problem| error(problem.kind()))?.compile_matcher())
            }
            "run" => {
                let words = shlex::split(inner).filter(|words| !words.is_empty());
                Scope::Prefix(words.ok_or_else(|| error(&"its words or quotes are incomplete"))?)
            }
            "command" => Scope::Command(inner.to_owned()),
            "mcp" => Scope::Server(inner.trim().to_owned()),
            "tool" => Scope::Tool(inner.trim().to_owned()),
            _ => return Err(error(&forms)),
        }))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Scope::Files(matcher) => write!(f, "file({})", matcher.glob()),
            Scope::Prefix(words) => {
                write!(f, "run({})", shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default())
            }
            Scope::Command(line) => write!(f, "command({line})"),
            Scope::Server(name) => write!(f, "mcp({name})"),
            Scope::Tool(name) => write!(f, "tool({name})"),
        }
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl TryFrom<String> for Rule {
    type Error = RuleError;

    fn try_from(text: String) -> Result<Self, RuleError> {
        text.parse()
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}
