//! What has been said and done, and where the reader is in it.

use zizou_agent::tools::ToolKind;
use zizou_agent::{Event, Origin, Permission, Plan, StepStatus};

use super::{Entry, Hit, ToolStage, ToolUse};
use crate::message::Tone;

/// A place in the transcript that stays put as entries are added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) entry: usize,
    pub(crate) line: usize,
}

#[derive(Debug)]
pub(crate) struct Item {
    pub(crate) entry: Entry,
    /// No two entries share an id, so the view caches their lines by it.
    pub(crate) id: u64,
    /// It changes whenever the entry does.
    pub(crate) revision: u64,
    pub(crate) is_unfolded: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Transcript {
    pub(crate) items: Vec<Item>,
    /// The top line, or `None` to follow the end.
    pub(crate) top: Option<Place>,
    /// Lines to move by. Only the view can count them off.
    pub(crate) pending_scroll: isize,
    /// A search's hit to move to. Only the view knows its line.
    pub(crate) pending_hit: Option<Hit>,
    /// The entry on each row of the screen, as last drawn.
    pub(crate) rows: Vec<Option<usize>>,
    /// Where the entries of the reply that is streaming begin.
    streaming_from: Option<usize>,
    /// Whether a step is running. A command that the harness runs outside a step is the user's own.
    is_in_step: bool,
    unfolds_all: bool,
    revisions: u64,
}

impl Transcript {
    pub(crate) fn push(&mut self, entry: Entry) {
        self.revisions += 1;
        self.items.push(Item { entry, id: self.revisions, revision: self.revisions, is_unfolded: self.unfolds_all });
    }

    /// Adds what the user asked to see. If it is longer than the screen, they read it from its start.
    pub(crate) fn present(&mut self, entry: Entry) {
        self.top = Some(Place { entry: self.items.len(), line: 0 });
        self.push(entry);
    }

    pub(crate) fn clear(&mut self) {
        *self = Self { revisions: self.revisions, ..Self::default() };
    }

    pub(crate) fn last_answer(&self) -> Option<&str> {
        self.items.iter().rev().find_map(|item| match &item.entry {
            Entry::Answer(text) => Some(text.as_str()),
            _ => None,
        })
    }

    pub(crate) fn scroll(&mut self, lines: isize) {
        self.pending_scroll += lines;
    }

    pub(crate) fn page(&mut self, pages: isize) {
        self.scroll(pages * (self.rows.len() as isize - 2).max(1));
    }

    pub(crate) fn scroll_to_start(&mut self) {
        self.top = Some(Place::default());
    }

    pub(crate) fn follow(&mut self) {
        self.top = None;
    }

    pub(crate) fn toggle_all(&mut self) {
        self.unfolds_all = !self.unfolds_all;
        for position in 0..self.items.len() {
            self.touch(position).is_unfolded = self.unfolds_all;
        }
    }

    pub(crate) fn toggle_row(&mut self, row: usize) {
        if let Some(position) = self.rows.get(row).copied().flatten().filter(|position| *position < self.items.len()) {
            self.touch(position).is_unfolded ^= true;
        }
    }

    pub(crate) fn set_unfolded(&mut self, position: usize, is_unfolded: bool) {
        if position < self.items.len() {
            self.touch(position).is_unfolded = is_unfolded;
        }
    }

    /// Whether the entry is part of a reply that has not ended, whose text only grows.
    pub(crate) fn is_streaming(&self, position: usize) -> bool {
        self.streaming_from.is_some_and(|from| position >= from)
    }

    fn touch(&mut self, position: usize) -> &mut Item {
        self.revisions += 1;
        self.items[position].revision = self.revisions;
        &mut self.items[position]
    }

    fn latest(&mut self, is_it: impl Fn(&Entry) -> bool) -> Option<&mut Entry> {
        let position = self.items.iter().rposition(|item| is_it(&item.entry))?;
        Some(&mut self.touch(position).entry)
    }

    fn latest_tool(&mut self, is_it: impl Fn(&ToolUse) -> bool) -> Option<&mut ToolUse> {
        match self.latest(|entry| matches!(entry, Entry::Tool(tool) if is_it(tool)))? {
            Entry::Tool(tool) => Some(tool),
            _ => None,
        }
    }

    fn tool_for_permission(&mut self, permission: &Permission) -> Option<&mut ToolUse> {
        let is_it = |call: &ToolUse| call.id == permission.id && !call.is_finished();
        match permission.subagent {
            Some(_) => {
                self.latest_tool(|task| task.inner.iter().any(is_it))?.inner.iter_mut().rfind(|call| is_it(call))
            }
            None => self.latest_tool(is_it),
        }
    }

    fn current_plan(&mut self) -> Option<(&mut Plan, &mut Option<String>)> {
        // A plan from before the latest prompt is not the one that is running.
        match self.latest(|entry| matches!(entry, Entry::Plan(..) | Entry::Summary { .. }))? {
            Entry::Plan(plan, running) => Some((plan, running)),
            _ => None,
        }
    }

    pub(crate) fn await_approval(&mut self, permission: &Permission) {
        if let Some(tool) = self.tool_for_permission(permission) {
            tool.stage = ToolStage::AwaitingApproval;
            tool.subject = permission.subject.clone();
            tool.files = permission.previews.clone();
        }
    }

