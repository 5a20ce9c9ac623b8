//! The test runners that are known, and how each is asked for a report.

use super::steps::Step;
use crate::test_results::{FOLDER_VARIABLE, Format, UNITTEST_SCRIPT_NAME};

/// After one of these, a runner's name is a package's or a folder's, or its report would be out of reach.
const NOT_LAUNCHERS: [&str; 10] = ["add", "cd", "docker", "echo", "i", "install", "make", "podman", "ssh", "tox"];
/// Flags that would end a run early, never end it, slow it, check types, or hide the tests' names.
const UNWANTED_FLAGS: [&str; 10] =
    ["--bail", "--coverage", "--exitfirst", "--failfast", "-failfast", "--quiet", "-q", "--typecheck", "--watch", "-x"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TestRunner {
    Pytest,
    Unittest,
    Cargo,
    Go,
    Jest,
    Vitest,
    Mocha,
    NodeTest,
}

/// A command that starts a known runner.
#[derive(Clone, Debug)]
pub(super) struct Invocation {
    pub(super) runner: TestRunner,
    /// The words up to the one that names the runner, such as `uv run pytest`.
    launcher: Vec<String>,
    pub(super) arguments: Vec<String>,
}

impl TestRunner {
    /// The runner that `word` names, when it follows `earlier`.
    fn named(earlier: &[String], word: &str) -> Option<Self> {
        let file_name = |word: &str| word.rsplit('/').next().unwrap_or_default().to_owned();
        let follows = |program| earlier.iter().any(|word| file_name(word) == program);
        let previous = earlier.last().map(String::as_str).unwrap_or_default();
        match file_name(word).as_str() {
            "pytest" | "py.test" => Some(Self::Pytest),
            "unittest" if previous == "-m" => Some(Self::Unittest),
            "test" if follows("cargo") && (file_name(previous) == "cargo" || previous.starts_with('+')) => {
                Some(Self::Cargo)
            }
            "test" if file_name(previous) == "go" => Some(Self::Go),
            "jest" | "jest.js" => Some(Self::Jest),
            "vitest" => Some(Self::Vitest),
            "mocha" | "_mocha" => Some(Self::Mocha),
            "--test" if follows("node") || follows("tsx") => Some(Self::NodeTest),
            _ => None,
        }
    }

    /// The program that must be on the `PATH` for it.
    pub(super) fn program(self) -> &'static str {
        match self {
            Self::Pytest | Self::Unittest => "python3",
            Self::Cargo => "cargo",
            Self::Go => "go",
            Self::Jest | Self::Vitest | Self::Mocha | Self::NodeTest => "node",
        }
    }

    fn format(self) -> Format {
        match self {
            Self::Cargo => Format::Cargo,
            Self::Go => Format::Go,
            Self::Jest => Format::Jest,
            Self::Pytest | Self::Unittest | Self::Vitest | Self::Mocha | Self::NodeTest => Format::Junit,
        }
    }
}

impl Invocation {
    pub(super) fn of(step: &Step) -> Option<Self> {
        for (position, word) in step.iter().enumerate() {
            if NOT_LAUNCHERS.contains(&word.as_str()) {
                return None;
            }
            if let Some(runner) = TestRunner::named(&step[..position], word) {
                let (launcher, arguments) = step.split_at(position + 1);
                return Some(Self { runner, launcher: launcher.to_vec(), arguments: arguments.to_vec() });
            }
        }
        None
    }

    pub(super) fn with_arguments(&self, more: impl IntoIterator<Item = String>) -> Self {
        let mut invocation = self.clone();
        invocation.arguments.extend(more);
        invocation
    }

    /// The line as a person would type it.
    pub(super) fn plain(&self) -> String {
        self.launcher.iter().chain(self.wanted_arguments()).map(String::as_str).collect::<Vec<_>>().join(" ")
    }

    fn wanted_arguments(&self) -> impl Iterator<Item = &String> {
        let is_unwanted = |argument: &str| UNWANTED_FLAGS.iter().any(|flag| argument.split('=').next() == Some(flag));
        let mut arguments = self.arguments.iter().peekable();
        std::iter::from_fn(move || {
            while arguments.next_if(|argument| is_unwanted(argument)).is_some() {
                // Left behind, the count in `--bail 1` would be taken for a filter.
                arguments.next_if(|argument| argument.parse::<u32>().is_ok());
            }
            arguments.next()
        })
    }

