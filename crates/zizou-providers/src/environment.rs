//! Environment variables as a value, so that nothing here reads the process's own.

use std::collections::BTreeMap;
use std::fmt;
use std::io;
use std::process::{Output, Stdio};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

/// Long enough to unlock a password manager.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_OUTPUT_BYTES: usize = 1 << 20;

#[derive(Clone, Default)]
pub(crate) struct Environment(Arc<BTreeMap<String, String>>);

impl Environment {
    /// A variable's value, unless it is blank.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// The name and value of the first of these that is set.
    pub(crate) fn first<'n>(&self, names: &'n [impl AsRef<str>]) -> Option<(&'n str, &str)> {
        names.iter().find_map(|name| Some((name.as_ref(), self.get(name.as_ref())?)))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (String, String)> {
        self.0.iter().map(|(name, value)| (name.clone(), value.clone()))
    }

    /// Fills in each `${NAME}`. The error is the name of one that is not set.
    pub(crate) fn expand<'t>(&self, template: &'t str) -> Result<String, &'t str> {
        placeholders(template).try_fold(template.to_owned(), |text, name| {
            Ok(text.replace(&format!("${{{name}}}"), self.get(name).ok_or(name)?))
        })
    }

    /// Runs a program that prints credentials.
    pub(crate) async fn run(&self, program: &str, arguments: &[&str]) -> io::Result<Output> {
        let mut command = Command::new(program);
        // Not in the workspace, where a cloned repository could supply the script that a relative path names.
        command.current_dir(self.get("HOME").unwrap_or("/"));
        command.args(arguments).env_clear().envs(self.iter()).stdin(Stdio::null()).kill_on_drop(true);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (stdout, stderr) = (read_all(child.stdout.take()), read_all(child.stderr.take()));
        let output = async {
            let (stdout, stderr, status) = tokio::try_join!(stdout, stderr, child.wait())?;
            Ok(Output { status, stdout, stderr })
        };
        let too_slow = |_| io::Error::other(format!("it did not end within {COMMAND_TIMEOUT:?}"));
        tokio::time::timeout(COMMAND_TIMEOUT, output).await.map_err(too_slow)?
    }
}

impl FromIterator<(String, String)> for Environment {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(variables: I) -> Self {
        Self(Arc::new(variables.into_iter().collect()))
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Environment(…)")
    }
}

async fn read_all(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(MAX_OUTPUT_BYTES as u64 + 1).read_to_end(&mut bytes).await?;
    }
    if bytes.len() > MAX_OUTPUT_BYTES {
        return Err(io::Error::other(format!("it printed more than {} MiB", MAX_OUTPUT_BYTES >> 20)));
    }
    Ok(bytes)
}

/// The name in each `${NAME}`.
pub(crate) fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    template.split("${").skip(1).filter_map(|rest| rest.split_once('}')).map(|(name, _)| name)
}
