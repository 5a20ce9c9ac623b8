//! The folders that Zizou keeps its own files in.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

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
    match fs::File::create_new(root.join(".gitignore")) {
        Ok(mut file) => file.write_all(b"*\n")?,
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        Err(error) => return Err(error),
    }
    Ok(folder)
}

/// Makes a folder, and those above it, that only the owner can enter.
pub fn private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A short name for a workspace that is safe in a file name.
pub fn project_key(workspace: &Path) -> String {
    blake3::hash(workspace.as_os_str().as_encoded_bytes()).to_hex()[..16].to_owned()
}

/// Replaces one of Zizou's own files in one step. Only the owner can read the result.
pub fn save_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
