//! `/model`: searching the catalog, switching, and saving the choice.

use std::collections::HashSet;

use futures_util::future::join_all;
use zizou_agent::ledger::compact_count;
use zizou_agent::providers::{ModelInfo, ModelName, Providers, SetupError, Tier};

use super::{Failure, Worker};
use crate::message::{Choice, Job, ModelJob, Tone, Update};

impl Worker {
    pub(super) async fn model(&mut self, job: ModelJob) -> Result<(), Failure> {
        match job {
            ModelJob::Search { words, save } => self.offer_models(&words, save).await,
            ModelJob::Switch { name, save } => self.switch_model(name, save).await,
            ModelJob::Save => self.save_model(),
        }
    }

    /// The models that can be used now come first, and then the rest of the catalog.
    async fn offer_models(&self, words: &str, save: bool) -> Result<(), Failure> {
        let providers = &self.chat.settings.providers;
        let lists = join_all(providers.all().iter().map(|provider| providers.available(provider))).await;
        let mut models: Vec<ModelInfo> = lists.into_iter().flatten().flatten().collect();
        if models.is_empty() && words.is_empty() {
            self.offer_setup();
            return Ok(());
        }
        let mut catalogued = providers.catalogued();
        catalogued.sort_by_cached_key(|info| missing_key(providers, info).is_some());
        models.extend(catalogued);

        let sought = words.to_lowercase();
        let mut seen = HashSet::new();
        models.retain(|info| sought.split_whitespace().all(|word| info.id.to_lowercase().contains(word)));
        models.retain(|info| seen.insert(info.id.clone()));
        if models.is_empty() {
            return Err(format!("no known model matches `{words:.80}`; any other runs as /model PROVIDER:MODEL").into());
        }

        let current = self.model_id();
        let choice = |info: ModelInfo| {
            let job = Job::Model(ModelJob::Switch { name: info.id.parse().ok()?, save });
            let detail = match missing_key(providers, &info) {
                Some(variable) => format!("{} · needs {variable}", window_and_price(&info)),
                None => window_and_price(&info),
            };
            Some(Choice { detail, is_current: current == Some(info.id.as_str()), label: info.id, job })
        };
        self.outbox.pick("Choose a model", models.into_iter().filter_map(choice).collect());
        Ok(())
    }

    async fn switch_model(&mut self, name: ModelName, save: bool) -> Result<(), Failure> {
        let mut settings = self.chat.settings.clone();
        settings.set_ladder(vec![name.clone()]);
        if let Err(failure) = self.adopt(settings).await {
            if let Some(SetupError::NoKey { provider, .. }) = failure.downcast_ref() {
                self.outbox.send(Update::AskForKey { provider: provider.clone() });
                self.awaits_key = Some((name, save));
            }
            return Err(failure);
        }
        if save {
            return self.save_model();
        }
        self.outbox.note(Tone::Plain, "`/model --save` keeps it for the next start");
        Ok(())
    }

    /// Makes the switch that was waiting for this provider's key. Says whether there was one.
    pub(super) async fn resume_switch(&mut self, provider: &str) -> Result<bool, Failure> {
        let Some((name, save)) = self.awaits_key.take().filter(|(name, _)| name.provider() == provider) else {
            return Ok(false);
        };
        self.switch_model(name, save).await.map(|()| true)
    }

    fn save_model(&self) -> Result<(), Failure> {
        let settings = &self.chat.settings;
        let name = settings.model.as_ref().ok_or("there is no model to save; choose one with /model")?;
        let file = settings.save_model(name)?;
        self.outbox.note(Tone::Good, format!("{name} is saved in {}", file.display()));
        if settings.surroundings.variables.contains_key(std::ffi::OsStr::new("ZIZOU_MODEL")) {
            self.outbox.note(Tone::Warning, "at the next start ZIZOU_MODEL wins over it, unless you unset that");
        }
        Ok(())
    }
}

/// The variable that the model's provider lacks.
fn missing_key<'p>(providers: &'p Providers, info: &ModelInfo) -> Option<&'p str> {
    let (provider, _) = info.id.split_once(':')?;
    providers.get(provider).ok().filter(|provider| !provider.is_ready())?.key_source()
}

fn window_and_price(info: &ModelInfo) -> String {
    let price = match &info.tariff {
        _ if info.tier == Tier::Local => "local".to_owned(),
        Some(tariff) => {
            let price = tariff.price(jiff::ZonedDateTime::now().date(), 0);
            format!("${} in, ${} out per million", price.input, price.output)
        }
        None => "price unknown".to_owned(),
    };
    format!("{} · {price}", compact_count(info.context))
}
