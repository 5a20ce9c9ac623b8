//! Asking every hook in turn, and joining what they say.

use zizou_providers::ToolCall;
use zizou_tools::{Offer, Terms};

use super::hook::{Answer, HookContext, Moment, Ruling};
use super::vet::{Vetted, vet};
use crate::call::Call;
use crate::stop::Stop;

impl HookContext<'_> {
    pub(crate) async fn announce(&mut self, moment: Moment) -> Result<(), Stop> {
        for hook in &self.dispatcher.hooks {
            hook.on_moment(moment, self).await.into_ruling()?;
        }
        Ok(())
    }

    /// Why a hook keeps this prompt from the model, if one does.
    pub(crate) async fn objection_to_prompt(&mut self, prompt: &str) -> Result<Option<String>, Stop> {
        for hook in &self.dispatcher.hooks {
            if let Ruling::Block(reason) = hook.on_prompt(prompt, self).await.into_ruling()? {
                return Ok(Some(reason));
            }
        }
        Ok(None)
    }

    /// Why a hook sends this answer back to the model, if one does.
    pub(crate) async fn objection_to_answer(&mut self, answer: &Answer<'_>) -> Result<Option<String>, Stop> {
        for hook in &self.dispatcher.hooks {
            if let Ruling::Block(reason) = hook.on_answer(answer, self).await.into_ruling()? {
                return Ok(Some(reason));
            }
        }
        Ok(None)
    }

    /// The call as the hooks leave it. Each hook sees the arguments that the one before it gave.
    pub(super) async fn review_call(&mut self, mut vetted: Vetted) -> Result<Vetted, Stop> {
        for hook in &self.dispatcher.hooks {
            let mut advice = hook.before_call(&vetted.call, self).await;
            if let Some(arguments) = advice.arguments.take() {
                let mut changed: ToolCall = vetted.asked;
                changed.arguments = arguments;
                vetted =
                    Vetted { ruling: vetted.ruling, ..vet(changed, &self.role.tools, &self.attempt.context()).await };
            }
            vetted.ruling = vetted.ruling.max(advice.into_ruling()?);
            if let Ruling::Block(_) = vetted.ruling {
                break;
            }
        }
        Ok(vetted)
    }

    /// What the hooks answer in the user's place.
    pub(super) async fn review_question(&mut self, call: &Call) -> Result<Ruling, Stop> {
        let mut ruling = Ruling::GoOn;
        for hook in &self.dispatcher.hooks {
            ruling = ruling.max(hook.before_question(call, self).await.into_ruling()?);
        }
        Ok(ruling)
    }

    pub(super) async fn end_round(&mut self) -> Result<(), Stop> {
        for hook in &self.dispatcher.hooks {
            hook.after_round(self).await.into_ruling()?;
        }
        Ok(())
    }
}

impl Ruling {
    /// Takes away the questions that an allowance answers, or adds the one that a hook wants asked.
    pub(super) fn apply(&self, terms: &mut Terms, call: &Call) {
        match self {
            Self::Allow => terms.questions.retain(|(_, offer)| offer.caution.is_some()),
            Self::Ask if terms.questions.is_empty() => {
                terms.questions.extend(call.accesses.iter().map(|access| (access.clone(), Offer::default())));
            }
            _ => {}
        }
    }
}
