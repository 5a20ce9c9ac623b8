//! From models.dev's `api.json` to the facts that Zizou keeps of it.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::ToSpan;
use jiff::civil::Date;
use serde_json::{Map, Value, json};
use url::Url;
use zizou_ledger::Decimal;

use super::snapshot;
use crate::environment::{Environment, placeholders};
use crate::network::{self, Route};
use crate::provider::Directory;
use crate::{Api, ErrorKind, ModelError, Reasoning};

const SOURCE: &str = "https://models.dev/api.json";
const MAX_BYTES: usize = 64 << 20;
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(120);

/// The Chat Completions addresses of providers for which models.dev names a client library instead.
const ADDRESSES: [(&str, &str); 7] = [
    ("aihubmix", "https://aihubmix.com/v1"),
    ("cerebras", "https://api.cerebras.ai/v1"),
    ("cohere", "https://api.cohere.ai/compatibility/v1"),
    ("deepinfra", "https://api.deepinfra.com/v1/openai"),
    ("togetherai", "https://api.together.xyz/v1"),
    ("venice", "https://api.venice.ai/api/v1"),
    ("vercel", "https://ai-gateway.vercel.sh/v1"),
];
/// These providers take a subscription's log-in and no key, so they are left out.
const LOGIN_ONLY_PROVIDERS: [&str; 1] = ["github-copilot"];

/// The two generated files of the catalog.
#[derive(Debug)]
#[non_exhaustive]
pub struct GeneratedCatalog {
    /// Each provider's name, format, address and key variable.
    pub providers: String,
    /// The snapshot of their models.
    pub models: Vec<u8>,
}

impl GeneratedCatalog {
    /// The variable that names another address for `api.json`, such as a mirror's.
    pub(crate) const VARIABLE: &'static str = "ZIZOU_CATALOG_URL";

    pub(crate) async fn download(environment: &Environment, today: Date) -> Result<Self, ModelError> {
        let failed = |why: String| {
            let problem = format!("cannot download the catalog: {why}. {} can name a mirror", Self::VARIABLE);
            ModelError::new(ErrorKind::Unreachable, problem)
        };
        let url = Url::parse(environment.get(Self::VARIABLE).unwrap_or(SOURCE));
        let url = url.map_err(|error| failed(error.to_string()))?;
        let route = Route::to(&url, environment)?;
        let response = route.client.get(url).timeout(DOWNLOAD_TIMEOUT).send().await;
        let response = response.map_err(|error| failed(route.failure(&error).message))?;
        if !response.status().is_success() {
            return Err(failed(format!("HTTP {}", response.status())));
        }
        Self::from_json(&network::body(response, MAX_BYTES).await, today)
    }

    /// Converts an `api.json` that was downloaded on `date`.
    pub fn from_json(json: &[u8], date: Date) -> Result<Self, ModelError> {
        let unusable = |why: &str| ModelError::new(ErrorKind::Rejected, format!("the catalog is unusable: {why}"));
        let catalog: BTreeMap<String, Value> =
            serde_json::from_slice(json).map_err(|_| unusable("it is not a whole JSON object of at most 64 MiB"))?;
        let directory = Directory::built_in();
        let is_described = |name: &str| {
            directory.described().iter().any(|spec| spec.catalog_name.as_ref().unwrap_or(&spec.name) == name)
        };

        let mut rows = String::new();
        let mut listed = BTreeMap::new();
        for (name, provider) in catalog.iter().filter(|(name, _)| is_plain(name)) {
            let is_described = is_described(name);
            let models = usable_models(provider, is_described);
            if models.is_empty() {
                continue;
            }
            if !is_described {
                let Some(row) = row(name, provider) else { continue };
                rows += &row;
            }
            let entries: Map<_, _> = models.iter().map(|model| (model.id.to_owned(), model.entry())).collect();
            listed.insert(name.as_str(), json!({"picks": picks(&models), "models": entries}));
        }
        if listed.is_empty() {
            return Err(unusable("it lists no models"));
        }
        let models = snapshot::pack(date, &listed).map_err(|error| unusable(&error.to_string()))?;
        Ok(Self { providers: rows, models })
    }
}

/// Whether a name can go in a row, a terminal and a command line as it is.
fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| !c.is_control() && !c.is_whitespace())
}

fn format_of(client_library: &Value) -> Option<Api> {
    match client_library.as_str()? {
        "@ai-sdk/openai-compatible" => Some(Api::ChatCompletions),
        "@ai-sdk/openai" => Some(Api::Responses),
        "@ai-sdk/anthropic" => Some(Api::Anthropic),
        "@ai-sdk/google" => Some(Api::Gemini),
        _ => None,
    }
}

/// The provider's line of `providers.tsv`. A server on the user's own machine gets none, since only the user knows
/// whether it spends money.
fn row(name: &str, provider: &Value) -> Option<String> {
    let (api, url) = match ADDRESSES.iter().find(|(known, _)| *known == name) {
        Some((_, url)) => (Api::ChatCompletions, *url),
        None => (format_of(&provider["npm"])?, provider["api"].as_str()?),
    };
    let url = url.trim_end_matches('/').trim_end_matches("/chat/completions");
    let mut variables = provider["env"].as_array()?.iter().filter_map(Value::as_str);
    let key = variables.find(|variable| !placeholders(url).any(|in_url| in_url == *variable))?;
    let is_usable =
        url.starts_with("https://") && is_plain(url) && is_plain(key) && !LOGIN_ONLY_PROVIDERS.contains(&name);
    is_usable.then(|| format!("{name}\t{api}\t{url}\t{key}\n"))
}

