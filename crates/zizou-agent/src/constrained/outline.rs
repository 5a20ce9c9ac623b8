//! The parts of a file that can be shown or changed on their own.

use std::ops::Range;
use std::path::Path;

use zizou_tools::definitions;

use super::block::FENCE;
use super::language::Language;
use super::layout::{margin_of, split};

const MAX_RUN_LINES: usize = 14;
/// A longer member of a JSON file is looked at in its parts.
const MAX_MEMBER_LINES: usize = 20;
const MAX_JSON_DEPTH: usize = 8;

/// A function, method or class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Symbol {
    pub(super) name: String,
    pub(super) lines: Range<usize>,
    /// The position of the symbol that it is inside.
    pub(super) parent: Option<usize>,
    pub(super) has_members: bool,
}

/// A definition, a section, a member, or a run of lines between them.
#[derive(Clone, Debug)]
pub(super) struct Passage {
    pub(super) name: String,
    pub(super) lines: Range<usize>,
    pub(super) is_definition: bool,
}

pub(super) fn symbols(path: &Path, text: &str) -> Vec<Symbol> {
    let (mut symbols, mut open) = (Vec::<Symbol>::new(), Vec::new());
    for definition in definitions(path, text.as_bytes()) {
        open.truncate(definition.depth.into());
        let parent: Option<usize> = open.last().copied();
        parent.into_iter().for_each(|parent| symbols[parent].has_members = true);
        open.push(symbols.len());
        symbols.push(Symbol { name: definition.name, lines: definition.lines, parent, has_members: false });
    }
    symbols
}

/// `range`, with the comments and decorators that stand directly above it.
pub(super) fn with_preamble(lines: &[&str], range: &Range<usize>) -> Range<usize> {
    let belongs = |line: &&&str| {
        ["#", "//", "/*", "*", "@"].iter().any(|mark| line.trim_start().starts_with(mark)) && !line.starts_with("#!")
    };
    range.start - lines[..range.start].iter().rev().take_while(belongs).count()..range.end
}

/// The name that a line at the top level gives a value to.
pub(super) fn assigned(line: &str) -> Option<&str> {
    let (left, _) = line.split_once('=').filter(|_| margin_of(line).is_empty())?;
    let is_keyword = |word: &&str| ["export", "pub", "const", "static", "let", "var"].contains(word);
    let mut words = left.split(':').next()?.split_whitespace().skip_while(is_keyword);
    words.next().filter(|name| name.chars().all(super::wording::is_name_char) && words.next().is_none())
}

/// Each heading of a document, with its level, and its lines up to the next heading of any level.
pub(super) fn sections(lines: &[&str]) -> Vec<(usize, Passage)> {
    let (mut sections, mut is_in_block) = (Vec::<(usize, Passage)>::new(), false);
    for (at, line) in lines.iter().enumerate() {
        is_in_block ^= line.starts_with(FENCE);
        let title = line.trim_start_matches('#');
        if !is_in_block && title.len() < line.len() && title.starts_with(' ') {
            let passage = Passage { name: title.trim().to_owned(), lines: at..at + 1, is_definition: false };
            sections.push((line.len() - title.len(), passage));
        } else if let Some((_, section)) = sections.last_mut().filter(|_| !line.trim().is_empty()) {
            section.lines.end = at + 1;
        }
    }
    sections
}

pub(super) fn passages(path: &Path, text: &str) -> Vec<Passage> {
    let lines = split(text);
    let whole = match Language::of(path) {
        Language::Json if lines.len() > 2 => return members(&lines, 1..lines.len() - 1, ""),
        Language::Markdown => {
            let short = sections(&lines).into_iter().filter(|(_, section)| section.lines.len() <= 2 * MAX_RUN_LINES);
            short.map(|(_, section)| section).collect()
        }
        _ => {
            let leaves = symbols(path, text).into_iter().filter(|symbol| !symbol.has_members);
            leaves.map(|leaf| Passage { name: leaf.name, lines: leaf.lines, is_definition: true }).collect::<Vec<_>>()
        }
    };
    let (mut passages, mut done) = (Vec::new(), 0);
    for passage in whole {
        if passage.lines.start >= done {
            let start =
                if passage.is_definition { with_preamble(&lines, &passage.lines).start } else { passage.lines.start };
            passages.extend(runs(&lines, done..start));
            done = passage.lines.end;
            passages.push(passage);
        }
    }
    passages.extend(runs(&lines, done..lines.len()));
    passages
}

/// Splits at blank lines, and where a run grows too long. A run goes by the names that it assigns.
fn runs(lines: &[&str], range: Range<usize>) -> Vec<Passage> {
    let mut runs: Vec<Passage> = Vec::new();
    for at in range.filter(|at| !lines[*at].trim().is_empty()) {
        if runs.last().is_none_or(|run| run.lines.end != at || run.lines.len() == MAX_RUN_LINES) {
            runs.push(Passage { name: String::new(), lines: at..at, is_definition: false });
        }
        if let Some(run) = runs.last_mut() {
            run.lines.end = at + 1;
            run.name.extend(assigned(lines[at]).map(|name| format!("{name} ")));
        }
    }
    runs
}

/// The members of an indented JSON object or array. Those of one line each are kept together.
fn members(lines: &[&str], range: Range<usize>, outer_keys: &str) -> Vec<Passage> {
    let margin = margin_of(lines[range.start]);
    let is_start = |at: &usize| margin_of(lines[*at]) == margin && !lines[*at].trim_start().starts_with(['}', ']']);
    let starts: Vec<_> = range.clone().filter(is_start).chain([range.end]).collect();
    let (mut passages, mut is_in_run) = (Vec::<Passage>::new(), false);
    for own in starts.windows(2).map(|pair| pair[0]..pair[1]) {
        let name = format!("{outer_keys} {}", lines[own.start].split('"').nth(1).unwrap_or_default());
        let is_one_line = own.len() == 1;
        match passages.last_mut().filter(|run| is_in_run && is_one_line && run.lines.len() < MAX_RUN_LINES) {
            Some(run) => run.lines.end = own.end,
            None if own.len() > MAX_MEMBER_LINES && name.matches(' ').count() < MAX_JSON_DEPTH => {
                passages.extend(members(lines, own.start + 1..own.end - 1, &name));
            }
            None if is_one_line => {
                passages.push(Passage { name: outer_keys.to_owned(), lines: own, is_definition: false })
            }
            None => passages.push(Passage { name, lines: own, is_definition: false }),
        }
        is_in_run = is_one_line;
    }
    passages
}
