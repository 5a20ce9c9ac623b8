//! What code can mend in a draft, and what it can tell is wrong with one.

use std::path::Path;

use serde_json::Value;
use zizou_tools::{Workspace, identifiers, syntax_error};

use super::block::language;
use super::draft::Draft;
use super::layout::{code_of, tightened};
use super::links;
use super::outline::{assigned, symbols};
use super::refactor::without_definition;
use super::wording::{Wording, has_word, is_among};

/// Python's own modules that a model uses without importing them.
const COMMON_MODULES: [&str; 10] =
    ["collections", "functools", "itertools", "json", "math", "os", "random", "re", "sys", "time"];

const SAMPLED_SCRIPTS: usize = 10;
/// To "remove duplicates" may take a few lines more.
const REMOVAL_SLACK_LINES: usize = 8;

/// Uses the definitions of the request's other files where the model copied them, and exports what it added.
pub(super) fn linked(workspace: &Workspace, job: &Draft<'_>, old: &str, new: &str) -> String {
    let (path, wording) = (job.path, &job.bearings.wording);
    let mut new = if wants_common_js(workspace, job, old) { links::as_common_js(new) } else { new.to_owned() };
    let is_in_package = path.parent() != Some(Path::new("")) || workspace.root().join("__init__.py").exists();
    if language(path) == "python" && !is_in_package && !old.contains("from .") {
        new = links::without_relative_imports(&new);
    }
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
        for name in workspace.peek(&other).unwrap_or_default().lines().filter_map(assigned) {
            let is_bare = |at: &std::ops::Range<usize>| !new[..at.start].ends_with('.');
            let is_used = identifiers(path, new.as_bytes(), name).iter().any(is_bare);
            let is_given =
                links::imports(&new, name) || new.lines().any(|line| assigned(line.trim_start()) == Some(name));
            if is_used && !is_given && !has_word(old, name) && !name.contains(char::is_lowercase) {
                new = links::with_import(path, &new, name, &other);
            }
        }
    }
    for module in COMMON_MODULES.iter().filter(|_| language(path) == "python") {
        let uses = identifiers(path, new.as_bytes(), module);
        let is_only_qualifier =
            |at: &std::ops::Range<usize>| new[at.end..].starts_with('.') && !new[..at.start].ends_with('.');
        if !uses.is_empty() && uses.iter().all(is_only_qualifier) && !new.contains(&format!("import {module}")) {
            new = links::with_top_line(&new, &format!("import {module}\n"));
        }
    }
    if !old.contains("module.exports = ") || old.contains("module.exports = {") {
        let is_function =
            |name: &String| name.starts_with(char::is_lowercase) && !wording.says("default only directly");
        let is_spelled_out = |name: &String| wording.text.contains(&format!("exports = {name}"));
        for name in top_level(path, &new).into_iter().filter(|name| is_function(name) && !is_spelled_out(name)) {
            new = links::with_named_export(&new, &name);
        }
    }
    let added = top_level(path, &new).into_iter().filter(|name| !known.contains(name) && wording.names(name));
    added.fold(new, |new, name| links::with_export(&new, &name))
}

/// Whether the file, or else the project, is written for `require`. A model picks either system by chance.
fn wants_common_js(workspace: &Workspace, job: &Draft<'_>, old: &str) -> bool {
    let is_script = |path: &Path| path.extension().is_some_and(|extension| extension == "js");
    if !is_script(job.path)
        || job.bearings.wording.says("es esm es6 browser")
        || job.bearings.wording.quotes("export default")
    {
        return false;
    }
    if !old.is_empty() {
        return old.contains("exports") && !links::is_module(old);
    }
    let scripts = job.bearings.focus.all.iter().filter(|path| is_script(path)).take(SAMPLED_SCRIPTS);
    let has_modules = scripts.filter_map(|path| workspace.peek(path).ok()).any(|text| links::is_module(&text));
    !has_modules && !workspace.peek(Path::new("package.json")).is_ok_and(|package| package.contains("\"module\""))
}

/// Whether `new` is a change at all, still parses, and has lost nothing unasked.
pub(super) fn is_sound(path: &Path, old: &str, new: &str, wording: &Wording) -> bool {
    let parsed_before = old.is_empty() || syntax_error(path, old.as_bytes()).is_none();
    let imports_its_own =
        |text: &str| symbols(path, text).iter().any(|own| own.parent.is_none() && links::imports(text, &own.name));
    let broke = (parsed_before && syntax_error(path, new.as_bytes()).is_some())
        || (imports_its_own(new) && !imports_its_own(old));
    let lost_keys = match (language(path), serde_json::from_str(old), serde_json::from_str(new)) {
        ("json", Ok(old), Ok(new)) => lost_key(&old, &new, wording),
        _ => false,
    };
    let only_adds =
        wording.words().next().is_some_and(|verb| is_among("add append insert", verb)) && !wording.takes_away();
    let is_kept = |line: &str| new.contains(line.trim().trim_end_matches(['.', ':']));
    let lost_prose =
        language(path) == "markdown" && only_adds && !wording.says("change update fix") && !old.lines().all(is_kept);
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
