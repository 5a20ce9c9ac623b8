//! Running only the tests that a change touched.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Tree;
use super::runners::{Invocation, TestRunner};
use super::steps::quoted;
use crate::test_files::is_named_as_test;

/// Mocha and node:test have their files in the script, where more would only be added to them.
pub(super) fn is_possible(runner: TestRunner) -> bool {
    !matches!(runner, TestRunner::Mocha | TestRunner::NodeTest)
}

/// The invocations that run the tests in these files. There are none if no file can be picked.
pub(super) fn narrow(whole: &Invocation, changed: &[&Path], tree: &Tree<'_>) -> Vec<Invocation> {
    let test_files = |extensions: &[&str]| {
        let files = changed.iter().filter(|path| has_extension(path, extensions) && is_named_as_test(&file_name(path)));
        files.collect::<Vec<_>>()
    };
    let at_once = |paths: Vec<&&Path>| {
        let words: Vec<_> = paths.iter().map(|path| quoted(&format!("./{}", path.display()))).collect();
        if words.is_empty() { Vec::new() } else { vec![whole.with_arguments(words)] }
    };
    match whole.runner {
        TestRunner::Pytest => at_once(test_files(&["py"])),
        TestRunner::Jest | TestRunner::Vitest => at_once(test_files(&["cjs", "js", "jsx", "mjs", "mts", "ts", "tsx"])),
        TestRunner::Unittest => {
            let names: BTreeSet<_> = test_files(&["py"]).iter().map(|path| file_name(path)).collect();
            let discover = whole.arguments.is_empty().then(|| "discover".to_owned());
            let search = |name: &String| discover.clone().into_iter().chain(["-p".to_owned(), quoted(name)]);
            names.iter().map(|name| whole.with_arguments(search(name))).collect()
        }
        TestRunner::Go => {
            let packages: BTreeSet<_> = test_files(&["go"]).iter().filter_map(|path| path.parent()).collect();
            let mut invocations = at_once(packages.iter().collect());
            for invocation in &mut invocations {
                invocation.arguments.retain(|argument| argument != "./...");
            }
            invocations
        }
        TestRunner::Cargo => cargo_targets(whole, changed, tree),
        TestRunner::Mocha | TestRunner::NodeTest => Vec::new(),
    }
}

/// Cargo picks tests by package and target, and not by path.
fn cargo_targets(whole: &Invocation, changed: &[&Path], tree: &Tree<'_>) -> Vec<Invocation> {
    let mut targets: BTreeMap<&Path, BTreeSet<String>> = BTreeMap::new();
    for path in changed {
        let Some(package) = path.ancestors().skip(1).find(|folder| tree.has(&folder.join("Cargo.toml"))) else {
            continue;
        };
        let inside = path.strip_prefix(package).unwrap_or(path).with_extension("");
        let parts: Vec<_> = inside.iter().map(|part| part.to_string_lossy()).collect();
        let has_own_layout = || tree.read(&package.join("Cargo.toml")).contains("[[test]]");
        let target = match parts.iter().map(AsRef::as_ref).collect::<Vec<&str>>()[..] {
            ["src", "main"] | ["src", "bin", ..] => "--bins".to_owned(),
            ["src", ..] if tree.has(&package.join("src/lib.rs")) => "--lib".to_owned(),
            ["tests", name] if has_extension(path, &["rs"]) && !has_own_layout() => format!("--test {}", quoted(name)),
            _ => "--tests".to_owned(),
        };
        targets.entry(package).or_default().insert(target);
    }
    let for_package = |(package, targets): (&Path, BTreeSet<String>)| {
        let manifest = format!("--manifest-path {}", quoted(&package.join("Cargo.toml").to_string_lossy()));
        let mut invocation = whole.clone();
        invocation.arguments = [manifest].into_iter().chain(targets).collect();
        invocation
    };
    targets.into_iter().map(for_package).collect()
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|extension| found == *extension))
}
