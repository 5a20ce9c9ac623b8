//! "Always in this project", kept on the user's side so that a repository cannot grant itself anything.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use zizou_journal::project_id;
use zizou_tools::Rule;

use super::{SettingsError, files};

pub(crate) struct Grants {
    path: PathBuf,
    project: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct GrantFile {
    format: u32,
    /// The project's path, for people who look in the folder.
    project: String,
    allow: Vec<Rule>,
}

impl Grants {
    pub(crate) fn new(config_folder: &Path, state_folder: &Path, workspace: &Path) -> Self {
        let path = config_folder.join("grants").join(format!("{}.toml", project_id(state_folder, workspace)));
        Self { path, project: workspace.to_string_lossy().into_owned() }
    }

    pub(crate) fn load(&self) -> Result<Vec<Rule>, SettingsError> {
        Ok(files::read::<GrantFile>(&self.path)?.allow)
    }

    pub(crate) fn add(&self, rules: &[Rule]) -> Result<(), SettingsError> {
        let mut allow = self.load()?;
        allow.retain(|rule| !rules.contains(rule));
        allow.extend_from_slice(rules);
        self.save(allow)
    }

    pub(crate) fn remove(&self, rule: &Rule) -> Result<(), SettingsError> {
        let (removed, kept): (Vec<_>, Vec<_>) = self.load()?.into_iter().partition(|saved| saved == rule);
        if removed.is_empty() { Ok(()) } else { self.save(kept) }
    }

    pub(crate) fn clear(&self) -> Result<(), SettingsError> {
        if self.load()?.is_empty() { Ok(()) } else { self.save(Vec::new()) }
    }

    fn save(&self, allow: Vec<Rule>) -> Result<(), SettingsError> {
        files::write(&self.path, &GrantFile { format: files::FORMAT, project: self.project.clone(), allow })
    }
}
