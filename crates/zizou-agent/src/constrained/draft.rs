//! Asking for a file's text, in a short request of its own.

use std::ops::Range;
use std::path::Path;

use zizou_ledger::Stage;
use zizou_providers::{Message, Tier, Window, estimate_tokens};
use zizou_tools::syntax_error;

use super::Bearings;
use super::block::{FENCE, fenced, language, unfenced};
use super::excerpt::{self, SHORT_FILE_BYTES};
use super::merge::{dedent, merge};
use crate::clip;
use crate::dispatch::Watch;
use crate::harness::Harness;
use crate::models::Voice;
use crate::outcome::Stop;
use crate::stages::Task;

const ROLE: &str =
    "You are an expert programmer. Make exactly the change that is asked for, and keep everything else as it is.";
/// One attempt each. A repeat at the same low temperature would give the same text.
const TEMPERATURES: [f64; 3] = [0.0, 0.5, 0.8];
const GROWTH_TOKENS: u64 = 500;
const MAX_REFERENCE_BYTES: usize = 1_500;

/// One file to write.
pub(super) struct Draft<'a> {
    pub(super) path: &'a Path,
    pub(super) task: &'a Task,
    pub(super) bearings: &'a Bearings,
    pub(super) complaint: Option<&'a str>,
    pub(super) watch: &'a Watch,
}

/// The whole new text of the file, or `None` if no attempt gave a sound change.
pub(super) async fn draft(harness: &Harness, job: &Draft<'_>) -> Result<Option<String>, Stop> {
    let (workspace, wording) = (&harness.dispatcher.workspace, &job.bearings.wording);
    let old = workspace.peek(job.path).unwrap_or_default();
    workspace.note_shown(job.path, &old);
    let lines: Vec<_> = old.split_inclusive('\n').collect();
    let shown = part_to_show(job, &old, lines.len());
    let excerpt = dedent(&lines[shown.clone()].concat());

    let question = question(harness, job, &excerpt, shown.len() == lines.len());
    for temperature in TEMPERATURES {
        let Some(written) = sample(harness, job.path, &question, &excerpt, temperature).await? else { continue };
        let new = merge(job.path, &old, shown.clone(), &written, wording);
        let broke = syntax_error(job.path, new.as_bytes()).is_some()
            && (old.is_empty() || syntax_error(job.path, old.as_bytes()).is_none());
        if new != old && !broke {
            return Ok(Some(new));
        }
    }
    Ok(None)
}

fn part_to_show(job: &Draft<'_>, old: &str, total: usize) -> Range<usize> {
    let best = (old.len() > SHORT_FILE_BYTES).then(|| excerpt::likeliest(job.path, old, &job.bearings.wording));
    best.and_then(|passages| passages.into_iter().next()).map_or(0..total, |passage| passage.lines)
}

fn question(harness: &Harness, job: &Draft<'_>, excerpt: &str, is_whole: bool) -> String {
    let (name, Bearings { wording, focus, .. }) = (job.path.display(), job.bearings);
    let mut others: Vec<_> =
        focus.background.iter().map(|path| path.as_path()).chain(job.watch.changes.files()).collect();
    others.extend(focus.files.iter().map(|path| path.as_path()).filter(|_| excerpt.is_empty()));
    others.retain(|path| *path != job.path);
    others.dedup();
    let others: Vec<_> = others.into_iter().map(Path::to_owned).collect();
    let reference = excerpt::show(&harness.dispatcher.workspace, &others, wording, MAX_REFERENCE_BYTES);

    let goal = if job.task.step.is_some() {
        format!("{}\nThis step: {}", job.task.request, wording.text)
    } else {
        wording.text.clone()
    };
    let complaint = job
        .complaint
        .map(|complaint| format!("\nThe last attempt failed: {}", clip::middle(complaint, MAX_REFERENCE_BYTES)));
    let task = format!("Task: {}{}", clip::middle(&goal, harness.models.bytes_in(4)), complaint.unwrap_or_default());
    let block = fenced(job.path, excerpt);
    match (excerpt.is_empty(), is_whole) {
        (true, _) => format!("{reference}{task}\n\nWrite the complete contents of {name}."),
        (_, true) => format!("{reference}Here is {name}:\n{block}\n\n{task}\n\nWrite the complete updated {name}."),
        _ => format!(
            "{reference}Here is a part of {name}:\n{block}\n\n{task}\n\nWrite the updated version of this part only."
        ),
    }
}

/// One attempt. `None` if it was cut off.
async fn sample(
    harness: &Harness,
    path: &Path,
    question: &str,
    excerpt: &str,
    temperature: f64,
) -> Result<Option<String>, Stop> {
    let (system, messages) = (harness.briefing.system_prompt(ROLE), [Message::user(question)]);
    let (opening, closing) = (format!("{FENCE}{}\n", language(path)), format!("\n{FENCE}"));
    let may_hold_fences = language(path) == "markdown" || excerpt.contains(FENCE);
    // Hosted servers do not continue a message.
    let opens = harness.models.info().tier == Tier::Local;

    let mut request = harness.models.request(Stage::Build, &system, &messages);
    request.temperature = temperature;
    request.prefill = opens.then_some(&opening);
    request.stop = (opens && !may_hold_fences).then_some(&closing);
    request.window = Window::Fixed(match estimate_tokens(excerpt) {
        0 => request.window.tokens(),
        tokens => 2 * tokens + GROWTH_TOKENS,
    });
    let reply = harness.models.ask(request, Voice::Drafting { path: &path.to_string_lossy() }).await?;
    Ok((!reply.truncated).then(|| unfenced(&reply.message.text, opens, may_hold_fences)))
}
