//! New contents for files, worked out first and then written all together.

use std::path::PathBuf;

use zizou_journal::{FileChange, Tracker};

use crate::seen::Knowledge;
use crate::{Context, ToolError, Workspace};

/// New contents for a file, not yet written.
pub(crate) struct Rewrite {
    pub(crate) real: PathBuf,
    pub(crate) before: Option<Vec<u8>>,
    pub(crate) after: Vec<u8>,
}

impl Rewrite {
    pub(crate) fn new(
        workspace: &Workspace,
        real: PathBuf,
        before: Option<Vec<u8>>,
        after: Vec<u8>,
    ) -> Result<Self, ToolError> {
        if real.metadata().is_ok_and(|found| found.permissions().readonly()) {
            let name = workspace.name(&real).display();
            return Err(ToolError::new(format!("READ_ONLY: {name} is marked read-only, and was left as it is")));
        }
        Ok(Self { real, before, after })
    }

    pub(crate) fn preview(&self, workspace: &Workspace) -> FileChange {
        FileChange::between(workspace.name(&self.real).to_string_lossy(), self.before.as_deref(), Some(&self.after))
    }

    /// Writes every file, or none. A model that knew the whole of a file still does afterwards.
    pub(crate) fn apply_all(rewrites: &[Self], context: &Context) -> Result<(), ToolError> {
        let name = |rewrite: &Self| context.workspace.name(&rewrite.real).display().to_string();
        if let Some(other) = rewrites.iter().find(|rewrite| !context.is_allowed(&rewrite.real)) {
            let name = name(other);
            return Err(ToolError::new(format!("CHANGED: {name} was not among the files approved; call again")));
        }
        let changing: Vec<_> =
            rewrites.iter().filter(|rewrite| rewrite.before.as_ref() != Some(&rewrite.after)).collect();
        let written = context.track(|tracker| {
            for (position, rewrite) in changing.iter().enumerate() {
                if let Err(error) = tracker.write(&rewrite.real, &rewrite.after) {
                    changing[..position].iter().try_for_each(|earlier| earlier.take_back(tracker))?;
                    return Err(std::io::Error::other(format!("{}: {error}", name(rewrite))));
                }
            }
            Ok(())
        });
        written.map_err(|error| ToolError::new(format!("WRITE_FAILED: {error}")))?;

        for Self { real, before, after } in rewrites {
            if context.seen.knowledge(real, before.as_deref().unwrap_or_default()) == Knowledge::Whole {
                context.seen.note_whole(real, after);
            }
        }
        Ok(())
    }

    fn take_back(&self, tracker: &mut Tracker) -> std::io::Result<()> {
        match &self.before {
            Some(before) => tracker.write(&self.real, before),
            None => tracker.remove(&self.real),
        }
    }
}
