//! Which tests passed, from what their runners wrote.
//!
//! A test command finds a folder in `$ZIZOU_TEST_RESULTS`, and writes its reports there. The end of a report's name
//! says what format it is in.

mod cargo;
mod go;
mod jest;
mod junit;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

pub(crate) const FOLDER_VARIABLE: &str = "ZIZOU_TEST_RESULTS";
/// unittest writes no report of its own, so this script is put in the folder to run it.
pub(crate) const UNITTEST_SCRIPT_NAME: &str = "unittest_junit.py";
pub(crate) const UNITTEST_SCRIPT: &str = include_str!("unittest_junit.py");
const MAX_REPORT_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Junit,
    Jest,
    Go,
    Cargo,
}

impl Format {
    const ALL: [Self; 4] = [Self::Junit, Self::Jest, Self::Go, Self::Cargo];

    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::Junit => ".xml",
            Self::Jest => ".jest.json",
            Self::Go => ".go.jsonl",
            Self::Cargo => ".cargo.txt",
        }
    }

    pub(crate) fn of(report: &Path) -> Option<Self> {
        let name = report.file_name()?.to_str()?;
        Self::ALL.into_iter().find(|format| name.ends_with(format.suffix()))
    }

    fn parse(self, report: &str) -> Vec<(String, Outcome)> {
        match self {
            Self::Junit => junit::parse(report),
            Self::Jest => jest::parse(report),
            Self::Go => go::parse(report),
            Self::Cargo => cargo::parse(report),
        }
    }
}

/// Of two tests with one name, the greater outcome counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    Skipped,
    Passed,
    /// With what the runner said of it.
    Failed(String),
}

/// The outcome of each test, by its name.
#[derive(Clone, Debug, Default)]
pub(crate) struct TestResults(BTreeMap<String, Outcome>);

impl TestResults {
    /// Adds what a report says. One that cannot be read adds nothing, and so passes no test.
    pub(crate) fn read(&mut self, report: &Path, workspace: &Path) {
        let is_readable = report.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_REPORT_BYTES);
        let Some(format) = Format::of(report).filter(|_| is_readable) else { return };
        let bytes = fs::read(report).unwrap_or_default();
        // Each run has a folder of its own, which must not be part of a name.
        let prefix = format!("{}/", workspace.display());
        for (name, outcome) in format.parse(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}')) {
            self.add(name.replace(&prefix, ""), outcome);
        }
    }

    pub(crate) fn add(&mut self, name: String, outcome: Outcome) {
        let known = self.0.entry(name).or_insert(Outcome::Skipped);
        if outcome > *known {
            *known = outcome;
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn outcome(&self, name: &str) -> Option<&Outcome> {
        self.0.get(name)
    }

    pub(crate) fn has_passed(&self, name: &str) -> bool {
        self.outcome(name) == Some(&Outcome::Passed)
    }

    pub(crate) fn passed(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, outcome)| **outcome == Outcome::Passed).map(|(name, _)| name.as_str())
    }

    /// Each failed test's name, and what the runner said of it.
    pub(crate) fn failed(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|(name, outcome)| match outcome {
            Outcome::Failed(message) => Some((name.as_str(), message.as_str())),
            _ => None,
        })
    }
}

/// A test's name, from its file or suites down to itself.
fn full_name<'p>(parts: impl IntoIterator<Item = &'p str>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" > ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_sample(name: &str) -> TestResults {
        let mut results = TestResults::default();
        results.read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/evals/reports").join(name), "/app".as_ref());
        results
    }

    /// Each sample is what its runner wrote for a test that passes, one that fails and one that is skipped.
    #[test]
    fn every_runner_s_report_gives_the_same_outcomes() {
        for (sample, passes, fails) in [
            ("pytest.xml", "test_cart > test_adds", "test_cart > test_rounds"),
            ("vitest.xml", "cart.test.mjs > cart > adds", "cart.test.mjs > cart > rounds"),
            ("mocha.xml", "cart > adds", "cart > rounds"),
            ("node.xml", "cart > adds", "cart > rounds"),
            ("1.jest.json", "cart.test.js > cart > adds", "cart.test.js > cart > rounds"),
            ("1.go.jsonl", "cart > TestAdds", "cart > TestRounds"),
            ("1.cargo.txt", "cart src/lib.rs > tests::adds", "cart src/lib.rs > tests::rounds"),
        ] {
            let results = read_sample(sample);
            assert_eq!(results.passed().collect::<Vec<_>>(), [passes], "{sample}");
            let failed: Vec<_> = results.failed().collect();
            assert!(matches!(failed[..], [(name, said)] if name == fails && said.contains("a cent")), "{failed:?}");
        }
    }

    #[test]
    fn a_name_passes_only_if_no_test_of_that_name_fails() {
        let mut results = TestResults::default();
        for outcome in [Outcome::Passed, Outcome::Failed(String::new()), Outcome::Passed] {
            results.add("twice".to_owned(), outcome);
        }
        assert!(!results.has_passed("twice"));
    }

    #[test]
    fn a_report_that_is_cut_anywhere_passes_no_further_test() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/evals/reports");
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let format = Format::of(&path).unwrap();
            let text = fs::read_to_string(&path).unwrap();
            for (end, _) in text.char_indices() {
                let passed = format.parse(&text[..end]).into_iter().filter(|(_, outcome)| *outcome == Outcome::Passed);
                assert!(passed.count() <= 1, "{} at {end}", path.display());
            }
        }
    }
}
