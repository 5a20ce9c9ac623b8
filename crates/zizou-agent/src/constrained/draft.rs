//! Asking for a file's text, in a short request of its own.

use std::path::{Path, PathBuf};

use zizou_journal::ChangeSet;
use zizou_ledger::Stage;
use zizou_providers::{Message, Tier, Window, estimate_tokens};

use super::block::{FENCE, fenced, unfenced};
use super::language::Language;
use super::merge::merge;
use super::outline::symbols;
use super::part::{self, Part};
use super::shortfall::shortfall;
use super::{Bearings, linking, review, slip};
use crate::clip;
use crate::dispatch::Watch;
use crate::harness::Harness;
use crate::models::Voice;
use crate::outcome::Stop;
use crate::stages::Task;

pub(super) const ROLE: &str =
    "You are an expert programmer. Make exactly the change that is asked for, and keep everything else as it is.";
/// One attempt each. A repeat at the same low temperature would give the same text.
const TEMPERATURES: [f64; 3] = [0.0, 0.5, 0.8];
const GROWTH_TOKENS: u64 = 400;
const MAX_REFERENCE_BYTES: usize = 1_200;
const MAX_COMPLAINT_BYTES: usize = 600;

/// One file to write.
pub(super) struct Draft<'a> {
    pub(super) path: &'a Path,
    pub(super) task: &'a Task,
    pub(super) bearings: &'a Bearings,
    /// What is known to be wrong: a test's output, or why verification failed.
    pub(super) complaint: Option<&'a str>,
    pub(super) is_repair: bool,
    pub(super) watch: &'a Watch,
    /// What the whole turn has changed, a plan's earlier steps included.
    pub(super) earlier: &'a ChangeSet,
}

/// The whole new text of a file.
pub(super) struct Drafted {
    pub(super) text: String,
    /// No attempt brought in what the request spells out.
    pub(super) falls_short: bool,
}

impl Draft<'_> {
    /// Whether the request names other files to change, so that this one may rightly stay as it is.
    fn has_company(&self) -> bool {
        self.bearings.focus.is_named && self.bearings.focus.files.len() > 1
    }

    /// Only a function that is wrong is written anew. One that gains something must keep the rest.
    fn faulty_function(&self, old: &str) -> Option<Part> {
        let wording = &self.bearings.wording;
        let is_fix = (self.complaint.is_some() || wording.reports_fault()) && !wording.removes();
        Part::body(self.path, old, wording, self.complaint.unwrap_or_default())
            .filter(|_| is_fix && !self.has_company())
    }

    /// The other files that the request names or the step has changed.
    pub(super) fn other_files(&self) -> Vec<PathBuf> {
        let focus = &self.bearings.focus;
        let named = focus.background.iter().chain(focus.files.iter().filter(|_| focus.is_named));
        let mut others: Vec<_> =
            named.map(PathBuf::as_path).chain(self.watch.changes.files()).map(Path::to_owned).collect();
        let earlier_steps = self.task.step.iter().flat_map(|_| self.earlier.files());
        others.extend(earlier_steps.map(Path::to_owned));
        others.retain(|other| other != self.path);
        others.sort();
        others.dedup();
        others
    }
}

/// `None` if no attempt gave a sound change.
pub(super) async fn draft(harness: &Harness, job: &Draft<'_>) -> Result<Option<Drafted>, Stop> {
    let workspace = &harness.dispatcher.workspace;
    let mut old = workspace.peek(job.path).unwrap_or_default();
    workspace.note_shown(job.path, &old);
    let ends_open = !old.is_empty() && !old.ends_with('\n');
    old.extend(ends_open.then_some('\n'));

    let mut drafted = match without_slip(harness, job, &old).await? {
        Some(text) => Some(Drafted { text, falls_short: false }),
        None => best_attempt(harness, job, &old).await?,
    };
    if let Some(Drafted { text, .. }) = &mut drafted {
        text.truncate(text.len() - usize::from(ends_open && text.ends_with('\n')));
    }
    Ok(drafted)
}

