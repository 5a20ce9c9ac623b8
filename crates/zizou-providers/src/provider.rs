//! Where a provider is, and how to be let in.

use std::fmt;

use url::{Host, Url};

use crate::SetupError;

/// An API key. It is hidden from `Debug` and has no `Display`.
#[derive(Clone, PartialEq, Eq)]
pub struct Key(String);

impl Key {
    /// Wraps a key, dropping the whitespace that pasting adds.
    pub fn new(key: &str) -> Self {
        Self(key.trim().to_owned())
    }

    /// The key itself.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// `text` without the key. Placeholders such as `none` are too short to be secret, and stay.
    pub fn redact(&self, text: &str) -> String {
        if self.0.len() < 8 { text.to_owned() } else { text.replace(&self.0, "[key]") }
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(…)")
    }
}

/// A wire format, in one provider's dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Api {
    Anthropic,
    Responses,
    Gemini,
    Groq,
    OpenRouter,
    Ollama,
    Compatible,
}

struct BuiltIn {
    name: &'static str,
    api: Api,
    url: &'static str,
    url_variable: &'static str,
    /// In order of precedence.
    key_variables: &'static [&'static str],
}

const BEARER_VARIABLE: &str = "ANTHROPIC_AUTH_TOKEN";

/// In the order in which an unconfigured Zizou tries them.
const BUILT_IN: [BuiltIn; 6] = [
    BuiltIn {
        name: "anthropic",
        api: Api::Anthropic,
        url: "https://api.anthropic.com",
        url_variable: "ANTHROPIC_BASE_URL",
        key_variables: &["ANTHROPIC_API_KEY", BEARER_VARIABLE],
    },
    BuiltIn {
        name: "openai",
        api: Api::Responses,
        url: "https://api.openai.com/v1",
        url_variable: "OPENAI_BASE_URL",
        key_variables: &["OPENAI_API_KEY"],
    },
    BuiltIn {
        name: "google",
        api: Api::Gemini,
        url: "https://generativelanguage.googleapis.com",
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        key_variables: &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
    },
    BuiltIn {
        name: "groq",
        api: Api::Groq,
        url: "https://api.groq.com",
        url_variable: "GROQ_BASE_URL",
        key_variables: &["GROQ_API_KEY"],
    },
    BuiltIn {
        name: "openrouter",
        api: Api::OpenRouter,
        url: "https://openrouter.ai/api/v1",
        url_variable: "OPENROUTER_BASE_URL",
        key_variables: &["OPENROUTER_API_KEY"],
    },
    BuiltIn {
        name: "ollama",
        api: Api::Ollama,
        url: "http://127.0.0.1:11434",
        url_variable: "OLLAMA_HOST",
        key_variables: &["OLLAMA_API_KEY"],
    },
];

/// A server that hosts models.
#[derive(Clone, Debug)]
pub struct Provider {
    name: String,
    pub(crate) api: Api,
    url: String,
    /// Where the user sets the address.
    pub(crate) url_setting: String,
    key_variables: Vec<String>,
    /// The key, and where it came from.
    key: Option<(Key, String)>,
    extra_headers: Vec<(&'static str, String)>,
}

impl Provider {
    pub(crate) fn built_in(variable: &dyn Fn(&str) -> Option<String>) -> Vec<Self> {
        let set = |name: &str| variable(name).filter(|value| !value.trim().is_empty());
        let configure = |known: &BuiltIn| {
            let url = match (set(known.url_variable), known.api) {
                (Some(host), Api::Ollama) => ollama_url(host.trim()),
                (Some(url), _) => url,
                (None, _) => known.url.to_owned(),
            };
            let scopes = [("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")];
            let scopes = scopes.into_iter().filter(|_| known.api == Api::Responses);
            Self {
                name: known.name.to_owned(),
                api: known.api,
                url,
                url_setting: known.url_variable.to_owned(),
                key_variables: known.key_variables.iter().map(|name| (*name).to_owned()).collect(),
                key: known.key_variables.iter().find_map(|name| Some((Key::new(&set(name)?), (*name).to_owned()))),
                extra_headers: scopes.filter_map(|(header, name)| Some((header, set(name)?))).collect(),
            }
        };
        BUILT_IN.iter().map(configure).collect()
    }

