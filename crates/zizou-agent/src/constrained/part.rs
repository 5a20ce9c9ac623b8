//! What a model is shown of a file. It writes slowly, so of a long one it gets only what the request is about.

use std::ops::Range;
use std::path::{Path, PathBuf};

use zizou_tools::{Workspace, relevant_passages};

use super::block::fenced;
use super::language::Language;
use super::layout::{margin_of, split, unit, with_margin};
use super::links;
use super::outline::{Passage, Symbol, assigned, passages, sections, symbols};
use super::wording::{Wording, has_word, is_among, is_name_char};
use crate::clip;
use crate::context::file_part;

/// A file up to this size is rewritten whole: at ten tokens a second, that takes half a minute.
const SHORT_FILE_BYTES: usize = 800;
const MAX_SHOWN_DEFINITIONS: usize = 3;
/// A longer function does too much that its name and the request do not tell.
const MAX_REWRITTEN_LINES: usize = 12;
/// Any other number in a function is a fact that a rewrite would lose.
const EVERYDAY_NUMBERS: &str = "0 1 2 100";
/// Calls that tidy text, which a function's name rarely tells of.
const TEXT_CLEANING: &str = "replace strip trim join";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    Lines(Range<usize>),
    /// Definitions that may change, by their position among the file's symbols.
    Definitions(Vec<usize>),
    /// A new definition is wanted. These are shown, and may change if the request names them.
    NewDefinition(Vec<usize>),
    /// A function that is to be written anew from its opening. A model that only copies what it is shown cannot then.
    Body(usize),
    /// A new section of a document is wanted.
    NewSection,
}

impl Part {
    /// The parts worth trying, the likeliest first. `clue` is more text to go by, such as a test's output.
    pub(super) fn candidates(path: &Path, text: &str, wording: &Wording, clue: &str) -> Vec<Self> {
        let lines = split(text);
        let is_document = Language::of(path) == Language::Markdown;
        if is_document && !text.is_empty() {
            let mut named = sections(&lines);
            named.retain(|(level, section)| *level > 1 && wording.quotes(&section.name));
            match &named[..] {
                [] if wording.adds("section heading")
                    || (is_changelog(path) && wording.adds("entry version release")) =>
                {
                    return vec![Self::NewSection];
                }
                [] if wording.says("title") && lines[0].starts_with("# ") => return vec![Self::Lines(0..1)],
                [] if let Some(at) = line_with_old_value(&lines, wording) => return vec![Self::Lines(at..at + 1)],
                [(_, section)] if !wording.says("before above move") => {
                    return vec![Self::Lines(section.lines.clone())];
                }
                _ => {}
            }
        }
        if text.len() <= SHORT_FILE_BYTES {
            return vec![Self::Whole];
        }
        let symbols = symbols(path, text);
        let is_marked = |symbol: &Symbol| wording.identifiers().contains(&symbol.name.as_str());
        let named = (0..symbols.len()).filter(|at| !symbols[*at].has_members && is_marked(&symbols[*at]));
        let named: Vec<_> = named.take(MAX_SHOWN_DEFINITIONS).collect();
        if !symbols.is_empty() && wording.asks_for_definition(|name| symbols.iter().any(|known| known.name == name)) {
            return vec![Self::NewDefinition(if named.is_empty() { example(&symbols, wording) } else { named })];
        }

        let mut ranked = likeliest(path, text, &format!("{}\n{clue}", wording.text));
        if wording.gives_value() {
            // A setting is more often a constant than a line of the function that is named after it.
            let leaders = ranked.len().min(3);
            ranked[..leaders].sort_by_key(|passage| passage.is_definition || passage.name.is_empty());
        }
        ranked.extend(passages(path, text).pop().filter(|_| ranked.is_empty() && symbols.is_empty()));
        // The list of exports shares words with any request.
        ranked.retain(|passage| {
            wording.says("export exports") || !lines[passage.lines.start].starts_with("module.exports")
        });
        let part = |passage: Passage| match symbols.iter().position(|symbol| symbol.lines == passage.lines) {
            Some(position) => Self::Definitions(vec![position]),
            None => Self::Lines(passage.lines),
        };
        match named.is_empty() {
            false => vec![Self::Definitions(named)],
            true if ranked.is_empty() => vec![Self::Whole],
            true => ranked.into_iter().take(2).map(part).collect(),
        }
    }

    /// The short function that the request is most likely about, to be written anew.
    pub(super) fn body(path: &Path, text: &str, wording: &Wording, clue: &str) -> Option<Self> {
        let (symbols, ranked) = (symbols(path, text), likeliest(path, text, &format!("{}\n{clue}", wording.text)));
        let is_function =
            |symbol: &Symbol| !symbol.has_members && (2..=MAX_REWRITTEN_LINES).contains(&symbol.lines.len());
        let named =
            symbols.iter().position(|symbol| is_function(symbol) && wording.identifiers().contains(&&*symbol.name));
        let leader = || symbols.iter().position(|symbol| ranked.first().is_some_and(|best| best.lines == symbol.lines));
        named.or_else(leader).filter(|position| is_function(&symbols[*position])).map(Self::Body)
    }

