//! Passes on what the user has typed while the model worked.

use async_trait::async_trait;

use crate::context::Briefing;
use crate::dispatch::{Advice, Hook, HookContext};
use crate::event::Event;
use crate::remote::Remote;

pub(crate) struct Steering {
    pub(crate) remote: Remote,
    pub(crate) briefing: Briefing,
}

#[async_trait]
impl Hook for Steering {
    async fn after_round(&self, context: &mut HookContext<'_>) -> Advice {
        if context.subagent().is_some() || context.attempt.is_in_copy {
            return Advice::default();
        }
        for text in self.remote.take_queued() {
            let text = context.dispatcher.log.admit(&text);
            if let Some(reason) = context.objection_to_prompt(&text).await.unwrap_or_else(|stop| Some(stop.to_string()))
            {
                context.tell_user(format!("a hook kept your message from the model: {reason}"));
                continue;
            }
            context.dispatcher.log.emit(Event::Prompt { text: text.clone(), steers: true });
            self.briefing.attach_mentions(&text, context.role.info(), context.attempt);
            context.attempt.thread.note_text(&text);
            context.attempt.thread.extend_request(text);
        }
        Advice::default()
    }
}
