//! HTTP clients: TLS, proxies, and what to say when either is in the way.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{NoProxy, Proxy, Response};
use rustls_platform_verifier::BuilderVerifierExt;
use url::{Host, Url};

use crate::environment::Environment;
use crate::{ErrorKind, ModelError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const FOR_HTTPS: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];
const FOR_HTTP: [&str; 4] = ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
const EXEMPTIONS: [&str; 2] = ["NO_PROXY", "no_proxy"];
const PROXY_SCHEMES: [&str; 6] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];

/// The way to one server.
#[derive(Clone, Debug)]
pub(crate) struct Route {
    pub(crate) client: reqwest::Client,
    /// The variable that names the proxy in between.
    proxy: Option<&'static str>,
}

impl Route {
    pub(crate) fn to(server: &Url, environment: &Environment) -> Result<Self, ModelError> {
        let is_direct = is_loopback(server);
        let variables: &'static [&str] = if server.scheme() == "https" { &FOR_HTTPS } else { &FOR_HTTP };
        let proxy = environment.first(variables).filter(|_| !is_direct);
        let is_secure = server.scheme() == "https" || proxy.is_some_and(|(_, address)| address.starts_with("https:"));

        let mut builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls(is_secure).map_err(|error| no_https(&error))?)
            .user_agent(concat!("zizou/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry the key's header to another host.
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        if is_direct {
            builder = builder.no_proxy();
        }
        if let Some((variable, address)) = proxy {
            let exempt = environment.first(&EXEMPTIONS).and_then(|(_, hosts)| NoProxy::from_string(hosts));
            builder = builder.proxy(parse_proxy(variable, address)?.no_proxy(exempt));
        }
        let client = builder.build().map_err(|error| no_https(&error))?;
        Ok(Self { client, proxy: proxy.map(|(variable, _)| variable) })
    }

    /// What a failure to send or receive means.
    pub(crate) fn failure(&self, error: &reqwest::Error) -> ModelError {
        let cause = root_cause(error);
        if !error.is_connect() {
            return ModelError::new(ErrorKind::BrokenStream, format!("the connection broke: {cause}"));
        }
        cannot_connect(&cause, self.proxy)
    }
}

/// Every variable that a route depends on.
pub(crate) fn variables() -> impl Iterator<Item = &'static str> {
    FOR_HTTPS.into_iter().chain(FOR_HTTP).chain(EXEMPTIONS)
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => false,
    }
}

/// As much of the body as arrives, up to about `limit` bytes.
pub(crate) async fn body(mut response: Response, limit: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while bytes.len() < limit
        && let Ok(Some(chunk)) = response.chunk().await
    {
        bytes.extend_from_slice(&chunk);
    }
    bytes
}

pub(crate) fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

fn tls(is_secure: bool) -> Result<rustls::ClientConfig, rustls::Error> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is small and builds with cc alone")]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let tls = rustls::ClientConfig::builder_with_provider(cryptography).with_safe_default_protocol_versions()?;
    // Loading the system's certificates takes longer than the rest of start-up, so plain HTTP skips it.
    let tls = match is_secure {
        true => tls.with_platform_verifier()?,
        false => tls.with_root_certificates(rustls::RootCertStore::empty()),
    };
    let mut tls = tls.with_no_client_auth();
    tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(tls)
}

/// The error leaves the address out, since it may hold a password.
fn parse_proxy(variable: &str, address: &str) -> Result<Proxy, ModelError> {
    let address = if address.contains("://") { address.to_owned() } else { format!("http://{address}") };
    let url = Url::parse(&address).ok().filter(|url| PROXY_SCHEMES.contains(&url.scheme()));
    url.and_then(|url| Proxy::all(url).ok()).ok_or_else(|| {
        let problem = format!("{variable} is not a proxy's address; write http://HOST:PORT or socks5h://HOST:PORT");
        ModelError::new(ErrorKind::Rejected, problem)
    })
}

fn no_https(error: &dyn Error) -> ModelError {
    let cause = root_cause(error);
    let problem =
        format!("cannot set up HTTPS: {cause}; install CA certificates, or make SSL_CERT_FILE name a file of them");
    ModelError::new(ErrorKind::Rejected, problem)
}

fn cannot_connect(cause: &str, proxy: Option<&str>) -> ModelError {
    if cause.contains("certificate") {
        let problem = format!(
            "the server's certificate is not trusted ({cause}). If your network inspects HTTPS, \
             set SSL_CERT_FILE to a file that holds its CA certificate"
        );
        return ModelError::new(ErrorKind::Rejected, problem);
    }
    let problem = match proxy {
        Some(variable) => format!("cannot connect: {cause}. {variable} names a proxy; check it, and NO_PROXY"),
        None => format!("cannot connect: {cause}"),
    };
    ModelError::new(ErrorKind::Unreachable, problem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_untrusted_certificate_names_its_variable_and_is_not_retried() {
        let cause = rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer).to_string();
        let error = cannot_connect(&cause, Some("HTTPS_PROXY"));
        assert!(error.message.contains("SSL_CERT_FILE") && !error.kind.is_transient(), "{error}");
    }

    #[test]
    fn a_proxy_needs_no_scheme_and_a_wrong_one_is_not_quoted() {
        assert!(parse_proxy("HTTP_PROXY", "proxy:3128").is_ok());
        let error = parse_proxy("ALL_PROXY", "ftp://me:secret@proxy").unwrap_err().message;
        assert!(error.starts_with("ALL_PROXY ") && !error.contains("secret"), "{error}");
    }
}