struct Offer<'a> {
    id: &'a str,
    facts: &'a Value,
    /// Its format, where that is not its provider's.
    api: Option<Api>,
}

fn usable_models(provider: &Value, is_described: bool) -> Vec<Offer<'_>> {
    let mut models = Vec::new();
    for (id, facts) in provider["models"].as_object().into_iter().flatten() {
        let own_provider = &facts["provider"];
        let is_reachable = match is_described {
            // Bedrock's other models speak only its own format.
            true => {
                provider["npm"] != "@ai-sdk/amazon-bedrock" || id.contains("anthropic.") || own_provider.is_object()
            }
            false => own_provider["api"].is_null() || own_provider["api"] == provider["api"],
        };
        let writes_text = facts["modalities"]["output"] == json!(["text"]);
        if is_reachable && writes_text && facts["tool_call"] == true && is_plain(id) {
            let api = format_of(&own_provider["npm"]).filter(|_| !is_described);
            models.push(Offer { id: id.trim_end_matches("@default"), facts, api });
        }
    }
    models.sort_by_key(|model| model.id);
    models
}

impl Offer<'_> {
    /// Its facts, under the keys of the model file.
    fn entry(&self) -> Value {
        let facts = self.facts;
        let limit = |name: &str| facts["limit"][name].as_u64().filter(|tokens| *tokens > 0);
        let option = |kind: &str| items(&facts["reasoning_options"]).find(|option| option["type"] == kind);
        let efforts = option("effort").map(|option| &option["values"]).unwrap_or(&Value::Null);
        let efforts: Vec<_> =
            Reasoning::ALL.iter().filter(|level| items(efforts).any(|one| one == level.name())).collect();
        let thinks = facts["reasoning"] == true;
        let tiers = items(&facts["cost"]["tiers"]).filter(|tier| tier["tier"]["type"] == "context");
        let tiers =
            tiers.filter_map(|tier| Some(json!({"over": tier["tier"]["size"].as_u64()?, "price": price(tier)?})));
        let tiers: Vec<_> = tiers.collect();
        without_nulls(json!({
            "context": limit("input").or(limit("context")),
            "max_output": limit("output"),
            "temperature": facts["temperature"].as_bool(),
            "thinks": thinks,
            "thinking_budget": (thinks && efforts.is_empty() && option("budget_tokens").is_some()).then_some(true),
            "efforts": (thinks && efforts.len() < Reasoning::ALL.len()).then_some(efforts),
            "images": items(&facts["modalities"]["input"]).any(|kind| kind == "image"),
            "api": self.api,
            "price": price(&facts["cost"]),
            "other_prices": (!tiers.is_empty()).then_some(tiers),
        }))
    }

    fn released(&self) -> Option<Date> {
        self.facts["release_date"].as_str()?.parse().ok()
    }

    fn output_rate(&self) -> Option<Decimal> {
        rate(&self.facts["cost"]["output"]).filter(|rate| !rate.is_zero())
    }
}

/// A price of zero often means a subscription or missing data rather than a free model, so it counts as unknown.
fn price(cost: &Value) -> Option<Value> {
    let output = rate(&cost["output"]).filter(|rate| !rate.is_zero())?;
    // A rate of zero for cache writes means that they have no rate of their own.
    let cache_write = rate(&cost["cache_write"]).filter(|rate| !rate.is_zero());
    Some(without_nulls(json!({
        "input": rate(&cost["input"])?,
        "output": output,
        "cache_read": rate(&cost["cache_read"]),
        "cache_write": cache_write,
    })))
}

fn rate(dollars: &Value) -> Option<Decimal> {
    let rate: Decimal = dollars.as_f64().filter(|rate| *rate >= 0.0)?.to_string().parse().ok()?;
    Some(rate.round_dp(9).normalize())
}

/// The cheapest, the middle and the dearest of the models from the provider's latest half year.
fn picks(models: &[Offer<'_>]) -> Value {
    let mut candidates: Vec<_> = models.iter().collect();
    prefer(&mut candidates, |model| model.facts["status"] != "deprecated");
    prefer(&mut candidates, |model| model.output_rate().is_some());
    let since = candidates.iter().filter_map(|model| model.released()).max().map(|day| day.saturating_sub(6.months()));
    prefer(&mut candidates, |model| model.released() >= since);
    candidates.sort_by_key(|model| (model.output_rate(), model.released()));
    let id = |model: Option<&&Offer<'_>>| model.map(|model| model.id.to_owned());
    json!({"fast": id(candidates.first()), "balanced": id(candidates.get(candidates.len() / 2)), "max": id(candidates.last())})
}

/// Keeps the models that pass, if any does.
fn prefer(models: &mut Vec<&Offer<'_>>, passes: impl Fn(&Offer<'_>) -> bool) {
    if models.iter().any(|model| passes(model)) {
        models.retain(|model| passes(model));
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
