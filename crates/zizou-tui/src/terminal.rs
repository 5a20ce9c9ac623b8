//! Taking the terminal over, and handing it back.

use std::io::{self, BufWriter, Stdout};
use std::process::Command;
use std::sync::Once;
use std::{env, fs, panic};

use crossterm::clipboard::CopyToClipboard;
use crossterm::cursor::Show;
use crossterm::event::{
    DisableBracketedPaste, DisableFocusChange, EnableBracketedPaste, EnableFocusChange, KeyboardEnhancementFlags,
    PopKeyboardEnhancementFlags, PushKeyboardEnhancementFlags,
};
use crossterm::execute;
use crossterm::style::Print;
use crossterm::terminal::{
    BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen, SetTitle,
    disable_raw_mode, enable_raw_mode, is_raw_mode_enabled,
};
use ratatui::Frame;
use ratatui::backend::CrosstermBackend;
use rustix::process::{Signal, kill_current_process_group};
use zizou_agent::journal::printable;

/// Buttons and the wheel. Crossterm's own command also reports every movement, which would wake an idle chat.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";
const SAVE_TITLE: &str = "\x1b[22;0t";
const RESTORE_TITLE: &str = "\x1b[23;0t";

/// The terminal in full-screen mode, until this is dropped.
pub(crate) struct Terminal {
    canvas: ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    has_mouse: bool,
    /// The window's title as it was last set.
    title: String,
}

fn canvas() -> io::Result<ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>> {
    ratatui::Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(64 << 10, io::stdout())))
}

/// Hands the terminal back. Reporting stops before raw mode does, or the shell would fill with mouse codes.
fn restore() {
    if is_raw_mode_enabled().unwrap_or(true) {
        let _ = execute!(io::stdout(), Print(MOUSE_OFF), DisableFocusChange, DisableBracketedPaste);
        let _ = execute!(io::stdout(), PopKeyboardEnhancementFlags, Print(RESTORE_TITLE), LeaveAlternateScreen, Show);
        let _ = disable_raw_mode();
    }
}

impl Terminal {
    pub(crate) fn open() -> io::Result<Self> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let earlier = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                restore();
                earlier(panic);
            }));
        });
        let mut terminal = Self { canvas: canvas()?, has_mouse: true, title: String::new() };
        terminal.take_over()?;
        Ok(terminal)
    }

    /// Enters full-screen mode. This also repairs the screen, since the next frame is drawn whole.
    pub(crate) fn take_over(&mut self) -> io::Result<()> {
        let is_taken = is_raw_mode_enabled()?;
        enable_raw_mode()?;
        let clear = crossterm::terminal::Clear(crossterm::terminal::ClearType::All);
        execute!(io::stdout(), EnterAlternateScreen, clear, EnableBracketedPaste, EnableFocusChange)?;
        if !is_taken {
            // This tells Shift+Enter from Enter. A terminal that cannot ignores it, so there is no need to ask first.
            let keys = PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES);
            execute!(io::stdout(), keys, Print(SAVE_TITLE))?;
        }
        self.title.clear();
        self.canvas.swap_buffers();
        self.set_mouse(self.has_mouse)
    }

    pub(crate) fn draw(&mut self, render: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        // A panic on another thread has handed the terminal back.
        if !is_raw_mode_enabled()? {
            self.take_over()?;
        }
        crossterm::queue!(self.canvas.backend_mut(), BeginSynchronizedUpdate)?;
        self.canvas.draw(render)?;
        execute!(self.canvas.backend_mut(), EndSynchronizedUpdate)
    }

    pub(crate) fn set_mouse(&mut self, has_mouse: bool) -> io::Result<()> {
        self.has_mouse = has_mouse;
        execute!(io::stdout(), Print(if has_mouse { MOUSE_ON } else { MOUSE_OFF }))
    }

    pub(crate) fn set_title(&mut self, title: String) -> io::Result<()> {
        if self.title != title {
            execute!(io::stdout(), SetTitle(one_line(&title)))?;
            self.title = title;
        }
        Ok(())
    }

    /// Shows a notification where the terminal has them, and otherwise rings.
    pub(crate) fn notify(&self, text: &str) -> io::Result<()> {
        let sequence = if has_notifications() { format!("\x1b]9;{}\x07", one_line(text)) } else { "\x07".to_owned() };
        execute!(io::stdout(), Print(sequence))
    }

    /// Returns when the shell has brought the chat back.
    pub(crate) fn suspend(&mut self) -> io::Result<()> {
        restore();
        kill_current_process_group(Signal::TSTP)?;
        self.take_over()
    }

    /// Opens `text` in the user's editor. The inner error is the editor's.
    pub(crate) fn edit(&mut self, text: &str) -> io::Result<io::Result<String>> {
        restore();
        let edited = run_editor(text);
        self.take_over()?;
        Ok(edited)
    }

    pub(crate) fn copy(&self, text: String) -> io::Result<()> {
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// Whether the terminal knows OSC 9. A multiplexer names itself in these variables, and so gets the bell.
fn has_notifications() -> bool {
    let is_one_of = |variable, names: &[&str]| env::var(variable).is_ok_and(|value| names.contains(&value.as_str()));
    is_one_of("TERM_PROGRAM", &["iTerm.app", "WezTerm", "ghostty"]) || is_one_of("TERM", &["xterm-kitty"])
}

fn run_editor(text: &str) -> io::Result<String> {
    let file = tempfile::Builder::new().prefix("zizou-").suffix(".md").tempfile()?;
    fs::write(&file, text)?;
    let chosen =
        ["VISUAL", "EDITOR"].into_iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()));
    let editor = chosen.unwrap_or_else(|| "vi".to_owned());
    // As in git, the variable is a shell command, and the path is its argument.
    let status = Command::new("sh").args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file.path()).status()?;
    if !status.success() {
        return Err(io::Error::other(format!("`{editor}` ended with {status}; set EDITOR to your editor")));
    }
    fs::read_to_string(&file)
}
