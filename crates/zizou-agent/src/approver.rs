//! The questions that a session asks of a person.

use std::sync::Arc;

use async_trait::async_trait;
use auto_impl::auto_impl;
use zizou_journal::FileChange;
use zizou_tools::{Access, Offer, Rule};

use crate::outcome::Escalation;
use crate::plan::{Plan, Question};

/// Answers a session's questions. Every default refuses.
#[async_trait]
#[auto_impl(Arc, Box)]
pub trait Approver: Send + Sync {
    /// May this call run? Only calls that no rule covers are asked about.
    async fn approve(&self, _permission: &Permission) -> Approval {
        Approval::Refuse(None)
    }

    /// May a call that touches several things run? It does only if none of the answers, one for each, refuses.
    ///
    /// By default, each is asked about in turn. [`Permission::joined`] helps to ask about all of them at once.
    async fn approve_together(&self, permissions: &[Permission]) -> Vec<Approval> {
        let mut approvals = Vec::new();
        for permission in permissions {
            approvals.push(self.approve(permission).await);
            if let Some(Approval::Refuse(_)) = approvals.last() {
                break;
            }
        }
        approvals
    }

    /// Answers the planner. With `None`, it assumes, and says what it assumed.
    async fn clarify(&self, _questions: &[String]) -> Option<String> {
        None
    }

    /// Answers the planner, which suggests answers too. By default, [`clarify`](Self::clarify) is given each
    /// question with its suggestions in brackets.
    async fn choose(&self, questions: &[Question]) -> Option<String> {
        self.clarify(&questions.iter().map(Question::to_string).collect::<Vec<_>>()).await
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
    /// Every change that the call would make, this one included.
    pub previews: Vec<FileChange>,
    /// The rules that an approval could add.
    pub offer: Offer,
    /// The name of the subagent that wants the call, if one does.
    pub subagent: Option<String>,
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
        Self {
            id: String::new(),
            tool: tool.to_owned(),
            subject: subject.to_owned(),
            access,
            preview: None,
            previews: Vec::new(),
            offer: Offer::default(),
            subagent: None,
        }
    }

    /// One question, for showing to a person, that stands for all the permissions of one call. It names every
    /// subject, has the caution of any, and offers only the rules that all of them do.
    pub fn joined(permissions: &[Self]) -> Option<Self> {
        let (first, others) = permissions.split_first()?;
        let mut joined = first.clone();
        for other in others {
            joined.subject += &format!(", {}", other.subject);
            joined.offer.caution = joined.offer.caution.or(other.offer.caution);
            joined.offer.target = None;
            if joined.offer.wider != other.offer.wider {
                joined.offer.wider.clear();
            }
        }
        Some(joined)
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
    /// What [`Wider`](Self::Wider) allows, in every session in this project.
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
    /// Run it, and allow all edits in the workspace for the session.
    RunWithEdits,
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

/// Puts questions to the approver, one at a time and after the events that lead up to them.
#[derive(Clone)]
pub(crate) struct Questions(Arc<tokio::sync::Mutex<Arc<dyn Approver>>>);

impl Questions {
    pub(crate) fn new(approver: Arc<dyn Approver>) -> Self {
        Self(Arc::new(approver.into()))
    }

    pub(crate) async fn approve(&self, permissions: &[Permission]) -> Vec<Approval> {
        self.approver().await.approve_together(permissions).await
    }

    pub(crate) async fn choose(&self, questions: &[Question]) -> Option<String> {
        self.approver().await.choose(questions).await
    }

    pub(crate) async fn confirm(&self, plan: &Plan) -> Confirmation {
        self.approver().await.confirm(plan).await
    }

    pub(crate) async fn escalate(&self, reason: Escalation) -> bool {
        self.approver().await.escalate(reason).await
    }

    async fn approver(&self) -> tokio::sync::MutexGuard<'_, Arc<dyn Approver>> {
        let approver = self.0.lock().await;
        // A turn hands out its waiting events before it is polled again.
        tokio::task::yield_now().await;
        approver
    }
}
