//! Joining a draft to the project: the imports and exports that the model left out or got wrong.

use std::ops::Range;
use std::path::Path;

use zizou_tools::{Workspace, identifiers};

use super::draft::Draft;
use super::language::Language;
use super::links;
use super::outline::{assigned, symbols};
use super::refactor::without_definition;
use super::wording::{Wording, has_word};

/// Python's own modules that a model uses without importing them.
const COMMON_MODULES: [&str; 10] =
    ["collections", "functools", "itertools", "json", "math", "os", "random", "re", "sys", "time"];
const SAMPLED_SCRIPTS: usize = 10;

/// The file that is being drafted.
struct Linker<'a> {
    path: &'a Path,
    wording: &'a Wording,
    old: &'a str,
    /// The top-level names that `old` defines.
    known: Vec<String>,
}

/// Uses the definitions of the request's other files where the model copied them, and exports what it added.
pub(super) fn linked(workspace: &Workspace, job: &Draft<'_>, old: &str, new: &str) -> String {
    let (path, wording) = (job.path, &job.bearings.wording);
    let linker = Linker { path, wording, old, known: top_level(path, old) };
    let is_python = Language::of(path) == Language::Python;

    let mut new = if wants_common_js(workspace, job, old) { links::as_common_js(new) } else { new.to_owned() };
    let is_in_package = path.parent() != Some(Path::new("")) || workspace.root().join("__init__.py").exists();
    if is_python && !is_in_package && !old.contains("from .") {
        new = links::without_relative_imports(&new);
    }
    let kin = job.other_files().into_iter().filter(|other| other.extension() == path.extension());
    for other in kin.filter(|_| !wording.says("move copy extract")) {
        let theirs = workspace.peek(&other).unwrap_or_default();
        let changes_too =
            job.bearings.focus.files.contains(&other) || job.watch.changes.files().any(|path| path == other);
        let may_hold_strays = changes_too && !wording.says("both each every");
        new = linker.import_definitions(new, &other, &theirs, may_hold_strays);
        new = linker.import_constants(new, &other, &theirs);
    }
    if is_python {
        new = linker.import_common_modules(new);
    }
    linker.export_additions(linker.export_by_name(new))
}

impl Linker<'_> {
    /// A namesake that the draft never calls is the file's own, unless it may be work that was meant for `other`.
    fn import_definitions(&self, mut new: String, other: &Path, theirs: &str, may_hold_strays: bool) -> String {
        for name in top_level(other, theirs).iter().filter(|name| self.is_asked_for(name)) {
            let rest = without_definition(self.path, &new, name);
            let is_called =
                self.uses(&rest, name).iter().any(|at| is_bare(&rest, at) && rest[at.end..].starts_with('('));
            let is_all_there_is = self.old.is_empty() && top_level(self.path, &rest).is_empty();
            if rest != new && !is_called && (!may_hold_strays || is_all_there_is) {
                continue;
            }
            new = rest;
            if is_called && !links::imports(&new, name) {
                new = links::with_import(self.path, &new, name, other);
            } else if !is_called && !has_word(self.old, name) {
                new = links::without_listing(&new, name);
            }
        }
        new
    }

    fn import_constants(&self, mut new: String, other: &Path, theirs: &str) -> String {
        let constants = theirs.lines().filter_map(assigned).filter(|name| !name.contains(char::is_lowercase));
        for name in constants.filter(|name| !has_word(self.old, name)) {
            let is_used = self.uses(&new, name).iter().any(|at| is_bare(&new, at));
            let is_set = new.lines().any(|line| assigned(line.trim_start()) == Some(name));
            if is_used && !is_set && !links::imports(&new, name) {
                new = links::with_import(self.path, &new, name, other);
            }
        }
        new
    }

    fn import_common_modules(&self, mut new: String) -> String {
        for module in COMMON_MODULES {
            let uses = self.uses(&new, module);
            let is_only_qualifier = uses.iter().all(|at| is_bare(&new, at) && new[at.end..].starts_with('.'));
            if !uses.is_empty() && is_only_qualifier && !new.contains(&format!("import {module}")) {
                new = links::with_top_line(&new, &format!("import {module}\n"));
            }
        }
        new
    }

    /// A function that the model gave as the whole module could not be joined by others.
    fn export_by_name(&self, new: String) -> String {
        let exported_one_thing = self.old.contains("module.exports = ") && !self.old.contains("module.exports = {");
        if exported_one_thing || self.wording.says("default only directly") {
            return new;
        }
        let mut functions = top_level(self.path, &new);
        functions.retain(|name| name.starts_with(char::is_lowercase));
        functions.retain(|name| !self.wording.text.contains(&format!("exports = {name}")));
        functions.iter().fold(new, |new, name| links::with_named_export(&new, name))
    }

    fn export_additions(&self, new: String) -> String {
        let added = top_level(self.path, &new).into_iter().filter(|name| self.is_asked_for(name));
        added.fold(new, |new, name| links::with_export(&new, &name))
    }

    /// Whether the request names it, and the file did not define it.
    fn is_asked_for(&self, name: &String) -> bool {
        !self.known.contains(name) && self.wording.names(name)
    }

    fn uses(&self, text: &str, name: &str) -> Vec<Range<usize>> {
        identifiers(self.path, text.as_bytes(), name)
    }
}

fn is_bare(text: &str, name: &Range<usize>) -> bool {
    !text[..name.start].ends_with('.')
}

fn top_level(path: &Path, text: &str) -> Vec<String> {
    symbols(path, text).into_iter().filter(|symbol| symbol.parent.is_none()).map(|symbol| symbol.name).collect()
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
