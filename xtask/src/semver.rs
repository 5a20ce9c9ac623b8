//! Compares the public API of the published libraries with that of the release.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use xtask::{cargo, metadata, metadata_of, root, succeed, target_folder};

/// The commit of the release that programs are written against.
const RELEASE: &str = "7698703902523ab4d41ca7dbb330be6c6e52e808";
/// What cargo-semver-checks passes when it runs rustdoc itself.
const JSON_FLAGS: &str =
    "-Z unstable-options --output-format=json --document-private-items --document-hidden-items --cap-lints=allow";

pub(crate) fn run() -> Result<()> {
    succeed(&mut cargo("semver-checks --version")).context("cargo-semver-checks is missing; .ci/run installs it")?;
    let target = target_folder()?;
    let scratch = target.join("semver");
    if scratch.exists() {
        fs::remove_dir_all(&scratch)?;
    }
    let released_manifest = unpack(RELEASE, &scratch.join("source"))?;
    let released = metadata_of(&released_manifest)?;
    let lost = lost_crates_and_features(&released, &metadata()?);
    ensure!(lost.is_empty(), "the release has these, and they must stay: {}", lost.join(", "));

    // Left to itself, cargo-semver-checks would build the dependencies again for each crate on each side.
    succeed(&mut write_json(&root().join("Cargo.toml"), &target, &scratch.join("current")))?;
    // A wrapper gives the released crates file names of their own, or Cargo would take them for the current ones.
    succeed(write_json(&released_manifest, &target, &scratch.join("released")).env("RUSTC_WORKSPACE_WRAPPER", "env"))?;

    let mut broken = Vec::new();
    for name in published_libraries(&released).filter_map(|package| package["name"].as_str()) {
        let json = |side: &str| scratch.join(side).join("doc").join(name.replace('-', "_")).with_extension("json");
        // Every version is 0.1.0, from which the tool cannot tell that nothing may break.
        let mut check = cargo("semver-checks --release-type minor");
        check.args(["--package", name]);
        check.arg("--baseline-rustdoc").arg(json("released")).arg("--current-rustdoc").arg(json("current"));
        if !check.status()?.success() {
            broken.push(name);
        }
    }
    ensure!(broken.is_empty(), "cargo-semver-checks fails for {}; its report is above", broken.join(", "));
    Ok(())
}

/// Writes the files of `commit` into `folder`, and returns the path of their manifest.
fn unpack(commit: &str, folder: &Path) -> Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let archive = folder.with_extension("tar");
    let mut git = Command::new("git");
    git.current_dir(root()).args(["archive", commit, "--output"]).arg(&archive);
    succeed(&mut git).with_context(|| {
        format!("cannot read the released commit {commit}; in a shallow clone, run `git fetch --unshallow`")
    })?;
    // With -m the files are new, so Cargo reuses nothing that it built from an earlier release.
    succeed(Command::new("tar").arg("-xmf").arg(&archive).current_dir(folder))?;
    Ok(folder.join("Cargo.toml"))
}

/// The command that describes a workspace's libraries in `output/doc`, with the dependencies that are built in `target`.
fn write_json(manifest: &Path, target: &Path, output: &Path) -> Command {
    let mut command = cargo("doc --workspace --lib --no-deps --all-features --locked");
    command.arg("--manifest-path").arg(manifest).arg("--target-dir").arg(output).env("CARGO_BUILD_BUILD_DIR", target);
    command.env("RUSTDOC", root().join("xtask/src/unstable-rustdoc.sh")).env("RUSTDOCFLAGS", JSON_FLAGS);
    command
}

fn published_libraries(workspace: &Value) -> impl Iterator<Item = &Value> {
    let has_library =
        |package: &Value| package["targets"].as_array().into_iter().flatten().any(|target| target["kind"][0] == "lib");
    let packages = workspace["packages"].as_array().into_iter().flatten();
    packages.filter(move |package| package["publish"].is_null() && has_library(package))
}

/// What only the manifests show, and rustdoc's JSON does not.
fn lost_crates_and_features(released: &Value, current: &Value) -> Vec<String> {
    let mut lost = Vec::new();
    for old in published_libraries(released) {
        let name = old["name"].as_str().unwrap_or_default();
        let Some(new) = published_libraries(current).find(|package| package["name"] == name) else {
            lost.push(format!("the library {name}"));
            continue;
        };
        for feature in old["features"].as_object().into_iter().flat_map(|features| features.keys()) {
            if new["features"][feature].is_null() {
                lost.push(format!("the feature {feature} of {name}"));
            }
        }
    }
    lost
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use zizou_testkit::Folder;

    use super::*;

    #[test]
    fn a_release_that_the_clone_lacks_is_an_error() {
        let folder = Folder::with(&[]);
        let problem = unpack(&"1".repeat(40), &folder.join("source")).unwrap_err();
        assert!(problem.to_string().contains("git fetch --unshallow"), "{problem:#}");
    }

    #[test]
    fn a_published_library_keeps_its_name_and_its_features() {
        let package = |name, kind, features| json!({"name": name, "targets": [{"kind": [kind]}], "features": features});
        let released = json!({"packages": [
            package("kept", "lib", json!({"old": [], "same": []})),
            package("gone", "lib", json!({})),
            package("program", "bin", json!({})),
            {"name": "private", "publish": [], "targets": [{"kind": ["lib"]}]},
        ]});
        let current = json!({"packages": [package("kept", "lib", json!({"new": [], "same": []}))]});
        assert_eq!(lost_crates_and_features(&released, &current), ["the feature old of kept", "the library gone"]);
    }
}
