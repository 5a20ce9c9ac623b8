//! Auto's one call.

use serde::Deserialize;
use serde_json::json;
use zizou_ledger::Stage;
use zizou_providers::ToolSpec;

use super::TurnContext;
use crate::choices::Route;
use crate::clip;
use crate::event::Event;
use crate::models::Question;
use crate::stop::Stop;

const MAX_PROMPT_BYTES: usize = 4_000;

#[derive(Deserialize, schemars::JsonSchema)]
struct Choice {
    #[schemars(with = "String", extend("enum" = json!(Route::ALL)))]
    route: Route,
    #[serde(default)]
    reason: String,
}

pub(super) async fn choose(turn: &TurnContext, prompt: &str, recap: Option<String>) -> Result<Route, Stop> {
    let text = format!("{}\nMessage: {}", recap.unwrap_or_default(), clip::middle(prompt, MAX_PROMPT_BYTES));
    let description = "Choose the route, with a reason of a few words.";
    let question = Question {
        stage: Stage::Route,
        system: include_str!("route.md"),
        text: text.trim(),
        answer: ToolSpec::new("chooseRoute", description, zizou_tools::schema_of::<Choice>()),
    };
    let choice = turn.models.consult(&turn.services.caller, question).await?;
    let Choice { route, reason } =
        choice.unwrap_or_else(|| Choice { route: Route::Build, reason: "the router gave no answer".to_owned() });
    turn.services.log.emit(Event::Routed { route, reason });
    Ok(route)
}
