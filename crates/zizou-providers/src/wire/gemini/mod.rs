//! Google's `streamGenerateContent` API.

pub(super) mod request;
pub(super) mod stream;
