//! Which files a search covers: a folder, and a pattern below it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use ignore::{DirEntry, WalkBuilder};
use zizou_journal::{walker, walker_reporting, walker_with_ignored};

use super::skipped::{Reason, Skipped};
use crate::{ToolError, Workspace};

pub(super) struct Scope {
    workspace: Arc<Workspace>,
    /// Where the walk begins: the deepest real folder that was named, or the one file.
    start: PathBuf,
    filter: Filter,
    pub(super) skipped: Skipped,
}

enum Filter {
    All,
    Only(Pattern),
    Except(Pattern),
}

struct Pattern {
    /// For a path from the scope's start.
    from_start: GlobSet,
    /// For a path from the project's root, since models write a pattern either way.
    from_root: GlobSet,
}

impl Scope {
    /// What matches `glob` at or below the real path `named`. An empty pattern matches everything.
    pub(super) fn new(workspace: &Arc<Workspace>, named: PathBuf, glob: &str) -> Result<Arc<Self>, ToolError> {
        let (start, filter) = match glob.strip_prefix('!') {
            _ if glob.is_empty() => (named, Filter::All),
            Some(unwanted) => (named, Filter::Except(Pattern::whole(unwanted)?)),
            None if !glob.contains('/') => (named, Filter::Only(Pattern::whole(glob)?)),
            None => {
                let glob = workspace.name(Path::new(glob));
                let (folder, rest) = real_folder(workspace, &named, glob)?;
                let from_start = spellings(if rest.as_os_str().is_empty() { "**".as_ref() } else { &rest })?;
                (folder, Filter::Only(Pattern { from_start, from_root: spellings(glob)? }))
            }
        };
        Ok(Arc::new(Self { workspace: Arc::clone(workspace), start, filter, skipped: Skipped::default() }))
    }

    /// Whether the file at a real path is wanted.
    pub(super) fn covers(&self, file: &Path) -> bool {
        let matches = |pattern: &Pattern| {
            let from_start = file.strip_prefix(&self.start).unwrap_or(file);
            pattern.from_start.is_match(from_start) || pattern.from_root.is_match(self.workspace.name(file))
        };
        match &self.filter {
            Filter::All => true,
            Filter::Only(pattern) => matches(pattern),
            Filter::Except(pattern) => !matches(pattern),
        }
    }

    /// A walk that notes what it leaves out, unless that could not have been wanted.
    pub(super) fn walk(self: &Arc<Self>) -> WalkBuilder {
        let scope = Arc::clone(self);
        let keep = move |entry: &DirEntry| scope.admits(entry);
        if self.is_all_ignored() {
            return walker_with_ignored(&self.start, keep);
        }
        let scope = Arc::clone(self);
        walker_reporting(&self.start, keep, move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            if scope.admits(entry) && (is_folder || scope.covers(entry.path())) {
                scope.skip(entry.path(), Reason::Ignored);
            }
        })
    }

    pub(super) fn skip(&self, real: &Path, reason: Reason) {
        self.skipped.add(self.workspace.name(real), real.is_dir(), reason);
    }

    /// Notes a link, unless it is an unwanted file or only another name for a file that is searched.
    pub(super) fn skip_link(&self, link: &Path) {
        let is_searched = |real: PathBuf| real.starts_with(&self.start) && self.covers(&real);
        if link.is_dir() || (self.covers(link) && !link.canonicalize().is_ok_and(is_searched)) {
            self.skip(link, Reason::Link);
        }
    }

    pub(super) fn skip_unreadable(&self, error: &ignore::Error) {
        match error {
            ignore::Error::WithPath { path, .. } => self.skip(path, Reason::Unreadable),
            ignore::Error::WithDepth { err, .. } => self.skip_unreadable(err),
            _ => {}
        }
    }

    /// What is denied is noted whether or not it was wanted, so that no pattern can probe for its name.
    fn admits(&self, entry: &DirEntry) -> bool {
        let is_denied = self.workspace.is_denied(entry.path());
        if is_denied {
            self.skipped.add_denied();
        }
        !is_denied
    }

    /// Whoever names a folder such as `.venv`, which ignores all of itself, means what is in it.
    fn is_all_ignored(&self) -> bool {
        self.start != self.workspace.root() && walker(&self.start, |_| true).build().nth(1).is_none()
    }
}

impl Pattern {
    /// As in `.gitignore`, a pattern with no slash matches at any depth.
    fn whole(glob: &str) -> Result<Self, ToolError> {
        let globs = if glob.contains('/') { spellings(glob.as_ref()) } else { spellings(&Path::new("**").join(glob)) }?;
        Ok(Self { from_start: globs.clone(), from_root: globs })
    }
}

/// Follows the first parts of `glob` for as long as they are real folders, and returns the last of those and the rest.
fn real_folder(workspace: &Workspace, named: &Path, glob: &Path) -> Result<(PathBuf, PathBuf), ToolError> {
    let mut folder = named.to_owned();
    let mut rest = glob.components();
    while let Some(part) = rest.clone().next()
        && folder.join(part).is_dir()
    {
        folder = workspace.resolve(&folder.join(part))?;
        rest.next();
    }
    // Only `named` has been approved, beyond what can be read unasked.
    if !folder.starts_with(named) && !workspace.territory().surrounds(&folder) {
        return Err(ToolError::new(format!(
            "BAD_ARGUMENTS: {} leads out of the project. Give a pattern from the project's root, \
             or give that folder as the path of listDir or grep",
            glob.display()
        )));
    }
    Ok((folder, rest.as_path().to_owned()))
}

/// The pattern as it stands, and with its brackets as plain text, as in `[id].tsx` or `{{name}}/`.
fn spellings(glob: &Path) -> Result<GlobSet, ToolError> {
    let glob = glob.strip_prefix(".").unwrap_or(glob).to_string_lossy();
    let mut set = GlobSetBuilder::new();
    let mut problem = None;
    for plain in ["", "[]", "[]{}"] {
        let escape = |c: char| if plain.contains(c) { format!("\\{c}") } else { c.to_string() };
        match GlobBuilder::new(&glob.chars().map(escape).collect::<String>()).literal_separator(true).build() {
            Ok(spelling) => drop(set.add(spelling)),
            Err(error) => problem = problem.or(Some(error)),
        }
    }
    match (set.build(), problem) {
        (Ok(set), Some(error)) if set.is_empty() => Err(error),
        (built, _) => built,
    }
    .map_err(|error| ToolError::new(format!("BAD_ARGUMENTS: {error}")))
}
