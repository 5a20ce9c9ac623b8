//! Fitting what a model wrote into the file, so that only what was asked for changes.

use std::path::Path;

use similar::{Algorithm, DiffTag, capture_diff_slices};
use zizou_tools::syntax_error;

use super::graft::graft;
use super::language::Language;
use super::layout::{is_blank, margin, margin_of, splice, split, straightened, tightened, with_margin};
use super::outline::{Symbol, assigned, sections, symbols};
use super::part::{Part, is_changelog};
use super::refactor::without_definition;
use super::review::is_echo;
use super::wording::{Wording, has_word};

/// `old`, which ends in a line break, with `written` in place of the part that the model was shown.
pub(super) fn merge(path: &Path, old: &str, part: &Part, written: &str, wording: &Wording) -> String {
    let is_about_spaces =
        wording.text.contains("  ") || wording.says("spaces whitespace align aligned pad padded table");
    let written = with_margin(&straightened(written, old, is_about_spaces), "");
    let written = without_unasked_guards(old, &written, wording);
    let (lines, known) = (split(old), symbols(path, old));
    let keeps_all = !wording.takes_away();
    if keeps_all && let Some(new) = with_assignments(old, &part.text(path, old), &written, wording) {
        return new;
    }
    match part {
        Part::Whole if old.is_empty() || wording.says("reformat spacing") => written,
        Part::Whole if let Some(new) = confined(path, old, &written, wording) => new,
        Part::Whole => {
            let new = symbols(path, &written);
            let is_lost = |name: &str| new.iter().all(|kept| kept.name != name) && (keeps_all || !wording.names(name));
            if !new.is_empty() && known.iter().any(|symbol| is_lost(&symbol.name)) {
                return graft(path, old, &written, |_| true);
            }
            keep_untouched_lines(old, &without_demonstration(old, &written, wording), keeps_all)
        }
        Part::Lines(range) => {
            let before = lines[range.clone()].concat();
            let after = if Language::of(path) == Language::Json { json_members(&written, &before) } else { written };
            splice(old, range.clone(), &keep_untouched_lines(&before, &with_margin(&after, margin(&before)), keeps_all))
        }
        Part::Body(position) => graft(path, old, &written, |name| known[*position].name == name),
        Part::Definitions(shown) => graft(path, old, &written, |name| shown.iter().any(|at| known[*at].name == name)),
        Part::NewDefinition(_) => {
            let written = without_unasked_definitions(path, old, written, wording);
            graft(path, old, &written, |name| wording.identifiers().contains(&name))
        }
        Part::NewSection => with_section(old, &written, is_changelog(path) || wording.says("top beginning")),
    }
}

/// Where the request is about certain functions and no more, the change to those alone.
fn confined(path: &Path, old: &str, written: &str, wording: &Wording) -> Option<String> {
    let reaches_further =
        wording.says("and also all every everywhere caller callers call calls constant export import");
    let is_meant = |symbol: &Symbol| !symbol.has_members && wording.points_at(&symbol.name);
    let meant: Vec<_> = symbols(path, old).into_iter().filter(is_meant).map(|symbol| symbol.name).collect();
    let is_narrow = !reaches_further && !wording.gives_value() && !wording.removes() && !wording.creates();
    let parses = || syntax_error(path, old.as_bytes()).is_none();
    if meant.is_empty() || !is_narrow || !parses() {
        return None;
    }
    let new = graft(path, old, written, |name| meant.iter().any(|meant| meant == name));
    (symbols(path, &new).len() == symbols(path, old).len() && !is_echo(path, old, &new, wording)).then_some(new)
}

