//! Passes the session's questions to the screen.

use tokio::sync::oneshot;
use zizou_agent::{Approval, Approver, Confirmation, Escalation, Permission, Plan, async_trait};

use crate::message::{Outbox, Question, Update};

pub(super) struct Asker(pub(super) Outbox);

impl Asker {
    /// `None` if the dialogue was closed unanswered.
    pub(super) async fn ask<T>(&self, question: impl FnOnce(oneshot::Sender<T>) -> Question) -> Option<T> {
        let (reply, answer) = oneshot::channel();
        self.0.send(Update::Question(question(reply)));
        answer.await.ok()
    }
}

#[async_trait]
impl Approver for Asker {
    async fn approve(&self, permission: &Permission) -> Approval {
        let answer = self.ask(|reply| Question::Approve(Box::new(permission.clone()), reply)).await;
        answer.unwrap_or(Approval::Refuse(None))
    }

    async fn approve_together(&self, permissions: &[Permission]) -> Vec<Approval> {
        let Some(joined) = Permission::joined(permissions) else { return Vec::new() };
        vec![self.approve(&joined).await; permissions.len()]
    }

    async fn clarify(&self, _questions: &[String]) -> Option<String> {
        self.ask(Question::Clarify).await.flatten()
    }

    async fn confirm(&self, _plan: &Plan) -> Confirmation {
        self.ask(Question::Confirm).await.unwrap_or(Confirmation::Decline)
    }

    async fn escalate(&self, reason: Escalation) -> bool {
        self.ask(|reply| Question::Escalate(reason, reply)).await.unwrap_or(false)
    }
}
