//! What code can mend in a draft, and what it can tell is wrong with one.

use std::path::Path;

use serde_json::Value;
use zizou_tools::{Workspace, identifiers, syntax_error};

use super::block::language;
use super::draft::Draft;
use super::links;
use super::outline::symbols;
use super::refactor::without_definition;
use super::wording::{Wording, has_word, word_positions};

/// Uses the definitions of the request's other files where the model copied them, and exports what it added.
pub(super) fn linked(workspace: &Workspace, job: &Draft<'_>, old: &str, mut new: String) -> String {
    let (path, wording) = (job.path, &job.bearings.wording);
    let top_level = |path: &Path, text: &str| -> Vec<String> {
        symbols(path, text).into_iter().filter(|symbol| symbol.parent.is_none()).map(|symbol| symbol.name).collect()
    };
    let known = top_level(path, old);
    let kin = job.other_files().into_iter().filter(|other| other.extension() == path.extension());
    for other in kin.filter(|_| !wording.says("move copy extract")) {
        let theirs = top_level(&other, &workspace.peek(&other).unwrap_or_default());
        for name in theirs.iter().filter(|name| !known.contains(name) && wording.names(name)) {
            new = without_definition(path, &new, name);
            let is_bare_call =
                |at: &std::ops::Range<usize>| !new[..at.start].ends_with('.') && new[at.end..].starts_with('(');
            let is_used = identifiers(path, new.as_bytes(), name).iter().any(is_bare_call);
            new = match is_used {
                true if !links::imports(&new, name) => links::with_import(path, &new, name, &other),
                false if !has_word(old, name) => links::without_listing(&new, name),
                _ => new,
            };
        }
    }
    let added = top_level(path, &new).into_iter().filter(|name| !known.contains(name) && wording.names(name));
    added.fold(new, |new, name| links::with_export(&new, &name))
}

/// Whether `new` is a change at all, still parses, and has lost nothing unasked.
pub(super) fn is_sound(path: &Path, old: &str, new: &str, wording: &Wording) -> bool {
    let parsed_before = old.is_empty() || syntax_error(path, old.as_bytes()).is_none();
    let broke = parsed_before && syntax_error(path, new.as_bytes()).is_some();
    let lost_keys = match (language(path), serde_json::from_str(old), serde_json::from_str(new)) {
        ("json", Ok(old), Ok(new)) => lost_key(&old, &new, wording),
        _ => false,
    };
    new != old && !new.trim().is_empty() && !broke && !lost_keys
}

fn lost_key(old: &Value, new: &Value, wording: &Wording) -> bool {
    old.as_object().into_iter().flatten().any(|(key, value)| match new.get(key) {
        Some(kept) => lost_key(value, kept, wording),
        None => !wording.takes_away(),
    })
}

/// Whether the request spells out new names or values, and the change brings in none of them.
pub(super) fn falls_short(old: &str, new: &str, wording: &Wording) -> bool {
    let count = |text: &str, word: &str| word_positions(text, word).count();
    let names = wording.identifiers().into_iter().filter(|name| !has_word(old, name));
    let wanted: Vec<_> = names.chain(wording.values()).collect();
    !wording.takes_away() && !wanted.is_empty() && wanted.iter().all(|word| count(new, word) <= count(old, word))
}
