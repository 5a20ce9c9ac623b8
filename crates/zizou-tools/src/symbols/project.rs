//! The files that an edit by symbol has to look at.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::family::Family;
use super::marks::Mark;
use super::modules::{Modules, folder_of};
use super::source::{Binding, Place, Source, places_of};
use crate::text::first_few;
use crate::{Context, ToolError, project_files};

/// How many names an error lists.
const MAX_LISTED: usize = 30;

pub(super) struct Project {
    /// The file that was named, and then each file of its family that mentions one of the words sought.
    pub(super) sources: Vec<Source>,
    pub(super) modules: Modules,
    /// For each type, the types that it inherits from directly.
    bases: FxHashMap<String, Vec<String>>,
}

impl Project {
    pub(super) fn around(home: Source, words: &[&str], context: &Context) -> Result<Self, ToolError> {
        if home.path.is_absolute() {
            let name = home.path.display();
            return Err(ToolError::new(format!("UNSUPPORTED: {name} is outside the project; edit it as text")));
        }
        let family = home.family;
        let mut all: Vec<_> = project_files(context.root()).collect();
        all.retain(|path| !context.workspace.territory().is_private_by_name(&context.root().join(path)));
        all.sort();
        let is_neighbour =
            |path: &Path| path.extension().is_some_and(|end| family.neighbours().iter().any(|known| end == *known));
        let is_related =
            |path: &&PathBuf| **path != home.path && (Family::of(path) == Some(family) || is_neighbour(path));

        let load = |path: &PathBuf| {
            let real = context.root().join(path);
            // The file that a link leads to is met under its own name.
            if real.is_symlink() {
                return Ok(None);
            }
            let bytes = context.workspace.read(&real)?;
            // Without its zeros, a name in UTF-16 is found too, and the file is then refused by name.
            let searched = bytes.replace(b"\0", b"");
            let Some(word) = words.iter().find(|word| places_of(word, &searched).next().is_some()) else {
                return Ok(None);
            };
            match (is_neighbour(path), *word == words[0]) {
                (false, _) => Source::parse(path, bytes).map(Some),
                (true, false) => Ok(None),
                (true, true) => Err(ToolError::new(format!(
                    "UNSURE: {} mentions {word}, and Zizou cannot parse it; edit the files as text",
                    path.display()
                ))),
            }
        };
        let others: Result<Vec<_>, _> = all.par_iter().filter(is_related).map(load).collect();
        let packages = all.iter().filter_map(|path| package_of(path, family, context)).collect();
        all.retain(|path| Family::of(path) == Some(family));
        let sources: Vec<_> = [home].into_iter().chain(others?.into_iter().flatten()).collect();
        Ok(Self { bases: bases_in(&sources), sources, modules: Modules { files: all, packages } })
    }

    pub(super) fn home(&self) -> &Source {
        &self.sources[0]
    }

    /// The type `name`, and then those that it inherits from, the nearest first.
    pub(super) fn lineage(&self, name: &str) -> Vec<String> {
        let mut lineage = vec![name.to_owned()];
        let mut next = 0;
        while let Some(derived) = lineage.get(next) {
            let bases = self.bases.get(derived).into_iter().flatten();
            let new: Vec<_> = bases.filter(|base| !lineage.contains(base)).cloned().collect();
            lineage.extend(new);
            next += 1;
        }
        lineage
    }

    /// Every binding of `name`, with its file.
    pub(super) fn bindings<'p>(&'p self, name: &str) -> impl Iterator<Item = (&'p Source, &'p Binding)> {
        self.sources.iter().flat_map(move |source| source.named(name).iter().map(move |binding| (source, binding)))
    }
}

fn bases_in(sources: &[Source]) -> FxHashMap<String, Vec<String>> {
    let mut bases: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for source in sources {
        for derived in source.marks.with(Mark::Derived) {
            let base = derived.links.base.as_ref().map(|base| source.type_name(base));
            bases.entry(source.type_name(&derived.node)).or_default().extend(base);
        }
    }
    bases
}

pub(super) fn open(path: &Path, context: &Context) -> Result<Source, ToolError> {
    let (real, bytes) = crate::files::load(path, context)?;
    Source::parse(context.workspace.name(&real), bytes)
}

/// The bindings in `source` of the one symbol that `wanted` means, such as `total` or `Cart.total`.
pub(super) fn symbol<'s>(source: &'s Source, wanted: &str) -> Result<Vec<&'s Binding>, ToolError> {
    let mut parts = wanted.trim().trim_end_matches("()").rsplit(['.', ':']).filter(|part| !part.is_empty());
    let name = parts.next().unwrap_or_default();
    let owner = parts.next();
    let is_meant = |binding: &&Binding| binding.is_symbol() && owner.is_none_or(|owner| binding.owner() == Some(owner));
    let mut found: Vec<_> = source.named(name).iter().filter(is_meant).collect();
    // A member can be asked for with its owner, but what is at the top has no longer name.
    if found.iter().any(|binding| binding.place == Place::Top) {
        found.retain(|binding| binding.place == Place::Top);
    }
    // If a field and a method share the name, the method is meant.
    if found.iter().any(|binding| binding.kind == Mark::Function) {
        found.retain(|binding| binding.kind == Mark::Function || binding.is_prototype() || binding.owner().is_none());
    }
    found.sort_by_key(|binding| (binding.is_prototype(), binding.node.range.start));

    let path = source.path.display();
    match found.first() {
        None => {
            let defined = source.definitions().into_iter().filter(|binding| binding.definition.is_some());
            Err(ToolError::new(format!("NOT_FOUND: {path} does not define {wanted}. It defines: {}", listed(defined))))
        }
        Some(first) if found.iter().any(|other| other.place != first.place) => {
            Err(ToolError::new(format!("AMBIGUOUS: {path} has more than one {name}. Name one of: {}", listed(found))))
        }
        Some(_) => Ok(found),
    }
}

fn listed<'s>(bindings: impl IntoIterator<Item = &'s Binding>) -> String {
    let mut names: Vec<_> = bindings.into_iter().map(Binding::full_name).collect();
    names.dedup();
    if names.is_empty() { "nothing".to_owned() } else { first_few(&names, MAX_LISTED) }
}

/// The name by which other files import the crate or Go module that `manifest` describes.
fn package_of(manifest: &Path, family: Family, context: &Context) -> Option<(String, PathBuf)> {
    let read = || String::from_utf8(context.workspace.read(&context.root().join(manifest)).ok()?).ok();
    let name = match family {
        Family::Rust if manifest.ends_with("Cargo.toml") => {
            let table: toml::Table = read()?.parse().ok()?;
            let name = ["lib", "package"].iter().find_map(|section| table.get(*section)?.get("name")?.as_str())?;
            name.replace('-', "_")
        }
        Family::Go if manifest.ends_with("go.mod") => {
            read()?.lines().find_map(|line| line.strip_prefix("module ")?.split_whitespace().next())?.to_owned()
        }
        _ => return None,
    };
    Some((name, folder_of(manifest).to_owned()))
}
