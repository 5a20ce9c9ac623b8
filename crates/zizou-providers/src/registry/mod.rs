//! From a model's name to a model that can be called.

mod describe;
mod free_tier;

use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub use free_tier::FreeTier;

use crate::catalog::Entry;
use crate::environment::Environment;
use crate::http::{Connection, HttpModel};
use crate::local_model::LocalModel;
use crate::network;
use crate::provider::{Directory, Standing};
use crate::{
    Api, Catalog, Effort, ErrorKind, GeneratedCatalog, Key, Model, ModelError, ModelInfo, ModelName, Ollama, Provider,
    SetupError, Tier, Timeouts,
};

/// The providers that can be called, and what is known about their models.
#[derive(Clone, Debug)]
pub struct Providers {
    /// The first-class ones, those whose own key is set, and the user's.
    providers: Vec<Provider>,
    /// Every provider of the directory, made when one that is not set up is first asked for.
    by_name: OnceLock<Arc<[Provider]>>,
    directory: Arc<Directory>,
    environment: Environment,
    catalog: Catalog,
    timeouts: Timeouts,
}

impl Providers {
    /// The built-in providers, with the keys and addresses that `variable` gives for their usual environment
    /// variables.
    ///
    /// A key's command and a cloud's credentials may need others, which only
    /// [`from_environment`](Self::from_environment) passes on.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let specs: Vec<_> = Directory::built_in().all().collect();
        let mut names: Vec<&str> = network::variables().collect();
        names.extend(["HOME", "PATH", GeneratedCatalog::VARIABLE]);
        names.extend(specs.iter().flat_map(|spec| spec.variables()));
        Self::from_environment(names.into_iter().filter_map(|name| Some((name, variable(name)?))))
    }

    /// The built-in providers, with these variables as the environment.
    pub fn from_environment(variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        let environment = variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let directory = Directory::built_in();
        let offered = directory.offered(&environment).into_iter();
        Self {
            providers: offered.map(|spec| Provider::from_spec(spec, &environment)).collect(),
            by_name: OnceLock::new(),
            directory: Arc::new(directory),
            environment,
            catalog: Catalog::built_in(),
            timeouts: Timeouts::default(),
        }
    }

    /// Adds a provider, or replaces the one of the same name.
    pub fn insert(&mut self, mut provider: Provider) {
        provider.environment = self.environment.clone();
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

    /// The six first-class providers, ready or not, and every other that has been set up. [`get`](Self::get) finds the
    /// rest of the catalog's.
    pub fn all(&self) -> &[Provider] {
        &self.providers
    }

    /// The variables that hold a provider's key and nothing else, which commands should not see.
    pub fn key_variables(&self) -> Vec<&str> {
        let of_those_set_up = self.providers.iter().flat_map(|provider| {
            let is_named = provider.spec.standing == Standing::Named;
            let variables = provider.key_variables().iter().map(String::as_str);
            variables.filter(move |variable| is_named || !self.directory.is_general_key(variable))
        });
        of_those_set_up.chain(self.directory.own_keys(&self.environment)).collect()
    }

    /// Every key that is known, to keep out of logs.
    pub fn secrets(&self) -> Vec<Key> {
        let in_variables = self.directory.own_keys(&self.environment).filter_map(|name| self.environment.get(name));
        let found_by_name = self.by_name.get().into_iter().flat_map(|providers| providers.iter());
        let mut secrets: Vec<Key> = Vec::new();
        let of_providers = self.providers.iter().chain(found_by_name).flat_map(Provider::secrets);
        for secret in of_providers.chain(in_variables.map(Key::new)) {
            if !secrets.contains(&secret) {
                secrets.push(secret);
            }
        }
        secrets
    }

    /// The provider of this name.
    pub fn get(&self, name: &str) -> Result<&Provider, SetupError> {
        let has_name = |provider: &&Provider| provider.name().eq_ignore_ascii_case(name);
        self.providers.iter().find(has_name).or_else(|| self.by_name().iter().find(has_name)).ok_or_else(|| {
            let known = self.providers.iter().map(|provider| provider.name().to_owned()).collect();
            SetupError::UnknownProvider { name: name.to_owned(), known }
        })
    }

    /// The Ollama server, which may not be running.
    pub fn ollama(&self) -> Result<Ollama, SetupError> {
        let provider = self.get("ollama")?;
        Connection::new(provider, provider.spec.endpoint("", None)).map(Ollama::new)
    }

    /// The provider to use when none was chosen: the first with a key, else the first other one
    /// that is running and has a model.
    pub async fn first_available(&self) -> Result<&Provider, SetupError> {
        let (keyed, open): (Vec<_>, Vec<_>) = self.providers.iter().partition(|provider| provider.needs_key());
        let ready = keyed.iter().filter(|provider| provider.is_ready());
        if let Some(provider) = ready.min_by_key(|provider| provider.spec.standing == Standing::Listed) {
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
        self.model_with(name, |_| {}).await
    }

    /// The models that `provider` offers now. Ollama and named servers are asked; for the others
    /// the model files and the catalog answer.
    pub async fn available(&self, provider: &Provider) -> Result<Vec<ModelInfo>, SetupError> {
        let endpoint = provider.spec.endpoint("", None);
        if endpoint.api != Api::Ollama && provider.spec.standing != Standing::Named {
            provider.access(&endpoint)?;
            // The snapshot's hundreds of models would bury the few that are chosen for a first-class provider.
            let listed_as = self.listed_as(provider).filter(|_| provider.spec.standing == Standing::Listed);
            return Ok(self.models_on_file(provider, listed_as));
        }
        let connection = Connection::open(provider, endpoint).await?;
        let mut models = Vec::new();
        for (id, served) in self.ask_for_models(&connection).await? {
            let name = ModelName::new(provider.name(), id);
            let entry = self.catalog.entry(&name, self.listed_as(provider));
            models.push(self.describe(&connection, &name, entry, Some(served)).await?.0);
        }
        Ok(models)
    }

    /// Every hosted model that the model files and the catalog know, with or without a key. No server is asked.
    pub fn catalogued(&self) -> Vec<ModelInfo> {
        let is_set_up = |name: &str| self.providers.iter().any(|provider| provider.name() == name);
        let others = self.by_name().iter().filter(|provider| !is_set_up(provider.name()));
        let providers =
            self.providers.iter().chain(others).filter(|provider| provider.spec.standing != Standing::Named);
        let hosted = providers.filter(|provider| provider.spec.endpoint("", None).api != Api::Ollama);
        hosted.flat_map(|provider| self.models_on_file(provider, self.listed_as(provider))).collect()
    }

    /// Asks the server whether it is there and accepts the key. This costs nothing.
    pub async fn check(&self, provider: &Provider) -> Result<(), SetupError> {
        let spec = &provider.spec;
        let connection = Connection::open(provider, spec.endpoint("", None)).await?;
        // A cloud's credentials have been found by now, and need not allow a list of models.
        if spec.cloud.is_some() && provider.key().is_none() {
            return Ok(());
        }
        match connection.get(spec.check_path.as_deref().unwrap_or(connection.endpoint().api.list_path())).await {
            // Not every provider of the catalog has a model list.
            Err(error) if error.kind == ErrorKind::UnknownModel && spec.standing == Standing::Listed => Ok(()),
            answer => Ok(answer.map(drop)?),
        }
    }

    /// Downloads models.dev's limits and prices, as a snapshot for [`Catalog::use_snapshot`]. The providers' addresses
    /// are never downloaded, since they say where keys go.
    pub async fn download_snapshot(&self) -> Result<Vec<u8>, ModelError> {
        Ok(self.download_catalog().await?.models)
    }

    #[doc(hidden)]
    pub async fn download_catalog(&self) -> Result<GeneratedCatalog, ModelError> {
        GeneratedCatalog::download(&self.environment, TimeZone::UTC.to_datetime(Timestamp::now()).date()).await
    }

    fn by_name(&self) -> &[Provider] {
        self.by_name
            .get_or_init(|| self.directory.all().map(|spec| Provider::from_spec(spec, &self.environment)).collect())
    }

    /// What the snapshot calls the provider, if it may have it.
    fn listed_as<'p>(&self, provider: &'p Provider) -> Option<&'p str> {
        let spec = &provider.spec;
        let is_listed = match spec.standing {
            Standing::Named => self.directory.has(&spec.name),
            Standing::FirstClass | Standing::Listed => true,
        };
        let is_ollama = spec.endpoints.iter().any(|endpoint| endpoint.api == Api::Ollama);
        (is_listed && !is_ollama).then(|| spec.catalog_name.as_deref().unwrap_or(&spec.name))
    }

    async fn model_with(
        &self,
        name: &ModelName,
        adjust: impl FnOnce(&mut ModelInfo),
    ) -> Result<Arc<dyn Model>, SetupError> {
        let provider = self.get(name.provider())?;
        if let Some(successor) = self.catalog.successor(name) {
            return Err(SetupError::Retired { model: name.to_string(), successor: successor.to_owned() });
        }
        let name = match name.effort() {
            Some(effort) => ModelName::new(provider.name(), self.pick(provider, effort).await?),
            None => name.clone(),
        };
        let entry = self.catalog.entry(&name, self.listed_as(provider));
        let endpoint = provider.spec.endpoint(name.model(), entry.api);
        let api = endpoint.api;
        let connection = Connection::open(provider, endpoint).await?;
        let served = match entry.context {
            Some(_) => None,
            None => describe::as_served(&connection, name.model()).await,
        };
        let (mut info, entry) = self.describe(&connection, &name, entry, served).await?;
        adjust(&mut info);
        let thinking = describe::thinking(provider, api, &entry);
        Ok(Arc::new(HttpModel::new(connection, name.model(), info, thinking, self.timeouts)))
    }

    async fn pick(&self, provider: &Provider, effort: Effort) -> Result<String, SetupError> {
        let listed = || {
            let listed_as = self.listed_as(provider).filter(|_| provider.spec.standing != Standing::Named)?;
            self.catalog.listed_pick(listed_as, effort)
        };
        if let Some(pick) = self.catalog.pick(provider.name(), effort).map(str::to_owned).or_else(listed) {
            return Ok(pick);
        }
        let connection = Connection::open(provider, provider.spec.endpoint("", None)).await?;
        let (pick, fix) = match connection.endpoint().api {
            Api::Ollama => {
                let fix = format!("run `ollama pull {}`", LocalModel::for_this_machine().name);
                (Ollama::new(connection).pick(effort).await?, fix)
            }
            _ => {
                let first = self.ask_for_models(&connection).await?.into_iter().next();
                (first.map(|(id, _)| id), "load a model on that server, or name one".to_owned())
            }
        };
        pick.ok_or_else(|| SetupError::NoModels { provider: provider.name().to_owned(), fix })
    }

    /// The server's models. For a gateway that has no list, those that the user has described stand in.
    async fn ask_for_models(&self, connection: &Connection) -> Result<Vec<(String, Entry)>, ModelError> {
        if connection.endpoint().api == Api::Ollama {
            let installed = Ollama::new(connection.clone()).installed().await?;
            return Ok(installed.into_iter().map(|model| (model.name, Entry::default())).collect());
        }
        let described = self.catalog.models_of(connection.provider().name(), None);
        match describe::served(connection).await {
            Err(error) if error.kind == ErrorKind::UnknownModel && !described.is_empty() => {
                Ok(described.into_iter().map(|id| (id, Entry::default())).collect())
            }
            answer => answer,
        }
    }

    /// The model files win over the server's list, which wins over the maker's entry for the same model.
    async fn describe(
        &self,
        connection: &Connection,
        name: &ModelName,
        entry: Entry,
        served: Option<Entry>,
    ) -> Result<(ModelInfo, Entry), ModelError> {
        let mut info = describe::at_server(connection, name, &entry).await?;
        let mut entry = entry.over(served.unwrap_or_default());
        if info.tier == Tier::Hosted {
            entry = entry.over(self.catalog.entry_at_maker(name.model()));
        }
        entry.apply(&mut info);
        Ok((info, entry))
    }

    fn models_on_file(&self, provider: &Provider, listed_as: Option<&str>) -> Vec<ModelInfo> {
        let describe = |id: String| {
            let name = ModelName::new(provider.name(), id);
            let entry = self.catalog.entry(&name, self.listed_as(provider));
            let api = provider.spec.endpoint(name.model(), entry.api).api;
            let mut info = describe::assumed(provider, &name, api, Tier::Hosted);
            entry.apply(&mut info);
            info
        };
        self.catalog.models_of(provider.name(), listed_as).into_iter().map(describe).collect()
    }
}
