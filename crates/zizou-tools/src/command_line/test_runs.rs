//! Which commands of a line run tests.

use std::iter::successors;

use tree_sitter::Node;

use super::script::{is_in, parse};
use super::sketch::word;

/// Programs that only run tests.
const RUNNERS: &str = "ava bats behave ctest gotestsum jasmine jest mocha nose2 nox pest phpunit prove py.test pytest \
    rspec tox unittest vitest";
/// Programs whose first operands may name a task that runs tests.
const TASK_RUNNERS: &str = "bazel bun cabal cargo composer dart deno dotnet dune flutter gmake go gradle gradlew hatch \
    just lein make manage.py meson mix mvn mvnw ng npm playwright pnpm rails rake sbt stack swift task yarn zig";
/// Programs that run the command which follows their own flags and values.
const LAUNCHERS: &str = "bunx env nice npx time timeout uvx xvfb-run";
/// Programs that run the command which follows `run` or `exec`.
const ENVIRONMENTS: &str = "bun bundle conda coverage hatch npm pdm pipenv pixi pnpm poetry uv yarn";
const INTERPRETERS: &str = "bash node perl php python ruby sh tsx";
/// With one of these flags, a test runner runs no tests.
const IDLE_FLAGS: &str = "--co --collect-only --dry-run --help --list --listTests --no-run --version -h";
/// How far into a launcher's arguments its command may start.
const MAX_LAUNCHER_WORDS: usize = 8;

/// Whether a command line runs tests, by one of the usual runners or by a script that is named as a test.
pub fn runs_tests(line: &str) -> bool {
    !test_starts(line).is_empty()
}

/// Where each command that runs tests has its program, in order. One that is put in the background does not count.
pub(crate) fn test_starts(line: &str) -> Vec<usize> {
    let Some(tree) = parse(line).filter(|tree| !tree.root_node().has_error()) else { return Vec::new() };
    let mut starts = Vec::new();
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        if node.kind() == "command" {
            starts.extend(test_start(node, line));
        }
        let children: Vec<_> = node.children(&mut node.walk()).collect();
        let followers = children.iter().skip(1).map(Node::kind).chain([""]);
        pending.extend(children.iter().zip(followers).filter(|(_, next)| *next != "&").map(|(child, _)| *child));
    }
    starts.sort_unstable();
    starts
}

fn test_start(command: Node<'_>, line: &str) -> Option<usize> {
    let name = command.child_by_field_name("name")?.child(0)?;
    let mut parts = vec![name];
    parts.extend(command.children_by_field_name("argument", &mut command.walk()));
    let words: Vec<_> = parts.iter().map(|part| word(*part, line)).collect();
    let words: Vec<_> = words.iter().map(|word| word.text()).collect();
    // Bash takes `time` for a keyword only where it comes first.
    let first = match words[..] {
        ["time", "-p", ..] => 2,
        ["time", ..] => 1,
        _ => 0,
    };
    let first = first + words[first..].iter().take_while(|word| word.contains('=')).count();
    let is_idle = words.iter().any(|word| is_in(IDLE_FLAGS, word));
    let mut commands = successors(Some(&words[first..]), |words| launched_by(words));
    (!is_idle && commands.any(is_test_run)).then(|| parts[first].start_byte())
}

/// The command that this one only starts.
fn launched_by<'w>(words: &'w [&'w str]) -> Option<&'w [&'w str]> {
    let program = name_of(words.first()?);
    let rest = match words[1..] {
        ["run" | "exec", ..] if is_in(ENVIRONMENTS, program) => &words[2..],
        _ if is_in(LAUNCHERS, program) || is_in(INTERPRETERS, program) => &words[1..],
        [runner, ..] if is_in("pnpm yarn", program) && is_in(RUNNERS, runner) => &words[1..],
        _ => return None,
    };
    let is_setting = |word: &str| word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || word.contains('=');
    // A flag's value may be a bare word, as in `uv run --with pytest pytest`, but a script never is one.
    let is_value = |at: usize| at > 0 && is_in("--extra --group --python --with -W -X -n -p", rest[at - 1]);
    let start = (0..rest.len().min(MAX_LAUNCHER_WORDS)).find(|at| !is_setting(rest[*at]) && !is_value(*at))?;
    Some(&rest[start..])
}

fn is_test_run(words: &[&str]) -> bool {
    let Some((path, arguments)) = words.split_first() else { return false };
    let mut operands = arguments.iter().copied().filter(|word| !word.starts_with(['-', '+']));
    match name_of(path) {
        "node" | "tsx" => arguments.contains(&"--test"),
        "cargo" => operands.next().is_some_and(|task| is_in("nextest t test", task)),
        "npm" | "pnpm" | "yarn" | "bun" => operands.find(|word| *word != "run").is_some_and(is_test_task),
        "go" => operands.next() == Some("test"),
        "make" | "gmake" | "mvn" | "mvnw" | "gradle" | "gradlew" => {
            operands.any(|task| is_test_task(task) || is_in("check verify", task))
        }
        program if is_in(TASK_RUNNERS, program) => {
            operands.find(|word| !is_in("build run task", word)).is_some_and(is_test_task)
        }
        program => is_in(RUNNERS, program) || is_test_script(program),
    }
}

/// As in `test`, `test:unit`, `test-all` and `:app:test`.
fn is_test_task(task: &str) -> bool {
    let is_test = |part: Option<&str>| matches!(part, Some("test" | "tests"));
    is_test(task.split([':', '-', '_']).next()) || is_test(task.rsplit(':').next())
}

/// As in `test_cart.py`, `cart.test.js` and `run-tests.sh`.
fn is_test_script(name: &str) -> bool {
    let stem = name.rsplit_once('.').map_or("", |(stem, _)| stem);
    stem.split(['.', '-', '_']).any(|part| is_in("runtests spec test tests", part))
}

/// A program without its folder and its version.
fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_run_is_found_however_it_is_started() {
        for line in [
            "cd api && CI=1 .venv/bin/python3.12 -m pytest -q 2>&1 | tail -20",
            "python3 -W error -m unittest discover -s tests",
            "python3 test_cart.py; echo $?",
            "python manage.py test",
            "timeout 60 uv run --with pytest pytest",
            "coverage run -m pytest",
            "cargo +nightly test --workspace || true",
            "out=$(go test ./...)",
            "npm run test:unit",
            "npx -y vitest run",
            "node --test",
            "node cart.test.js",
            "make -C build check",
            "./gradlew :app:test",
            "bundle exec rspec",
            "zig build test",
            "./run-tests.sh",
        ] {
            assert!(runs_tests(line), "{line}");
        }
    }

    #[test]
    fn talk_of_tests_is_no_test_run() {
        for line in [
            "test -f a && echo pytest",
            "grep -rn 'cargo test' tests",
            "cat test_cart.py",
            "python3 -m pip install pytest",
            "python3 -c 'import pytest'",
            "python3 -m py_compile test_cart.py",
            "npm install jest",
            "pytest --collect-only",
            "cargo test --no-run",
            "cargo check",
            "npm test &",
            "cat > run.sh <<EOF\npytest\nEOF",
            "time",
        ] {
            assert!(!runs_tests(line), "{line}");
        }
    }

    #[test]
    fn a_start_is_past_assignments_and_the_time_keyword() {
        assert_eq!(test_starts("A=1 pytest; time B=2 pytest"), [4, 21]);
    }
}
