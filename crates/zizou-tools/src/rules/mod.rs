//! Rules name files, commands, hosts and tools. The list that a rule is in says whether they are allowed, asked about
//! or denied.

mod hosts;
mod paths;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use globset::{GlobBuilder, GlobMatcher};
pub(crate) use hosts::{Host, HostPattern, is_private_address};
pub(crate) use paths::{Anchors, PathRules};
use serde::{Deserialize, Serialize};

use crate::is_secret;

const FORMS: &str = "write file(GLOB), read(GLOB), write(GLOB), run(WORDS), matching(PATTERN), command(LINE), \
    unconfined(WORDS), web(HOST), mcp(SERVER) or tool(NAME)";

/// Names what is to be allowed, asked about or denied. It is written as one of:
///
/// | rule | covers |
/// |---|---|
/// | `file(src/**)` | reading, writing and deleting the files that match |
/// | `read(~/notes/**)` | reading them |
/// | `write(*.lock)` | writing and deleting them |
/// | `run(cargo test)` | commands that begin with these whole words |
/// | `matching(git * --dry-run)` | commands that match, where `*` stands for any text |
/// | `command(make && ./a.out)` | exactly this command line |
/// | `unconfined(docker build)` | as `run`, and outside the sandbox |
/// | `web(example.com)`, `web(*.example.com)` | that host, or the hosts below that domain |
/// | `mcp(files)` | every tool of that MCP server |
/// | `tool(deploy)` | the tool of that name |
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule(pub(crate) Scope);

#[derive(Clone, Debug)]
pub(crate) enum Scope {
    /// With no use named, it is about both.
    Files(GlobMatcher, Option<FileUse>),
    Prefix(Vec<String>),
    Matching(String),
    Command(String),
    Unconfined(Vec<String>),
    Web(HostPattern),
    Server(String),
    Tool(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileUse {
    Read,
    Write,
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
    pub(crate) fn file(name: &Path) -> Option<Self> {
        // The root folder's name would read as everything below it.
        name.file_name()?;
        let pattern = globset::escape(name.to_str()?);
        // A leading tilde would read as the home folder.
        let pattern = pattern.strip_prefix("~/").map_or(pattern.clone(), |rest| format!("[~]/{rest}"));
        format!("file({pattern})").parse().ok()
    }

    /// Whether, as a grant, it covers this use of a file.
    ///
    /// `name` is relative inside the workspace and absolute outside, and so must the pattern be.
    /// A wildcard alone never covers a private file.
    pub(crate) fn grants_file(&self, name: &Path, wanted: FileUse, is_private: bool, home: Option<&Path>) -> bool {
        let Scope::Files(matcher, named_use) = &self.0 else { return false };
        let pattern = Path::new(matcher.glob().glob());
        let matches = match pattern.starts_with("~") {
            true => home
                .and_then(|home| name.strip_prefix(home).ok())
                .is_some_and(|rest| matcher.is_match(Path::new("~").join(rest))),
            false => pattern.is_absolute() == name.is_absolute() && matcher.is_match(name),
        };
        let names_it = || is_secret(pattern) || pattern.file_name() == name.file_name();
        matches && named_use.is_none_or(|named| named == wanted) && (!is_private || names_it())
    }

    pub(crate) fn hosts(&self) -> Option<&HostPattern> {
        if let Scope::Web(pattern) = &self.0 { Some(pattern) } else { None }
    }
}

fn files(pattern: &str, named_use: Option<FileUse>) -> Result<Scope, String> {
    let below = if pattern.ends_with('/') { "**" } else { "" };
    let matcher = glob(&format!("{}{below}", pattern.trim_start_matches("./")), false);
    Ok(Scope::Files(matcher.map_err(|error| error.kind().to_string())?, named_use))
}

fn glob(pattern: &str, ignores_case: bool) -> Result<GlobMatcher, globset::Error> {
    let mut builder = GlobBuilder::new(pattern);
    builder.literal_separator(true).backslash_escape(false).case_insensitive(ignores_case);
    Ok(builder.build()?.compile_matcher())
}

fn words(text: &str) -> Result<Vec<String>, String> {
    shlex::split(text).filter(|words| !words.is_empty()).ok_or_else(|| "its words or quotes are incomplete".to_owned())
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(given: &str) -> Result<Self, RuleError> {
        let parts = given.trim().strip_suffix(')').and_then(|open| open.split_once('('));
        let (kind, inner) = parts.filter(|(_, inner)| !inner.trim().is_empty()).unwrap_or_default();
        let scope = match kind.trim().to_lowercase().as_str() {
            "file" => files(inner, None),
            "read" => files(inner, Some(FileUse::Read)),
            "write" => files(inner, Some(FileUse::Write)),
            "run" => words(inner).map(Scope::Prefix),
            "matching" => Ok(Scope::Matching(inner.trim().to_owned())),
            "command" => Ok(Scope::Command(inner.to_owned())),
            "unconfined" => words(inner).map(Scope::Unconfined),
            "web" => inner.parse().map(Scope::Web),
            "mcp" => Ok(Scope::Server(inner.trim().to_owned())),
            "tool" => Ok(Scope::Tool(inner.trim().to_owned())),
            _ => Err(FORMS.to_owned()),
        };
        scope.map(Self).map_err(|problem| RuleError { given: given.to_owned(), problem })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |words: &[String]| shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        match &self.0 {
            Scope::Files(matcher, None) => write!(f, "file({})", matcher.glob()),
            Scope::Files(matcher, Some(FileUse::Read)) => write!(f, "read({})", matcher.glob()),
            Scope::Files(matcher, Some(FileUse::Write)) => write!(f, "write({})", matcher.glob()),
            Scope::Prefix(words) => write!(f, "run({})", quoted(words)),
            Scope::Matching(pattern) => write!(f, "matching({pattern})"),
            Scope::Command(line) => write!(f, "command({line})"),
            Scope::Unconfined(words) => write!(f, "unconfined({})", quoted(words)),
            Scope::Web(pattern) => write!(f, "web({pattern})"),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_reads_back() {
        for text in [
            "file(src/**)",
            "read(~/notes/*)",
            "write(*.lock)",
            "run(git commit 'a b')",
            "matching(git * -n)",
            "command(a && (b))",
            "unconfined(docker build)",
            "web(*.example.com)",
            "web([::1])",
            "mcp(files)",
        ] {
            assert_eq!(text.parse::<Rule>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn a_bad_rule_says_how_to_write_it() {
        for (text, fix) in
            [("cargo test", "run(WORDS)"), ("run( )", "run(WORDS)"), ("web(https://example.com/a)", "the host alone")]
        {
            assert!(text.parse::<Rule>().unwrap_err().to_string().contains(fix), "{text}");
        }
    }
}
