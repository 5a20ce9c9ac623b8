//! Installed dependencies, which are not in a repository's history.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

use zizou_agent::tools::Surroundings;

const ENVIRONMENTS: [&str; 2] = [".venv", "venv"];
const NODE_MODULES: &str = "node_modules";

/// Makes the project's installed dependencies usable from `root`, with the workspace's code ahead of them.
pub(crate) fn lend_dependencies(project: &Path, root: &Path, surroundings: &mut Surroundings) -> io::Result<()> {
    surroundings.hidden.push(project.to_owned());
    let is_lendable = |name: &&str| project.join(name).is_dir() && !root.join(name).exists();
    for name in ENVIRONMENTS.into_iter().chain([NODE_MODULES]).filter(is_lendable) {
        let installed = project.join(name).canonicalize()?;
        if name == NODE_MODULES {
            mirror(&installed, &root.join(name))?;
        } else {
            symlink(&installed, root.join(name))?;
        }
        surroundings.readable.push(installed);
    }
    let mut sources = vec![root.to_owned(), root.join("src"), root.join("lib")];
    sources.retain(|folder| folder.is_dir() && !folder.join("__init__.py").exists());
    surroundings.variables.insert("PYTHONPATH".into(), std::env::join_paths(sources).map_err(io::Error::other)?);
    Ok(())
}

/// Links each package. Links are copied as they are, so that a monorepo's own packages lead into the workspace.
fn mirror(modules: &Path, copy: &Path) -> io::Result<()> {
    fs::create_dir(copy)?;
    for entry in fs::read_dir(modules)? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        match fs::read_link(&path) {
            Ok(target) => symlink(target, copy.join(name))?,
            Err(_) if name == ".cache" => {}
            Err(_) if path.is_dir() && name.as_encoded_bytes().starts_with(b"@") => mirror(&path, &copy.join(name))?,
            Err(_) => symlink(path, copy.join(name))?,
        }
    }
    Ok(())
}
