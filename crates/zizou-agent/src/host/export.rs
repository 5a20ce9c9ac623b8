//! `/export`: a session as a Markdown file.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use zizou_journal::{FileChange, printable};
use zizou_tools::ToolKind;

use super::wording::{fenced, tool_title};
use super::{Bill, CommandError};
use crate::clip;
use crate::event::Event;

const MAX_OUTPUT_BYTES: usize = 2_000;

/// Writes the events to `path`, or into it if it is a folder. It never replaces a file.
pub(super) fn export(session: &str, events: &[Event], path: &Path) -> Result<PathBuf, CommandError> {
    let path = if path.is_dir() { unused_name(path, session) } else { path.to_owned() };
    let text = to_markdown(session, events);
    match File::create_new(&path).and_then(|mut file| file.write_all(printable(&text).as_bytes())) {
        Ok(()) => Ok(path),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            Err(CommandError::new(format!("{} exists already; give /export another name", path.display())))
        }
        Err(error) => Err(CommandError::new(format!("cannot write {}: {error}", path.display()))),
    }
}

fn unused_name(folder: &Path, session: &str) -> PathBuf {
    let mut path = folder.join(format!("zizou-{session}.md"));
    let mut number = 1;
    while path.exists() {
        number += 1;
        path = folder.join(format!("zizou-{session}-{number}.md"));
    }
    path
}

fn to_markdown(session: &str, events: &[Event]) -> String {
    let mut bill = Bill::default();
    let mut blocks = vec![format!("# Zizou session {session}")];
    for (position, event) in events.iter().enumerate() {
        bill.record(event);
        blocks.extend(blocks_of(event, &events[position..]));
    }
    blocks.extend(["## Cost".to_owned(), bill.to_markdown()]);
    blocks.join("\n\n")
}

/// A call's result is taken from the `later` events, since calls that run together all start first.
fn blocks_of(event: &Event, later: &[Event]) -> Vec<String> {
    match event {
        Event::Prompt { text, .. } => vec!["## You".to_owned(), quoted(text), "## Zizou".to_owned()],
        Event::Message { text } if !text.is_empty() => vec![text.trim().to_owned()],
        Event::Planned { plan } => vec!["**Plan**".to_owned(), fenced("", &plan.to_string())],
        Event::ToolStarted { id, name, kind, subject, .. } => {
            let mut blocks = vec![format!("**{}**", tool_title(*kind, name))];
            let mut shown = subject.clone();
            let result =
                later.iter().find(|event| matches!(event, Event::ToolFinished { id: ended, .. } if ended == id));
            let mut diffs = Vec::new();
            if let Some(Event::ToolFinished { ok, output, files, .. }) = result {
                if !ok || matches!(kind, ToolKind::Command | ToolKind::Subagent) {
                    shown = format!("{subject}\n\n{}", clip::middle(output, MAX_OUTPUT_BYTES));
                }
                diffs = diffs_of(files);
            }
            blocks.push(fenced("", &shown));
            blocks.extend(diffs);
            blocks
        }
        // The result of the call that started it is enough, apart from what it changed.
        Event::Subagent { event, .. } => match &**event {
            Event::ToolFinished { files, .. } => diffs_of(files),
            _ => Vec::new(),
        },
        Event::Message { .. } | Event::ToolFinished { .. } | Event::Usage { .. } => Vec::new(),
        Event::StepStarted { total: 1, .. } | Event::StepFinished { .. } => Vec::new(),
        remark => vec![quoted(&remark.to_string())],
    }
}

fn diffs_of(files: &[FileChange]) -> Vec<String> {
    files.iter().map(|file| fenced("diff", &format!("{file}\n{}", file.diff))).collect()
}

fn quoted(text: &str) -> String {
    format!("> {}", text.trim_end().replace('\n', "\n> "))
}
