//! A program under a pseudo-terminal.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
/// What some programs ask a terminal before they draw, and its answers.
const QUERIES: [(&str, &str); 2] = [("\x1b[6n", "\x1b[1;1R"), ("\x1b[c", "\x1b[?62c")];

/// A running program and its screen. The program is killed on drop.
pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    /// All that the program has written.
    pub written: String,
}

impl Terminal {
    /// Starts `command`, with the variables that were set on it and no others.
    pub fn start(command: &Command, columns: u16, rows: u16) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows, cols: columns, ..PtySize::default() }).unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap_or_default()));
        command.get_current_dir().into_iter().for_each(|folder| builder.cwd(folder));

        let ((sender, output), mut reader) = (mpsc::channel(), pair.master.try_clone_reader().unwrap());
        std::thread::spawn(move || {
            let mut chunk = vec![0; 64 << 10];
            while let Ok(length @ 1..) = reader.read(&mut chunk) {
                let _ = sender.send(chunk[..length].to_vec());
            }
        });
        let parser = vt100::Parser::new(NonZeroU16::new(rows).unwrap(), NonZeroU16::new(columns).unwrap(), 0);
        let (keyboard, child) = (pair.master.take_writer().unwrap(), pair.slave.spawn_command(builder).unwrap());
        Self { child, master: pair.master, keyboard, output, parser, written: String::new() }
    }

    /// Sends these bytes as keys.
    pub fn send(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Takes in the next output. Returns whether any came in time.
    pub fn read(&mut self, patience: Duration) -> bool {
        let Ok(bytes) = self.output.recv_timeout(patience) else { return false };
        self.parser.process(&bytes);
        let text = String::from_utf8_lossy(&bytes);
        QUERIES.iter().filter(|(query, _)| text.contains(query)).for_each(|(_, answer)| self.send(answer));
        self.written += &text;
        true
    }

    /// Waits until `is_so`.
    pub fn wait_until(&mut self, is_so: impl Fn(&Self) -> bool) {
        while !is_so(self) {
            assert!(self.read(PATIENCE), "the screen stayed at:\n{}", self.screen());
        }
    }

    /// Waits until the screen has `text`.
    pub fn wait_for(&mut self, text: &str) {
        self.wait_until(|terminal| terminal.screen().contains(text));
    }

    /// The text on the screen.
    pub fn screen(&self) -> String {
        self.parser.screen().contents()
    }

    /// The program's process id.
    pub fn process_id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// Waits for the program to end, and returns its exit code.
    pub fn exit_code(&mut self) -> u32 {
        while self.read(PATIENCE) {}
        self.child.wait().unwrap().exit_code()
    }

    /// Whether the terminal is as a shell needs it.
    pub fn is_restored(&self) -> bool {
        let screen = self.parser.screen();
        let reports_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
        let reads_lines =
            self.master.get_termios().is_some_and(|modes| format!("{:?}", modes.local_flags).contains("ICANON"));
        reads_lines && !(reports_mouse || screen.alternate_screen() || screen.bracketed_paste() || screen.hide_cursor())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = self.child.kill();
        }
    }
}
