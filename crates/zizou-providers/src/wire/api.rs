//! The formats by name, and the ways in which a server departs from its format.

use serde::Deserialize;
use serde_json::{Map, Value};
use strum::{IntoStaticStr, VariantArray};

use super::Framing;
use crate::named;

/// A wire format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Api {
    /// OpenAI's Chat Completions, which most servers speak.
    #[default]
    ChatCompletions,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Anthropic,
    /// Google's `streamGenerateContent`.
    Gemini,
    /// Ollama's native API.
    Ollama,
}
named!(Api);

impl Api {
    /// What its maker's own clients add to a server's address.
    pub(crate) fn version(self) -> &'static str {
        match self {
            Self::Anthropic => "/v1",
            Self::Gemini => "/v1beta",
            Self::ChatCompletions | Self::Responses | Self::Ollama => "",
        }
    }

    pub(crate) fn key_header(self) -> &'static str {
        match self {
            Self::Anthropic => "x-api-key",
            Self::Gemini => "x-goog-api-key",
            Self::ChatCompletions | Self::Responses | Self::Ollama => "authorization",
        }
    }

    pub(crate) fn headers(self) -> &'static [(&'static str, &'static str)] {
        if self == Self::Anthropic { &[("anthropic-version", "2023-06-01")] } else { &[] }
    }

    pub(super) fn path(self) -> &'static str {
        match self {
            Self::ChatCompletions => "/chat/completions",
            Self::Responses => "/responses",
            Self::Anthropic => "/messages",
            Self::Gemini => "/models/${model}:streamGenerateContent?alt=sse",
            Self::Ollama => "/api/chat",
        }
    }

    pub(crate) fn list_path(self) -> &'static str {
        match self {
            Self::ChatCompletions | Self::Responses => "/models",
            Self::Anthropic => "/models?limit=1000",
            Self::Gemini => "/models?pageSize=1000",
            Self::Ollama => "/api/tags",
        }
    }

    pub(crate) fn framing(self) -> Framing {
        if self == Self::Ollama { Framing::Lines } else { Framing::Events }
    }
}

/// How one server's requests and streams differ from its format's.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Dialect {
    /// The path of a request, in place of the format's own. `${model}` is the model's id.
    pub(crate) path: Option<String>,
    pub(crate) framing: Option<Framing>,
    /// Fields that are added to every request.
    pub(crate) adds: Map<String, Value>,
    /// Fields that the path or the framing already gives.
    pub(crate) omits: Vec<String>,
    /// Fields that it is known to refuse, which are mended from the first request on.
    pub(crate) refuses: Vec<String>,
    /// Whether the effort goes in `reasoning.effort`, and not in `reasoning_effort`.
    pub(crate) nested_effort: bool,
    /// The prefix of the ids of models that cache only when asked.
    pub(crate) marks_cache_for: Option<String>,
}
