//! The stricter checks, which fail a step only when a better model can take it over.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use zizou_journal::ChangeSet;
use zizou_tools::Workspace;
use zizou_tools::file_role::{FileRole, is_code};

use super::test_changes::TestChanges;
use super::{Checks, Fault, MAX_QUOTED_BYTES, Work};
use crate::attempt::Attempt;
use crate::changes::Changes;
use crate::clip;
use crate::outcome::Evidence;
use crate::stop::Stop;

impl Checks<'_> {
    pub(super) async fn strict_fault(
        &self,
        work: &Work<'_>,
        tests: &TestChanges,
        attempt: &Attempt,
    ) -> Result<Option<Fault>, Stop> {
        if let Some(how) = tests.weakening() {
            return Ok(Some(Fault(how)));
        }
        if !work.is_last {
            return Ok(None);
        }
        if let Some(run) = attempt.changes.failed_test_run() {
            let output = clip::middle(&run.output, MAX_QUOTED_BYTES);
            return Ok(Some(Fault(format!("`{}` fails:\n{output}", run.call.subject))));
        }
        if attempt.changes.evidence() != Evidence::TestsPassed {
            let known = self.project_check.test_command().filter(|_| work.changes.files().any(is_code));
            return Ok(known.map(|command| Fault(format!("no test ran after the last change; run `{command}`"))));
        }
        let proves_nothing = tests.adds_to_test_file && self.passes_without_the_code(&work.changes, attempt).await?;
        Ok(proves_nothing.then(|| Fault("the new tests also pass without the change, so they do not test it".into())))
    }

    /// Runs the project's check with the step's tests, and the code as it was before. That is done in place, since
    /// in a copy the tests might import the workspace's code.
    async fn passes_without_the_code(&self, changes: &ChangeSet, attempt: &Attempt) -> Result<bool, Stop> {
        let mut earlier_code = EarlierCode::of(changes, &attempt.workspace);
        if earlier_code.files.is_empty() || !self.project_check.runs_tests() {
            return Ok(false);
        }
        self.services.log.notice("running the check without the change, to see the new tests fail");
        let mut trial = Attempt { changes: Changes::default(), ..attempt.child() };
        let passes = earlier_code.swap_in().is_ok()
            && self
                .project_check
                .try_out(&self.services.dispatcher, self.builder, &mut trial)
                .await
                .is_some_and(|run| run.passed());
        let lost = |error| format!("the step's code was set aside for a run of the check, and is not back: {error}");
        earlier_code.swap_out().map_err(|error| Stop::Limit(lost(error)))?;
        Ok(passes)
    }
}

/// The source files that a step changed, as they were before it. Dropping this brings the step's versions back.
struct EarlierCode {
    workspace: Arc<Workspace>,
    files: Vec<Versions>,
}

struct Versions {
    real: PathBuf,
    /// A new file is emptied rather than removed, so that it keeps its mode.
    before: Vec<u8>,
    after: Vec<u8>,
}

impl EarlierCode {
    fn of(changes: &ChangeSet, workspace: &Arc<Workspace>) -> Self {
        let tracker = workspace.tracker();
        let code = changes.files().filter(|path| FileRole::of(path) == FileRole::Source);
        let files = code.filter_map(|path| {
            let real = workspace.root().join(path);
            let after = tracker.contents_after(changes, path).filter(|after| holds(&real, after))?;
            Some(Versions { real, before: tracker.contents_before(changes, path).unwrap_or_default(), after })
        });
        Self { workspace: Arc::clone(workspace), files: files.collect() }
    }

    fn swap_in(&self) -> io::Result<()> {
        let mut tracker = self.workspace.tracker();
        let written = self.files.iter().try_for_each(|file| tracker.write(&file.real, &file.before));
        tracker.take_changes();
        written
    }

    /// A file that the user has edited meanwhile is left as it is, and named in the error.
    fn swap_out(&mut self) -> io::Result<()> {
        let mut tracker = self.workspace.tracker();
        let mut outcome = Ok(());
        for Versions { real, before, after } in self.files.drain(..).filter(|file| !holds(&file.real, &file.after)) {
            let written = match holds(&real, &before) {
                true => tracker.write(&real, &after),
                false => Err(io::Error::other(format!("{} was edited meanwhile", real.display()))),
            };
            outcome = outcome.and(written);
        }
        tracker.take_changes();
        outcome
    }
}

impl Drop for EarlierCode {
    fn drop(&mut self) {
        let _ = self.swap_out();
    }
}

fn holds(real: &Path, bytes: &[u8]) -> bool {
    !real.is_symlink() && fs::read(real).is_ok_and(|found| found == bytes)
}
