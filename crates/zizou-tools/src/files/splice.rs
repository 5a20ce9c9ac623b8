//! Finding the text that an edit means. Whitespace is forgiven, and nothing else.

use bstr::ByteSlice;
use regex::bytes::{Match, Regex};

use super::reindent::reindented;
use crate::text::{Edit, Text};

/// How many places are enough to show that a match is ambiguous.
const MAX_SHOWN_PLACES: usize = 5;

#[derive(Debug, PartialEq)]
pub(super) struct Spliced {
    pub(super) bytes: Vec<u8>,
    pub(super) places: usize,
    pub(super) forgave_whitespace: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Miss {
    Absent,
    /// The first few lines that it is on.
    Ambiguous(Vec<usize>),
}

/// Replaces `old`, which is not empty, with `new`.
pub(super) fn splice(text: &Text<'_>, old: &str, new: &str, everywhere: bool) -> Result<Spliced, Miss> {
    let plain = text.plain();
    let exact = occurrences(plain, old.as_bytes(), old.len(), everywhere);
    let forgave_whitespace = exact.is_empty();
    let mut edits: Vec<Edit> = exact.into_iter().map(|start| (start..start + old.len(), new.to_owned())).collect();
    for forgiving in [by_lines, by_words] {
        if edits.is_empty() {
            edits = forgiving(plain, old, new, everywhere);
        }
    }
    match edits.len() {
        0 => Err(Miss::Absent),
        2.. if !everywhere => {
            Err(Miss::Ambiguous(edits.iter().map(|(at, _)| plain[..at.start].find_iter(b"\n").count() + 1).collect()))
        }
        places => {
            let bytes = text.edited(&edits);
            Ok(Spliced { bytes, places, forgave_whitespace })
        }
    }
}

/// Every occurrence at least `stride` apart, or else the first few, even if they overlap.
fn occurrences(haystack: &[u8], needle: &[u8], stride: usize, everywhere: bool) -> Vec<usize> {
    let (stride, most) = if everywhere { (stride, usize::MAX) } else { (1, MAX_SHOWN_PLACES) };
    let finder = bstr::Finder::new(needle);
    let find_from = |from: usize| Some(from + finder.find(haystack.get(from..)?)?);
    std::iter::successors(find_from(0), |last| find_from(last + stride)).take(most).collect()
}

/// Matches whole lines by their words.
fn by_lines(plain: &[u8], old: &str, new: &str, everywhere: bool) -> Vec<Edit> {
    let (old_lines, new_lines) = without_shared_margins(old, new);
    if old_lines.is_empty() {
        return Vec::new();
    }
    let lines: Vec<_> = plain.lines_with_terminator().collect();
    let starts: Vec<_> = lines.iter().scan(0, |at, line| Some(std::mem::replace(at, *at + line.len()))).collect();
    let (haystack, breaks) = with_single_spaces(lines.iter().copied());
    let (needle, _) = with_single_spaces(old_lines.iter().map(|line| line.as_bytes()));

    let found = occurrences(&haystack, &needle, needle.len() - 1, everywhere).into_iter();
    let edits = found.map(|at| {
        let first = breaks.partition_point(|line_break| *line_break < at);
        let matched = &lines[first..first + old_lines.len()];
        let mut end = starts[first] + matched.iter().map(|line| line.len()).sum::<usize>();
        end -= usize::from(plain[..end].ends_with(b"\n") && !new_lines.is_empty());
        (starts[first]..end, reindented(&new_lines, &old_lines, matched))
    });
    edits.collect()
}

/// Matches words that begin or end inside a line.
fn by_words(plain: &[u8], old: &str, new: &str, everywhere: bool) -> Vec<Edit> {
    let (old_lines, new_lines) = without_shared_margins(old, new);
    let Some(pattern) = pattern_of(old, &old_lines) else { return Vec::new() };
    let following = |last: &Match<'_>| pattern.find_at(plain, if everywhere { last.end() } else { last.start() + 1 });
    let found = std::iter::successors(pattern.find(plain), following);
    let edit = |found: Match<'_>| {
        let matched: Vec<_> = found.as_bytes().lines_with_terminator().collect();
        (found.range(), reindented(&new_lines, &old_lines, &matched))
    };
    found.take(if everywhere { usize::MAX } else { MAX_SHOWN_PLACES }).map(edit).collect()
}

/// `lines` with any spacing between their words. Where `old` has space at an end, that is a line's end too.
fn pattern_of(old: &str, lines: &[&str]) -> Option<Regex> {
    let edge = |outermost: char, line_end: &'static str| match outermost {
        c if c.is_whitespace() => line_end,
        c if c.is_ascii_alphanumeric() || c == '_' => r"(?-u:\b)",
        _ => "",
    };
    let (start, end) = (edge(old.chars().next()?, r"(?m:^)[ \t]*"), edge(old.chars().last()?, r"[ \t]*(?m:$)"));
    let words = |line: &&str| line.split_ascii_whitespace().map(regex::escape).collect::<Vec<_>>().join(r"[ \t]+");
    let body = lines.iter().map(words).collect::<Vec<_>>().join(r"[ \t]*\n[ \t]*");
    Regex::new(&format!("{start}{body}{end}")).ok().filter(|_| !lines.is_empty())
}

/// The lines of both, less the blank ones around `old` and as many around `new`.
fn without_shared_margins<'t>(old: &'t str, new: &'t str) -> (Vec<&'t str>, Vec<&'t str>) {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let (mut old, mut new) = (old.as_slice(), new.as_slice());
    while let Some(rest) = without_last_blank(old) {
        (old, new) = (rest, without_last_blank(new).unwrap_or(new));
    }
    while let Some(rest) = without_first_blank(old) {
        (old, new) = (rest, without_first_blank(new).unwrap_or(new));
    }
    (old.to_vec(), new.to_vec())
}

