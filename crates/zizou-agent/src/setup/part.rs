//! One part of a set-up, whichever agent it was written for.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use zizou_providers::named;
use zizou_tools::{McpServer, Rule};

use super::hooks::Script;
use super::pages::Page;
use super::rules::{Effect, Target};
use super::trust::Consent;
use crate::subagent::Subagent;

/// An instruction file, a skill, a command, a subagent, a hook, an MCP server or a permission rule.
#[derive(Clone)]
#[non_exhaustive]
pub struct Part {
    /// What it is.
    pub kind: Kind,
    /// What it is called. An instruction file is called by its path.
    pub name: String,
    /// The file or folder that it came from, relative to the workspace or to `~` where it can be.
    pub source: String,
    /// Whether it is in use.
    pub state: State,
    /// Why it is not in use, or what of it is not.
    pub remarks: Vec<String>,
    pub(super) body: Body,
    /// What the user must trust before it is used.
    pub(super) consent: Option<Consent>,
}

/// What a [`Part`] is. The first three are Zizou's own, and appear only in the bill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Kind {
    /// The system prompt.
    System,
    /// The built-in tools.
    Tools,
    /// The repo map.
    Map,
    /// A file such as `AGENTS.md`.
    Instructions,
    /// Text that the model loads when it wants it.
    Skill,
    /// A prompt that the user sends as `/NAME`.
    Command,
    /// A subagent.
    Agent,
    /// A script that runs at some point of a session.
    Hook,
    /// An MCP server.
    Mcp,
    /// A permission rule.
    Rule,
}
named!(Kind {
    System => "system", Tools => "tools", Map => "map", Instructions => "instructions", Skill => "skill",
    Command => "command", Agent => "agent", Hook => "hook", Mcp => "mcp", Rule => "rule",
});

/// Whether a [`Part`] is in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// It is.
    Active,
    /// It would run or allow something, and waits for the user's trust.
    Untrusted,
    /// Zizou has nothing like it, or another part has its name.
    Unsupported,
    /// Its file has a fault.
    Broken,
}
named!(State { Active => "active", Untrusted => "untrusted", Unsupported => "unsupported", Broken => "broken" });

/// What a part gives a session.
#[derive(Clone)]
pub(super) enum Body {
    Nothing,
    Instructions {
        path: PathBuf,
        text: String,
    },
    Page(Arc<Page>),
    /// `skills` are the names of those that it starts with.
    Subagent {
        subagent: Arc<Subagent>,
        skills: Vec<String>,
    },
    Script(Arc<Script>),
    /// `address` is its command or URL.
    Server {
        server: Arc<McpServer>,
        address: String,
    },
    Rule {
        effect: Effect,
        target: Target,
    },
    /// What is allowed for the turn in which the page in this file is used.
    LentRules {
        page: PathBuf,
        rules: Vec<Rule>,
    },
}

impl Part {
    pub(super) fn new(kind: Kind, name: impl Into<String>, source: String, body: Body) -> Self {
        Self { kind, name: name.into(), source, state: State::Active, remarks: Vec::new(), body, consent: None }
    }

    /// A part of Zizou itself.
    pub(crate) fn built_in(kind: Kind, name: &str) -> Self {
        Self::new(kind, name, "Zizou".to_owned(), Body::Nothing)
    }

    /// A part that is not used, for this reason.
    pub(super) fn unused(kind: Kind, name: impl Into<String>, source: String, state: State, reason: String) -> Self {
        Self { state, remarks: vec![reason], ..Self::new(kind, name, source, Body::Nothing) }
    }

    /// A name that is the same in every session, such as `skill:ship` or `instructions:AGENTS.md`.
    pub fn id(&self) -> String {
        self.kind.id(&self.name)
    }

    pub(crate) fn why_unused(&self) -> String {
        match self.state {
            State::Untrusted => "it is a likely secret, or lies outside the project".to_owned(),
            _ => self.remarks.join("; "),
        }
    }

    /// The real path and the text, if it is an instruction file that is in use.
    pub(crate) fn instructions(&self) -> Option<(&PathBuf, &str)> {
        match &self.body {
            Body::Instructions { path, text } if self.state == State::Active => Some((path, text)),
            _ => None,
        }
    }

    /// What no two active parts may share.
    pub(super) fn key(&self) -> Option<String> {
        match &self.body {
            Body::Page(_) => Some(format!("/{}", self.name)),
            Body::Subagent { .. } | Body::Server { .. } => Some(self.id().to_lowercase()),
            Body::Script(script) => Some(format!("{} {}", self.name, script.identity())),
            _ => None,
        }
    }
}

impl Kind {
    /// The id of the part of this kind that has this name.
    pub(crate) fn id(self, name: &str) -> String {
        format!("{self}:{name}")
    }
}

impl Body {
    /// Whether two parts with one key would do the same.
    pub(super) fn is_copy_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Page(one), Self::Page(other)) => one.body == other.body,
            (Self::Subagent { subagent: one, .. }, Self::Subagent { subagent: other, .. }) => {
                one.prompt == other.prompt
            }
            (Self::Server { address: one, .. }, Self::Server { address: other, .. }) => one == other,
            (Self::Script(_), Self::Script(_)) => true,
            _ => false,
        }
    }
}

impl fmt::Debug for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Part");
        fields.field("id", &self.id()).field("state", &self.state).field("remarks", &self.remarks);
        fields.finish_non_exhaustive()
    }
}