    pub(crate) fn resume_tool(&mut self, permission: &Permission) {
        if let Some(tool) = self.tool_for_permission(permission) {
            tool.stage = ToolStage::Running;
        }
    }

    pub(crate) fn record(&mut self, event: Event) {
        match event {
            Event::Prompt { text, .. } => self.push(Entry::Prompt { brief: text.clone(), text }),
            Event::Text { text, .. } => self.stream(Entry::Answer(text)),
            Event::Reasoning { text, .. } => self.stream(Entry::Reasoning(text)),
            Event::Drafting { path, text, .. } => self.stream(Entry::Drafting { path, text }),
            Event::Calling { .. } => self.drop_streamed(),
            Event::Message { text, .. } => {
                self.drop_streamed();
                if !text.is_empty() {
                    self.push(Entry::Answer(text));
                }
            }
            Event::ToolStarted { origin, .. } => {
                if let Some(mut tool) = ToolUse::started_by(event) {
                    tool.is_users = origin == Origin::Harness && !self.is_in_step;
                    if origin == Origin::Harness && self.is_in_step && tool.kind == ToolKind::Command {
                        "Check".clone_into(&mut tool.title);
                    }
                    self.push(Entry::Tool(Box::new(tool)));
                }
            }
            Event::ToolProgress { .. } | Event::ToolFinished { .. } | Event::Subagent { .. } | Event::Usage { .. } => {
                if let Some(tool) = ToolUse::call_id_of(&event).and_then(|id| self.latest_tool(|tool| tool.id == id)) {
                    tool.record(event);
                }
            }
            Event::Asked { .. } => self.push(Entry::Answer(event.to_string())),
            Event::Planned { plan, .. } => self.push(Entry::Plan(plan, None)),
            Event::StepStarted { id, title, number, total, tier, .. } => {
                self.is_in_step = true;
                // A Build turn's step has an id that a plan's may have too.
                if let Some((plan, running)) = self.current_plan() {
                    *running = plan.steps.iter().any(|step| step.id == id && step.title == title).then_some(id);
                }
                if total > 1 {
                    self.push(Entry::Step { title, number, total, tier });
                }
            }
            Event::StepFinished { id, status, .. } => {
                self.is_in_step = false;
                if let Some((plan, running)) = self.current_plan()
                    && (running.take().is_some() || status == StepStatus::Blocked)
                {
                    plan.steps.iter_mut().filter(|step| step.id == id).for_each(|step| step.status = Some(status));
                }
            }
            Event::Verified { passed, evidence, reason, tier, weakened_tests, .. } => {
                self.push(Entry::Verdict { passed, evidence, reason, tier });
                if let Some(how) = weakened_tests {
                    self.push(Entry::Note(Tone::Warning, how));
                }
            }
            Event::HandedOn { from, to, tier, reason, rolled_back, .. } => {
                self.drop_streamed();
                let changes = if rolled_back { "undone" } else { "kept" };
                let mut details = format!("The changes of {from} are {changes}.");
                if !self.ends_with_verdict_reason(&reason) {
                    details += &format!(" It failed: {reason}");
                }
                self.push(Entry::Handover { to, tier, details });
            }
            // The offer stands under the transcript, a try has its own row, and `/cost` lists the cache misses.
            Event::Escalated { .. } | Event::Tried { .. } | Event::CacheMissed { .. } => {}
            Event::Retrying { .. } | Event::Unanswered { .. } => {
                self.drop_streamed();
                self.push(Entry::Note(Tone::Warning, event.to_string()));
            }
            other => self.push(Entry::Note(Tone::Plain, other.to_string())),
        }
    }

    /// Whether the latest lines are a verdict with this reason, which then need not be repeated.
    pub(crate) fn ends_with_verdict_reason(&self, words: &str) -> bool {
        let latest = self.items.iter().rfind(|item| !matches!(item.entry, Entry::Note(..)));
        latest.is_some_and(|item| matches!(&item.entry, Entry::Verdict { reason, .. } if reason == words))
    }

    /// What was streamed before an interrupt stays on the screen.
    pub(crate) fn end_turn(&mut self) {
        self.streaming_from = None;
    }

    fn stream(&mut self, piece: Entry) {
        let from = *self.streaming_from.get_or_insert(self.items.len());
        let is_like = |item: &Item| match (&item.entry, &piece) {
            (Entry::Drafting { path, .. }, Entry::Drafting { path: other, .. }) => path == other,
            (entry, piece) => std::mem::discriminant(entry) == std::mem::discriminant(piece),
        };
        let Some(offset) = self.items[from..].iter().rposition(is_like) else { return self.push(piece) };
        match (&mut self.touch(from + offset).entry, piece) {
            (Entry::Answer(text), Entry::Answer(more))
            | (Entry::Reasoning(text), Entry::Reasoning(more))
            | (Entry::Drafting { text, .. }, Entry::Drafting { text: more, .. }) => *text += &more,
            _ => {}
        }
    }

    fn drop_streamed(&mut self) {
        let Some(from) = self.streaming_from.take() else { return };
        let is_streamed = |item: &mut Item| matches!(item.entry, Entry::Answer(_) | Entry::Drafting { .. });
        self.items.extract_if(from.., is_streamed).for_each(drop);
    }
}
