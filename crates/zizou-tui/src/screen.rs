//! The loop that joins the terminal, the state and the worker.

use std::fs;
use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crossterm::event::Event;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use zizou_agent::host::{keep_image, keep_image_file};
use zizou_agent::journal::private_folder;
use zizou_agent::providers::Key;

use crate::file_search::FileSearch;
use crate::history::HistoryFile;
use crate::input::{self, Keyboard};
use crate::message::{Job, Order, Outbox, Tone, Update};
use crate::state::{App, Effect};
use crate::terminal::Terminal;
use crate::view::View;
use crate::{Chat, ChatError, Parting, command, images, worker};

/// A stream of updates is drawn no more often than this.
const FRAME: Duration = Duration::from_millis(16);
const MAX_UPDATES_PER_FRAME: usize = 2_000;
/// An empty file in the state folder, which exists while the sidebar is hidden.
const SIDEBAR_HIDDEN: &str = "sidebar-hidden";

struct Screen {
    app: App,
    view: View,
    terminal: Terminal,
    keyboard: Keyboard,
    orders: UnboundedSender<Order>,
    files: FileSearch,
    history: HistoryFile,
    /// The API keys, which must stay out of the history.
    keys: Vec<Key>,
    workspace: PathBuf,
    state_folder: PathBuf,
}

enum Ending {
    Left,
    Signalled,
}

pub(crate) async fn run(chat: Chat) -> Result<Parting, ChatError> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(ChatError::NoTerminal);
    }
    let ((orders, inbox), (sender, updates)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    let history = HistoryFile::of(&chat.settings.state_folder, &chat.workspace);
    let mut app = App::new(
        &with_tilde(&chat.workspace, chat.settings.surroundings.home.as_deref()),
        chat.settings.mode,
        history.load(),
        Instant::now(),
    );
    app.hides_sidebar = chat.settings.state_folder.join(SIDEBAR_HIDDEN).exists();
    app.start(Job::Open { resume: chat.opening.resume.clone() });
    if let Some(prompt) = &chat.prompt {
        // The prompt may call one of the user's own commands, which the worker has not reported yet.
        if prompt.trim_start().starts_with('/') {
            app.own_commands = command::own_commands(&chat.settings.setup(&chat.workspace));
        }
        app.submit_line(prompt.clone());
    }
    let mut screen = Screen {
        app,
        view: View::new(std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())),
        terminal: Terminal::open()?,
        keyboard: Keyboard::default(),
        orders,
        files: FileSearch::start(chat.workspace.clone(), Outbox(sender.clone())),
        history,
        keys: chat.settings.keys(),
        workspace: chat.workspace.clone(),
        state_folder: chat.settings.state_folder.clone(),
    };
    let worker = worker::spawn(chat, inbox, Outbox(sender))?;
    let ending = screen.serve(updates).await;

    let (session, usage) = (screen.app.saved_session(), screen.app.meter.bill.usage().clone());
    // Dropping the screen closes the orders, so the worker ends its commands and saves the session.
    drop(screen);
    worker.join().map_err(|_| ChatError::Crashed)?;
    Ok(Parting { session, usage, was_signalled: matches!(ending?, Ending::Signalled) })
}

