//! Applying what the worker reports.

use std::time::Duration;

use zizou_agent::ledger::Stage;
use zizou_agent::tools::ToolKind;
use zizou_agent::{Event, Outcome, Route, Status};

use super::{App, Dialogue, Draft, Effect, Entry, Meter, OpenPicker, Overlay};
use crate::message::{Question, Tone, Update};

impl App {
    pub(crate) fn apply(&mut self, update: Update) {
        match update {
            Update::Opened { id, past } => self.open(id, past),
            Update::Event(event) => self.record(event),
            Update::EvalCall(call) => self.meter.bill.add(&call),
            Update::Ended { outcome, took } => self.conclude(*outcome, took),
            Update::Idle { succeeded } => self.rest(succeeded),
            Update::Model(facts) => self.model = Some(facts),
            Update::OwnCommands(commands) => self.own_commands = commands,
            Update::AutoApproval(state) => self.auto_approval = state,
            Update::Standing(standing) => self.standing = standing,
            Update::Note(tone, text) => self.note(tone, text),
            Update::Markdown(text) => self.transcript.push(Entry::Markdown(text)),
            Update::Diff(files) => self.transcript.push(Entry::Diff(files)),
            Update::Progress { label, share } => {
                if let Some(work) = &mut self.work {
                    (work.label, work.share) = (label, share);
                }
            }
            Update::Question(question) => self.ask(question),
            Update::Pick(picker) => self.overlay = Some(Overlay::Picker(OpenPicker::new(picker))),
            Update::AskForKey { provider } => self.overlay = Some(Overlay::Key { provider, field: Draft::default() }),
            Update::Files { query, paths } => {
                if let Some(completion) = &mut self.completion {
                    completion.offer_files(&query, paths);
                }
            }
            Update::Crashed => self.effect(Effect::Leave),
        }
    }

    fn open(&mut self, id: String, past: Vec<Event>) {
        if self.session.replace(id).is_some() {
            self.transcript.clear();
            self.transcript.push(Entry::Welcome { folder: self.folder.clone() });
        }
        (self.meter, self.has_spoken) = (Meter::default(), !past.is_empty());
        for event in past {
            self.meter.record(&event);
            self.transcript.record(event);
        }
    }

    fn record(&mut self, event: Event) {
        self.meter.record(&event);
        if let Event::Prompt { steers, .. } = &event {
            self.has_spoken = true;
            if *steers {
                self.queue.drop_oldest_message();
            }
        }
        if let Some(work) = &mut self.work {
            if let Event::StepStarted { number, total, tier, .. } = event {
                work.step = Some((number, total, tier));
            }
            if let Some(label) = activity(&event) {
                work.label = label;
            }
        }
        match event {
            Event::Prompt { text, .. } => self.transcript.push(Entry::Prompt { brief: self.draft.folded(&text), text }),
            other => self.transcript.record(other),
        }
    }

    fn conclude(&mut self, Outcome { status, problem, route, files, usage, .. }: Outcome, took: Duration) {
        self.transcript.end_turn();
        match (status, problem) {
            (Status::Cancelled, _) => self.note(Tone::Warning, "interrupted"),
            (_, Some(problem)) => self.note(Tone::Error, problem),
            _ => {}
        }
        // A prompt that got nowhere comes back, to be sent again.
        let prompt = self.work.as_mut().and_then(|work| work.prompt.take());
        if let Some(prompt) = prompt.as_ref().filter(|_| status == Status::Error && self.draft.is_empty()) {
            self.draft.replace(prompt);
        }
        if usage.calls > 0 || !files.is_empty() {
            let may_write =
                prompt.is_some() && matches!(route, Route::Build | Route::Plan) && status != Status::Planned;
            let files = (may_write || !files.is_empty()).then_some(files);
            self.transcript.push(Entry::Summary { files, cost: usage.cost, took });
        }
    }

    fn ask(&mut self, question: Question) {
        if let Question::Approve(permission, _) = &question {
            self.transcript.await_approval(permission);
        }
        self.transcript.follow();
        self.notify_if_away("needs your answer");
        self.overlay = Some(Overlay::Dialogue(Dialogue::new(question, self.now, self.last_typed)));
    }
}

fn activity(event: &Event) -> Option<String> {
    Some(match event {
        Event::Calling { stage: Stage::Route, .. } => "Choosing a mode".to_owned(),
        Event::Calling { stage: Stage::Plan, .. } => "Planning".to_owned(),
        Event::Calling { stage: Stage::Verify, .. } => "Verifying".to_owned(),
        Event::Calling { stage: Stage::Compact, .. } => "Summarising".to_owned(),
        Event::Calling { .. } | Event::Reasoning { .. } => "Thinking".to_owned(),
        Event::Text { .. } => "Answering".to_owned(),
        Event::Drafting { path, .. } => format!("Writing {path}"),
        Event::ToolStarted { kind, .. } => doing(*kind).to_owned(),
        Event::Retrying { .. } => "Waiting to retry".to_owned(),
        _ => return None,
    })
}

fn doing(kind: ToolKind) -> &'static str {
    match kind {
        ToolKind::Read | ToolKind::List | ToolKind::Fetch => "Reading",
        ToolKind::Find | ToolKind::Search => "Searching",
        ToolKind::Command => "Running a command",
        ToolKind::Subagent => "Waiting for an agent",
        _ if kind.changes_files() => "Editing",
        _ => "Using a tool",
    }
}
