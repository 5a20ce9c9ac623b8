//! What is piped in to `zizou -p`.

use std::io::{self, IsTerminal, Read};
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::output::complain;

const MAX_BYTES: u64 = 8 << 20;
const SILENT_WAIT: Duration = Duration::from_secs(1);

/// Reads stdin to its end, unless it is a terminal.
///
/// A slow program before the pipe looks just like a pipe that nobody will close, so a long wait is announced,
/// and never cut short.
pub(crate) async fn read() -> Result<String> {
    if io::stdin().is_terminal() {
        return Ok(String::new());
    }
    let mut reading = tokio::task::spawn_blocking(|| {
        let mut bytes = Vec::new();
        io::stdin().take(MAX_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
    });
    let bytes = match tokio::time::timeout(SILENT_WAIT, &mut reading).await {
        Ok(read) => read??,
        Err(_) => {
            complain("zizou: waiting for the end of piped input; if you are piping nothing in, add < /dev/null");
            reading.await??
        }
    };
    ensure!(bytes.len() as u64 <= MAX_BYTES, "more than 8 MB were piped in; save them to a file, and name that");
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}
