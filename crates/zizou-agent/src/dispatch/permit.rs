//! Asking, where the policy says to.

use zizou_tools::{Access, Decision, Offer, Trust};

use super::{Dispatcher, Ending, Vetted};
use crate::{Approval, Permission};

impl Dispatcher {
    /// How far the call is trusted, or why it does not run.
    pub(super) async fn permit(&mut self, vetted: &Vetted, only_reading: bool) -> Result<Trust, Ending> {
        let decision = match only_reading {
            true => self.policy.decide_reading(&vetted.access, &self.workspace),
            false => self.policy.decide(&vetted.access, &self.workspace),
        };
        match decision {
            Decision::Allow(trust) => Ok(trust),
            Decision::Deny(reason) => Err(Ending::Refused(reason)),
            Decision::Ask(offer) => self.ask(vetted, offer).await,
        }
    }

    async fn ask(&mut self, Vetted { call, tool, access, .. }: &Vetted, offer: Offer) -> Result<Trust, Ending> {
        let preview = match tool.preview(&call.arguments, &self.context(call, Trust::ReadOnly)) {
            Ok(preview) => preview,
            // The error may quote the file, which the model is not yet allowed to see.
            Err(_) if offer.caution.is_some() => None,
            Err(error) => return Err(Ending::Failed(error.to_string())),
        };
        let subject = match access {
            Access::Read(path) | Access::Write(path) | Access::Delete(path) => path.display().to_string(),
            Access::Command(line) => line.clone(),
            _ => call.arguments.to_string(),
        };
        let (id, tool, access) = (call.id.clone(), call.name.clone(), access.clone());
        let permission = Permission { id, tool, subject, access, preview, offer };
        // Lets the front end read the events that lead up to the question.
        tokio::task::yield_now().await;
        let approval = self.approver.approve(&permission).await;

        let rules = permission.rules(&approval);
        rules.iter().for_each(|rule| self.policy.grant(rule.clone()));
        if let (Approval::Always, Some(grants)) = (&approval, &self.grants)
            && let Err(error) = grants.add(rules)
        {
            self.reporter.notice(format!("the grant holds for this session only: {error}"));
        }
        match approval {
            Approval::Refuse(Some(reason)) => Err(Ending::Refused(format!("the user said: {reason}"))),
            Approval::Refuse(None) => {
                let caution = permission.offer.caution.map(|caution| format!(" ({caution})")).unwrap_or_default();
                Err(Ending::Refused(format!("the user has not approved this{caution}. Do not try another way to it.")))
            }
            _ => Ok(Trust::Approved),
        }
    }
}
