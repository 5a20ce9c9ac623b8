//! One run of a project's tests, with the outcome of each.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;
use zizou_agent::journal::printable;
use zizou_agent::tools::{Ending, Shell, Surroundings, Trust};

use crate::error::{At, EvalError};
use crate::task::InsidePath;
use crate::test_results::{FOLDER_VARIABLE, Format, TestResults, UNITTEST_SCRIPT, UNITTEST_SCRIPT_NAME};

const QUOTED_OUTPUT_BYTES: usize = 1_200;

pub(crate) struct TestRun {
    pub(crate) ending: Ending,
    pub(crate) output: String,
    pub(crate) results: TestResults,
}

impl TestRun {
    /// Runs `command` in the sandbox, in the folder `root`. Its reports go to a new folder inside `outer_folder`.
    pub(crate) async fn of(
        command: &str,
        root: &Path,
        outer_folder: &Path,
        mut surroundings: Surroundings,
        time_limit: Duration,
    ) -> Result<Self, EvalError> {
        let folder = TempDir::with_prefix_in("results-", outer_folder).at(outer_folder)?;
        fs::write(folder.path().join(UNITTEST_SCRIPT_NAME), UNITTEST_SCRIPT).at(folder.path())?;
        surroundings.variables.insert(FOLDER_VARIABLE.into(), folder.path().into());
        surroundings.writable.push(folder.path().to_owned());

        // Maven, Gradle and others write JUnit's XML into the project without being asked.
        let writes_to_folder = command.contains(FOLDER_VARIABLE);
        let xml_files = || if writes_to_folder { BTreeSet::new() } else { xml_files_under(root) };
        let earlier = xml_files();
        let finished = Shell::new(root, surroundings).run(command, Trust::Unattended, time_limit).await.at(root)?;

        let mut results = TestResults::default();
        for report in fs::read_dir(folder.path()).at(folder.path())?.flatten() {
            results.read(&report.path(), root);
        }
        for (report, _) in xml_files().difference(&earlier) {
            results.read(report, root);
        }
        Ok(Self { ending: finished.ending, output: finished.output, results })
    }

    pub(crate) fn timed_out(&self) -> bool {
        matches!(self.ending, Ending::TimedOut(_))
    }

    /// Whether tests ran, and none failed.
    pub(crate) fn is_green(&self) -> bool {
        self.ending == Ending::Exited(0)
            && self.results.passed().next().is_some()
            && self.results.failed().next().is_none()
    }

    /// The first failure in the runner's words, or else the end of its output.
    pub(crate) fn first_failure(&self) -> String {
        match self.results.failed().find(|(_, message)| !message.trim().is_empty()) {
            Some((name, message)) => format!("{name}\n{}", tail(message)),
            None => format!("{}\n[{}]", tail(&self.output), self.ending).trim_start().to_owned(),
        }
    }
}

/// The end of a command's output, short enough to quote.
pub(crate) fn tail(output: &str) -> String {
    let output = strip_ansi_escapes::strip_str(output.trim().replace('\t', "    "));
    let start = output.ceil_char_boundary(output.len().saturating_sub(QUOTED_OUTPUT_BYTES));
    printable(&output[start..]).to_string()
}

fn xml_files_under(root: &Path) -> BTreeSet<(PathBuf, Option<SystemTime>)> {
    let files = InsidePath::all_under(root);
    let paths =
        files.iter().map(|file| root.join(file.as_path())).filter(|path| Format::of(path) == Some(Format::Junit));
    paths.map(|path| (path.clone(), path.metadata().and_then(|found| found.modified()).ok())).collect()
}
