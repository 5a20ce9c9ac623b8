//! Reading a repository. Nothing here writes to it, or runs its hooks or filters.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::error::{At, EvalError};
use crate::task::InsidePath;

#[derive(Clone, Debug)]
pub(crate) struct Repository(pub(crate) PathBuf);

/// A file in a commit's tree.
pub(crate) struct TreeEntry {
    pub(crate) path: InsidePath,
    kind: EntryKind,
    blob: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum EntryKind {
    Plain,
    Executable,
    Link,
}

impl Repository {
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.current_dir(&self.0).env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1");
        command.env_remove("GIT_DIR").args(["-c", "log.showSignature=false"]).args(arguments);
        command
    }

    pub(crate) fn bytes(&self, arguments: &[&str]) -> Result<Vec<u8>, EvalError> {
        let output = self.command(arguments).stdin(Stdio::null()).output();
        let output = output.map_err(|error| EvalError::Git(format!("it could not be run ({error}); install it")))?;
        match output.status.success() {
            true => Ok(output.stdout),
            false => Err(EvalError::Git(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
        }
    }

    pub(crate) fn text(&self, arguments: &[&str]) -> Result<String, EvalError> {
        Ok(String::from_utf8_lossy(&self.bytes(arguments)?).into_owned())
    }

    /// The short name of the commit that is checked out.
    pub(crate) fn head(&self) -> Option<String> {
        Some(self.text(&["rev-parse", "--verify", "HEAD"]).ok()?.get(..7)?.to_owned())
    }

    pub(crate) fn has(&self, commit: &str) -> bool {
        self.bytes(&["cat-file", "-e", "--end-of-options", &format!("{commit}^{{commit}}")]).is_ok()
    }

    /// A file's text in a commit, or nothing if it is not there.
    pub(crate) fn file(&self, commit: &str, path: &Path) -> String {
        self.text(&["cat-file", "blob", "--end-of-options", &format!("{commit}:./{}", path.display())])
            .unwrap_or_default()
    }

    pub(crate) fn has_file(&self, commit: &str, path: &Path) -> bool {
        self.bytes(&["cat-file", "-e", "--end-of-options", &format!("{commit}:./{}", path.display())]).is_ok()
    }

    /// The files of a commit. Submodules are left out.
    pub(crate) fn tree(&self, commit: &str) -> Result<Vec<TreeEntry>, EvalError> {
        let entry = |line: &[u8]| {
            let (facts, path) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
            let [mode, "blob", blob] = str::from_utf8(facts).ok()?.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            let kind = match mode {
                "120000" => EntryKind::Link,
                "100755" => EntryKind::Executable,
                _ => EntryKind::Plain,
            };
            Some(TreeEntry {
                path: PathBuf::from(OsStr::from_bytes(&path[1..])).try_into().ok()?,
                kind,
                blob: blob.to_owned(),
            })
        };
        let listing = self.bytes(&["ls-tree", "-r", "-z", "--end-of-options", commit])?;
        Ok(listing.split(|byte| *byte == 0).filter_map(entry).collect())
    }

    /// Writes these files under `folder`. `git archive` would not do: projects tell it to leave out their tests.
    pub(crate) fn export(&self, entries: &[TreeEntry], folder: &Path) -> Result<(), EvalError> {
        let started = self.command(&["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut git = started.at(&self.0)?;
        let (Some(mut requests), Some(replies)) = (git.stdin.take(), git.stdout.take()) else { return Ok(()) };
        let mut replies = BufReader::new(replies);
        let written = entries.iter().try_for_each(|entry| {
            let bytes = writeln!(requests, "{}", entry.blob).and_then(|()| read_blob(&mut replies));
            bytes.and_then(|bytes| entry.write(folder, &bytes)).at(entry.path.as_path())
        });
        drop(requests);
        git.wait().at(&self.0)?;
        written
    }
}

fn read_blob(replies: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut header = String::new();
    replies.read_line(&mut header)?;
    let size = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok());
    let size = size.ok_or_else(|| io::Error::other("its contents are not in this clone; fetch the whole history"))?;
    let mut bytes = Vec::new();
    replies.take(size + 1).read_to_end(&mut bytes)?;
    bytes.pop();
    Ok(bytes)
}

impl TreeEntry {
    fn write(&self, folder: &Path, bytes: &[u8]) -> io::Result<()> {
        let path = self.path.clear(folder)?;
        match self.kind {
            EntryKind::Link => symlink(OsStr::from_bytes(bytes), path),
            EntryKind::Plain => fs::write(path, bytes),
            EntryKind::Executable => {
                fs::write(&path, bytes).and_then(|()| fs::set_permissions(path, Permissions::from_mode(0o755)))
            }
        }
    }
}
