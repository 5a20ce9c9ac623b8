//! OpenAI's Responses API.

pub(super) mod request;
pub(super) mod stream;
