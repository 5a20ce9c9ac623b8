//! From an endpoint and the environment to the address that requests go to.

use url::Url;

use super::Endpoint;
use crate::SetupError;
use crate::environment::Environment;
use crate::wire::Api;

/// The address that the format's own paths are added to. `setting` is where the user corrects it.
pub(super) fn base_url(
    provider: &str,
    setting: &str,
    endpoint: &Endpoint,
    environment: &Environment,
) -> Result<Url, SetupError> {
    let expand = |template| {
        let unset = |variable: &str| SetupError::NoSetting { provider: provider.to_owned(), setting: variable.into() };
        environment.expand(template).map_err(unset)
    };
    let address = match (environment.first(&endpoint.url_env), endpoint.api) {
        (Some((_, host)), Api::Ollama) => ollama_url(host),
        (Some((_, address)), _) => address.to_owned(),
        (None, _) => expand(&endpoint.url)?,
    };
    let url = Url::parse(address.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| SetupError::BadUrl { provider: provider.to_owned(), setting: setting.into() })?;

    let given = url.path().trim_end_matches('/');
    let path = match endpoint.api {
        // `/v1` is Ollama's OpenAI-style API, and its native one is at the root.
        Api::Ollama => given.strip_suffix("/v1").unwrap_or(given).to_owned(),
        _ => with_prefix(given, &expand(endpoint.prefix())?),
    };
    url.set_path(&path);
    Ok(url)
}

/// Some clients have the version in their address and some do not, so the user's may end in any part of the prefix.
fn with_prefix(path: &str, prefix: &str) -> String {
    let boundaries = prefix.match_indices('/').map(|(at, _)| at).chain([prefix.len()]);
    let shared = boundaries.filter(|&at| path.ends_with(&prefix[..at])).max().unwrap_or(0);
    format!("{path}{}", &prefix[shared..])
}

/// Reads `OLLAMA_HOST` as Ollama's own client does.
fn ollama_url(host: &str) -> String {
    let (scheme, rest, default_port) = match host.split_once("://") {
        Some((scheme, rest)) => (scheme, rest, ""),
        None if host == "ollama.com" => ("https", host, ""),
        None => ("http", host, ":11434"),
    };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (name, port) = match authority.rfind(':') {
        _ if authority.parse::<std::net::Ipv6Addr>().is_ok() => (format!("[{authority}]"), default_port),
        Some(colon) if !authority.ends_with(']') => (authority[..colon].to_owned(), &authority[colon..]),
        _ => (authority.to_owned(), default_port),
    };
    let name = match name.as_str() {
        "" | "0.0.0.0" => "127.0.0.1",
        "[::]" => "[::1]",
        name => name,
    };
    format!("{scheme}://{name}{port}{}", path.trim_end_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ollama_host_is_read_as_ollama_reads_it() {
        for (host, url) in [
            ("box", "http://box:11434"),
            ("[::1]", "http://[::1]:11434"),
            (":9000", "http://127.0.0.1:9000"),
            ("box:9000/sub/", "http://box:9000/sub"),
            ("https://box", "https://box"),
            ("0.0.0.0", "http://127.0.0.1:11434"),
            ("::", "http://[::1]:11434"),
            ("ollama.com", "https://ollama.com"),
        ] {
            assert_eq!(ollama_url(host), url);
        }
    }

    #[test]
    fn a_prefix_is_added_once() {
        for path in ["/team", "/team/openai", "/team/openai/v1"] {
            assert_eq!(with_prefix(path, "/openai/v1"), "/team/openai/v1");
        }
        assert_eq!(with_prefix("/v1", ""), "/v1");
    }
}
