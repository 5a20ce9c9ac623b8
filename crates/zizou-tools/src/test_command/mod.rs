//! How a project runs its own tests, or some of them.

mod detect;

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

/// The command that runs a project's unit tests. It displays as a shell line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestCommand(Runner);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Runner {
    Cargo,
    Npm,
    Go,
    Make,
    Pytest {
        python: String,
    },
    /// It is run once with each of the `searches`, which are the words after `unittest`.
    Unittest {
        python: String,
        searches: BTreeSet<String>,
    },
    Other(String),
}

impl TestCommand {
    /// The command for the project at `root`: Cargo, npm, Go, pytest, unittest or Make.
    pub fn detect(root: &Path) -> Option<Self> {
        detect::runner(root).map(Self)
    }

    /// A shell line that the user gave.
    pub fn new(line: &str) -> Self {
        let usual = [Runner::Cargo, Runner::Npm, Runner::Go, Runner::Make].map(Self);
        usual.into_iter().find(|usual| usual.to_string() == line).unwrap_or_else(|| {
            Self(match line.split_once(" -m unittest") {
                Some((python, rest)) => {
                    Runner::Unittest { python: python.to_owned(), searches: [rest.to_owned()].into() }
                }
                None => Runner::Other(line.to_owned()),
            })
        })
    }

    /// The program that must be on the `PATH`, where that is known.
    pub fn program(&self) -> Option<&str> {
        match &self.0 {
            Runner::Cargo => Some("cargo"),
            Runner::Npm => Some("npm"),
            Runner::Go => Some("go"),
            Runner::Make => Some("make"),
            Runner::Pytest { python } | Runner::Unittest { python, .. } => {
                Some(python.as_str()).filter(|python| !python.contains(['/', ' ']))
            }
            Runner::Other(_) => None,
        }
    }

    /// The shell line for the tests in one file or folder. `None` if the runner takes no path.
    pub fn for_path(&self, path: &str) -> Option<String> {
        let quoted = shlex::try_quote(path).ok()?;
        match &self.0 {
            Runner::Cargo => with_arguments("cargo test", cargo_filter(path)),
            Runner::Npm => Some(format!("npm test -- {quoted}")),
            Runner::Go => Some(format!("go test ./{quoted}")),
            Runner::Make => None,
            Runner::Unittest { python, .. } if path.ends_with(".py") => Some(format!("{python} -m unittest {quoted}")),
            Runner::Unittest { python, .. } => Some(format!("{python} -m unittest discover -s {quoted}")),
            Runner::Pytest { .. } | Runner::Other(_) => Some(format!("{self} {quoted}")),
        }
    }

    /// The shell line for these test files alone. `None` unless the runner picks tests by file, as
    /// Python's and Go's do, and one of the files is in its language.
    pub fn for_files<'f>(&self, files: impl IntoIterator<Item = &'f str>) -> Option<String> {
        let files = files.into_iter();
        let python_file = |file: &str| file.ends_with(".py").then(|| file.to_owned());
        let (runner, targets): (_, BTreeSet<_>) = match &self.0 {
            Runner::Go => ("go test".to_owned(), files.filter_map(go_package).collect()),
            Runner::Pytest { .. } => (self.to_string(), files.filter_map(python_file).collect()),
            Runner::Unittest { python, .. } => {
                (format!("{python} -m unittest"), files.filter_map(python_file).collect())
            }
            _ => return None,
        };
        if targets.is_empty() { None } else { with_arguments(&runner, targets) }
    }
}

impl fmt::Display for TestCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Runner::Cargo => f.write_str("cargo test"),
            Runner::Npm => f.write_str("npm test"),
            Runner::Go => f.write_str("go test ./..."),
            Runner::Make => f.write_str("make test"),
            Runner::Pytest { python } => write!(f, "{python} -m pytest"),
            Runner::Unittest { python, searches } => {
                let runs: Vec<_> = searches.iter().map(|search| format!("{python} -m unittest{search}")).collect();
                f.write_str(&runs.join(" && "))
            }
            Runner::Other(line) => f.write_str(line),
        }
    }
}

fn with_arguments(runner: &str, arguments: impl IntoIterator<Item = String>) -> Option<String> {
    let mut line = runner.to_owned();
    for argument in arguments {
        line += &format!(" {}", shlex::try_quote(&argument).ok()?);
    }
    Some(line)
}

fn go_package(file: &str) -> Option<String> {
    let folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
    file.ends_with("_test.go").then(|| format!("./{folder}"))
}

/// Cargo picks tests by target and module, and not by path.
fn cargo_filter(path: &str) -> Vec<String> {
    let parts: Vec<_> =
        path.trim_end_matches(".rs").split('/').filter(|part| !["", ".", "mod"].contains(part)).collect();
    let start = parts.iter().position(|part| ["src", "tests"].contains(part)).unwrap_or(0);
    let manifest = (start > 0).then(|| format!("--manifest-path={}/Cargo.toml", parts[..start].join("/")));
    let filter = match &parts[start..] {
        ["tests"] => Some("--tests".to_owned()),
        ["tests", target, ..] => Some(format!("--test={target}")),
        [] | ["src"] | ["src", "lib" | "main"] => None,
        ["src", modules @ ..] | modules => Some(modules.join("::")),
    };
    manifest.into_iter().chain(filter).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_passed_as_each_runner_takes_it() {
        for (command, path, expected) in [
            ("cargo test", "tests/api.rs", Some("cargo test '--test=api'")),
            ("cargo test", "src/lib.rs", Some("cargo test")),
            ("cargo test", "src/parser/words/", Some("cargo test parser::words")),
            ("cargo test", "src/parser/mod.rs", Some("cargo test parser")),
            ("python3 -m unittest discover -s tests", "tests/test_a.py", Some("python3 -m unittest tests/test_a.py")),
            ("python3 -m unittest", "tests", Some("python3 -m unittest discover -s tests")),
            ("npm test", "a b.js", Some("npm test -- 'a b.js'")),
            ("go test ./...", "pkg/x", Some("go test ./pkg/x")),
            ("python3 -m pytest", "x; rm y", Some("python3 -m pytest 'x; rm y'")),
            ("make test", "src", None),
        ] {
            assert_eq!(TestCommand::new(command).for_path(path).as_deref(), expected);
        }
    }

    #[test]
    fn only_files_in_the_runner_s_language_are_picked() {
        let files = ["a/x_test.go", "a/y_test.go", "tests/test_a.py", "tests/data.json"];
        for (command, expected) in [
            ("go test ./...", Some("go test ./a")),
            ("python3 -m unittest discover -s tests", Some("python3 -m unittest tests/test_a.py")),
            ("cargo test", None),
        ] {
            assert_eq!(TestCommand::new(command).for_files(files).as_deref(), expected);
        }
        assert_eq!(TestCommand::new("go test ./...").for_files(["tests/data.json"]), None);
    }
}
