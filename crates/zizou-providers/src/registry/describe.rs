//! What a model can do: assumptions, corrected by its server and by the model files.

use std::time::Duration;

use serde_json::Value;
use zizou_ledger::Tariff;

use crate::catalog::{Entry, served_models};
use crate::http::Connection;
use crate::provider::Standing;
use crate::wire::Thinking;
use crate::{Api, Edits, ModelError, ModelInfo, ModelName, Ollama, Provider, Reasoning, Tier};

/// Assumed of a local server that does not say.
const LOCAL_CONTEXT: u64 = 32_768;
/// Assumed of a hosted model. If it is too much, the refusal costs nothing and the window shrinks.
const HOSTED_MAX_OUTPUT: u64 = 64_000;
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);

/// What is assumed of a model that nothing is known about.
pub(super) fn assumed(provider: &Provider, name: &ModelName, api: Api, tier: Tier) -> ModelInfo {
    let is_chat = api == Api::ChatCompletions;
    let info = ModelInfo {
        tier,
        temperature: is_chat,
        images: !is_chat,
        edits: Edits::of_model(name.model()),
        reports_cost: provider.spec.reports_cost,
        small_windows: provider.spec.small_windows,
        ..ModelInfo::new(name.to_string())
    };
    match tier {
        Tier::Local => ModelInfo { context: LOCAL_CONTEXT, tariff: Some(Tariff::default()), ..info },
        Tier::Hosted => ModelInfo { max_output: HOSTED_MAX_OUTPUT, thinks: true, ..info },
    }
}

/// A server of unknown make gets the plainest request, so a model that is only assumed to think is told no effort.
pub(super) fn thinking(provider: &Provider, api: Api, entry: &Entry) -> Thinking {
    let is_plain = api == Api::ChatCompletions && provider.spec.standing != Standing::FirstClass;
    entry.thinking().unwrap_or_else(|| Thinking::Effort(if is_plain { Vec::new() } else { Reasoning::ALL.to_vec() }))
}

pub(super) fn tier(connection: &Connection) -> Tier {
    connection.provider().tier(connection.base()).unwrap_or(Tier::Hosted)
}

/// The model as its server has it, before `entry` is applied.
pub(super) async fn at_server(
    connection: &Connection,
    name: &ModelName,
    entry: &Entry,
) -> Result<ModelInfo, ModelError> {
    let provider = connection.provider();
    let api = connection.endpoint().api;
    let mut info = assumed(provider, name, api, tier(connection));
    if api == Api::Ollama {
        Ollama::new(connection.clone()).describe(name.model(), &mut info).await?;
        info.tier = provider.tier(connection.base()).unwrap_or(info.tier);
        info.tariff = (info.tier == Tier::Local).then(Tariff::default);
    } else if info.tier == Tier::Local && entry.context.is_none() {
        learn_from_llama_cpp(connection, &mut info).await;
    }
    Ok(info)
}

pub(super) async fn served(connection: &Connection) -> Result<Vec<(String, Entry)>, ModelError> {
    Ok(served_models(&connection.get(connection.endpoint().api.list_path()).await?))
}

/// What the server's model list says of `model`, if it answers promptly.
pub(super) async fn as_served(connection: &Connection, model: &str) -> Option<Entry> {
    if !connection.provider().spec.lists_limits || connection.endpoint().api == Api::Ollama {
        return None;
    }
    let list = tokio::time::timeout(PROBE_TIMEOUT, served(connection)).await.ok()?.ok()?;
    // A local server with one model answers to any name.
    let is_the_only_one = list.len() == 1 && tier(connection) == Tier::Local;
    list.into_iter().find(|(id, _)| id == model || is_the_only_one).map(|(_, entry)| entry)
}

/// llama.cpp tells its real window and what its chat template can do. Other servers have no such page.
async fn learn_from_llama_cpp(connection: &Connection, info: &mut ModelInfo) {
    let Ok(Ok(props)) = tokio::time::timeout(PROBE_TIMEOUT, connection.get("/../props")).await else { return };
    let flag = |pointer| props.pointer(pointer).and_then(Value::as_bool);
    if let Some(context @ 1..) = props.pointer("/default_generation_settings/n_ctx").and_then(Value::as_u64) {
        info.context = context;
    }
    info.tools = flag("/chat_template_caps/supports_tool_calls").unwrap_or(true);
    info.images = flag("/modalities/vision").unwrap_or(false);
}
