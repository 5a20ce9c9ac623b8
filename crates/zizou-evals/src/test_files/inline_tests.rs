//! Rust's `#[cfg(test)] mod tests`, as rustfmt lays it out.

use std::path::Path;

pub(super) const MARK: &str = "#[cfg(test)]";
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
    let mut at = 0;
    while at < lines.len() {
        let module = can_be_in(path).then(|| module_length(&lines[at..])).flatten();
        let (part, length) = module.map_or((&mut split.code, 1), |length| (&mut split.tests, length));
        part.extend(lines[at..at + length].iter().copied());
        at += length;
    }
    split.code.truncate(split.code.trim_end().len());
    split.code.push('\n');
    split
}

/// How many lines the test module takes, if one begins here.
fn module_length(lines: &[&str]) -> Option<usize> {
    lines[0].starts_with(MARK).then_some(())?;
    let opening = lines.iter().position(|line| !line.starts_with("#[") || line.contains("mod "))?;
    let line = lines[opening].trim_end();
    line.split_whitespace().any(|word| word == "mod").then_some(())?;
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
}