/// Where the model wrote the definition that was named, others of its own invention go, unless that one uses them.
fn without_unasked_definitions(path: &Path, old: &str, written: String, wording: &Wording) -> String {
    let mut new = symbols(path, &written);
    new.retain(|symbol| !symbol.has_members && !has_word(old, &symbol.name));
    let (asked, others): (Vec<_>, Vec<_>) = new.into_iter().partition(|symbol| wording.names(&symbol.name));
    let asked: String = asked.into_iter().map(|symbol| split(&written)[symbol.lines].concat()).collect();
    let is_needless = |symbol: &Symbol| !asked.is_empty() && !has_word(&asked, &symbol.name);
    others.into_iter().filter(is_needless).fold(written, |text, symbol| without_definition(path, &text, &symbol.name))
}

/// Where the model wrote nothing but some of the settings that it was shown, those replace theirs.
/// A request that names a single one changes no other.
fn with_assignments(old: &str, shown: &str, written: &str, wording: &Wording) -> Option<String> {
    let is_whole = |line: &&str| !line.trim_end().ends_with(['(', '[', '{', ',', '\\']);
    let lines = split(written).into_iter().filter(|line| !is_blank(line) && !line.starts_with(['#', '/']));
    let mut settings: Vec<_> =
        lines.map(|line| assigned(line).zip(Some(line).filter(is_whole))).collect::<Option<_>>()?;
    if let [only] = wording.identifiers()[..]
        && settings.iter().any(|(name, _)| *name == only)
        && !wording.says("and also comment")
    {
        settings.retain(|(name, _)| *name == only);
    }
    let is_partial = shown.lines().filter_map(assigned).any(|name| settings.iter().all(|(set, _)| *set != name));
    let put = |text: String, (name, line): &(&str, &str)| {
        let lines = split(&text);
        let own = lines.iter().position(|old| assigned(old) == Some(name) && is_whole(old)).map(|at| at..at + 1);
        let after_last =
            || lines.iter().rposition(|old| assigned(old).is_some() && is_whole(old)).map(|at| at + 1..at + 1);
        Some(splice(&text, own.or_else(after_last)?, line))
    };
    settings.iter().try_fold(old.to_owned(), put).filter(|_| is_partial && !settings.is_empty())
}

/// What stands between the brackets that the members were shown in, with their comma.
fn json_members(written: &str, before: &str) -> String {
    let inner = written.trim().strip_prefix(['{', '[']).and_then(|inner| inner.strip_suffix(['}', ']']));
    let comma = if before.trim_end().ends_with(',') { "," } else { "" };
    format!("{}{comma}\n", inner.unwrap_or(written).trim_start_matches('\n').trim_end().trim_end_matches(','))
}

/// Adds the sections of `written` that `old` lacks, at the end or else before its first.
fn with_section(old: &str, written: &str, comes_first: bool) -> String {
    let (known, lines) = (sections(&split(old)), split(written));
    let is_new = |name: &str| known.iter().all(|(_, section)| section.name != name);
    let new = sections(&lines).into_iter().filter(|(_, section)| is_new(&section.name));
    let first = known.iter().find(|(level, _)| *level > 1).filter(|_| comes_first);
    let (above, below) =
        old.split_at(first.map_or(old.len(), |(_, first)| split(old)[..first.lines.start].concat().len()));
    let above = new.fold(above.trim_end().to_owned() + "\n", |text, (level, section)| {
        // A document has one title.
        let deeper = if level == 1 && known.iter().filter(|(level, _)| *level == 1).count() == 1 { "#" } else { "" };
        format!("{}\n\n{deeper}{}", text.trim_end(), lines[section.lines].concat())
    });
    if below.is_empty() { above } else { format!("{above}\n{below}") }
}

