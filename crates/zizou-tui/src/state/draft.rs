//! Text that is being typed.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;
use zizou_agent::journal::printable;

use super::Vertical;

/// A longer paste shows as a label, and is put back when the draft is sent.
const MAX_SHOWN_PASTE_BYTES: usize = 2_000;
const MAX_SHOWN_PASTE_LINES: usize = 10;
/// The draft is laid out for every frame, so a longer text is never opened in it.
const MAX_OPEN_BYTES: usize = 50_000;
const TAB: &str = "    ";

#[derive(Clone, Copy, Debug)]
pub(crate) enum Motion {
    Left,
    Right,
    WordLeft,
    WordRight,
    /// Back to the white space before the last run of other characters.
    SpaceLeft,
    LineStart,
    LineEnd,
}

#[derive(Debug, Default)]
pub(crate) struct Draft {
    text: String,
    /// A byte offset, always between graphemes.
    cursor: usize,
    /// The folds of earlier drafts are kept too, so that a line which was sent can be shown as it was typed.
    folds: Vec<Fold>,
    last_cut: String,
    /// The columns that it was last drawn in.
    pub(crate) width: usize,
}

/// A label in the draft, and the text that is sent in its place.
#[derive(Debug)]
struct Fold {
    label: String,
    text: String,
    kind: FoldKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FoldKind {
    Paste,
    /// The text is the image's mention.
    Image,
}

fn with_plain_line_breaks(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A part of a draft as it is drawn.
pub(crate) fn drawn(text: &str) -> String {
    printable(text).replace('\t', TAB)
}

impl Draft {
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub(crate) fn before_cursor(&self) -> &str {
        &self.text[..self.cursor]
    }

    /// The text, with what each label stands for in its place.
    pub(crate) fn whole(&self) -> String {
        self.folds.iter().rev().fold(self.text.clone(), |text, fold| text.replace(&fold.label, &fold.text))
    }

    /// `text`, with a label in the place of each paste or image that it holds.
    pub(crate) fn folded(&self, text: &str) -> String {
        self.folds.iter().rev().fold(text.to_owned(), |text, fold| text.replace(&fold.text, &fold.label))
    }

    pub(crate) fn replace(&mut self, text: &str) {
        self.text.clear();
        self.cursor = 0;
        match self.folded(&with_plain_line_breaks(text)) {
            text if text.len() > MAX_OPEN_BYTES => self.paste(&text),
            text => self.insert(&text),
        }
    }

    pub(crate) fn insert(&mut self, text: &str) {
        self.splice(self.cursor, text);
    }

    /// Replaces what stands between `start` and the cursor.
    pub(crate) fn splice(&mut self, start: usize, text: &str) {
        self.text.replace_range(start..self.cursor, text);
        self.cursor = start + text.len();
    }

    pub(crate) fn paste(&mut self, text: &str) {
        let text = with_plain_line_breaks(text);
        let lines = text.trim().lines().count();
        if lines == 0 || (text.len() <= MAX_SHOWN_PASTE_BYTES && lines <= MAX_SHOWN_PASTE_LINES) {
            return self.insert(&text);
        }
        let size = match lines {
            ..=1 => format!("{} characters", text.chars().count()),
            _ => format!("{lines} lines"),
        };
        // The last line break stays outside, since a line is trimmed when it is sent.
        let (body, end) = text.split_at(text.trim_end().len());
        self.fold(FoldKind::Paste, body.to_owned(), |number| format!("[paste {number}: {size}]"));
        self.insert(if end.contains('\n') { "\n" } else { "" });
    }

    /// Adds a label for the image called `name`, which `mention` attaches.
    pub(crate) fn attach_image(&mut self, name: Option<&str>, mention: String) {
        if self.before_cursor().ends_with('@') {
            self.delete(Motion::Left);
        }
        // A mention must be a word of its own.
        if self.before_cursor().ends_with(|c: char| !c.is_whitespace()) {
            self.insert(" ");
        }
        let name = name.map(|name| format!(": {name:.40}")).unwrap_or_default();
        self.fold(FoldKind::Image, mention, |number| format!("[image {number}{name}]"));
        self.insert(" ");
    }

    fn fold(&mut self, kind: FoldKind, text: String, label: impl FnOnce(usize) -> String) {
        let label = label(self.folds.iter().filter(|fold| fold.kind == kind).count() + 1);
        self.insert(&label);
        self.folds.push(Fold { label, text, kind });
    }

    /// Whether the draft holds the label of a paste.
    pub(crate) fn has_paste(&self) -> bool {
        self.labels().any(|(_, fold)| fold.kind == FoldKind::Paste)
    }

    /// Puts the paste that is nearest to the cursor in the place of its label. Returns whether it was short enough.
    pub(crate) fn open_paste(&mut self) -> bool {
        let pastes = self.labels().filter(|(_, fold)| fold.kind == FoldKind::Paste);
        let nearest = pastes.min_by_key(|(at, _)| at.start.abs_diff(self.cursor).min(at.end.abs_diff(self.cursor)));
        let Some((at, fold)) = nearest.filter(|(_, fold)| fold.text.len() <= MAX_OPEN_BYTES) else { return false };
        let text = fold.text.clone();
        self.cursor = at.end;
        self.splice(at.start, &text);
        true
    }

    pub(crate) fn go(&mut self, motion: Motion) {
        self.move_to(self.target(motion));
    }

    /// The cursor jumps over a label, since typing inside one would lose its paste.
    fn move_to(&mut self, to: usize) {
        let around = self.labels().map(|(label, _)| label).find(|label| label.start < to && to < label.end);
        self.cursor = around.map_or(to, |label| if to < self.cursor { label.start } else { label.end });
    }

    fn labels(&self) -> impl Iterator<Item = (Range<usize>, &Fold)> {
        self.folds.iter().flat_map(|fold| {
            self.text.match_indices(&fold.label).map(move |(start, label)| (start..start + label.len(), fold))
        })
    }

    pub(crate) fn delete(&mut self, motion: Motion) {
        self.remove(self.target(motion));
    }

    pub(crate) fn cut(&mut self, motion: Motion) {
        let cut = self.remove(self.target(motion));
        if !cut.is_empty() {
            self.last_cut = cut;
        }
    }

    /// Empties the draft so that [`yank`](Self::yank) brings it back.
    pub(crate) fn cut_all(&mut self) {
        (self.last_cut, self.cursor) = (std::mem::take(&mut self.text), 0);
    }

    pub(crate) fn yank(&mut self) {
        self.insert(&self.last_cut.clone());
    }

    fn remove(&mut self, to: usize) -> String {
        let mut range = self.cursor.min(to)..self.cursor.max(to);
        // What is left of a label would be sent in place of its paste.
        for (label, _) in self.labels() {
            if !range.is_empty() && label.start < range.end && range.start < label.end {
                range = range.start.min(label.start)..range.end.max(label.end);
            }
        }
        self.cursor = range.start;
        self.text.drain(range).collect()
    }

    fn target(&self, motion: Motion) -> usize {
        let (before, after) = self.text.split_at(self.cursor);
        let is_word = |(_, piece): &(usize, &str)| piece.contains(char::is_alphanumeric);
        match motion {
            Motion::Left => self.cursor - before.graphemes(true).next_back().map_or(0, str::len),
            Motion::Right => self.cursor + after.graphemes(true).next().map_or(0, str::len),
            Motion::WordLeft => before.split_word_bound_indices().rfind(is_word).map_or(0, |(at, _)| at),
            Motion::WordRight => {
                let word = after.split_word_bound_indices().find(is_word);
                self.cursor + word.map_or(after.len(), |(at, word)| at + word.len())
            }
            Motion::SpaceLeft => before.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len(),
            Motion::LineStart => before.rfind('\n').map_or(0, |at| at + 1),
            Motion::LineEnd => self.cursor + after.find('\n').unwrap_or(after.len()),
        }
    }

    /// The text's rows, broken after a space where there is one.
    pub(crate) fn rows(&self) -> Vec<Range<usize>> {
        let (mut rows, mut start, mut used) = (Vec::new(), 0, 0);
        let mut after_space = None;
        for (at, grapheme) in self.text.grapheme_indices(true) {
            let width = drawn(grapheme).width();
            if grapheme == "\n" {
                rows.push(start..at);
                (start, used, after_space) = (at + 1, 0, None);
                continue;
            }
            if used > 0 && used + width > self.width {
                let (end, used_there) = after_space.take().unwrap_or((at, used));
                rows.push(start..end);
                (start, used) = (end, used - used_there);
            }
            used += width;
            if grapheme == " " {
                after_space = Some((at + 1, used));
            }
        }
        rows.push(start..self.text.len());
        rows
    }

    /// The cursor's row and column.
    pub(crate) fn position(&self, rows: &[Range<usize>]) -> (usize, usize) {
        let row = rows.iter().rposition(|row| row.start <= self.cursor).unwrap_or(0);
        (row, drawn(&self.text[rows[row].start..self.cursor]).width())
    }

    /// Moves to the next row that way, and says whether there was one.
    pub(crate) fn move_vertically(&mut self, direction: Vertical) -> bool {
        let rows = self.rows();
        let (row, column) = self.position(&rows);
        let Some(target) = row.checked_add_signed(direction.step()).and_then(|row| rows.get(row)) else { return false };
        let mut used = 0;
        let mut graphemes = self.text[target.clone()].grapheme_indices(true);
        let past_column = graphemes.find(|(_, grapheme)| {
            used += drawn(grapheme).width();
            used > column
        });
        self.move_to(past_column.map_or(target.end, |(at, _)| target.start + at));
        // The end of a wrapped row is the start of the next.
        if self.position(&rows).0 == row {
            self.go(Motion::Left);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draft(text: &str, width: usize) -> Draft {
        let mut draft = Draft { width, ..Draft::default() };
        draft.paste(text);
        draft
    }

    #[test]
    fn it_is_edited_by_grapheme_and_measured_by_width() {
        let mut draft = draft("9.15\u{202f}AM 表示e\u{301}👩‍👩‍👧", 80);
        draft.delete(Motion::Left);
        draft.delete(Motion::Left);
        assert_eq!(draft.position(&draft.rows()), (0, 12));
        draft.go(Motion::WordLeft);
        draft.delete(Motion::Left);
        assert_eq!(draft.text(), "9.15\u{202f}AM 示");
    }

    #[test]
    fn a_long_paste_is_one_label_until_it_is_sent() {
        let text = "line\r\n".repeat(199_999) + "line";
        let mut draft = draft(&text, 80);
        assert_eq!(draft.text(), "[paste 1: 200000 lines]");
        assert_eq!(draft.whole(), text.replace('\r', ""));
        draft.go(Motion::WordLeft);
        draft.insert(">");
        draft.go(Motion::Right);
        assert_eq!(draft.before_cursor(), ">[paste 1: 200000 lines]");
        draft.delete(Motion::Left);
        assert_eq!(draft.whole(), ">");
    }

    #[test]
    fn no_run_of_edits_loses_the_cursor() {
        use Motion::*;
        let mut random = fastrand::Rng::with_seed(7);
        for width in 0..12 {
            let mut draft = draft("", width);
            for _ in 0..1_000 {
                let motion = random.choice([Left, Right, WordLeft, WordRight, SpaceLeft, LineStart, LineEnd]).unwrap();
                match random.u8(0..7) {
                    0 => draft.go(motion),
                    1 => draft.cut(motion),
                    2 => drop(draft.move_vertically(random.choice([Vertical::Up, Vertical::Down]).unwrap())),
                    _ => draft.paste(random.choice(["ab", " ", "\r\n", "表", "\u{301}", "🇫", "\t", "\x1b"]).unwrap()),
                }
                let rows = draft.rows();
                let (row, _) = draft.position(&rows);
                assert!(draft.cursor <= rows[row].end);
            }
        }
    }
}
