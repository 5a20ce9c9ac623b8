//! Removing a whole definition, or a section of a document.

use std::ops::Range;
use std::path::Path;

use zizou_tools::syntax_error;

use super::super::language::Language;
use super::super::layout::{is_blank, splice, split};
use super::super::links;
use super::super::outline::{sections, symbols, with_preamble};
use super::super::wording::{Wording, has_word, is_among, is_name_char, word_positions};
use super::{KINDS, PLACING};

const LEADING: &str = "please and then also so just now can could you we should get go ahead";
const ENDING: &str = "that which because since as so when if but entirely completely altogether out";

/// The names in this file that the request asks to have removed, as opposed to worked in.
pub(super) fn asked(path: &Path, text: &str, wording: &Wording) -> Vec<String> {
    let objects = objects(wording);
    let is_meant = |name: &String| {
        let name: Vec<_> = name.split_whitespace().collect();
        objects.iter().any(|object| {
            let start = object.len().saturating_sub(name.len());
            object.len() >= name.len() && object[start..].iter().zip(&name).all(|(a, b)| a.eq_ignore_ascii_case(b))
        })
    };
    let names: Vec<_> = extents(path, text).into_iter().map(|(name, _)| name).collect();
    let named: Vec<_> = names.iter().filter(|name| is_meant(name)).cloned().collect();
    if named.is_empty() { described(names, wording).into_iter().collect() } else { named }
}

/// The one name whose words are all in a request such as "remove the function that counts vowels".
fn described(mut names: Vec<String>, wording: &Wording) -> Option<String> {
    let words: Vec<_> = wording.words().filter(|word| !is_among("the a", word)).collect();
    let kind = words.iter().position(|word| is_among("function helper method", word))?;
    let is_place = words[..kind].iter().any(|word| is_among("from in inside within", word));
    let is_said = |part: &str| {
        let stem = part.trim_end_matches('s').to_lowercase();
        stem.len() > 2 && words.iter().any(|word| word.to_lowercase().starts_with(&stem))
    };
    names.retain(|name| name.split('_').all(is_said));
    let is_whole = wording.says("remove delete drop rid") && !is_place && wording.identifiers().is_empty();
    let has_other_object = wording.says("s its line lines statement statements comment docstring parameter argument");
    names.pop().filter(|_| names.is_empty() && is_whole && !has_other_object)
}

/// What "remove the unused function" means: the definitions that nothing refers to, if there are as many as it says.
pub(super) fn unused(
    path: &Path,
    text: &str,
    wording: &Wording,
    is_used_elsewhere: impl Fn(&str) -> bool,
) -> Vec<String> {
    let words: Vec<_> = wording.words().collect();
    let is_object =
        |pair: &&[&str]| is_among("unused dead", pair[0]) && is_among("function functions helper helpers", pair[1]);
    let Some(object) = words.windows(2).find(is_object).filter(|_| wording.removes()) else { return Vec::new() };
    let is_unused = |name: &String| {
        let rest = links::without_listing(&without_definition(path, text, name), name);
        !has_word(&rest, name) && !is_used_elsewhere(name)
    };
    let functions = symbols(path, text).into_iter().filter(|symbol| symbol.parent.is_none() && !symbol.has_members);
    let all: Vec<_> = functions.map(|symbol| symbol.name).collect();
    let names: Vec<_> = all.iter().filter(|name| is_unused(name)).cloned().collect();
    // Where nothing is used, the callers are out of sight.
    let is_clear = names.len() < all.len() && (names.len() == 1 || object[1].ends_with('s'));
    if is_clear && wording.identifiers().is_empty() { names } else { Vec::new() }
}

/// `text` without the lines that do nothing but call `name` or print what it returns, if it still parses then.
pub(super) fn without_calls(path: &Path, text: &str, name: &str, is_method: bool) -> String {
    let only_calls = |line: &str| {
        let statement = line.trim().trim_end_matches(';').trim_start_matches("await ");
        let Some(at) = word_positions(statement, name).find(|at| statement[at + name.len()..].starts_with('(')) else {
            return false;
        };
        let lead = &statement[..at];
        let is_printed =
            ["print(", "console.log("].iter().any(|print| lead.starts_with(print)) && lead.matches('(').count() == 1;
        let is_own = lead.is_empty() || (is_method && lead.chars().all(|c| is_name_char(c) || c == '.'));
        let is_whole = statement.ends_with(')') && statement.matches('(').count() == statement.matches(')').count();
        (is_own || is_printed) && is_whole
    };
    let lines = split(text);
    // After one of these, a line is an argument or a branch, and no statement of its own.
    let continues =
        |line: &str| line.trim_end().ends_with(['(', '[', ',', '=', '>', '\\']) || line.trim_end().ends_with("else");
    let is_governed = |line: &str| {
        ["if (", "for (", "while ("].iter().any(|start| line.trim_start().starts_with(start))
            && line.trim_end().ends_with(')')
    };
    let stands_alone = |at: usize| at == 0 || !(continues(lines[at - 1]) || is_governed(lines[at - 1]));
    let kept: String =
        (0..lines.len()).filter(|at| !(only_calls(lines[*at]) && stands_alone(*at))).map(|at| lines[at]).collect();
    let is_code = Language::of(path).has_known_imports();
    if is_code && syntax_error(path, kept.as_bytes()).is_none() { kept } else { text.to_owned() }
}

