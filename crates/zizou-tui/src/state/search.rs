//! Finding text in the transcript, the latest first.

use pulldown_cmark::{Event, Parser};
use zizou_agent::journal::FileChange;

use super::{Draft, Entry, ToolUse, Transcript, Vertical};

/// One place where the text stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Hit {
    pub(crate) entry: usize,
    /// How many hits in the same entry come before it.
    pub(crate) earlier: usize,
}

#[derive(Debug)]
pub(crate) struct Search {
    pub(crate) query: Draft,
    /// Each entry's text in lower case, as it was when the search began.
    texts: Vec<String>,
    /// The latest comes first.
    pub(crate) hits: Vec<Hit>,
    pub(crate) selected: usize,
    /// The entry that was unfolded to show the selected hit.
    unfolded: Option<usize>,
}

impl Search {
    pub(crate) fn new(query: &str, transcript: &mut Transcript) -> Self {
        let texts = transcript.items.iter().map(|item| text_of(&item.entry).to_lowercase()).collect();
        let mut search = Self { query: Draft::default(), texts, hits: Vec::new(), selected: 0, unfolded: None };
        search.query.insert(query);
        search.restart(transcript);
        search
    }

    /// What is looked for, in lower case.
    pub(crate) fn wanted(&self) -> String {
        self.query.whole().to_lowercase()
    }

    /// Follows a change of the query.
    pub(crate) fn restart(&mut self, transcript: &mut Transcript) {
        let wanted = self.wanted();
        self.hits.clear();
        self.selected = 0;
        for (entry, text) in self.texts.iter().enumerate().rev().filter(|_| !wanted.is_empty()) {
            let count = text.matches(&wanted).count();
            self.hits.extend((0..count).rev().map(|earlier| Hit { entry, earlier }));
        }
        self.show(transcript);
    }

    /// Up goes to the hit above.
    pub(crate) fn select(&mut self, direction: Vertical, transcript: &mut Transcript) {
        self.selected = direction.opposite().next_position(self.selected, self.hits.len());
        self.show(transcript);
    }

    fn show(&mut self, transcript: &mut Transcript) {
        if let Some(entry) = self.unfolded.take() {
            transcript.set_unfolded(entry, false);
        }
        let Some(hit) = self.hits.get(self.selected).copied() else { return };
        if transcript.items.get(hit.entry).is_some_and(|item| !item.is_unfolded) {
            transcript.set_unfolded(hit.entry, true);
            self.unfolded = Some(hit.entry);
        }
        transcript.pending_hit = Some(hit);
    }
}

/// The words of an entry, in the order in which it shows them when it is unfolded.
fn text_of(entry: &Entry) -> String {
    match entry {
        Entry::Answer(markdown) | Entry::Markdown(markdown) => without_markup(markdown),
        Entry::Prompt { text, .. }
        | Entry::Reasoning(text)
        | Entry::Drafting { text, .. }
        | Entry::Note(_, text)
        | Entry::Step { title: text, .. }
        | Entry::Handover { details: text, .. }
        | Entry::Verdict { reason: text, .. } => text.clone(),
        Entry::Tool(tool) => text_of_call(tool),
        Entry::Plan(plan, _) => plan.to_string(),
        Entry::Diff(files) => files.iter().map(diff).collect(),
        Entry::Welcome { .. } | Entry::Summary { .. } => String::new(),
    }
}

fn text_of_call(tool: &ToolUse) -> String {
    let inner: String = tool.inner.iter().map(text_of_call).collect();
    let shown = |file: &FileChange| if tool.is_about_one_file() { file.diff.clone() } else { diff(file) };
    let diffs: String = tool.files.iter().map(shown).collect();
    format!("{}\n{inner}{}\n{diffs}", tool.subject, tool.output)
}

fn diff(file: &FileChange) -> String {
    format!("{}\n{}", file.path, file.diff)
}

fn without_markup(markdown: &str) -> String {
    let mut plain = String::new();
    for event in Parser::new(markdown) {
        match event {
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => plain += &text,
            Event::SoftBreak | Event::HardBreak => plain.push('\n'),
            _ => {}
        }
    }
    plain
}
