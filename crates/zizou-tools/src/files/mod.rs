//! Reading, writing, editing and deleting files.

mod delete;
mod edit;
mod guards;
mod nearest;
mod read;
mod reindent;
mod rewrite;
mod splice;
mod write;

pub(crate) use delete::DeleteFile;
pub(crate) use edit::EditFile;
pub(crate) use read::ReadFile;
pub(crate) use rewrite::Rewrite;
pub(crate) use write::WriteFile;
