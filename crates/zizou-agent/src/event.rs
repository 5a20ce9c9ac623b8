//! What happens in a turn, as every front end sees it.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use zizou_journal::FileChange;
use zizou_ledger::{Call, Stage, compact_count};
use zizou_providers::{ErrorKind, Tier};
use zizou_tools::{Extent, ToolKind};

use crate::choices::Route;
use crate::clip;
use crate::outcome::{Escalation, Evidence, Status, StepStatus};
use crate::plan::{Plan, Question};

/// One thing that happened. Its text may hold anything; pass it through
/// [`printable`](zizou_journal::printable) before it reaches a terminal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Event {
    /// The user's `text` entered the conversation. It `steers` if it was queued while the model worked.
    #[non_exhaustive]
    Prompt {
        text: String,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        steers: bool,
    },
    /// Auto chose a `route`.
    #[non_exhaustive]
    Routed { route: Route, reason: String },
    /// A request was sent to a model.
    #[non_exhaustive]
    Calling { stage: Stage },
    /// More of the answer.
    #[non_exhaustive]
    Text { text: String },
    /// More of the model's reasoning.
    #[non_exhaustive]
    Reasoning { text: String },
    /// More of the text that a model without native tools is writing for the file at `path`.
    #[non_exhaustive]
    Drafting { path: String, text: String },
    /// A reply is complete. Its `text`, which may be empty, replaces the pieces that were streamed.
    #[non_exhaustive]
    Message { text: String },
    /// An attempt is void, with whatever it streamed. Another follows after `wait_ms`.
    #[non_exhaustive]
    Retrying { reason: String, wait_ms: u64 },
    /// A routing or verifying call failed, and the turn goes on without its answer.
    #[non_exhaustive]
    Unanswered { stage: Stage, kind: ErrorKind, reason: String },
    /// A model call was entered in the ledger. If a subagent made it, `task` is the id of the call that started that.
    #[non_exhaustive]
    Usage {
        call: Call,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        task: Option<String>,
    },
    /// A tool call is being handled. `subject` is its path, pattern or command.
    #[non_exhaustive]
    ToolStarted {
        id: String,
        name: String,
        #[serde(default)]
        kind: ToolKind,
        subject: String,
        arguments: Value,
        origin: Origin,
    },
    /// The latest `lines` of a running call, in place of those before.
    #[non_exhaustive]
    ToolProgress { id: String, lines: String },
    /// A tool call is over. `output` is what the model is told, and `files` what the disk showed. `extent` is how
    /// much it read or found. `tests_failed` holds even where a pipe made the command `ok`.
    #[non_exhaustive]
    ToolFinished {
        id: String,
        name: String,
        ok: bool,
        output: String,
        milliseconds: u64,
        files: Vec<FileChange>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        extent: Option<Extent>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        tests_failed: bool,
    },
    /// An `event` in the work of a subagent. `task` is the id of the call that started it, and `name` is its name.
    /// What it spends comes as [`Usage`](Self::Usage), like all other spend.
    #[non_exhaustive]
    Subagent { task: String, name: String, event: Box<Event> },
    /// The planner put `questions` to the user. `options` has the answers that it suggested for each, if it did.
    #[non_exhaustive]
    Asked {
        questions: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        options: Vec<Vec<String>>,
    },
    /// The planner proposed a `plan`, or an unfinished one was taken up again.
    #[non_exhaustive]
    Planned { plan: Plan },
    /// Step `number` of `total` began on `model`, counting from 1.
    #[non_exhaustive]
    StepStarted {
        id: String,
        title: String,
        number: usize,
        total: usize,
        tier: Tier,
        #[serde(default)]
        model: String,
    },
    /// The work of step `id` was judged. A failure may be followed by a repair and another verdict.
    /// `weakened_tests` says how the step removed or loosened tests, if it did.
    #[non_exhaustive]
    Verified {
        id: String,
        passed: bool,
        judge: Judge,
        reason: String,
        tier: Tier,
        #[serde(default)]
        evidence: Evidence,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        weakened_tests: Option<String>,
    },
    /// The model `from` failed for this `reason`, and `to` takes the work over. With several tries they are the same.
    /// Unless the failed attempt was `rolled_back`, its changes stay.
    #[non_exhaustive]
    HandedOn { from: String, to: String, tier: Tier, reason: String, rolled_back: bool },
    /// One of several tries that ran side by side has ended. Its work was shown as the subagent of the call `task`.
    #[non_exhaustive]
    Tried { task: String, model: String, status: Status },
    /// Code changed and no test ran. `command` runs the project's tests, and could be made its check.
    #[non_exhaustive]
    CheckOffered { command: String },
    /// The last call paid again for so many `tokens` that had been sent before.
    #[non_exhaustive]
    CacheMissed { tokens: u64, cause: MissCause },
    /// A step is over, or will not run.
    #[non_exhaustive]
    StepFinished { id: String, status: StepStatus },
    /// A Build step turned out to be a job for Plan mode.
    #[non_exhaustive]
    Escalated { reason: Escalation },
    /// The conversation was shortened, from about `before` tokens to about `after`.
    #[non_exhaustive]
    Compacted { before: u64, after: u64 },
    /// Something that the user should know.
    #[non_exhaustive]
    Notice { text: String },
}

