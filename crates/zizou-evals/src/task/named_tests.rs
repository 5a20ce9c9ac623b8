//! The tests that grade a task, by name.

use serde::{Deserialize, Serialize};

use crate::test_results::{Outcome, TestResults};

const MAX_LISTED: usize = 5;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct NamedTests {
    /// Runs them, and writes their reports. Its exit status does not count.
    pub(crate) command: String,
    /// Those that fail until the task is done.
    pub(crate) mended: Vec<String>,
    /// Those that pass from the start, and must go on passing.
    #[serde(default)]
    pub(crate) kept: Vec<String>,
}

/// The graded tests that did not pass.
pub(crate) struct Shortfall<'r> {
    pub(crate) summary: String,
    /// What the runner said of the first of them that ran.
    pub(crate) message: Option<&'r str>,
}

impl NamedTests {
    pub(crate) fn shortfall<'r>(&self, results: &'r TestResults) -> Option<Shortfall<'r>> {
        let mut lines = Vec::new();
        let mut message = None;
        for (names, kind) in [(&self.mended, "that the change must mend"), (&self.kept, "that passed before")] {
            let failing: Vec<_> = names.iter().filter(|name| !results.has_passed(name)).collect();
            if failing.is_empty() {
                continue;
            }
            lines.push(format!("{} of the {} tests {kind} did not pass:", failing.len(), names.len()));
            for name in failing.iter().take(MAX_LISTED) {
                match results.outcome(name) {
                    Some(Outcome::Failed(said)) => {
                        lines.push(format!("  {name}"));
                        message.get_or_insert(said.as_str());
                    }
                    _ => lines.push(format!("  {name} (it did not run)")),
                }
            }
        }
        (!lines.is_empty()).then(|| Shortfall { summary: lines.join("\n"), message })
    }
}
