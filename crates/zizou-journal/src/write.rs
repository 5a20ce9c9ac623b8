//! Writes that leave a file whole, leave it the same file, and leave nothing else behind.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::blobs::BlobId;
use crate::crash;
use crate::folders::private_folder;
use crate::path_state::{MAX_KEPT_BYTES, is_absence};
use crate::project::Project;
use crate::regular_file;

const PENDING_WRITES: &str = "writing-1";

/// Kept in the state folder during a write, so that what a killed process leaves can be put right.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum PendingWrite {
    InPlace { path: OsString, old: BlobId, new: BlobId },
    Beside { temporary: OsString },
}

impl PendingWrite {
    /// The note lasts as long as the file that is returned.
    fn note(&self, project: &Project) -> io::Result<NamedTempFile> {
        let folder = project.folder.join(PENDING_WRITES);
        private_folder(&folder)?;
        let mut note = NamedTempFile::new_in(folder)?;
        note.as_file().lock()?;
        crash::point();
        note.write_all(&serde_json::to_vec(self)?)?;
        crash::point();
        Ok(note)
    }
}

/// Gives the regular file at `path` these contents, making it if need be. With no `mode` it keeps its own.
pub(crate) fn put_file(project: &Project, path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
    let mode = mode.map(Permissions::from_mode);
    let Some(existing) = fs::symlink_metadata(path).ok().filter(Metadata::is_file) else {
        let new = Replacement::beside(project, path)?;
        new.fill(bytes, mode)?;
        return new.rename_to(path);
    };
    if let Ok(new) = Replacement::beside(project, path)
        && new.can_stand_for(path, &existing)
    {
        let filled = new.fill(bytes, mode.clone().or(Some(existing.permissions())));
        match filled.and_then(|()| new.file.sync_data()) {
            // With no room for a second copy, there may still be room in the file's own blocks.
            Err(error) if error.kind() == io::ErrorKind::StorageFull => {}
            filled => return filled.and_then(|()| new.rename_to(path)),
        }
    }
    write_in_place(project, path, bytes)?;
    mode.map_or(Ok(()), |mode| fs::set_permissions(path, mode))
}

/// A new file beside the one that it will replace. It is removed if it is dropped before that.
struct Replacement {
    file: File,
    path: PathBuf,
    _note: NamedTempFile,
}

impl Replacement {
    fn beside(project: &Project, path: &Path) -> io::Result<Self> {
        let path = path.with_file_name(format!(".zizou-{:016x}", fastrand::u64(..)));
        let note = PendingWrite::Beside { temporary: project.name(&path).into() }.note(project)?;
        // The umask then trims the mode, as it does for any new file.
        let file = File::options().write(true).create_new(true).mode(0o666).open(&path)?;
        crash::point();
        Ok(Self { file, path, _note: note })
    }

    /// Whether a rename would keep the links, owner and attributes of the file at `path`.
    fn can_stand_for(&self, path: &Path, existing: &Metadata) -> bool {
        let attribute_bytes = |path: &Path| rustix::fs::listxattr(path, &mut [0u8; 0][..]).unwrap_or(0);
        let same_owner =
            self.file.metadata().is_ok_and(|new| new.uid() == existing.uid() && new.gid() == existing.gid());
        existing.nlink() == 1 && same_owner && attribute_bytes(path) == attribute_bytes(&self.path)
    }

    fn fill(&self, bytes: &[u8], mode: Option<Permissions>) -> io::Result<()> {
        let set_mode = || mode.clone().map_or(Ok(()), |mode| self.file.set_permissions(mode));
        // The mode is set before the write, so that a private file is never readable, and again after it, since a write
        // drops the set-id bits.
        set_mode()?;
        self.file.write_all_at(bytes, 0)?;
        set_mode()
    }

