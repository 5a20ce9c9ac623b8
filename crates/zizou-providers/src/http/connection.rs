//! One endpoint of a provider.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use super::bounds::{Bounds, Step, no_progress, too_large};
use crate::auth::Credentials;
use crate::failure;
use crate::network::{Route, body};
use crate::provider::Endpoint;
use crate::wire::{Framer, Framing};
use crate::{Api, ErrorKind, ModelError, Provider, SetupError};

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(20);
/// A finished stream is read to its end only so that the connection can be used again.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(100);
const MAX_LOOKUP_BYTES: usize = 16 << 20;
const MAX_ERROR_BYTES: usize = 256 << 10;

/// Takes each event of a stream.
pub(crate) type OnEvent<'a> = dyn FnMut(&[u8]) -> Result<Step, ModelError> + Send + 'a;

#[derive(Clone, Debug)]
pub(crate) struct Connection {
    provider: Provider,
    endpoint: Endpoint,
    base: Url,
    headers: HeaderMap,
    credentials: Option<Arc<dyn Credentials>>,
    route: Route,
}

impl Connection {
    /// Works out the address and the headers. Nothing is sent yet.
    pub(crate) fn new(provider: &Provider, endpoint: Endpoint) -> Result<Self, SetupError> {
        let access = provider.access(&endpoint)?;
        let base = provider.base_url(&endpoint, &access)?;
        let headers = provider.headers(&endpoint)?;
        let route = Route::to(&base, &provider.environment)?;
        Ok(Self { provider: provider.clone(), endpoint, base, headers, credentials: access.credentials, route })
    }

    /// Like `new`, but also gets the credentials, so that a lack of them fails the set-up and not a call.
    pub(crate) async fn open(provider: &Provider, endpoint: Endpoint) -> Result<Self, SetupError> {
        let connection = Self::new(provider, endpoint)?;
        if let Some(credentials) = &connection.credentials {
            let mut unsent = reqwest::Request::new(Method::GET, connection.base.clone());
            credentials.authorize(&mut unsent).await.map_err(|error| connection.explain(error, None))?;
        }
        Ok(connection)
    }

    pub(crate) fn provider(&self) -> &Provider {
        &self.provider
    }

