//! Answering a path that does not exist with the nearest real ones.

use std::path::{Path, PathBuf};

use zizou_journal::walker;

use crate::{Access, Context, Effects, ToolError};

const MAX_SUGGESTIONS: usize = 3;
/// A huge project is not walked to its end for a hint.
const MAX_COMPARED: usize = 100_000;
/// How alike two file names must be, from 0 to 1.
const MIN_LIKENESS: f64 = 0.6;

/// Where `path` leads, if something is there.
pub(crate) fn existing(path: &Path, context: &Context) -> Result<PathBuf, ToolError> {
    let real = context.workspace.resolve(path)?;
    if is_absent(&real) { Err(not_found(path, context)) } else { Ok(real) }
}

/// Fails if one of the paths is outside the workspace and was made up, since asking the user about it helps nobody.
pub(crate) async fn refuse_invented_paths(effects: Effects, context: &Context) -> Result<Effects, ToolError> {
    let is_invented = |access: &&Access| {
        let real = access.path().and_then(|path| context.workspace.resolve_entry(path).ok());
        real.is_some_and(|real| match access {
            _ if context.workspace.contains(&real) => false,
            Access::Write(_) => needs_unlikely_folder(&real, context),
            _ => is_absent(&real),
        })
    };
    match effects.accesses().iter().find(is_invented).and_then(Access::path).map(Path::to_owned) {
        Some(path) => context.in_background(move |context| Err(not_found(&path, context))).await,
        None => Ok(effects),
    }
}

/// A new file may need new folders, but hardly one such as `/path` or `/home/user`, near the top of the disk.
fn needs_unlikely_folder(real: &Path, context: &Context) -> bool {
    let top: PathBuf = real.parent().unwrap_or(real).iter().take(3).collect();
    let home = context.workspace.surroundings().home.as_deref();
    is_absent(&top) && !top.starts_with("/tmp") && !home.is_some_and(|home| top.starts_with(home))
}

fn is_absent(real: &Path) -> bool {
    real.symlink_metadata().is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound)
}

pub(crate) fn not_found(path: &Path, context: &Context) -> ToolError {
    let entries = walker(context.root(), |_| true).build().flatten().skip(1).take(MAX_COMPARED);
    let shown = entries.filter(|entry| !context.workspace.is_denied(entry.path()));
    let names = shown.map(|entry| context.workspace.name(entry.path()).to_owned());
    let near: Vec<_> = nearest(path, names).iter().map(|name| name.display().to_string()).collect();
    let mut message = format!("NOT_FOUND: {} does not exist.", path.display());
    if path.is_absolute() && !path.starts_with(context.root()) {
        message += " Give paths from the project's root.";
    }
    if !near.is_empty() {
        message += &format!(" The nearest real paths: {}", near.join(", "));
    }
    ToolError::new(message)
}

/// The likeness of the file names decides, and then that of the whole paths.
fn nearest(wanted: &Path, real: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let name_of = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let stem_of = |name: &str| name.split('.').next().unwrap_or_default().to_owned();
    let name = name_of(wanted);
    let stem = stem_of(&name);
    let mut scored = Vec::new();
    for path in real {
        let other = name_of(&path);
        let stems = strsim::normalized_damerau_levenshtein(&stem, &stem_of(&other));
        if stems >= MIN_LIKENESS {
            let names = strsim::normalized_damerau_levenshtein(&name, &other);
            let paths = strsim::sorensen_dice(&wanted.to_string_lossy(), &path.to_string_lossy());
            scored.push((stems + names + paths / 10.0, path));
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    scored.into_iter().take(MAX_SUGGESTIONS).map(|(_, path)| path).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_name_comes_before_a_slip_and_strangers_are_left_out() {
        let near = |wanted: &str| {
            let real = ["docs/max.md", "src/max.c", "src/utils.py", "README.md", "lib/max.c"];
            nearest(wanted.as_ref(), real.into_iter().map(PathBuf::from))
        };
        assert_eq!(near("/path/to/src/max.c"), ["src/max.c", "lib/max.c", "docs/max.md"].map(PathBuf::from));
        assert_eq!(near("utlis.py"), [PathBuf::from("src/utils.py")]);
        assert_eq!(near("readme"), [PathBuf::from("README.md")]);
        assert!(near("other.py").is_empty());
    }
}
