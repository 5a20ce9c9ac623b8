//! What a server's own model list says. No two servers use the same names.

use std::num::NonZeroU64;

use serde_json::Value;
use zizou_ledger::{Decimal, Price};

use super::Entry;
use crate::Profile;

const CONTEXT: &[&str] = &[
    "/max_model_len",
    "/max_input_tokens",
    "/inputTokenLimit",
    "/context_length",
    "/context_window",
    "/max_context_length",
];
const MAX_OUTPUT: &[&str] =
    &["/top_provider/max_completion_tokens", "/max_completion_tokens", "/max_output_tokens", "/outputTokenLimit"];

/// Each model's id and facts, in the server's order.
pub(crate) fn served_models(list: &Value) -> Vec<(String, Entry)> {
    let models = [&list["data"], &list["models"], list].into_iter().find_map(Value::as_array);
    let read = |model: &Value| {
        let id = model["id"].as_str().or_else(|| model["name"].as_str()?.strip_prefix("models/"))?;
        Some((id.to_owned(), entry(model)))
    };
    models.into_iter().flatten().filter_map(read).collect()
}

fn entry(model: &Value) -> Entry {
    let count = |places: &[&str]| places.iter().find_map(|place| NonZeroU64::new(model.pointer(place)?.as_u64()?));
    let has = |list: &Value, item: &str| Some(list.as_array()?.iter().any(|listed| listed == item));
    let takes = |parameter| has(&model["supported_parameters"], parameter);
    let can = |ability: &str| model["capabilities"].pointer(&format!("/{ability}/supported")).and_then(Value::as_bool);
    // Beside any other field, `max_tokens` may mean the whole window.
    let anthropics_output = count(&["/max_tokens"]).filter(|_| model["max_input_tokens"].is_u64());
    Entry {
        context: count(CONTEXT),
        max_output: count(MAX_OUTPUT).or(anthropics_output),
        temperature: takes("temperature"),
        thinks: takes("reasoning").or(model["thinking"].as_bool()).or(can("thinking")),
        thinking_budget: can("thinking/types/adaptive").map(|adaptive| !adaptive),
        tools: takes("tools"),
        images: has(&model["architecture"]["input_modalities"], "image").or(can("image_input")),
        profile: model["meta"]["n_params"].as_u64().map(Profile::of_size),
        price: price(&model["pricing"]),
        ..Entry::default()
    }
}

/// OpenRouter's form, in dollars a token, where a router whose price varies has -1.
fn price(pricing: &Value) -> Option<Price> {
    let rate = |name: &str| {
        let per_token = pricing[name].as_str()?.parse::<Decimal>().ok()?;
        // Anything dearer than a cent a token is in another unit.
        (Decimal::ZERO..Decimal::new(1, 2))
            .contains(&per_token)
            .then(|| (per_token * Decimal::from(1_000_000)).normalize())
    };
    let mut price = Price::new(rate("prompt")?, rate("completion")?);
    price.cache_read = rate("input_cache_read");
    price.cache_write = rate("input_cache_write");
    Some(price)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_servers_limits_are_read() {
        let lists = [
            json!({"data": [{"id": "m", "max_input_tokens": 9_000, "max_tokens": 700}]}),
            json!({"data": [{"id": "m", "context_length": 9_000, "top_provider": {"max_completion_tokens": 700}}]}),
            json!({"models": [{"name": "models/m", "inputTokenLimit": 9_000, "outputTokenLimit": 700}]}),
            json!([{"id": "m", "context_window": 9_000, "max_completion_tokens": 700, "max_model_len": 0}]),
        ];
        for list in lists {
            let (id, entry) = &served_models(&list)[0];
            let limits = [entry.context, entry.max_output].map(|limit| limit.map(u64::from));
            assert_eq!((id.as_str(), limits), ("m", [Some(9_000), Some(700)]), "{list}");
        }
    }

    #[test]
    fn a_price_counts_only_in_dollars_a_token() {
        let read = |prompt: &str| price(&json!({"prompt": prompt, "completion": "0.00001"}));
        assert_eq!(read("0.0000025"), Some(Price::new(Decimal::new(25, 1), Decimal::TEN)));
        assert_eq!([read("-1"), read("2.5")], [None, None]);
    }
}
