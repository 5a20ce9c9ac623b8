//! `zizou models`.

use std::collections::HashSet;

use anyhow::Result;
use jiff::ZonedDateTime;
use serde::Serialize;
use zizou_agent::Settings;
use zizou_agent::ledger::{Price, compact_count};
use zizou_agent::providers::{Effort, ModelInfo, Providers, SetupError, Tier};

use crate::output::{complain, say, say_json, say_table};

#[derive(Serialize)]
struct Offered {
    model: String,
    tier: Tier,
    context: u64,
    tools: bool,
    /// In dollars per million tokens.
    price: Option<Price>,
    picked_for: Vec<Effort>,
}

impl Offered {
    fn new(info: ModelInfo, providers: &Providers) -> Self {
        let (provider, model) = info.id.split_once(':').unwrap_or_default();
        let is_pick = |effort: &Effort| providers.catalog().pick(provider, *effort) == Some(model);
        let picked_for = Effort::ALL.iter().copied().filter(is_pick).collect();
        let price = info.tariff.map(|tariff| tariff.price(ZonedDateTime::now().date(), 0));
        Self { model: info.id, tier: info.tier, context: info.context, tools: info.tools, price, picked_for }
    }

    fn row(&self) -> String {
        let price =
            self.price.map_or("unknown\tunknown".to_owned(), |price| format!("{}\t{}", price.input, price.output));
        let picks: Vec<_> = self.picked_for.iter().map(|effort| effort.name()).collect();
        format!("{}\t{}\t{}\t{price}\t{}", self.model, self.tier, compact_count(self.context), picks.join(", "))
    }
}

pub(crate) async fn list(mut settings: Settings, all: bool, refresh: bool, as_json: bool) -> Result<()> {
    if refresh {
        settings.refresh_catalog().await?;
        complain("The catalog is refreshed.");
    }
    let providers = &settings.providers;
    let offered: Vec<_> = known(providers, all).await.into_iter().map(|info| Offered::new(info, providers)).collect();
    if as_json {
        say_json(&offered);
        return Ok(());
    }
    if !offered.is_empty() {
        let heading = "model\ttier\tcontext\t$/M in\t$/M out\tpicked for".to_owned();
        say_table([heading].into_iter().chain(offered.iter().map(Offered::row)));
    }
    let catalog = providers.catalog();
    if offered.iter().any(|model| model.tier == Tier::Hosted)
        && let Some((checked, taken)) = catalog.checked().zip(catalog.snapshot_date())
    {
        say(format_args!(
            "\nThe first-class models' prices were checked on {checked}. The others are models.dev's, of {taken}.\n\
             Any other id of a provider's runs too."
        ));
    }
    if !all {
        complain("`zizou models --all` lists the whole catalog.");
    }
    Ok(())
}

/// The models that can be used now, and with `all` the rest of the catalog's after them.
async fn known(providers: &Providers, all: bool) -> Vec<ModelInfo> {
    let mut models = Vec::new();
    for provider in providers.all() {
        match providers.available(provider).await {
            Ok(available) => models.extend(available),
            Err(SetupError::NoKey { .. }) if all => {}
            Err(error) => complain(error),
        }
    }
    if all {
        let listed: HashSet<_> = models.iter().map(|info| info.id.clone()).collect();
        models.extend(providers.catalogued().into_iter().filter(|info| !listed.contains(&info.id)));
    }
    models
}
