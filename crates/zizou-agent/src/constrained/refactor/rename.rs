//! Giving a definition another name.

use std::ops::Range;
use std::path::Path;

use zizou_tools::identifiers;

use super::super::language::Language;
use super::super::links::imports;
use super::super::outline::{assigned, symbols};
use super::super::wording::{Wording, is_among, is_name_char, is_spelled_as_code, word_positions};
use super::{KINDS, PLACING};

/// The words that come before the new name.
const INTRODUCING: &str = "to as it into called named";

pub(in crate::constrained) fn declares(path: &Path, text: &str, name: &str) -> bool {
    let assigns = |line: &str| assigned(line) == Some(name) && !line.contains("require(");
    text.lines().any(assigns) || symbols(path, text).iter().any(|symbol| symbol.name == name)
}

pub(super) fn is_method(path: &Path, text: &str, name: &str) -> bool {
    symbols(path, text).iter().any(|symbol| symbol.name == name && symbol.parent.is_some())
}

/// The old and new names that the request gives for definitions in this file.
pub(super) fn asked(path: &Path, text: &str, wording: &Wording) -> Vec<(String, String)> {
    let is_explicit = wording.says("rename renamed");
    if !is_explicit && (!wording.says("name named call called") || wording.creates()) {
        return Vec::new();
    }
    let words: Vec<_> = wording.words().take(60).collect();
    let is_used = |word: &str| !identifiers(path, text.as_bytes(), word).is_empty();
    let pair = |at: usize| {
        let new = words[at];
        let is_name = !is_among("the a an be use match", new) && !new.starts_with(char::is_numeric);
        let is_fit = is_name && (is_explicit || is_spelled_as_code(new)) && !declares(path, text, new);
        (is_among(INTRODUCING, words[at - 1]) && !is_among(INTRODUCING, new) && is_fit).then_some(())?;
        let is_subject = |word: &&str| is_used(word) && !is_among(KINDS, word) && !is_among("name a is it", word);
        let is_placed = |at: usize| {
            let mut before = words[..at].iter().rev().skip_while(|word| is_among(KINDS, word) || is_among("the", word));
            before.next().is_some_and(|word| is_among(PLACING, word) && *word != "from")
                && before.next() != Some(&"name")
        };
        let old = (0..at - 1).rev().find(|at| is_subject(&words[*at]) && !is_placed(*at))?;
        declares(path, text, words[old]).then(|| (words[old].to_owned(), new.to_owned()))
    };
    let mut pairs: Vec<_> = (2..words.len()).filter_map(pair).collect();
    pairs.dedup_by(|later, first| later.0 == first.0);
    pairs
}

/// A name that is spelled as code changes wherever it stands. A plain word changes only as an identifier.
pub(super) fn renamed(path: &Path, text: &str, home: &Path, (old, new): (&str, &str), is_method: bool) -> String {
    let mut places: Vec<Range<usize>> = word_positions(text, old).map(|at| at..at + old.len()).collect();
    if !is_spelled_as_code(old) {
        let as_identifier = identifiers(path, text.as_bytes(), old);
        let is_listed = |at: usize| text[..at].rsplit('\n').next().is_some_and(|line| line.starts_with("__all__"));
        let is_called = |place: &Range<usize>| text[place.end..].starts_with(['(', '`']);
        places.retain(|place| as_identifier.contains(place) || is_listed(place.start) || is_called(place));
        let is_in_scope = path == home || is_method || imports(text, old);
        places.retain(|place| match text[..place.start].strip_suffix('.').filter(|before| !before.ends_with('.')) {
            Some(before) => {
                let owner = &before[before.trim_end_matches(is_name_char).len()..];
                is_method || owner == "exports" || imports(text, owner)
            }
            None => is_in_scope || path.extension() != home.extension() || !Language::of(path).has_known_imports(),
        });
    }
    if home.file_stem().is_some_and(|stem| stem == old) {
        let is_module = |place: &Range<usize>| {
            let line = text[..place.start].rsplit('\n').next().unwrap_or_default();
            ["from ", "import "].contains(&line) || line.ends_with('/') || text[place.end..].starts_with('.')
        };
        places.retain(|place| !is_module(place));
    }
    let mut text = text.to_owned();
    places.into_iter().rev().for_each(|place| text.replace_range(place, new));
    text
}

#[cfg(all(test, feature = "grammars"))]
mod tests {
    use super::*;

    const SOURCE: &str = "# add them\ndef add(x, seen):\n    seen.add(x)\n    return {'add': add}\n";

    #[test]
    fn only_a_definition_is_offered() {
        let pairs = |request| asked("a.py".as_ref(), SOURCE, &Wording::of(request));
        for request in ["Rename add to plus", "rename the add function in a.py to plus", "add must be renamed as plus"]
        {
            assert_eq!(pairs(request), [("add".to_owned(), "plus".to_owned())], "{request}");
        }
        for request in ["Rename x to y in add", "In add, rename seen to known", "Rename add's parameter x to y"] {
            assert_eq!(pairs(request), [], "{request}");
        }
    }

    #[test]
    fn prose_strings_modules_and_other_objects_keep_the_word() {
        let rename = |path: &str, text| renamed(path.as_ref(), text, "add.py".as_ref(), ("add", "plus"), false);
        assert_eq!(rename("add.py", SOURCE), SOURCE.replace("def add", "def plus").replace(": add", ": plus"));
        assert_eq!(rename("b.py", "from add import add\nadd(1)\n"), "from add import plus\nplus(1)\n");
        assert_eq!(rename("b.py", "import add\nadd.add(1)\n"), "import add\nadd.plus(1)\n");
        assert_eq!(rename("b.py", "def f(add):\n    return add\n"), "def f(add):\n    return add\n");
    }
}
