//! The part of a long file that a request is about.

use std::ops::Range;
use std::path::{Path, PathBuf};

use zizou_tools::{Workspace, definitions, relevant_passages};

use super::wording::Wording;
use crate::clip;
use crate::context::file_part;

/// A file up to this size is rewritten whole: at ten tokens a second, that takes half a minute.
pub(super) const SHORT_FILE_BYTES: usize = 1_000;
/// A definition longer than this is looked at in its parts.
const LONG_DEFINITION_LINES: usize = 30;
const MAX_PASSAGE_LINES: usize = 14;

/// A definition, a section, or a run of lines between them.
pub(super) struct Passage {
    pub(super) name: String,
    pub(super) lines: Range<usize>,
}

/// The passages of `text` that bear on the request, the likeliest first.
pub(super) fn likeliest(path: &Path, text: &str, wording: &Wording) -> Vec<Passage> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let passages = passages(path, text, &lines);
    let texts: Vec<_> = passages.iter().map(|passage| lines[passage.lines.clone()].concat()).collect();
    let named: Vec<_> =
        passages.iter().zip(&texts).map(|(passage, text)| (passage.name.as_str(), text.as_str())).collect();
    let mut ranked = relevant_passages(&named, &wording.text);
    let identifiers = wording.identifiers();
    ranked.sort_by_key(|(position, _)| !identifiers.contains(&named[*position].0));

    let mut passages: Vec<_> = passages.into_iter().map(Some).collect();
    ranked.into_iter().filter_map(|(position, _)| passages[position].take()).collect()
}

fn passages(path: &Path, text: &str, lines: &[&str]) -> Vec<Passage> {
    let all = definitions(path, text.as_bytes());
    let (mut passages, mut done) = (Vec::new(), 0);
    for (position, definition) in all.iter().enumerate() {
        let has_parts = all.get(position + 1).is_some_and(|next| next.depth > definition.depth);
        if definition.lines.start < done || (has_parts && definition.lines.len() > LONG_DEFINITION_LINES) {
            continue;
        }
        passages.extend(runs(path, lines, done..definition.lines.start));
        passages.push(Passage { name: definition.name.clone(), lines: definition.lines.clone() });
        done = definition.lines.end;
    }
    passages.extend(runs(path, lines, done..lines.len()));
    passages
}

/// Splits lines at a document's headings, or else at blank lines, and where a run grows too long.
fn runs(path: &Path, lines: &[&str], range: Range<usize>) -> Vec<Passage> {
    let is_document = super::block::language(path) == "markdown";
    let mut runs: Vec<Passage> = Vec::new();
    for at in range.filter(|at| !lines[*at].trim().is_empty()) {
        let heading = lines[at].strip_prefix('#').filter(|_| is_document);
        let continues = |run: &&mut Passage| {
            heading.is_none() && (is_document || run.lines.end == at) && run.lines.len() < MAX_PASSAGE_LINES
        };
        match runs.last_mut().filter(continues) {
            Some(run) => run.lines.end = at + 1,
            None => runs.push(Passage { name: heading.unwrap_or_default().to_owned(), lines: at..at + 1 }),
        }
    }
    runs
}

/// The files, or their likeliest passages, in about `room` bytes.
pub(super) fn show(workspace: &Workspace, files: &[PathBuf], wording: &Wording, room: usize) -> String {
    let room = room / files.len().max(1);
    let show = |path: &PathBuf| {
        let text = workspace.peek(path).ok()?;
        if text.len() <= room {
            return Some(file_part(path, &text) + "\n");
        }
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let best: String =
            likeliest(path, &text, wording).into_iter().map(|passage| lines[passage.lines].concat() + "\n").collect();
        Some(file_part(path, clip::head(if best.is_empty() { &text } else { &best }, room)) + "\n")
    };
    files.iter().filter_map(show).collect()
}
