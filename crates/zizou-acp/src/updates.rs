//! A session's events as the protocol's updates.

use std::mem;
use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{
    ContentChunk, Cost, Diff, Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus, SessionUpdate, ToolCall,
    ToolCallContent, ToolCallLocation, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind, UsageUpdate,
};
use zizou_agent::host::{Filled, Meter, fenced, tool_title, verdict_title};
use zizou_agent::journal::{Change, FileChange};
use zizou_agent::{Event, StepStatus, ledger, tools};

pub(crate) struct Translator {
    folder: PathBuf,
    /// The editor already shows the prompts that it has just sent.
    shows_prompts: bool,
    has_streamed: bool,
    /// Each step's id and entry.
    steps: Vec<(String, PlanEntry)>,
}

fn chunk(text: String) -> ContentChunk {
    ContentChunk::new(text.into())
}

pub(crate) fn agent_text(text: String) -> SessionUpdate {
    SessionUpdate::AgentMessageChunk(chunk(text))
}

/// Zizou's own words, set apart from the model's.
fn remark(text: &str) -> SessionUpdate {
    agent_text(format!("\n\n> {}\n\n", text.trim_end().replace('\n', "\n> ")))
}

impl Translator {
    pub(crate) fn live(folder: PathBuf) -> Self {
        Self { folder, shows_prompts: false, has_streamed: false, steps: Vec::new() }
    }

    pub(crate) fn replaying(folder: PathBuf) -> Self {
        Self { shows_prompts: true, ..Self::live(folder) }
    }

    pub(crate) fn update(&mut self, event: Event) -> Option<SessionUpdate> {
        let update_call = |id, fields| SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields));
        Some(match event {
            Event::Prompt { text, .. } if self.shows_prompts => SessionUpdate::UserMessageChunk(chunk(text)),
            Event::Text { text, .. } => {
                self.has_streamed = true;
                agent_text(text)
            }
            Event::Message { text, .. } => {
                (!mem::take(&mut self.has_streamed) && !text.is_empty()).then(|| agent_text(text))?
            }
            Event::Reasoning { text, .. } | Event::Drafting { text, .. } => {
                SessionUpdate::AgentThoughtChunk(chunk(text))
            }
            Event::ToolStarted { id, name, kind, subject, arguments, .. } => {
                let location = arguments["path"].as_str().map(|path| ToolCallLocation::new(self.folder.join(path)));
                let call = ToolCall::new(id, format!("{} {subject}", tool_title(kind, &name))).kind(editors_kind(kind));
                let call = call.status(ToolCallStatus::InProgress).locations(location.into_iter().collect());
                SessionUpdate::ToolCall(call.raw_input(arguments))
            }
            Event::ToolProgress { id, lines, .. } => {
                update_call(id, ToolCallUpdateFields::new().content(vec![verbatim(&lines)]))
            }
            Event::ToolFinished { id, ok, tests_failed, output, files, .. } => {
                let content = [vec![verbatim(&output)], diffs(&files, &self.folder)].concat();
                let status = if ok && !tests_failed { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
                update_call(id, ToolCallUpdateFields::new().status(status).content(content))
            }
            Event::Subagent { name, event, .. } => self.subagent(&name, *event)?,
            Event::Planned { plan, .. } => {
                self.steps.clear();
                for step in plan.steps {
                    let mut entry = PlanEntry::new(step.title, PlanEntryPriority::Medium, PlanEntryStatus::Pending);
                    if let Some(status) = step.status {
                        finish(&mut entry, status);
                    }
                    self.steps.push((step.id, entry));
                }
                self.plan()
            }
            Event::StepStarted { id, .. } => {
                self.change_step(&id, |entry| entry.status = PlanEntryStatus::InProgress)?
            }
            Event::StepFinished { id, status, .. } => self.change_step(&id, |entry| finish(entry, status))?,
            Event::Verified { passed, evidence, tier, reason, weakened_tests, .. } => {
                let warning = weakened_tests.map(|how| format!("\n\n**Note:** {how}")).unwrap_or_default();
                remark(&format!("**{}** [{tier}] {reason}{warning}", verdict_title(passed, evidence)))
            }
            Event::Escalated { reason, .. } => remark(&format!("{reason}; `/plan-rest` plans the rest in Plan mode")),
            Event::Prompt { .. } | Event::Calling { .. } | Event::Usage { .. } => return None,
            // A try is shown as a call, and `/cost` lists the cache misses.
            Event::Tried { .. } | Event::CacheMissed { .. } => return None,
            other => remark(&other.to_string()),
        })
    }

    /// A subagent's calls are shown beside the others, since the editor is asked about them too. Its text is left out,
    /// since the result of its task holds that.
    fn subagent(&mut self, name: &str, event: Event) -> Option<SessionUpdate> {
        if !matches!(event, Event::ToolStarted { .. } | Event::ToolProgress { .. } | Event::ToolFinished { .. }) {
            return None;
        }
        let mut update = self.update(event)?;
        if let SessionUpdate::ToolCall(call) = &mut update {
            call.title = format!("{name}: {}", call.title);
        }
        Some(update)
    }

    fn change_step(&mut self, id: &str, change: impl FnOnce(&mut PlanEntry)) -> Option<SessionUpdate> {
        change(self.steps.iter_mut().find(|(known, _)| known == id).map(|(_, entry)| entry)?);
        Some(self.plan())
    }

    fn plan(&self) -> SessionUpdate {
        SessionUpdate::Plan(Plan::new(self.steps.iter().map(|(_, entry)| entry.clone()).collect()))
    }
}

