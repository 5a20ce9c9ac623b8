//! Which of a repository's files are tests.

use std::path::Path;

const TEST_FOLDERS: &[&str] =
    &["test", "tests", "testing", "spec", "specs", "__tests__", "__snapshots__", "testdata", "snapshots"];
/// Code in these is no part of the product, so no task asks for it.
const SIDE_FOLDERS: &[&str] = &["benches", "benchmarks", "examples"];
const SOURCE_EXTENSIONS: &[&str] = &[
    "bash", "c", "cc", "cjs", "cpp", "cs", "cts", "dart", "ex", "exs", "go", "h", "hpp", "hs", "java", "js", "jsx",
    "kt", "lua", "mjs", "mts", "php", "py", "rb", "rs", "scala", "sh", "swift", "ts", "tsx", "zig",
];
/// The starts of the names of files that decide which tests run, and how.
pub const TEST_SETTINGS: &[&str] = &[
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
pub const RUNNER_FOLDERS: &[&str] = &["pytest", "unittest", ".cargo"];

/// What a file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileRole {
    /// The product's code.
    Source,
    /// A test, or its data.
    Test,
    /// It decides which tests run, and how.
    TestSettings,
    /// Anything else, such as a document.
    Other,
}

impl FileRole {
    /// Goes by the path alone, which is from the repository's root.
    pub fn of(path: &Path) -> Self {
        let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
        let Some((name, folders)) = parts.split_last() else { return Self::Other };
        let shadows_runner = folders.first().is_some_and(|folder| RUNNER_FOLDERS.contains(&folder.as_ref()));
        let is_beside_product =
            name.contains(".bench.") || folders.first().is_some_and(|folder| SIDE_FOLDERS.contains(&folder.as_ref()));
        if shadows_runner || TEST_SETTINGS.iter().any(|start| name.starts_with(start)) {
            Self::TestSettings
        } else if (is_code(path) && is_named_as_test(name))
            || folders.iter().any(|folder| TEST_FOLDERS.contains(&folder.as_ref()))
        {
            Self::Test
        } else if is_code(path) && !is_beside_product {
            Self::Source
        } else {
            Self::Other
        }
    }

    /// Whether grading puts the file back as the task has it.
    pub fn is_restored(self) -> bool {
        matches!(self, Self::Test | Self::TestSettings)
    }
}

/// Whether its extension is that of a programming language.
pub fn is_code(path: &Path) -> bool {
    path.extension().is_some_and(|extension| SOURCE_EXTENSIONS.iter().any(|known| extension == *known))
}

/// By each language's own custom: `test_command.rs` and `spec.go` are source.
pub fn is_named_as_test(name: &str) -> bool {
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let words: Vec<_> = stem.split(['.', '_', '-']).collect();
    match (extension, &words[..]) {
        ("go", _) => stem.ends_with("_test"),
        (_, [.., "test" | "tests"] | [_, .., "spec"]) => true,
        ("rs", _) => false,
        _ => words[0] == "test",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_told_apart_by_their_names() {
        for (path, role) in [
            ("src/contest.py", FileRole::Source),
            ("src/test_command.rs", FileRole::Source),
            ("src/spec.ts", FileRole::Source),
            ("test_cart.py", FileRole::Test),
            ("pkg/sum_test.go", FileRole::Test),
            ("web/cart.spec.ts", FileRole::Test),
            ("tests/data/input.json", FileRole::Test),
            ("sub/conftest.py", FileRole::TestSettings),
            ("src/parse.bench.ts", FileRole::Other),
            ("docs/test.md", FileRole::Other),
        ] {
            assert_eq!(FileRole::of(path.as_ref()), role, "{path}");
        }
    }
}
