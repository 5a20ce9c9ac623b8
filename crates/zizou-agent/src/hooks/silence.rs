//! Sends an empty reply back, unless the model has changed files. Some models have nothing to add to a change.

use async_trait::async_trait;

use crate::dispatch::{Advice, Answer, Hook, HookContext};

pub(crate) struct Silence;

#[async_trait]
impl Hook for Silence {
    async fn on_answer(&self, answer: &Answer<'_>, context: &mut HookContext<'_>) -> Advice {
        let has_acted = context.attempt.calls.iter().any(|record| record.changed_files || record.call.writes());
        match answer.sent_back {
            _ if has_acted || !answer.text.trim().is_empty() => Advice::default(),
            0 => Advice::block("Your reply was empty. Go on with the work, or give your answer."),
            _ => Advice::give_up("the model gave an empty reply twice; try again, or use another"),
        }
    }
}
