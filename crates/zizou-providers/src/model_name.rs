//! `PROVIDER:MODEL`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Effort, SetupError};

/// A provider and one of its models or efforts: `groq:fast`, `ollama:qwen3:4b`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ModelName {
    provider: String,
    model: String,
}

impl ModelName {
    /// Names `model`, an id or an [`Effort`], at `provider`.
    pub fn new(provider: &str, model: impl fmt::Display) -> Self {
        Self { provider: provider.to_lowercase(), model: model.to_string() }
    }

    /// The part before the first colon.
    pub fn provider(&self) -> &str {
        &self.provider
    }

    /// The part after the first colon.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// The effort, if the name leaves the exact model to Zizou.
    pub fn effort(&self) -> Option<Effort> {
        self.model.parse().ok()
    }
}

impl FromStr for ModelName {
    type Err = SetupError;

    fn from_str(text: &str) -> Result<Self, SetupError> {
        match text.trim().split_once(':') {
            Some((provider, model)) if !provider.is_empty() && !model.is_empty() => Ok(Self::new(provider, model)),
            _ => Err(SetupError::BadName(text.to_owned())),
        }
    }
}

impl TryFrom<String> for ModelName {
    type Error = SetupError;

    fn try_from(text: String) -> Result<Self, SetupError> {
        text.parse()
    }
}

impl From<ModelName> for String {
    fn from(name: ModelName) -> Self {
        name.to_string()
    }
}

impl fmt::Display for ModelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}:{}", self.provider, self.model))
    }
}