/// The file with one line mended, if its fault is no more than a slip.
async fn without_slip(harness: &Harness, job: &Draft<'_>, old: &str) -> Result<Option<String>, Stop> {
    let (path, wording) = (job.path, &job.bearings.wording);
    let is_worth_trying = (job.complaint.is_some() || wording.tells_symptom()) && !job.is_repair && continues(harness);
    let Some(body @ Part::Body(position)) = job.faulty_function(old).filter(|_| is_worth_trying) else {
        return Ok(None);
    };
    let (opening, function) = (body.text(path, old), Part::Definitions(vec![position]));
    let question = body.surroundings(path, old) + &question(harness, job, &body, &opening, None);
    let mended = slip::mend(harness, path, &question, &function.text(path, old), opening.len()).await?;
    let text = mended.map(|mended| merge(path, old, &function, &mended, wording));
    Ok(text.filter(|text| {
        review::is_sound(path, old, text, wording) && shortfall(path, old, text, wording, false).is_none()
    }))
}

async fn best_attempt(harness: &Harness, job: &Draft<'_>, old: &str) -> Result<Option<Drafted>, Stop> {
    let (workspace, wording) = (&harness.dispatcher.workspace, &job.bearings.wording);
    let mut parts = Part::candidates(job.path, old, wording, job.complaint.unwrap_or_default()).into_iter().cycle();
    let mut body = job.faulty_function(old);
    let is_symptom = job.complaint.is_none() && wording.describes_bug();
    let mut next = body.take_if(|body| job.is_repair || (is_symptom && body.is_plain_function(job.path, old)));
    let (mut second_best, mut hint) = (None, None);
    for temperature in &TEMPERATURES[usize::from(job.is_repair)..] {
        let Some(part) = next.take().or_else(|| parts.next()) else { break };
        let shown = part.text(job.path, old);
        let question = part.surroundings(job.path, old) + &question(harness, job, &part, &shown, hint.as_deref());
        let temperature = if matches!(part, Part::Body(_)) && !job.is_repair { 0.0 } else { *temperature };
        let Some(written) = sample(harness, job.path, &question, (&part, &shown), temperature).await? else { continue };
        let text = linking::linked(workspace, job, old, &merge(job.path, old, &part, &written, wording));
        if !review::is_sound(job.path, old, &text, wording) {
            // Written anew, a function loses what only its old text knew, so that comes last.
            let is_due =
                |body: &Part| temperature > 0.0 || job.complaint.is_some() || body.is_plain_function(job.path, old);
            next = body.take_if(|body| is_due(body) && review::is_echo(job.path, old, &text, wording));
            continue;
        }
        // A new parameter is named in the file that comes first, and its callers need not name it.
        let is_follower = !job.watch.changes.is_empty() && !job.is_repair;
        hint = shortfall(job.path, old, &text, wording, is_follower);
        if hint.is_none() {
            return Ok(Some(Drafted { text, falls_short: false }));
        } else if second_best.is_some() {
            break;
        }
        second_best = Some(Drafted { text, falls_short: true });
    }
    Ok(second_best)
}

/// Whether the model's server goes on from a reply that was begun for it. Hosted ones do not.
fn continues(harness: &Harness) -> bool {
    harness.models.info().tier == Tier::Local
}

