//! Choosing the model, its keys and its settings.

use std::fmt::Display;

use zizou_agent::host::{ModelChoice, Opening};
use zizou_agent::providers::{Effort, Key, LocalModel, ModelInfo, ModelName, Provider, Reasoning};
use zizou_agent::{Budget, Lineup, Settings};

use super::{Failure, Worker};
use crate::message::{Choice, Job, ModelFacts, Tone, Update};

impl Worker {
    pub(super) fn offer_setup(&self) {
        let LocalModel { name, gigabytes } = LocalModel::for_this_machine();
        let detail = format!("free and private; Ollama gets {name} ({gigabytes} GB)");
        let local = Choice { label: "Go local".to_owned(), detail, is_current: false, job: Job::GoLocal };
        self.outbox.pick("Set up a model", self.key_choices().chain([local]).collect());
    }

    fn key_choices(&self) -> impl Iterator<Item = Choice> {
        let choice = |provider: &Provider| Choice {
            label: format!("Paste a key for {}", provider.name()),
            detail: provider
                .key()
                .and(provider.key_source())
                .map(|from| format!("has one, from {from}"))
                .unwrap_or_default(),
            is_current: false,
            job: Job::Keys { provider: Some(provider.name().to_owned()), key: None },
        };
        self.chat.settings.providers.all().iter().filter(|provider| provider.needs_key()).map(choice)
    }

    pub(super) async fn store_key(&mut self, provider: Option<String>, key: Option<Key>) -> Result<(), Failure> {
        let Some(name) = provider else {
            self.outbox.pick("Store a key", self.key_choices().collect());
            return Ok(());
        };
        // What was typed is not repeated, since it may be the key itself.
        let known =
            self.chat.settings.providers.get(&name).map_err(|_| "name the provider first, or use /keys alone")?;
        let provider = known.name().to_owned();
        let is_variable =
            |source: &&str| known.key().is_some() && known.key_variables().iter().any(|name| name == source);
        let overriding_variable = known.key_source().filter(is_variable).map(str::to_owned);
        let Some(key) = key else {
            self.outbox.send(Update::AskForKey { provider });
            return Ok(());
        };
        self.outbox.progress(format!("Checking the key with {provider}"), None);
        self.session.iter_mut().for_each(|session| session.redact(key.clone()));
        if let Err(error) = self.chat.settings.store_key(&provider, key).await {
            self.outbox.send(Update::AskForKey { provider });
            return Err(error.into());
        }
        self.outbox.note(Tone::Good, format!("the {provider} key works, and is stored where only you can read it"));
        if let Some(variable) = overriding_variable {
            self.outbox
                .note(Tone::Warning, format!("at the next start {variable} wins over it, unless you unset that"));
        }
        if self.resume_switch(&provider).await? {
            return Ok(());
        }

        if self.model_id().is_none_or(|id| id.starts_with(&format!("{provider}:"))) {
            let mut settings = self.chat.settings.clone();
            settings.choose(Some(&provider), None).await?;
            self.adopt(settings).await?;
        }
        Ok(())
    }

    pub(super) async fn set_effort(&mut self, effort: Option<Effort>) -> Result<(), Failure> {
        let mut settings = self.chat.settings.clone();
        if effort.is_none() {
            let current = settings.model.as_ref().map_or(Some(Effort::default()), ModelName::effort);
            let details = ["quick and cheap", "for most work", "the provider's strongest"];
            self.offer("Choose the effort", Effort::ALL, &details, current, Job::Effort);
            return Ok(());
        }
        let provider = self.model_id().and_then(|id| id.split(':').next());
        settings.choose(provider, effort).await?;
        settings.ladder.clear();
        settings.reasoning = None;
        self.adopt(settings).await
    }

    pub(super) fn set_reasoning(&mut self, level: Option<Reasoning>) -> Result<(), Failure> {
        let current = self.session()?.lineup().reasoning;
        let Some(level) = level else {
            let info = self.session()?.lineup().main.info().clone();
            let starting = |level: Reasoning| info.window(level).tokens().min(info.max_output);
            let details = Reasoning::ALL.iter().map(|level| format!("{} output tokens to start", starting(*level)));
            self.offer(
                "Choose the reasoning level",
                Reasoning::ALL,
                &details.collect::<Vec<_>>(),
                Some(current),
                Job::Reasoning,
            );
            return Ok(());
        };
        self.session()?.set_reasoning(level);
        self.chat.settings.reasoning = Some(level);
        self.outbox.note(Tone::Plain, format!("reasoning: {level}"));
        self.report_model();
        Ok(())
    }

    pub(super) fn set_budget(&mut self, budget: Option<Budget>) -> Result<(), Failure> {
        let current = self.session()?.budget();
        let Some(budget) = budget else {
            let details = ["no repo map", "the repo map", "a larger map, and the files that fit"];
            self.offer("Choose what the model is shown", Budget::ALL, &details, Some(current), Job::Context);
            return Ok(());
        };
        self.session()?.set_budget(budget);
        self.chat.settings.budget = budget;
        self.outbox.note(Tone::Plain, format!("context: {budget}"));
        Ok(())
    }

    fn offer<T: Copy + Display + PartialEq>(
        &self,
        title: &str,
        values: &[T],
        details: &[impl ToString],
        current: Option<T>,
        job: fn(Option<T>) -> Job,
    ) {
        let choices = values.iter().zip(details).map(|(value, detail)| Choice {
            label: value.to_string(),
            detail: detail.to_string(),
            is_current: current == Some(*value),
            job: job(Some(*value)),
        });
        self.outbox.pick(title, choices.collect());
    }

    /// Moves to the model that `settings` name, and keeps them only if that works.
    pub(super) async fn adopt(&mut self, settings: Settings) -> Result<(), Failure> {
        let mut above = settings.lineups().await?;
        let names: Vec<_> = above.iter().map(|lineup| lineup.main.info().id.as_str()).collect();
        let note = format!("model: {} · reasoning {}", names.join(" → "), above[0].reasoning);
        let first = above.remove(0);
        match &mut self.session {
            Some(session) => {
                // A key's command may have run only now.
                for key in settings.keys() {
                    session.redact(key);
                }
                session.set_ladder(first, above)?;
            }
            None => {
                self.chat.settings = settings.clone();
                let model = ModelChoice { name: settings.model.clone(), ..ModelChoice::default() };
                self.open_session(&Opening { model, ..self.chat.opening.clone() }).await?;
            }
        }
        self.chat.settings = settings;
        self.outbox.note(Tone::Plain, note);
        self.report_model();
        Ok(())
    }

    pub(super) fn report_model(&self) {
        let facts = |Lineup { main, reasoning, .. }: &Lineup| {
            let ModelInfo { id, tier, context, .. } = main.info().clone();
            ModelFacts { id, tier, context, reasoning: *reasoning }
        };
        if let Some(session) = &self.session {
            self.outbox.send(Update::Ladder(session.ladder().map(facts).collect()));
        }
    }
}
