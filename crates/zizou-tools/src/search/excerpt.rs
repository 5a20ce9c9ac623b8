//! The matches in one file, as grep prints them.

use std::io;
use std::path::Path;

use bstr::ByteSlice;
use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, Sink, SinkContext, SinkMatch};

const MAX_LINE_BYTES: usize = 240;
/// How much of a long line is shown before its match.
const LEAD_BYTES: usize = 80;

pub(super) struct Excerpt<'a> {
    name: &'a Path,
    regex: &'a RegexMatcher,
    max_matches: usize,
    pub(super) lines: Vec<String>,
    pub(super) matches: usize,
    pub(super) is_binary: bool,
}

impl<'a> Excerpt<'a> {
    pub(super) fn new(name: &'a Path, regex: &'a RegexMatcher, max_matches: usize) -> Self {
        Self { name, regex, max_matches, lines: Vec::new(), matches: 0, is_binary: false }
    }

    fn push(&mut self, separator: char, number: Option<u64>, text: &str) {
        self.lines.push(format!("{}{separator}{}{separator}{text}", self.name.display(), number.unwrap_or_default()));
    }

    /// A long line is shown from just before its first match, and says how many more it holds.
    fn matching_line(&self, line: &[u8]) -> String {
        if line.len() <= MAX_LINE_BYTES {
            return window(line, 0);
        }
        let (mut first, mut count) = (None, 0);
        // This matcher has no errors.
        let _ = self.regex.find_iter(line, |found| {
            first.get_or_insert(found.start());
            count += 1;
            true
        });
        let shown = window(line, first.unwrap_or_default().saturating_sub(LEAD_BYTES));
        if count > 1 { format!("{shown} [the first of {count} matches in this line]") } else { shown }
    }
}

impl Sink for Excerpt<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        self.push(':', found.line_number(), &self.matching_line(found.bytes().trim_ascii_end()));
        self.matches += 1;
        Ok(self.matches < self.max_matches)
    }

    fn context(&mut self, _: &Searcher, around: &SinkContext<'_>) -> io::Result<bool> {
        self.push('-', around.line_number(), &window(around.bytes().trim_ascii_end(), 0));
        Ok(true)
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        self.lines.push("--".to_owned());
        Ok(true)
    }

    fn binary_data(&mut self, _: &Searcher, _offset: u64) -> io::Result<bool> {
        self.is_binary = true;
        Ok(false)
    }
}

/// The part of `line` that begins at `start`, with an ellipsis at each end that was cut.
fn window(line: &[u8], start: usize) -> String {
    let end = line.len().min(start + MAX_LINE_BYTES);
    let text = line[start..end].to_str_lossy();
    // A cut may have split a character.
    let (before, text) = if start > 0 { ("…", text.trim_start_matches('\u{fffd}')) } else { ("", &*text) };
    let (text, after) = if end < line.len() { (text.trim_end_matches('\u{fffd}'), "…") } else { (text, "") };
    format!("{before}{text}{after}")
}
