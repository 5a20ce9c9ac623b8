//! Removing a symbol that nothing uses, with its prototypes, imports and exports.

use std::ops::Range;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use tree_sitter::Node;

use super::edits::{edited, rewrite};
use super::layout::{Extent, sole_extent, with_its_lines};
use super::marks::Mark;
use super::project::{Project, open, symbol};
use super::references::{MAX_PLACES, Reference, Target};
use super::source::{Binding, Source};
use crate::files::{Plan, Planner};
use crate::text::{Edit, first_few};
use crate::{Access, Context, ToolError};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Remove {
    path: PathBuf,
    name: String,
}

impl Planner for Remove {
    const NAME: &str = "removeSymbol";
    const DESCRIPTION: &str = "Delete a whole function, class or constant that nothing uses.";

    fn named_files(&self) -> Result<Vec<Access>, ToolError> {
        Ok(vec![Access::Write(self.path.clone())])
    }

    fn plan(&self, context: &Context) -> Result<Plan, ToolError> {
        let home = open(&self.path, context)?;
        let bindings = symbol(&home, &self.name)?;
        let extent = sole_extent(&home, &bindings)?.whole();
        let binding = bindings[0].clone();
        check_removable(&home, &binding, &extent)?;

        let project = Project::around(home, &[&binding.name], context)?;
        let references = Target { project: &project, binding: &binding }.references()?.found;
        let mut uses = Vec::new();
        let mut cuts = Vec::new();
        for in_file in references.chunk_by(|a, b| a.source.path == b.source.path) {
            let source = in_file[0].source;
            let mut ranges = Vec::new();
            for reference in in_file {
                let is_inside = source.path == project.home().path && extent.contains(&reference.range.start);
                match if is_inside { Some(extent.clone()) } else { mention(reference) } {
                    Some(range) => ranges.push(with_its_lines(&source.plain, range)),
                    None => uses.push(source.location(reference.range.start)),
                }
            }
            cuts.push((source, merged(ranges)));
        }
        let name = binding.full_name();
        if !uses.is_empty() {
            uses.dedup();
            let places = first_few(&uses, MAX_PLACES);
            return Err(ToolError::new(format!("IN_USE: {name} is used at {places}; change those first")));
        }

        let rewrites = cuts.iter().map(|(source, edits)| rewrite(source, edited(source, edits)?, context));
        let files: Vec<_> = cuts.iter().map(|(source, _)| source.path.display().to_string()).collect();
        let report = format!("Removed {name} from {}.", first_few(&files, MAX_PLACES));
        Ok(Plan { rewrites: rewrites.collect::<Result<_, _>>()?, report })
    }
}

fn check_removable(home: &Source, binding: &Binding, extent: &Range<usize>) -> Result<(), ToolError> {
    let name = binding.full_name();
    let is_default = binding.definition.as_ref().is_some_and(|span| home.marks.get(span.id, Mark::Default).is_some());
    if is_default || home.marks.get(binding.node.id, Mark::Pinned).is_some() {
        return Err(ToolError::new(format!("UNSURE: {name} may be used without being named; edit the file as text")));
    }
    match companion(home, binding, extent) {
        Some(other) => {
            Err(ToolError::new(format!("UNSUPPORTED: {name} is defined together with {other}; edit it as text")))
        }
        None => Ok(()),
    }
}

/// Another symbol that the same statement defines.
fn companion<'s>(source: &'s Source, binding: &Binding, extent: &Range<usize>) -> Option<&'s str> {
    let is_companion = |other: &&Binding| {
        other.place == binding.place
            && other.name != binding.name
            && other.kind != Mark::Field
            && extent.contains(&other.node.range.start)
    };
    source.definitions().into_iter().find(is_companion).map(|other| other.name.as_str())
}

/// The text of a prototype, an import or an export, which only mention the symbol and go with it.
fn mention(Reference { source, range }: &Reference<'_>) -> Option<Range<usize>> {
    let node = source.node_at(range);
    if let Some(prototype) = source.binding_at(node).filter(|binding| binding.is_prototype()) {
        let extent = Extent::of(source, prototype.definition.as_ref()?).whole();
        return companion(source, prototype, &extent).is_none().then_some(extent);
    }
    let statement = &source.marks.get(node.id(), Mark::Entry)?.links.statement;
    let is_comma = |node: &Node<'_>| node.kind() == ",";
    let is_list = |node: &Node<'_>| {
        matches!(
            node.kind(),
            "use_list" | "list" | "tuple" | "object" | "object_pattern" | "named_imports" | "export_clause"
        ) || statement.as_ref().is_some_and(|span| span.id == node.id())
    };
    let item =
        std::iter::successors(Some(node), Node::parent).find(|item| item.parent().as_ref().is_some_and(is_list))?;

    let comma_after = item.next_sibling().filter(is_comma);
    if let Some(next) = comma_after.and_then(|comma| comma.next_named_sibling()) {
        return Some(item.start_byte()..next.start_byte());
    }
    if let Some(previous) = item.prev_sibling().filter(is_comma).and_then(|comma| comma.prev_sibling()) {
        return Some(previous.end_byte()..item.end_byte());
    }
    Some(
        statement.as_ref().map_or(item.start_byte()..comma_after.unwrap_or(item).end_byte(), |span| span.range.clone()),
    )
}

fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Edit> {
    ranges.sort_by_key(|range| range.start);
    let mut edits: Vec<Edit> = Vec::new();
    for range in ranges {
        match edits.last_mut() {
            Some((last, _)) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => edits.push((range, String::new())),
        }
    }
    edits
}