    /// A Chat Completions server. `base_url` includes the version, as in `http://127.0.0.1:8080/v1`.
    pub fn chat_completions(name: &str, base_url: &str) -> Self {
        Self {
            name: name.to_lowercase(),
            api: Api::Compatible,
            url: base_url.to_owned(),
            url_setting: format!("base_url under [providers.{name}]"),
            key_variables: Vec::new(),
            key: None,
            extra_headers: Vec::new(),
        }
    }

    /// Makes the server need the key of this variable, whose value is `key`.
    #[must_use]
    pub fn with_key_variable(mut self, variable: &str, key: Option<Key>) -> Self {
        self.key_variables = vec![variable.to_owned()];
        self.key = key.map(|key| (key, variable.to_owned()));
        self
    }

    /// Uses `key`. Errors say that it came from `source`.
    #[must_use]
    pub fn with_key(mut self, key: Key, source: &str) -> Self {
        self.key = Some((key, source.to_owned()));
        self
    }

    /// The name before the colon in a model's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The key, if there is one.
    pub fn key(&self) -> Option<&Key> {
        self.key.as_ref().map(|(key, _)| key)
    }

    /// Where the key came from, or the variable that should hold it.
    pub fn key_source(&self) -> Option<&str> {
        self.key.as_ref().map(|(_, source)| source).or(self.key_variables.first()).map(String::as_str)
    }

    /// Every variable that can hold this provider's key.
    pub fn key_variables(&self) -> &[String] {
        &self.key_variables
    }

    /// Whether the server refuses callers without a key.
    pub fn needs_key(&self) -> bool {
        self.api != Api::Ollama && !self.key_variables.is_empty()
    }

    /// Whether it has the key that it needs, if it needs one.
    pub fn is_ready(&self) -> bool {
        !self.needs_key() || self.key.is_some()
    }

    pub(crate) fn base_url(&self) -> Result<Url, SetupError> {
        let mut text = self.url.trim().trim_end_matches('/');
        // OpenAI-style clients put the version in the base; these APIs' own clients do not.
        let suffix = match self.api {
            Api::Groq => "/openai/v1",
            Api::Anthropic | Api::Ollama => "/v1",
            Api::Gemini => "/v1beta",
            _ => "",
        };
        text = text.strip_suffix(suffix).unwrap_or(text);
        Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| SetupError::BadUrl { provider: self.name.clone(), setting: self.url_setting.clone() })
    }

    pub(crate) fn headers(&self) -> Vec<(&'static str, String)> {
        let mut headers = self.extra_headers.clone();
        if let Some((key, source)) = &self.key {
            headers.push(match self.api {
                Api::Anthropic if source != BEARER_VARIABLE => ("x-api-key", key.0.clone()),
                Api::Gemini => ("x-goog-api-key", key.0.clone()),
                _ => ("authorization", format!("Bearer {}", key.0)),
            });
        }
        match self.api {
            Api::Anthropic => headers.push(("anthropic-version", "2023-06-01".to_owned())),
            Api::OpenRouter => headers.push(("x-openrouter-title", "Zizou".to_owned())),
            _ => {}
        }
        headers
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => false,
    }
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
    fn a_key_is_not_in_debug_output() {
        let provider = Provider::chat_completions("a", "http://a").with_key(Key::new("sk-secret-1234\n"), "A_KEY");
        assert!(!format!("{provider:?}").contains("secret"));
        assert_eq!(provider.headers(), [("authorization", "Bearer sk-secret-1234".to_owned())]);
    }
}
