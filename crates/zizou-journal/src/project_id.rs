//! A name for a project that survives renaming its folder.
//!
//! A folder is known by its inode and birth time, which a rename keeps and which neither a copy nor anything
//! inside a repository can imitate. So the id is safe to hang grants on.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::folders::{private_folder, project_key, save_atomically};

const FORMAT: u32 = 1;
const MAX_SIBLINGS: usize = 10_000;

/// What is known of one id. Each has a file of its own in the state folder.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct KnownProject {
    format: u32,
    id: String,
    path: OsString,
    folder: Option<FolderIdentity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct FolderIdentity {
    inode: u64,
    born: Duration,
}

impl FolderIdentity {
    /// `None` where the file system keeps no birth time, since inodes alone are used again.
    fn of(path: &Path) -> Option<Self> {
        let found = fs::symlink_metadata(path).ok()?;
        let born = found.created().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?;
        (!born.is_zero()).then_some(Self { inode: found.ino(), born })
    }
}

/// The id of the project in `workspace`, which is safe in a file name and stays when the folder is renamed.
///
/// A project's first id is the [`project_key`] of its path, so what was stored under that key is still found.
/// The folder is noted under `state`. If that cannot be written, a later rename is not followed.
pub fn project_id(state: &Path, workspace: &Path) -> String {
    let path = workspace.canonicalize().unwrap_or_else(|_| workspace.to_owned());
    let registry = Registry(state.join("projects"));
    let here =
        KnownProject { format: FORMAT, id: project_key(&path), folder: FolderIdentity::of(&path), path: path.into() };
    if registry.load(&here.id).as_ref() == Some(&here) {
        return here.id;
    }
    let _lock = registry.lock();
    registry.identify(here)
}

struct Registry(PathBuf);

impl Registry {
    fn identify(&self, mut here: KnownProject) -> String {
        let known = self.all();
        let is_same_folder = |project: &&KnownProject| project.folder.is_some() && project.folder == here.folder;
        let is_same_path = |project: &&KnownProject| project.path == here.path;
        let has_left = |project: &&KnownProject| FolderIdentity::of(Path::new(&project.path)) != project.folder;

        let unmoved = known.iter().filter(is_same_folder).find(is_same_path);
        let renamed = || known.iter().filter(is_same_folder).find(has_left);
        // A fresh clone or a restored backup takes over, unless the folder that was here has only stepped aside.
        let replaced = || known.iter().filter(is_same_path).find(|project| !is_beside(project));
        match unmoved.or_else(renamed).or_else(replaced) {
            Some(project) if *project == here => return here.id,
            Some(project) => here.id.clone_from(&project.id),
            None if known.iter().any(|project| project.id == here.id) => {
                here.id = format!("{:016x}", fastrand::u64(..))
            }
            None => {}
        }
        if !known.contains(&here) && known.iter().all(|project| project.id != here.id || project.format <= FORMAT) {
            let _ = self.save(&here);
        }
        here.id
    }

    fn all(&self) -> Vec<KnownProject> {
        let names = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut known: Vec<_> = names.filter_map(|name| self.load(name.to_str()?.strip_suffix(".json")?)).collect();
        known.sort_by(|one, other| one.id.cmp(&other.id));
        known
    }

    fn load(&self, id: &str) -> Option<KnownProject> {
        serde_json::from_slice(&fs::read(self.0.join(format!("{id}.json"))).ok()?).ok()
    }

    fn save(&self, project: &KnownProject) -> io::Result<()> {
        save_atomically(&self.0.join(format!("{}.json", project.id)), &serde_json::to_vec(project)?)
    }

    fn lock(&self) -> io::Result<File> {
        private_folder(&self.0)?;
        let lock = File::create(self.0.join("lock"))?;
        lock.lock()?;
        Ok(lock)
    }
}

/// Whether a project's folder now has another name in the same parent.
fn is_beside(project: &KnownProject) -> bool {
    let siblings = Path::new(&project.path).parent().and_then(|parent| fs::read_dir(parent).ok());
    let mut siblings = siblings.into_iter().flatten().flatten().take(MAX_SIBLINGS);
    project.folder.is_some() && siblings.any(|sibling| FolderIdentity::of(&sibling.path()) == project.folder)
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    struct Home(Folder);

    impl Home {
        fn id(&self, name: &str) -> String {
            fs::create_dir_all(self.0.join(name)).unwrap();
            project_id(&self.0.join("state"), &self.0.join(name))
        }

        fn rename(&self, from: &str, to: &str) {
            fs::rename(self.0.join(from), self.0.join(to)).unwrap();
        }
    }

    #[test]
    fn an_id_starts_as_the_key_of_the_path_and_follows_every_rename() {
        let home = Home(Folder::empty());
        let id = home.id("code/a");
        assert_eq!(id, project_key(&home.0.join("code/a")));
        home.rename("code/a", "code/b");
        assert_eq!(home.id("code/b"), id);
        home.rename("code", "work");
        assert_eq!(home.id("work/b"), id);
    }

    #[test]
    fn a_new_folder_under_a_renamed_projects_old_name_is_another_project() {
        for is_opened_first in [true, false] {
            let home = Home(Folder::empty());
            let id = home.id("a");
            home.rename("a", "a.old");
            if is_opened_first {
                home.id("a.old");
            }
            let new_id = home.id("a");
            assert_ne!(new_id, id);
            assert_eq!([home.id("a.old"), home.id("a")], [id, new_id]);
        }
    }

    #[test]
    fn a_record_of_format_1_is_read_and_written_as_it_was() {
        let stored = r#"{"format":1,"id":"9774404e1b1254c3","path":{"Unix":[47,112]},"folder":{"inode":7,"born":{"secs":1798755228,"nanos":5}}}"#;
        let known: KnownProject = serde_json::from_str(stored).unwrap();
        assert_eq!(serde_json::to_string(&known).unwrap(), stored);
    }

    #[test]
    fn two_projects_that_swap_names_keep_their_ids() {
        let home = Home(Folder::empty());
        let ids = [home.id("a"), home.id("b")];
        home.rename("a", "c");
        home.rename("b", "a");
        home.rename("c", "b");
        assert_eq!([home.id("b"), home.id("a")], ids);
    }

    #[test]
    fn a_folder_that_is_made_again_in_its_place_keeps_the_id() {
        let home = Home(Folder::with(&[("elsewhere/x", "")]));
        let id = home.id("a");
        home.rename("a", "elsewhere/gone");
        assert_eq!(home.id("a"), id);
        assert_ne!(home.id("elsewhere/gone"), id);
    }
}
