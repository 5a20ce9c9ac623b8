//! Running a program to its end.

use std::process::{Command, Stdio};

use serde_json::Value;

/// How a program ended, and what it printed.
#[derive(Debug)]
pub struct Ran {
    /// Its exit code.
    pub code: i32,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Ran {
    /// Runs the command with no input.
    pub fn of(command: &mut Command) -> Self {
        let output = command.stdin(Stdio::null()).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }

    /// The last JSON value of its output.
    pub fn json(&self) -> Value {
        let values = serde_json::Deserializer::from_str(&self.stdout).into_iter();
        values.map(Result::unwrap).last().expect(&self.stderr)
    }
}