impl Screen {
    async fn serve(&mut self, mut updates: UnboundedReceiver<Update>) -> io::Result<Ending> {
        let (mut terminated, mut hung_up) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
        let mut interrupted = signal(SignalKind::interrupt())?;
        let (mut drawn, mut next_frame) = (Instant::now(), Some(Instant::now()));
        loop {
            for effect in self.app.take_effects() {
                if let ControlFlow::Break(ending) = self.perform(effect).await? {
                    return Ok(ending);
                }
            }
            if next_frame.is_some_and(|due| due <= Instant::now()) {
                self.terminal.draw(|frame| self.view.draw(frame, &mut self.app))?;
                self.terminal.set_title(self.app.title())?;
                (drawn, next_frame) = (Instant::now(), None);
            }

            let wake = next_frame.into_iter().chain(self.app.next_tick()).min();
            tokio::select! {
                // Keys come before the clock, so that one that is waiting is never taken for a pause.
                biased;
                _ = terminated.recv() => return Ok(Ending::Signalled),
                _ = hung_up.recv() => return Ok(Ending::Signalled),
                // In raw mode Ctrl+C is a key, so the terminal sends SIGINT only while the user's editor runs.
                _ = interrupted.recv() => self.app.interrupt(),
                inputs = self.keyboard.next() => {
                    self.app.tick(Instant::now());
                    let Some(inputs) = inputs else { return Ok(Ending::Signalled) };
                    inputs.into_iter().for_each(|event| self.handle_input(event));
                    next_frame = Some(Instant::now());
                }
                () = tokio::time::sleep_until(wake.unwrap_or(drawn).into()), if wake.is_some() => {
                    self.app.tick(Instant::now());
                    if self.keyboard.is_quiet() {
                        self.app.pause();
                    }
                    next_frame = Some(Instant::now());
                }
                Some(first) = updates.recv() => {
                    self.app.tick(Instant::now());
                    let waiting = std::iter::from_fn(|| updates.try_recv().ok());
                    for update in [first].into_iter().chain(waiting).take(MAX_UPDATES_PER_FRAME) {
                        let delay = if matches!(update, Update::Event(_)) { FRAME } else { Duration::ZERO };
                        next_frame = next_frame.into_iter().chain([drawn + delay]).min();
                        self.app.apply(update);
                    }
                }
            }
        }
    }

    /// Dragged images are taken here, since only the disk can tell them from pasted text.
    fn handle_input(&mut self, event: Event) {
        let dragged = match &event {
            Event::Paste(text) if self.app.focused_field().is_none() => images::dragged(text),
            _ => None,
        };
        let Some(files) = dragged.filter(|files| files.iter().all(|file| file.is_file())) else {
            return input::handle(&mut self.app, event);
        };
        for file in files {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let kept = keep_image_file(&self.workspace, &file);
            self.app.attach_image(Some(&name), kept.map_err(|error| format!("{name} is not attached: {error}")));
        }
    }

    async fn paste_image(&mut self) {
        let keep = |bytes: Vec<u8>| {
            keep_image(&self.workspace, &bytes).map_err(|error| format!("the image is not attached: {error}"))
        };
        let mention = images::from_clipboard().await.and_then(keep);
        self.app.attach_image(None, mention);
    }

    fn remember_sidebar(&self, is_hidden: bool) -> io::Result<()> {
        let mark = self.state_folder.join(SIDEBAR_HIDDEN);
        private_folder(&self.state_folder)?;
        if is_hidden { fs::write(mark, "") } else { fs::remove_file(mark) }
    }

    async fn perform(&mut self, effect: Effect) -> io::Result<ControlFlow<Ending>> {
        match effect {
            Effect::Order(order) => {
                if let Order::Do(Job::Keys { key: Some(key), .. }) = &order {
                    self.keys.push(key.clone());
                }
                let _ = self.orders.send(order);
            }
            Effect::Search(query) => self.files.ask(query),
            // A full disk must not stop the prompt, and the session reports it.
            Effect::Remember(line) => {
                drop(self.history.append(self.keys.iter().fold(line, |line, key| key.redact(&line))))
            }
            Effect::Copy(text) => self.terminal.copy(text)?,
            Effect::Mouse(has_mouse) => self.terminal.set_mouse(has_mouse)?,
            // If this fails, the choice holds until the user leaves.
            Effect::HideSidebar(is_hidden) => drop(self.remember_sidebar(is_hidden)),
            Effect::Notify(text) => self.terminal.notify(&text)?,
            Effect::PasteImage => self.paste_image().await,
            Effect::Redraw => self.terminal.take_over()?,
            Effect::Suspend => self.terminal.suspend()?,
            Effect::Edit => {
                self.keyboard.release();
                match self.terminal.edit(&self.app.draft.whole())? {
                    Ok(text) => self.app.draft.replace(text.trim_start_matches('\u{feff}').trim_end()),
                    Err(error) => self.app.note(Tone::Error, error.to_string()),
                }
                self.app.completion = None;
            }
            Effect::Leave => return Ok(ControlFlow::Break(Ending::Left)),
        }
        Ok(ControlFlow::Continue(()))
    }
}

fn with_tilde(folder: &Path, home: Option<&Path>) -> PathBuf {
    let below = home.and_then(|home| folder.strip_prefix(home).ok());
    below.map_or_else(|| folder.to_owned(), |below| Path::new("~").join(below))
}
