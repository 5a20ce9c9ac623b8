//! What the user has chosen for one project. It is kept on their side, since it spends their money and runs commands.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use zizou_journal::project_key;
use zizou_providers::ModelName;

use super::{SettingsError, files};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Chosen {
    format: u32,
    /// For people who look in the folder.
    project: String,
    /// It may have only one rung.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) ladder: Vec<ModelName>,
    /// It is empty if the user wants none.
    pub(super) check: Option<String>,
}

fn path(config_folder: &Path, workspace: &Path) -> PathBuf {
    config_folder.join("projects").join(format!("{}.toml", project_key(workspace)))
}

pub(super) fn load(config_folder: &Path, workspace: &Path) -> Result<Chosen, SettingsError> {
    files::read(&path(config_folder, workspace))
}

/// Returns the file that holds the choices.
pub(super) fn update(
    config_folder: &Path,
    workspace: &Path,
    change: impl FnOnce(&mut Chosen),
) -> Result<PathBuf, SettingsError> {
    let project = workspace.to_string_lossy().into_owned();
    let mut chosen = Chosen { format: files::FORMAT, project, ..load(config_folder, workspace)? };
    change(&mut chosen);
    let path = path(config_folder, workspace);
    files::write(&path, &chosen)?;
    Ok(path)
}
