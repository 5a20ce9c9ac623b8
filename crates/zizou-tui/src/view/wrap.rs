//! Fitting styled text to a width. All text from outside passes here, and loses its power over the terminal.

use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::state::drawn;

pub(super) type Lines = Vec<Line<'static>>;

struct Filler {
    width: usize,
    lines: Lines,
    used: usize,
}

impl Filler {
    fn new_line(&mut self) {
        self.lines.push(Line::default());
        self.used = 0;
    }

    fn push(&mut self, text: &str, style: Style) {
        self.used += text.width();
        let Some(line) = self.lines.last_mut() else { return };
        match line.spans.last_mut().filter(|span| span.style == style) {
            Some(span) => span.content.to_mut().push_str(text),
            None => line.spans.push(Span::styled(text.to_owned(), style)),
        }
    }

    /// A word may be in several styles, and ends with its space.
    fn push_word(&mut self, word: &mut Vec<(&str, Style)>) {
        let width: usize = word.iter().map(|(text, _)| text.trim_end().width()).sum();
        if width > 0 && self.used + width > self.width && width <= self.width {
            self.new_line();
        }
        for (text, style) in word.drain(..) {
            if self.used + text.width() <= self.width {
                self.push(text, style);
                continue;
            }
            for grapheme in text.graphemes(true) {
                if self.used > 0 && self.used + grapheme.width() > self.width {
                    if grapheme == " " {
                        continue;
                    }
                    self.new_line();
                }
                self.push(grapheme, style);
            }
        }
    }
}

/// Breaks at line breaks, after spaces, and inside words that are too long.
pub(super) fn wrap<'a>(spans: impl IntoIterator<Item = Span<'a>>, width: usize) -> Lines {
    let spans: Vec<_> = spans.into_iter().map(|span| (drawn(&span.content), span.style)).collect();
    let mut filler = Filler { width: width.max(1), lines: vec![Line::default()], used: 0 };
    let mut word = Vec::new();
    for (text, style) in &spans {
        for piece in text.split_inclusive([' ', '\n']) {
            word.push((piece.trim_end_matches('\n'), *style));
            if piece.ends_with([' ', '\n']) {
                filler.push_word(&mut word);
            }
            if piece.ends_with('\n') {
                filler.new_line();
            }
        }
    }
    filler.push_word(&mut word);
    filler.lines
}

/// Wraps, with `mark` before the first line and as much space before the others.
pub(super) fn hang<'a>(mark: Span<'static>, spans: impl IntoIterator<Item = Span<'a>>, width: usize) -> Lines {
    let mut lines = wrap(spans, width.saturating_sub(mark.width()));
    let space = Span::raw(" ".repeat(mark.width()));
    for (position, line) in lines.iter_mut().enumerate() {
        line.spans.insert(0, if position == 0 { mark.clone() } else { space.clone() });
    }
    lines
}

pub(super) fn with_margin(margin: &Span<'static>, mut lines: Lines) -> Lines {
    lines.iter_mut().for_each(|line| line.spans.insert(0, margin.clone()));
    lines
}

/// One line of at most `width`, with an ellipsis where it was cut.
pub(super) fn clip<'a>(spans: impl IntoIterator<Item = Span<'a>>, width: usize) -> Line<'static> {
    let flat = |span: Span<'a>| (drawn(head(&span.content, 8 * width + 8)).replace('\n', " "), span.style);
    let spans: Vec<_> = spans.into_iter().map(flat).collect();
    let fits = spans.iter().map(|(text, _)| text.width()).sum::<usize>() <= width;
    let mut filler = Filler { width: width.saturating_sub(usize::from(!fits)), lines: vec![Line::default()], used: 0 };
    for (grapheme, style) in spans.iter().flat_map(|(text, style)| text.graphemes(true).map(move |g| (g, *style))) {
        if filler.used + grapheme.width() > filler.width {
            filler.push("…", style);
            break;
        }
        filler.push(grapheme, style);
    }
    filler.lines.remove(0)
}

pub(super) fn head(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

pub(super) fn tail(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

pub(super) fn more_lines(count: usize, width: usize) -> Line<'static> {
    clip([format!("… {count} more line{} (ctrl+o)", if count == 1 { "" } else { "s" }).dim()], width)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(lines: Lines) -> Vec<String> {
        lines.iter().map(|line| line.to_string().trim_end().to_owned()).collect()
    }

    #[test]
    fn a_word_stays_whole_across_styles_unless_it_is_too_long() {
        assert_eq!(
            texts(wrap(["see ".into(), "this".bold(), ", 表示表示表".into()], 7)),
            ["see", "this,", "表示表", "示表"]
        );
    }

    #[test]
    fn no_line_is_too_wide_and_no_text_is_lost() {
        let mut random = fastrand::Rng::with_seed(3);
        for width in 2..40 {
            let pieces = (0..300).map(|_| random.choice(["a", "word", " ", "\n", "表", "\t", "e\u{301}"]).unwrap());
            let text: String = pieces.collect();
            let lines = wrap([text.as_str().into()], width);
            assert!(lines.iter().all(|line| line.width() <= width));
            assert_eq!(texts(lines).concat().replace(' ', ""), text.replace([' ', '\n', '\t'], ""));
        }
    }
}
