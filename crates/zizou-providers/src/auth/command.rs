//! A key that a command prints, as a vault or a cloud's own program does.

use parking_lot::Mutex;

use crate::environment::Environment;
use crate::failure::excerpt;
use crate::{ErrorKind, Key, ModelError};

const MAX_KEY_BYTES: usize = 16 << 10;

#[derive(Debug)]
pub(crate) struct KeyCommand {
    /// Hidden from `Debug`, since people write keys into commands.
    command: Key,
    prints_a_token: bool,
    /// Held while the command runs, so that parallel calls run it once.
    running: tokio::sync::Mutex<()>,
    /// Every key so far. The last is the one in use.
    printed: Mutex<Vec<Key>>,
}

impl KeyCommand {
    pub(crate) fn for_key(command: &str) -> Self {
        Self {
            command: Key::new(command),
            prints_a_token: false,
            running: Default::default(),
            printed: Mutex::default(),
        }
    }

    /// A built-in command that prints a bearer token.
    pub(crate) fn for_token(command: &str) -> Self {
        Self { prints_a_token: true, ..Self::for_key(command) }
    }

    pub(crate) fn prints_a_token(&self) -> bool {
        self.prints_a_token
    }

    /// How error messages name the command. A user's own command is never quoted, since it may hold a key.
    pub(crate) fn label(&self) -> String {
        if self.prints_a_token { format!("`{}`", self.command.expose()) } else { "key_command".to_owned() }
    }

    pub(crate) fn printed(&self) -> Vec<Key> {
        self.printed.lock().clone()
    }

    pub(super) async fn key(&self, environment: &Environment) -> Result<Key, ModelError> {
        let _running = self.running.lock().await;
        let known = self.printed.lock().last().cloned();
        match known {
            Some(key) => Ok(key),
            None => self.run(environment).await,
        }
    }

    /// Runs the command again, and says whether that gave another key.
    pub(super) async fn renew(&self, environment: &Environment) -> bool {
        let refused = self.printed.lock().last().cloned();
        let _running = self.running.lock().await;
        self.run(environment).await.is_ok_and(|key| Some(key) != refused)
    }

    async fn run(&self, environment: &Environment) -> Result<Key, ModelError> {
        let failed = |why: String| ModelError::new(ErrorKind::BadKey, format!("the command gave no key ({why})"));
        let output = environment.run("sh", &["-c", self.command.expose()]).await;
        let output = output.map_err(|error| failed(error.to_string()))?;
        if !output.status.success() {
            return Err(failed(format!("{} {}", output.status, excerpt(&output.stderr)).trim_end().to_owned()));
        }
        // Password stores print their notes under the secret.
        let text = String::from_utf8_lossy(&output.stdout);
        let line = text.lines().find(|line| !line.trim().is_empty()).filter(|line| line.len() <= MAX_KEY_BYTES);
        let key = Key::new(line.ok_or_else(|| failed("it must print one line, of at most 16 KiB".to_owned()))?);
        self.printed.lock().push(key.clone());
        Ok(key)
    }
}
