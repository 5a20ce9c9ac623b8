//! A server that is reached over HTTP.

use std::collections::BTreeMap;
use std::error::Error;
use std::net::IpAddr;

use reqwest::redirect::Policy;
use reqwest::{Client, StatusCode, Url};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use crate::https::client_for;

const MAX_REDIRECTS: usize = 5;

pub(super) fn client_and_settings(
    url: &str,
    headers: &BTreeMap<String, String>,
) -> Result<(Client, StreamableHttpClientTransportConfig), String> {
    let client = client(&address(url)?, same_origin()).map_err(|error| error.to_string())?;
    let header = |(name, value): (&String, &String)| {
        let parsed = name.parse().ok().zip(value.parse().ok());
        parsed.ok_or_else(|| format!("its header `{name}` holds a character that HTTP does not allow"))
    };
    let headers = headers.iter().map(header).collect::<Result<_, _>>()?;
    Ok((client, StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers)))
}

pub(super) fn address(url: &str) -> Result<Url, String> {
    let address = Url::parse(url).ok().filter(|address| matches!(address.scheme(), "http" | "https"));
    address.ok_or_else(|| "its `url` is not an address that starts with http:// or https://".to_owned())
}

pub(super) fn client(address: &Url, redirects: Policy) -> Result<Client, Box<dyn Error + Send + Sync>> {
    let mut client = client_for(address)?.redirect(redirects);
    if is_loopback(address) {
        client = client.no_proxy();
    }
    Ok(client.build()?)
}

/// Follows a redirect only where the headers stay with the same server, and the request stays whole.
pub(super) fn same_origin() -> Policy {
    Policy::custom(|attempt| {
        let target = attempt.url();
        let keeps_request = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        let keeps_origin = attempt.previous().iter().all(|earlier| earlier.origin() == target.origin());
        if keeps_request && keeps_origin && attempt.previous().len() <= MAX_REDIRECTS {
            return attempt.follow();
        }
        let place = format!("{}{}", target.origin().ascii_serialization(), target.path());
        attempt.error(format!("it redirects to {place}; if you trust that address, make it the `url`"))
    })
}

pub(super) fn is_loopback(address: &Url) -> bool {
    let host = address.host_str().unwrap_or_default();
    let number = host.trim_matches(['[', ']']).parse::<IpAddr>();
    number.is_ok_and(|number| number.is_loopback()) || host == "localhost" || host.ends_with(".localhost")
}
