//! Giving a symbol a new name wherever it is used.

use std::ops::Range;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::edits::{edited, rewrite};
use super::family::Family;
use super::marks::Mark;
use super::project::{Project, open, symbol};
use super::references::{MAX_PLACES, Reference, Target};
use super::source::{Binding, Meaning, Place, Source, is_word_character, places_of};
use crate::files::{Plan, Planner};
use crate::syntax::Language;
use crate::text::{Edit, first_few};
use crate::{Access, Context, ToolError};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Rename {
    path: PathBuf,
    name: String,
    new_name: String,
}

impl Planner for Rename {
    const NAME: &str = "renameSymbol";
    const DESCRIPTION: &str = "Rename a function, class or constant that path defines, and its uses in every file.";

    fn named_files(&self) -> Result<Vec<Access>, ToolError> {
        Ok(vec![Access::Write(self.path.clone())])
    }

    fn plan(&self, context: &Context) -> Result<Plan, ToolError> {
        let home = open(&self.path, context)?;
        let binding = symbol(&home, &self.name)?[0].clone();
        let new_name = self.new_name.trim();
        let own_prefix = format!("{}.", binding.owner().unwrap_or_default());
        let new_name = new_name.strip_prefix(&own_prefix).unwrap_or(new_name);
        check_name(&home, &binding, new_name)?;

        let project = Project::around(home, &[&binding.name, new_name], context)?;
        let target = Target { project: &project, binding: &binding };
        check_no_override(&target)?;
        let references = target.references()?;
        check_not_pinned(&target, &references.found)?;
        check_capital(&target, &references.found, new_name)?;
        check_no_clash(&target, &references.found, new_name)?;

        let mut rewrites = Vec::new();
        let mut files = Vec::new();
        for in_file in references.found.chunk_by(|a, b| a.source.path == b.source.path) {
            let source = in_file[0].source;
            let edits: Vec<_> = in_file.iter().map(|reference| renamed(reference, &binding.name, new_name)).collect();
            let change = rewrite(source, edited(source, &edits)?, context)?;
            // Java keeps a class in the file of its name.
            if source.family == Family::Java && source.path == project.home().path && is_named_after(source, &binding) {
                let moved = source.path.with_file_name(format!("{new_name}.java"));
                rewrites.extend(change.moved_to(context.root().join(&moved), &context.workspace)?);
                files.push(format!("{} (now {})", source.path.display(), moved.display()));
            } else {
                rewrites.push(change);
                files.push(source.path.display().to_string());
            }
        }
        let mut report = format!("Renamed {} to {new_name} in {}.", binding.name, first_few(&files, MAX_PLACES));
        if !references.in_prose.is_empty() {
            let places = first_few(&references.in_prose, MAX_PLACES);
            report += &format!(" Comments and strings were left as they are: {places}.");
        }
        Ok(Plan { rewrites, report })
    }
}

fn is_named_after(source: &Source, binding: &Binding) -> bool {
    binding.place == Place::Top && source.path.file_stem().is_some_and(|stem| *stem == *binding.name)
}

fn renamed(Reference { source, range }: &Reference<'_>, old: &str, new: &str) -> Edit {
    let node = source.node_at(range);
    let is_also_a_key = source.marks.has(node, Mark::Shorthand) && !source.marks.has(node, Mark::Name);
    (range.clone(), if is_also_a_key { format!("{old}: {new}") } else { new.to_owned() })
}

fn check_name(home: &Source, binding: &Binding, new_name: &str) -> Result<(), ToolError> {
    let is_word = new_name.chars().all(is_word_character) && new_name.starts_with(|first: char| !first.is_numeric());
    let is_keyword = || Language::of(&home.path).is_some_and(|language| language.has_keyword(new_name));
    let refusal = if new_name == binding.name {
        "NO_CHANGE: name and new_name are the same".to_owned()
    } else if !is_word || is_keyword() {
        format!("BAD_ARGUMENTS: `{new_name}` is not a name, or is a keyword of the language")
    } else if binding.kind == Mark::Field {
        format!("UNSUPPORTED: {} is a field; edit the files as text", binding.full_name())
    } else {
        return Ok(());
    };
    Err(ToolError::new(refusal))
}

/// In Go a name's first letter says whether other packages see it, and in JSX whether a tag is a component.
fn check_capital(target: &Target<'_>, references: &[Reference<'_>], new_name: &str) -> Result<(), ToolError> {
    let needs_capital = |Reference { source, range }: &&Reference<'_>| match source.family {
        Family::Go => !target.shares_names_with(source),
        _ => source
            .node_at(range)
            .parent()
            .is_some_and(|parent| matches!(parent.kind(), "jsx_opening_element" | "jsx_self_closing_element")),
    };
    match references.iter().find(needs_capital).filter(|_| !new_name.starts_with(char::is_uppercase)) {
        None => Ok(()),
        Some(reference) => Err(ToolError::new(format!(
            "BAD_ARGUMENTS: {} can only use a name that begins with a capital",
            reference.source.location(reference.range.start)
        ))),
    }
}