/// Who asked for a tool call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Origin {
    /// The model, in its protocol.
    Model,
    /// The model, in its prose, from where the call was rescued.
    Fallback,
    /// Zizou or the user, as with the project's `check` command.
    Harness,
}

/// Who gave a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Judge {
    /// Code alone.
    Code,
    /// A model, after code had found nothing wrong.
    Model,
}

/// Why a provider's cache did not serve a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MissCause {
    /// The conversation moved to another model.
    OtherModel,
    /// The system prompt or the tools changed.
    OtherInstructions,
    /// Earlier messages were dropped or summarised.
    Shortened,
    /// More than five minutes had passed.
    Expired,
    /// Nothing changed on Zizou's side.
    Provider,
}

impl fmt::Display for MissCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::OtherModel => "the model changed",
            Self::OtherInstructions => "the instructions or the tools changed",
            Self::Shortened => "the conversation was shortened",
            Self::Expired => "more than five minutes had passed",
            Self::Provider => "the provider did not use its cache, though nothing had changed",
        })
    }
}

impl Event {
    pub(crate) fn prompt(text: &str) -> Self {
        Self::Prompt { text: text.to_owned(), steers: false }
    }

    /// The event itself, or the subagent's event that it holds.
    pub(crate) fn innermost(&self) -> &Self {
        match self {
            Self::Subagent { event, .. } => event.innermost(),
            own => own,
        }
    }

    /// Whether this only shows progress, which a later event sums up. Such events are not saved.
    pub fn is_transient(&self) -> bool {
        matches!(
            self.innermost(),
            Self::Calling { .. }
                | Self::Text { .. }
                | Self::Reasoning { .. }
                | Self::Drafting { .. }
                | Self::ToolProgress { .. }
        )
    }
}

/// The event in words, for a log.
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Prompt { text, .. } => write!(f, "> {text}"),
            Self::Routed { route, reason } => write!(f, "route: {route} ({reason})"),
            Self::Calling { stage } => write!(f, "calling the model to {stage}"),
            Self::Text { text } | Self::Reasoning { text } | Self::Drafting { text, .. } => f.write_str(text),
            Self::Message { text } => write!(f, "reply: {text}"),
            Self::Retrying { reason, wait_ms } => write!(f, "retrying in {:.1} s: {reason}", *wait_ms as f64 / 1e3),
            Self::Unanswered { stage, reason, .. } => write!(f, "the {stage} call failed: {reason}"),
            Self::Usage { call, .. } => {
                let cost = call.cost.usd().map_or("unpriced".to_owned(), |_| call.cost.to_string());
                let (sent, received) = (call.tokens.prompt(), call.tokens.output);
                write!(f, "{} call to {}: {sent} in, {received} out, {cost}", call.stage, call.model)
            }
            Self::ToolStarted { name, subject, .. } => write!(f, "{name} {}", clip::title(subject)),
            Self::ToolProgress { lines, .. } => f.write_str(lines),
            Self::ToolFinished { name, ok: true, .. } => write!(f, "{name} done"),
            Self::ToolFinished { name, output, .. } => write!(f, "{name} failed: {}", clip::title(output)),
            Self::Subagent { name, event, .. } => write!(f, "{name}: {event}"),
            Self::Asked { questions, options } => {
                for (position, question) in questions.iter().enumerate() {
                    let question = Question::new(question, options.get(position).into_iter().flatten());
                    writeln!(f, "{}. {question}", position + 1)?;
                }
                Ok(())
            }
            Self::Planned { plan } => write!(f, "plan:\n{plan}"),
            Self::StepStarted { title, number, total, tier, .. } => write!(f, "step {number}/{total} [{tier}] {title}"),
            Self::Verified { passed, reason, tier, evidence, weakened_tests, .. } => {
                let verdict = if *passed { evidence.label() } else { "failed" };
                write!(f, "verify [{tier}] {verdict}: {reason}")?;
                weakened_tests.iter().try_for_each(|how| write!(f, " ({how})"))
            }
            Self::HandedOn { from, to, tier, reason, rolled_back } => {
                let next = if from == to { "tries again".to_owned() } else { format!("hands on to {to} [{tier}]") };
                let start = if *rolled_back { "from a clean start" } else { "with the work so far" };
                write!(f, "{from} {next}, {start}: {}", clip::title(reason))
            }
            Self::Tried { model, status, .. } => write!(f, "a try by {model} ended: {status}"),
            Self::CheckOffered { command } => {
                write!(f, "type `/check` to run `{command}` after every change, or `/check off` to decline")
            }
            Self::CacheMissed { tokens, cause } => {
                write!(f, "{} tokens missed the cache: {cause}", compact_count(*tokens))
            }
            Self::StepFinished { id, status } => write!(f, "step {id} {status}"),
            Self::Escalated { reason } => write!(f, "{reason}; Plan mode may suit this job better"),
            Self::Compacted { before, after } => {
                write!(f, "compacted from ~{} to ~{} tokens", compact_count(*before), compact_count(*after))
            }
            Self::Notice { text } => f.write_str(text),
        }
    }
}
