//! Cuts a stream of bytes into events.
//!
//! A library parser would not do: Gemini reports a mid-stream error as bare JSON between events,
//! which the SSE standard says to discard, and the size of an event must be bounded.

use std::mem;

use serde::Deserialize;

use crate::{ErrorKind, ModelError};

const MAX_EVENT_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Framing {
    /// Server-sent events.
    Events,
    /// One JSON value a line.
    Lines,
    /// AWS's binary frames.
    AwsEvents,
}

pub(crate) struct Framer {
    framing: Framing,
    line: Vec<u8>,
    event: Vec<u8>,
    #[cfg(feature = "clouds")]
    frames: super::aws_events::Frames,
}

impl Framer {
    pub(crate) fn new(framing: Framing) -> Self {
        Self {
            framing,
            line: Vec::new(),
            event: Vec::new(),
            #[cfg(feature = "clouds")]
            frames: super::aws_events::Frames::new(),
        }
    }

    /// The events that these bytes complete.
    pub(crate) fn push(&mut self, bytes: &[u8]) -> Result<Vec<Vec<u8>>, ModelError> {
        #[cfg(feature = "clouds")]
        if self.framing == Framing::AwsEvents {
            return self.frames.push(bytes);
        }
        let mut events = Vec::new();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend_from_slice(piece);
            if self.line.len() + self.event.len() > MAX_EVENT_BYTES {
                let problem = format!("the server sent an event of more than {} MiB", MAX_EVENT_BYTES >> 20);
                return Err(ModelError::new(ErrorKind::Rejected, problem));
            }
            if piece.ends_with(b"\n") {
                events.extend(self.end_line());
            }
        }
        Ok(events)
    }

    /// The last event, if the stream ended without closing it.
    pub(crate) fn finish(&mut self) -> Vec<Vec<u8>> {
        self.end_line().or_else(|| self.end_event()).into_iter().collect()
    }

    fn end_line(&mut self) -> Option<Vec<u8>> {
        let line = mem::take(&mut self.line);
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if self.framing == Framing::Lines || line.is_empty() {
            self.event.extend_from_slice(line);
            return self.end_event();
        }
        let ignored: [&[u8]; 4] = [b":", b"event:", b"id:", b"retry:"];
        if !ignored.iter().any(|field| line.starts_with(field)) {
            self.event.extend_from_slice(line.strip_prefix(b"data:").unwrap_or(line));
            self.event.push(b'\n');
        }
        None
    }

    fn end_event(&mut self) -> Option<Vec<u8>> {
        let event = mem::take(&mut self.event);
        Some(event.trim_ascii().to_vec()).filter(|event| !event.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn events(framing: Framing, pieces: &[&[u8]]) -> Vec<String> {
        let mut framer = Framer::new(framing);
        let mut events: Vec<_> = pieces.iter().flat_map(|piece| framer.push(piece).unwrap()).collect();
        events.extend(framer.finish());
        events.into_iter().map(|event| String::from_utf8_lossy(&event).into_owned()).collect()
    }

    #[test]
    fn every_spelling_of_an_event_is_read() {
        let stream = b": ping\r\n\r\nevent: a\r\ndata:1\r\n\r\ndata: [2,\ndata:3]\n\n{\n \"error\": 4\n}";
        assert_eq!(events(Framing::Events, &[stream]), ["1", "[2,\n3]", "{\n\"error\": 4\n}"]);
        assert_eq!(events(Framing::Lines, &[b"1\r\n\n2"]), ["1", "2"]);
    }

    #[test]
    fn an_endless_event_is_refused() {
        let mut framer = Framer::new(Framing::Events);
        let megabyte = vec![b'x'; 1 << 20];
        assert_eq!((0..20).position(|_| framer.push(&megabyte).is_err()), Some(16));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_split_gives_the_same_events(
            stream in "(data: ?|event: x|: c|\r\n|\n|\n\n|é世🙂|\\{\\}|a){0,40}",
            size in 1..9usize,
            lines in any::<bool>(),
        ) {
            let framing = if lines { Framing::Lines } else { Framing::Events };
            let pieces: Vec<_> = stream.as_bytes().chunks(size).collect();
            prop_assert_eq!(events(framing, &pieces), events(framing, &[stream.as_bytes()]));
        }
    }
}