    /// Whether this is a function that its name and a bug report say all about: it has no constants or texts of its
    /// own, and uses nothing else of its file. A small model writes such a one anew more surely than it mends it.
    pub(super) fn is_plain_function(&self, path: &Path, text: &str) -> bool {
        let Self::Body(position) = self else { return false };
        let (lines, symbols) = (split(text), symbols(path, text));
        let own = &symbols[*position];
        let code = lines[own.lines.start + opening_length(&lines[own.lines.clone()])..own.lines.end].concat();
        let imported = lines.iter().filter(|line| links::is_import(line)).flat_map(|line| links::imported_names(line));
        let defined = symbols.iter().map(|symbol| symbol.name.as_str()).filter(|name| *name != own.name);
        let neighbours: Vec<_> =
            defined.chain(imported).chain(lines.iter().filter_map(|line| assigned(line))).collect();
        let is_particular = |word: &str| {
            let is_constant = word.starts_with(|c: char| c.is_ascii_digit()) && !is_among(EVERYDAY_NUMBERS, word);
            is_constant || neighbours.contains(&word) || is_among(TEXT_CLEANING, word)
        };
        let has_words =
            |text: &str| text.split(['{', '}']).step_by(2).any(|fixed| fixed.contains(char::is_alphanumeric));
        let has_text = code.split(['"', '\'', '`']).skip(1).step_by(2).any(has_words);
        let has_field = code.split('.').skip(1).any(|rest| {
            let name = rest.split(|c| !is_name_char(c)).next().unwrap_or_default();
            !name.is_empty() && name != "length" && !rest[name.len()..].starts_with('(')
        });
        own.parent.is_none() && !has_text && !has_field && !code.split(|c| !is_name_char(c)).any(is_particular)
    }

    /// The constants that a function used and its class's constructor, for the model that writes it anew.
    pub(super) fn surroundings(&self, path: &Path, text: &str) -> String {
        let Self::Body(position) = self else { return String::new() };
        let (lines, symbols) = (split(text), symbols(path, text));
        let function = lines[symbols[*position].lines.clone()].concat();
        let is_used = |line: &&str| assigned(line).is_some_and(|name| has_word(&function, name));
        let mut used: String = lines.iter().copied().filter(is_used).collect();
        let builds_it =
            |other: &Symbol| other.parent == symbols[*position].parent && is_among("__init__ constructor", &other.name);
        if let Some(constructor) = symbols.iter().position(builds_it).filter(|at| at != position) {
            used += &in_their_class(&[constructor], &symbols, &lines);
        }
        if used.is_empty() { used } else { format!("These are defined already:\n{}\n\n", fenced(path, &used)) }
    }

    /// The text to show. It can be read alone: a method comes inside its class, and JSON members inside braces.
    pub(super) fn text(&self, path: &Path, text: &str) -> String {
        let lines = split(text);
        match self {
            Self::Whole => text.to_owned(),
            Self::Body(position) => {
                let whole = Self::Definitions(vec![*position]).text(path, text);
                let depth = usize::from(symbols(path, text)[*position].parent.is_some());
                let lines = split(&whole);
                lines[..depth + opening_length(&lines[depth..])].concat()
            }
            Self::NewSection => sections(&lines).pop().map(|(_, last)| lines[last.lines].concat()).unwrap_or_default(),
            Self::Lines(range) if Language::of(path) == Language::Json => {
                let members = lines[range.clone()].concat();
                let members = members.trim_end().trim_end_matches(',');
                let (open, close) = if has_keys(members) { ('{', '}') } else { ('[', ']') };
                format!("{open}\n{}\n{close}\n", with_margin(members, unit(text).unwrap_or("  ")))
            }
            Self::Lines(range) => with_margin(&lines[range.clone()].concat(), ""),
            Self::Definitions(positions) | Self::NewDefinition(positions) => {
                let symbols = symbols(path, text);
                let families = positions.chunk_by(|a, b| symbols[*a].parent == symbols[*b].parent);
                families.map(|family| in_their_class(family, &symbols, &lines)).collect::<Vec<_>>().join("\n")
            }
        }
    }

    pub(super) fn instruction(&self, name: impl std::fmt::Display, changed: &str) -> String {
        match self {
            Self::Whole => format!("Write the complete {changed} {name}."),
            Self::Lines(_) | Self::Definitions(_) => format!("Write the {changed} version of this part only."),
            Self::NewDefinition(_) => "Write only the new code, and any code above that must change.".to_owned(),
            Self::Body(_) => format!("Write a correct implementation of this function from {name}"),
            Self::NewSection => "Write only the new section.".to_owned(),
        }
    }
}

/// How many of a function's lines are its signature and docstring.
fn opening_length(function: &[&str]) -> usize {
    const QUOTES: &str = "\"\"\"";
    if !function.get(1).is_some_and(|line| line.trim_start().starts_with(QUOTES)) {
        return 1;
    }
    let is_closed = |end: &usize| function[1..*end].concat().matches(QUOTES).count() >= 2;
    (2..=function.len()).find(is_closed).unwrap_or(1)
}

