//! AWS's binary frames, each of which wraps one of the model maker's own events.

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::BytesMut;
use serde_json::{Value, json};

use super::text;
use crate::{ErrorKind, ModelError};

pub(super) struct Frames {
    decoder: MessageFrameDecoder,
    pending: BytesMut,
}

impl Frames {
    pub(super) fn new() -> Self {
        Self { decoder: MessageFrameDecoder::new_with_size_limits(), pending: BytesMut::new() }
    }

    /// The events that these bytes complete. An exception becomes an error event.
    pub(super) fn push(&mut self, bytes: &[u8]) -> Result<Vec<Vec<u8>>, ModelError> {
        self.pending.extend_from_slice(bytes);
        let mut events = Vec::new();
        while let DecodedFrame::Complete(frame) = self.decoder.decode_frame(&mut self.pending).map_err(damaged)? {
            let header = |name: &str| {
                let found = frame.headers().iter().find(|header| header.name().as_str() == name)?;
                Some(found.value().as_string().ok()?.as_str())
            };
            let payload: Value = serde_json::from_slice(frame.payload()).unwrap_or_default();
            if let Some(kind) = header(":exception-type").or(header(":error-code")) {
                let message = payload["message"].as_str().or(header(":error-message")).unwrap_or(kind);
                events.push(json!({"error": {"type": kind, "message": message}}).to_string().into_bytes());
            } else if header(":event-type") == Some("chunk") {
                events.push(BASE64_STANDARD.decode(text(&payload["bytes"])).map_err(damaged)?);
            }
        }
        Ok(events)
    }
}

fn damaged(error: impl std::error::Error) -> ModelError {
    ModelError::new(ErrorKind::BrokenStream, format!("the stream is damaged: {error}"))
}
