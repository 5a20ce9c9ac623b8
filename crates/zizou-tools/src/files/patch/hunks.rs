//! Finding where hunks belong. Only the lines that they remove or add are touched.

use std::cell::OnceCell;
use std::ops::Range;

use bstr::ByteSlice;

use super::parse::{Hunk, Line};
use crate::text::{Edit, Text};

/// Ways to compare lines, from the strictest.
const FORMS: [fn(&str) -> String; 4] =
    [str::to_owned, |line| line.trim_end().to_owned(), |line| line.trim().to_owned(), with_plain_punctuation];

/// The file's bytes after `hunks`, or else the lines that were sought in vain.
pub(super) fn patched(text: &Text<'_>, hunks: &[Hunk]) -> Result<Vec<u8>, String> {
    let file = File::of(text.plain());
    let mut changes: Vec<(Range<usize>, String)> = Vec::new();
    let mut cursor = 0;
    for hunk in hunks {
        let mut at = file.place_of(hunk, cursor)?;
        for line in &hunk.lines {
            let is_continued = changes.last().is_some_and(|(lines, _)| lines.end == at);
            if !is_continued && !matches!(line, Line::Kept(_)) {
                changes.push((at..at, String::new()));
            }
            match (line, changes.last_mut()) {
                (Line::Added(added), Some((_, new))) => *new += &format!("{added}\n"),
                (Line::Removed(_), Some((lines, _))) => {
                    at += 1;
                    lines.end = at;
                }
                _ => at += 1,
            }
        }
        cursor = at.min(file.lines.len());
    }
    let edits: Vec<_> = changes.into_iter().map(|(lines, new)| file.edit(lines, new)).collect();
    Ok(text.edited(&edits))
}

struct File<'t> {
    plain: &'t [u8],
    /// Where each line starts.
    lines: Vec<usize>,
    forms: [OnceCell<Haystack>; FORMS.len()],
}

/// Lines in one form, with a line break around each, and where those breaks are.
struct Haystack {
    text: String,
    breaks: Vec<usize>,
}

impl Haystack {
    fn of(lines: impl Iterator<Item = String>) -> Self {
        let mut haystack = Self { text: "\n".to_owned(), breaks: vec![0] };
        for line in lines {
            haystack.text += &line;
            haystack.breaks.push(haystack.text.len());
            haystack.text.push('\n');
        }
        haystack
    }
}

impl<'t> File<'t> {
    fn of(plain: &'t [u8]) -> Self {
        let starts = plain.lines_with_terminator().scan(0, |at, line| Some(std::mem::replace(at, *at + line.len())));
        Self { plain, lines: starts.collect(), forms: Default::default() }
    }

    /// The first line of the hunk, which is not before `cursor`.
    fn place_of(&self, hunk: &Hunk, cursor: usize) -> Result<usize, String> {
        let mut anchor_line = None;
        for anchor in &hunk.anchors {
            let from = anchor_line.map_or(cursor, |line| line + 1);
            // Several hunks may name one function, and an anchor may be only the start of its line.
            let found = self
                .find(&[anchor], from)
                .or_else(|| self.line_with(anchor, from))
                .or_else(|| self.line_with(anchor, 0));
            anchor_line = Some(found.ok_or_else(|| anchor.clone())?);
        }
        let old: Vec<_> = hunk
            .lines
            .iter()
            .filter_map(|line| match line {
                Line::Kept(text) | Line::Removed(text) => Some(text.as_str()),
                Line::Added(_) => None,
            })
            .collect();
        let after_anchor = anchor_line.map(|line| cursor.max(line + 1));
        if old.is_empty() {
            return Ok(after_anchor.filter(|_| !hunk.is_at_end).unwrap_or(self.lines.len()));
        }
        // The anchor's own line may be repeated as the first of the hunk.
        let from = anchor_line.map_or(cursor, |line| cursor.max(line));
        let at_end = |old: &[&str]| self.find(old, self.lines.len().checked_sub(old.len())?.max(from));
        let mut found = if hunk.is_at_end { at_end(&old) } else { None }.or_else(|| self.find(&old, from));
        // A model may take the final line break for an empty last line.
        if found.is_none() && old.len() > 1 && hunk.lines.last() == Some(&Line::Kept(String::new())) {
            found = self.find(&old[..old.len() - 1], from);
        }
        found.ok_or_else(|| old.join("\n"))
    }

