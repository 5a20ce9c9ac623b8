//! An HTTP server on loopback that answers as a test tells it to.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::HeaderMap;
use axum::response::Response;
use axum::serve::ListenerExt;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::oneshot;

/// What the server sends back.
#[derive(Clone, Debug)]
pub struct Answer {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
    chunk_size: usize,
    stalls: bool,
}

impl Answer {
    /// A response with this status and body.
    pub fn new(status: u16, body: impl ToString) -> Self {
        let body = body.to_string().into_bytes();
        Self { status, headers: Vec::new(), body, chunk_size: usize::MAX, stalls: false }
    }

    /// Adds a header.
    #[must_use]
    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    /// Sends the body this many bytes at a time.
    #[must_use]
    pub fn in_chunks(self, chunk_size: usize) -> Self {
        Self { chunk_size, ..self }
    }

    /// Leaves the connection open and silent after the body.
    #[must_use]
    pub fn then_stall(self) -> Self {
        Self { stalls: true, ..self }
    }

    fn into_response(self) -> Response {
        let chunks: Vec<_> =
            self.body.chunks(self.chunk_size).map(|chunk| Ok::<_, Infallible>(chunk.to_vec())).collect();
        let silence = stream::pending().take(usize::from(self.stalls));
        let mut response = Response::builder().status(self.status);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        response.body(Body::from_stream(stream::iter(chunks).chain(silence))).unwrap()
    }
}

/// A model call that the server received.
#[derive(Clone, Debug)]
pub struct Received {
    /// The path, without the query.
    pub path: String,
    /// The body.
    pub body: Value,
    /// The body's size in bytes.
    pub size: usize,
    /// When it had arrived whole.
    pub arrived: Instant,
    headers: HeaderMap,
}

impl Received {
    /// A header's value, or `""`.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// Whether `text` is anywhere in the body's JSON.
    pub fn contains(&self, text: &str) -> bool {
        self.body.to_string().contains(text)
    }
}

type Responder = dyn FnMut(&Received) -> Answer + Send;

/// A model server with a thread of its own, stopped when dropped.
///
/// It answers Ollama's look-ups itself, as a server with one model: `model`, which has tools.
pub struct Server {
    url: String,
    received: Arc<Mutex<Vec<Received>>>,
    _stop: oneshot::Sender<()>,
}

impl Server {
    /// Gives these answers in order, and a 400 after the last.
    pub fn scripted(answers: impl IntoIterator<Item = Answer>) -> Self {
        let mut answers: VecDeque<_> = answers.into_iter().collect();
        Self::start(move |_| answers.pop_front().unwrap_or_else(|| Answer::new(400, json!({"error": "script ended"}))))
    }

    /// Answers each model call with `respond`.
    pub fn start(respond: impl FnMut(&Received) -> Answer + Send + 'static) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let received = Arc::default();
        let respond: Arc<Mutex<Responder>> = Arc::new(Mutex::new(respond));
        let log = Arc::clone(&received);
        let app = Router::new().fallback(move |request| handle(request, Arc::clone(&respond), Arc::clone(&log)));
        let (stop, stopped) = oneshot::channel();
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                let listener = listener.tap_io(|connection| connection.set_nodelay(true).unwrap());
                tokio::select! {
                    _ = axum::serve(listener, app).into_future() => {}
                    _ = stopped => {}
                }
            });
        });
        Self { url, received, _stop: stop }
    }

    /// The server's address, with no trailing slash.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The model calls so far, oldest first.
    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    /// The variables that point every built-in provider here, each with `key`.
    pub fn variables(&self, key: &str) -> Vec<(String, String)> {
        let urls =
            ["ANTHROPIC", "OPENAI", "GOOGLE_GEMINI", "GROQ", "OPENROUTER"].map(|name| format!("{name}_BASE_URL"));
        let keys = ["ANTHROPIC", "OPENAI", "GEMINI", "GROQ", "OPENROUTER"].map(|name| format!("{name}_API_KEY"));
        let urls = urls.into_iter().chain(["OLLAMA_HOST".to_owned()]).map(|name| (name, self.url.clone()));
        urls.chain(keys.map(|name| (name, key.to_owned()))).collect()
    }
}

async fn handle(request: Request, respond: Arc<Mutex<Responder>>, log: Arc<Mutex<Vec<Received>>>) -> Response {
    let (head, body) = request.into_parts();
    let bytes = to_bytes(body, usize::MAX).await.unwrap_or_default();
    let arrived = Instant::now();
    let answer = match head.uri.path() {
        "/api/version" => Answer::new(200, json!({"version": "0.24.0"})),
        "/api/tags" => Answer::new(200, json!({"models": [{"name": "model", "size": 1}]})),
        "/api/show" => Answer::new(200, json!({"capabilities": ["completion", "tools", "vision"]})),
        "/props" => Answer::new(404, "not found"),
        path => {
            let body = serde_json::from_slice(&bytes).unwrap_or_default();
            let received = Received { path: path.to_owned(), body, size: bytes.len(), arrived, headers: head.headers };
            let answer = respond.lock().unwrap()(&received);
            log.lock().unwrap().push(received);
            answer
        }
    };
    answer.into_response()
}
