//! The move to a provider's free model, when the key turns out to be a free one.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use zizou_ledger::Tariff;

use super::Providers;
use crate::{
    CallError, Delta, ErrorKind, Model, ModelError, ModelInfo, ModelName, Protocol, Reply, Request, SchemaTools,
    Sender, Sink,
};

/// The model that a provider's free keys can use. Such a key is never billed, so the model costs nothing.
#[derive(Clone)]
pub struct FreeTier {
    providers: Arc<Providers>,
    name: ModelName,
    /// Set once the provider has said that the key is a free one.
    model: Arc<OnceLock<SchemaTools>>,
}

impl Providers {
    /// The free tier of `provider`, if the model file gives it one.
    pub fn free_tier(&self, provider: &str) -> Option<FreeTier> {
        let name = ModelName::new(provider, self.catalog.free_model(provider)?);
        Some(FreeTier { providers: Arc::new(self.clone()), name, model: Arc::default() })
    }
}

impl FreeTier {
    /// A model that is `paid` until a [`Client`](crate::Client) gets [`ErrorKind::PaidOnly`] from it. From then on it
    /// is the free one, as is every other model that this tier stands behind.
    pub fn behind(&self, paid: Arc<dyn Model>) -> Arc<dyn Model> {
        Arc::new(PaidOrFree { paid: SchemaTools::new(paid), tier: self.clone() })
    }

    async fn take_over(&self) -> Option<&SchemaTools> {
        let free = self.providers.model_with(&self.name, |info| info.tariff = Some(Tariff::default())).await.ok()?;
        Some(self.model.get_or_init(|| SchemaTools::new(free)))
    }
}

impl std::fmt::Debug for FreeTier {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FreeTier").field("name", &self.name).finish_non_exhaustive()
    }
}

struct PaidOrFree {
    paid: SchemaTools,
    tier: FreeTier,
}

impl PaidOrFree {
    fn current(&self) -> &SchemaTools {
        self.tier.model.get().unwrap_or(&self.paid)
    }
}

#[async_trait]
impl Protocol for PaidOrFree {
    async fn converse(&self, request: Request<'_>, sender: &mut dyn Sender) -> Result<Reply, CallError> {
        if let Some(free) = self.tier.model.get() {
            return free.converse(request, sender).await;
        }
        let refusal = match self.paid.converse(request, sender).await {
            Err(CallError::Model(error)) if error.kind == ErrorKind::PaidOnly => error,
            answered => return answered,
        };
        let free = self.tier.take_over().await.ok_or(refusal)?;
        let (paid_id, free_id) = (&self.paid.info().id, &free.info().id);
        sender.show(Delta::Warning(&format!("{paid_id} needs a paid key, so the free {free_id} takes over")));
        free.converse(request, sender).await
    }
}

#[async_trait]
impl Model for PaidOrFree {
    fn info(&self) -> &ModelInfo {
        self.current().info()
    }

    async fn respond(&self, request: &Request<'_>, sink: &mut Sink<'_>) -> Result<Reply, ModelError> {
        self.current().respond(request, sink).await
    }

    fn protocol(&self) -> Option<&dyn Protocol> {
        Some(self)
    }
}
