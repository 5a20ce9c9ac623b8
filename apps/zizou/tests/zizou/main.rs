//! The real program, against a model server on loopback.

#![allow(clippy::unwrap_used, reason = "a helper that cannot do its job fails the test")]

mod chat;
mod formats;
mod headless;
mod mcp;
mod mcp_http;
mod models;
mod setup;
mod undo;

use std::process::Command;

use serde_json::json;
use zizou_testkit::{Folder, Format, Ran, Said, Server};

const KEY: &str = "gsk-never-to-be-shown";

struct Desk {
    project: Folder,
    home: Folder,
    server: Server,
}

impl Desk {
    /// The model makes these replies, and passes every step.
    fn new(replies: impl IntoIterator<Item = Said>) -> Self {
        let mut replies = replies.into_iter().collect::<Vec<_>>().into_iter();
        let server = Server::start(move |request| {
            let verdict = Said::call("reportVerdict", json!({"passed": true, "reason": "Fine."}));
            let reply = if request.header("x-zizou-stage") == "verify" { Some(verdict) } else { replies.next() };
            reply.unwrap_or_else(|| Said::text("All done.")).answer(Format::Chat)
        });
        Self { project: Folder::empty(), home: Folder::empty(), server }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_zizou"));
        command.args(arguments).current_dir(self.project.path()).env_clear().envs(self.server.variables(KEY));
        command
            .env("HOME", self.home.path())
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("ZIZOU_MODEL", "groq:m");
        command
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    fn configure(&self, text: &str) {
        self.home.write(".config/zizou/config.toml", text);
    }
}

fn write(path: &str, content: &str) -> Said {
    Said::call("writeFile", json!({"path": path, "content": content}))
}