/// The protocol has no status for a step that failed, so its title says so.
fn finish(entry: &mut PlanEntry, status: StepStatus) {
    if status == StepStatus::Done {
        entry.status = PlanEntryStatus::Completed;
    } else {
        entry.status = PlanEntryStatus::Pending;
        entry.content += &format!(" ({status})");
    }
}

fn editors_kind(kind: tools::ToolKind) -> ToolKind {
    match kind {
        tools::ToolKind::Read | tools::ToolKind::List => ToolKind::Read,
        tools::ToolKind::Write | tools::ToolKind::Edit => ToolKind::Edit,
        tools::ToolKind::Delete => ToolKind::Delete,
        tools::ToolKind::Find | tools::ToolKind::Search => ToolKind::Search,
        tools::ToolKind::Fetch => ToolKind::Fetch,
        tools::ToolKind::Command => ToolKind::Execute,
        tools::ToolKind::Subagent => ToolKind::Think,
        _ => ToolKind::Other,
    }
}

/// Fences `text`, since editors read content as Markdown.
fn verbatim(text: &str) -> ToolCallContent {
    fenced("", text).into()
}

/// The protocol cannot mark a cost as a floor, so only an exact one is sent.
pub(crate) fn usage(meter: &Meter, window: u64) -> Option<SessionUpdate> {
    let (Filled::Counted(used) | Filled::Estimated(used)) = meter.context else { return None };
    let cost = match meter.bill.usage().cost {
        ledger::Cost::Exact(usd) => f64::try_from(usd).ok().map(|usd| Cost::new(usd, "USD")),
        ledger::Cost::Floor(_) | ledger::Cost::Unknown => None,
    };
    Some(SessionUpdate::UsageUpdate(UsageUpdate::new(used, window).cost(cost)))
}

/// Each hunk as its text before and after.
pub(crate) fn diffs(files: &[FileChange], folder: &Path) -> Vec<ToolCallContent> {
    let mut contents = Vec::new();
    for file in files {
        let Some(hunks) = file.diff.strip_prefix("@@") else {
            contents.push(verbatim(&format!("{file} {}", file.diff)));
            continue;
        };
        for hunk in hunks.split("\n@@") {
            let side = |sign: char| -> String {
                hunk.lines()
                    .skip(1)
                    .filter_map(|line| line.strip_prefix([sign, ' ']))
                    .map(|line| format!("{line}\n"))
                    .collect()
            };
            let before = (file.change != Change::Created).then(|| side('-'));
            contents.push(Diff::new(folder.join(&file.path), side('+')).old_text(before).into());
        }
        // A diff that was cut ends with a remark in brackets, which the user should see.
        contents.extend(hunks.lines().last().filter(|line| line.starts_with('(')).map(verbatim));
    }
    contents
}
