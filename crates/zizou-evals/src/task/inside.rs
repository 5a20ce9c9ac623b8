//! A path that cannot leave the workspace.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use zizou_agent::journal::walker_with_ignored;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "PathBuf")]
pub(crate) struct InsidePath(PathBuf);

impl TryFrom<PathBuf> for InsidePath {
    type Error = String;

    fn try_from(given: PathBuf) -> Result<Self, String> {
        let slashed = given.to_str().map_or_else(|| given.clone(), |text| text.replace('\\', "/").into());
        let path: PathBuf = slashed.components().filter(|part| *part != Component::CurDir).collect();
        let is_plain = |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        match path.components().all(is_plain) && path.file_name().is_some() {
            true => Ok(Self(path)),
            false => {
                Err(format!("`{}` leaves the workspace; use a relative path without `..` or `.git`", given.display()))
            }
        }
    }
}

impl InsidePath {
    /// Every file and link under `root`, ignored ones too, but for installed dependencies.
    pub(crate) fn all_under(root: &Path) -> Vec<Self> {
        let entries =
            walker_with_ignored(root, |entry| entry.depth() != 1 || entry.file_name() != "venv").build().flatten();
        let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
        files.filter_map(|file| file.path().strip_prefix(root).ok()?.to_owned().try_into().ok()).collect()
    }

    pub(crate) fn as_path(&self) -> &Path {
        &self.0
    }

    /// Clears the way for this file under `root`, and returns its full path. An agent may have left
    /// links anywhere, and none is followed.
    pub(crate) fn clear(&self, root: &Path) -> io::Result<PathBuf> {
        let mut path = root.to_owned();
        let mut parts = self.0.iter().peekable();
        while let Some(part) = parts.next() {
            path.push(part);
            let is_last = parts.peek().is_none();
            match path.symlink_metadata() {
                Ok(found) if found.is_dir() && !is_last => continue,
                Ok(found) if found.is_dir() => fs::remove_dir_all(&path)?,
                Ok(_) => fs::remove_file(&path)?,
                Err(_) => {}
            }
            if !is_last {
                fs::create_dir(&path)?;
            }
        }
        Ok(path)
    }

    /// A task file has no modes, so a script is known by its first line.
    pub(crate) fn write(&self, root: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        let mode = if bytes.as_ref().starts_with(b"#!/") { 0o777 } else { 0o666 };
        File::options().write(true).create_new(true).mode(mode).open(self.clear(root)?)?.write_all(bytes.as_ref())
    }

    /// The text of this file under `root`, if it is a regular file that really is there.
    pub(crate) fn read(&self, root: &Path) -> Option<String> {
        const MAX_BYTES: u64 = 16 << 20;
        let real = root.join(&self.0).canonicalize().ok().filter(|real| real.starts_with(root))?;
        real.metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_BYTES)?;
        Some(String::from_utf8_lossy(&fs::read(real).ok()?).into_owned())
    }
}

impl fmt::Display for InsidePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}
