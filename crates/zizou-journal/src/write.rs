//! Writes that leave a file whole, and leave it the same file.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::private_folder;
use crate::store::{BlobId, Store};

/// Left in the store while a file is written in place, so that a killed process can be mended.
#[derive(Serialize, Deserialize)]
struct Intent {
    path: OsString,
    old: BlobId,
    new: BlobId,
}

const INTENTS: &str = "writing-1";

/// Gives the regular file at `path` these contents, making it if need be.
pub(crate) fn put_file(path: &Path, bytes: &[u8], store: &Store) -> io::Result<()> {
    let existing = fs::symlink_metadata(path).ok().filter(Metadata::is_file);
    let beside = temporary_beside(path);
    match existing {
        None => rename_over(beside?, path, bytes, None),
        Some(existing) => match beside {
            Ok(new) if keeps_identity(path, &existing, &new) => rename_over(new, path, bytes, Some(&existing)),
            _ => write_in_place(path, bytes, store),
        },
    }
}

fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("/"));
    // The umask then trims the mode, as it does for any new file.
    tempfile::Builder::new().prefix(".zizou-").permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

fn keeps_identity(path: &Path, existing: &Metadata, new: &NamedTempFile) -> bool {
    let attribute_bytes = |path: &Path| rustix::fs::listxattr(path, &mut [0u8; 0][..]).unwrap_or(0);
    let same_owner =
        new.as_file().metadata().is_ok_and(|new| (new.uid(), new.gid()) == (existing.uid(), existing.gid()));
    existing.nlink() == 1 && same_owner && attribute_bytes(path) == attribute_bytes(new.path())
}

fn rename_over(mut new: NamedTempFile, path: &Path, bytes: &[u8], existing: Option<&Metadata>) -> io::Result<()> {
    if let Some(existing) = existing {
        new.as_file().set_permissions(existing.permissions())?;
    }
    new.as_file_mut().write_all(bytes)?;
    if existing.is_some() {
        new.as_file().sync_data()?;
    }
    new.persist(path)?;
    Ok(())
}

fn write_in_place(path: &Path, bytes: &[u8], store: &Store) -> io::Result<()> {
    let old = fs::read(path)?;
    let file = File::options().write(true).open(path)?;
    let intent = Intent { path: path.into(), old: store.put(&old)?, new: store.put(bytes)? };
    private_folder(&store.path(INTENTS))?;
    let mut note = NamedTempFile::new_in(store.path(INTENTS))?;
    note.as_file().lock()?;
    note.write_all(&serde_json::to_vec(&intent)?)?;
    store.sync(intent.old)?;
    store.sync(intent.new)?;
    note.as_file().sync_all()?;

    overwrite(&file, bytes).inspect_err(|_| {
        // The old contents' blocks are still the file's, so this works on a full disk.
        if overwrite(&file, &old).is_err() {
            note.disable_cleanup(true);
        }
    })
}

fn overwrite(file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, 0)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_data()
}

/// Puts back the old contents of files that a killed process left half written, and names them.
pub(crate) fn mend_torn_files(store: &Store) -> Vec<PathBuf> {
    let notes = fs::read_dir(store.path(INTENTS)).into_iter().flatten().flatten();
    notes.filter_map(|note| mend(&note.path(), store)).collect()
}

fn mend(note: &Path, store: &Store) -> Option<PathBuf> {
    let held = File::open(note).ok()?;
    held.try_lock().ok()?;
    let intent: Intent = serde_json::from_reader(&held).ok()?;
    let old = old_contents_if_torn(&intent, store);
    if let Some(old) = &old {
        // If this fails, the note stays for the next start.
        overwrite(&File::options().write(true).open(&intent.path).ok()?, old).ok()?;
    }
    let _ = fs::remove_file(note);
    old.map(|_| intent.path.into())
}

fn old_contents_if_torn(intent: &Intent, store: &Store) -> Option<Vec<u8>> {
    let (old, new, now) = (store.get(intent.old)?, store.get(intent.new)?, fs::read(&intent.path).ok()?);
    let written = now.iter().zip(&new).take_while(|(found, meant)| found == meant).count();
    let is_torn = now != old && now != new && now[written..] == *old.get(written..).unwrap_or_default();
    is_torn.then_some(old)
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    fn after_a_kill_that_left(found: &str) -> String {
        let (project, state) = (Folder::with(&[("a", found)]), Folder::empty());
        let store = Store::new(state.path(), project.path());
        let (old, new) = (store.put(b"old old old").unwrap(), store.put(b"NEW NEW").unwrap());
        private_folder(&store.path(INTENTS)).unwrap();
        let intent = Intent { path: project.join("a").into(), old, new };
        fs::write(store.path(INTENTS).join("note"), serde_json::to_vec(&intent).unwrap()).unwrap();
        mend_torn_files(&store);
        project.read("a").unwrap()
    }

    #[test]
    fn a_torn_file_is_mended_and_any_other_is_left() {
        assert_eq!(after_a_kill_that_left("NEW old old"), "old old old");
        assert_eq!(after_a_kill_that_left("NEW NEW old"), "old old old");
        assert_eq!(after_a_kill_that_left("NEW NEW"), "NEW NEW");
        assert_eq!(after_a_kill_that_left("the user's own"), "the user's own");
    }
}
