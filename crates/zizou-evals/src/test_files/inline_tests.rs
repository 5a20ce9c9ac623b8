//! Rust's `#[cfg(test)] mod tests` and its `#[test]` functions outside one, as rustfmt lays them out.

use std::path::Path;

/// Finds the files that may have some, for `git grep`.
pub(super) const OPENING_PATTERN: &str = r"^#\[(cfg\((all\()?)?test";
const MODULE_MARKS: [&str; 2] = ["#[cfg(test)]", "#[cfg(all(test,"];
const FUNCTION_MARK: &str = "#[test]";
const ITEM_STARTS: &str =
    "#[ /// async const enum extern fn impl macro_rules mod pub static struct trait type unsafe use";

#[derive(Default)]
pub(crate) struct Split {
    pub(crate) code: String,
    pub(crate) tests: String,
}

pub(crate) fn can_be_in(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs")
}

pub(crate) fn split(path: &Path, text: &str) -> Split {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let mut split = Split::default();
    let mut rest = lines.as_slice();
    while !rest.is_empty() {
        let tests = if can_be_in(path) { length_of_tests(rest) } else { None };
        let part = if tests.is_some() { &mut split.tests } else { &mut split.code };
        let length = tests.unwrap_or(1);
        part.extend(rest[..length].iter().copied());
        rest = &rest[length..];
    }
    split.code.truncate(split.code.trim_end().len());
    split.code.push('\n');
    split
}

/// How many lines the test module or function takes, if one begins here.
fn length_of_tests(lines: &[&str]) -> Option<usize> {
    let has_word = |line: &str, wanted| line.split_whitespace().any(|word| word == wanted);
    let opening = lines.iter().position(|line| !line.starts_with("#[") || has_word(line, "mod"))?;
    let is_marked = |mark: &&str| lines[..=opening].iter().any(|line| line.starts_with(mark));
    let line = lines[opening].trim_end();
    let is_module = MODULE_MARKS.iter().any(is_marked) && has_word(line, "mod");
    let is_function = is_marked(&FUNCTION_MARK) && has_word(line, "fn") && line.ends_with(['{', '}']);
    if !is_module && !is_function {
        return None;
    }
    if !line.ends_with('{') {
        return Some(opening + 1);
    }
    // A brace at the margin may be inside a string, so the last one before the next item is taken.
    let is_item = |line: &&str| ITEM_STARTS.split(' ').any(|start| line.starts_with(start));
    let first_close = lines.iter().position(|line| line.trim_end() == "}")?;
    let next_item = first_close + lines[first_close..].iter().position(is_item).unwrap_or(lines.len() - first_close);
    lines[..next_item].iter().rposition(|line| line.trim_end() == "}").map(|close| close + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inline_test_module_is_split_off() {
        let tests = "#[cfg(test)]\nmod tests {\n    const A: &str = r\"{\n}\n\";\n}\n";
        let split = split("a.rs".as_ref(), &format!("#[cfg(test)]\nuse a::b;\n{tests}pub(crate) fn late() {{\n}}\n"));
        assert_eq!(
            (split.code.as_str(), split.tests.as_str()),
            ("#[cfg(test)]\nuse a::b;\npub(crate) fn late() {\n}\n", tests)
        );
    }

    #[test]
    fn a_test_function_outside_a_module_is_split_off_with_its_attributes() {
        let test = "#[should_panic]\n#[test]\nfn overflows() {\n    add();\n}\n";
        let split = split("a.rs".as_ref(), &format!("{test}#[inline]\nfn add() {{\n}}\n"));
        assert_eq!((split.code.as_str(), split.tests.as_str()), ("#[inline]\nfn add() {\n}\n", test));
    }
}
