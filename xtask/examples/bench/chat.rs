//! The chat, from a key to the end of the frame that answers it.

use std::time::{Duration, Instant};

use anyhow::Result;
use zizou_testkit::{Folder, Terminal};

use super::Bench;
use super::figures::{Samples, milliseconds};
use super::history::long_session;
use super::rig::Rig;

const END_OF_FRAME: &str = "\x1b[?2026l";
const PAGE_UP: &str = "\x1b[5~";
const QUIET: Duration = Duration::from_millis(300);

pub(super) fn run(bench: &Bench) -> Result<()> {
    let rig = Rig::new();
    let workspace = Folder::empty();
    long_session(bench, &rig, workspace.path())?;
    let mut chat = Terminal::start(rig.command(&bench.zizou, workspace.path()).arg("--continue"), 120, 40);
    chat.wait_for("Done.");
    settle(&mut chat);
    Samples::take(50, || Ok(time_frames(&mut chat, "x", 1)))?.show("10,000 messages: a key to its frame, ms");
    Samples::take(50, || Ok(time_frames(&mut chat, PAGE_UP, 1)))?.show("10,000 messages: a page up to its frame, ms");
    chat.written.clear();
    chat.read(Duration::from_secs(3));
    Samples::of([chat.written.len() as f64]).show("bytes drawn in three idle seconds");

    let workspace = Folder::empty();
    for file in 0..100_000 {
        workspace.write(format!("area{}/part{}/record_{file}.txt", file % 50, file % 1_000), "");
    }
    let mut chat = Terminal::start(&rig.command(&bench.zizou, workspace.path()), 120, 40);
    chat.wait_for("›");
    chat.send("@record_99999");
    chat.wait_for("record_99999.txt");
    settle(&mut chat);
    chat.send("\x15@");
    settle(&mut chat);
    // The first frame shows the key, and the second its matches.
    let keys = "art7rec4217".split_inclusive(|_| true);
    Samples::of(keys.map(|key| time_frames(&mut chat, key, 2))).show("100,000 files: a key after @ to its matches, ms");
    Ok(())
}

fn settle(chat: &mut Terminal) {
    while chat.read(QUIET) {}
}

fn time_frames(chat: &mut Terminal, key: &str, frames: usize) -> f64 {
    chat.written.clear();
    let started = Instant::now();
    chat.send(key);
    chat.wait_until(|chat| chat.written.matches(END_OF_FRAME).count() >= frames);
    milliseconds(started.elapsed())
}
