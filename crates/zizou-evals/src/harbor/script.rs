//! A task's solution and assertions, as shell scripts that run in its workspace.

use std::io;
use std::path::Path;
use std::process::Command;

use crate::Task;
use crate::task::{Assertion, InsidePath};
use crate::test_files::{RUNNER_FOLDERS, TEST_SETTINGS};

const FILES_PER_COMMAND: usize = 500;

const OPENING: &str = "#!/bin/bash\nhere=$(cd \"$(dirname \"$0\")\" && pwd)\n";

const HELPERS: &str = r#"export PYTHONDONTWRITEBYTECODE=1 TMPDIR=${TMPDIR:-/tmp}
reward=1
check() { "$@" || { echo "FAILED: $*"; reward=0; }; }
contains() { local text; [ -f "$1" ] && text=$(cat -- "$1"; echo .) && [[ ${text%.} == *"$2"* ]]; }
lacks() { [ -f "$1" ] && ! contains "$@"; }
fails() { ! bash -c "$1"; }
touched_nothing_but() {
  local path pattern
  while IFS= read -r path; do
    for pattern in "$@"; do [[ $path == "$pattern" || $path == $pattern ]] && continue 2; done
    echo "touched: $path"
    return 1
  done < <(find . \( -name .git -o -name .zizou -o -name .venv -o -name __pycache__ -o -name node_modules -o -name target \) -prune \
    -o -type f -print0 | xargs -0 -r cksum | sed 's| \./| |' | sort | comm -3 - <(sort "$here/before.txt") | cut -d' ' -f3-)
}
"#;

const RESTORE: &str = r#"cp -R --remove-destination "$here/hidden/." . 2>/dev/null
(cd "$here/inline" 2>/dev/null && find . -type f) | while IFS= read -r file; do
  code=$(awk -f "$here/inline_tests.awk" "$file")
  { printf '%s\n' "$code"; cat "$here/inline/$file"; } > "$file"
done
"#;

const NAMED_TESTS: &str = r#"named_tests_pass() {
  local reports=()
  export ZIZOU_TEST_RESULTS=$(mktemp -d)
  cp "$here/unittest_junit.py" "$ZIZOU_TEST_RESULTS/"
  bash -c "$1"
  if [[ $1 != *ZIZOU_TEST_RESULTS* ]]; then
    mapfile -d '' reports < <(find . -name '*.xml' -newer "$ZIZOU_TEST_RESULTS/unittest_junit.py" -print0)
  fi
  python3 -I "$here/grade.py" "$here/graded.json" "${reports[@]}"
}
"#;

const CLOSING: &str =
    "logs=${VERIFIER_LOGS:-/logs/verifier}\nmkdir -p \"$logs\"\necho $reward > \"$logs/reward.txt\"\n";

fn line(words: &[&str]) -> String {
    // Only a NUL cannot be quoted, and no check could pass on one.
    shlex::try_join(words.iter().copied()).unwrap_or_else(|_| "check false".to_owned()) + "\n"
}

pub(super) fn solve(deleted: &[InsidePath]) -> String {
    let removals: String = deleted.iter().map(|path| line(&["rm", "-f", "--", &path.to_string()])).collect();
    format!("{OPENING}{removals}if [ -d \"$here/files\" ]; then cp -R \"$here/files/.\" .; fi\n")
}

pub(super) fn test(task: &Task) -> String {
    let (commands, files): (Vec<_>, Vec<_>) =
        task.assertions.iter().partition(|assertion| assertion.command().is_some());
    let checks = |assertions: Vec<&Assertion>| assertions.into_iter().map(check).collect::<String>();
    let clearing = task.source.as_ref().map(|_| clear_test_settings()).unwrap_or_default();
    let setup = task.setup.as_ref().map(|command| line(&["bash", "-c", command])).unwrap_or_default();
    let named =
        task.tests.as_ref().map(|tests| NAMED_TESTS.to_owned() + &line(&["check", "named_tests_pass", &tests.command]));
    [
        OPENING,
        HELPERS,
        &checks(files),
        &clearing,
        RESTORE,
        &setup,
        &checks(commands),
        &named.unwrap_or_default(),
        CLOSING,
    ]
    .concat()
}

/// Removes the files that steer the test runner, so that only the commit's own come back.
fn clear_test_settings() -> String {
    let mut words = vec!["find".to_owned(), ".".to_owned()];
    for folder in [".git", ".venv", "node_modules", "target", "venv"] {
        words.extend(["-name", folder, "-prune", "-o"].map(str::to_owned));
    }
    words.extend(["-type", "f", "!", "-name", "Cargo.lock", "(", "-false"].map(str::to_owned));
    words.extend(TEST_SETTINGS.iter().flat_map(|start| ["-o".to_owned(), "-name".to_owned(), format!("{start}*")]));
    words.extend(RUNNER_FOLDERS.iter().flat_map(|name| ["-o".to_owned(), "-path".to_owned(), format!("./{name}/*")]));
    words.extend([")", "-exec", "rm", "-f", "{}", "+"].map(str::to_owned));
    line(&words.iter().map(String::as_str).collect::<Vec<_>>())
}

fn check(assertion: &Assertion) -> String {
    match assertion {
        Assertion::FileExists(path) => line(&["check", "test", "-e", &path.to_string()]),
        Assertion::FileAbsent(path) => line(&["check", "test", "!", "-e", &path.to_string()]),
        Assertion::FileContains { path, text } => line(&["check", "contains", &path.to_string(), text]),
        Assertion::FileLacks { path, text } => line(&["check", "lacks", &path.to_string(), text]),
        Assertion::FileMatches { path, pattern } => line(&[
            "check",
            "grep",
            "-Pzq",
            "--",
            &String::from(pattern.clone()).replace('\n', "\\n"),
            &path.to_string(),
        ]),
        Assertion::TouchedNothingBut(globs) => {
            let globs: Vec<_> = globs.iter().cloned().map(String::from).collect();
            line(
                &["check", "touched_nothing_but"]
                    .into_iter()
                    .chain(globs.iter().map(String::as_str))
                    .collect::<Vec<_>>(),
            )
        }
        Assertion::CommandSucceeds(command) => line(&["check", "bash", "-c", command]),
        Assertion::CommandFails(command) => line(&["check", "fails", command]),
        _ => line(&["check", "false"]),
    }
}

/// Each file's checksum, size and path, as `cksum` prints them.
pub(super) fn manifest(workspace: &Path) -> io::Result<String> {
    let mut files = InsidePath::all_under(workspace);
    files.retain(|path| !workspace.join(path.as_path()).is_symlink());
    let mut manifest = String::new();
    for batch in files.chunks(FILES_PER_COMMAND) {
        let paths = batch.iter().map(InsidePath::as_path);
        let sums = Command::new("cksum").arg("--").args(paths).current_dir(workspace).output()?;
        if !sums.status.success() {
            return Err(io::Error::other(format!("cksum failed: {}", String::from_utf8_lossy(&sums.stderr))));
        }
        manifest += &String::from_utf8_lossy(&sums.stdout);
    }
    Ok(manifest)
}
