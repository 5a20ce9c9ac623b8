//! A command's output, in bounded memory.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use tempfile::NamedTempFile;

use super::censor::Censor;

const MAX_SPILL_BYTES: u64 = 8 << 20;
const LIVE_LINES: usize = 5;
const LIVE_BYTES: usize = 2_000;

#[derive(Debug)]
pub(super) struct Capture {
    limit: usize,
    scratch: Option<PathBuf>,
    /// All the output until it outgrows the limit, and its first third after that.
    head: Vec<u8>,
    tail: Vec<u8>,
    total: u64,
    spill: Option<(File, PathBuf)>,
    censor: Option<Censor>,
}

impl Capture {
    /// Keeps about `limit` bytes. Longer output also goes to a file in `scratch`.
    pub(super) fn new(limit: usize, scratch: Option<&Path>) -> Self {
        Self {
            limit,
            scratch: scratch.map(Path::to_owned),
            head: Vec::new(),
            tail: Vec::new(),
            total: 0,
            spill: None,
            censor: None,
        }
    }

    /// Lets `censor` see the output before any of it is kept.
    pub(super) fn through(self, censor: Option<Censor>) -> Self {
        Self { censor, ..self }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        let shown = self.censor.as_mut().map(|censor| censor.push(bytes));
        self.keep(shown.as_deref().unwrap_or(bytes));
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.is_cut() {
            self.tail.extend(bytes);
            if let Some((file, _)) = self.spill.as_mut().filter(|_| self.total < MAX_SPILL_BYTES) {
                // The error is dropped, since a full disk must not fail the command.
                let _ = file.write_all(bytes);
            }
        } else {
            self.head.extend(bytes);
            if self.head.len() > self.limit {
                self.spill = self.start_spill();
                self.tail = self.head.split_off(self.limit / 3);
            }
        }
        self.total += bytes.len() as u64;
        self.tail.drain(..self.tail.len().saturating_sub(self.limit - self.limit / 3));
    }

    pub(super) fn last_lines(&self) -> String {
        let recent = if self.is_cut() { &self.tail } else { &self.head };
        let text = clean(&recent[recent.len().saturating_sub(LIVE_BYTES)..]);
        let lines: Vec<_> = text.lines().collect();
        lines[lines.len().saturating_sub(LIVE_LINES)..].join("\n")
    }

    /// Returns the output so far and starts afresh.
    pub(super) fn take(&mut self) -> String {
        let mut last_line = Vec::new();
        if let Some(censor) = &mut self.censor {
            censor.flush(&mut last_line);
        }
        self.keep(&last_line);
        let fresh = Self::new(self.limit, self.scratch.as_deref()).through(self.censor.take());
        let whole = std::mem::replace(self, fresh);
        if !whole.is_cut() {
            return clean(&whole.head);
        }
        let cut = whole.total - (whole.head.len() + whole.tail.len()) as u64;
        let saved = whole.spill.map_or(String::new(), |(_, path)| {
            let part = if whole.total > MAX_SPILL_BYTES { "the start" } else { "all" };
            format!("; {part} of the output is in {}", path.display())
        });
        format!("{}\n[{cut} bytes left out{saved}]\n{}", clean(&whole.head), clean(&whole.tail))
    }

    fn is_cut(&self) -> bool {
        self.total > self.limit as u64
    }

    fn start_spill(&self) -> Option<(File, PathBuf)> {
        let mut file = NamedTempFile::with_prefix_in("output-", self.scratch.as_ref()?).ok()?;
        file.write_all(&self.head).ok()?;
        file.keep().ok()
    }
}

/// The text that a terminal would be left showing.
fn clean(bytes: &[u8]) -> String {
    let lines = bytes.lines().map(|line| {
        let last_drawn = line.rsplit_str("\r").map(without_escapes).find(|text| !text.is_empty());
        last_drawn.unwrap_or_default()
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn without_escapes(bytes: &[u8]) -> String {
    // The stripper would drop tabs with the other control characters.
    let cells = bytes.split_str("\t").map(|cell| strip_ansi_escapes::strip_str(cell.to_str_lossy()));
    cells.collect::<Vec<_>>().join("\t")
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    #[test]
    fn colours_go_and_a_carriage_return_overwrites() {
        assert_eq!(clean(b"\x1b[31mred\x1b[0m\tx\r\n10%\r50%\r100%\r\x1b[K\nend\x07"), "red\tx\n100%\nend");
    }

    #[test]
    fn a_flood_keeps_its_ends_in_memory_and_its_whole_on_disk() {
        let scratch = Folder::empty();
        let mut capture = Capture::new(30, Some(scratch.path()));
        (0..1000).for_each(|number| capture.push(format!("{number:04}\n").as_bytes()));
        let saved = capture.spill.as_ref().unwrap().1.clone();
        let text = capture.take();
        assert!(text.starts_with("0000\n0001\n[4970 bytes left out; all of") && text.ends_with("0998\n0999"), "{text}");
        assert_eq!(scratch.read(saved).unwrap().len(), 5000);
        assert_eq!(capture.take(), "");
    }
}
