//! A provider as data: the keys of `providers.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::auth::Cloud;
use crate::environment::placeholders;
use crate::wire::{Api, Dialect};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Spec {
    pub(crate) name: String,
    /// What models.dev calls it, where that differs.
    pub(crate) catalog_name: Option<String>,
    pub(crate) standing: Standing,
    /// The variables that can hold its key, in order of precedence.
    pub(crate) key_env: Vec<String>,
    /// The one among them whose value is a bearer token, whatever header a key goes in.
    pub(crate) bearer_env: Option<String>,
    pub(crate) key_is_optional: bool,
    /// Prints a bearer token, for a user who has no key.
    pub(crate) token_command: Option<String>,
    /// Whose credentials sign the requests of a user who has no key.
    pub(crate) cloud: Option<Cloud>,
    /// Headers for every request. One whose value names an unset variable is left out.
    pub(crate) headers: BTreeMap<String, String>,
    /// Whether each reply says what it cost.
    pub(crate) reports_cost: bool,
    /// Whether its models start with a local model's output window.
    pub(crate) small_windows: bool,
    /// Whether its model list may give limits.
    pub(crate) lists_limits: bool,
    /// A page that costs nothing and needs the key, in place of the model list.
    pub(crate) check_path: Option<String>,
    pub(crate) endpoints: Vec<Endpoint>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Standing {
    /// Always offered, with or without a key.
    FirstClass,
    /// Offered once its key is set, and otherwise found by name.
    #[default]
    Listed,
    /// Added by the user.
    Named,
}

/// Where some of a provider's models are, and what they speak.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Endpoint {
    /// Parts of the ids of the models that it serves.
    pub(crate) models: Vec<String>,
    pub(crate) api: Api,
    pub(crate) url: String,
    /// Variables that replace the address.
    pub(crate) url_env: Vec<String>,
    /// What comes between the address and the format's own paths, in place of the format's version.
    pub(crate) prefix: Option<String>,
    /// The header that takes the key, in place of the format's own.
    pub(crate) key_header: Option<String>,
    /// The service that an AWS signature names.
    pub(crate) service: String,
    pub(crate) dialect: Dialect,
}

impl Default for Spec {
    fn default() -> Self {
        Self {
            name: String::new(),
            catalog_name: None,
            standing: Standing::default(),
            key_env: Vec::new(),
            bearer_env: None,
            key_is_optional: false,
            token_command: None,
            cloud: None,
            headers: BTreeMap::new(),
            reports_cost: false,
            small_windows: false,
            lists_limits: true,
            check_path: None,
            endpoints: Vec::new(),
        }
    }
}

impl Spec {
    /// A provider with one endpoint and no quirks.
    pub(crate) fn plain(name: &str, api: Api, url: &str) -> Self {
        let endpoint = Endpoint { api, url: url.to_owned(), ..Endpoint::default() };
        Self { name: name.to_lowercase(), endpoints: vec![endpoint], ..Self::default() }
    }

    /// The endpoint for `model`, which speaks `api` if the model file says so.
    pub(crate) fn endpoint(&self, model: &str, api: Option<Api>) -> Endpoint {
        let model = model.to_lowercase();
        let serves = |endpoint: &&Endpoint| match api {
            Some(api) => endpoint.api == api,
            None => endpoint.models.iter().any(|part| model.contains(part)),
        };
        if let Some(endpoint) = self.endpoints.iter().find(serves) {
            return endpoint.clone();
        }
        let usual = self.endpoints.last().cloned().unwrap_or_default();
        match api {
            // A gateway has all its formats under one address.
            Some(api) => {
                let prefix = Some(usual.prefix().to_owned());
                Endpoint { api, prefix, dialect: Dialect::default(), ..usual }
            }
            None => usual,
        }
    }

    /// Every variable that it reads.
    pub(crate) fn variables(&self) -> Vec<&str> {
        let urls = self.endpoints.iter().map(|endpoint| &endpoint.url);
        let filled_in = urls.chain(self.headers.values()).flat_map(|template| placeholders(template));
        let named = self.endpoints.iter().flat_map(|endpoint| &endpoint.url_env).chain(&self.key_env);
        let of_the_cloud: &[&str] = self.cloud.map(Cloud::variables).unwrap_or_default();
        named.map(String::as_str).chain(filled_in).chain(of_the_cloud.iter().copied()).collect()
    }
}

impl Endpoint {
    pub(crate) fn prefix(&self) -> &str {
        self.prefix.as_deref().unwrap_or(self.api.version())
    }
}
