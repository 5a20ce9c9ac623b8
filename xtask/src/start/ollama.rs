//! Finding, installing and running Ollama.

use std::fs::File;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, bail};

use which::which;
use xtask::succeed;

/// Runs the server until its stdin closes, which happens however xtask ends.
const WATCHDOG: &str = r#""$1" serve & read -r _; kill 0"#;
const POLL: Duration = Duration::from_millis(100);
const MAX_POLLS: usize = 300;

pub(super) struct Ollama {
    program: PathBuf,
    data: PathBuf,
}

pub(super) struct Server {
    ollama: Ollama,
    address: SocketAddr,
    watchdog: Child,
}

impl Ollama {
    /// The one on the PATH, or else the place for one in the data folder.
    pub(super) fn locate(data: &Path) -> Result<Self> {
        let program = which("ollama").unwrap_or_else(|_| data.join("ollama/bin/ollama"));
        if !program.is_file() && which("micromamba").is_err() {
            let install = if cfg!(target_os = "macos") {
                "brew install ollama"
            } else {
                "curl -fsSL https://ollama.com/install.sh | sh"
            };
            bail!(
                "there is no API key and no Ollama. Set a key such as ANTHROPIC_API_KEY, or install Ollama:\n  {install}"
            );
        }
        Ok(Self { program, data: data.to_owned() })
    }

    pub(super) fn is_installed(&self) -> bool {
        self.program.is_file()
    }

    pub(super) fn install(self) -> Result<Self> {
        if !self.is_installed() {
            let mut micromamba = Command::new("micromamba");
            micromamba
                .args(["create", "--yes", "--channel", "conda-forge", "ollama=*=cpu*", "--prefix"])
                .arg(self.data.join("ollama"));
            succeed(micromamba.env("MAMBA_ROOT_PREFIX", self.data.join("mamba")).env("MAMBA_REGISTER_ENVS", "false"))?;
        }
        Ok(self)
    }

    /// Starts a server of its own on a free port, so that no other Ollama is disturbed.
    pub(super) fn serve(self) -> Result<Server> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let log_path = self.data.join("ollama.log");
        let log = File::create(&log_path)?;
        let mut shell = self.environment(Command::new("sh"), address);
        shell.args(["-c", WATCHDOG, "sh"]).arg(&self.program).process_group(0);
        let watchdog = shell.stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log).spawn()?;
        let server = Server { ollama: self, address, watchdog };
        for _ in 0..MAX_POLLS {
            if TcpStream::connect(address).is_ok() {
                return Ok(server);
            }
            sleep(POLL);
        }
        bail!("Ollama did not start; see {}", log_path.display())
    }

    fn environment(&self, mut command: Command, address: SocketAddr) -> Command {
        command.env("OLLAMA_HOST", address.to_string()).env("OLLAMA_NO_CLOUD", "1");
        command.env("OLLAMA_MODELS", self.data.join("models")).env("HOME", &self.data);
        command
    }
}

impl Server {
    pub(super) fn address(&self) -> String {
        self.address.to_string()
    }

    /// The `ollama` program, pointed at this server.
    pub(super) fn client(&self) -> Command {
        self.ollama.environment(Command::new(&self.ollama.program), self.address)
    }

    pub(super) fn has(&self, model: &str) -> bool {
        self.client().args(["show", model]).output().is_ok_and(|shown| shown.status.success())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes its stdin first.
        let _ = self.watchdog.wait();
    }
}
