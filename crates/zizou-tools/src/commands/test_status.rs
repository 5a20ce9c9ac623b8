//! How the tests inside a line ended. The line's own status may be that of a `tail` or an `echo`.

use std::io::{self, Read};

use tempfile::NamedTempFile;

use crate::command_line::test_starts;
use crate::{Confinement, Ending, Shell};

const FUNCTION: &str = "zizou_test";
const MAX_BYTES: u64 = 64 << 10;
/// These exit codes say nothing of the tests: the runner was not found, or `head` closed its pipe.
const NO_RESULT: [i32; 2] = [127, 141];

pub(super) struct TestStatus {
    /// The same line, with each test run called through a function that notes its status and passes it on.
    pub(super) line: String,
    notes: NamedTempFile,
}

impl TestStatus {
    /// `None` if the line runs no tests, or could not write the notes.
    pub(super) fn watch(command: &str, confinement: Confinement, shell: &Shell) -> Option<Self> {
        let starts = test_starts(command);
        if starts.is_empty() || confinement == Confinement::ReadOnly {
            return None;
        }
        let notes = shell.temporary_file().ok()?;
        let path = shlex::try_quote(notes.path().to_str()?).ok()?;
        // The function is defined on the command's first line, so that bash's messages keep their line numbers.
        let mut line =
            format!(r#"{FUNCTION}() {{ local _s=0; "$@" || _s=$?; echo $_s 2>/dev/null >>{path}; return $_s; }}; "#);
        let mut copied = 0;
        for start in starts {
            line.extend([&command[copied..start], FUNCTION, " "]);
            copied = start;
        }
        line += &command[copied..];
        Some(Self { line, notes })
    }

    /// The first failure, if there was one. `None` if no run came to a result, or one of them may not have.
    pub(super) fn ending(self, of_line: Ending) -> Option<Ending> {
        let notes = io::read_to_string(self.notes.take(MAX_BYTES)).ok()?;
        let statuses: Vec<i32> = notes.lines().filter_map(|status| status.parse().ok()).collect();
        match statuses.iter().find(|status| **status != 0 && !NO_RESULT.contains(status)) {
            Some(failure) => Some(Ending::Exited(*failure)),
            None if matches!(of_line, Ending::TimedOut(_)) => Some(of_line),
            None => (!statuses.is_empty() && statuses.iter().all(|status| *status == 0)).then_some(Ending::Exited(0)),
        }
    }
}
