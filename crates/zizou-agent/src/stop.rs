//! Why work cannot go on.

use zizou_providers::{CallError, ModelError};

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Stop {
    #[error("the work was cancelled")]
    Cancelled,
    /// A cap on spend, or a hook, with the reason.
    #[error("{0}")]
    Limit(String),
    /// The model is getting nowhere, for this reason.
    #[error("{0}")]
    Stuck(String),
    /// The model could not do the work, for this reason.
    #[error("{0}")]
    Failed(String),
    /// A try in a private copy came to this call.
    #[error("`{0}` cannot be made in a copy of the workspace")]
    NeedsWorkspace(String),
    #[error("a hook kept the prompt from the model: {0}")]
    Blocked(String),
    #[error(transparent)]
    Provider(ModelError),
}

impl From<CallError> for Stop {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Model(error) => Self::Provider(error),
            cap => Self::Limit(cap.to_string()),
        }
    }
}
