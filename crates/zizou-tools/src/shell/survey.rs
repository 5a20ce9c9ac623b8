//! Finds the files to keep from a command. Rules are patterns, and a sandbox takes paths.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use ignore::{DirEntry, WalkBuilder, WalkState};
use parking_lot::Mutex;

use super::limits::Mask;
use crate::Confinement;
use crate::rules::FileUse;
use crate::secrets::holds_private_key;
use crate::territory::Territory;

const MAX_ENTRIES: usize = 2_000_000;
const MAX_FOUND: usize = 5_000;
/// They are large, and hold nothing of the user's. A rule that names a place inside one still holds.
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
        let Some((first, others)) = starts.split_first() else { return Ok(Self::default()) };
        let mut walk = WalkBuilder::new(first);
        others.iter().for_each(|start| _ = walk.add(start));

        let found = Mutex::new(Self::default());
        let entries = AtomicUsize::new(0);
        walk.standard_filters(false).build_parallel().run(|| {
            Box::new(|entry| match entry {
                _ if entries.fetch_add(1, Ordering::Relaxed) > MAX_ENTRIES => WalkState::Quit,
                Ok(entry) => visit(&entry, territory, is_read_only, &found),
                Err(_) => WalkState::Continue,
            })
        });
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

fn visit(entry: &DirEntry, territory: &Territory, is_read_only: bool, found: &Mutex<Survey>) -> WalkState {
    let path = entry.path();
    let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
    let is_withheld = || match is_folder {
        true => territory.asked.against(path, FileUse::Read).is_some(),
        // Opening every file would be slow, and keys mostly have no extension.
        false => territory.is_private_by_name(path) || (path.extension().is_none() && holds_private_key(path)),
    };
    // A link is hidden by hiding what it leads to, unless that is none of the project's.
    let real = || path.canonicalize().ok().filter(|real| !entry.path_is_symlink() || territory.surrounds(real));
    if territory.is_denied(path) || (is_read_only && is_withheld()) {
        found.lock().unreadable.extend(real());
        return WalkState::Skip;
    }
    if !is_read_only && territory.denied.against(path, FileUse::Write).is_some() {
        found.lock().unwritable.extend(real());
    }
    let name = entry.file_name();
    let is_foreign = || {
        NOT_ENTERED.iter().any(|known| name == *known)
            || (name == "target" && path.join("CACHEDIR.TAG").exists())
            || territory.around.hidden.iter().any(|hidden| hidden == path)
    };
    if is_folder && entry.depth() > 0 && is_foreign() { WalkState::Skip } else { WalkState::Continue }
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
