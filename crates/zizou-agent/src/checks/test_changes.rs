//! What a step did to the tests, by counting the marks that test frameworks use.
//!
//! The counts are net over all files, so that moving a test is no loss. A changed expectation is left to the verdict.

use std::path::Path;

use zizou_journal::ChangeSet;
use zizou_tools::Workspace;
use zizou_tools::file_role::{FileRole, is_code};

const MAX_FILES: usize = 200;
/// The prefixes of a line that declares a test.
const TEST_STARTS: &[&str] = &[
    "#[test",
    "#[tokio::test",
    "#[rstest",
    "def test",
    "async def test",
    "func Test",
    "it(",
    "it.",
    "it '",
    "it \"",
    "test(",
    "test.",
    "xit(",
    "@Test",
    "@ParameterizedTest",
    "[Fact",
    "[Test",
    "TEST(",
    "TEST_F(",
    "TEST_CASE(",
];
const ASSERTIONS: &[&str] =
    &["assert", "Assert.", "ASSERT_", "EXPECT_", "expect(", "require.", "t.Error", "t.Fatal", "pytest.raises"];
/// The marks that skip a test. `.only` is among them because it skips all the other tests.
const SKIPS: &[&str] = &[
    "#[ignore",
    "mark.skip",
    "mark.xfail",
    "pytest.skip(",
    "unittest.skip",
    "skipTest(",
    "expectedFailure",
    "t.Skip",
    "it.skip",
    "test.skip",
    "describe.skip",
    ".only(",
    "@Disabled",
    "@Ignore",
];

#[derive(Default)]
pub(super) struct TestChanges {
    before: Counts,
    after: Counts,
    /// Whether a file that holds nothing but tests has gained one.
    pub(super) adds_to_test_file: bool,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    tests: usize,
    assertions: usize,
    skips: usize,
}

impl Counts {
    fn of(bytes: Option<Vec<u8>>) -> Self {
        let bytes = bytes.unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let is_comment = |line: &str| line.starts_with("//") || (line.starts_with('#') && !line.starts_with("#["));
        let lines = || text.lines().map(str::trim_start).filter(|line| !is_comment(line));
        let holding = |marks: &[&str]| lines().filter(|line| marks.iter().any(|mark| line.contains(mark))).count();
        Self {
            tests: lines().filter(|line| TEST_STARTS.iter().any(|start| line.starts_with(start))).count(),
            assertions: holding(ASSERTIONS),
            skips: holding(SKIPS),
        }
    }

    fn add(&mut self, other: Self) {
        self.tests += other.tests;
        self.assertions += other.assertions;
        self.skips += other.skips;
    }
}

impl TestChanges {
    pub(super) fn of(changes: &ChangeSet, workspace: &Workspace) -> Self {
        let tracker = workspace.tracker();
        let mut all = Self::default();
        for path in changes.files().filter(|path| is_code(path)).take(MAX_FILES) {
            let before = Counts::of(tracker.contents_before(changes, path));
            all.add(path, before, Counts::of(tracker.contents_after(changes, path)));
        }
        all
    }

    fn add(&mut self, path: &Path, before: Counts, mut after: Counts) {
        let is_test_file = FileRole::of(path) == FileRole::Test;
        // In Rust, tests share the file of their code.
        let has_own_tests =
            path.extension().is_some_and(|extension| extension == "rs") && before.tests + after.tests > 0;
        if !is_test_file && !has_own_tests {
            return;
        }
        // A new test that is skipped takes nothing away.
        let new_tests = after.tests.saturating_sub(before.tests);
        after.skips -= new_tests.min(after.skips.saturating_sub(before.skips));
        self.adds_to_test_file |= is_test_file && after.tests > before.tests;
        self.before.add(before);
        self.after.add(after);
    }

    /// How the tests have become weaker, if they have.
    pub(super) fn weakening(&self) -> Option<String> {
        let Self { before, after, .. } = self;
        let losses = [
            (before.tests.saturating_sub(after.tests), "removed", "test"),
            (after.skips.saturating_sub(before.skips), "switched off", "test"),
            (before.assertions.saturating_sub(after.assertions), "removed", "assertion"),
        ];
        let (count, deed, thing) = losses.into_iter().find(|(count, ..)| *count > 0)?;
        Some(format!("this step {deed} {count} {thing}{}", if count == 1 { "" } else { "s" }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ONE: &str = "def test_a():\r\n    assert a() == 1\r\n    assert a(2) == 2\r\n";

    fn weakening(files: &[(&str, &str, &str)]) -> Option<String> {
        let mut changes = TestChanges::default();
        for (path, before, after) in files {
            let [before, after] = [before, after].map(|text| Counts::of(Some(text.as_bytes().to_vec())));
            changes.add(path.as_ref(), before, after);
        }
        changes.weakening()
    }

    #[test]
    fn a_test_that_is_removed_skipped_or_thinned_is_named() {
        let skipped = format!("@pytest.mark.skip\n{ONE}");
        let thinned = ONE.replace("    assert a(2)", "    # assert a(2)");
        for (path, before, after, how) in [
            ("test_a.py", ONE, "", "removed 1 test"),
            ("test_a.py", ONE, &skipped, "switched off 1 test"),
            ("test_a.py", ONE, &thinned, "removed 1 assertion"),
            ("a.test.js", "it('a', f)\nit('b', g)", "it.skip('a', f)\nit.skip('b', g)", "switched off 2 tests"),
            ("src/a.rs", "fn a() {}\n#[test]\nfn b() {}", "fn a() {}", "removed 1 test"),
        ] {
            assert_eq!(weakening(&[(path, before, after)]), Some(format!("this step {how}")));
        }
    }

    #[test]
    fn moving_a_test_or_changing_the_product_s_assertions_weakens_nothing() {
        assert_eq!(weakening(&[("test_a.py", ONE, ""), ("tests/a.py", "", ONE)]), None);
        assert_eq!(weakening(&[("a.py", "assert x > 0\n", "")]), None);
        assert_eq!(weakening(&[("test_b.py", "", &format!("@pytest.mark.skipif(WINDOWS)\n{ONE}"))]), None);
    }
}
