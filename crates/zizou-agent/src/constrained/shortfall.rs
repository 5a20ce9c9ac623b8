//! What code can tell that a sound draft still lacks. Each finding is a hint for the next attempt.

use std::path::Path;

use super::links;
use super::outline::symbols;
use super::wording::{Wording, has_word, is_among, is_name_char, word_positions};

/// The packages that a model reaches for where none is needed. Of JavaScript's, any but Node's own.
const PYTHON_PACKAGES: &str = "numpy pandas requests scipy sympy";
const NODE_MODULES: &str =
    "assert buffer child_process crypto events fs http https net os path process readline stream url util zlib";

/// What the next attempt must do that this one did not. `is_follower` if another file of the request came first.
pub(super) fn shortfall(path: &Path, old: &str, new: &str, wording: &Wording, is_follower: bool) -> Option<String> {
    if let Some(name) = invented_method(path, old, new) {
        return Some(format!("Also add the method {name}."));
    }
    if needs_a_package(old, new, wording) {
        return Some("Keep it short, and use no library.".to_owned());
    }
    left_out(old, new, wording, is_follower).map(|word| format!("The result must contain `{word}`."))
}

/// Whether the new code imports a package that neither the request nor the file speaks of.
fn needs_a_package(old: &str, new: &str, wording: &Wording) -> bool {
    let is_foreign = |source: &&str| !source.starts_with(['.', '/']) && !source.starts_with("node:");
    let package = |line| match links::quoted_source(line) {
        Some(source) => Some(source).filter(is_foreign)?.split('/').next().filter(|name| !is_among(NODE_MODULES, name)),
        None => str::split(line, [' ', '.']).nth(1).filter(|name| is_among(PYTHON_PACKAGES, name)),
    };
    let mut packages = new.lines().filter(|line| links::is_import(line)).filter_map(package);
    packages.any(|name| !has_word(old, name) && !wording.quotes(name))
}

/// A method that the new code calls on its own object, and that nothing defines or could inherit.
fn invented_method<'n>(path: &Path, old: &str, new: &'n str) -> Option<&'n str> {
    let inherits = |line: &str| line.starts_with("class ") && (line.contains(" extends ") || line.contains('('));
    let members = ["self.", "this."].into_iter().flat_map(|own| new.split(own).skip(1));
    let mut called = members
        .filter_map(|rest| rest.split_once('('))
        .map(|(name, _)| name)
        .filter(|name| name.chars().all(is_name_char));
    let known = symbols(path, new);
    let is_given = |name: &str| {
        has_word(old, name) || new.contains(&format!(".{name} =")) || known.iter().any(|symbol| symbol.name == name)
    };
    called.find(|name| !is_given(name)).filter(|_| !new.lines().any(inherits))
}

/// If the request spells out new names or values and the change brings in none of them, the first.
fn left_out<'w>(old: &str, new: &str, wording: &'w Wording, is_follower: bool) -> Option<&'w str> {
    let count = |text: &str, word: &str| word_positions(text, word).count();
    // An error that is quoted is to go away, and not to be written.
    let is_quoted_error = |name: &str| name.ends_with("Error") && !wording.says("raise raises throw throws catch");
    let names = wording
        .identifiers()
        .into_iter()
        .chain(wording.new_definition())
        .chain(wording.new_parameter().filter(|_| !is_follower));
    let names = names.filter(|name| !has_word(old, name) && !is_quoted_error(name));
    let wanted: Vec<_> = names.chain(wording.values()).collect();
    let is_left_out = !wording.takes_away() && wanted.iter().all(|word| count(new, word) <= count(old, word));
    wanted.first().copied().filter(|_| is_left_out)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hint(new: &str, request: &str) -> Option<String> {
        shortfall("a.js".as_ref(), "", new, &Wording::of(request), false)
    }

    #[test]
    fn a_package_must_have_been_asked_for() {
        assert!(hint("const Big = require('big.js');\n", "Write a sum").is_some());
        assert_eq!(hint("const Big = require('big.js');\n", "Write a sum with big.js"), None);
        assert_eq!(hint("const fs = require('fs');\nimport a from './a.js';\n", "Write a sum"), None);
    }

    #[test]
    fn a_plain_name_is_wanted_too() {
        assert!(hint("function countAll() {}\n", "Add a count function").is_some_and(|hint| hint.contains("`count`")));
        assert_eq!(hint("function countAll() {}\n", "Add a helper function that counts"), None);
    }
}
