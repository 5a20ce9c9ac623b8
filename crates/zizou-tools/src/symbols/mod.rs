//! Edits by the name of a definition. Each is right as far as the syntax can tell, or is refused with the reason.

mod add;
mod edits;
mod family;
mod layout;
mod marks;
mod modules;
mod project;
mod receiver;
mod references;
mod remove;
mod rename;
mod replace;
mod source;

use std::sync::Arc;

use crate::Tool;
use crate::files::planned;

/// The tools that rename, remove, replace and add a definition by its name. Without `grammars` there are none.
pub fn symbol_tools() -> Vec<Arc<dyn Tool>> {
    if !cfg!(feature = "grammars") {
        return Vec::new();
    }
    vec![planned::<rename::Rename>(), planned::<remove::Remove>(), planned::<replace::Replace>(), planned::<add::Add>()]
}
