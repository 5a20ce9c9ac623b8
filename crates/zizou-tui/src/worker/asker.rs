//! Passes the session's questions to the screen.

use tokio::sync::oneshot;
use zizou_agent::host::numbered_answers;
use zizou_agent::{Approval, Approver, Confirmation, Permission, Plan, async_trait};

use crate::message::{Clarification, Outbox, Question, Update};

pub(super) struct Asker(pub(super) Outbox);

impl Asker {
    /// `None` if the dialogue was closed unanswered.
    pub(super) async fn ask<T>(&self, question: impl FnOnce(oneshot::Sender<T>) -> Question) -> Option<T> {
        let (reply, answer) = oneshot::channel();
        self.0.send(Update::Question(question(reply)));
        answer.await.ok()
    }
}

/// This approver never holds up a turn to offer Plan mode. The screen makes that offer once the turn has ended.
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

    async fn choose(&self, questions: &[zizou_agent::Question]) -> Option<String> {
        let mut answers = Vec::new();
        for (number, asked) in (1..).zip(questions) {
            let clarification = Clarification { asked: asked.clone(), number, total: questions.len() };
            answers.push(self.ask(|reply| Question::Clarify(clarification, reply)).await.unwrap_or_default());
        }
        numbered_answers(&answers)
    }

    async fn confirm(&self, _plan: &Plan) -> Confirmation {
        self.ask(Question::Confirm).await.unwrap_or(Confirmation::Decline)
    }
}
