//! Finds the files to keep from a command. Rules are patterns, and a sandbox takes paths.

use std::fs::{self, File, FileType, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rayon::prelude::*;

use super::limits::Mask;
use crate::Confinement;
use crate::rules::FileUse;
use crate::secrets::holds_private_key;
use crate::territory::Territory;

const MAX_ENTRIES: usize = 2_000_000;
const MAX_FOUND: usize = 5_000;
/// These folders are large, and hold nothing of the user's. A rule that names a place inside one still holds.
const NOT_ENTERED: &[&str] = &[".git", ".venv", "__pycache__", "node_modules", "site-packages"];
const BLANK: &[u8] = b"[hidden]\n";

#[derive(Debug, Default)]
pub(super) struct Survey {
    pub(super) unreadable: Vec<PathBuf>,
    pub(super) unwritable: Vec<PathBuf>,
}

impl Survey {
    pub(super) fn take(territory: &Territory, confinement: Confinement) -> io::Result<Self> {
        let is_read_only = confinement == Confinement::ReadOnly;
        let mut starts: Vec<_> = territory.denied.about(FileUse::Write).map(|rule| &rule.base).collect();
        if is_read_only {
            starts.extend(&territory.areas);
        }
        starts.sort();
        starts.dedup();
        let walk = Walk { territory, is_read_only, found: Mutex::default(), entries: AtomicUsize::new(0) };
        for start in starts {
            if fs::metadata(start).is_ok_and(|found| walk.note(start, found.file_type())) {
                walk.enter(start);
            }
        }
        let Walk { found, entries, .. } = walk;
        let mut found = found.into_inner();
        for paths in [&mut found.unreadable, &mut found.unwritable] {
            paths.sort();
            paths.dedup_by(|inner, outer| inner.starts_with(outer));
        }
        if entries.into_inner() > MAX_ENTRIES || found.unreadable.len() + found.unwritable.len() > MAX_FOUND {
            return Err(io::Error::other(format!(
                "secrets and denied files cannot be hidden among more than {MAX_ENTRIES} files, nor more than \
                 {MAX_FOUND} of them one by one; work in a smaller folder, or deny whole folders"
            )));
        }
        Ok(found)
    }

    /// The masks for what is unreadable, with their stand-ins in `folder`.
    pub(super) fn masks(&self, folder: &Path, confinement: Confinement) -> io::Result<Vec<Mask>> {
        let mut masks = Vec::new();
        for (number, path) in self.unreadable.iter().enumerate() {
            let Ok(original) = fs::metadata(path) else { continue };
            let stand_in = (!original.is_dir()).then(|| folder.join(number.to_string()));
            if let Some(stand_in) = &stand_in {
                write_stand_in(stand_in, &original, confinement)?;
            }
            masks.push(Mask { path: path.clone(), stand_in });
        }
        Ok(masks)
    }
}

struct Walk<'a> {
    territory: &'a Territory,
    is_read_only: bool,
    found: Mutex<Survey>,
    entries: AtomicUsize,
}

impl Walk<'_> {
    /// Only subfolders go to other threads, so that a small project, which is surveyed for each command, starts none.
    fn enter(&self, folder: &Path) {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let within_limit = entries.take_while(|_| self.entries.fetch_add(1, Ordering::Relaxed) <= MAX_ENTRIES);
        let children = within_limit.filter_map(|entry| Some((entry.path(), entry.file_type().ok()?)));
        let subfolders: Vec<_> =
            children.filter(|(path, kind)| self.note(path, *kind) && !self.is_foreign(path)).collect();
        match &subfolders[..] {
            [] => {}
            [(only, _)] => self.enter(only),
            several => several.par_iter().for_each(|(path, _)| self.enter(path)),
        }
    }

    /// Notes `path` if it is to be kept from the command. Returns whether it is a folder to look into.
    fn note(&self, path: &Path, kind: FileType) -> bool {
        let Self { territory, is_read_only, found, .. } = self;
        let is_withheld = || match kind.is_dir() {
            true => territory.asked.against(path, FileUse::Read).is_some(),
            // Opening every file would be slow, and keys mostly have no extension.
            false => territory.is_private_by_name(path) || (path.extension().is_none() && holds_private_key(path)),
        };
        // A link is hidden by hiding what it leads to, unless that is none of the project's.
        let real = || path.canonicalize().ok().filter(|real| !path.is_symlink() || territory.surrounds(real));
        if territory.is_denied(path) || (*is_read_only && is_withheld()) {
            found.lock().unreadable.extend(real());
            return false;
        }
        if !is_read_only && territory.denied.against(path, FileUse::Write).is_some() {
            found.lock().unwritable.extend(real());
        }
        kind.is_dir()
    }

    fn is_foreign(&self, folder: &Path) -> bool {
        NOT_ENTERED.iter().any(|name| folder.ends_with(name))
            || (folder.ends_with("target") && folder.join("CACHEDIR.TAG").exists())
            || self.territory.around.hidden.iter().any(|hidden| hidden == folder)
    }
}

/// Git takes a file of the same size, age and executable bit for unchanged, so its status stays true.
fn write_stand_in(path: &Path, original: &fs::Metadata, confinement: Confinement) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(BLANK)?;
    file.set_len(original.len())?;
    file.set_modified(original.modified()?)?;
    // A command that can write must fail to read it, or it might commit the blank as if it were the file.
    let kept = if confinement == Confinement::ReadOnly { 0o555 } else { 0o111 };
    file.set_permissions(Permissions::from_mode(original.permissions().mode() & kept))
}
