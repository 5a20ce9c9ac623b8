//! A server that is a program.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use crate::Surroundings;
use crate::child::GroupLeader;

const KEPT_ERROR_BYTES: usize = 400;
/// How long to wait for stderr, since a crash can be noticed before the server's last output has been read.
const STDERR_PATIENCE: Duration = Duration::from_millis(50);

/// A server's process. It is killed on drop with its group, since `npx` and its like start another.
pub(super) struct Program {
    _child: GroupLeader,
    errors: Arc<Mutex<Vec<u8>>>,
}

impl Program {
    pub(super) fn start(
        words: &[String],
        variables: &BTreeMap<String, String>,
        folder: &Path,
        surroundings: &Surroundings,
    ) -> Result<(Self, (ChildStdout, ChildStdin)), String> {
        let (program, arguments) = words.split_first().ok_or("its command is empty")?;
        if !folder.is_dir() {
            return Err(format!("its folder {} does not exist", folder.display()));
        }
        let mut command = Command::new(program);
        command.args(arguments).current_dir(folder).process_group(0);
        command.env_clear().envs(&surroundings.variables).envs(variables);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| format!("cannot start {program}: {error}"))?;

        let errors = Arc::default();
        tokio::spawn(keep_tail(child.stderr.take(), Arc::clone(&errors)));
        let streams = child.stdout.take().zip(child.stdin.take()).ok_or("it has no standard streams")?;
        Ok((Self { _child: GroupLeader(child), errors }, streams))
    }

    /// The end of what it wrote to stderr, as an addition to a message.
    pub(super) async fn stderr_tail(&self) -> String {
        tokio::time::sleep(STDERR_PATIENCE).await;
        let errors = self.errors.lock();
        match String::from_utf8_lossy(&errors).trim() {
            "" => String::new(),
            words => format!("; it said: {words}"),
        }
    }
}

async fn keep_tail(stream: Option<ChildStderr>, tail: Arc<Mutex<Vec<u8>>>) {
    let (Some(mut stream), mut chunk) = (stream, vec![0; 8 << 10]) else { return };
    while let Ok(length @ 1..) = stream.read(&mut chunk).await {
        let mut tail = tail.lock();
        tail.extend(&chunk[..length]);
        let excess = tail.len().saturating_sub(KEPT_ERROR_BYTES);
        tail.drain(..excess);
    }
}
