//! A file's text as a model sees it (no BOM, LF line ends), and the way back to its bytes.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::ToolError;

const BOM: &[u8] = b"\xef\xbb\xbf";
const DIFF_PATIENCE: Duration = Duration::from_secs(1);

/// A stretch of a file's plain text, and what takes its place.
pub(crate) type Edit = (Range<usize>, String);

#[derive(Debug)]
pub(crate) struct Text<'a> {
    raw: &'a [u8],
    bom_length: usize,
    plain: Vec<u8>,
    /// Where in `plain` a line break stands for CRLF.
    crlf_at: Vec<usize>,
    mostly_crlf: bool,
}

impl<'a> Text<'a> {
    pub(crate) fn of(raw: &'a [u8], name: &Path) -> Result<Self, ToolError> {
        if raw.contains(&0) {
            let (name, size) = (name.display(), raw.len());
            return Err(ToolError::new(match wide_encoding(raw) {
                Some(encoding) => format!("ENCODING: {name} is in {encoding}, and not UTF-8; convert it with iconv"),
                None => format!("BINARY: {name} is not text ({size} bytes)"),
            }));
        }
        let bom_length = if raw.starts_with(BOM) { BOM.len() } else { 0 };
        let (mut plain, mut crlf_at) = (Vec::with_capacity(raw.len()), Vec::new());
        for line in raw[bom_length..].lines_with_terminator() {
            match line.strip_suffix(b"\r\n") {
                Some(content) => {
                    plain.extend(content);
                    crlf_at.push(plain.len());
                    plain.push(b'\n');
                }
                None => plain.extend(line),
            }
        }
        let mostly_crlf = crlf_at.len() * 2 > plain.find_iter(b"\n").count();
        Ok(Self { raw, bom_length, plain, crlf_at, mostly_crlf })
    }

    pub(crate) fn plain(&self) -> &[u8] {
        &self.plain
    }

    /// The file's bytes with ranges of the plain text replaced. They are in order and do not overlap.
    pub(crate) fn replacing<'n>(&self, edits: impl IntoIterator<Item = (Range<usize>, &'n str)>) -> Vec<u8> {
        let (mut bytes, mut copied) = (Vec::with_capacity(self.raw.len()), 0);
        for (range, new) in edits {
            let range = self.raw_offset(range.start)..self.raw_offset(range.end);
            bytes.extend(&self.raw[copied..range.start]);
            self.push_with_endings(&mut bytes, &self.raw[range.clone()], new.as_bytes());
            copied = range.end;
        }
        bytes.extend(&self.raw[copied..]);
        bytes
    }

    /// The file's bytes after `edits`, which are in order and do not overlap.
    pub(crate) fn edited(&self, edits: &[Edit]) -> Vec<u8> {
        self.replacing(edits.iter().map(|(range, new)| (range.clone(), new.as_str())))
    }

    fn raw_offset(&self, plain_offset: usize) -> usize {
        self.bom_length + plain_offset + self.crlf_at.partition_point(|at| *at < plain_offset)
    }

    /// A line that `old` had too keeps its own ending, and a new one gets the file's usual one.
    fn push_with_endings(&self, bytes: &mut Vec<u8>, old: &[u8], new: &[u8]) {
        let new_lines: Vec<_> = new.lines_with_terminator().collect();
        let mut is_crlf = vec![self.mostly_crlf; new_lines.len()];
        let old_lines: Vec<_> = old.lines_with_terminator().filter(|line| line.ends_with(b"\n")).collect();
        if old_lines.iter().any(|line| line.ends_with(b"\r\n") != self.mostly_crlf) {
            let (old_plain, new_plain): (Vec<_>, Vec<_>) =
                (old.lines().take(old_lines.len()).collect(), new.lines().collect());
            let deadline = Some(Instant::now() + DIFF_PATIENCE);
            let pieces = capture_diff_slices_deadline(Algorithm::Myers, &old_plain, &new_plain, deadline);
            for piece in pieces.iter().filter(|piece| matches!(piece.tag(), DiffTag::Equal | DiffTag::Replace)) {
                for (from, to) in piece.old_range().zip(piece.new_range()) {
                    is_crlf[to] = old_lines[from].ends_with(b"\r\n");
                }
            }
        }
        for (line, is_crlf) in new_lines.into_iter().zip(is_crlf) {
            match line.strip_suffix(b"\n").filter(|_| is_crlf) {
                Some(content) => bytes.extend(content.iter().chain(b"\r\n")),
                None => bytes.extend(line),
            }
        }
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.plain.to_str_lossy())
    }
}

/// The name of the encoding, if `start` begins a text that has two or four bytes to a character.
pub(crate) fn wide_encoding(start: &[u8]) -> Option<&'static str> {
    let is_letter = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let pairs = || start.chunks_exact(2).take(32);
    match start {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Some("UTF-32"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("UTF-16"),
        [_, _, _, _, ..] if pairs().all(|pair| is_letter(&pair[0]) && pair[1] == 0) => Some("UTF-16LE"),
        [_, _, _, _, ..] if pairs().all(|pair| pair[0] == 0 && is_letter(&pair[1])) => Some("UTF-16BE"),
        _ => None,
    }
}

/// Whether a change adds UTF-8 to a file that is in an older encoding, such as Latin-1 or Shift JIS.
pub(crate) fn mixes_encodings(before: &[u8], after: &[u8]) -> bool {
    let invalid_bytes = |bytes: &[u8]| <[u8]>::utf8_chunks(bytes).map(|chunk| chunk.invalid().len()).sum::<usize>();
    let non_ascii_characters = |bytes: &[u8]| {
        <[u8]>::utf8_chunks(bytes)
            .flat_map(|chunk| chunk.valid().chars())
            .filter(|character| !character.is_ascii())
            .count()
    };
    // A few stray bytes among many good characters are damage, and not another encoding.
    invalid_bytes(after) > 0
        && invalid_bytes(before) >= non_ascii_characters(before)
        && non_ascii_characters(after) > non_ascii_characters(before)
}

/// A model's text in the form that [`Text::plain`] has.
pub(crate) fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

/// Such as `a, b and 3 more`.
pub(crate) fn first_few(items: &[String], most: usize) -> String {
    let shown = items[..items.len().min(most)].join(", ");
    if items.len() > most { format!("{shown} and {} more", items.len() - most) } else { shown }
}
