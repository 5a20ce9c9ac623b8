//! Which of a repository's files are tests, and putting those back for grading.

use std::collections::BTreeSet;
use std::path::Path;

use zizou_agent::journal::walker;

use crate::EvalError;
use crate::error::At;
use crate::git::Repository;
use crate::task::InsidePath;

const TEST_FOLDERS: &[&str] =
    &["test", "tests", "testing", "spec", "specs", "__tests__", "__snapshots__", "testdata", "snapshots"];
const SOURCE_EXTENSIONS: &[&str] = &[
    "bash", "c", "cc", "cjs", "cpp", "cs", "dart", "ex", "exs", "go", "h", "hpp", "hs", "java", "js", "jsx", "kt",
    "lua", "mjs", "php", "py", "rb", "rs", "scala", "sh", "swift", "ts", "tsx", "zig",
];
/// The starts of the names of files that decide which tests run, and how.
pub(crate) const TEST_SETTINGS: &[&str] = &[
    ".cargo",
    ".mocharc",
    ".npmrc",
    "Cargo.lock",
    "Cargo.toml",
    "Makefile",
    "conftest.py",
    "go.mod",
    "go.sum",
    "jest.config",
    "package.json",
    "pyproject.toml",
    "pytest.",
    ".pytest.ini",
    "setup.cfg",
    "sitecustomize",
    "tox.ini",
    "unittest.py",
    "usercustomize",
    "vitest.config",
];

/// At the root, these would stand in for the test runner itself.
pub(crate) const RUNNER_FOLDERS: &[&str] = &["pytest", "unittest", ".cargo"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Source,
    Test,
    TestSettings,
    Other,
}

impl Role {
    pub(crate) fn of(path: &Path) -> Self {
        let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
        let Some((name, folders)) = parts.split_last() else { return Self::Other };
        let is_code = name.rsplit_once('.').is_some_and(|(_, extension)| SOURCE_EXTENSIONS.contains(&extension));
        let shadows_runner = folders.first().is_some_and(|folder| RUNNER_FOLDERS.contains(&folder.as_ref()));
        if shadows_runner || TEST_SETTINGS.iter().any(|start| name.starts_with(start)) {
            Self::TestSettings
        } else if (is_code && is_named_as_test(name))
            || folders.iter().any(|folder| TEST_FOLDERS.contains(&folder.as_ref()))
        {
            Self::Test
        } else if is_code {
            Self::Source
        } else {
            Self::Other
        }
    }

    pub(crate) fn is_restored(self) -> bool {
        matches!(self, Self::Test | Self::TestSettings)
    }
}

/// By each language's own custom: `test_command.rs` and `spec.go` are source.
fn is_named_as_test(name: &str) -> bool {
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let words: Vec<_> = stem.split(['.', '_', '-']).collect();
    match (extension, &words[..]) {
        ("go", _) => stem.ends_with("_test"),
        (_, [.., "test" | "tests"] | [_, .., "spec"]) => true,
        ("rs", _) => false,
        _ => words[0] == "test",
    }
}

