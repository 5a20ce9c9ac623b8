//! An HTTP proxy that lets a confined command reach the hosts on its list, and no other.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream, lookup_host};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use url::{Position, Url};

use super::allow_list::AllowList;
use crate::rules::{Host, is_private_address};

const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 128;
const MAX_CONNECTIONS: usize = 256;
/// How long a request's head, and then its connection, may take.
const PATIENCE: Duration = Duration::from_secs(30);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

/// It serves until it is dropped.
#[derive(Debug)]
pub(super) struct Proxy {
    pub(super) port: u16,
    _task: JoinSet<()>,
}

impl Proxy {
    pub(super) fn start(listener: std::net::TcpListener, hosts: Arc<AllowList>) -> io::Result<Self> {
        let port = listener.local_addr()?.port();
        listener.set_nonblocking(true)?;
        let mut task = JoinSet::new();
        task.spawn(serve(TcpListener::from_std(listener)?, hosts));
        Ok(Self { port, _task: task })
    }
}

async fn serve(listener: TcpListener, hosts: Arc<AllowList>) {
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((client, _)) => _ = connections.spawn(relay(client, Arc::clone(&hosts))),
            Err(_) => sleep(PAUSE_AFTER_ERROR).await,
        }
    }
}

async fn relay(mut client: TcpStream, hosts: Arc<AllowList>) -> io::Result<()> {
    let request = timeout(PATIENCE, Request::read(&mut client)).await??;
    let mut server = match timeout(PATIENCE, connect(&request, &hosts)).await? {
        Ok(server) => server,
        Err(error) => {
            let status = if error.kind() == io::ErrorKind::PermissionDenied { 403 } else { 502 };
            // Clients show the reason of a tunnel that failed, and the body of a request that did.
            let reply = format!("HTTP/1.1 {status} {error}\r\nconnection: close\r\n\r\n{error}\n");
            return client.write_all(reply.as_bytes()).await;
        }
    };
    if request.is_tunnel {
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
    }
    server.write_all(&request.first_bytes).await?;
    copy_bidirectional(&mut client, &mut server).await.map(drop)
}

/// The name is resolved once, so that it cannot be checked as one address and used as another.
async fn connect(Request { host, port, .. }: &Request, hosts: &AllowList) -> io::Result<TcpStream> {
    let refusal = || {
        let reason = format!("the sandbox keeps commands from this host; the rule web({host}) would allow it");
        io::Error::new(io::ErrorKind::PermissionDenied, reason)
    };
    if !hosts.admit(host, *port) {
        return Err(refusal());
    }
    let is_open = |address: &SocketAddr| !is_private_address(address.ip()) || hosts.names(host);
    let addresses: Vec<_> = lookup_host(format!("{host}:{port}")).await?.filter(is_open).collect();
    if addresses.is_empty() { Err(refusal()) } else { TcpStream::connect(&*addresses).await }
}

struct Request {
    host: Host,
    port: u16,
    is_tunnel: bool,
    /// What the server is sent before the rest is passed through.
    first_bytes: Vec<u8>,
}

impl Request {
    async fn read(client: &mut TcpStream) -> io::Result<Self> {
        let mut bytes = Vec::with_capacity(4 << 10);
        while bytes.len() < MAX_HEAD_BYTES && client.read_buf(&mut bytes).await? > 0 {
            let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
            let mut head = httparse::Request::new(&mut headers);
            if let httparse::Status::Complete(length) = head.parse(&bytes).map_err(io::Error::other)? {
                return Self::of(&head, &bytes[length..]).ok_or_else(|| io::ErrorKind::InvalidData.into());
            }
        }
        Err(io::ErrorKind::InvalidData.into())
    }

    fn of(head: &httparse::Request<'_, '_>, rest: &[u8]) -> Option<Self> {
        let method = head.method?;
        let is_tunnel = method == "CONNECT";
        let url = Url::parse(&format!("{}{}", if is_tunnel { "https://" } else { "" }, head.path?)).ok()?;
        let mut first_bytes = Vec::new();
        if !is_tunnel {
            // The connection leads to one host, so the client must not use it again for another.
            let path = &url[Position::BeforePath..Position::AfterQuery];
            let authority = &url[Position::BeforeHost..Position::AfterPort];
            first_bytes
                .extend(format!("{method} {path} HTTP/1.1\r\nhost: {authority}\r\nconnection: close\r\n").bytes());
            let is_replaced = |name: &str| ["connection", "host"].contains(&name) || name.starts_with("proxy-");
            for header in head.headers.iter().filter(|header| !is_replaced(&header.name.to_lowercase())) {
                first_bytes.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
            }
            first_bytes.extend(b"\r\n");
        }
        first_bytes.extend(rest);
        Some(Self { host: Host::parse(url.host_str()?)?, port: url.port_or_known_default()?, is_tunnel, first_bytes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Rule, Surroundings};

    fn rules(texts: &[&str]) -> Vec<Rule> {
        texts.iter().map(|text| text.parse().unwrap()).collect()
    }

    /// Sends `request` through a proxy, with `PORT` for that of a server on loopback which echoes what it first reads.
    async fn exchange(allowed: &[&str], denied: &[&str], request: &str) -> String {
        let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = server.local_addr().unwrap().port().to_string();
        tokio::spawn(async move {
            let mut stream = server.accept().await.unwrap().0;
            let mut heard = Vec::with_capacity(1 << 10);
            stream.read_buf(&mut heard).await.unwrap();
            stream.write_all(&heard).await.unwrap();
        });
        let hosts = Arc::new(AllowList::new(&Surroundings { deny: rules(denied), ..Surroundings::default() }));
        hosts.open(&rules(allowed), Vec::new());
        let proxy = Proxy::start(std::net::TcpListener::bind("127.0.0.1:0").unwrap(), hosts).unwrap();
        let mut client = TcpStream::connect(("127.0.0.1", proxy.port)).await.unwrap();
        client.write_all(request.replace("PORT", &port).as_bytes()).await.unwrap();
        let mut reply = String::new();
        client.read_to_string(&mut reply).await.unwrap();
        reply.replace(&port, "PORT")
    }

    const TUNNEL: &str = "CONNECT 127.0.0.1:PORT HTTP/1.1\r\n\r\nhello";

    #[tokio::test]
    async fn a_named_host_gets_tunnels_and_plain_requests() {
        let named = ["web(127.0.0.1)"];
        assert_eq!(exchange(&named, &[], TUNNEL).await, "HTTP/1.1 200 Connection established\r\n\r\nhello");
        let plain = "GET http://127.0.0.1:PORT/a?b HTTP/1.1\r\nHost: other\r\nProxy-Connection: keep\r\nA: 1\r\n\r\n";
        let heard = "GET /a?b HTTP/1.1\r\nhost: 127.0.0.1:PORT\r\nconnection: close\r\nA: 1\r\n\r\n";
        assert_eq!(exchange(&named, &[], plain).await, heard);
    }

    #[tokio::test]
    async fn a_host_that_is_unlisted_denied_or_private_under_a_wildcard_is_refused() {
        let named = ["web(127.0.0.1)"];
        for (allowed, denied) in [(&[][..], &[][..]), (&named, &named), (&["web(*)"], &[])] {
            let reply = exchange(allowed, denied, TUNNEL).await;
            assert!(reply.starts_with("HTTP/1.1 403") && reply.contains("web(127.0.0.1)"), "{reply}");
        }
    }
}
