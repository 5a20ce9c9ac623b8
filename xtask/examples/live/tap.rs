//! A relay that keeps what a server sends, so that its counts can be read without Zizou's help.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result};
use parking_lot::Mutex;

pub(super) struct Tap {
    pub(super) address: SocketAddr,
    heard: Arc<Mutex<Vec<u8>>>,
}

impl Tap {
    pub(super) fn open(server: &str) -> Result<Self> {
        let server =
            TcpStream::connect(server).with_context(|| format!("no server listens at {server}"))?.peer_addr()?;
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let heard = Arc::default();
        let tap = Self { address: listener.local_addr()?, heard: Arc::clone(&heard) };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let heard = Arc::clone(&heard);
                thread::spawn(move || relay(client, server, &heard));
            }
        });
        Ok(tap)
    }

    /// The sum of each of these JSON fields since the last call.
    pub(super) fn take_sums(&self, fields: [&str; 2]) -> [u64; 2] {
        let heard = std::mem::take(&mut *self.heard.lock());
        let text = String::from_utf8_lossy(&heard);
        let number = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok();
        fields.map(|field| text.split(&format!("\"{field}\":")).skip(1).filter_map(number).sum())
    }
}

fn relay(mut client: TcpStream, server: SocketAddr, heard: &Mutex<Vec<u8>>) -> io::Result<()> {
    let mut server = TcpStream::connect(server)?;
    let mut requests = client.try_clone()?;
    let mut upstream = server.try_clone()?;
    thread::spawn(move || io::copy(&mut requests, &mut upstream).and(upstream.shutdown(Shutdown::Both)));
    let mut chunk = vec![0; 64 << 10];
    while let length @ 1.. = server.read(&mut chunk)? {
        heard.lock().extend(&chunk[..length]);
        client.write_all(&chunk[..length])?;
    }
    client.shutdown(Shutdown::Both)
}
