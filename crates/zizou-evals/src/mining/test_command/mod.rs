//! The commands that run a commit's tests: one for the agent, and one that reports each test for grading.

mod narrowing;
mod runners;
mod scripts;
mod steps;

use std::path::{Path, PathBuf};

use runners::{Invocation, TestRunner};
use scripts::Package;
use steps::{Step, quoted};
use zizou_agent::tools::TestCommand;

use crate::EvalError;
use crate::git::Repository;
use crate::test_files::FileRole;

const PACKAGE_FILE: &str = "package.json";

/// How the project runs its tests today.
#[derive(Clone, Debug)]
pub(super) struct ProjectTests {
    pub(super) line: String,
    /// A command of the user's runs the tests that it names, no more and no fewer.
    is_given: bool,
}

/// How the tests run at one commit.
pub(super) struct CommitTests<'a> {
    project: &'a ProjectTests,
    tree: Tree<'a>,
    /// Empty if no runner is known.
    parts: Vec<Part>,
}

/// The files of one commit.
struct Tree<'a> {
    repository: &'a Repository,
    commit: &'a str,
}

/// One command of a chain.
struct Part {
    /// The package of a monorepo that it runs in, or else an empty path.
    folder: PathBuf,
    action: Action,
}

enum Action {
    /// Such as a build, or `cd`.
    Prepare(Step),
    Test(Invocation),
}

impl Tree<'_> {
    fn has(&self, path: &Path) -> bool {
        self.repository.has_file(self.commit, path)
    }

    fn read(&self, path: &Path) -> String {
        self.repository.file(self.commit, path)
    }
}

impl ProjectTests {
    pub(super) fn find(root: &Path, given: Option<&String>) -> Result<Self, EvalError> {
        if let Some(line) = given {
            return Ok(Self { line: line.clone(), is_given: true });
        }
        // In a monorepo, only the packages may have test scripts.
        let of_monorepo = || root.join(PACKAGE_FILE).is_file().then(|| "npm test".to_owned());
        let line = TestCommand::detect(root).map(|command| command.to_string()).or_else(of_monorepo);
        let line = line.ok_or_else(|| {
            EvalError::Unfit("no test command was detected here; give one with --test-command".to_owned())
        })?;
        // A workspace has its virtualenv on the PATH, wherever that is.
        Ok(Self { line: line.replace(".venv/bin/python ", "python3 "), is_given: false })
    }

    pub(super) fn at<'a>(&'a self, repository: &'a Repository, commit: &'a str) -> CommitTests<'a> {
        let tree = Tree { repository, commit };
        let chain = steps::split(&self.line).unwrap_or_default();
        let mut parts = parts_in(Path::new(""), &chain, &tree);
        if parts.is_empty() && !self.is_given {
            let files = repository.tree(commit).unwrap_or_default();
            let manifests = files.iter().map(|file| file.path.as_path()).filter(|path| path.ends_with(PACKAGE_FILE));
            for folder in manifests.filter_map(Path::parent) {
                // A package among the tests is a fixture.
                if FileRole::of(&folder.join("index.js")) == FileRole::Source {
                    parts.extend(parts_in(folder, &chain, &tree));
                }
            }
        }
        CommitTests { project: self, tree, parts }
    }
}

/// What `chain` does in `folder`, up to its last known runner.
fn parts_in(folder: &Path, chain: &[Step], tree: &Tree<'_>) -> Vec<Part> {
    let package = Package::parse(&tree.read(&folder.join(PACKAGE_FILE)));
    let mut parts = Vec::new();
    let mut has_moved = false;
    for step in chain {
        let resolved = if has_moved { None } else { package.resolve(step) };
        has_moved |= step[0] == "cd";
        for step in resolved.unwrap_or_else(|| vec![step.clone()]) {
            let action = Invocation::of(&step).map_or(Action::Prepare(step), Action::Test);
            parts.push(Part { folder: folder.to_owned(), action });
        }
    }
    while parts.pop_if(|part| matches!(part.action, Action::Prepare(_))).is_some() {}
    parts
}

impl Part {
    fn in_folder(&self, line: String) -> String {
        if self.folder.as_os_str().is_empty() {
            return line;
        }
        let folder = quoted(&format!("./{}", self.folder.display()));
        format!("(cd {folder} && PATH=\"$PWD/node_modules/.bin:$PATH\" && {line})")
    }
}

