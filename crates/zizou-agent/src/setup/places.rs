//! The folders that a set-up is read from.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub(crate) struct Places {
    pub(super) workspace: PathBuf,
    /// The top of the repository, or else the workspace.
    pub(super) top: PathBuf,
    pub(super) home: Option<PathBuf>,
    /// Zizou's configuration folder.
    pub(super) config: Option<PathBuf>,
    variables: BTreeMap<OsString, OsString>,
}

impl Places {
    pub(crate) fn new(
        workspace: &Path,
        home: Option<PathBuf>,
        config: Option<PathBuf>,
        variables: BTreeMap<OsString, OsString>,
    ) -> Self {
        let workspace = workspace.canonicalize().unwrap_or_else(|_| workspace.to_owned());
        // A repository of dotfiles does not make one project of the whole home folder.
        let below_home = |folder: &&Path| home.as_ref().is_none_or(|home| !home.starts_with(folder));
        let top = workspace.ancestors().take_while(below_home).find(|folder| folder.join(".git").exists());
        Self { top: top.unwrap_or(&workspace).to_owned(), workspace, home, config, variables }
    }

    /// The folders from the workspace up to the top of the repository. The home folder is not a project.
    pub(super) fn project_folders(&self) -> impl Iterator<Item = &Path> {
        let folders = self.workspace.ancestors().take_while(|folder| folder.starts_with(&self.top));
        folders.filter(|folder| Some(*folder) != self.home.as_deref())
    }

    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(OsStr::new(name))?.to_str()
    }

    /// The folder that `variable` names, or else this one in the home folder.
    pub(super) fn folder(&self, variable: &str, at_home: &str) -> Option<PathBuf> {
        let named = self.variable(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
        named.or_else(|| Some(self.home.as_ref()?.join(at_home)))
    }

    /// `written` as a path from `folder`, or from the home folder if it begins with `~/`.
    pub(super) fn resolve(&self, folder: &Path, written: &str) -> PathBuf {
        match written.strip_prefix("~/").zip(self.home.as_ref()) {
            Some((rest, home)) => home.join(rest),
            None => folder.join(written).components().collect(),
        }
    }

    /// A path as people and models are shown it.
    pub(super) fn label(&self, path: &Path) -> String {
        for (steps, folder) in self.project_folders().enumerate() {
            if let Ok(inside) = path.strip_prefix(folder) {
                return format!("{}{}", "../".repeat(steps), inside.display());
            }
        }
        match self.home.as_ref().and_then(|home| path.strip_prefix(home).ok()) {
            Some(inside) => format!("~/{}", inside.display()),
            None => path.display().to_string(),
        }
    }
}
