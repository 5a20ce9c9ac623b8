//! Putting the definitions that a model wrote into a file, each in its place.

use std::path::Path;

use super::language::Language;
use super::layout::{is_blank, margin_of, splice, split, with_margin};
use super::links;
use super::merge::keep_untouched_lines;
use super::outline::{Symbol, assigned, symbols, with_preamble};
use super::wording::has_word;

/// `old` with the new definitions of `written` added, and those that `may_change` replaced.
/// Whatever else the model wrote is left out, apart from imports and constants that they need.
pub(super) fn graft(path: &Path, old: &str, written: &str, may_change: impl Fn(&str) -> bool) -> String {
    let (lines, written_symbols) = (split(written), symbols(path, written));
    let (mut file, mut grafted, mut done) = (old.to_owned(), String::new(), 0);
    for symbol in &written_symbols {
        let known = symbols(path, &file);
        let class = symbol.parent.and_then(|parent| known.iter().position(|k| k.name == written_symbols[parent].name));
        let same_name = || known.iter().filter(|known| known.name == symbol.name);
        // A method is often written without its class.
        let in_any_class = || same_name().next().filter(|_| class.is_none());
        let existing = same_name().find(|known| known.parent == class).or_else(in_any_class);
        if symbol.lines.start < done || (symbol.has_members && existing.is_some()) {
            continue;
        }
        done = symbol.lines.end;
        let text = lines[symbol.lines.clone()].concat();
        file = match existing {
            Some(existing) if may_change(&symbol.name) => replace(&file, existing, &text),
            Some(_) => continue,
            None => {
                let takes_self = lines[symbol.lines.start].contains("(self");
                let class = class.or_else(|| known.iter().rposition(|known| known.has_members).filter(|_| takes_self));
                add(path, &file, &known, class, &lines[with_preamble(&lines, &symbol.lines)].concat())
            }
        };
        grafted += &text;
    }
    let outside = (0..lines.len()).filter(|at| written_symbols.iter().all(|symbol| !symbol.lines.contains(at)));
    let needed = outside.map(|at| lines[at]).filter(|line| is_needed(line, &grafted, old));
    needed.fold(file, |file, line| links::with_top_line(&file, line))
}

fn replace(file: &str, existing: &Symbol, text: &str) -> String {
    let before = split(file)[existing.lines.clone()].concat();
    let mut after = with_margin(text, margin_of(&before));
    if before.starts_with("export ") && !after.starts_with("export ") {
        after.insert_str(0, "export ");
    }
    splice(file, existing.lines.clone(), &keep_untouched_lines(&before, &after, false))
}

/// Adds `text` after the last definition of `class`, or of the file.
fn add(path: &Path, file: &str, known: &[Symbol], class: Option<usize>, text: &str) -> String {
    let lines = split(file);
    let last = known.iter().rfind(|symbol| symbol.parent == class).map(|symbol| symbol.lines.clone());
    let (at, margin) = last.map_or((lines.len(), ""), |last| (last.end, margin_of(lines[last.start])));
    let gap = match lines[..at].last() {
        _ if Language::of(path) == Language::Python && class.is_none() => "\n\n",
        Some(line) if !is_blank(line) => "\n",
        _ => "",
    };
    splice(file, at..at, &format!("{gap}{}", with_margin(text, margin)))
}

/// Whether `line` gives a name that the grafted code uses and the file lacks.
fn is_needed(line: &str, grafted: &str, old: &str) -> bool {
    let is_whole = line.matches(['(', '[', '{']).count() == line.matches([')', ']', '}']).count();
    let names = if links::is_import(line) { links::imported_names(line) } else { assigned(line).into_iter().collect() };
    is_whole && names.iter().any(|name| has_word(grafted, name) && !has_word(old, name))
}