    fn rename_to(self, path: &Path) -> io::Result<()> {
        crash::point();
        fs::rename(&self.path, path)?;
        crash::point();
        Ok(())
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn write_in_place(project: &Project, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old_bytes = regular_file::read(path, MAX_KEPT_BYTES)?;
    let file = File::options().write(true).open(path)?;
    let old = project.blobs.put(&old_bytes)?;
    let new = project.blobs.put(bytes)?;
    let mut note = PendingWrite::InPlace { path: project.name(path).into(), old, new }.note(project)?;
    project.blobs.sync(old)?;
    project.blobs.sync(new)?;
    note.as_file().sync_all()?;

    overwrite(&file, bytes).inspect_err(|_| {
        // The old contents' blocks are still the file's, so this works on a full disk.
        if overwrite(&file, &old_bytes).is_err() {
            note.disable_cleanup(true);
        }
    })
}

fn overwrite(file: &File, bytes: &[u8]) -> io::Result<()> {
    crash::point_after(|| drop(file.write_all_at(&bytes[..bytes.len() / 2], 0)));
    file.write_all_at(bytes, 0)?;
    crash::point();
    file.set_len(bytes.len() as u64)?;
    crash::point();
    file.sync_data()
}

/// Removes the temporary files of killed processes, and puts back and names the files that they left half written.
pub(crate) fn mend_broken_writes(project: &Project) -> Vec<PathBuf> {
    let notes = fs::read_dir(project.folder.join(PENDING_WRITES)).into_iter().flatten().flatten();
    // If mending fails, the note stays for the next try.
    notes.filter_map(|note| mend(project, &note.path()).ok().flatten()).collect()
}

fn mend(project: &Project, note: &Path) -> io::Result<Option<PathBuf>> {
    let held = File::open(note)?;
    held.try_lock()?;
    let mut torn = None;
    match serde_json::from_reader(&held) {
        Ok(PendingWrite::Beside { temporary }) => match fs::remove_file(project.root.join(temporary)) {
            Err(error) if !is_absence(&error) => return Err(error),
            _ => {}
        },
        Ok(PendingWrite::InPlace { path, old, new }) => {
            let path = project.root.join(path);
            if let (Some(old), Some(new)) = (project.blobs.get(old), project.blobs.get(new))
                && regular_file::read(&path, old.len().max(new.len()) as u64).is_ok_and(|now| is_torn(&now, &old, &new))
            {
                overwrite(&File::options().write(true).open(&path)?, &old)?;
                torn = Some(path);
            }
        }
        // The note itself was cut short, so the write had not begun.
        Err(_) => {}
    }
    crash::point();
    fs::remove_file(note)?;
    Ok(torn)
}

/// Whether `now` is a mix of `old` and `new`, and not something that was written since.
fn is_torn(now: &[u8], old: &[u8], new: &[u8]) -> bool {
    let is_from_either = |(index, byte)| old.get(index) == Some(byte) || new.get(index) == Some(byte);
    now != old && now != new && now.len() >= old.len() && now.iter().enumerate().all(is_from_either)
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use zizou_testkit::Folder;

    use super::*;

    fn after_a_kill_that_left(found: &str) -> String {
        let files = Folder::with(&[("a", found)]);
        let state = Folder::empty();
        let project = Project::open(files.path(), state.path());
        let old = project.blobs.put(b"old old old").unwrap();
        let new = project.blobs.put(b"NEW NEW").unwrap();
        // As the first release wrote it.
        let note = json!({"path": files.join("a").into_os_string(), "old": old, "new": new});
        state.write(project.folder.join("writing-1/note"), note.to_string());
        mend_broken_writes(&project);
        files.read("a").unwrap()
    }

    #[test]
    fn a_torn_file_is_mended_and_any_other_is_left() {
        assert_eq!(after_a_kill_that_left("NEW old old"), "old old old");
        assert_eq!(after_a_kill_that_left("NEW NEW old"), "old old old");
        assert_eq!(after_a_kill_that_left("old NEW old"), "old old old");
        assert_eq!(after_a_kill_that_left("NEW NEW"), "NEW NEW");
        assert_eq!(after_a_kill_that_left("the user's own"), "the user's own");
        assert_eq!(after_a_kill_that_left("old"), "old");
    }
}
