//! Auto's one call.

use serde::Deserialize;
use serde_json::json;
use zizou_ledger::Stage;
use zizou_providers::ToolSpec;

use crate::harness::Harness;
use crate::outcome::Stop;
use crate::{Event, Route, clip, constrained};

const MAX_PROMPT_BYTES: usize = 4_000;

#[derive(Deserialize)]
struct Choice {
    route: Route,
    #[serde(default)]
    reason: String,
}

pub(super) async fn choose(harness: &mut Harness, prompt: &str, recap: Option<String>) -> Result<Route, Stop> {
    let is_small = !harness.models.has_native_tools() && harness.models.lineup.fast.is_none();
    let routes = if is_small { constrained::routes(prompt) } else { Route::ALL };
    let properties = json!({"route": {"type": "string", "enum": routes}, "reason": {"type": "string"}});
    let parameters = json!({"type": "object", "properties": properties, "required": ["route"]});
    let tool = ToolSpec::new("chooseRoute", "Choose the route, with a reason of a few words.", parameters);
    let question = format!("{}\nMessage: {}", recap.unwrap_or_default(), clip::middle(prompt, MAX_PROMPT_BYTES));

    let answer = harness.models.consult(Stage::Route, include_str!("route.md"), question.trim(), &tool).await?;
    let Choice { route, reason } = answer
        .and_then(|arguments| serde_json::from_value(arguments).ok())
        .unwrap_or_else(|| Choice { route: Route::Build, reason: "the router gave no answer".to_owned() });
    harness.reporter.emit(Event::Routed { route, reason });
    Ok(route)
}
