//! What code can tell is wrong with a draft.

use std::path::Path;

use serde_json::Value;
use zizou_tools::syntax_error;

use super::language::Language;
use super::layout::{code_of, tightened};
use super::links;
use super::outline::{assigned, symbols};
use super::wording::{Wording, is_among};

/// To "remove duplicates" may take a few lines more.
const REMOVAL_SLACK_LINES: usize = 8;

/// Whether `new` is a change at all, still parses, and has lost nothing unasked.
pub(super) fn is_sound(path: &Path, old: &str, new: &str, wording: &Wording) -> bool {
    let parsed_before = old.is_empty() || syntax_error(path, old.as_bytes()).is_none();
    let imports_its_own =
        |text: &str| symbols(path, text).iter().any(|own| own.parent.is_none() && links::imports(text, &own.name));
    let broke = (parsed_before && syntax_error(path, new.as_bytes()).is_some())
        || (imports_its_own(new) && !imports_its_own(old));
    let lost_keys = match (Language::of(path), serde_json::from_str(old), serde_json::from_str(new)) {
        (Language::Json, Ok(old), Ok(new)) => lost_key(&old, &new, wording),
        _ => false,
    };
    let only_adds =
        wording.words().next().is_some_and(|verb| is_among("add append insert", verb)) && !wording.takes_away();
    let is_kept = |line: &str| new.contains(line.trim().trim_end_matches(['.', ':']));
    let lost_prose = Language::of(path) == Language::Markdown
        && only_adds
        && !wording.says("change update fix")
        && !old.lines().all(is_kept);
    let is_set = |name: &str| new.lines().any(|line| assigned(line) == Some(name));
    let lost_settings = !wording.takes_away() && !old.lines().filter_map(assigned).all(is_set);
    let lost_code =
        symbols(path, new).is_empty() && symbols(path, old).iter().any(|symbol| !wording.names(&symbol.name));
    let lost_something = lost_keys || lost_settings || lost_prose || lost_code || new.trim().is_empty();
    let grew = wording.only_removes() && new.lines().count() > old.lines().count() + REMOVAL_SLACK_LINES;
    !is_echo(path, old, new, wording) && !broke && !lost_something && !grew
}

/// Whether the code is as it was. A new comment alone counts as a change only where one was asked for.
pub(super) fn is_echo(path: &Path, old: &str, new: &str, wording: &Wording) -> bool {
    let is_about_prose =
        wording.says("comment comments docstring docstrings document documentation todo note typo header");
    if is_about_prose || symbols(path, old).is_empty() {
        return old == new;
    }
    let is_code = |line: &&str| !line.is_empty() && !["#", "//", "\"\"\""].iter().any(|mark| line.starts_with(mark));
    let is_fix = wording.describes_bug();
    let essence = |text: &str| {
        let code: String = text.lines().map(str::trim).filter(is_code).map(|line| tightened(code_of(line))).collect();
        // Another style of quotes, or a needless `else`, mends no bug.
        if is_fix { code.replace('\'', "\"").replace("else:", "") } else { code }
    };
    essence(old) == essence(new) && !wording.says("indent indentation quote quotes else space spaces format")
}

fn lost_key(old: &Value, new: &Value, wording: &Wording) -> bool {
    old.as_object().into_iter().flatten().any(|(key, value)| match new.get(key) {
        Some(kept) => lost_key(value, kept, wording),
        None => !wording.takes_away(),
    })
}
