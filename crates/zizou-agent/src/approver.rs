//! The questions that a session asks of a person.

use std::sync::Arc;

use async_trait::async_trait;
use zizou_journal::FileChange;
use zizou_tools::{Access, Offer, Rule};

use crate::{Escalation, Plan};

/// Answers a session's questions. Every default refuses.
#[async_trait]
pub trait Approver: Send + Sync {
    /// May this call run? Only calls that no rule covers are asked about.
    async fn approve(&self, _permission: &Permission) -> Approval {
        Approval::Refuse(None)
    }

    /// Answers the planner. With `None`, it assumes, and says what it assumed.
    async fn clarify(&self, _questions: &[String]) -> Option<String> {
        None
    }

    /// May this plan run?
    async fn confirm(&self, _plan: &Plan) -> Confirmation {
        Confirmation::Decline
    }

    /// Should the job go on in Plan mode? The work so far is kept either way.
    async fn escalate(&self, _reason: Escalation) -> bool {
        false
    }
}

macro_rules! approver_behind {
    ($pointer:ident) => {
        #[async_trait]
        impl<A: Approver + ?Sized> Approver for $pointer<A> {
            async fn approve(&self, permission: &Permission) -> Approval {
                (**self).approve(permission).await
            }

            async fn clarify(&self, questions: &[String]) -> Option<String> {
                (**self).clarify(questions).await
            }

            async fn confirm(&self, plan: &Plan) -> Confirmation {
                (**self).confirm(plan).await
            }

            async fn escalate(&self, reason: Escalation) -> bool {
                (**self).escalate(reason).await
            }
        }
    };
}
approver_behind!(Arc);
approver_behind!(Box);

/// A call that needs approval.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Permission {
    /// The id of the call, as in its events.
    pub id: String,
    /// The tool.
    pub tool: String,
    /// Its path or command, else its arguments.
    pub subject: String,
    /// What it would touch.
    pub access: Access,
    /// The change that it would make to a file.
    pub preview: Option<FileChange>,
    /// The rules that an approval could add.
    pub offer: Offer,
}

impl Permission {
    /// A permission with no preview and no offer, for testing an [`Approver`].
    ///
    /// ```
    /// use zizou_agent::tools::Access;
    /// use zizou_agent::{Approval, ApproveEdits, Approver, Permission};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() {
    /// let permission = Permission::new("runBash", "make", Access::Command("make".to_owned()));
    /// assert!(matches!(ApproveEdits.approve(&permission).await, Approval::Refuse(_)));
    /// # }
    /// ```
    pub fn new(tool: &str, subject: &str, access: Access) -> Self {
        let (id, preview, offer) = Default::default();
        Self { id, tool: tool.to_owned(), subject: subject.to_owned(), access, preview, offer }
    }

    /// The rules that `approval` would add.
    pub fn rules(&self, approval: &Approval) -> &[Rule] {
        match approval {
            Approval::Wider | Approval::Always if !self.offer.wider.is_empty() => &self.offer.wider,
            Approval::Target | Approval::Wider | Approval::Always => self.offer.target.as_slice(),
            Approval::Once | Approval::Refuse(_) => &[],
        }
    }
}

/// The answer to a [`Permission`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Approval {
    /// This call alone.
    Once,
    /// This file or command, for the session.
    Target,
    /// All edits in the workspace, or this program and subcommand, for the session.
    Wider,
    /// The same, in every session in this project.
    Always,
    /// No, with a reason for the model if there is one.
    Refuse(Option<String>),
}

/// The answer to a proposed [`Plan`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Confirmation {
    /// Run it.
    Run,
    /// Leave it.
    Decline,
    /// Plan again, with these changes.
    Change(String),
}

/// Approves plans, and the file tools inside the workspace. Refuses commands and likely secrets.
#[derive(Clone, Copy, Debug, Default)]
pub struct ApproveEdits;

#[async_trait]
impl Approver for ApproveEdits {
    async fn approve(&self, permission: &Permission) -> Approval {
        match permission.access {
            Access::Write(_) | Access::Delete(_) if permission.offer.caution.is_none() => Approval::Once,
            _ => Approval::Refuse(None),
        }
    }

    async fn confirm(&self, _plan: &Plan) -> Confirmation {
        Confirmation::Run
    }
}

/// Stands in where no approver was given.
pub(crate) struct Nobody;

impl Approver for Nobody {}
