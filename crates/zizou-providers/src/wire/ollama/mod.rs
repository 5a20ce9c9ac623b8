//! Ollama's native chat API, the only one of its APIs that can set the context window.

pub(super) mod request;
pub(super) mod stream;
