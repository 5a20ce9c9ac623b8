//! Two small calls that show what works with a model: text, a tool call, signed reasoning, caching and cost.

use std::sync::Arc;

use serde_json::json;
use zizou_ledger::{Cost, Stage, Tokens, Totals};

use crate::progress::Observer;
use crate::{
    Assistant, CallError, Client, Delta, Message, Model, ModelInfo, Progress, Reasoning, Reply, Request, SchemaTools,
    Tier, ToolResult, ToolSpec, Window, wire,
};

const QUESTION: &str = "The door's number is the smallest prime above 90. \
    Call getCode for that door, and then tell me its code.";
const CODE: &str = "7351";
const ANSWER_WINDOW: Window = Window::Fixed(400);
/// This makes more than 4,096 tokens, the most that any provider wants before it caches a prompt.
const PADDING_LINES: usize = 440;

/// What a probe found out about one ability.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// It was seen to work.
    Works(String),
    /// It was not seen, and need not have been.
    Unproven(String),
    /// It should have worked.
    Fails(String),
}

/// The conversation of a probe, and what its calls used.
struct Probe<'a, 'o> {
    client: &'a Client,
    model: SchemaTools,
    observe: &'a mut Observer<'o>,
    messages: Vec<Message>,
    spent: Totals,
    has_reasoned: bool,
    /// The latest request was not accepted as it was first written.
    was_adapted: bool,
}

/// Has `model` call a tool and then tell its result. Returns each ability's name, and what was found.
pub async fn probe(
    client: &Client,
    model: Arc<dyn Model>,
    observe: &mut Observer<'_>,
) -> Result<Vec<(&'static str, Finding)>, CallError> {
    let mut probe = Probe {
        client,
        model: SchemaTools::new(model),
        observe,
        messages: vec![Message::user(QUESTION)],
        spent: Totals::default(),
        has_reasoned: false,
        was_adapted: false,
    };
    let first = probe.ask().await?;
    let results: Vec<_> =
        first.message.calls.iter().map(|call| ToolResult::ok(call, format!("The code is {CODE}."))).collect();
    probe.messages.push(Message::Assistant(first.message.clone()));
    probe.messages.push(if results.is_empty() {
        Message::user(format!("The code is {CODE}. Tell me the code."))
    } else {
        Message::Results(results)
    });
    let second = probe.ask().await?;

    let info = probe.model.info();
    Ok(vec![
        ("tool call", tool_call(&first.message, info)),
        ("text", text(&second.message)),
        ("signed reasoning", probe.signed_reasoning(&first.message)),
        ("caching", caching(second.tokens)),
        ("cost", cost(&probe.spent, &second, info)),
    ])
}

impl Probe<'_, '_> {
    async fn ask(&mut self) -> Result<Reply, CallError> {
        let system = system_prompt(self.model.info().tier);
        let tools = [get_code()];
        let mut request = Request::new(Stage::Build, &system, &self.messages).at(Reasoning::High);
        request.window = ANSWER_WINDOW;
        request.tools = &tools;

        self.was_adapted = false;
        let mut observe = |progress: Progress<'_>| {
            match progress {
                Progress::Recorded(call) => self.spent.add(call),
                Progress::Delta(Delta::Reasoning(_)) => self.has_reasoned = true,
                Progress::Delta(Delta::Warning(_)) => self.was_adapted = true,
                _ => {}
            }
            (self.observe)(progress);
        };
        self.client.call(&self.model, request, &mut observe).await
    }

    fn signed_reasoning(&self, first: &Assistant) -> Finding {
        let is_signed = first.native.as_ref().is_some_and(|native| wire::is_signed(&native.content));
        let unproven = |why: &str| Finding::Unproven(why.to_owned());
        match (is_signed, self.was_adapted) {
            (true, false) => Finding::Works("it was sent back with the next request, and accepted".to_owned()),
            (true, true) => unproven("it was signed, but the next request had to be adapted"),
            _ if self.has_reasoned => unproven("the model reasoned, but signed nothing"),
            _ => unproven("the model did not reason"),
        }
    }
}

/// A local model reads slowly, and its server caches a prompt of any size.
fn system_prompt(tier: Tier) -> String {
    let lines = if tier == Tier::Local { 0 } else { PADDING_LINES };
    let padding: String =
        (100..).take(lines).map(|number| format!("{number}. This line only pads the prompt.\n")).collect();
    format!("{padding}Use the tool on offer, and answer in one sentence.")
}

fn get_code() -> ToolSpec {
    let parameters = json!({"type": "object", "properties": {"door": {"type": "integer"}}, "required": ["door"]});
    ToolSpec::new("getCode", "Get the code that opens a door.", parameters)
}

fn tool_call(said: &Assistant, info: &ModelInfo) -> Finding {
    let tool = get_code();
    let Some(call) = said.calls.iter().find(|call| tool.answers_to(&call.name)) else {
        return Finding::Fails(format!("the model made none, and said {}", quoted(&said.text)));
    };
    let manner = if info.tools { "" } else { ", through a schema" };
    match tool.normalise(call.arguments.clone()) {
        Ok(arguments) => Finding::Works(format!("{} {arguments}{manner}", tool.name)),
        Err(problem) => Finding::Fails(format!("its arguments were wrong: {problem}")),
    }
}

fn text(said: &Assistant) -> Finding {
    if said.text.contains(CODE) {
        return Finding::Works(quoted(&said.text));
    }
    let instead = if said.calls.is_empty() { format!("said {}", quoted(&said.text)) } else { "made a call".to_owned() };
    Finding::Fails(format!("the model was to repeat the code {CODE}, and {instead}"))
}

fn quoted(text: &str) -> String {
    format!("\"{:.80}\"", text.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn caching(second: Option<Tokens>) -> Finding {
    match second.filter(|tokens| tokens.cache_read > 0) {
        Some(tokens) => Finding::Works(format!(
            "{} of the second prompt's {} tokens came from the cache",
            tokens.cache_read,
            tokens.prompt()
        )),
        None => Finding::Unproven("the server reported no cached tokens in the second prompt".to_owned()),
    }
}

fn cost(spent: &Totals, last: &Reply, info: &ModelInfo) -> Finding {
    let Totals { calls, tokens, cost, .. } = spent;
    let used = format!("{calls} calls, {} tokens in and {} out", tokens.prompt(), tokens.output);
    match cost {
        _ if last.reported_cost.is_some() => Finding::Works(format!("{cost} for {used}, as the provider reported")),
        _ if last.tokens.is_none() => Finding::Fails("the server reports no usage, so nothing can be counted".into()),
        Cost::Unknown => Finding::Unproven(format!("{used}; give {} a price in models.toml", info.id)),
        _ => Finding::Works(format!("{cost} for {used}")),
    }
}
