//! Telling a project's test runner from its files.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

use zizou_journal::regular_file;

use super::Runner;
use crate::project_files;

/// How many files are looked at for Python tests.
const MAX_FILES: usize = 5_000;
const MAX_FILE_BYTES: u64 = 1 << 20;

pub(super) fn runner(root: &Path) -> Option<Runner> {
    if root.join("Cargo.toml").is_file() {
        return Some(Runner::Cargo);
    }
    if has_npm_script(root) {
        return Some(Runner::Npm);
    }
    if root.join("go.mod").is_file() {
        return Some(Runner::Go);
    }
    let has_make_target = || text(root, "Makefile").lines().any(|line| line.starts_with("test:"));
    python(root).or_else(|| has_make_target().then_some(Runner::Make))
}

fn text(root: &Path, name: impl AsRef<Path>) -> String {
    let bytes = regular_file::read(&root.join(name), MAX_FILE_BYTES).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

fn has_npm_script(root: &Path) -> bool {
    let package: serde_json::Value =
        serde_json::from_str(text(root, "package.json").trim_start_matches('\u{feff}')).unwrap_or_default();
    package["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"))
}

fn python(root: &Path) -> Option<Runner> {
    let is_test = |name: &str| name.ends_with("_test.py") || (name.starts_with("test") && name.ends_with(".py"));
    let files = project_files(root).take(MAX_FILES);
    let tests: Vec<_> = files.filter(|path| path.file_name().and_then(OsStr::to_str).is_some_and(is_test)).collect();
    if tests.is_empty() {
        return None;
    }

    let python = if root.join(".venv/bin/python").exists() { ".venv/bin/python" } else { "python3" }.to_owned();
    let settings = ["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini", "requirements-dev.txt"];
    if settings.iter().any(|name| text(root, name).contains("pytest")) {
        return Some(Runner::Pytest { python });
    }
    let of_unittest = tests.iter().filter(|test| text(root, test).contains("unittest"));
    let searches: BTreeSet<_> = of_unittest.filter_map(|test| discovery(root, test)).collect();
    Some(if searches.is_empty() { Runner::Pytest { python } } else { Runner::Unittest { python, searches } })
}

/// What unittest must be told to find `test`. Left alone, it looks only in packages, and only for `test*.py`.
fn discovery(root: &Path, test: &Path) -> Option<String> {
    let mut folders = test.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    let mut flags = String::new();
    if let Some(start) = folders.find(|folder| !root.join(folder).join("__init__.py").exists()) {
        flags += &format!(" -s {}", shlex::try_quote(start.to_str()?).ok()?);
    }
    if !test.file_name()?.to_str()?.starts_with("test") {
        flags += " -p '*_test.py'";
    }
    Some(if flags.is_empty() { flags } else { format!(" discover{flags}") })
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use crate::TestCommand;

    #[test]
    fn unittest_is_run_in_every_folder_that_it_would_not_find() {
        let folder = Folder::with(&[("b/test_b.py", "import unittest"), ("a/test_a.py", "import unittest")]);
        let line = TestCommand::detect(folder.path()).unwrap().to_string();
        assert_eq!(line, "python3 -m unittest discover -s a && python3 -m unittest discover -s b");
    }

    #[test]
    fn each_kind_of_project_is_recognised() {
        let cases = [
            ("Cargo.toml", "", Some("cargo test")),
            ("package.json", r#"{"scripts": {"test": "node --test"}}"#, Some("npm test")),
            ("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#, None),
            ("go.mod", "", Some("go test ./...")),
            ("tests/test_a.py", "def test_a(): pass", Some("python3 -m pytest")),
            ("test_a.py", "import unittest", Some("python3 -m unittest")),
            ("tests/test_a.py", "import unittest", Some("python3 -m unittest discover -s tests")),
            ("a_test.py", "import unittest", Some("python3 -m unittest discover -p '*_test.py'")),
            ("Makefile", "test: all\n", Some("make test")),
        ];
        for (name, text, command) in cases {
            let detected = TestCommand::detect(Folder::with(&[(name, text)]).path());
            assert_eq!(detected.map(|found| found.to_string()).as_deref(), command, "{name}");
        }
    }

    #[test]
    fn a_file_that_links_to_a_device_is_not_read() {
        let folder = Folder::with(&[("go.mod", "")]);
        std::os::unix::fs::symlink("/dev/zero", folder.join("package.json")).unwrap();
        assert_eq!(TestCommand::detect(folder.path()).unwrap().to_string(), "go test ./...");
    }
}
