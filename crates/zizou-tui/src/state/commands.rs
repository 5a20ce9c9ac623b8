//! Acting on what the user sends.

use pulldown_cmark::{Event, Parser, Tag};
use zizou_agent::host;

use super::queue::Waiting;
use super::{App, Effect, Entry, Overlay};
use crate::command::{self, Command};
use crate::message::{Job, Order, Tone};

const KEYS: &str = include_str!("keys.md");
const EVALS_HELP: &str = include_str!("evals.md");

impl App {
    /// Sends the draft. One that is not understood stays, to be corrected.
    pub(crate) fn submit(&mut self) {
        let mut line = self.draft.whole().trim_start_matches('\n').trim_end().to_owned();
        // Only a `!` that the user can see runs a command, and not one inside a folded paste.
        if command::shell_command(&line).is_some() && !self.drafts_shell_command() {
            line.insert(0, ' ');
        }
        if !line.is_empty() && self.submit_line(line) {
            self.draft.replace("");
        }
    }

    pub(crate) fn drafts_shell_command(&self) -> bool {
        command::shell_command(self.draft.text()).is_some()
    }

    /// Returns whether the line was understood.
    pub(crate) fn submit_line(&mut self, line: String) -> bool {
        self.transcript.follow();
        let command = match command::parse_among(&self.own_commands, &line) {
            Ok(command) => command,
            Err(problem) => {
                self.note(Tone::Error, problem.to_string());
                return false;
            }
        };
        // A `/keys` line may hold an API key, so its arguments are neither shown nor kept.
        let line = if matches!(command, Command::Work(Job::Keys { .. })) { "/keys".to_owned() } else { line };
        if self.recall.add(&line) {
            self.effect(Effect::Remember(line.clone()));
        }
        let needs_worker =
            matches!(command, Command::Say(_) | Command::Own(_) | Command::Mode(_, Some(_)) | Command::Work(_));
        match &self.work {
            Some(work)
                if work.takes_messages
                    && let Command::Work(Job::Command(host::Command::Yes { on })) = command =>
            {
                self.effect(Effect::Order(Order::AutoApprove(on)));
            }
            Some(work) if needs_worker => {
                if work.takes_messages && matches!(command, Command::Say(_)) && self.queue.holds_only_messages() {
                    self.effect(Effect::Order(Order::Steer(line.clone())));
                }
                self.queue.0.push_back(Waiting { line: self.draft.folded(&line), command });
            }
            _ => self.run(command),
        }
        true
    }

    /// The worker is idle. What was queued goes next, or after a failure returns to the draft.
    pub(super) fn become_idle(&mut self, succeeded: bool) {
        let unsent = self.work.take().and_then(|work| work.prompt);
        self.overlay.take_if(|overlay| matches!(overlay, Overlay::Dialogue(_)));
        if succeeded {
            match self.queue.0.pop_front() {
                Some(next) => self.run(next.command),
                None => self.notify_if_away("has finished"),
            }
            return;
        }
        self.notify_if_away("has stopped");
        let mut lines: Vec<_> = unsent.into_iter().chain(self.queue.take_lines()).collect();
        if !lines.is_empty() {
            lines.push(self.draft.whole());
            self.draft.replace(lines.join("\n").trim_end());
        }
    }

    fn run(&mut self, command: Command) {
        match command {
            Command::Say(text) | Command::Own(text) => self.start(Job::Prompt { text, mode: self.mode }),
            Command::Mode(mode, text) => {
                self.mode = mode;
                if let Some(text) = text {
                    self.run(Command::Say(text));
                }
            }
            Command::Work(job) => self.start(job),
            Command::Cost if self.work.is_none() => self.start(Job::Command(host::Command::Cost)),
            // The whole explanation needs the session, which is busy.
            Command::Cost => self.transcript.push(Entry::Markdown(self.meter.bill.to_markdown())),
            Command::Copy { only_code } => self.copy(only_code),
            Command::Find(text) => self.search_transcript(&text),
            Command::Sidebar => {
                self.hides_sidebar = !self.hides_sidebar;
                self.effect(Effect::HideSidebar(self.hides_sidebar));
                let state =
                    if self.hides_sidebar { "hidden; /sidebar brings it back" } else { "shown from 90 columns" };
                self.note(Tone::Plain, format!("the sidebar is {state}"));
            }
            Command::Mouse => {
                self.has_mouse = !self.has_mouse;
                self.effect(Effect::Mouse(self.has_mouse));
                let does = if self.has_mouse { "scrolls and unfolds" } else { "selects text; PgUp and PgDn scroll" };
                self.note(Tone::Plain, format!("the mouse now {does}"));
            }
            Command::Help => self.transcript.present(Entry::Markdown(help(self.own_commands.len()))),
            Command::EvalsHelp => self.transcript.push(Entry::Markdown(EVALS_HELP.to_owned())),
            Command::Exit => self.effect(Effect::Leave),
        }
    }

    fn copy(&mut self, only_code: bool) {
        let what = if only_code { "code block" } else { "answer" };
        let answer = self.transcript.last_answer();
        match answer.and_then(|answer| if only_code { last_code_block(answer) } else { Some(answer.to_owned()) }) {
            Some(text) => {
                self.effect(Effect::Copy(text));
                self.note(Tone::Good, format!("sent the last {what} to the clipboard"));
            }
            None => self.note(Tone::Warning, format!("there is no {what} to copy")),
        }
    }
}

fn help(own_commands: usize) -> String {
    let rows = command::specs()
        .map(|spec| format!("|`/{}` {}|{}|\n", spec.name, spec.arguments.replace('|', "\\|"), spec.purpose));
    let own = match own_commands {
        0 => String::new(),
        count => format!("`/` also completes your own commands and skills ({count}), and `/setup` lists them.\n\n"),
    };
    format!("|command|does|\n|-|-|\n{}\n{own}{KEYS}", rows.collect::<String>())
}

fn last_code_block(markdown: &str) -> Option<String> {
    let (mut block, mut is_inside) = (None::<String>, false);
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => (block, is_inside) = (Some(String::new()), true),
            Event::Text(text) if is_inside => block.get_or_insert_default().push_str(&text),
            _ => is_inside = false,
        }
    }
    block.map(|block| block.trim_end_matches('\n').to_owned())
}