/// Drops each new `if` that only raises, unless errors were asked for. A model likes to add them, often in place of a fix.
fn without_unasked_guards(old: &str, written: &str, wording: &Wording) -> String {
    if wording.speaks_of_errors() {
        return written.to_owned();
    }
    let is_new = |line: &str, starts: &[&str]| {
        starts.iter().any(|start| line.trim_start().starts_with(start)) && !old.contains(line.trim())
    };
    let (lines, mut kept, mut at) = (split(written), String::new(), 0);
    while at < lines.len() {
        let (block, length) = match lines[at..] {
            [_, _, close, ..] if close.trim() == "}" && lines[at].trim_end().ends_with('{') => (&lines[at..], 3),
            _ => (&lines[at..], 2),
        };
        let following = block.iter().skip(length).find(|line| !is_blank(line));
        let goes_on = following.is_some_and(|next| margin_of(next) == margin_of(block[0]) && !is_new(next, &["el"]));
        if goes_on && is_new(block[0], &["if "]) && is_new(block[1], &["raise ", "throw "]) {
            at += length + block[length..].iter().take_while(|line| is_blank(line)).count();
        } else {
            kept += lines[at];
            at += 1;
        }
    }
    kept
}

/// Drops the example calls that a model likes to append, unless output was asked for or was there before.
fn without_demonstration(old: &str, written: &str, wording: &Wording) -> String {
    let prints = |line: &str| line.starts_with("print(") || line.starts_with("console.log(");
    if wording.says("print prints log logs output outputs example main") || old.lines().any(prints) {
        return written.to_owned();
    }
    let lines = split(written);
    let is_extra = |line: &&&str| margin_of(line).is_empty() && (is_blank(line) || !old.contains(line.trim_end()));
    let tail = lines.len() - lines.iter().rev().take_while(is_extra).count();
    let is_kept = |line: &str| line.starts_with(['}', ')', ']']) || line.contains("export");
    let start = lines[tail..].iter().rposition(|line| is_kept(line)).map_or(tail, |at| tail + at + 1);
    if lines[start..].iter().any(|line| prints(line)) { lines[..start].concat() } else { written.to_owned() }
}

/// `after`, but with the bytes of `before` for each line that differs in no more than inner spacing.
/// With `keeps_ends`, lines that were simply left off the start or the end come back.
pub(super) fn keep_untouched_lines(before: &str, after: &str, keeps_ends: bool) -> String {
    let (old, new) = (split(before), split(after));
    let essence = |lines: &[&str]| lines.iter().map(|line| essence(line)).collect::<Vec<_>>();
    let mut kept = String::new();
    for operation in capture_diff_slices(Algorithm::Patience, &essence(&old), &essence(&new)) {
        let (tag, from, to) = operation.as_tag_tuple();
        let is_spacing = old[from.clone()].iter().chain(&new[to.clone()]).all(|line| is_blank(line));
        let is_left_off = keeps_ends && tag == DiffTag::Delete && (from.start == 0 || from.end == old.len());
        kept += &match tag {
            _ if is_spacing || is_left_off => old[from].concat(),
            DiffTag::Equal => old[from].concat(),
            DiffTag::Replace => in_the_same_gaps(&old[from], &new[to]),
            DiffTag::Insert | DiffTag::Delete => new[to].concat(),
        };
    }
    kept
}

/// The lines of `new`, with the blank lines that `old` begins and ends with.
fn in_the_same_gaps(old: &[&str], new: &[&str]) -> String {
    let filled = |lines: &[&str]| {
        Some(lines.iter().position(|line| !is_blank(line))?..lines.iter().rposition(|line| !is_blank(line))? + 1)
    };
    match (filled(old), filled(new)) {
        (Some(was), Some(is)) => [&old[..was.start], &new[is], &old[was.end..]].concat().concat(),
        _ => new.concat(),
    }
}

/// A line's indentation and words. In prose, every space between them counts.
fn essence(line: &str) -> String {
    if is_blank(line) {
        return String::new();
    }
    let is_code = line.contains(['=', '(', '{', '"']);
    let words = if is_code { tightened(line) } else { line.split_whitespace().collect::<Vec<_>>().join(" ") };
    format!("{}{words}", margin_of(line))
}

#[cfg(all(test, feature = "grammars"))]
mod tests {
    use super::*;