    fn find(&self, wanted: &[&str], from: usize) -> Option<usize> {
        FORMS.iter().zip(&self.forms).find_map(|(form, haystack)| {
            let haystack =
                haystack.get_or_init(|| Haystack::of(self.plain.lines().map(|line| form(&line.to_str_lossy()))));
            let needle = Haystack::of(wanted.iter().map(|line| form(line))).text;
            let start = *haystack.breaks.get(from)?;
            let found = start + haystack.text[start..].find(&needle)?;
            Some(haystack.breaks.partition_point(|line_break| *line_break < found))
        })
    }

    fn line_with(&self, part: &str, from: usize) -> Option<usize> {
        let start = self.offset(from);
        let found = start + self.plain[start..].find(part)?;
        Some(self.lines.partition_point(|line| *line <= found) - 1)
    }

    fn offset(&self, line: usize) -> usize {
        self.lines.get(line).copied().unwrap_or(self.plain.len())
    }

    /// A file with no final line break still has none afterwards.
    fn edit(&self, lines: Range<usize>, mut new: String) -> Edit {
        let mut range = self.offset(lines.start)..self.offset(lines.end);
        if range.end == self.plain.len() && !self.plain.is_empty() && !self.plain.ends_with(b"\n") {
            if new.pop().is_none() {
                range.start = range.start.saturating_sub(1);
            } else if range.is_empty() {
                new.insert(0, '\n');
            }
        }
        (range, new)
    }
}

fn with_plain_punctuation(line: &str) -> String {
    let plain = |character: char| match character {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        _ if character.is_whitespace() => ' ',
        _ => character,
    };
    line.trim().chars().map(plain).collect()
}

#[cfg(test)]
mod tests {
    use super::super::parse::{Operation, parse};
    use super::*;

    fn apply(file: &[u8], hunks: &str) -> Result<Vec<u8>, String> {
        let operations = parse(&format!("*** Begin Patch\n*** Update File: f\n{hunks}\n*** End Patch")).unwrap();
        let Operation::Update { hunks, .. } = &operations[0] else { panic!("{operations:?}") };
        patched(&Text::of(file, "f".as_ref()).unwrap(), hunks)
    }

    #[test]
    fn only_the_changed_lines_change() {
        let cases: &[(&[u8], &str, &[u8])] = &[
            (b"\xef\xbb\xbfa\r\nb\r\n", "-a\n+x\n+y\n b", b"\xef\xbb\xbfx\r\ny\r\nb\r\n"),
            (b"caf\xe9\n\tb  \nc\n", " b\n-c\n+d", b"caf\xe9\n\tb  \nd\n"),
            ("“a” – b\nc\n".as_bytes(), " \"a\" - b\n-c", "“a” – b\n".as_bytes()),
            (b"a\nb", "-b\n+c", b"a\nc"),
            (b"a\nb", " a\n-b", b"a"),
            (b"a", "+b", b"a\nb"),
            (b"", "+a", b"a\n"),
            (b"a\n", "-a\n+b\n ", b"b\n"),
        ];
        for (file, hunks, wanted) in cases {
            assert_eq!(apply(file, hunks).unwrap().as_bstr(), wanted.as_bstr(), "{hunks}");
        }
    }

    #[test]
    fn anchors_order_and_the_end_of_the_file_choose_among_equal_lines() {
        let file = b"def f():\n  x\ndef g(a):\n  x\n  x\n";
        let cases = [
            ("-  x\n+  1", "def f():\n  1\ndef g(a):\n  x\n  x\n"),
            ("@@ def g\n-  x\n+  1\n@@ def g\n-  x\n+  2", "def f():\n  x\ndef g(a):\n  1\n  2\n"),
            ("-  x\n+  1\n*** End of File", "def f():\n  x\ndef g(a):\n  x\n  1\n"),
            ("@@ def g(a):\n+  0", "def f():\n  x\ndef g(a):\n  0\n  x\n  x\n"),
            ("@@ -1,2 +1,1 @@\n def f():\n-  x", "def f():\ndef g(a):\n  x\n  x\n"),
        ];
        for (hunks, wanted) in cases {
            assert_eq!(apply(file, hunks).unwrap().as_bstr(), wanted, "{hunks}");
        }
        assert_eq!(apply(file, "@@ def h\n-  x"), Err("def h".to_owned()));
        assert_eq!(apply(file, " def f():\n-  y"), Err("def f():\n  y".to_owned()));
    }
}
