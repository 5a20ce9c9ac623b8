//! A file's change, with line numbers and the changed words marked.

use std::time::Duration;

use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use similar::{ChangeTag, TextDiff};
use zizou_agent::journal::{Change, FileChange};

use super::wrap::{Lines, clip, hang, head, more_lines};

/// Words are compared only in lines up to this long.
const MAX_COMPARED_BYTES: usize = 1_000;
/// Of a longer line, a folded diff shows the start.
const MAX_FOLDED_BYTES: usize = 400;
/// Lines that are less alike than this were replaced, and not edited.
const MIN_LIKENESS: f32 = 0.4;

struct Row<'a> {
    sign: char,
    number: Option<usize>,
    text: &'a str,
    /// The line that this one became, or came from.
    partner: Option<&'a str>,
}

pub(super) fn counts(file: &FileChange) -> Vec<Span<'static>> {
    let added = (file.added > 0).then(|| format!(" +{}", file.added).green());
    let removed = (file.removed > 0).then(|| format!(" -{}", file.removed).red());
    let change = (file.change != Change::Modified).then(|| format!(" ({})", file.change).dim());
    [added, removed, change].into_iter().flatten().collect()
}

pub(super) fn heading(file: &FileChange, width: usize) -> Line<'static> {
    clip([file.path.as_str().bold()].into_iter().chain(counts(file)), width)
}

/// With a `limit`, only so many rows are shown.
pub(super) fn diff(file: &FileChange, limit: Option<usize>, width: usize) -> Lines {
    let rows = rows(&file.diff);
    let digits = rows.iter().filter_map(|row| row.number).max().unwrap_or(0).to_string().len();
    let shown = &rows[..limit.unwrap_or(usize::MAX).min(rows.len())];
    let mut lines = Lines::new();
    for row in shown {
        let style = match row.sign {
            '+' => Style::new().green(),
            '-' => Style::new().red(),
            _ => Style::new().dim(),
        };
        let number = row.number.map(|number| number.to_string()).unwrap_or_default();
        let spans = match row.text.len() {
            MAX_FOLDED_BYTES.. if limit.is_some() => {
                vec![Span::styled(format!("{}…", head(row.text, MAX_FOLDED_BYTES)), style)]
            }
            _ => words(row, style),
        };
        lines.extend(hang(Span::styled(format!("{number:>digits$} {} ", row.sign), style.dim()), spans, width));
    }
    lines.extend((shown.len() < rows.len()).then(|| more_lines(rows.len() - shown.len(), width)));
    lines
}

fn rows(unified: &str) -> Vec<Row<'_>> {
    let (mut rows, mut old, mut new) = (Vec::new(), 0, 0);
    let next = |number: &mut usize| Some(std::mem::replace(number, *number + 1));
    for line in unified.lines() {
        let (sign, number, text) = match line.split_at_checked(1) {
            Some(("@", header)) => {
                let start = |sign| header.split([sign]).nth(1)?.split([',', ' ']).next()?.parse().ok();
                (old, new) = (start('-').unwrap_or(0), start('+').unwrap_or(0));
                if rows.is_empty() {
                    continue;
                }
                ('⋮', None, "")
            }
            Some(("-", text)) => ('-', next(&mut old), text),
            Some(("+", text)) => ('+', next(&mut new), text),
            Some((" ", text)) => (' ', next(&mut old).and(next(&mut new)), text),
            _ => (' ', None, line),
        };
        rows.push(Row { sign, number, text, partner: None });
    }
    for run in rows.chunk_by_mut(|a, b| matches!((a.sign, b.sign), ('-', '-' | '+') | ('+', '+'))) {
        let (removed, added) = run.split_at_mut(run.iter().take_while(|row| row.sign == '-').count());
        for (removed, added) in removed.iter_mut().zip(added) {
            (removed.partner, added.partner) = (Some(added.text), Some(removed.text));
        }
    }
    rows
}

fn tokens(line: &str) -> Vec<&str> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let pieces = line.split_inclusive(|c| !is_name(c));
    let halves = pieces.map(|piece| piece.split_at(piece.trim_end_matches(|c| !is_name(c)).len()));
    halves.flat_map(<[&str; 2]>::from).filter(|token| !token.is_empty()).collect()
}

fn words(row: &Row<'_>, style: Style) -> Vec<Span<'static>> {
    let whole = vec![Span::styled(row.text.to_owned(), style)];
    let Some(partner) = row.partner.filter(|partner| partner.len().max(row.text.len()) <= MAX_COMPARED_BYTES) else {
        return whole;
    };
    let (theirs, ours) = (tokens(partner), tokens(row.text));
    let comparison = TextDiff::configure().timeout(Duration::from_millis(5)).diff_slices(&theirs, &ours);
    // Any two lines share their spaces.
    let is_shared =
        |change: similar::Change<&str>| change.tag() == ChangeTag::Equal && !change.value().trim().is_empty();
    if comparison.ratio() < MIN_LIKENESS || !comparison.iter_all_changes().any(is_shared) {
        return whole;
    }
    let changes = comparison.iter_all_changes().filter(|change| change.tag() != ChangeTag::Delete);
    let mark = |tag| if tag == ChangeTag::Insert { style.reversed() } else { style };
    changes.map(|change| Span::styled(change.value().to_owned(), mark(change.tag()))).collect()
}

#[cfg(test)]
mod tests {
    use ratatui::style::Modifier;

    use super::*;

    #[test]
    fn only_the_changed_words_are_marked() {
        let file = FileChange::between("a", Some(b"x\nrate = tax(20)\n"), Some(b"x\nrate = tax(21)\n"));
        let spans = diff(&file, None, 40).into_iter().flat_map(|line| line.spans);
        let marked = spans.filter(|span| span.style.add_modifier.contains(Modifier::REVERSED));
        assert_eq!(marked.map(|span| span.content).collect::<Vec<_>>(), ["20", "21"]);
    }
}
