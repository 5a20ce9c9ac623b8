//! Reaching a server.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rustix::process::{Pid, Signal, kill_process_group};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use crate::Surroundings;

const KEPT_ERROR_BYTES: usize = 400;

/// A server's process. It is killed on drop with its group, since `npx` and its like start another.
pub(super) struct Program {
    child: Child,
    errors: Arc<Mutex<Vec<u8>>>,
}

impl Program {
    pub(super) fn start(
        words: &[String],
        variables: &BTreeMap<String, String>,
        root: &Path,
        surroundings: &Surroundings,
    ) -> Result<(Self, (ChildStdout, ChildStdin)), String> {
        let (program, arguments) = words.split_first().ok_or("its command is empty")?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(root).process_group(0);
        command.env_clear().envs(&surroundings.variables).envs(variables);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| format!("cannot start {program}: {error}"))?;

        let errors = Arc::default();
        tokio::spawn(keep_tail(child.stderr.take(), Arc::clone(&errors)));
        let streams = child.stdout.take().zip(child.stdin.take()).ok_or("it has no standard streams")?;
        Ok((Self { child, errors }, streams))
    }

    /// The end of what it wrote to stderr, as an addition to a message.
    pub(super) fn last_words(&self) -> String {
        let errors = self.errors.lock();
        match String::from_utf8_lossy(&errors).trim() {
            "" => String::new(),
            words => format!("; it said: {words}"),
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if let Some(group) = self.child.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process_group(group, Signal::KILL);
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

pub(super) fn http(
    url: &str,
    headers: &BTreeMap<String, String>,
) -> Result<StreamableHttpClientTransport<reqwest::Client>, Box<dyn Error>> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is small and builds with cc alone")]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let tls = rustls::ClientConfig::builder_with_provider(cryptography).with_safe_default_protocol_versions()?;
    // A redirect would carry the headers to another host.
    let mut client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let address = reqwest::Url::parse(url)?;
    // Plain HTTP must work on a machine that has no certificates.
    let tls = match address.scheme() {
        "https" => tls.with_platform_verifier()?,
        _ => tls.with_root_certificates(rustls::RootCertStore::empty()),
    };
    client = client.tls_backend_preconfigured(tls.with_no_client_auth());
    if address.host_str().is_some_and(is_loopback) {
        client = client.no_proxy();
    }
    let header = |(name, value): (&String, &String)| Ok((name.parse()?, value.parse()?));
    let headers = headers.iter().map(header).collect::<Result<_, Box<dyn Error>>>()?;
    let settings = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
    Ok(StreamableHttpClientTransport::with_client(client.build()?, settings))
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    address.is_ok_and(|address| address.is_loopback()) || host == "localhost" || host.ends_with(".localhost")
}
