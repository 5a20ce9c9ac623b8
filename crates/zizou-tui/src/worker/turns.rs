//! The jobs that are turns of the session.

use std::path::PathBuf;
use std::time::Instant;

use zizou_agent::tools::detect_test_command;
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
        let configured = self.chat.settings.test.clone();
        let path = path.filter(|path| path.trim_end_matches('/') != ".");
        // A path that is a project of its own is tested as one.
        let inner = path.filter(|path| is_project(root.join(path))).and_then(|path| {
            Some(format!("cd {} && {}", shlex::try_quote(path).ok()?, detect_test_command(&root.join(path))?))
        });
        let command = match inner {
            Some(command) => command,
            None => {
                let command = configured.or_else(|| detect_test_command(root));
                narrowed(command.ok_or("no tests were found; set `test = \"COMMAND\"` in zizou.toml")?, path)?
            }
        };
        let status = relay(self.session()?.run(command), &outbox, |_| {}).await;
        if status == Status::Done {
            outbox.note(Tone::Good, "no test failed");
        }
        Ok(status != Status::Cancelled)
    }
}

fn is_project(folder: PathBuf) -> bool {
    ["Cargo.toml", "package.json", "go.mod", "pyproject.toml"].iter().any(|manifest| folder.join(manifest).is_file())
}

/// `command`, for the tests at `path` alone.
fn narrowed(command: String, path: Option<&str>) -> Result<String, Failure> {
    let Some(path) = path else { return Ok(command) };
    let quoted = shlex::try_quote(path)?;
    if let Some((python, _)) = command.split_once(" -m unittest") {
        let discovery = if path.ends_with(".py") { "" } else { "discover -s " };
        return Ok(format!("{python} -m unittest {discovery}{quoted}"));
    }
    Ok(match command.as_str() {
        "cargo test" => {
            shlex::try_join(["cargo", "test"].into_iter().chain(cargo_filter(path).iter().map(String::as_str)))?
        }
        "make test" => return Err("`make test` takes no path; use /test alone".into()),
        "npm test" => format!("npm test -- {quoted}"),
        "go test ./..." => format!("go test ./{quoted}"),
        _ => format!("{command} {quoted}"),
    })
}

/// Cargo picks tests by target and module, and not by path.
fn cargo_filter(path: &str) -> Vec<String> {
    let parts: Vec<_> =
        path.trim_end_matches(".rs").split('/').filter(|part| !["", ".", "mod"].contains(part)).collect();
    let start = parts.iter().position(|part| ["src", "tests"].contains(part)).unwrap_or(0);
    let manifest = (start > 0).then(|| format!("--manifest-path={}/Cargo.toml", parts[..start].join("/")));
    let filter = match &parts[start..] {
        ["tests"] => Some("--tests".to_owned()),
        ["tests", target, ..] => Some(format!("--test={target}")),
        [] | ["src"] | ["src", "lib" | "main"] => None,
        ["src", modules @ ..] | modules => Some(modules.join("::")),
    };
    manifest.into_iter().chain(filter).collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_passed_as_each_runner_takes_it() {
        for (command, path, expected) in [
            ("cargo test", "tests/api.rs", "cargo test '--test=api'"),
            ("cargo test", "src/lib.rs", "cargo test"),
            ("cargo test", "src/parser/words/", "cargo test parser::words"),
            ("cargo test", "src/parser/mod.rs", "cargo test parser"),
            ("python3 -m unittest discover -s tests", "tests/test_a.py", "python3 -m unittest tests/test_a.py"),
            ("python3 -m unittest", "tests", "python3 -m unittest discover -s tests"),
            ("npm test", "a b.js", "npm test -- 'a b.js'"),
            ("go test ./...", "pkg/x", "go test ./pkg/x"),
            ("python3 -m pytest", "x; rm y", "python3 -m pytest 'x; rm y'"),
        ] {
            assert_eq!(narrowed(command.to_owned(), Some(path)).unwrap(), expected);
        }
    }
}
