//! The rules that name one MCP tool, subagent or skill, and what a page in use bars. The policy judges all others.

use async_trait::async_trait;

use super::Equipment;
use super::foreign_call::is_about;
use crate::call::Call;
use crate::dispatch::{Advice, Hook, HookContext};
use crate::setup::{Effect, Page, Target};

pub(super) struct ToolRules(pub(super) Equipment);

#[async_trait]
impl Hook for ToolRules {
    async fn before_call(&self, call: &Call, context: &mut HookContext<'_>) -> Advice {
        let setup = self.0.setup.get();
        let rule = |effect| {
            let mut by_name = setup.targets(effect).filter(|(_, target)| matches!(target, Target::Tool { .. }));
            by_name.find(|(_, target)| is_about(target, call, &context.attempt.workspace)).map(|(part, _)| part)
        };
        let bars_it = |page: &Page| {
            page.barred.iter().any(|target| is_about(target, call, &context.attempt.workspace))
                && self.0.pages_in_use.lock().contains(&page.path)
        };
        if let Some((part, _)) = setup.pages().find(|(_, page)| bars_it(page)) {
            Advice::block(format!("/{} is in use, and its `disallowed-tools` cover this.", part.name))
        } else if let Some(part) = rule(Effect::Deny) {
            Advice::block(format!("the user's rule `{}` covers this. Do not try another way to it.", part.name))
        } else if rule(Effect::Ask).is_some() {
            Advice::ask()
        } else if rule(Effect::Allow).is_some() {
            Advice::allow()
        } else {
            Advice::default()
        }
    }
}
