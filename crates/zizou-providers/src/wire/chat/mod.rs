//! Chat Completions, as Groq, OpenRouter and self-hosted servers speak it.

pub(super) mod request;
pub(super) mod stream;
