//! The requests of a login. The server chooses their addresses, so each is checked.

use std::time::Duration;

use reqwest::Url;
use reqwest::redirect::Policy;
use rmcp::transport::auth::{
    OAuthAddressPolicy, OAuthHttpClient, OAuthHttpClientError, OAuthHttpClientFuture, OAuthHttpRedirectPolicy,
    OAuthHttpRequest,
};

use crate::mcp::client::http::{client, is_loopback, same_origin};

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: usize = 1 << 20;

/// Stands in for rmcp's own client, which needs TLS to be set up for the whole process.
pub(super) struct Requests(OAuthAddressPolicy);

pub(super) fn is_confidential(address: &Url) -> bool {
    address.scheme() == "https" || (address.scheme() == "http" && is_loopback(address))
}

impl Requests {
    pub(super) fn for_server(address: &Url) -> Self {
        Self(OAuthAddressPolicy::new(address))
    }

    async fn send(&self, request: OAuthHttpRequest) -> Result<http::Response<Vec<u8>>, OAuthHttpClientError> {
        let redirects = match request.redirect_policy {
            OAuthHttpRedirectPolicy::Follow => same_origin(),
            _ => Policy::none(),
        };
        let mut request = reqwest::Request::try_from(request.request)?;
        *request.timeout_mut() = Some(PATIENCE);
        let address = request.url();
        if !is_confidential(address) || !self.0.allows_url(address) {
            let origin = address.origin().ascii_serialization();
            return Err(format!("{origin} does not use HTTPS, or is private where the server is not").into());
        }

        let mut response = client(address, redirects)?.execute(request).await?;
        let mut whole = http::Response::new(Vec::new());
        *whole.status_mut() = response.status();
        whole.headers_mut().clone_from(response.headers());
        // Discovery asks the server's own address, and a stream from there has no end.
        if response.headers().get("content-type").is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
        {
            return Ok(whole);
        }
        while let Some(chunk) = response.chunk().await? {
            whole.body_mut().extend(chunk);
            if whole.body().len() > MAX_BODY_BYTES {
                return Err("the answer is larger than 1 MB".into());
            }
        }
        Ok(whole)
    }
}

impl OAuthHttpClient for Requests {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(self.send(request))
    }
}
