//! Everything that the screen shows. It does no I/O, and asks for that through [`Effect`]s.

mod attention;
mod commands;
mod completion;
mod dialogue;
mod draft;
mod entry;
mod picker;
mod queue;
mod recall;
mod search;
mod tool_use;
mod transcript;
mod updates;
mod work;

use std::path::Path;
use std::time::{Duration, Instant};

pub(crate) use attention::Focus;
pub(crate) use completion::Completion;
use completion::{Sigil, Token};
use dialogue::{ALL_EDITS, Reaction, Reply, wide_grant};
pub(crate) use dialogue::{Dialogue, Stroke};
pub(crate) use draft::{Draft, Motion, drawn};
pub(crate) use entry::Entry;
pub(crate) use picker::OpenPicker;
use queue::Queue;
pub(crate) use recall::HistorySearch;
use recall::Recall;
pub(crate) use search::{Hit, Search};
pub(crate) use tool_use::{ToolStage, ToolUse};
pub(crate) use transcript::{Item, Place, Transcript};
pub(crate) use work::Work;
use zizou_agent::host::{self, Meter, OwnCommand};
use zizou_agent::tools::Network;
use zizou_agent::{Escalation, Mode};
use zizou_evals::Standing;

use crate::message::{Job, ModelFacts, Order, Question, RewindJob, Tone};

/// How often the spinner turns.
pub(crate) const TICK: Duration = Duration::from_millis(120);
/// A second Ctrl+C within this time leaves.
const LEAVE_WINDOW: Duration = Duration::from_secs(2);
/// A second Esc within this time opens the list of prompts to go back to.
const REWIND_WINDOW: Duration = Duration::from_millis(1_500);

#[derive(Debug)]
pub(crate) enum Effect {
    Order(Order),
    Search(String),
    Remember(String),
    Copy(String),
    Mouse(bool),
    HideSidebar(bool),
    Notify(String),
    PasteImage,
    Edit,
    Redraw,
    Suspend,
    Leave,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Vertical {
    Up,
    Down,
}

impl Vertical {
    fn step(self) -> isize {
        if matches!(self, Self::Up) { -1 } else { 1 }
    }

    fn opposite(self) -> Self {
        if matches!(self, Self::Up) { Self::Down } else { Self::Up }
    }

    /// The next position in a list that wraps round.
    fn next_position(self, position: usize, length: usize) -> usize {
        (position as isize + self.step()).rem_euclid(length.max(1) as isize) as usize
    }
}

/// What sees the keys before the draft does.
#[derive(Debug)]
pub(crate) enum Overlay {
    Dialogue(Dialogue),
    Picker(OpenPicker),
    Key { provider: String, field: Draft },
    History(HistorySearch),
    Search(Search),
}

#[derive(Debug)]
pub(crate) struct App {
    pub(crate) transcript: Transcript,
    pub(crate) draft: Draft,
    pub(crate) completion: Option<Completion>,
    pub(crate) overlay: Option<Overlay>,
    pub(crate) queue: Queue,
    pub(crate) work: Option<Work>,
    pub(crate) mode: Mode,
    /// The model, and then any further rungs. It is empty until there is a session.
    pub(crate) ladder: Vec<ModelFacts>,
    /// Why Plan mode is on offer, until the next job begins.
    pub(crate) plan_offer: Option<Escalation>,
    /// What commands can reach while auto-approval is on.
    pub(crate) auto_approval: Option<Network>,
    pub(crate) own_commands: Vec<OwnCommand>,
    pub(crate) meter: Meter,
    pub(crate) standing: Option<Box<Standing>>,
    pub(crate) now: Instant,
    /// Until when another Ctrl+C leaves.
    pub(crate) leaves_until: Option<Instant>,
    /// Until when another Esc rewinds.
    pub(crate) rewinds_until: Option<Instant>,
    pub(crate) focus: Focus,
    pub(crate) hides_sidebar: bool,
    opened: Instant,
    folder: String,
    session: Option<String>,
    has_spoken: bool,
    has_mouse: bool,
    last_typed: Option<Instant>,
    recall: Recall,
    effects: Vec<Effect>,
}

impl App {
    pub(crate) fn new(workspace: &Path, mode: Mode, history: Vec<String>, now: Instant) -> Self {
        let (folder, mut transcript) = (workspace.display().to_string(), Transcript::default());
        transcript.push(Entry::Welcome { folder: folder.clone() });
        Self {
            transcript,
            draft: Draft::default(),
            completion: None,
            overlay: None,
            queue: Queue::default(),
            work: None,
            mode,
            ladder: Vec::new(),
            plan_offer: None,
            auto_approval: None,
            own_commands: Vec::new(),
            meter: Meter::default(),
            standing: None,
            now,
            leaves_until: None,
            rewinds_until: None,
            focus: Focus::Unreported,
            hides_sidebar: false,
            opened: now,
            folder,
            session: None,
            has_spoken: false,
            has_mouse: true,
            last_typed: None,
            recall: Recall::new(history),
            effects: Vec::new(),
        }
    }