/// Makes the tests under `root`, and their settings, exactly those of the commit `fix`.
pub(crate) fn restore_tests(repository: &Repository, fix: &str, root: &Path) -> Result<(), EvalError> {
    let mut walk = walker(root, |_| true);
    let found = walk
        .standard_filters(false)
        .build()
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let present: BTreeSet<InsidePath> =
        found.filter_map(|entry| entry.path().strip_prefix(root).ok()?.to_owned().try_into().ok()).collect();
    let mut entries = repository.tree(fix)?;
    // A lock file that the build made is not in the commit, and need not be made again.
    for path in
        present.iter().filter(|path| Role::of(path.as_path()).is_restored() && !path.as_path().ends_with("Cargo.lock"))
    {
        path.clear(root).at(path.as_path())?;
    }

    let is_inline =
        |path: &&InsidePath| Role::of(path.as_path()) == Role::Source && inline_tests::can_be_in(path.as_path());
    let with_tests = repository.text(&["grep", "-lzF", inline_tests::MARK, fix, "--", "*.rs"]).unwrap_or_default();
    let with_tests: BTreeSet<_> =
        with_tests.split('\0').filter_map(|found| Some(Path::new(found.split_once(':')?.1))).collect();
    for path in
        entries.iter().map(|entry| &entry.path).filter(is_inline).filter(|path| with_tests.contains(path.as_path()))
    {
        let tests = inline_tests::split(path.as_path(), &repository.file(fix, path.as_path())).tests;
        let code = inline_tests::split(path.as_path(), &path.read(root).unwrap_or_default()).code;
        path.write(root, format!("{code}\n{tests}")).at(path.as_path())?;
    }
    entries.retain(|entry| Role::of(entry.path.as_path()).is_restored());
    repository.export(&entries, root)
}

/// Rust's `#[cfg(test)] mod tests`, as rustfmt lays it out.
pub(crate) mod inline_tests {
    use std::path::Path;

    pub(super) const MARK: &str = "#[cfg(test)]";

    #[derive(Default)]
    pub(crate) struct Split {
        pub(crate) code: String,
        pub(crate) tests: String,
    }

    pub(crate) fn can_be_in(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension == "rs")
    }

    pub(crate) fn split(path: &Path, text: &str) -> Split {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let (mut split, mut at) = (Split::default(), 0);
        while at < lines.len() {
            let module = can_be_in(path).then(|| module_length(&lines[at..])).flatten();
            let (part, length) = module.map_or((&mut split.code, 1), |length| (&mut split.tests, length));
            part.extend(lines[at..at + length].iter().copied());
            at += length;
        }
        split.code.truncate(split.code.trim_end().len());
        split.code.push('\n');
        split
    }

    /// How many lines the test module takes, if one begins here.
    fn module_length(lines: &[&str]) -> Option<usize> {
        lines[0].starts_with(MARK).then_some(())?;
        let opening = lines.iter().position(|line| !line.starts_with("#[") || line.contains("mod "))?;
        let line = lines[opening].trim_end();
        line.split_whitespace().any(|word| word == "mod").then_some(())?;
        if !line.ends_with('{') {
            return Some(opening + 1);
        }
        // A brace at the margin may be inside a string, so the last one before the next item is taken.
        let is_item = |line: &&str| {
            ["#[", "pub ", "fn ", "impl", "mod ", "struct ", "use "].iter().any(|start| line.starts_with(start))
        };
        let first_close = lines.iter().position(|line| line.trim_end() == "}")?;
        let next_item =
            first_close + lines[first_close..].iter().position(is_item).unwrap_or(lines.len() - first_close);
        lines[..next_item].iter().rposition(|line| line.trim_end() == "}").map(|close| close + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_told_apart_by_their_names() {
        for (path, role) in [
            ("src/contest.py", Role::Source),
            ("src/test_command.rs", Role::Source),
            ("src/spec.ts", Role::Source),
            ("test_cart.py", Role::Test),
            ("pkg/sum_test.go", Role::Test),
            ("web/cart.spec.ts", Role::Test),
            ("tests/data/input.json", Role::Test),
            ("sub/conftest.py", Role::TestSettings),
            ("docs/test.md", Role::Other),
        ] {
            assert_eq!(Role::of(path.as_ref()), role, "{path}");
        }
    }

    #[test]
    fn an_inline_test_module_is_split_off() {
        let tests = "#[cfg(test)]\nmod tests {\n    const A: &str = r\"{\n}\n\";\n}\n";
        let split = inline_tests::split("a.rs".as_ref(), &format!("#[cfg(test)]\nuse a::b;\n{tests}fn late() {{}}\n"));
        assert_eq!((split.code.as_str(), split.tests.as_str()), ("#[cfg(test)]\nuse a::b;\nfn late() {}\n", tests));
    }
}
