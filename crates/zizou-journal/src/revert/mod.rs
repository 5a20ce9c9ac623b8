//! Putting files back.

mod plan;
mod report;

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

pub(crate) use plan::Plan;
pub use report::{Removed, RevertError, Reverted};

use crate::change_set::{ChangeSet, Transition};
use crate::crash;
use crate::folders::private_folder;
use crate::path_state::PathState;
use crate::project::Project;
use crate::write::put_file;

/// Makes the changes of a [`Plan`], and returns where it put the files that were too large to keep.
pub(crate) fn make(project: &Project, changes: &ChangeSet) -> Result<Vec<PathBuf>, RevertError> {
    let stopped = |path: &Path, source| RevertError::Stopped { path: path.display().to_string(), source };
    let mut set_aside = Vec::new();
    for (path, change) in changes.0.iter().rev().filter(|(_, change)| change.clears_first()) {
        set_aside.extend(clear(project, &project.root.join(path), *change).map_err(|error| stopped(path, error))?);
        crash::point();
    }
    for (path, change) in &changes.0 {
        fill(project, &project.root.join(path), change.after).map_err(|error| stopped(path, error))?;
        crash::point();
    }
    // A folder gets its mode last, since the mode may forbid filling it.
    for (path, change) in changes.0.iter().rev() {
        if let PathState::Folder { mode } = change.after {
            let set = fs::set_permissions(project.root.join(path), Permissions::from_mode(mode));
            set.map_err(|error| stopped(path, error))?;
        }
    }
    Ok(set_aside)
}

fn clear(project: &Project, path: &Path, change: Transition) -> io::Result<Option<PathBuf>> {
    match change.before {
        PathState::NotKept { .. } if path.is_file() => return set_aside(project, path).map(Some),
        PathState::Folder { .. } => match fs::remove_dir(path) {
            // The folder stays, since the files that are still in it were not made by the step.
            Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty && change.after == PathState::Absent => {}
            removed => removed?,
        },
        _ => fs::remove_file(path)?,
    }
    Ok(None)
}

fn set_aside(project: &Project, path: &Path) -> io::Result<PathBuf> {
    let folder = project.folder.join(format!("set-aside/{:08x}", fastrand::u32(..)));
    private_folder(&folder)?;
    let aside = folder.join(path.file_name().unwrap_or_default());
    if fs::rename(path, &aside).is_err() {
        fs::copy(path, &aside).inspect_err(|_| drop(fs::remove_dir_all(&folder)))?;
        fs::remove_file(path)?;
    }
    Ok(aside)
}

fn fill(project: &Project, path: &Path, state: PathState) -> io::Result<()> {
    let contents = |id| project.blobs.get(id).ok_or_else(|| io::Error::other("its contents are no longer kept"));
    if let Some(folder) = path.parent().filter(|_| state.is_file()) {
        fs::create_dir_all(folder)?;
    }
    match state {
        PathState::Absent | PathState::Elsewhere | PathState::NotKept { .. } => Ok(()),
        PathState::Folder { .. } => fs::create_dir_all(path),
        PathState::Link { target } => symlink(OsString::from_vec(contents(target)?), path),
        PathState::File { contents: id, mode } => put_file(project, path, &contents(id)?, Some(mode)),
    }
}
