//! What a step is to do, and how it can end.

use crate::clip;
use crate::log::UserRequest;
use crate::outcome::StepStatus;
use crate::plan::OpenPlan;

/// What a step is to do.
#[derive(Clone, Copy)]
pub(super) enum Task<'a> {
    /// All that a prompt asks for.
    Whole { prompt: &'a str },
    /// One step of a plan. If `is_resumed`, an earlier turn may have done some of it.
    OfPlan { open: &'a OpenPlan, position: usize, is_resumed: bool },
}

#[derive(Clone)]
pub(super) enum StepEnd {
    Done,
    /// Verification failed, for this reason.
    Unverified(String),
    /// This call was needed, and not allowed.
    Refused(String),
}

impl Task<'_> {
    pub(super) fn id(&self) -> &str {
        match self {
            Self::Whole { .. } => "1",
            Self::OfPlan { open, position, .. } => &open.plan.steps[*position].id,
        }
    }

    pub(super) fn title(&self) -> String {
        match self {
            Self::Whole { prompt } => clip::title(prompt),
            Self::OfPlan { open, position, .. } => open.plan.steps[*position].title.clone(),
        }
    }

    /// Its number from 1, and how many steps there are.
    pub(super) fn place(&self) -> (usize, usize) {
        match self {
            Self::Whole { .. } => (1, 1),
            Self::OfPlan { open, position, .. } => (position + 1, open.plan.steps.len()),
        }
    }

    pub(super) fn is_last(&self) -> bool {
        match self {
            Self::Whole { .. } => true,
            Self::OfPlan { open, position, .. } => {
                open.plan.steps[position + 1..].iter().all(|step| step.status.is_some())
            }
        }
    }

    /// The task in words, with whatever the user has added to it.
    pub(super) fn goal(&self, request: &UserRequest) -> String {
        match self {
            Self::Whole { .. } => request.whole(),
            Self::OfPlan { open, position, .. } => {
                let text =
                    format!("{}\n(This is one step of a plan for: {})", open.plan.steps[*position], open.request);
                UserRequest { text, ..request.clone() }.whole()
            }
        }
    }
}

impl StepEnd {
    pub(super) fn status(&self) -> StepStatus {
        if matches!(self, Self::Done) { StepStatus::Done } else { StepStatus::Failed }
    }

    pub(super) fn problem(self) -> Option<String> {
        match self {
            Self::Done => None,
            Self::Unverified(reason) => Some(format!("verification failed: {reason}")),
            Self::Refused(call) => Some(format!("`{call}` was needed and not allowed")),
        }
    }
}
