//! Where the model is. It goes in a message, so that the system prompt stays the same for the cache.

use std::env::consts::{ARCH, OS};
use std::time::Duration;

use jiff::ZonedDateTime;
use zizou_tools::sandbox_is_available;

use crate::attempt::Attempt;
use crate::clip;
use crate::log::Shown;

const STATUS: &str = "git status --short --ignore-submodules";
/// In a huge repository, the first request goes without the status.
const STATUS_PATIENCE: Duration = Duration::from_millis(500);
const MAX_STATUS_BYTES: usize = 600;

/// What the thread should be told of its place, unless it has been told today.
pub(super) fn describe(attempt: &Attempt) -> impl Future<Output = Option<(Shown, String)>> + use<> {
    let today = ZonedDateTime::now().date();
    let is_due = !attempt.thread.has_shown(&Shown::Place(today));
    let head = attempt.workspace.git_head();
    let context = attempt.context();
    async move {
        if !is_due {
            return None;
        }
        let mut text = format!("Date: {today}\nSystem: {OS} {ARCH}, bash\nFolder: {}\n", context.root().display());
        if let Some(head) = head {
            text += &format!("Branch: {}\n", clip::title(&head));
            // A repository can name programs for git to run, so git runs unasked only where it is confined.
            if sandbox_is_available()
                && let Ok(status) = context.run_command(STATUS, STATUS_PATIENCE).await
                && status.succeeded()
            {
                text += &status_lines(&status.output);
            }
        }
        Some((Shown::Place(today), format!("<environment>\n{text}</environment>")))
    }
}

fn status_lines(status: &str) -> String {
    let shown = clip::head(status, MAX_STATUS_BYTES);
    match status.lines().count() - shown.lines().count() {
        0 if shown.trim().is_empty() => "Status: clean\n".to_owned(),
        0 => format!("Status:\n{}\n", shown.trim_end()),
        more => format!("Status:\n{}\n(and {more} more)\n", shown.trim_end()),
    }
}