    fn merged(path: &str, old: &str, part: Part, written: &str, request: &str) -> String {
        merge(path.as_ref(), old, &part, written, &Wording::of(request))
    }

    #[test]
    fn what_the_model_left_out_stays_and_its_examples_go() {
        let old = "import os\n\ndef a():\n    return 1\n\ndef b():\n    return 2\n";
        assert_eq!(merged("a.py", old, Part::Whole, "def b():\n     return 3\n", "Fix b"), old.replace('2', "3"));
        let with_example = old.replace('2', "3") + "\n# Try it\nprint(b())\n";
        assert_eq!(merged("a.py", old, Part::Whole, &with_example, "Fix b"), old.replace('2', "3"));
    }

    #[test]
    fn a_new_method_joins_its_class_and_brings_its_import() {
        let old = "class A:\n    def a(self):\n        return 1\n\n\nx = A()\n";
        let written = "import math\nimport os\nclass A:\n    def a(self):\n        pass\n    def b(self):\n        return math.pi\n";
        let expected = "import math\n\nclass A:\n    def a(self):\n        return 1\n\n    def b(self):\n        return math.pi\n\n\nx = A()\n";
        assert_eq!(merged("a.py", old, Part::NewDefinition(vec![1]), written, "Add a method b"), expected);
    }

    #[test]
    fn a_guard_stays_only_if_it_was_asked_for() {
        let old = "def half(n):\n    return n * 2\n";
        let written = "def half(n):\n    if not n:\n        raise ValueError()\n\n    return n / 2\n";
        assert_eq!(merged("a.py", old, Part::Whole, written, "half() doubles. Fix it."), old.replace('*', "/"));
        assert_eq!(merged("a.py", old, Part::Whole, written, "Fix half(), and raise on zero."), written);
    }

    #[test]
    fn json_members_go_back_with_their_comma() {
        let old = "{\n    \"a\": {\n        \"n\": 1\n    },\n    \"b\": 2\n}\n";
        let written = Part::Lines(1..4).text("a.json".as_ref(), old).replace('1', "5");
        assert_eq!(merged("a.json", old, Part::Lines(1..4), &written, "Set n to 5"), old.replace('1', "5"));
    }

    #[test]
    fn lines_that_were_only_respaced_keep_their_bytes() {
        let new = merged("a.py", "a   = 1\n\n\nb   = 2\n", Part::Whole, "a = 1\n\nb = 3\n", "Set b to 3");
        assert_eq!(new, "a   = 1\n\n\nb = 3\n");
        let new = merged("a.py", "a   = \"x\"\nb = \"y\"\n", Part::Whole, "a =  \"x\"\nb = \"y \"\n", "Pad b");
        assert_eq!(new, "a   = \"x\"\nb = \"y \"\n");
    }

    #[test]
    fn a_request_about_one_function_changes_no_other_code() {
        let old = "RATE = 1\n\ndef pay(x):\n    return x\n\ndef owe(x):\n    return -x\n";
        let written = old.replace('x', "amount").replace('1', "2");
        let new = merged("a.py", old, Part::Whole, &written, "Rename x to amount in the pay function");
        assert_eq!(new, old.replacen('x', "amount", 2));
    }

    #[test]
    fn a_request_about_one_setting_changes_no_other() {
        let new = merged("a.py", "MAX_N = 1\nMAX_M = 2\n", Part::Whole, "MAX_N = 5\nMAX_M = 6\n", "Set MAX_N to 5");
        assert_eq!(new, "MAX_N = 5\nMAX_M = 2\n");
    }

    #[test]
    fn definitions_that_nobody_asked_for_are_left_out() {
        let (old, wanted) = ("def a():\n    pass\n", "def size():\n    return 1\n");
        let new =
            merged("a.py", old, Part::NewDefinition(vec![0]), &format!("def b():\n    pass\n\n{wanted}"), "Add size()");
        assert_eq!(new, format!("{old}\n\n{wanted}"));
    }
}
