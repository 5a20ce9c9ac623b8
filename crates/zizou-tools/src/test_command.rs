//! How a project runs its own tests.

use std::fs;
use std::path::Path;

use crate::project_files;

/// How many files are looked at for Python tests.
const MAX_FILES: usize = 5_000;

/// The command that runs the unit tests of the project at `root`: Cargo, npm, Go, pytest, unittest or Make.
pub fn detect_test_command(root: &Path) -> Option<String> {
    let text = |name: &str| fs::read_to_string(root.join(name)).unwrap_or_default();
    let has_npm_script = || {
        let package: serde_json::Value =
            serde_json::from_str(text("package.json").trim_start_matches('\u{feff}')).ok()?;
        package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified")).map(drop)
    };
    if root.join("Cargo.toml").is_file() {
        return Some("cargo test".to_owned());
    }
    if has_npm_script().is_some() {
        return Some("npm test".to_owned());
    }
    if root.join("go.mod").is_file() {
        return Some("go test ./...".to_owned());
    }
    let has_make_target = || text("Makefile").lines().any(|line| line.starts_with("test:"));
    python(root).or_else(|| has_make_target().then(|| "make test".to_owned()))
}

fn python(root: &Path) -> Option<String> {
    let is_test = |name: &str| name.ends_with("_test.py") || (name.starts_with("test") && name.ends_with(".py"));
    let mut files = project_files(root).take(MAX_FILES);
    let test = files.find(|path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_test))?;

    let mentions = |name: &Path, word| fs::read_to_string(root.join(name)).is_ok_and(|text| text.contains(word));
    let settings = ["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini", "requirements-dev.txt"];
    let uses_pytest = settings.iter().any(|name| mentions(name.as_ref(), "pytest")) || !mentions(&test, "unittest");
    let python = if root.join(".venv/bin/python").exists() { ".venv/bin/python" } else { "python3" };
    let runner = if uses_pytest { "pytest".to_owned() } else { format!("unittest{}", discovery(root, &test)?) };
    Some(format!("{python} -m {runner}"))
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

    use super::*;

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
            assert_eq!(detect_test_command(Folder::with(&[(name, text)]).path()).as_deref(), command, "{name}");
        }
    }
}