    /// The line that runs every test, even after a failure, and writes the report with this number.
    pub(super) fn reporting(&self, number: usize) -> String {
        let report = format!("\"${FOLDER_VARIABLE}/{number}{}\"", self.runner.format().suffix());
        let launcher = self.launcher.join(" ");
        let arguments: String = self.wanted_arguments().map(|argument| format!(" {argument}")).collect();
        match self.runner {
            TestRunner::Pytest => {
                format!("{launcher}{arguments} --maxfail=0 --continue-on-collection-errors --junitxml={report}")
            }
            TestRunner::Unittest => {
                let python = launcher.trim_end_matches(" -m unittest");
                format!("{python} \"${FOLDER_VARIABLE}/{UNITTEST_SCRIPT_NAME}\" {report}{arguments}")
            }
            TestRunner::Cargo => {
                let go_on = if arguments.contains("--no-fail-fast") { "" } else { " --no-fail-fast" };
                format!("CARGO_TERM_COLOR=never {launcher}{go_on}{arguments} 2>&1 | tee {report}")
            }
            // Without these, Go would lint the code, and answer a second run from its cache.
            TestRunner::Go => format!("{launcher} -json -vet=off -count=1{arguments} > {report}"),
            TestRunner::Jest => format!("{launcher}{arguments} --json --outputFile={report}"),
            TestRunner::Vitest => {
                format!("{launcher}{arguments} --run --reporter=dot --reporter=junit --outputFile.junit={report}")
            }
            TestRunner::Mocha => format!("{launcher}{arguments} --reporter=xunit --reporter-options output={report}"),
            TestRunner::NodeTest => {
                let arguments = without_node_reporters(&self.arguments);
                format!("{launcher} --test-reporter=junit --test-reporter-destination={report} {arguments}")
            }
        }
    }

    pub(super) fn pipes_its_report(&self) -> bool {
        self.runner == TestRunner::Cargo
    }
}

/// Node wants as many destinations as reporters, so the project's own reporters go.
fn without_node_reporters(arguments: &[String]) -> String {
    let mut kept = Vec::new();
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        if !argument.starts_with("--test-reporter") {
            kept.push(argument.as_str());
        } else if !argument.contains('=') {
            arguments.next();
        }
    }
    kept.join(" ")
}

#[cfg(test)]
mod tests {
    use super::super::steps::split;
    use super::*;

    fn invocation(line: &str) -> Option<Invocation> {
        Invocation::of(&split(line).unwrap()[0])
    }

    #[test]
    fn a_runner_is_known_behind_its_launcher() {
        for (line, runner) in [
            ("uv run pytest -x", Some(TestRunner::Pytest)),
            ("coverage run -m unittest discover", Some(TestRunner::Unittest)),
            ("cargo +nightly test --all-features", Some(TestRunner::Cargo)),
            ("CGO_ENABLED=0 go test ./...", Some(TestRunner::Go)),
            ("node --experimental-vm-modules node_modules/jest/bin/jest.js", Some(TestRunner::Jest)),
            ("nyc --reporter=text mocha", Some(TestRunner::Mocha)),
            ("node --import tsx --test", Some(TestRunner::NodeTest)),
            ("pip install pytest", None),
            ("docker run app pytest", None),
            ("cargo nextest run test", None),
            ("sh tests/test.sh", None),
        ] {
            assert_eq!(invocation(line).map(|invocation| invocation.runner), runner, "{line}");
        }
    }

    #[test]
    fn flags_go_where_the_runner_still_reads_them() {
        let line = invocation("cargo test -q -- --include-ignored").unwrap().reporting(1);
        assert!(line.contains("cargo test --no-fail-fast -- --include-ignored 2>&1"), "{line}");
        for line in ["vitest run --typecheck", "vitest --bail 1 run", "vitest run --bail=1 --coverage"] {
            assert_eq!(invocation(line).unwrap().plain(), "vitest run", "{line}");
        }
        let line = invocation("node --test --test-reporter spec test/").unwrap().reporting(2);
        assert!(line.ends_with("-destination=\"$ZIZOU_TEST_RESULTS/2.xml\" test/"), "{line}");
    }
}
