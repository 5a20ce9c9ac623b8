//! The folders that Zizou keeps its own files in.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::crash;

/// Makes `.zizou/<name>` in the workspace, hidden from git, and returns it.
///
/// A link in its place is refused, since a cloned repository could point it anywhere.
pub fn project_folder(workspace: &Path, name: &str) -> io::Result<PathBuf> {
    let root = workspace.join(".zizou");
    let mut folder = workspace.to_owned();
    for part in Path::new(".zizou").join(name).components() {
        folder.push(part);
        if folder.is_symlink() {
            return Err(io::Error::other(format!("{} is a symbolic link; remove it", folder.display())));
        }
    }
    fs::create_dir_all(&folder)?;
    hide_from_git(&root)?;
    Ok(folder)
}

/// Hides `.zizou/` from git again, if it is there and its ignore file was lost.
pub(crate) fn mend_project_folder(workspace: &Path) {
    let root = workspace.join(".zizou");
    if fs::symlink_metadata(&root).is_ok_and(|found| found.is_dir()) {
        let _ = hide_from_git(&root);
    }
}

fn hide_from_git(folder: &Path) -> io::Result<()> {
    let path = folder.join(".gitignore");
    // A full disk or a kill can leave the ignore file empty, so an empty one is written again.
    if fs::symlink_metadata(&path).is_ok_and(|found| found.is_file() && found.len() == 0) {
        let _ = fs::remove_file(&path);
    }
    match File::create_new(path) {
        Ok(mut file) => file.write_all(b"*\n"),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        Err(error) => Err(error),
    }
}

/// Makes a folder, and those above it, that only the owner can enter.
pub fn private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A short name for a path that is safe in a file name. For one that follows a rename, see `project_id`.
pub fn project_key(workspace: &Path) -> String {
    blake3::hash(workspace.as_os_str().as_encoded_bytes()).to_hex()[..16].to_owned()
}

/// Replaces one of Zizou's own files in one step. Only the owner can read the result.
pub fn save_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(bytes)?;
    crash::point();
    file.persist(path)?;
    Ok(())
}

/// Names the place in an error, and keeps its kind.
pub(crate) fn cannot_write(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write to {}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    #[test]
    fn an_empty_ignore_file_is_mended_and_the_users_own_is_left() {
        for (found, wanted) in [("", "*\n"), ("map\n", "map\n")] {
            let project = Folder::with(&[(".zizou/.gitignore", found)]);
            mend_project_folder(project.path());
            assert_eq!(project.read(".zizou/.gitignore").unwrap(), wanted);
        }
    }
}
