//! Running Cargo, and other programs that must succeed.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The repository's folder.
pub fn root() -> &'static Path {
    let own = Path::new(env!("CARGO_MANIFEST_DIR"));
    own.parent().unwrap_or(own)
}

/// Cargo with these arguments, in the repository.
pub fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.args(arguments.split(' ')).current_dir(root());
    // Cargo sets these for xtask, and a build script that sees them change builds again.
    let is_xtasks = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_xtasks(&name.to_string_lossy())) {
        command.env_remove(name);
    }
    command
}

/// Runs `command`, and fails unless it succeeds.
pub fn succeed(command: &mut Command) -> Result<()> {
    let name = command.get_program().to_string_lossy().into_owned();
    let status = command.status().with_context(|| format!("cannot run {name}; is it installed?"))?;
    ensure!(status.success(), "{name} ended with {status}");
    Ok(())
}

/// What Cargo knows of the workspace's packages.
pub fn metadata() -> Result<Value> {
    metadata_of(&root().join("Cargo.toml"))
}

/// What Cargo knows of the packages of the workspace with this manifest.
pub fn metadata_of(manifest: &Path) -> Result<Value> {
    let output = cargo("metadata --format-version 1 --no-deps --manifest-path").arg(manifest).output()?;
    serde_json::from_slice(&output.stdout).with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

/// The folder that Cargo builds in.
pub fn target_folder() -> Result<PathBuf> {
    metadata()?["target_directory"].as_str().map(PathBuf::from).context("Cargo names no target folder")
}

/// Builds both programs for release, so that they share one build of the libraries, and returns the path of one.
pub fn build(program: &str) -> Result<PathBuf> {
    succeed(&mut cargo("build --release --locked -p zizou -p zizou-eval"))?;
    Ok(target_folder()?.join("release").join(program))
}
