//! Which of a project's files an import can mean.

use std::path::{Component, Path, PathBuf};

use super::family::Family;
use super::source::Source;

pub(super) struct Modules {
    /// Every file of the family.
    pub(super) files: Vec<PathBuf>,
    /// The names of the project's crates, or the paths of its Go modules, each with its folder.
    pub(super) packages: Vec<(String, PathBuf)>,
}

impl Modules {
    /// Whether `origin`, written in `from`, can be the module of `file`.
    pub(super) fn names(&self, origin: &str, from: &Source, file: &Path) -> bool {
        match from.family {
            Family::Python => python_names(origin, &from.path, file),
            Family::Script => script_names(origin, &from.path, file),
            Family::Rust => self.rust_names(origin, &from.path, file),
            Family::Go => self.go_names(origin, file),
            Family::Java => folder_of(file).ends_with(origin.replace('.', "/")),
            Family::C => false,
        }
    }

    /// Whether `origin` is one of the project's own modules, and not a library.
    pub(super) fn is_own(&self, origin: &str, from: &Source) -> bool {
        self.files.iter().any(|file| self.names(origin, from, file))
    }

    /// Paths are not followed step by step: the last part must fit, and the first must not be a library.
    fn rust_names(&self, origin: &str, from: &Path, file: &Path) -> bool {
        let first = origin.split("::").next().unwrap_or_default();
        let last = origin.rsplit("::").next().unwrap_or_default();
        let module = module_of(file, &["mod", "lib", "main"]);
        let is_root = file.ends_with("lib.rs") || file.ends_with("main.rs");
        let is_named = match last {
            "self" => file == from,
            "super" => file == from || module == folder_of(&module_of(from, &["mod"])),
            "crate" => file == from || (is_root && from.starts_with(&module)),
            _ if is_root => self.packages.iter().any(|(name, folder)| name == last && file.starts_with(folder)),
            _ => module.ends_with(last),
        };
        let begins_here = || {
            matches!(first, "self" | "super" | "crate")
                || self.packages.iter().any(|(name, _)| name == first)
                || self.files.iter().any(|file| module_of(file, &["mod"]).ends_with(first))
        };
        is_named && !origin.is_empty() && begins_here()
    }

    fn go_names(&self, origin: &str, file: &Path) -> bool {
        let folder = folder_of(file);
        let is_its_path = |(module, root): &(String, PathBuf)| {
            folder.strip_prefix(root).is_ok_and(|inner| Path::new(module).join(inner) == Path::new(origin))
        };
        if self.packages.is_empty() {
            return folder.file_name().is_some() && Path::new(origin).ends_with(folder);
        }
        self.packages.iter().any(is_its_path)
    }
}

fn python_names(origin: &str, from: &Path, file: &Path) -> bool {
    let module = module_of(file, &["__init__"]);
    let dotted = origin.trim_start_matches('.');
    let path = dotted.replace('.', "/");
    match origin.len() - dotted.len() {
        0 => !path.is_empty() && module.ends_with(path),
        levels => from.ancestors().nth(levels).is_some_and(|package| package.join(path) == module),
    }
}

fn script_names(origin: &str, from: &Path, file: &Path) -> bool {
    let has_extension = Family::of(origin.as_ref()) == Some(Family::Script);
    let wanted = if has_extension { Path::new(origin).with_extension("") } else { origin.into() };
    let module = module_of(file, &["index"]);
    if origin.starts_with('.') {
        let wanted = without_dots(&folder_of(from).join(wanted));
        return wanted == module || wanted == file.with_extension("");
    }
    // A bundler's alias, such as `@/cart`, stands for some folder of the project.
    let after_alias: PathBuf = wanted.iter().skip(1).collect();
    after_alias.file_name().is_some() && module.ends_with(after_alias)
}

/// A file's path without its extension, or its folder if it is that folder's main file.
fn module_of(file: &Path, main_stems: &[&str]) -> PathBuf {
    let is_main = file.file_stem().is_some_and(|stem| main_stems.iter().any(|main| stem == *main));
    if is_main { folder_of(file).to_owned() } else { file.with_extension("") }
}

pub(super) fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(plain.pop()),
            _ => plain.push(part),
        }
    }
    plain
}
