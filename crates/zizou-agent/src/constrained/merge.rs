//! Fitting what a model wrote into the file, so that only what was asked for changes.

use std::ops::Range;
use std::path::Path;

use similar::{Algorithm, DiffTag, capture_diff_slices};
use zizou_tools::{Definition, definitions};

use super::wording::Wording;

fn split(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// `old`, with `written` in place of the lines that the model was `shown`.
pub(super) fn merge(path: &Path, old: &str, shown: Range<usize>, written: &str, wording: &Wording) -> String {
    let ends_open = !old.is_empty() && !old.ends_with('\n');
    let closed = if ends_open { format!("{old}\n") } else { old.to_owned() };
    let lines = split(&closed);
    let before = lines[shown.clone()].concat();
    let after = with_lost_definitions(path, &dedent(&before), &dedent(written), wording);
    let after = keep_untouched_lines(&before, &indent(&after, margin(&before)));
    let mut merged = [lines[..shown.start].concat(), after, lines[shown.end..].concat()].concat();
    if ends_open {
        merged.pop();
    }
    merged
}

/// The indentation that every line of `text` has.
fn margin(text: &str) -> &str {
    let indents =
        text.lines().filter(|line| !line.trim().is_empty()).map(|line| &line[..line.len() - line.trim_start().len()]);
    indents.min_by_key(|indent| indent.len()).unwrap_or_default()
}

pub(super) fn dedent(text: &str) -> String {
    let margin = margin(text);
    split(text).into_iter().map(|line| line.strip_prefix(margin).unwrap_or(line)).collect()
}

fn indent(text: &str, margin: &str) -> String {
    split(text)
        .into_iter()
        .map(|line| if line.trim().is_empty() { line.to_owned() } else { format!("{margin}{line}") })
        .collect()
}

fn outermost(path: &Path, text: &str) -> Vec<Definition> {
    definitions(path, text.as_bytes()).into_iter().filter(|definition| definition.depth == 0).collect()
}

/// A small model often writes only the definitions that it changed. Then those are put into `before`.
fn with_lost_definitions(path: &Path, before: &str, written: &str, wording: &Wording) -> String {
    let (old, new) = (outermost(path, before), outermost(path, written));
    let is_lost = |kept: &Definition| new.iter().all(|found| found.name != kept.name) && !wording.names(&kept.name);
    if new.is_empty() || wording.removes() || !old.iter().any(is_lost) {
        return written.to_owned();
    }
    let (old_lines, new_lines) = (split(before), split(written));
    let text_of = |definition: &Definition| new_lines[definition.lines.clone()].concat();
    let (mut merged, mut done) = (String::new(), 0);
    for definition in &old {
        let start = definition.lines.start.max(done);
        merged += &old_lines[done..start].concat();
        done = definition.lines.end.max(start);
        merged += &new
            .iter()
            .find(|found| found.name == definition.name)
            .map_or_else(|| old_lines[start..done].concat(), text_of);
    }
    for added in new.iter().filter(|found| old.iter().all(|known| known.name != found.name)) {
        merged += &format!("\n{}", text_of(added));
    }
    merged + &old_lines[done..].concat()
}

/// `after`, but with the bytes of `before` for each line that differs in no more than inner spacing.
fn keep_untouched_lines(before: &str, after: &str) -> String {
    let (old, new) = (split(before), split(after));
    let essence = |lines: &[&str]| lines.iter().map(|line| essence(line)).collect::<Vec<_>>();
    let mut kept = String::new();
    for operation in capture_diff_slices(Algorithm::Patience, &essence(&old), &essence(&new)) {
        let (tag, from, to) = operation.as_tag_tuple();
        let is_blank = old[from.clone()].iter().chain(&new[to.clone()]).all(|line| line.trim().is_empty());
        kept += &if tag == DiffTag::Equal || is_blank { old[from].concat() } else { new[to].concat() };
    }
    kept
}

/// A line's indentation and words. Spacing counts inside quotes, where it is data.
fn essence(line: &str) -> String {
    if line.trim().is_empty() || line.contains(['"', '\'', '`']) {
        return line.trim_end().to_owned();
    }
    let words: Vec<_> = line.split_whitespace().collect();
    format!("{}{}", margin(line), words.join(" "))
}

#[cfg(all(test, feature = "grammars"))]
mod tests {
    use super::*;

    fn merged(old: &str, shown: Range<usize>, written: &str, request: &str) -> String {
        merge("a.py".as_ref(), old, shown, written, &Wording::of(request))
    }

    #[test]
    fn what_the_model_left_out_stays() {
        let old = "import os\n\ndef a():\n    return 1\n\ndef b():\n    return 2\n";
        assert_eq!(merged(old, 0..7, "def b():\n    return 3\n", "Fix b"), old.replace('2', "3"));
    }

    #[test]
    fn a_method_goes_back_at_its_depth() {
        let old = "class A:\n    def a(self):\n        return 1\n    x = 0";
        assert_eq!(merged(old, 1..3, "def a(self):\n    return 5\n", "Fix a"), old.replace('1', "5"));
    }

    #[test]
    fn lines_that_were_only_respaced_keep_their_bytes() {
        assert_eq!(merged("a   = 1\n\n\nb   = 2\n", 0..4, "a = 1\n\nb = 3\n", "Set b to 3"), "a   = 1\n\n\nb = 3\n");
    }
}
