//! What every HTTP client of this crate starts from.

use std::sync::Arc;

use reqwest::{Client, ClientBuilder, Url};
use rustls_platform_verifier::BuilderVerifierExt;

/// A builder with the TLS that `address` needs.
pub(crate) fn client_for(address: &Url) -> Result<ClientBuilder, rustls::Error> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is small and builds with cc alone")]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let tls = rustls::ClientConfig::builder_with_provider(cryptography).with_safe_default_protocol_versions()?;
    // Plain HTTP must work on a machine that has no certificates.
    let tls = match address.scheme() {
        "https" => tls.with_platform_verifier()?,
        _ => tls.with_root_certificates(rustls::RootCertStore::empty()),
    };
    let client = Client::builder().user_agent(concat!("zizou/", env!("CARGO_PKG_VERSION")));
    Ok(client.tls_backend_preconfigured(tls.with_no_client_auth()))
}
