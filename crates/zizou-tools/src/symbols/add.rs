//! Adding a definition to a file or to a class.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use tree_sitter::Node;

use super::edits::{check_no_duplicate, edited, rewrite};
use super::family::Family;
use super::layout::{Extent, begins_its_line, fitted, indent_at, line_start};
use super::marks::{Mark, Span};
use super::project::open;
use super::source::{Binding, Place, Source};
use crate::files::{Plan, Planner};
use crate::text::Edit;
use crate::{Access, Context, ToolError};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Add {
    path: PathBuf,
    #[serde(default)]
    class: String,
    code: String,
}

impl Planner for Add {
    const NAME: &str = "addSymbol";
    const DESCRIPTION: &str = "Add a new function or class to a file that exists. For a method, also give its class.";
    const TEXT_ARGUMENT: Option<&str> = Some("code");

    fn named_files(&self) -> Result<Vec<Access>, ToolError> {
        Ok(vec![Access::Write(self.path.clone())])
    }

    fn plan(&self, context: &Context) -> Result<Plan, ToolError> {
        let before = open(&self.path, context)?;
        let edit = match self.body(&before)? {
            Some(body) => at_end_of_body(&before, body, &self.code)?,
            None => at_end_of_file(&before, &self.code)?,
        };
        let written = edit.0.start..edit.0.start + edit.1.len();
        let after = edited(&before, &[edit])?;
        check_no_duplicate(&before, &after)?;

        let is_new = |binding: &&Binding| binding.definition.is_some() && written.contains(&binding.node.range.start);
        let added: Vec<_> = after.definitions().into_iter().filter(is_new).map(Binding::full_name).collect();
        if added.is_empty() {
            return Err(ToolError::new(
                "BAD_ARGUMENTS: code defines nothing; send a whole function, class or constant",
            ));
        }
        let report = format!("Added {} to {}.", added.join(", "), before.path.display());
        Ok(Plan { rewrites: vec![rewrite(&before, after, context)?], report })
    }
}

impl Add {
    /// The body of the class that the code goes into, if it goes into one.
    fn body<'s>(&self, source: &'s Source) -> Result<Option<Node<'s>>, ToolError> {
        let class = match self.class.trim() {
            // Go's methods name their type, and stand outside it.
            _ if source.family == Family::Go => return Ok(None),
            "" if source.family == Family::Java && !self.is_a_type(source)? => {
                source.path.file_stem().unwrap_or_default().to_string_lossy()
            }
            "" => return Ok(None),
            named => named.into(),
        };
        let bodies = source.marks.with(Mark::Container);
        let named =
            bodies.filter(|body| body.links.owner.as_ref().is_some_and(|owner| source.type_name(owner) == class));
        // A trait's methods are fixed, so its `impl` is passed over.
        let is_open = |body: &Node<'_>| body.parent().is_none_or(|item| item.child_by_field_name("trait").is_none());
        let body = named.map(|body| source.node(&body.node)).find(is_open);
        body.map(Some).ok_or_else(|| {
            let path = source.path.display();
            ToolError::new(format!("NOT_FOUND: {path} has no class or impl block for {class}; name another, or none"))
        })
    }

    fn is_a_type(&self, source: &Source) -> Result<bool, ToolError> {
        let code = Source::parse(&source.path, self.code.clone().into())?;
        Ok(code.definitions().iter().any(|binding| binding.place == Place::Top && binding.kind == Mark::Type))
    }
}

fn at_end_of_file(source: &Source, code: &str) -> Result<Edit, ToolError> {
    let code = fitted(source, code, "")?;
    let gap = if source.family == Family::Python { "\n\n\n" } else { "\n\n" };
    if let Some(tail) = tail_of(source) {
        let at = line_start(&source.plain, tail);
        return Ok((at..at, format!("{code}{gap}")));
    }
    let end = source.plain.trim_ascii_end().len();
    Ok(if end == 0 { (0..source.plain.len(), format!("{code}\n")) } else { (end..end, format!("{gap}{code}")) })
}

/// Where the part of the file begins that has to stay last, such as its tests or the call of `main`.
fn tail_of(source: &Source) -> Option<usize> {
    let start_of = |span: &Span| Extent::of(source, span).whole().start;
    if source.family == Family::C {
        return source.marks.with(Mark::Tail).map(|tail| start_of(&tail.node)).min();
    }
    let root = source.root();
    let statements: Vec<_> = root.named_children(&mut root.walk()).filter(|node| !node.is_extra()).collect();
    let first = statements.into_iter().rev().take_while(|node| source.marks.has(*node, Mark::Tail)).last()?;
    // Nothing goes above the first statement, which may be a directive such as "use strict".
    Some(start_of(&Span::of(first))).filter(|start| *start > 0)
}

fn at_end_of_body(source: &Source, body: Node<'_>, code: &str) -> Result<Edit, ToolError> {
    let text = &source.plain;
    let has_braces = source.family != Family::Python;
    let inside_end = body.end_byte() - usize::from(has_braces);
    let end = text[..inside_end].trim_ascii_end().len();
    let outer = indent_at(text, body.parent().unwrap_or(body).start_byte());
    let last = body.named_children(&mut body.walk()).last();
    let indent = match last.filter(|last| begins_its_line(text, last.start_byte())) {
        Some(last) => indent_at(text, last.start_byte()),
        None => format!("{outer}    "),
    };
    let code = fitted(source, code, &indent)?;
    let gap = if last.is_some() { "\n\n" } else { "\n" };
    let closing = if has_braces && !begins_its_line(text, inside_end) { format!("\n{outer}") } else { String::new() };
    Ok((end..end, format!("{gap}{indent}{code}{closing}")))
}