impl CommitTests<'_> {
    fn invocations(&self) -> impl Iterator<Item = &Invocation> {
        self.parts.iter().filter_map(|part| match &part.action {
            Action::Test(invocation) => Some(invocation),
            Action::Prepare(_) => None,
        })
    }

    pub(super) fn has_known_runner(&self) -> bool {
        !self.parts.is_empty()
    }

    pub(super) fn uses_cargo(&self) -> bool {
        self.invocations().any(|invocation| invocation.runner == TestRunner::Cargo)
    }

    pub(super) fn can_be_narrowed(&self) -> bool {
        let is_possible = self.invocations().all(|invocation| narrowing::is_possible(invocation.runner));
        self.has_known_runner() && !self.project.is_given && is_possible
    }

    /// The programs that must be on the `PATH`, as far as they are known.
    pub(super) fn programs(&self) -> Vec<String> {
        let mut programs: Vec<_> = self.invocations().map(|found| found.runner.program().to_owned()).collect();
        programs.dedup();
        programs
    }

    /// What the agent is told, and what its own verification runs.
    pub(super) fn visible(&self) -> String {
        if self.project.is_given || self.parts.is_empty() {
            return self.project.line.clone();
        }
        let plain = |part: &Part| match &part.action {
            Action::Prepare(step) => part.in_folder(step.join(" ")),
            Action::Test(invocation) => part.in_folder(invocation.plain()),
        };
        self.parts.iter().map(plain).collect::<Vec<_>>().join(" && ")
    }

    /// The line that runs every test, and reports each where the runner is known.
    pub(super) fn whole(&self) -> String {
        let line = self.reporting(|_, invocation| {
            // Documentation tests are slow, and grade nothing.
            let is_cargo = invocation.runner == TestRunner::Cargo && !self.project.is_given;
            let more = if is_cargo { ["--workspace", "--tests"].as_slice() } else { &[] };
            vec![invocation.with_arguments(more.iter().map(|word| (*word).to_owned()))]
        });
        line.unwrap_or_else(|| self.project.line.clone())
    }

    /// The line for the tests in these files alone, where they can be picked.
    pub(super) fn narrowed(&self, changed: &[&Path]) -> String {
        let line = self.reporting(|folder, invocation| {
            let inside: Vec<_> = changed.iter().filter_map(|path| path.strip_prefix(folder).ok()).collect();
            narrowing::narrow(invocation, &inside, &self.tree)
        });
        line.unwrap_or_else(|| self.whole())
    }

    /// Joins the parts, with each runner replaced by what `pick` makes of it. `None` if no runner is left.
    fn reporting(&self, pick: impl Fn(&Path, &Invocation) -> Vec<Invocation>) -> Option<String> {
        let mut lines = Vec::new();
        let mut reports = 0;
        for part in &self.parts {
            match &part.action {
                Action::Prepare(step) => lines.push(part.in_folder(step.join(" "))),
                Action::Test(invocation) => {
                    for picked in pick(&part.folder, invocation) {
                        reports += 1;
                        lines.push(part.in_folder(picked.reporting(reports)));
                    }
                }
            }
        }
        let line = match lines.as_slice() {
            _ if reports == 0 => return None,
            [only] => only.clone(),
            // A step that fails, such as a linter, must not keep the tests from running.
            _ => format!("{} || failed=1; exit ${{failed:-0}}", lines.join(" || failed=1; ")),
        };
        let has_pipe = self.invocations().any(Invocation::pipes_its_report);
        Some(if has_pipe { format!("set -o pipefail; {line}") } else { line })
    }
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    /// The visible command, and the one for a change to `changed`.
    fn commands(files: &[(&str, &str)], changed: &str) -> (String, String) {
        let folder = Folder::with(files);
        folder.commit("Start");
        let repository = Repository(folder.path().to_owned());
        let project = ProjectTests::find(folder.path(), None).unwrap();
        let tests = project.at(&repository, "HEAD");
        (tests.visible(), tests.narrowed(&[changed.as_ref()]))
    }

    #[test]
    fn each_runner_is_narrowed_in_its_own_way() {
        let crate_files = [("Cargo.toml", ""), ("core/Cargo.toml", ""), ("core/src/lib.rs", "")];
        for (files, changed, expected) in [
            (&[("tests/test_a.py", "")][..], "tests/test_a.py", "python3 -m pytest ./tests/test_a.py --"),
            (&[("tests/test_a.py", "")], "tests/data.json", "python3 -m pytest --"),
            (&[("test_a.py", "import unittest")], "test_a.py", "1.xml\" discover -p test_a.py"),
            (&[("go.mod", "")], "cart/a_test.go", "-count=1 ./cart >"),
            (&crate_files, "core/src/cart.rs", "--manifest-path core/Cargo.toml --lib 2>&1"),
            (&crate_files, "tests/api.rs", "--manifest-path Cargo.toml --test api 2>&1"),
        ] {
            let (_, narrowed) = commands(files, changed);
            assert!(narrowed.contains(expected), "{narrowed}");
        }
    }

    #[test]
    fn a_monorepo_s_tests_run_in_each_package() {
        let package = r#"{"scripts": {"test": "eslint . && jest"}}"#;
        let files = [
            ("package.json", r#"{"scripts": {"test": "turbo test"}}"#),
            ("a/package.json", package),
            ("b/package.json", package),
            ("b/test/fixture/package.json", package),
        ];
        let (visible, narrowed) = commands(&files, "b/sum.test.js");
        assert_eq!((visible.matches("jest").count(), visible.contains("eslint")), (2, false), "{visible}");
        assert!(narrowed.starts_with("(cd ./b && ") && narrowed.contains("jest ./sum.test.js --json"), "{narrowed}");
    }
}
