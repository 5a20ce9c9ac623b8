//! New contents for files, worked out first and then written all together.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use zizou_journal::{FileChange, MAX_KEPT_BYTES, Tracker};

use crate::seen::Knowledge;
use crate::text::mixes_encodings;
use crate::{Access, Context, ToolError, Workspace};

/// A change to one file, not yet made. `None` stands for no file.
pub(crate) struct Rewrite {
    pub(crate) real: PathBuf,
    pub(crate) before: Option<Vec<u8>>,
    pub(crate) after: Option<Vec<u8>>,
    /// The permission bits of a file that is moved or removed. It gets them wherever it is written anew.
    mode: Option<u32>,
}

impl Rewrite {
    pub(crate) fn new(
        workspace: &Workspace,
        real: PathBuf,
        before: Option<Vec<u8>>,
        after: Vec<u8>,
    ) -> Result<Self, ToolError> {
        let name = workspace.name(&real).display();
        let refusal = if real.metadata().is_ok_and(|found| found.permissions().readonly()) {
            format!("READ_ONLY: {name} is marked read-only, and was left as it is")
        } else if after.len() as u64 > MAX_KEPT_BYTES {
            format!("TOO_LARGE: {name} would be over the limit of {} MB", MAX_KEPT_BYTES >> 20)
        } else if before.as_ref().is_some_and(|before| mixes_encodings(before, &after)) {
            format!(
                "NOT_UTF8: {name} is in an older encoding, and the new text would add UTF-8 to it; \
                 add only ASCII, or convert the file with iconv first"
            )
        } else {
            return Ok(Self { real, before, after: Some(after), mode: None });
        };
        Err(ToolError::new(refusal))
    }

    pub(crate) fn removal(real: PathBuf, before: Vec<u8>) -> Self {
        Self { mode: mode_of(&real), real, before: Some(before), after: None }
    }

    /// The same change, with its result put at `destination` instead.
    pub(crate) fn moved_to(self, destination: PathBuf, workspace: &Workspace) -> Result<[Self; 2], ToolError> {
        if destination.symlink_metadata().is_ok() {
            return Err(ToolError::new(format!("EXISTS: {} is already there", workspace.name(&destination).display())));
        }
        let mode = mode_of(&self.real);
        let created = Self { real: destination, before: None, after: self.after, mode };
        Ok([created, Self { real: self.real, before: self.before, after: None, mode }])
    }

    pub(crate) fn access(&self, workspace: &Workspace) -> Access {
        let name = workspace.name(&self.real).to_owned();
        if self.after.is_some() { Access::Write(name) } else { Access::Delete(name) }
    }

    pub(crate) fn preview(&self, workspace: &Workspace) -> FileChange {
        FileChange::between(workspace.name(&self.real).to_string_lossy(), self.before.as_deref(), self.after.as_deref())
    }

    /// Changes every file, or none. A model that knew the whole of a file still does afterwards.
    pub(crate) fn apply_all(rewrites: &[Self], context: &Context) -> Result<(), ToolError> {
        let name = |rewrite: &Self| context.workspace.name(&rewrite.real).display().to_string();
        if let Some(allowed) = context.allowed_files()
            && let Some(other) = rewrites.iter().find(|rewrite| !allowed.contains(&rewrite.real))
        {
            let name = name(other);
            return Err(ToolError::new(format!("CHANGED: {name} was not among the files approved; call again")));
        }
        let mut changing: Vec<_> = rewrites.iter().filter(|rewrite| rewrite.before != rewrite.after).collect();
        // Removals are the hardest to take back, so they come last.
        changing.sort_by_key(|rewrite| rewrite.after.is_none());
        let written = context.track(|tracker| {
            for (position, rewrite) in changing.iter().enumerate() {
                if let Err(error) = rewrite.put(rewrite.after.as_deref(), tracker) {
                    for earlier in &changing[..position] {
                        earlier.put(earlier.before.as_deref(), tracker)?;
                    }
                    return Err(io::Error::other(format!("{}: {error}", name(rewrite))));
                }
            }
            Ok(())
        });
        written.map_err(|error| ToolError::new(format!("WRITE_FAILED: {error}")))?;

        for Self { real, before, after, .. } in rewrites {
            let was_known = |before: &Vec<u8>| context.seen.knowledge(real, before) == Knowledge::Whole;
            if let Some(after) = after.as_ref().filter(|_| before.as_ref().is_none_or(was_known)) {
                context.seen.note_whole(real, after);
            }
        }
        Ok(())
    }

    fn put(&self, bytes: Option<&[u8]>, tracker: &mut Tracker) -> io::Result<()> {
        match bytes {
            Some(bytes) => tracker.write_with_mode(&self.real, bytes, self.mode),
            None => tracker.remove(&self.real),
        }
    }
}

fn mode_of(file: &Path) -> Option<u32> {
    let found = file.symlink_metadata().ok().filter(|found| found.is_file())?;
    Some(found.permissions().mode() & 0o777)
}
