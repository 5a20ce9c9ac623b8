//! Lines and their indentation.

use std::collections::HashSet;
use std::ops::Range;

pub(super) fn split(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// `text`, with `replacement` in place of these lines.
pub(super) fn splice(text: &str, range: Range<usize>, replacement: &str) -> String {
    let lines = split(text);
    [&lines[..range.start].concat(), replacement, &lines[range.end..].concat()].concat()
}

pub(super) fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

pub(super) fn margin_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The indentation that every line of `text` has.
pub(super) fn margin(text: &str) -> &str {
    text.lines().filter(|line| !is_blank(line)).map(margin_of).min_by_key(|margin| margin.len()).unwrap_or_default()
}

pub(super) fn with_margin(text: &str, wanted: &str) -> String {
    let present = margin(text).len();
    let shift = |line: &str| if is_blank(line) { "\n".to_owned() } else { format!("{wanted}{}", &line[present..]) };
    split(text).into_iter().map(shift).collect()
}

/// Takes away the one stray space that a small model's tokens can put before a line.
/// A line that stands so in `old` is left alone.
pub(super) fn straightened(written: &str, old: &str) -> String {
    let known: HashSet<_> = old.lines().collect();
    let is_odd = |line: &str| margin_of(line).matches(' ').count() % 2 == 1 && !line.trim_start().starts_with('*');
    if old.lines().filter(|line| is_odd(line)).count() * 4 > old.lines().count() {
        return written.to_owned();
    }
    let straighten = |line: &str| match line.strip_prefix(' ') {
        Some(rest) if is_odd(line) && !known.contains(line) => format!("{rest}\n"),
        _ => format!("{line}\n"),
    };
    written.lines().map(straighten).collect()
}
