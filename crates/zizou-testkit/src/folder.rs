//! A scratch folder that is easy to fill and to read back.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// A temporary folder, removed when dropped.
#[derive(Debug)]
pub struct Folder {
    _guard: TempDir,
    path: PathBuf,
}

impl Folder {
    /// A folder that holds these files.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let guard = tempfile::Builder::new().prefix("zizou-test-").tempdir().unwrap();
        let folder = Self { path: guard.path().canonicalize().unwrap(), _guard: guard };
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    /// An empty folder.
    pub fn empty() -> Self {
        Self::with(&[])
    }

    /// The folder's real path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The path of something inside.
    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// A file's text, or `None` if there is no such file.
    pub fn read(&self, name: impl AsRef<Path>) -> Option<String> {
        fs::read_to_string(self.join(name)).ok()
    }

    /// Runs git here, apart from the user's configuration, and returns what it printed.
    pub fn git(&self, arguments: &[&str]) -> String {
        let output = Command::new("git")
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"])
            .args(arguments)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .current_dir(&self.path)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// Commits everything, making the folder a repository first if need be.
    pub fn commit(&self, message: &str) {
        self.git(&["init", "-q"]);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "-m", message]);
    }
}
