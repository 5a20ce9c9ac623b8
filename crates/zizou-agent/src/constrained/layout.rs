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

/// `line` without a comment at its end. In Python `//` divides, so it starts a comment only after a statement's end.
pub(super) fn code_of(line: &str) -> &str {
    let ends =
        [(" # ", 0), ("; //", 1), ("{ //", 1)].into_iter().filter_map(|(mark, kept)| Some(line.find(mark)? + kept));
    line[..ends.min().unwrap_or(line.len())].trim_end()
}

/// `line` with only the spaces that matter: those in quotes, and one between words.
pub(super) fn tightened(line: &str) -> String {
    let (mut tight, mut quote, mut has_gap) = (String::new(), None, false);
    for c in line.trim().chars() {
        if c.is_whitespace() && quote.is_none() {
            has_gap = true;
            continue;
        }
        if std::mem::take(&mut has_gap) && c.is_alphanumeric() && tight.ends_with(char::is_alphanumeric) {
            tight.push(' ');
        }
        if "\"'`".contains(c) {
            quote = if quote == Some(c) { None } else { quote.or(Some(c)) };
        }
        tight.push(c);
    }
    tight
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

/// The whitespace of `written`, put as `old` has it. A small model's tokens add stray spaces, and it has its own
/// habit of indenting. A line that stands so in `old` is left alone.
pub(super) fn straightened(written: &str, old: &str, may_double_spaces: bool) -> String {
    let written = in_the_unit_of(old, &without_odd_margins(written, old));
    let has_run = |line: &str| line.trim().split("  #").next().is_some_and(|code| code.contains("  "));
    if may_double_spaces || old.lines().any(has_run) {
        return written;
    }
    let single = |line: &str| match has_run(line) && !quotes_padding(line) {
        true => format!("{}{}\n", margin_of(line), line.split_whitespace().collect::<Vec<_>>().join(" ")),
        false => format!("{line}\n"),
    };
    written.lines().map(single).collect()
}

/// Whether a text in quotes has spaces that are meant, and not just one too many between words.
fn quotes_padding(line: &str) -> bool {
    let mut quoted = line.split(['"', '\'', '`']).skip(1).step_by(2);
    quoted.any(|text| text.starts_with("  ") || text.ends_with("  ") || text.contains("   "))
}

/// One level of indentation, if any line has one.
pub(super) fn unit(text: &str) -> Option<&str> {
    let indented = text.lines().filter(|line| !is_blank(line) && !line.trim_start().starts_with('*')).map(margin_of);
    indented.filter(|margin| !margin.is_empty()).min_by_key(|margin| margin.len())
}

fn in_the_unit_of(old: &str, written: &str) -> String {
    let Some((wanted, used)) =
        unit(old).zip(unit(written)).filter(|(wanted, used)| wanted != used && margin(written).is_empty())
    else {
        return written.to_owned();
    };
    let rescale = |line: &str| {
        let levels = margin_of(line).len() / used.len();
        format!("{}{}\n", wanted.repeat(levels), &line[levels * used.len()..])
    };
    written.lines().map(rescale).collect()
}

fn without_odd_margins(written: &str, old: &str) -> String {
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
