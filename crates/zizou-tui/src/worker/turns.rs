//! The jobs that are turns of the session.

use std::path::{Path, PathBuf};
use std::time::Instant;

use zizou_agent::tools::TestCommand;
use zizou_agent::{Event, Mode, Status, Turn};

use super::{Failure, Worker};
use crate::message::{Outbox, Tone, Update};

/// What `/evals save` needs of the latest prompt.
pub(super) struct LastTurn {
    pub(super) prompt: String,
    pub(super) read: Vec<PathBuf>,
}

impl Worker {
    pub(super) async fn prompt(&mut self, text: String, mode: Mode) -> Result<bool, Failure> {
        let (outbox, mut read) = (self.outbox.clone(), Vec::new());
        let session = self.session()?;
        session.set_mode(mode);
        let note_read = |event: &Event| match event {
            Event::ToolStarted { name, subject, .. } if name == "readFile" => read.push(subject.into()),
            _ => {}
        };
        let status = relay(session.prompt(&text), &outbox, note_read).await;
        self.last_turn = Some(LastTurn { prompt: text, read });
        Ok(matches!(status, Status::Done | Status::Planned))
    }

    pub(super) async fn compact(&mut self) -> Result<bool, Failure> {
        let outbox = self.outbox.clone();
        Ok(relay(self.session()?.compact(), &outbox, |_| {}).await == Status::Done)
    }

    pub(super) async fn test(&mut self, path: Option<&str>) -> Result<bool, Failure> {
        let (outbox, root) = (self.outbox.clone(), &self.chat.workspace);
        let command = test_line(root, self.chat.settings.test.as_deref(), path)?;
        let status = relay(self.session()?.run_command(command), &outbox, |_| {}).await;
        if status == Status::Done {
            outbox.note(Tone::Good, "no test failed");
        }
        Ok(status != Status::Cancelled)
    }
}

fn test_line(root: &Path, configured: Option<&str>, path: Option<&str>) -> Result<String, Failure> {
    let path = path.filter(|path| path.trim_end_matches('/') != ".");
    // A path that is a project of its own is tested as one.
    if let Some(path) = path.filter(|path| is_project(&root.join(path)))
        && let Some(command) = TestCommand::detect(&root.join(path))
    {
        return Ok(format!("cd {} && {command}", shlex::try_quote(path)?));
    }
    let command = configured.map(TestCommand::new).or_else(|| TestCommand::detect(root));
    let command = command.ok_or("no tests were found; set `test = \"COMMAND\"` in zizou.toml")?;
    match path {
        Some(path) => Ok(command.for_path(path).ok_or(format!("`{command}` takes no path; use /test alone"))?),
        None => Ok(command.to_string()),
    }
}

fn is_project(folder: &Path) -> bool {
    ["Cargo.toml", "package.json", "go.mod", "pyproject.toml"].iter().any(|manifest| folder.join(manifest).is_file())
}

async fn relay(mut turn: Turn<'_>, outbox: &Outbox, mut observe: impl FnMut(&Event)) -> Status {
    let started = Instant::now();
    while let Some(event) = turn.next().await {
        observe(&event);
        outbox.send(Update::Event(event));
    }
    let outcome = turn.outcome().await.map_or_else(|failure| failure.outcome, Box::new);
    let status = outcome.status;
    outbox.send(Update::Ended { outcome, took: started.elapsed() });
    status
}