fn without_first_blank<'l, 't>(lines: &'l [&'t str]) -> Option<&'l [&'t str]> {
    lines.split_first().filter(|(first, _)| first.trim().is_empty()).map(|(_, rest)| rest)
}

fn without_last_blank<'l, 't>(lines: &'l [&'t str]) -> Option<&'l [&'t str]> {
    lines.split_last().filter(|(last, _)| last.trim().is_empty()).map(|(_, rest)| rest)
}

/// The lines' words, with a line break around each line, and where those breaks are.
fn with_single_spaces<'l>(lines: impl Iterator<Item = &'l [u8]>) -> (Vec<u8>, Vec<usize>) {
    let (mut text, mut breaks) = (vec![b'\n'], vec![0]);
    for line in lines {
        text.extend(bstr::join(" ", line.fields_with(|c| c.is_ascii_whitespace())));
        breaks.push(text.len());
        text.push(b'\n');
    }
    (text, breaks)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn edit(file: &[u8], old: &str, new: &str) -> Result<Vec<u8>, Miss> {
        splice(&Text::of(file, "f".as_ref()).unwrap(), old, new, false).map(|spliced| spliced.bytes)
    }

    #[test]
    fn only_the_edited_bytes_change() {
        let cases: &[(&[u8], &str, &str, &[u8])] = &[
            (b"a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\nc\r\n"),
            (b"a\r\nb\nc\r\nd\r\n", "a\nb\nc\n", "a\nx\nb\nc\n", b"a\r\nx\r\nb\nc\r\nd\r\n"),
            (b"\xef\xbb\xbfn=1\n", "n=1", "n=2", b"\xef\xbb\xbfn=2\n"),
            (b"v=1\n# caf\xe9\n", "v=1", "v=2", b"v=2\n# caf\xe9\n"),
            (b"k=1", "1", "2", b"k=2"),
            (b"k=1", "k=1\n", "k=2\n", b"k=2"),
            (b"SLOT\n", "SLOT", r"$$ $1 $& \n", b"$$ $1 $& \\n\n"),
        ];
        for (file, old, new, wanted) in cases {
            assert_eq!(edit(file, old, new).unwrap().as_bstr(), wanted.as_bstr());
        }
    }

    #[test]
    fn whitespace_is_forgiven_and_the_files_own_is_written() {
        let cases = [
            (
                "if a {\n\tgo()\n}\n",
                "if a {\n    go()",
                "if a {\n    if b {\n        go()\n    }",
                "if a {\n\tif b {\n\t\tgo()\n\t}\n}\n",
            ),
            (
                "class A:\n    def f():\n        x\n",
                "def f():\n    x",
                "def f():\n    y",
                "class A:\n    def f():\n        y\n",
            ),
            ("a  = 1  \nb\n", "\na = 1\nb\n", "\na = 1\nc\n", "a  = 1  \nc\n"),
            ("a\n\tb\nc\n", "    b\n", "", "a\nc\n"),
            (
                "def f(): \n\treturn 1 + x \n",
                "f():\n    return 1",
                "f():\n    return 2",
                "def f(): \n\treturn 2 + x \n",
            ),
            ("go(a,  b)\ngo(data,  b)\n", "a, b", "b", "go(b)\ngo(data,  b)\n"),
        ];
        for (file, old, new, wanted) in cases {
            assert_eq!(edit(file.as_bytes(), old, new).unwrap().as_bstr(), wanted);
        }
    }

    #[test]
    fn other_content_and_several_matches_are_refused() {
        assert_eq!(edit(b"f {\n  real\n}\n", "f {\n  made_up\n}", ""), Err(Miss::Absent));
        assert_eq!(edit(b"a b\n", "ab", ""), Err(Miss::Absent));
        assert_eq!(edit(b"x=1\nx=1\n", "x=1", "x=2"), Err(Miss::Ambiguous(vec![1, 2])));
        assert_eq!(edit(b"aaa", "aa", "b"), Err(Miss::Ambiguous(vec![1, 1])));
        assert_eq!(edit(b"f(a  b)\ng(a\tb)\n", "a b", "c"), Err(Miss::Ambiguous(vec![1, 2])));
    }

    fn bytes() -> impl Strategy<Value = Vec<u8>> {
        prop::collection::vec(prop::sample::select(b"ab \t\r\n\xe9".to_vec()), 0..30)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_byte_outside_the_match_changes(before in bytes(), after in bytes(), new in "[xy \n]{0,8}") {
            let edited = edit(&[&before, &b"MARK"[..], &after].concat(), "MARK", &new).unwrap();
            prop_assert!(edited.starts_with(&before) && edited.ends_with(&after));
            let middle = &edited[before.len()..edited.len() - after.len()];
            prop_assert_eq!(middle.replace("\r\n", "\n"), new.as_bytes());
        }

        #[test]
        fn forgiving_never_loses_other_words(file in bytes(), old in "[ab \t\n]{1,8}", new in "[ab \t\n]{0,8}") {
            let letters = |text: &[u8]| text.iter().filter(|byte| !byte.is_ascii_whitespace()).count();
            if let Ok(edited) = edit(&file, &old, &new) {
                prop_assert_eq!(letters(&edited) + letters(old.as_bytes()), letters(&file) + letters(new.as_bytes()));
            }
        }
    }
}