/// A method that overrides another, or is overridden, cannot change its name alone.
fn check_no_override(Target { project, binding }: &Target<'_>) -> Result<(), ToolError> {
    let home = project.home();
    let same_place =
        home.named(&binding.name).iter().filter(|other| other.place == binding.place && other.definition.is_some());
    if home.family == Family::Rust && same_place.count() > 1 {
        let (path, name) = (home.path.display(), binding.full_name());
        return Err(ToolError::new(format!("AMBIGUOUS: {path} defines {name} more than once; edit it as text")));
    }
    let Some(owner) = binding.owner() else { return Ok(()) };
    let is_interface = |one: &Binding| home.family != Family::C && one.is_prototype();
    let is_tied = |other: &Binding| {
        other.owner().is_some_and(|other_owner| {
            let inherits = |derived: &str| project.lineage(derived).len() > 1;
            other_owner != owner
                && (inherits(owner) || inherits(other_owner) || is_interface(other) || is_interface(binding))
        })
    };
    match project.bindings(&binding.name).find(|(_, other)| is_tied(other)) {
        None => Ok(()),
        Some((source, other)) => Err(ToolError::new(format!(
            "UNSURE: {} at {} may have to keep the same name, so nothing was changed; edit the files as text",
            other.full_name(),
            source.location(other.node.range.start)
        ))),
    }
}

/// Refuses a name that a trait, a framework or the language itself relies on.
fn check_not_pinned(Target { project, binding }: &Target<'_>, references: &[Reference<'_>]) -> Result<(), ToolError> {
    let is_pinned = |reference: &&Reference<'_>| {
        reference.source.marks.has(reference.source.node_at(&reference.range), Mark::Pinned)
    };
    // With no caller in the project, a method of a derived class is probably called by its base.
    let is_callback = references.len() == 1 && binding.owner().is_some_and(|owner| project.lineage(owner).len() > 1);
    match references.iter().find(|reference| is_callback || is_pinned(reference)) {
        None => Ok(()),
        Some(reference) => Err(ToolError::new(format!(
            "UNSURE: something that Zizou cannot follow may rely on the name at {}, so nothing was changed; \
             edit the files as text",
            reference.source.location(reference.range.start)
        ))),
    }
}

fn check_no_clash(target: &Target<'_>, references: &[Reference<'_>], new_name: &str) -> Result<(), ToolError> {
    let hidden = || references.iter().find(|reference| would_be_hidden(target, reference, new_name));
    let clash = rival(target, references, new_name).or_else(|| hidden().map(|at| at.source.location(at.range.start)));
    match clash {
        None => Ok(()),
        Some(place) => Err(ToolError::new(format!("CONFLICT: {new_name} already means something else at {place}"))),
    }
}

/// Where the new name already means something that the renamed symbol would replace or hide.
fn rival(target: &Target<'_>, references: &[Reference<'_>], new_name: &str) -> Option<String> {
    let project = target.project;
    if let Some(owner) = target.binding.owner() {
        let is_related = |other: &str| {
            project.lineage(owner).iter().any(|base| base == other)
                || project.lineage(other).iter().any(|base| base == owner)
        };
        let (source, binding) =
            project.bindings(new_name).find(|(_, binding)| binding.owner().is_some_and(is_related))?;
        return Some(source.location(binding.node.range.start));
    }
    let sees_it = |source: &&Source| {
        let is_bare =
            |reference: &Reference<'_>| reference.source.path == source.path && !is_qualified(source, &reference.range);
        target.shares_names_with(source) || references.iter().any(is_bare)
    };
    project.sources.iter().filter(sees_it).find_map(|source| {
        let is_at_top = |range: &Range<usize>| {
            let node = source.node_at(range);
            match source.binding_at(node) {
                Some(binding) => binding.place == Place::Top,
                None => {
                    let is_bare = node.kind().contains("identifier")
                        && !is_qualified(source, range)
                        && !source.marks.has(node, Mark::Label);
                    is_bare && matches!(source.meaning(new_name, node, |_| false), Meaning::Top(_))
                }
            }
        };
        places_of(new_name, &source.plain).find(is_at_top).map(|range| source.location(range.start))
    })
}

fn is_qualified(source: &Source, range: &Range<usize>) -> bool {
    let node = source.node_at(range);
    let is_member = source.marks.has(node, Mark::Member) || source.plain[..range.start].ends_with(b".");
    (is_member || source.marks.has(node, Mark::Imported)) && source.binding_at(node).is_none()
}

/// Whether, under its new name, the reference would mean a nearer variable.
fn would_be_hidden(target: &Target<'_>, Reference { source, range }: &Reference<'_>, new_name: &str) -> bool {
    let node = source.node_at(range);
    if is_qualified(source, range) || source.binding_at(node).is_some() {
        return false;
    }
    let has_member = |owner: &str| target.project.bindings(new_name).any(|(_, binding)| binding.owner() == Some(owner));
    !matches!(source.meaning(new_name, node, has_member), Meaning::Top(_))
}
