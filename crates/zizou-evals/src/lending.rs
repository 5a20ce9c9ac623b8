//! What a project needs to run and its history lacks: installed dependencies, and files that a build made.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use zizou_agent::tools::Surroundings;

use crate::error::{At, EvalError};
use crate::task::InsidePath;

const NODE_MODULES: &str = "node_modules";
const USUAL_VIRTUALENVS: [&str; 2] = [".venv", "venv"];
/// These caches are not lent, since tools write to them and they hold the project's newest code.
const NODE_CACHES: [&str; 4] = [".cache", ".vite", ".vite-temp", ".vitest"];

/// The project's Python environments, the usual ones first.
pub(crate) fn virtualenvs(project: &Path) -> Vec<PathBuf> {
    let mut found: Vec<_> = USUAL_VIRTUALENVS.iter().map(|name| project.join(name)).collect();
    let entries = fs::read_dir(project).into_iter().flatten().flatten().map(|entry| entry.path());
    let others: BTreeSet<_> =
        entries.filter(|path| path.join("pyvenv.cfg").is_file() && !found.contains(path)).collect();
    found.extend(others);
    found.retain(|folder| folder.is_dir());
    found
}

/// Makes the project's installed dependencies usable from `root`, read-only. `packages` are the folders that have a
/// `package.json`, since each package of a workspace has modules of its own.
pub(crate) fn lend_dependencies(
    project: &Path,
    root: &Path,
    packages: &[&Path],
    surroundings: &mut Surroundings,
) -> io::Result<()> {
    for environment in virtualenvs(project) {
        let link = root.join(environment.file_name().unwrap_or_default());
        if link.symlink_metadata().is_err() {
            let installed = environment.canonicalize()?;
            symlink(&installed, link)?;
            surroundings.readable.push(installed);
        }
    }
    for package in packages.iter().copied().chain([Path::new("")]) {
        let modules = package.join(NODE_MODULES);
        if project.join(&modules).is_dir() && root.join(&modules).symlink_metadata().is_err() {
            let installed = project.join(&modules).canonicalize()?;
            Mirror { project, root }.link_packages(&installed, &root.join(&modules))?;
            surroundings.readable.push(installed);
            unlink_own_release(root, package)?;
        }
    }
    // A library often leaves its lock file out of git, and without it every run would resolve its dependencies anew.
    if project.join("Cargo.lock").is_file() && root.join("Cargo.lock").symlink_metadata().is_err() {
        fs::copy(project.join("Cargo.lock"), root.join("Cargo.lock"))?;
    }
    Ok(())
}

/// A project's tools may depend on a published release of the project, which has the answers.
fn unlink_own_release(root: &Path, package: &Path) -> io::Result<()> {
    let manifest = fs::read_to_string(root.join(package).join("package.json")).unwrap_or_default();
    let manifest: serde_json::Value = serde_json::from_str(manifest.trim_start_matches('\u{feff}')).unwrap_or_default();
    let Some(Ok(name)) = manifest["name"].as_str().map(|name| InsidePath::try_from(PathBuf::from(name))) else {
        return Ok(());
    };
    let link = root.join(package).join(NODE_MODULES).join(name.as_path());
    let is_in_workspace = |path: &Path| path.canonicalize().is_ok_and(|real| real.starts_with(root));
    if link.is_symlink() && link.parent().is_some_and(is_in_workspace) && !is_in_workspace(&link) {
        fs::remove_file(link)?;
    }
    Ok(())
}

/// Puts the workspace's own programs and code ahead of whatever is installed. A set-up step may make them later.
pub(crate) fn put_workspace_first(root: &Path, surroundings: &mut Surroundings) -> io::Result<()> {
    let mut environments = virtualenvs(root);
    if environments.is_empty() {
        environments.extend(USUAL_VIRTUALENVS.map(|name| root.join(name)));
    }
    let mut programs: Vec<_> = environments.iter().map(|environment| environment.join("bin")).collect();
    programs.push(root.join(NODE_MODULES).join(".bin"));
    programs.extend(surroundings.variables.get(OsStr::new("PATH")).into_iter().flat_map(std::env::split_paths));
    surroundings.variables.insert("PATH".into(), std::env::join_paths(programs).map_err(io::Error::other)?);

    let mut sources = vec![root.to_owned(), root.join("src"), root.join("lib")];
    sources.retain(|folder| folder.is_dir() && !folder.join("__init__.py").exists());
    surroundings.variables.insert("PYTHONPATH".into(), std::env::join_paths(sources).map_err(io::Error::other)?);
    Ok(())
}

