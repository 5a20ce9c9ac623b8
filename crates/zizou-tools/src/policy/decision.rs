//! What the policy answers.

use std::fmt;

use crate::{Access, Confinement, Rule, Trust};

/// What a [`Policy`](crate::Policy) says of a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// It may run.
    Allow(Trust),
    /// Nobody can approve it, for this reason.
    Deny(String),
    /// A person must say.
    Ask(Offer),
}

impl Decision {
    pub(super) fn denied_by(rule: &Rule) -> Self {
        Self::Deny(format!("the rule {rule} denies this. Do not try another way to it."))
    }

    /// An ask rule beats every grant, so none is offered.
    pub(super) fn always_ask() -> Self {
        Self::Ask(Offer { caution: Some(Caution::AskRule), ..Offer::default() })
    }
}

/// What a role's calls may do at most, whatever has been granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rights {
    /// They may only read.
    Read,
    /// They may do whatever is allowed or approved.
    Change,
}

/// The terms on which a call may run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Terms {
    /// What a person must approve first.
    pub questions: Vec<(Access, Offer)>,
    /// What its commands can reach. With [`Confinement::ReadOnly`], the call changes nothing.
    pub confinement: Confinement,
}

/// The rules that approving a call could add.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Offer {
    /// Covers this file, command or host, and no more.
    pub target: Option<Rule>,
    /// Cover all edits in the workspace, or the command's programs and subcommands. May be empty.
    pub wider: Vec<Rule>,
    /// What makes the call unusual, if anything does.
    pub caution: Option<Caution>,
}

/// What makes a call unusual. Running unattended does not cover such a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Caution {
    /// Its file is outside the workspace.
    Outside,
    /// Its file is likely to hold a secret.
    Secret,
    /// Its host is on this machine or a local network.
    PrivateHost,
    /// An ask rule covers it.
    AskRule,
    /// No snapshot could be taken, so what the call changes may be lost for good.
    NoUndo,
}

impl fmt::Display for Caution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Outside => "outside the workspace",
            Self::Secret => "a likely secret",
            Self::PrivateHost => "a private address",
            Self::AskRule => "covered by an ask rule",
            Self::NoUndo => "undo cannot cover it",
        })
    }
}
