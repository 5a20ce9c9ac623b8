//! Running a program that the user has trusted, such as a hook's script: outside the sandbox, and with an input.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::time::timeout;

use crate::Ending;
use crate::child::{GroupLeader, exit_code_of};

const MAX_OUTPUT: u64 = 1 << 20;
/// How long to wait for the end of output that a child in the background may hold open for ever.
const DRAIN: Duration = Duration::from_millis(100);

/// A program, and all that it is given.
#[derive(Clone)]
#[allow(missing_docs, reason = "the names say it")]
pub struct TrustedProgram {
    pub words: Vec<String>,
    pub folder: PathBuf,
    /// Its whole environment.
    pub variables: Vec<(OsString, OsString)>,
    pub input: String,
    pub timeout: Duration,
}

/// How a [`TrustedProgram`] ended, and the start of what it wrote.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub struct ProgramOutput {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
}

impl TrustedProgram {
    /// Runs it until it exits or its time is up. Dropping the future kills it.
    pub async fn run(self) -> io::Result<ProgramOutput> {
        let (program, arguments) = self.words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.folder).process_group(0);
        command.env_clear().envs(self.variables).env("PWD", &self.folder);
        let mut running =
            GroupLeader(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?);

        let (stdin, out, err) = (running.0.stdin.take(), running.0.stdout.take(), running.0.stderr.take());
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let ended = {
            let feed = async {
                // A script is free not to read its input.
                let _ = stdin?.write_all(self.input.as_bytes()).await;
                Some(())
            };
            let mut streams = pin!(async { tokio::join!(feed, keep(out, &mut stdout), keep(err, &mut stderr)) });
            let exit = async {
                tokio::select! {
                    _ = &mut streams => running.0.wait().await,
                    status = running.0.wait() => {
                        let _ = timeout(DRAIN, &mut streams).await;
                        status
                    }
                }
            };
            timeout(self.timeout, exit).await.ok().transpose()?
        };
        let code = ended.map(exit_code_of);
        Ok(ProgramOutput {
            ending: code.map_or(Ending::TimedOut(self.timeout), Ending::Exited),
            stdout: String::from_utf8_lossy(&stdout).into_owned(),
            stderr: String::from_utf8_lossy(&stderr).into_owned(),
        })
    }
}

/// Reads on past the limit, so that the program is not held up.
async fn keep(stream: Option<impl AsyncRead + Unpin>, kept: &mut Vec<u8>) -> Option<()> {
    let mut start = stream?.take(MAX_OUTPUT);
    while start.read_buf(kept).await.ok()? > 0 {}
    tokio::io::copy(&mut start.into_inner(), &mut tokio::io::sink()).await.ok().map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn run(line: &str, timeout: Duration) -> ProgramOutput {
        let words = ["bash", "-c", line].map(str::to_owned).into();
        let variables = std::env::vars_os().collect();
        TrustedProgram { words, folder: "/".into(), variables, input: "in".to_owned(), timeout }.run().await.unwrap()
    }

    #[tokio::test]
    async fn the_streams_stay_apart_and_bounded() {
        let output = run("cat; head -c 3000000 /dev/zero >&2; exit 2", Duration::from_secs(600)).await;
        assert_eq!((output.ending, output.stdout.as_str(), output.stderr.len()), (Ending::Exited(2), "in", 1 << 20));
    }

    #[tokio::test]
    async fn a_program_that_does_not_end_is_stopped() {
        let limit = Duration::from_millis(10);
        assert_eq!(run("sleep 600", limit).await.ending, Ending::TimedOut(limit));
    }
}
