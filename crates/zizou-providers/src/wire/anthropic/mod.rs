//! Anthropic's Messages API.

pub(super) mod request;
pub(super) mod stream;
