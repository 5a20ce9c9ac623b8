//! Putting new code in the place of one definition.

use std::ops::Range;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::edits::{check_no_duplicate, edited, rewrite};
use super::layout::{Extent, fitted, indent_at, sole_extent};
use super::project::{open, symbol};
use super::source::{Binding, Source};
use crate::files::{Plan, Planner, elision};
use crate::{Access, Context, ToolError};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Replace {
    path: PathBuf,
    name: String,
    code: String,
}

impl Planner for Replace {
    const NAME: &str = "replaceSymbol";
    const DESCRIPTION: &str = "Replace one function or class. code is its whole new definition, with the same name.";
    const TEXT_ARGUMENT: Option<&str> = Some("code");

    fn named_files(&self) -> Result<Vec<Access>, ToolError> {
        Ok(vec![Access::Write(self.path.clone())])
    }

    fn plan(&self, context: &Context) -> Result<Plan, ToolError> {
        let before = open(&self.path, context)?;
        let bindings = symbol(&before, &self.name)?;
        let old = sole_extent(&before, &bindings)?;
        let name = bindings[0].full_name();
        let code = fitted(&before, &self.code, &indent_at(&before.plain, old.core.start))?;
        if let Some(comment) = elision(&before.text(&old.core), &code) {
            return Err(ToolError::new(format!("ELIDED: `{comment}` would replace real code; send all of {name}")));
        }

        let written = old.comments.start..old.comments.start + code.len();
        let draft = edited(&before, &[(old.whole(), code)])?;
        let new = extent_within(&draft, bindings[0], &written).ok_or_else(|| {
            ToolError::new(format!(
                "BAD_ARGUMENTS: code does not define {name}; send its whole definition, under that name"
            ))
        })?;
        // What stood above or before the old definition stays, unless the code brings its own.
        let parts = [(&old.comments, &new.comments), (&old.attributes, &new.attributes), (&old.export, &new.export)];
        let missing = parts.into_iter().filter(|(_, new)| new.is_empty());
        let kept: Vec<_> = missing.map(|(old, new)| (new.clone(), before.text(old).into_owned())).collect();
        let after = edited(&draft, &kept)?;

        check_no_duplicate(&before, &after)?;
        if after.raw == before.raw {
            return Err(ToolError::new(format!("NO_CHANGE: code is the same as {name} is now")));
        }
        let mut report = format!("Replaced {name} in {}.", before.path.display());
        let lost = lost_names(&before, &after);
        if !lost.is_empty() {
            report += &format!(" WARNING: the file no longer defines {}.", lost.join(", "));
        }
        Ok(Plan { rewrites: vec![rewrite(&before, after, context)?], report })
    }
}

fn extent_within(draft: &Source, old: &Binding, written: &Range<usize>) -> Option<Extent> {
    let is_it = |new: &&Binding| {
        new.place == old.place && new.is_prototype() == old.is_prototype() && written.contains(&new.node.range.start)
    };
    let definitions = draft.named(&old.name).iter().filter(is_it).filter_map(|new| new.definition.as_ref());
    Some(Extent::of(draft, definitions.max_by_key(|span| span.range.len())?))
}

fn lost_names(before: &Source, after: &Source) -> Vec<String> {
    let is_lost =
        |old: &&Binding| old.definition.is_some() && after.named(&old.name).iter().all(|new| new.place != old.place);
    before.definitions().into_iter().filter(is_lost).map(Binding::full_name).collect()
}
