//! Deciding what to do with each path, before anything is touched.

use std::path::{Component, Path};

use super::report::RevertError;
use crate::change_set::{Cause, ChangeSet, Span, Transition};
use crate::path_state::PathState;
use crate::project::Project;

/// The changes that take the disk from where it is now to where it is wanted.
#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) changes: ChangeSet,
    pub(crate) not_kept: Vec<String>,
}

impl Plan {
    /// `begun` is what earlier tries set out to do before they were broken off.
    pub(crate) fn new(project: &Project, wanted: &Span, begun: &ChangeSet, force: bool) -> Result<Self, RevertError> {
        let mut plan = Self::default();
        let mut conflicts = Vec::new();
        let mut doubtful = Vec::new();
        for (path, change) in &wanted.changes.0 {
            let name = path.display().to_string();
            let now = state_now(project, path, &wanted.changes)?;
            let is_kept = change.after.blob().is_none_or(|id| project.blobs.get(id).is_some());
            let is_begun =
                begun.0.get(path).is_some_and(|begun| begun.after == change.after && begun.passes_through(now));
            match decide(now, change.before, change.after, is_kept) {
                Action::AlreadyThere => continue,
                Action::Leave => {
                    plan.not_kept.push(name);
                    continue;
                }
                _ if force || is_begun => {}
                Action::Conflict => conflicts.push(name),
                Action::Move if now.is_file() && wanted.edited_between.contains(path) => conflicts.push(name),
                Action::Move if now.is_file() && change.cause == Cause::Doubtful => doubtful.push(name),
                Action::Move => {}
            }
            plan.changes.add(path.clone(), Transition::written(now, change.after));
        }
        match (conflicts.is_empty(), doubtful.is_empty()) {
            (true, true) => Ok(plan),
            (true, false) => Err(RevertError::Doubtful(doubtful)),
            // Whoever adds `--force` should know of everything that it will overwrite.
            (false, _) => Err(RevertError::Conflict([conflicts, doubtful].concat())),
        }
    }
}

/// What to do with one path.
enum Action {
    /// The path is as wanted. That is no conflict, so an interrupted undo can be finished.
    AlreadyThere,
    /// The wanted contents were not kept, or the present ones could not be brought back.
    Leave,
    Move,
    Conflict,
}

/// `now` is at the path, the step left `expected` there, and `target` is wanted.
fn decide(now: PathState, expected: PathState, target: PathState, target_is_kept: bool) -> Action {
    match (now, target) {
        _ if now == target => Action::AlreadyThere,
        (PathState::Absent, PathState::Elsewhere) => Action::AlreadyThere,
        (_, PathState::NotKept { .. } | PathState::Elsewhere) => Action::Leave,
        _ if !target_is_kept => Action::Leave,
        (PathState::NotKept { .. }, _) if target.is_file() => Action::Conflict,
        (PathState::NotKept { .. }, _) => Action::Leave,
        _ if now == expected || ![now, expected, target].into_iter().any(PathState::is_file) => Action::Move,
        _ => Action::Conflict,
    }
}

/// What is at `path`, without looking through any link above it.
fn state_now(project: &Project, path: &Path, wanted: &ChangeSet) -> Result<PathState, RevertError> {
    let real = project.root.join(path);
    let outermost_link = real.ancestors().skip(1).filter(|above| above.is_symlink()).last();
    let is_removed = |path| wanted.0.get(path).is_some_and(|change| change.after == PathState::Absent);
    let is_replaced = |path| wanted.0.get(path).is_some_and(|change| !matches!(change.after, PathState::Link { .. }));
    match outermost_link {
        None if is_in_bounds(path) => Ok(PathState::capture(&real, &project.blobs)?),
        Some(link) if is_in_bounds(path) && (is_removed(path) || is_replaced(project.name(link))) => {
            Ok(PathState::Absent)
        }
        _ => Err(RevertError::OutOfBounds(path.display().to_string())),
    }
}

/// A relative path stays inside the workspace and out of git's data. The first release's stack could say otherwise.
fn is_in_bounds(path: &Path) -> bool {
    path.is_absolute()
        || path.components().all(|part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git")))
}
