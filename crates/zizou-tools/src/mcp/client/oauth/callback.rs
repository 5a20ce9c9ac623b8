//! The loopback address that the browser comes back to.

use std::net::Ipv4Addr;

use reqwest::Url;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

const MAX_HEAD_BYTES: u64 = 64 << 10;

pub(super) struct Callback {
    listener: TcpListener,
    address: String,
}

pub(super) struct Answer {
    pub(super) code: String,
    pub(super) issuer: Option<String>,
}

impl Callback {
    pub(super) async fn listen(port: Option<u16>) -> Result<Self, String> {
        let cannot_listen =
            |error| format!("cannot listen for the browser: {error}; set another `oauth.callback_port`");
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.unwrap_or(0))).await.map_err(cannot_listen)?;
        let address = format!("http://{}/callback", listener.local_addr().map_err(cannot_listen)?);
        Ok(Self { listener, address })
    }

    pub(super) fn address(&self) -> &str {
        &self.address
    }

    /// Waits for the visit that carries `state`. A browser also asks for icons, and opens connections that stay idle.
    pub(super) async fn answer(self, state: &str) -> Result<Answer, String> {
        let mut visits = JoinSet::new();
        let visit = loop {
            tokio::select! {
                accepted = self.listener.accept() => {
                    let (stream, _) = accepted.map_err(|error| format!("cannot listen for the browser: {error}"))?;
                    visits.spawn(receive(stream, state.to_owned()));
                }
                Some(ended) = visits.join_next() => {
                    if let Ok(Some(visit)) = ended {
                        break visit;
                    }
                }
            }
        };
        let Some(code) = parameter(&visit, "code") else {
            let reason = parameter(&visit, "error_description").or_else(|| parameter(&visit, "error"));
            return Err(format!("the login was refused: {}", reason.as_deref().unwrap_or("no reason was given")));
        };
        Ok(Answer { code, issuer: parameter(&visit, "iss") })
    }
}

pub(super) fn parameter(address: &Url, name: &str) -> Option<String> {
    address.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

/// Answers one request, and returns its address if that carries `state`.
async fn receive(mut stream: TcpStream, state: String) -> Option<Url> {
    let mut lines = BufReader::new((&mut stream).take(MAX_HEAD_BYTES)).lines();
    let first = lines.next_line().await.ok()??;
    while !lines.next_line().await.ok()??.is_empty() {}

    let address = Url::parse(&format!("http://localhost{}", first.split(' ').nth(1)?)).ok();
    let awaited = address.filter(|address| parameter(address, "state") == Some(state));
    let (status, text) = match awaited {
        Some(_) => ("200 OK", "Zizou has the answer. You can close this tab, and go back to the terminal."),
        None => ("404 Not Found", "This is not the login that Zizou is waiting for."),
    };
    let head = format!("HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n", text.len());
    let _ = stream.write_all(format!("{head}Connection: close\r\n\r\n{text}").as_bytes()).await;
    awaited
}
