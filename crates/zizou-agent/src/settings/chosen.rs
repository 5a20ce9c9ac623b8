//! What the user has chosen for one project. It is kept on their side, since it spends their money and runs commands.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use zizou_journal::project_id;
use zizou_providers::ModelName;

use super::{SettingsError, files};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Chosen {
    format: u32,
    /// The project's path, for people who look in the folder.
    project: String,
    /// The ladder, which may have only one rung.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) ladder: Vec<ModelName>,
    /// The check command. It is empty if the user wants none.
    pub(super) check: Option<String>,
}

/// The file of one project's choices.
pub(super) struct ChosenFile<'a> {
    pub(super) config_folder: &'a Path,
    pub(super) state_folder: &'a Path,
    pub(super) workspace: PathBuf,
}

impl ChosenFile<'_> {
    pub(super) fn load(&self) -> Result<Chosen, SettingsError> {
        // Asking for a project's id records its folder. That is not needed while the user has chosen nothing.
        if self.folder().is_dir() { files::read(&self.path()) } else { Ok(Chosen::default()) }
    }

    /// Returns the file's path.
    pub(super) fn update(&self, change: impl FnOnce(&mut Chosen)) -> Result<PathBuf, SettingsError> {
        let project = self.workspace.to_string_lossy().into_owned();
        let mut chosen = Chosen { format: files::FORMAT, project, ..self.load()? };
        change(&mut chosen);
        let path = self.path();
        files::write(&path, &chosen)?;
        Ok(path)
    }

    fn folder(&self) -> PathBuf {
        self.config_folder.join("projects")
    }

    fn path(&self) -> PathBuf {
        self.folder().join(format!("{}.toml", project_id(self.state_folder, &self.workspace)))
    }
}
