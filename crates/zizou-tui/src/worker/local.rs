//! Going local: starting Ollama, and pulling a model.

use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use zizou_agent::journal::private_folder;
use zizou_agent::providers::{LocalModel, Ollama, PullProgress};

use super::{Failure, Worker, unless_stopped};

const POLL: Duration = Duration::from_millis(200);
const MAX_POLLS: usize = 150;
/// An empty file in the state folder, which exists once the user has chosen to go local.
const WENT_LOCAL: &str = "went-local";

impl Worker {
    /// After a failure or an interrupt, the set-up screen comes back.
    pub(super) async fn go_local(&mut self) -> Result<bool, Failure> {
        let outcome = unless_stopped(&self.stop.clone(), self.set_up_ollama()).await;
        if self.session.is_none() {
            self.offer_setup();
        }
        outcome.map(|()| true)
    }

    async fn set_up_ollama(&mut self) -> Result<(), Failure> {
        let mut settings = self.chat.settings.clone();
        let ollama = settings.providers.ollama()?;
        if !ollama.is_running().await {
            self.start_server(&ollama).await?;
        }
        if settings.providers.available(settings.providers.get("ollama")?).await?.is_empty() {
            let model = LocalModel::for_this_machine().name;
            let report = |PullProgress { status, completed, total, .. }| match total {
                0 => self.outbox.progress(format!("{model}: {status}"), None),
                _ => {
                    let label = format!("Downloading {model} ({:.1} GB)", total as f64 / 1e9);
                    self.outbox.progress(label, Some(completed as f64 / total as f64));
                }
            };
            ollama.pull(model, report).await?;
        }
        settings.model = None;
        settings.choose(Some("ollama"), None).await?;
        self.adopt(settings).await?;
        // If the file cannot be written, the next start merely asks again.
        let state = &self.chat.settings.state_folder;
        let _ = private_folder(state).and_then(|()| std::fs::write(state.join(WENT_LOCAL), ""));
        Ok(())
    }

    /// Starts Ollama for a user who has gone local before. Returns whether it did.
    pub(super) async fn go_local_again(&mut self) -> bool {
        let has_gone_local = self.chat.settings.state_folder.join(WENT_LOCAL).exists();
        match self.chat.settings.providers.ollama() {
            Ok(ollama) if has_gone_local && !ollama.is_running().await => self.start_server(&ollama).await.is_ok(),
            _ => false,
        }
    }

    async fn start_server(&mut self, ollama: &Ollama) -> Result<(), Failure> {
        self.outbox.progress("Starting Ollama", None);
        let mut command = Command::new("ollama");
        command.arg("serve").env_clear().envs(&self.chat.settings.surroundings.variables);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        let spawned = command.spawn().map_err(|error| {
            format!("cannot start Ollama ({error}); install it from https://ollama.com/download, and try again")
        })?;
        self.local_server = Some(spawned);
        for _ in 0..MAX_POLLS {
            if ollama.is_running().await {
                return Ok(());
            }
            tokio::time::sleep(POLL).await;
        }
        Err("Ollama did not start; run `ollama serve` in another terminal to see why".into())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};
        // The whole group is ended, since each loaded model is a process of its own.
        if let Some(group) = self.local_server.as_ref().and_then(|server| Pid::from_raw(server.id()? as i32)) {
            let _ = kill_process_group(group, Signal::TERM);
        }
    }
}
