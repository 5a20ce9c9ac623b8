//! A command's own view of the files: read-only but for its folders, with masks over what it must not see.

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::CWD;
use rustix::io::Errno;
use rustix::mount::{MountFlags, MoveMountFlags, OpenTreeFlags, mount, mount_bind_recursive, move_mount, open_tree};

use crate::Confinement;
use crate::shell::limits::Limits;

/// Everything is worked out beforehand, since nothing may be allocated between fork and exec.
pub(super) struct Mounts {
    /// The folders that stay writable, each with room for a copy of its mounts.
    kept: Vec<(CString, Option<OwnedFd>)>,
    pinned: Vec<CString>,
    is_rest_read_only: bool,
    frozen: Vec<CString>,
    /// Each with its stand-in, if it has one.
    masks: Vec<(CString, Option<CString>)>,
    folder: CString,
}

impl Mounts {
    pub(super) fn plan(limits: &Limits) -> io::Result<Self> {
        // A device can be written on a read-only mount.
        let is_mountable = |path: &&Path| (path.is_dir() || path.is_file()) && *path != Path::new("/dev/pts");
        let mut kept: Vec<_> = limits.changeable().iter().map(AsRef::as_ref).filter(is_mountable).collect();
        // A file cannot be renamed from one mount to another, so there are as few as can be.
        kept.sort();
        kept.dedup_by(|inner, outer| inner.starts_with(outer));
        let keeps_all = kept == [Path::new("/")];
        let mut masks = Vec::new();
        for mask in &limits.masks {
            masks.push((text(&mask.path)?, mask.stand_in.as_deref().map(text).transpose()?));
        }
        Ok(Self {
            kept: kept.into_iter().map(|path| Ok((text(path)?, None))).collect::<io::Result<_>>()?,
            pinned: limits.pinned().into_iter().map(text).collect::<io::Result<_>>()?,
            is_rest_read_only: limits.confinement != Confinement::Unconfined && !keeps_all,
            frozen: limits.frozen.iter().map(|path| text(path)).collect::<io::Result<_>>()?,
            masks,
            folder: text(&limits.folder)?,
        })
    }

    /// The calling process must have a mount namespace of its own.
    pub(super) fn make(&mut self) -> io::Result<()> {
        let copy = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
        for (path, mounts) in &mut self.kept {
            *mounts = unless_gone(open_tree(CWD, &**path, copy))?;
        }
        // A mount point cannot be renamed. The copies then cover these mounts, so files can still move in and out.
        for path in &self.pinned {
            unless_gone(mount_bind_recursive(&**path, &**path))?;
        }
        if self.is_rest_read_only {
            make_all_read_only()?;
        }
        for (path, mounts) in &self.kept {
            if let Some(mounts) = mounts {
                move_mount(mounts, c"", CWD, &**path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?;
            }
        }
        for path in &self.frozen {
            cover(path, path)?;
        }
        for (path, stand_in) in &self.masks {
            match stand_in {
                Some(stand_in) => cover(path, stand_in)?,
                None => _ = unless_gone(mount(c"tmpfs", &**path, c"tmpfs", MountFlags::RDONLY, c"mode=000"))?,
            }
        }
        // The current folder is still the one under the new mounts.
        Ok(rustix::process::chdir(&*self.folder)?)
    }
}

/// Landlock does not stop a change of mode, owner or time, and this does.
pub(super) fn make_all_read_only() -> io::Result<()> {
    make_read_only(c"/")
}

fn cover(path: &CStr, with: &CStr) -> io::Result<()> {
    unless_gone(mount_bind_recursive(with, path))?.map_or(Ok(()), |()| make_read_only(path))
}

#[allow(unsafe_code, reason = "rustix has no mount_setattr")]
fn make_read_only(path: &CStr) -> io::Result<()> {
    let change = libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let size = size_of_val(&change);
    // SAFETY: the path ends in a zero byte, and `change` is as large as the call is told. The kernel only reads both.
    let status = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            libc::AT_RECURSIVE,
            &raw const change,
            size,
        )
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// What was deleted since the plan was made needs no mount.
fn unless_gone<T>(result: rustix::io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(Errno::NOENT) => Ok(None),
        other => Ok(Some(other?)),
    }
}

fn text(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}
