//! Packaging the crates so that a program installed from its package is built as it is here.

use std::ffi::OsString;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result};

use xtask::{cargo, root, succeed, target_folder};

const PROGRAMS: [&str; 2] = ["apps/zizou", "apps/zizou-eval"];
/// The workspace's manifest ends with this section.
const PROFILE: &str = "\n[profile.release]\n";

/// Runs `cargo package` or `cargo publish` on the last commit.
///
/// Cargo leaves the workspace's profile out of a package, and warns of one in a member's manifest. So the programs get
/// theirs in a clone.
pub(crate) fn run(verb: &str, flags: &[OsString]) -> Result<()> {
    let target = target_folder()?;
    let clone = target.join("package-source");
    if clone.exists() {
        fs::remove_dir_all(&clone)?;
    }
    succeed(Command::new("git").args(["clone", "--quiet"]).args([root(), &clone]))?;
    let workspace = fs::read_to_string(clone.join("Cargo.toml"))?;
    let (_, settings) = workspace.split_once(PROFILE).context("Cargo.toml has no release profile")?;
    for program in PROGRAMS {
        let manifest = clone.join(program).join("Cargo.toml");
        fs::write(&manifest, fs::read_to_string(&manifest)? + PROFILE + settings)?;
    }
    let mut command = cargo(&format!("{verb} --workspace --locked --allow-dirty"));
    succeed(command.arg("--target-dir").arg(target).args(flags).current_dir(clone))
}
