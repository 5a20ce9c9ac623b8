//! Applying what the worker reports.

use zizou_agent::host::Past;
use zizou_agent::{Event, Outcome, Route, Status};

use super::{App, Dialogue, Draft, Effect, Entry, OpenPicker, Overlay};
use crate::message::{Question, Tone, Update};

impl App {
    pub(crate) fn apply(&mut self, update: Update) {
        match update {
            Update::Opened { id, past } => self.open(id, past),
            Update::Rewound { past, prompt } => self.rewind(past, prompt),
            Update::Event(event) => self.record(event),
            Update::EvalCall(call) => self.meter.bill.add(&call),
            Update::Ended(outcome) => self.conclude(*outcome),
            Update::Idle { succeeded } => self.become_idle(succeeded),
            Update::Ladder(ladder) => self.ladder = ladder,
            Update::OwnCommands(commands) => self.own_commands = commands,
            Update::AutoApproval(state) => self.auto_approval = state,
            Update::Standing(standing) => self.standing = standing,
            Update::Note(tone, text) => self.note(tone, text),
            Update::Markdown(text) => self.transcript.present(Entry::Markdown(text)),
            Update::Diff(files) => self.transcript.present(Entry::Diff(files)),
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

    fn open(&mut self, id: String, Past { events, meter }: Past) {
        if self.session.replace(id).is_some() {
            self.start_transcript_over();
        }
        self.meter = meter;
        self.has_spoken = !events.is_empty();
        events.into_iter().for_each(|event| self.show(event));
    }

    /// The bill stays as it is, since what was spent does not come back.
    fn rewind(&mut self, Past { events, meter }: Past, prompt: Option<String>) {
        self.start_transcript_over();
        self.meter.context = meter.context;
        events.into_iter().for_each(|event| self.show(event));
        if let Some(prompt) = prompt.filter(|_| self.draft.is_empty()) {
            self.draft.replace(&prompt);
        }
    }

    fn start_transcript_over(&mut self) {
        self.transcript.clear();
        self.transcript.push(Entry::Welcome { folder: self.folder.clone() });
    }

    fn record(&mut self, event: Event) {
        self.meter.record(&event);
        match event {
            Event::Prompt { steers: true, .. } => self.queue.drop_oldest_message(),
            Event::Prompt { .. } => self.has_spoken = true,
            Event::Escalated { reason, .. } => self.plan_offer = Some(reason),
            _ => {}
        }
        if let Some(work) = &mut self.work {
            work.record(&event, self.now);
        }
        self.show(event);
    }

    fn show(&mut self, event: Event) {
        match event {
            Event::Prompt { text, .. } => self.transcript.push(Entry::Prompt { brief: self.draft.folded(&text), text }),
            other => self.transcript.record(other),
        }
    }

    fn conclude(&mut self, Outcome { status, problem, route, files, evidence, usage, .. }: Outcome) {
        self.transcript.end_turn();
        match (status, problem) {
            (Status::Cancelled, _) => self.note(Tone::Warning, "interrupted"),
            (_, Some(problem)) if self.transcript.ends_with_verdict_reason(&problem) => {
                self.note(Tone::Error, "the step has failed; its changes are kept, and /undo takes them back");
            }
            (_, Some(problem)) => self.note(Tone::Error, problem),
            _ => {}
        }
        // A prompt that got nowhere comes back, to be sent again.
        let prompt = self.work.as_mut().and_then(|work| work.prompt.take());
        if let Some(prompt) = prompt.filter(|_| status == Status::Error && self.draft.is_empty()) {
            self.draft.replace(&prompt);
        }
        if usage.calls > 0 || !files.is_empty() {
            let is_prompt = self.work.as_ref().is_some_and(|work| work.takes_messages);
            let evidence = evidence.filter(|_| is_prompt && status != Status::Done);
            let may_write = is_prompt && matches!(route, Route::Build | Route::Plan) && status != Status::Planned;
            let files = (may_write || !files.is_empty()).then_some(files);
            let took = self.work.as_ref().map(|work| self.now - work.since).unwrap_or_default();
            self.transcript.push(Entry::Summary { files, evidence, cost: usage.cost, took });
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
