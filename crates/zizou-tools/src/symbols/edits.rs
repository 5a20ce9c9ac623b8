//! Applying edits to a parsed file, without writing it.

use super::source::{Binding, Source, ancestors};
use crate::files::Rewrite;
use crate::text::{Edit, Text};
use crate::{Context, ToolError, syntax_error};

/// `source` after `edits`, which are in order. They may not break a file that parsed.
pub(super) fn edited(source: &Source, edits: &[Edit]) -> Result<Source, ToolError> {
    let text = Text::of(&source.raw, &source.path)?;
    let bytes = text.edited(edits);
    match syntax_error(&source.path, &bytes) {
        Some(line) if syntax_error(&source.path, &source.raw).is_none() => Err(ToolError::new(format!(
            "SYNTAX_ERROR: that would break {} at line {line}, so nothing was changed",
            source.path.display()
        ))),
        _ => Source::parse(&source.path, bytes),
    }
}

pub(super) fn rewrite(before: &Source, after: Source, context: &Context) -> Result<Rewrite, ToolError> {
    Rewrite::new(&context.workspace, context.root().join(&before.path), Some(before.raw.clone()), after.raw)
}

/// Refuses new code that defines again what the file already has. An overload has other parameters.
pub(super) fn check_no_duplicate(before: &Source, after: &Source) -> Result<(), ToolError> {
    let count = |source: &Source, binding: &Binding, signature: &str| {
        // In C, `typedef struct node { … } node` defines one name twice, but only the typedef is a statement.
        let is_statement = |other: &Binding| {
            other
                .definition
                .as_ref()
                .is_some_and(|span| source.node(span).parent().is_none_or(|parent| parent.kind() != "type_definition"))
        };
        let is_alike = |other: &Binding| other.place == binding.place && other.is_prototype() == binding.is_prototype();
        let twins = source.named(&binding.name).iter().filter(|other| is_alike(other) && is_statement(other));
        twins.filter(|other| parameters(source, other) == signature).count()
    };
    let is_duplicate = |binding: &&Binding| {
        let signature = parameters(after, binding);
        count(after, binding, &signature) > count(before, binding, &signature).max(1)
    };
    match after.definitions().into_iter().find(is_duplicate) {
        None => Ok(()),
        Some(binding) => Err(ToolError::new(format!(
            "DUPLICATE: {} already defines {}; leave it out of code, or change it with replaceSymbol",
            before.path.display(),
            binding.full_name()
        ))),
    }
}

/// The text of a function's parameters, in the languages where that tells overloads apart.
fn parameters(source: &Source, binding: &Binding) -> String {
    let overloads = source.family.has_implicit_this() && source.path.extension().is_some_and(|end| end != "c");
    let list =
        ancestors(source.node(&binding.node)).take(3).find_map(|around| around.child_by_field_name("parameters"));
    list.filter(|_| overloads)
        .map(|list| source.text(&list.byte_range()).split_whitespace().collect())
        .unwrap_or_default()
}
