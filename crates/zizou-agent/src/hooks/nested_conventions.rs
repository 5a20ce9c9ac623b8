//! Gives the model a folder's conventions when it first works there.

use async_trait::async_trait;
use zizou_tools::Output;

use crate::call::{Call, CallStatus};
use crate::context::Briefing;
use crate::dispatch::{Advice, Hook, HookContext};

pub(crate) struct NestedConventions(pub(crate) Briefing);

#[async_trait]
impl Hook for NestedConventions {
    async fn after_call(
        &self,
        call: &Call,
        status: CallStatus,
        output: &mut Output,
        context: &mut HookContext<'_>,
    ) -> Advice {
        let named = call.files.iter().map(AsRef::as_ref).filter(|_| status == CallStatus::Worked);
        for path in named.chain(output.changes.files()) {
            self.0.show_conventions_near(path, context.role.info(), &mut context.attempt.thread);
        }
        Advice::default()
    }
}
