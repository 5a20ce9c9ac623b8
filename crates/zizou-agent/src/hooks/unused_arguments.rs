//! Tells the model of an argument that its tool does not have, since the result would otherwise mislead it.

use async_trait::async_trait;
use zizou_tools::Output;

use crate::call::{Call, CallStatus};
use crate::clip;
use crate::dispatch::{Advice, Hook, HookContext};

pub(crate) struct UnusedArguments;

#[async_trait]
impl Hook for UnusedArguments {
    async fn after_call(
        &self,
        call: &Call,
        status: CallStatus,
        output: &mut Output,
        context: &mut HookContext<'_>,
    ) -> Advice {
        if status == CallStatus::Worked
            && let Some(tool) = context.role.tools.find(&call.name)
            && let schema = tool.parameters()
            && schema.get("additionalProperties").is_none_or(|others| others == false)
            && let (Some(known), Some(given)) = (schema["properties"].as_object(), call.arguments.as_object())
        {
            let unused: Vec<_> = given.keys().filter(|name| !known.contains_key(*name)).map(String::as_str).collect();
            if !unused.is_empty() {
                let names = clip::title(&unused.join(", "));
                output.text += &format!("\n[not used, since {} has no such argument: {names}]", call.name);
            }
        }
        Advice::default()
    }
}
