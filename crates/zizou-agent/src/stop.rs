//! Why work cannot go on.

use zizou_providers::{CallError, ModelError};

#[derive(Debug)]
pub(crate) enum Stop {
    Cancelled,
    /// A cap on spend or rounds, or a hook, with the reason.
    Limit(String),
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