/// Copies these files and folders of the project into `root`, where they belong and are not yet.
pub(crate) fn lend_generated(project: &Path, root: &Path, generated: &[InsidePath]) -> Result<(), EvalError> {
    for path in generated {
        let original = project.join(path.as_path());
        let copy = root.join(path.as_path());
        let has_place =
            copy.parent().is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real.starts_with(root)));
        if !has_place || copy.symlink_metadata().is_ok() {
            continue;
        }
        if !original.canonicalize().is_ok_and(|real| real.starts_with(project)) {
            return Err(EvalError::Unfit(format!(
                "the task's tests need {path}, which the project lacks; build the project, so that it is generated"
            )));
        }
        let copied =
            if original.is_dir() { copy_tree(&original, &copy, &[]) } else { fs::copy(&original, &copy).map(drop) };
        copied.at(&original)?;
    }
    Ok(())
}

/// Copies a folder, but for its own subfolders that are `skipped`. Links stay links.
pub(crate) fn copy_tree(from: &Path, to: &Path, skipped: &[&str]) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let kind = entry.file_type()?;
        let copy = to.join(entry.file_name());
        if kind.is_dir() && !skipped.iter().any(|name| entry.file_name() == *name) {
            copy_tree(&entry.path(), &copy, &[])?;
        } else if kind.is_symlink() {
            symlink(fs::read_link(entry.path())?, copy)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

struct Mirror<'a> {
    project: &'a Path,
    root: &'a Path,
}

impl Mirror<'_> {
    /// Links each package. Links are copied, so that a monorepo's own packages lead into the workspace.
    fn link_packages(&self, modules: &Path, copy: &Path) -> io::Result<()> {
        fs::create_dir(copy)?;
        for entry in fs::read_dir(modules)? {
            let path = entry?.path();
            let name = path.file_name().unwrap_or_default();
            let link = copy.join(name);
            let holds_links = name == ".bin" || name.as_encoded_bytes().starts_with(b"@");
            match fs::read_link(&path) {
                Ok(target) => match target.strip_prefix(self.project) {
                    Ok(inside) => symlink(self.root.join(inside), link)?,
                    Err(_) => symlink(target, link)?,
                },
                Err(_) if NODE_CACHES.iter().any(|cache| name == *cache) => {}
                Err(_) if holds_links && path.is_dir() => self.link_packages(&path, &link)?,
                Err(_) => symlink(&path, link)?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    #[test]
    fn a_monorepo_s_own_packages_lead_into_the_workspace() {
        let project = Folder::with(&[
            ("node_modules/.pnpm/pad@1/index.js", "installed"),
            ("node_modules/.vite/bundle.js", "newest"),
            ("node_modules/shop/index.js", "published"),
            ("packages/core/index.js", "newest"),
            ("packages/app/node_modules/@shop/.keep", ""),
        ]);
        let modules = project.join("packages/app/node_modules");
        symlink("../../../core", modules.join("@shop/core")).unwrap();
        symlink(project.join("packages/core"), modules.join("absolute")).unwrap();
        symlink("../../../node_modules/.pnpm/pad@1", modules.join("pad")).unwrap();
        let root = Folder::with(&[("packages/core/index.js", "old"), ("packages/app/package.json", "{}")]);
        root.write("package.json", r#"{"name": "shop"}"#);

        let mut surroundings = Surroundings::default();
        lend_dependencies(project.path(), root.path(), &["packages/app".as_ref()], &mut surroundings).unwrap();
        let loaded = |package| root.read(format!("packages/app/node_modules/{package}/index.js")).unwrap();
        assert_eq!(["@shop/core", "absolute", "pad"].map(loaded), ["old", "old", "installed"]);
        assert_eq!(root.read("node_modules/.vite/bundle.js"), None);
        assert_eq!(root.read("node_modules/shop/index.js"), None);
    }
}