    pub(crate) fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub(crate) fn base(&self) -> &Url {
        &self.base
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Value, ModelError> {
        self.look_up(self.request(Method::GET, path)).await.map_err(|error| self.explain(error, None))
    }

    pub(crate) async fn post(&self, path: &str, body: &Value) -> Result<Value, ModelError> {
        self.look_up(self.post_request(path, body)).await
    }

    pub(crate) fn post_request(&self, path: &str, body: &Value) -> RequestBuilder {
        self.request(Method::POST, path).json(body)
    }

    /// Sends `request` and passes on its events. Says whether `on_event` ended the stream.
    pub(crate) async fn stream(
        &self,
        request: RequestBuilder,
        framing: Framing,
        bounds: Bounds,
        on_event: &mut OnEvent<'_>,
    ) -> Result<bool, ModelError> {
        let mut time_limit = bounds.first_token;
        let mut deadline = after(time_limit);
        let mut response = timeout_at(deadline, self.send(request)).await.map_err(|_| no_progress(time_limit))??;
        let mut framer = Framer::new(framing);
        let mut received = 0;
        loop {
            let chunk = timeout_at(deadline, response.chunk()).await.map_err(|_| no_progress(time_limit))?;
            let chunk = chunk.map_err(|error| self.route.failure(&error))?;
            received += chunk.as_ref().map_or(0, |bytes| bytes.len() as u64);
            if received > bounds.bytes {
                return Err(too_large(bounds.bytes));
            }
            let events = match &chunk {
                Some(bytes) => framer.push(bytes)?,
                None => framer.finish(),
            };
            for event in events {
                match on_event(&event)? {
                    Step::Stalled => {}
                    Step::Advanced => {
                        time_limit = bounds.idle;
                        deadline = after(time_limit);
                    }
                    Step::Ended => {
                        let _ = timeout(DRAIN_TIMEOUT, body(response, MAX_ERROR_BYTES)).await;
                        return Ok(true);
                    }
                }
            }
            if chunk.is_none() {
                return Ok(false);
            }
            // A timeout lets a chunk that is ready win, and a flood of keep-alives is always ready.
            if Instant::now() > deadline {
                return Err(no_progress(time_limit));
            }
        }
    }

    /// Adds the provider's name and the fix to an error, and takes the secrets out of it.
    pub(crate) fn explain(&self, error: ModelError, model: Option<&str>) -> ModelError {
        let provider = &self.provider;
        let name = provider.name();
        let origin = self.base.origin().ascii_serialization();
        let setting = provider.url_setting(&self.endpoint);
        let fix = match (error.kind, self.endpoint.api, model) {
            (ErrorKind::BadKey, ..) => provider.key_advice(),
            (ErrorKind::NoCredit, ..) => format!("Add credit or raise the limit at {name}, or use another provider."),
            (ErrorKind::PaidOnly, ..) => format!("This model needs a paid key; turn on billing, or try {name}:fast."),
            (ErrorKind::UnknownModel, Api::Ollama, Some(model)) => format!("Run `ollama pull {model}`."),
            (ErrorKind::UnknownModel, _, Some(_)) => "`zizou models` lists the models that you can use.".to_owned(),
            (ErrorKind::Unreachable, Api::Ollama, _) => {
                format!("Start it with `ollama serve`, or correct {setting} ({origin}).")
            }
            (ErrorKind::Unreachable | ErrorKind::UnknownModel, ..) => {
                format!("Check that {origin} is up, and {setting}.")
            }
            _ => String::new(),
        };
        let cause = error.message.trim_end();
        let message = match fix.as_str() {
            "" => format!("{name}: {cause}"),
            fix => format!("{name}: {}. {fix}", cause.trim_end_matches('.')),
        };
        let message = provider.secrets().iter().fold(message, |message, secret| secret.redact(&message));
        ModelError { message: failure::shortened(&message), refusal: None, ..error }
    }

    async fn look_up(&self, request: RequestBuilder) -> Result<Value, ModelError> {
        let response = self.send(request.timeout(LOOKUP_TIMEOUT)).await?;
        let bytes = body(response, MAX_LOOKUP_BYTES).await;
        serde_json::from_slice(&bytes).map_err(|_| {
            ModelError::new(
                ErrorKind::Rejected,
                format!("the server did not answer in JSON: {}", failure::excerpt(&bytes)),
            )
        })
    }

    /// A refused key is tried once more if a fresh one can be had.
    async fn send(&self, request: RequestBuilder) -> Result<Response, ModelError> {
        let again = request.try_clone();
        let answer = self.send_once(request).await;
        let was_refused = answer.as_ref().is_err_and(|error| error.kind == ErrorKind::BadKey);
        match (again, &self.credentials) {
            (Some(again), Some(credentials)) if was_refused && credentials.renew().await => self.send_once(again).await,
            _ => answer,
        }
    }

    async fn send_once(&self, request: RequestBuilder) -> Result<Response, ModelError> {
        let mut request = request.build().map_err(|error| self.route.failure(&error))?;
        if let Some(credentials) = &self.credentials {
            credentials.authorize(&mut request).await?;
        }
        let response = self.route.client.execute(request).await.map_err(|error| self.route.failure(&error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        Err(failure::from_response(status, &headers, &body(response, MAX_ERROR_BYTES).await))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let address = format!("{}{path}", self.base[..url::Position::AfterPath].trim_end_matches('/'));
        let address = match self.base.query() {
            Some(query) => format!("{address}{}{query}", if path.contains('?') { '&' } else { '?' }),
            None => address,
        };
        self.route.client.request(method, address).headers(self.headers.clone())
    }
}

fn after(time_limit: Duration) -> Instant {
    const A_YEAR: Duration = Duration::from_hours(365 * 24);
    Instant::now() + time_limit.min(A_YEAR)
}