fn question(harness: &Harness, job: &Draft<'_>, part: &Part, shown: &str, hint: Option<&str>) -> String {
    let (name, wording) = (job.path.display(), &job.bearings.wording);
    // Files that are still to be changed would only be copied from.
    let mut others = job.other_files();
    let is_settled = |other: &PathBuf| job.watch.changes.files().any(|changed| changed == other);
    others.retain(|other| shown.is_empty() || is_settled(other) || job.bearings.focus.background.contains(other));
    others
        .retain(|other| shown.is_empty() || (Language::of(other) == Language::of(job.path) && !wording.only_removes()));
    if shown.is_empty() && others.is_empty() && wording.says("like existing similar other others") {
        let is_sibling = |other: &&PathBuf| {
            let has_text = || harness.dispatcher.workspace.peek(other).is_ok_and(|text| !text.trim().is_empty());
            other.parent() == job.path.parent() && other.extension() == job.path.extension() && has_text()
        };
        others.extend(job.bearings.focus.all.iter().find(is_sibling).cloned());
    }
    let reference = part::show(&harness.dispatcher.workspace, &others, wording, MAX_REFERENCE_BYTES);

    let goal = match job.task.step {
        Some(_) => format!("{}\nThis step: {}", job.task.request, wording.text),
        None => wording.text.clone(),
    };
    let complaint = job.complaint.map(|text| format!("\nAs it stands: {}", clip::middle(text, MAX_COMPLAINT_BYTES)));
    let complaint = hint.map(|hint| format!(" {hint}")).or(complaint);
    let goal = format!("{}{}", clip::middle(&goal, harness.models.bytes_in(4)), complaint.unwrap_or_default());
    let (code, instruction) = (fenced(job.path, shown), part.instruction(&name, "updated"));
    let which = if *part == Part::Whole { "" } else { "a part of " };
    // A request that says what should happen works better as a task.
    let is_bug = wording.describes_bug() && !wording.says("should instead") && !symbols(job.path, shown).is_empty();
    match part {
        Part::Whole if shown.is_empty() => format!("{reference}Task: {goal}\n\nWrite the complete contents of {name}."),
        Part::Body(_) => format!(
            "{reference}{instruction}:\n{code}\n\nAn earlier version had this bug, which yours must not have: {goal}"
        ),
        Part::Whole | Part::Definitions(_) if is_bug => format!(
            "{reference}Here is {which}{name}:\n{code}\n\nThis code has a bug. Bug report: {goal}\n\n\
             Find the wrong line. {}",
            part.instruction(&name, "corrected")
        ),
        _ => format!("{reference}Here is {which}{name}:\n{code}\n\nTask: {goal}\n\n{instruction}"),
    }
}

/// One attempt. `None` if it was cut off.
async fn sample(
    harness: &Harness,
    path: &Path,
    question: &str,
    (part, shown): (&Part, &str),
    temperature: f64,
) -> Result<Option<String>, Stop> {
    let (system, messages) = (harness.briefing.system_prompt(ROLE), [Message::user(question)]);
    let start = if matches!(part, Part::Body(_)) { shown.trim_end() } else { "" };
    let (opening, closing) = (format!("{FENCE}{}\n{start}", Language::of(path).label()), format!("\n{FENCE}"));
    let is_new_prose = Language::of(path) == Language::Markdown && (shown.is_empty() || *part == Part::NewSection);
    let may_hold_fences = is_new_prose || shown.contains(FENCE);
    let opens = continues(harness);

    let mut request = harness.models.request(Stage::Build, &system, &messages);
    request.temperature = temperature;
    request.prefill = opens.then_some(&opening);
    request.stop = (opens && !may_hold_fences).then_some(&closing);
    request.window = Window::Fixed(match estimate_tokens(shown) {
        0 => request.window.tokens(),
        tokens if matches!(part, Part::Lines(_)) && Language::of(path) != Language::Markdown => {
            tokens + GROWTH_TOKENS / 2
        }
        tokens => 2 * tokens + GROWTH_TOKENS,
    });
    let reply = harness.models.ask(request, Voice::Drafting { path: &path.to_string_lossy() }).await?;
    // Some servers send the opening back.
    let text = reply.message.text.strip_prefix(&opening).unwrap_or(&reply.message.text);
    let start = if opens && !text.contains(start) { start } else { "" };
    let written = unfenced(&format!("{start}{text}"), opens, may_hold_fences);
    let is_own =
        |line: &&str| !(line.starts_with("Task: ") || line.starts_with("Write ")) || !question.contains(line.trim());
    Ok((!reply.truncated).then(|| written.split_inclusive('\n').take_while(is_own).collect()))
}
