//! Markdown as lines of a given width.

use std::mem;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::highlight::Highlighter;
use super::style::ACCENT;
use super::table::Table;
use super::wrap::{Lines, with_margin, wrap};

pub(super) const OPTIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_TASKLISTS);
/// Deeper lists and quotes are indented no further.
const MAX_MARGINS: usize = 6;

struct Writer<'h> {
    width: usize,
    highlighter: &'h mut Highlighter,
    lines: Lines,
    /// The text of the block that is being read.
    inline: Vec<Span<'static>>,
    styles: Vec<Style>,
    margins: Vec<Margin>,
    /// The next number of each open list, or `None` for bullets.
    lists: Vec<Option<u64>>,
    /// Each open link's address, and where its text begins.
    links: Vec<(String, usize)>,
    language: String,
    table: Option<Table>,
    needs_gap: bool,
}

struct Margin {
    /// What the next line gets, such as a bullet.
    next: Span<'static>,
    later: Span<'static>,
}

pub(super) fn markdown(source: &str, width: usize, highlighter: &mut Highlighter) -> Lines {
    let mut writer = Writer {
        width,
        highlighter,
        lines: Vec::new(),
        inline: Vec::new(),
        styles: Vec::new(),
        margins: Vec::new(),
        lists: Vec::new(),
        links: Vec::new(),
        language: String::new(),
        table: None,
        needs_gap: false,
    };
    Parser::new_ext(source, OPTIONS).for_each(|event| writer.take(event));
    writer.lines
}

pub(super) fn code(language: &str, source: &str, width: usize, highlighter: &mut Highlighter) -> Lines {
    let lines = highlighter.lines(language, source).into_iter().flat_map(|line| wrap(line, width.saturating_sub(2)));
    with_margin(&"  ".into(), lines.collect())
}

impl Writer<'_> {
    fn take(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.write(&text, Style::new()),
            Event::Code(text) => self.write(&text, Style::new().fg(ACCENT)),
            // A model that breaks a line means it.
            Event::SoftBreak | Event::HardBreak => self.write("\n", Style::new()),
            Event::TaskListMarker(is_done) => self.write(if is_done { "[x] " } else { "[ ] " }, Style::new()),
            Event::Rule => {
                self.emit(vec!["─".repeat(self.room().min(40)).dim().into()]);
                self.needs_gap = true;
            }
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag<'_>) {
        let plain = Style::new();
        match tag {
            Tag::Emphasis => self.push_style(plain.italic()),
            Tag::Strong => self.push_style(plain.bold()),
            Tag::Strikethrough => self.push_style(plain.crossed_out()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((dest_url.to_string(), self.inline.len()));
                self.push_style(plain.underlined());
            }
            Tag::TableHead | Tag::TableRow => {
                self.push_style(if tag == Tag::TableHead { plain.bold() } else { plain });
                self.table.iter_mut().for_each(|table| table.rows.push(Vec::new()));
            }
            Tag::TableCell => {}
            block => {
                self.flush();
                self.open_block(block);
            }
        }
    }

    fn open_block(&mut self, tag: Tag<'_>) {
        match tag {
            Tag::Heading { level: HeadingLevel::H1, .. } => self.push_style(Style::new().bold().underlined()),
            Tag::Heading { .. } => self.push_style(Style::new().bold()),
            Tag::BlockQuote(_) => {
                self.emit(Vec::new());
                self.margins.push(Margin { next: "│ ".dim(), later: "│ ".dim() });
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                info.split([' ', ',']).next().unwrap_or_default().clone_into(&mut self.language);
            }
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let number = self.lists.last_mut().and_then(Option::as_mut).map(|next| mem::replace(next, *next + 1));
                let bullet = number.map_or("• ".to_owned(), |number| format!("{number}. ")).dim();
                self.emit(Vec::new());
                self.margins.push(Margin { later: " ".repeat(bullet.width()).into(), next: bullet });
            }
            Tag::Table(alignments) => self.table = Some(Table { alignments, rows: Vec::new() }),
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::TableHead | TagEnd::TableRow => {
                self.styles.pop();
            }
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                let (address, start) = self.links.pop().unwrap_or_default();
                if self.inline.get(start).is_none_or(|text| text.content != address) {
                    self.write(&format!(" ({address})"), Style::new().dim());
                }
            }
            TagEnd::TableCell => {
                if let Some(row) = self.table.as_mut().and_then(|table| table.rows.last_mut()) {
                    row.push(mem::take(&mut self.inline));
                }
            }
            TagEnd::Item => {
                self.flush();
                self.margins.pop();
            }
            block => self.close_block(block),
        }
    }

    fn close_block(&mut self, tag: TagEnd) {
        let room = self.room();
        match tag {
            TagEnd::CodeBlock => {
                let source: String = self.inline.drain(..).map(|span| span.content).collect();
                let lines = code(&mem::take(&mut self.language), &source, room, self.highlighter);
                self.emit(lines);
            }
            TagEnd::Table => {
                let lines = self.table.take().map(|table| table.lines(room));
                self.emit(lines.unwrap_or_default());
            }
            TagEnd::Heading(_) => drop(self.styles.pop()),
            TagEnd::BlockQuote(_) => drop(self.margins.pop()),
            TagEnd::List(_) => drop(self.lists.pop()),
            _ => {}
        }
        self.flush();
        self.needs_gap |= self.lists.is_empty() || !matches!(tag, TagEnd::List(_));
    }

    fn push_style(&mut self, style: Style) {
        self.styles.push(self.styles.last().copied().unwrap_or_default().patch(style));
    }

    fn write(&mut self, text: &str, style: Style) {
        self.inline.push(Span::styled(text.to_owned(), self.styles.last().copied().unwrap_or_default().patch(style)));
    }

    fn room(&self) -> usize {
        self.width.saturating_sub(self.margins.iter().take(MAX_MARGINS).map(|margin| margin.later.width()).sum())
    }

    fn flush(&mut self) {
        if !self.inline.is_empty() {
            let lines = wrap(mem::take(&mut self.inline), self.room());
            self.emit(lines);
        }
    }

    /// Adds lines behind their margins, after the gap that the last block asked for.
    fn emit(&mut self, lines: Lines) {
        if mem::take(&mut self.needs_gap) {
            self.lines.push(self.margins.iter().take(MAX_MARGINS).map(|margin| margin.later.clone()).collect());
        }
        for line in lines {
            let margins = self.margins.iter_mut().take(MAX_MARGINS);
            let marks = margins.map(|margin| mem::replace(&mut margin.next, margin.later.clone()));
            self.lines.push(Line::from_iter(marks.chain(line.spans)));
        }
    }
}
