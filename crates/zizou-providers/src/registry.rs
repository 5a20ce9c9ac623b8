//! From a model's name to a model that can be called.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use zizou_ledger::Tariff;

use crate::http::{Connection, HttpModel};
use crate::provider::{Api, is_loopback};
use crate::{Catalog, Effort, Model, ModelInfo, ModelName, Ollama, Profile, Provider, SetupError, Tier, Timeouts};

/// Assumed of a local server that does not say.
const LOCAL_CONTEXT: u64 = 32_768;
const PROBE_PATIENCE: Duration = Duration::from_secs(2);

/// The providers that can be called, and what is known about their models.
#[derive(Clone, Debug)]
pub struct Providers {
    providers: Vec<Provider>,
    catalog: Catalog,
    timeouts: Timeouts,
}

impl Providers {
    /// The six built-in providers, with the keys and addresses that `variable` gives for their
    /// usual environment variables.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        Self { providers: Provider::built_in(&variable), catalog: Catalog::built_in(), timeouts: Timeouts::default() }
    }

    /// Adds a provider, or replaces the one of the same name.
    pub fn insert(&mut self, provider: Provider) {
        match self.providers.iter_mut().find(|known| known.name() == provider.name()) {
            Some(known) => *known = provider,
            None => self.providers.push(provider),
        }
    }

    /// Sets how long to wait for a silent server.
    pub fn set_timeouts(&mut self, timeouts: Timeouts) {
        self.timeouts = timeouts;
    }

    /// The model file.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The model file, to overlay.
    pub fn catalog_mut(&mut self) -> &mut Catalog {
        &mut self.catalog
    }

    /// Every provider, ready or not.
    pub fn all(&self) -> &[Provider] {
        &self.providers
    }

    /// The provider of this name.
    pub fn get(&self, name: &str) -> Result<&Provider, SetupError> {
        self.providers.iter().find(|provider| provider.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known = self.providers.iter().map(|provider| provider.name().to_owned()).collect();
            SetupError::UnknownProvider { name: name.to_owned(), known }
        })
    }

    /// The Ollama server, which may not be running.
    pub fn ollama(&self) -> Result<Ollama, SetupError> {
        Connection::open(self.get("ollama")?).map(Ollama::new)
    }

    /// The provider to use when none was chosen: the first with a key, else the first other one
    /// that is running and has a model.
    pub async fn first_available(&self) -> Result<&Provider, SetupError> {
        let (keyed, open): (Vec<_>, Vec<_>) = self.providers.iter().partition(|provider| provider.needs_key());
        if let Some(provider) = keyed.iter().find(|provider| provider.is_ready()) {
            return Ok(provider);
        }
        for provider in open {
            if self.available(provider).await.is_ok_and(|models| !models.is_empty()) {
                return Ok(provider);
            }
        }
        let variables = keyed.iter().filter_map(|provider| provider.key_source()).map(str::to_owned).collect();
        Err(SetupError::NoProvider { variables })
    }

    /// The model that `name` means. An effort becomes the provider's pick.
    pub async fn model(&self, name: &ModelName) -> Result<Arc<dyn Model>, SetupError> {
        let provider = self.get(name.provider())?;
        if let Some(successor) = self.catalog.successor(name) {
            return Err(SetupError::Retired { model: name.to_string(), successor: successor.to_owned() });
        }
        let connection = Connection::open(provider)?;
        let name = match name.effort() {
            Some(effort) => ModelName::new(provider.name(), self.pick(&connection, effort).await?),
            None => name.clone(),
        };
        let info = self.describe(&connection, &name).await?;
        let thinking_budget = self.catalog.entry(&name).thinking_budget.unwrap_or(false);
        Ok(Arc::new(HttpModel::new(connection, name.model(), info, thinking_budget, self.timeouts)))
    }

    /// The models that `provider` offers now. Ollama and named servers are asked; for the others
    /// the model file answers.
    pub async fn available(&self, provider: &Provider) -> Result<Vec<ModelInfo>, SetupError> {
        let connection = Connection::open(provider)?;
        let ids = match provider.api {
            Api::Ollama => Ollama::new(connection.clone()).installed().await?.into_iter().map(|m| m.name).collect(),
            Api::Compatible => served(&connection).await?,
            _ => self.catalog.models_of(provider.name()).map(str::to_owned).collect(),
        };
        let mut models = Vec::new();
        for id in ids {
            models.push(self.describe(&connection, &ModelName::new(provider.name(), id)).await?);
        }
        Ok(models)
    }

    /// Asks the server whether it is there and accepts the key. This costs nothing.
    pub async fn check(&self, provider: &Provider) -> Result<(), SetupError> {
        let path = match provider.api {
            Api::Anthropic => "/v1/models",
            Api::Responses | Api::Compatible => "/models",
            Api::Gemini => "/v1beta/models",
            Api::Groq => "/openai/v1/models",
            // Its model list needs no key, so it cannot check one.
            Api::OpenRouter => "/key",
            Api::Ollama => "/api/version",
        };
        Connection::open(provider)?.get(path).await?;
        Ok(())
    }

    async fn pick(&self, connection: &Connection, effort: Effort) -> Result<String, SetupError> {
        let provider = connection.provider();
        if let Some(pick) = self.catalog.pick(provider.name(), effort) {
            return Ok(pick.to_owned());
        }
        let (pick, fix) = match provider.api {
            Api::Ollama => {
                let fix = format!("run `ollama pull {}`", Ollama::RECOMMENDED);
                (Ollama::new(connection.clone()).pick(effort).await?, fix)
            }
            _ => (served(connection).await?.into_iter().next(), "load a model on that server".to_owned()),
        };
        pick.ok_or_else(|| SetupError::NoModels { provider: provider.name().to_owned(), fix })
    }

    async fn describe(&self, connection: &Connection, name: &ModelName) -> Result<ModelInfo, SetupError> {
        let entry = self.catalog.entry(name);
        let mut info = ModelInfo::new(name.to_string());
        match connection.provider().api {
            Api::Ollama => Ollama::new(connection.clone()).describe(name.model(), &mut info).await?,
            Api::Compatible if is_loopback(connection.base()) => {
                info = ModelInfo { tier: Tier::Local, context: LOCAL_CONTEXT, temperature: true, ..info };
                if entry.context.is_none() {
                    learn_from_llama_cpp(connection, &mut info).await;
                }
            }
            Api::Compatible | Api::Groq => info.temperature = true,
            Api::Anthropic | Api::Responses | Api::Gemini => info.images = true,
            Api::OpenRouter => {}
        }
        if info.tier == Tier::Local {
            info.tariff = Some(Tariff::default());
        }
        entry.apply(&mut info);
        Ok(info)
    }
}

async fn served(connection: &Connection) -> Result<Vec<String>, SetupError> {
    let list = connection.get("/models").await?;
    let models = list["data"].as_array().into_iter().flatten();
    Ok(models.filter_map(|model| model["id"].as_str()).map(str::to_owned).collect())
}

/// llama.cpp tells its real window and what its chat template can do. Other servers have no such page.
async fn learn_from_llama_cpp(connection: &Connection, info: &mut ModelInfo) {
    let Ok(Ok(props)) = tokio::time::timeout(PROBE_PATIENCE, connection.get("/../props")).await else { return };
    let flag = |pointer| props.pointer(pointer).and_then(Value::as_bool);
    if let Some(context @ 1..) = props.pointer("/default_generation_settings/n_ctx").and_then(Value::as_u64) {
        info.context = context;
    }
    info.tools = flag("/chat_template_caps/supports_tool_calls").unwrap_or(true);
    info.images = flag("/modalities/vision").unwrap_or(false);
    if let Ok(Ok(list)) = tokio::time::timeout(PROBE_PATIENCE, connection.get("/models")).await {
        info.profile = list["data"][0]["meta"]["n_params"].as_u64().map(Profile::of_size).unwrap_or_default();
    }
}
