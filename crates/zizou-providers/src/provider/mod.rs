//! A provider's address and credentials.

mod address;
mod directory;
mod spec;

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

pub(crate) use directory::Directory;
pub(crate) use spec::{Endpoint, Spec, Standing};

use crate::auth::{Access, Credentials, KeyCommand, KeyHeader, KeySource};
use crate::environment::Environment;
use crate::network::is_loopback;
use crate::{Api, Key, SetupError, Tier};

/// A header whose name has one of these in it is taken to hold a secret.
const SECRET_HEADERS: [&str; 4] = ["auth", "key", "secret", "token"];

/// A server that hosts models.
#[derive(Clone, Debug)]
pub struct Provider {
    pub(crate) spec: Spec,
    pub(crate) environment: Environment,
    /// The key, and where it came from.
    key: Option<(Key, String)>,
    key_command: Option<Arc<KeyCommand>>,
    /// The user's own headers, whose values may be secret.
    headers: Vec<(String, Key)>,
    tier: Option<Tier>,
}

// Its locks guard only a list of keys, which a panic cannot leave half changed.
impl UnwindSafe for Provider {}
impl RefUnwindSafe for Provider {}

impl Provider {
    pub(crate) fn from_spec(spec: Spec, environment: &Environment) -> Self {
        let key = environment.first(&spec.key_env).map(|(variable, key)| (Key::new(key), variable.to_owned()));
        let key_command = spec.token_command.as_deref().map(|command| Arc::new(KeyCommand::for_token(command)));
        Self { spec, environment: environment.clone(), key, key_command, headers: Vec::new(), tier: None }
    }

    /// A server or gateway that speaks `api`.
    ///
    /// For Chat Completions and Responses, `base_url` includes the version, as in `http://127.0.0.1:8080/v1`.
    pub fn new(name: &str, api: Api, base_url: &str) -> Self {
        let spec = Spec { standing: Standing::Named, ..Spec::plain(name, api, base_url) };
        Self::from_spec(spec, &Environment::default())
    }

    /// A Chat Completions server. `base_url` includes the version, as in `http://127.0.0.1:8080/v1`.
    pub fn chat_completions(name: &str, base_url: &str) -> Self {
        Self::new(name, Api::ChatCompletions, base_url)
    }

    /// Makes the server need the key of this variable, whose value is `key`.
    #[must_use]
    pub fn with_key_variable(mut self, variable: &str, key: Option<Key>) -> Self {
        self.spec.key_env = vec![variable.to_owned()];
        self.key = key.map(|key| (key, variable.to_owned()));
        self
    }

    /// Uses `key`. Errors say that it came from `source`.
    #[must_use]
    pub fn with_key(mut self, key: Key, source: &str) -> Self {
        self.key = Some((key, source.to_owned()));
        self
    }

    /// Takes the key from what this shell command prints. It runs when a key is first needed, and again whenever
    /// the server refuses the one that it gave.
    #[must_use]
    pub fn with_key_command(mut self, command: &str) -> Self {
        self.key = None;
        self.key_command = Some(Arc::new(KeyCommand::for_key(command)));
        self
    }

    /// Sends the key in this header, and not in the format's own. In `authorization` it is a bearer token.
    #[must_use]
    pub fn with_key_header(mut self, name: &str) -> Self {
        for endpoint in &mut self.spec.endpoints {
            endpoint.key_header = Some(name.to_owned());
        }
        self
    }