    pub(crate) fn effect(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub(crate) fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub(crate) fn saved_session(&self) -> Option<String> {
        self.session.clone().filter(|_| self.has_spoken)
    }

    pub(crate) fn note(&mut self, tone: Tone, text: impl Into<String>) {
        self.transcript.push(Entry::Note(tone, text.into()));
    }

    pub(crate) fn tick(&mut self, now: Instant) {
        self.now = now;
        self.leaves_until.take_if(|until| now >= *until);
        self.rewinds_until.take_if(|until| now >= *until);
    }

    /// Follows a [`tick`](Self::tick) at which no key is waiting to be read. Time alone proves no pause, since keys
    /// pile up while the chat is held up.
    pub(crate) fn pause(&mut self) {
        if let Some(Overlay::Dialogue(dialogue)) = &mut self.overlay
            && let Some(reply) = dialogue.pause(self.now)
        {
            self.answer(reply);
        }
    }

    /// When the screen next changes with no input. An idle chat has no such time.
    pub(crate) fn next_tick(&self) -> Option<Instant> {
        let timer = match &self.overlay {
            Some(Overlay::Dialogue(dialogue)) => dialogue.deadline(),
            _ => self.work.as_ref().map(|_| self.now + TICK),
        };
        timer.into_iter().chain(self.leaves_until).chain(self.rewinds_until).min()
    }

    pub(crate) fn start(&mut self, job: Job) {
        let prompt = if let Job::Prompt { text, .. } = &job { Some(text.clone()) } else { None };
        self.work = Some(Work::new(prompt, self.now));
        self.plan_offer = None;
        self.transcript.follow();
        self.effect(Effect::Order(Order::Do(job)));
    }

    /// The position in the ladder of the model that is at work, or else will get the next prompt.
    pub(crate) fn rung(&self) -> usize {
        let at_work = self.work.as_ref().and_then(|work| work.model.as_ref());
        self.ladder.iter().position(|model| Some(&model.id) == at_work).unwrap_or(0)
    }

    pub(crate) fn model(&self) -> Option<&ModelFacts> {
        self.ladder.get(self.rung())
    }

    pub(crate) fn accept_plan_offer(&mut self) {
        if self.plan_offer.is_some() && self.work.is_none() {
            self.start(Job::Command(host::Command::PlanTheRest));
        }
    }

    /// Closes a picker on its choice.
    pub(crate) fn choose(&mut self, job: Job) {
        if self.work.is_none() {
            self.overlay = None;
            self.start(job);
        }
    }

    /// Every key and paste must come here first. Returns whether an open question has consumed it.
    pub(crate) fn show_to_question(&mut self, stroke: Stroke) -> bool {
        self.last_typed = Some(self.now);
        let Some(Overlay::Dialogue(dialogue)) = &mut self.overlay else { return false };
        match dialogue.react(stroke, &mut self.draft, self.now) {
            Reaction::PassOn => return false,
            Reaction::Keep => {}
            Reaction::Answer(reply) => self.answer(reply),
        }
        true
    }

    fn answer(&mut self, reply: Reply) {
        let Some(Overlay::Dialogue(dialogue)) = self.overlay.take() else { return };
        self.draft.replace("");
        self.update_completion();
        if let Some(work) = &mut self.work {
            work.exclude_wait(self.now - dialogue.asked_at);
        }
        match (&dialogue.question, &reply) {
            (Question::Approve(permission, _), _) => {
                self.transcript.resume_tool(permission);
                if let Reply::Grant(approval) = &reply
                    && let Some(grant) = wide_grant(permission, approval)
                {
                    self.note(Tone::Warning, format!("allowed {grant}; /permissions lists the grants"));
                }
            }
            (Question::Confirm(_), Reply::YesWithEdits) => {
                self.note(Tone::Warning, format!("allowed {ALL_EDITS}; /permissions lists the grants"));
            }
            // The offer takes no reason, so the words are the next message.
            (Question::PayForEvals(..), Reply::Words(message)) => {
                self.submit_line(message.clone());
            }
            _ => {}
        }
        dialogue.send(reply);
    }

    pub(crate) fn interrupt(&mut self) {
        if self.work.is_some() {
            self.effect(Effect::Order(Order::Interrupt));
        }
    }

    /// Esc: interrupts, or returns to the latest lines. Pressed twice in an idle chat, it rewinds.
    pub(crate) fn escape(&mut self) {
        if self.work.is_some() {
            return self.interrupt();
        }
        self.transcript.follow();
        if self.rewinds_until.take().is_some() && self.draft.is_empty() {
            self.start(Job::Rewind(RewindJob::ChoosePrompt));
        } else if self.has_spoken && self.draft.is_empty() {
            self.rewinds_until = Some(self.now + REWIND_WINDOW);
        }
    }

    /// Ctrl+C: stops the nearest thing, and leaves only when pressed twice with nothing to stop.
    pub(crate) fn back_out(&mut self) {
        if self.leaves_until.is_some() && self.draft.is_empty() {
            return self.effect(Effect::Leave);
        }
        if self.overlay.take_if(|overlay| matches!(overlay, Overlay::History(_) | Overlay::Search(_))).is_some() {
            return;
        }
        if self.work.is_some() {
            self.interrupt();
        } else if self.overlay.take().is_none() && !self.draft.is_empty() {
            self.draft.cut_all();
            return self.update_completion();
        }
        self.leaves_until = self.draft.is_empty().then(|| self.now + LEAVE_WINDOW);
    }

    pub(crate) fn cycle_mode(&mut self) {
        let position = Mode::ALL.iter().position(|mode| *mode == self.mode).unwrap_or(0);
        self.mode = Mode::ALL[Vertical::Down.next_position(position, Mode::ALL.len())];
    }

    /// The field that is taking text in place of the draft.
    pub(crate) fn focused_field(&mut self) -> Option<&mut Draft> {
        match self.overlay.as_mut()? {
            Overlay::Dialogue(_) => None,
            Overlay::Picker(picker) => Some(&mut picker.filter),
            Overlay::Key { field, .. } => Some(field),
            Overlay::History(history) => Some(&mut history.query),
            Overlay::Search(search) => Some(&mut search.query),
        }
    }

    /// Follows a change to the [`focused_field`](Self::focused_field).
    pub(crate) fn field_changed(&mut self) {
        match &mut self.overlay {
            Some(Overlay::Picker(picker)) => picker.selected = 0,
            Some(Overlay::History(history)) => history.selected = 0,
            Some(Overlay::Search(search)) => search.restart(&mut self.transcript),
            Some(Overlay::Dialogue(_) | Overlay::Key { .. }) | None => {}
        }
    }

    /// Adds an image to the draft, or says why it cannot be.
    pub(crate) fn attach_image(&mut self, name: Option<&str>, mention: Result<String, String>) {
        self.show_to_question(Stroke::Other);
        match mention {
            Ok(mention) => self.draft.attach_image(name, mention),
            Err(problem) => self.note(Tone::Error, problem),
        }
        self.update_completion();
    }

    pub(crate) fn move_or_recall(&mut self, direction: Vertical) {
        if !self.draft.move_vertically(direction)
            && let Some(line) = self.recall.step(direction, self.draft.whole())
        {
            self.draft.replace(&line);
        }
    }

    /// An open question keeps the keys, and so neither search begins under one.
    pub(crate) fn search_history(&mut self) {
        if self.overlay.is_none() {
            self.overlay = Some(Overlay::History(self.recall.search(self.draft.text())));
        }
    }

    pub(crate) fn search_transcript(&mut self, query: &str) {
        if self.overlay.is_none() {
            self.overlay = Some(Overlay::Search(Search::new(query, &mut self.transcript)));
        }
    }

    /// Opens, refreshes or closes the list of completions. It is called after any key that went to the draft.
    pub(crate) fn update_completion(&mut self) {
        // A list under a recalled line would take the arrows.
        let token = Token::at_cursor(&self.draft).filter(|_| !self.recall.is_showing(self.draft.text()));
        if token.as_ref() != self.completion.as_ref().map(|completion| &completion.token) {
            if let Some(token) = token.as_ref().filter(|token| token.sigil == Sigil::File) {
                self.effect(Effect::Search(token.query.clone()));
            }
            let earlier = self.completion.take();
            self.completion = token.map(|token| Completion::new(token, earlier, &self.own_commands));
        }
    }
}
