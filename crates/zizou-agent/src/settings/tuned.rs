//! The model or ladder that tuning chose for a project. It is kept on the user's side, since it spends their money.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use zizou_journal::project_key;
use zizou_providers::ModelName;

use super::{SettingsError, files};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TunedFile {
    format: u32,
    /// For people who look in the folder.
    project: String,
    ladder: Vec<ModelName>,
}

fn path(config_folder: &Path, workspace: &Path) -> PathBuf {
    config_folder.join("projects").join(format!("{}.toml", project_key(workspace)))
}

/// The rungs, of which there may be only one. There are none if nothing was chosen.
pub(super) fn load(config_folder: &Path, workspace: &Path) -> Result<Vec<ModelName>, SettingsError> {
    Ok(files::read::<TunedFile>(&path(config_folder, workspace))?.ladder)
}

pub(super) fn save(config_folder: &Path, workspace: &Path, ladder: &[ModelName]) -> Result<PathBuf, SettingsError> {
    // A newer Zizou's file is left as it is.
    load(config_folder, workspace)?;
    let path = path(config_folder, workspace);
    let project = workspace.to_string_lossy().into_owned();
    files::write(&path, &TunedFile { format: files::FORMAT, project, ladder: ladder.to_vec() })?;
    Ok(path)
}