/// The phrases that a verb of removing acts on, each ending in its name.
fn objects(wording: &Wording) -> Vec<Vec<&str>> {
    let mut objects = Vec::new();
    for (position, clause) in wording.clauses.iter().enumerate() {
        let words: Vec<_> = clause.iter().map(String::as_str).skip_while(|word| is_among(LEADING, word)).collect();
        let words = match words[..] {
            [preposition, ref rest @ ..] if is_among("in from", preposition) => rest,
            _ => &words,
        };
        let phrase = match words {
            [verb, rest @ ..] if is_among("remove delete drop", verb) => rest,
            [verb, _, rest @ ..] if is_among("rid", verb) => rest,
            [verb, rest @ ..] if is_among("take", verb) && rest.contains(&"out") => {
                rest.strip_prefix(&["out"]).unwrap_or(rest)
            }
            _ => continue,
        };
        let end = phrase.iter().position(|word| is_among(PLACING, word) || is_among(ENDING, word));
        match phrase[..end.unwrap_or(phrase.len())] {
            // "It" is the one name that was written as code before.
            ["it", ..] if position > 0 => {
                let names = wording.identifiers();
                objects.extend((names.len() == 1 && !is_placed(wording, names[0])).then_some(names));
            }
            ref phrase => objects.extend(phrase.split(|word| *word == "and").map(without_kinds)),
        }
    }
    objects
}

fn without_kinds<'w>(phrase: &[&'w str]) -> Vec<&'w str> {
    phrase.iter().copied().filter(|word| !is_among(KINDS, word)).collect()
}

/// Whether `name` is spoken of as the place of something else, or as having it.
fn is_placed(wording: &Wording, name: &str) -> bool {
    let words = without_kinds(&wording.words().filter(|word| *word != "the").collect::<Vec<_>>());
    let is_unwanted = wording.says("unused dead obsolete deprecated longer anymore never nothing nobody");
    !is_unwanted || words.windows(2).any(|pair| pair[1] == name && is_among(PLACING, pair[0]))
}

/// Each thing that can be removed, and its lines.
fn extents(path: &Path, text: &str) -> Vec<(String, Range<usize>)> {
    let lines = split(text);
    if Language::of(path) != Language::Markdown {
        let extent = |symbol: super::super::outline::Symbol| (symbol.name, with_preamble(&lines, &symbol.lines));
        return symbols(path, text).into_iter().map(extent).collect();
    }
    let sections = sections(&lines);
    let below_title = sections.iter().enumerate().filter(|(position, (level, _))| *position > 0 || *level > 1);
    let extents = below_title.map(|(position, (level, section))| {
        let last = sections[position + 1..].iter().take_while(|(deeper, _)| deeper > level).last();
        (section.name.clone(), section.lines.start..last.map_or(section, |(_, last)| last).lines.end)
    });
    extents.collect()
}

/// `text` without `name` and the blank lines that set it apart. A name that is there twice stays.
pub(in crate::constrained) fn without_definition(path: &Path, text: &str, name: &str) -> String {
    let found: Vec<_> = extents(path, text).into_iter().filter(|(found, _)| found == name).collect();
    let [(_, own)] = &found[..] else { return text.to_owned() };
    let lines = split(text);
    let above = lines[..own.start].iter().rev().take_while(|line| is_blank(line)).count();
    let below = lines[own.end..].iter().take_while(|line| is_blank(line)).count();
    splice(text, if above > 0 { own.start - above..own.end } else { own.start..own.end + below }, "")
}

#[cfg(all(test, feature = "grammars"))]
mod tests {
    use super::*;

    const SOURCE: &str = "def a():\n    pass\n\n\n# Old.\n@cache\ndef old_way():\n    pass\n\n\ndef c():\n    pass\n";

    #[test]
    fn a_definition_that_is_only_the_place_of_the_work_is_not_offered() {
        let names = |request| asked("a.py".as_ref(), SOURCE, &Wording::of(request));
        for request in
            ["Remove the unused old_way function from a.py", "get rid of old_way()", "old_way is unused. Delete it."]
        {
            assert_eq!(names(request), ["old_way"], "{request}");
        }
        for request in [
            "Remove the print from old_way",
            "Make old_way remove duplicates",
            "Delete old_way's comment",
            "Remove the old_way call",
            "old_way has a stray print. Remove it.",
            "There is an unused variable in old_way, delete it",
        ] {
            assert_eq!(names(request), [""; 0], "{request}");
        }
    }

    #[test]
    fn the_unused_one_is_found_only_where_there_is_no_doubt() {
        let names =
            |request, used: &str| unused("a.py".as_ref(), SOURCE, &Wording::of(request), |name| is_among(used, name));
        assert_eq!(names("Delete the unused function", "a c"), ["old_way"]);
        assert_eq!(names("Delete the unused functions", "a"), ["old_way", "c"]);
        assert_eq!(names("Delete the unused function", "a"), [""; 0]);
        assert_eq!(names("Delete the unused functions", ""), [""; 0]);
    }

    #[test]
    fn a_call_goes_only_if_nothing_depends_on_it() {
        let without = |path: &str, text| without_calls(path.as_ref(), text, "old", false);
        assert_eq!(without("a.py", "old(1)\nprint(\"Old:\", old(2))\nx = old(3)\n"), "x = old(3)\n");
        for (path, text) in
            [("a.py", "if x:\n    old()\n"), ("a.py", "f(\n    old()\n)\n"), ("a.js", "if (x)\n  old();\nf();\n")]
        {
            assert_eq!(without(path, text), text);
        }
    }

    #[test]
    fn it_goes_with_its_comment_and_its_subsections() {
        assert_eq!(
            without_definition("a.py".as_ref(), SOURCE, "old_way"),
            "def a():\n    pass\n\n\ndef c():\n    pass\n"
        );
        let document = "# T\n\n## Old\n\n```sh\n# no heading\n```\n\n### Deep\n\nx\n\n## New\n";
        assert_eq!(without_definition("a.md".as_ref(), document, "Old"), "# T\n\n## New\n");
    }
}
