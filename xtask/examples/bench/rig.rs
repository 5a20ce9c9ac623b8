//! An instant model server, and a home folder that points each agent at it.

use std::collections::VecDeque;
use std::env;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use parking_lot::{Mutex, MutexGuard};
use serde_json::json;
use zizou_testkit::{Answer, Folder, Format, Received, Said, Server};

use super::figures::{milliseconds, peak_megabytes};

pub(super) const SETTINGS: &str = ".config/zizou/config.toml";
/// Its window is so large that a long session is never compacted.
const ZIZOU_MODELS: &str = "[models.\"bench:model\"]\ncontext = 100000000\n";

pub(super) struct Rig {
    pub(super) home: Folder,
    script: Arc<Mutex<Script>>,
    _server: Server,
}

#[derive(Default)]
struct Script {
    replies: VecDeque<Said>,
    process: Option<u32>,
    requests: Vec<Request>,
    peak_megabytes: f64,
}

struct Request {
    arrived: Instant,
    answered: Instant,
    bytes: usize,
}

/// The figures of one turn.
pub(super) struct Turn {
    pub(super) to_first_request: f64,
    pub(super) first_request_bytes: f64,
    /// From each reply to the next request.
    pub(super) rounds: Vec<f64>,
    /// As it stood at the last request.
    pub(super) peak_megabytes: f64,
}

impl Rig {
    pub(super) fn new() -> Self {
        let script = Arc::<Mutex<Script>>::default();
        let shared = Arc::clone(&script);
        let server = Server::start(move |request| shared.lock().answer(request));
        let url = format!("{}/v1", server.url());
        let pi = json!({"baseUrl": url, "api": "openai-completions", "apiKey": "none", "models": [{"id": "model"}]});
        let home = Folder::with(&[
            (SETTINGS, &format!("model = \"bench:model\"\n[providers.bench]\nbase_url = \"{url}\"\n")),
            (".config/zizou/models.toml", ZIZOU_MODELS),
            (".codex/config.toml", &include_str!("codex.toml").replace("URL", &url)),
            (".pi/agent/models.json", &json!({"providers": {"bench": pi}}).to_string()),
        ]);
        Self { home, script, _server: server }
    }

    pub(super) fn command(&self, program: &Path, workspace: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(workspace).env_clear().env("PATH", env::var_os("PATH").unwrap_or_default());
        command.env("HOME", self.home.path()).env("PI_OFFLINE", "1").env("PI_TELEMETRY", "0");
        command
    }

    /// Runs `command`, whose model makes these replies and then ends the turn.
    pub(super) fn turn(&self, command: &mut Command, replies: impl IntoIterator<Item = Said>) -> Result<Turn> {
        let mut script = self.script();
        *script = Script { replies: replies.into_iter().collect(), ..Script::default() };
        let started = Instant::now();
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        script.process = Some(child.id());
        drop(script);

        let output = child.wait_with_output()?;
        let Script { replies, requests, peak_megabytes, .. } = std::mem::take(&mut *self.script());
        let has_finished = output.status.success() && replies.is_empty() && !requests.is_empty();
        ensure!(
            has_finished,
            "{:?} did not finish: {}",
            command.get_program(),
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(Turn {
            to_first_request: milliseconds(requests[0].arrived - started),
            first_request_bytes: requests[0].bytes as f64,
            rounds: requests.windows(2).map(|pair| milliseconds(pair[1].arrived - pair[0].answered)).collect(),
            peak_megabytes,
        })
    }

    fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock()
    }
}

impl Script {
    fn answer(&mut self, request: &Received) -> Answer {
        let format = if request.path.ends_with("/responses") { Format::Responses } else { Format::Chat };
        if request.header("x-zizou-stage") == "verify" {
            return Said::call("reportVerdict", json!({"passed": true, "reason": "Fine."})).answer(format);
        }
        let reply = self.replies.pop_front().unwrap_or_else(|| {
            self.peak_megabytes = self.process.map_or(0.0, peak_megabytes);
            Said::text("Done.")
        });
        let answer = reply.answer(format);
        self.requests.push(Request { arrived: request.arrived, answered: Instant::now(), bytes: request.size });
        answer
    }
}

/// A git repository of so many Python files, each with a dozen functions.
pub(super) fn repository(files: usize) -> Folder {
    let folder = Folder::empty();
    for file in 0..files {
        let function = |n| format!("def step_{file}_{n}(rows):\n    return step_{}_{n}(rows) + {n}\n\n", file / 2);
        folder.write(format!("package{}/module{file}.py", file % 200), (0..12).map(function).collect::<String>());
    }
    folder.commit("Start");
    // Otherwise the disk would still be catching up during the first measurements.
    let _ = Command::new("sync").status();
    folder
}

pub(super) fn shell(command: String) -> Said {
    Said::call("runBash", json!({"command": command}))
}
