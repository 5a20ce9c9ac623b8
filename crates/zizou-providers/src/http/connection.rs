//! One provider's HTTP endpoint.

use std::error::Error;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{RequestBuilder, Response};
use rustls_platform_verifier::BuilderVerifierExt;
use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use super::framing::{Framer, Framing};
use crate::failure;
use crate::provider::{Api, is_loopback};
use crate::{ErrorKind, ModelError, Provider, SetupError};

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
const LOOKUP_PATIENCE: Duration = Duration::from_secs(20);
/// A finished stream is read to its end only so that the connection can be used again.
const DRAIN_PATIENCE: Duration = Duration::from_millis(100);
const MAX_LOOKUP_BYTES: usize = 16 << 20;
const MAX_ERROR_BYTES: usize = 256 << 10;

/// Takes each event of a stream, and either ends the stream or says how long to wait for more.
pub(crate) type OnEvent<'a> = dyn FnMut(&[u8]) -> Result<ControlFlow<(), Duration>, ModelError> + Send + 'a;

#[derive(Clone, Debug)]
pub(crate) struct Connection {
    provider: Provider,
    base: Url,
    client: reqwest::Client,
}

impl Connection {
    pub(crate) fn open(provider: &Provider) -> Result<Self, SetupError> {
        let variable = || provider.key_source().unwrap_or_default().to_owned();
        if !provider.is_ready() {
            return Err(SetupError::NoKey { provider: provider.name().to_owned(), variable: variable() });
        }
        let base = provider.base_url()?;
        let mut headers = HeaderMap::new();
        for (name, value) in provider.headers() {
            let mut value =
                HeaderValue::try_from(value).map_err(|_| SetupError::MalformedKey { variable: variable() })?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        let client = client(&base, headers).map_err(|error| {
            let problem = format!("cannot set up HTTPS: {}; are CA certificates installed?", root_cause(&*error));
            ModelError::new(ErrorKind::Rejected, problem)
        })?;
        Ok(Self { provider: provider.clone(), base, client })
    }

    pub(crate) fn provider(&self) -> &Provider {
        &self.provider
    }

    pub(crate) fn base(&self) -> &Url {
        &self.base
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Value, ModelError> {
        self.look_up(self.client.get(self.url(path))).await.map_err(|error| self.explain(error, None))
    }

    pub(crate) async fn post(&self, path: &str, body: &Value) -> Result<Value, ModelError> {
        self.look_up(self.post_request(path, body)).await
    }

    pub(crate) fn post_request(&self, path: &str, body: &Value) -> RequestBuilder {
        self.client.post(self.url(path)).json(body)
    }

    /// Sends `request` and passes on its events. `Break` means that `on_event` ended the stream.
    pub(crate) async fn stream(
        &self,
        request: RequestBuilder,
        framing: Framing,
        mut patience: Duration,
        on_event: &mut OnEvent<'_>,
    ) -> Result<ControlFlow<()>, ModelError> {
        let mut response = timeout(patience, send(request)).await.map_err(|_| silent(patience))??;
        let mut framer = Framer::new(framing);
        loop {
            let chunk = timeout(patience, response.chunk()).await.map_err(|_| silent(patience))?.map_err(broken)?;
            let events = match &chunk {
                Some(bytes) => framer.push(bytes)?,
                None => framer.finish(),
            };
            for event in events {
                let ControlFlow::Continue(next) = on_event(&event)? else {
                    let _ = timeout(DRAIN_PATIENCE, body(response, MAX_ERROR_BYTES)).await;
                    return Ok(ControlFlow::Break(()));
                };
                patience = next;
            }
            if chunk.is_none() {
                return Ok(ControlFlow::Continue(()));
            }
        }
    }

    /// Adds the provider's name and the fix to an error, and takes the key out of it.
    pub(crate) fn explain(&self, error: ModelError, model: Option<&str>) -> ModelError {
        let provider = &self.provider;
        let name = provider.name();
        let origin = self.base.origin().ascii_serialization();
        let fix = match (error.kind, provider.api, model) {
            (ErrorKind::BadKey, ..) => match provider.key_source() {
                Some(source) => format!("Check the key in {source}."),
                None => format!("Set key_env under [providers.{name}] in config.toml."),
            },
            (ErrorKind::NoCredit, ..) => format!("Add credit or raise the limit at {name}, or use another provider."),
            (ErrorKind::UnknownModel, Api::Ollama, Some(model)) => format!("Run `ollama pull {model}`."),
            (ErrorKind::UnknownModel, _, Some(_)) => "`zizou models` lists the models that you can use.".to_owned(),
            (ErrorKind::Unreachable, Api::Ollama, _) => {
                format!("Start it with `ollama serve`, or correct OLLAMA_HOST ({origin}).")
            }
            (ErrorKind::Unreachable | ErrorKind::UnknownModel, ..) => {
                format!("Check that {origin} is up, and {}.", provider.url_setting)
            }
            _ => String::new(),
        };
        let cause = error.message.trim_end();
        let message = match fix.as_str() {
            "" => format!("{name}: {cause}"),
            fix => format!("{name}: {}. {fix}", cause.trim_end_matches('.')),
        };
        let message = provider.key().map_or_else(|| message.clone(), |key| key.redact(&message));
        ModelError { message: failure::shortened(&message), ..error }
    }

    async fn look_up(&self, request: RequestBuilder) -> Result<Value, ModelError> {
        let response = send(request.timeout(LOOKUP_PATIENCE)).await?;
        let bytes = body(response, MAX_LOOKUP_BYTES).await;
        serde_json::from_slice(&bytes).map_err(|_| {
            ModelError::new(
                ErrorKind::Rejected,
                format!("the server did not answer in JSON: {}", failure::excerpt(&bytes)),
            )
        })
    }

    fn url(&self, path: &str) -> String {
        let address = format!("{}{path}", self.base[..url::Position::AfterPath].trim_end_matches('/'));
        match self.base.query() {
            Some(query) => format!("{address}{}{query}", if path.contains('?') { '&' } else { '?' }),
            None => address,
        }
    }
}

fn client(base: &Url, headers: HeaderMap) -> Result<reqwest::Client, Box<dyn Error>> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is small and builds with cc alone")]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let tls = rustls::ClientConfig::builder_with_provider(cryptography).with_safe_default_protocol_versions()?;
    // Loading the system's certificates takes longer than the rest of start-up, so plain HTTP skips it.
    let tls = match base.scheme() {
        "https" => tls.with_platform_verifier()?,
        _ => tls.with_root_certificates(rustls::RootCertStore::empty()),
    };
    let mut tls = tls.with_no_client_auth();
    tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .user_agent(concat!("zizou/", env!("CARGO_PKG_VERSION")))
        .default_headers(headers)
        // A redirect would carry the key's header to another host.
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_PATIENCE);
    Ok(if is_loopback(base) { builder.no_proxy() } else { builder }.build()?)
}

async fn send(request: RequestBuilder) -> Result<Response, ModelError> {
    let response = request.send().await.map_err(broken)?;
    if response.status().is_success() {
        return Ok(response);
    }
    let status = response.status().as_u16();
    let headers = response.headers().clone();
    Err(failure::from_response(status, &headers, &body(response, MAX_ERROR_BYTES).await))
}

/// As much of the body as arrives, up to about `limit` bytes.
async fn body(mut response: Response, limit: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while bytes.len() < limit
        && let Ok(Some(chunk)) = response.chunk().await
    {
        bytes.extend_from_slice(&chunk);
    }
    bytes
}

fn broken(error: reqwest::Error) -> ModelError {
    let cause = root_cause(&error);
    if error.is_connect() {
        ModelError::new(ErrorKind::Unreachable, format!("cannot connect: {cause}"))
    } else {
        ModelError::new(ErrorKind::BrokenStream, format!("the connection broke: {cause}"))
    }
}

fn silent(patience: Duration) -> ModelError {
    let problem = format!("the server sent nothing for {patience:?}; [timeouts] in config.toml sets that limit");
    ModelError::new(ErrorKind::BrokenStream, problem)
}

fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
