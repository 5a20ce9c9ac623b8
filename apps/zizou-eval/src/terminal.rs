//! Output, progress and Ctrl+C. A closed pipe is no error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use zizou_agent::journal::printable;

pub(crate) fn say(text: impl Display) {
    let _ = writeln!(io::stdout(), "{}", printable(&text.to_string()).trim_end());
}

pub(crate) fn complain(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&text.to_string()).trim_end());
}

/// Asks a question of yes or no, if there is someone to ask. Ctrl+C is a no.
pub(crate) async fn confirm(question: &str) -> io::Result<Option<bool>> {
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return Ok(None);
    }
    let interruption = interruption()?;
    write!(io::stderr(), "{question} [y/N] ")?;
    // The runtime would wait for one of its own threads before the program could end.
    let (sender, line) = oneshot::channel();
    std::thread::spawn(move || sender.send(io::stdin().lines().next()));
    let answer = tokio::select! {
        line = line => line.ok().flatten().transpose()?.unwrap_or_default(),
        () = interruption => String::new(),
    };
    Ok(Some(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")))
}

/// A bar on stderr, hidden when that is not a terminal.
pub(crate) fn progress_bar() -> ProgressBar {
    let style =
        ProgressStyle::with_template("{bar:24} {elapsed} {wide_msg}").unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(0).with_style(style).with_finish(indicatif::ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_secs(1));
    bar
}

/// Starts listening at once, and completes on Ctrl+C, a request to terminate, or the terminal closing.
pub(crate) fn interruption() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = hangup.recv() => {}
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