    /// Adds a header to every request.
    #[must_use]
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_lowercase(), Key::new(value)));
        self
    }

    /// Says where its models run, whatever its address suggests. Local ones cost nothing unless they are priced.
    #[must_use]
    pub fn with_tier(self, tier: Tier) -> Self {
        Self { tier: Some(tier), ..self }
    }

    /// Says whether each reply reports its charge, so that a spend cap needs no price list.
    #[must_use]
    pub fn reporting_cost(mut self, reports_cost: bool) -> Self {
        self.spec.reports_cost = reports_cost;
        self
    }

    /// The name before the colon in a model's name.
    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// The key, if there is one.
    pub fn key(&self) -> Option<&Key> {
        self.key.as_ref().map(|(key, _)| key)
    }

    /// What must be kept out of logs: the key, what the key's command has printed, and headers that hold secrets.
    pub fn secrets(&self) -> Vec<Key> {
        let is_secret = |name: &str| SECRET_HEADERS.iter().any(|part| name.contains(part));
        let in_headers = self.headers.iter().filter(|(name, _)| is_secret(name)).map(|(_, value)| {
            let value = value.expose();
            Key::new(value.strip_prefix("Bearer ").unwrap_or(value))
        });
        let printed = self.key_command.iter().flat_map(|command| command.printed());
        self.key().cloned().into_iter().chain(printed).chain(in_headers).collect()
    }

    /// Where the key came from, or the variable that should hold it.
    pub fn key_source(&self) -> Option<&str> {
        self.key.as_ref().map(|(_, source)| source).or(self.spec.key_env.first()).map(String::as_str)
    }

    /// Every variable that can hold this provider's key.
    pub fn key_variables(&self) -> &[String] {
        &self.spec.key_env
    }

    /// Whether the server refuses callers without a key.
    pub fn needs_key(&self) -> bool {
        !self.spec.key_is_optional && !self.spec.key_env.is_empty()
    }

    /// Whether it has the key that it needs, or a way to get one.
    pub fn is_ready(&self) -> bool {
        !self.needs_key() || self.key.is_some() || self.key_command.is_some() || self.spec.cloud.is_some()
    }

    /// Where its models run, if the user or its address says.
    pub(crate) fn tier(&self, base: &Url) -> Option<Tier> {
        let is_own_machine = self.spec.standing == Standing::Named && is_loopback(base);
        // Only Ollama itself knows which of its models are in its cloud.
        let speaks_for_itself = self.spec.endpoint("", None).api == Api::Ollama;
        self.tier.or((is_own_machine && !speaks_for_itself).then_some(Tier::Local))
    }

    /// Where the user sets the address.
    pub(crate) fn url_setting(&self, endpoint: &Endpoint) -> String {
        let in_use = self.environment.first(&endpoint.url_env).map(|(variable, _)| variable);
        let variable = in_use.or(endpoint.url_env.last().map(String::as_str));
        variable.map_or_else(|| format!("base_url under [providers.{}]", self.name()), str::to_owned)
    }

    /// What to do about a refused key.
    pub(crate) fn key_advice(&self) -> String {
        let name = self.name();
        match (&self.key, &self.key_command, self.spec.cloud) {
            (Some((_, source)), ..) => format!("Check the key in {source}."),
            (None, Some(command), _) => match self.key_source() {
                Some(variable) => format!("Check what {} prints, or set {variable}.", command.label()),
                None => format!("Check what {} prints.", command.label()),
            },
            (None, None, Some(cloud)) => cloud.advice().to_owned(),
            (None, None, None) => match self.key_source() {
                Some(variable) => format!("Set {variable}."),
                None => format!("Set key_env or key_command under [providers.{name}] in config.toml."),
            },
        }
    }

    /// Finds the credentials, and what the cloud's own settings say about the address.
    pub(crate) fn access(&self, endpoint: &Endpoint) -> Result<Access, SetupError> {
        let by_key = self.access_by_key(endpoint)?;
        let Some(cloud) = self.spec.cloud else { return Ok(by_key) };
        let found = cloud.access(self.name(), &endpoint.service, &self.environment)?;
        Ok(Access { credentials: by_key.credentials.or(found.credentials), ..found })
    }

    fn access_by_key(&self, endpoint: &Endpoint) -> Result<Access, SetupError> {
        let variable = || self.key_source().unwrap_or_default().to_owned();
        if !self.is_ready() {
            return Err(SetupError::NoKey { provider: self.name().to_owned(), variable: variable() });
        }
        let (source, is_bearer) = match (&self.key, &self.key_command) {
            (Some((key, _)), _) if HeaderValue::try_from(key.expose()).is_err() => {
                return Err(SetupError::MalformedKey { variable: variable() });
            }
            (Some((key, source)), _) => (KeySource::Given(key.clone()), self.spec.bearer_env.as_ref() == Some(source)),
            (None, Some(command)) => {
                (KeySource::Command(Arc::clone(command), self.environment.clone()), command.prints_a_token())
            }
            (None, None) => return Ok(Access::default()),
        };
        let usual = endpoint.key_header.as_deref().unwrap_or(endpoint.api.key_header());
        let header = self.header_name(if is_bearer { "authorization" } else { usual })?;
        let credentials: Arc<dyn Credentials> = Arc::new(KeyHeader { header, source });
        Ok(Access { credentials: Some(credentials), ..Access::default() })
    }

    pub(crate) fn base_url(&self, endpoint: &Endpoint, access: &Access) -> Result<Url, SetupError> {
        let environment = match access.settings.is_empty() {
            true => self.environment.clone(),
            false => self.environment.iter().chain(access.settings.clone()).collect(),
        };
        address::base_url(self.name(), &self.url_setting(endpoint), endpoint, &environment)
    }

    /// Every header but the key's. The user's own replace the others.
    pub(crate) fn headers(&self, endpoint: &Endpoint) -> Result<HeaderMap, SetupError> {
        let of_the_format = endpoint.api.headers().iter().map(|(name, value)| (*name, value.to_string()));
        let of_the_provider = self.spec.headers.iter();
        let filled_in =
            of_the_provider.filter_map(|(name, value)| Some((name.as_str(), self.environment.expand(value).ok()?)));
        let own = self.headers.iter().map(|(name, value)| (name.as_str(), value.expose().to_owned()));

        let mut headers = HeaderMap::new();
        for (name, value) in of_the_format.chain(filled_in).chain(own) {
            let mut value = HeaderValue::try_from(value).map_err(|_| self.bad_header(name))?;
            value.set_sensitive(true);
            headers.insert(self.header_name(name)?, value);
        }
        Ok(headers)
    }

    fn header_name(&self, name: &str) -> Result<HeaderName, SetupError> {
        name.parse().map_err(|_| self.bad_header(name))
    }

    fn bad_header(&self, name: &str) -> SetupError {
        SetupError::BadHeader { provider: self.name().to_owned(), header: name.to_owned() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_known_and_not_in_debug_output() {
        let provider = Provider::chat_completions("a", "http://a")
            .with_key(Key::new("sk-secret-1234\n"), "A_KEY")
            .with_header("Proxy-Authorization", "Bearer secret-5678")
            .with_header("X-Team", "the-core-team");
        assert!(!format!("{provider:?}").contains("secret"));
        assert_eq!(provider.secrets(), ["sk-secret-1234", "secret-5678"].map(Key::new));
    }
}
