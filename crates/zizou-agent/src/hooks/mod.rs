//! The built-in hooks.

mod failed_edits;
mod jobs;
mod nested_conventions;
mod old_output;
mod repeats;
mod silence;
mod steering;
mod unused_arguments;

pub(crate) use failed_edits::FailedEdits;
pub(crate) use jobs::JobChanges;
pub(crate) use nested_conventions::NestedConventions;
pub(crate) use old_output::DropOldOutput;
pub(crate) use repeats::Repeats;
pub(crate) use silence::Silence;
pub(crate) use steering::Steering;
pub(crate) use unused_arguments::UnusedArguments;