/// The one line of a document that has a number shaped like the new value, and a word of the request.
fn line_with_old_value(lines: &[&str], wording: &Wording) -> Option<usize> {
    let dots = wording.values().first().filter(|_| !wording.creates())?.matches('.').count();
    let has_old_value = |line: &str| {
        let mut numbers = line.split(|c: char| !c.is_ascii_digit() && c != '.').map(|number| number.trim_matches('.'));
        numbers.any(|number| !number.is_empty() && number.matches('.').count() == dots)
    };
    let is_meant = |line: &str| line.split(|c| !is_name_char(c)).any(|word| word.len() > 3 && wording.quotes(word));
    let found: Vec<_> = (0..lines.len()).filter(|at| has_old_value(lines[*at]) && is_meant(lines[*at])).collect();
    found.first().copied().filter(|_| found.len() == 1)
}

pub(super) fn is_changelog(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("changelog"))
}

fn has_keys(members: &str) -> bool {
    members.lines().next().is_some_and(|first| first.trim_start().starts_with('"') && first.contains("\":"))
}

/// A definition to show the file's style by: the first of the class that is meant, else a short function.
fn example(symbols: &[Symbol], wording: &Wording) -> Vec<usize> {
    let is_meant = |symbol: &Symbol| symbol.has_members && wording.names(&symbol.name);
    let any_class = || symbols.iter().position(|symbol| symbol.has_members).filter(|_| wording.says("method"));
    let class = symbols.iter().position(is_meant).or_else(any_class);
    let functions = (0..symbols.len()).filter(|at| symbols[*at].parent.is_none() && !symbols[*at].has_members);
    let shortest = || functions.min_by_key(|at| symbols[*at].lines.len());
    class.map(|class| class + 1).or_else(shortest).into_iter().collect()
}

fn in_their_class(family: &[usize], symbols: &[Symbol], lines: &[&str]) -> String {
    let bodies: Vec<_> = family.iter().map(|at| lines[symbols[*at].lines.clone()].concat()).collect();
    let Some(class) = symbols[family[0]].parent.map(|parent| &symbols[parent].lines) else { return bodies.join("\n") };
    let (opening, last) = (lines[class.start], lines[class.end - 1]);
    let closing = if margin_of(last) == margin_of(opening) { last } else { "" };
    with_margin(&format!("{opening}{}{closing}", bodies.join("\n")), "")
}

/// The passages of `text` that bear on `request`, the likeliest first.
fn likeliest(path: &Path, text: &str, request: &str) -> Vec<Passage> {
    let (lines, passages) = (split(text), passages(path, text));
    let texts: Vec<_> = passages.iter().map(|passage| lines[passage.lines.clone()].concat()).collect();
    let named: Vec<_> =
        passages.iter().zip(&texts).map(|(passage, text)| (passage.name.as_str(), text.as_str())).collect();
    // The file's own name says nothing of where in it to look.
    let request = request.replace(&*path.file_name().unwrap_or_default().to_string_lossy(), "");
    relevant_passages(&named, &request).into_iter().map(|(position, _)| passages[position].clone()).collect()
}

/// The files, or their likeliest passages, in about `room` bytes.
pub(super) fn show(workspace: &Workspace, files: &[PathBuf], wording: &Wording, room: usize) -> String {
    let room = room / files.len().max(1);
    let show = |path: &PathBuf| {
        let text = workspace.peek(path).ok()?;
        if text.len() <= room {
            return Some(file_part(path, &text) + "\n");
        }
        let (lines, passages) = (split(&text), likeliest(path, &text, &wording.text));
        let best: String = passages.into_iter().map(|passage| lines[passage.lines].concat() + "\n").collect();
        Some(file_part(path, clip::head(if best.is_empty() { &text } else { &best }, room)) + "\n")
    };
    files.iter().filter_map(show).collect()
}

#[cfg(all(test, feature = "grammars"))]
mod tests {
    use super::*;

    #[test]
    fn only_a_function_with_nothing_of_its_own_is_plain() {
        for (body, is_plain) in [
            ("sum(rows[1:])", true),
            ("f\"{rows} {rows}\"", true),
            ("sum(rows) * 1.19", false),
            ("sum(rows) + FEE", false),
            ("rows[0][\"price\"]", false),
            ("rows[0].price", false),
        ] {
            let text = format!("FEE = 1\ndef total(rows):\n    \"\"\"Adds them up.\"\"\"\n    return {body}\n");
            assert_eq!(Part::Body(0).is_plain_function("a.py".as_ref(), &text), is_plain, "{body}");
        }
    }

    #[test]
    fn a_new_value_goes_to_the_line_of_the_old_one() {
        let (text, wording) = ("# Tool 2\n\nThe version is 1.2.0.\n", Wording::of("Bump the version to 1.3.0"));
        assert_eq!(Part::candidates("README.md".as_ref(), text, &wording, ""), [Part::Lines(2..3)]);
    }
}
