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
    after_body: AfterBody,
}

/// What follows the body.
#[derive(Clone, Debug)]
enum AfterBody {
    End,
    Silence,
    Forever(Vec<u8>),
}

impl Answer {
    /// A response with this status and body.
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self::bytes(status, body.to_string().into_bytes())
    }

    /// A response whose body is not text.
    pub fn bytes(status: u16, body: Vec<u8>) -> Self {
        Self { status, headers: Vec::new(), body, chunk_size: usize::MAX, after_body: AfterBody::End }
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
        Self { after_body: AfterBody::Silence, ..self }
    }

    /// Sends `text` after the body, over and over.
    #[must_use]
    pub fn then_repeat(self, text: &str) -> Self {
        Self { after_body: AfterBody::Forever(text.into()), ..self }
    }

    fn into_response(self) -> Response {
        let chunks: Vec<_> =
            self.body.chunks(self.chunk_size).map(|chunk| Ok::<_, Infallible>(chunk.to_vec())).collect();
        let after_body = match self.after_body {
            AfterBody::End => stream::empty().boxed(),
            AfterBody::Silence => stream::pending().boxed(),
            AfterBody::Forever(bytes) => stream::repeat(Ok(bytes)).boxed(),
        };
        let mut response = Response::builder().status(self.status);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        response.body(Body::from_stream(stream::iter(chunks).chain(after_body))).unwrap()
    }
}

/// A model call that the server received.
#[derive(Clone, Debug)]
pub struct Received {
    /// The path, without the query.
    pub path: String,
    /// The body as JSON, or null if it is not JSON.
    pub body: Value,
    /// The body as it was sent.
    pub bytes: Vec<u8>,
    /// The body as text, for one that is not JSON.
    pub text: String,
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
/// It answers look-ups itself: as an Ollama with one model, `model`, which has tools, and with an empty model list.
pub struct Server {
    url: String,
    received: Arc<Mutex<Vec<Received>>>,
    model_list: Arc<Mutex<Answer>>,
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
        let model_list = Arc::new(Mutex::new(Answer::new(200, json!({"data": []}))));
        let listed = Arc::clone(&model_list);
        let app = Router::new().fallback(move |request| {
            handle(request, Arc::clone(&respond), Arc::clone(&log), listed.lock().unwrap().clone())
        });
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
        Self { url, received, model_list, _stop: stop }
    }

    /// Gives this answer to whoever asks for its models.
    #[must_use]
    pub fn listing(self, answer: Answer) -> Self {
        *self.model_list.lock().unwrap() = answer;
        self
    }

    /// The server's address, with no trailing slash.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The model calls so far, oldest first.
    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    /// The variables that point every built-in provider here, each with `key`, and keep the clouds' metadata services from
    /// being asked.
    pub fn variables(&self, key: &str) -> Vec<(String, String)> {
        let urls =
            ["ANTHROPIC", "OPENAI", "GOOGLE_GEMINI", "GROQ", "OPENROUTER"].map(|name| format!("{name}_BASE_URL"));
        let keys = ["ANTHROPIC", "OPENAI", "GEMINI", "GROQ", "OPENROUTER"].map(|name| format!("{name}_API_KEY"));
        let urls = urls.into_iter().chain(["OLLAMA_HOST".to_owned()]).map(|name| (name, self.url.clone()));
        let switches = ["AWS_EC2_METADATA_DISABLED", "NO_GCE_CHECK"].map(|name| (name.to_owned(), "true".to_owned()));
        urls.chain(keys.map(|name| (name, key.to_owned()))).chain(switches).collect()
    }
}

async fn handle(
    request: Request,
    respond: Arc<Mutex<Responder>>,
    log: Arc<Mutex<Vec<Received>>>,
    model_list: Answer,
) -> Response {
    let (head, body) = request.into_parts();
    let bytes = to_bytes(body, usize::MAX).await.unwrap_or_default();
    let arrived = Instant::now();
    let answer = match head.uri.path() {
        "/api/version" => Answer::new(200, json!({"version": "0.24.0"})),
        "/api/tags" => Answer::new(200, json!({"models": [{"name": "model", "size": 1}]})),
        "/api/show" => Answer::new(200, json!({"capabilities": ["completion", "tools", "vision"]})),
        "/props" => Answer::new(404, "not found"),
        path if path.ends_with("/models") => model_list,
        path => {
            let body = serde_json::from_slice(&bytes).unwrap_or_default();
            let received = Received {
                text: String::from_utf8_lossy(&bytes).into_owned(),
                path: path.to_owned(),
                body,
                bytes: bytes.to_vec(),
                size: bytes.len(),
                arrived,
                headers: head.headers,
            };
            let answer = respond.lock().unwrap()(&received);
            log.lock().unwrap().push(received);
            answer
        }
    };
    answer.into_response()
}
