//! The providers, over real HTTP on loopback.

#![allow(clippy::unwrap_used, reason = "a helper that cannot do its job fails the test")]

mod client;
#[cfg(feature = "clouds")]
mod clouds;
mod dialects;
mod every_format;
mod probe;
mod reach;
mod schema_tools;
mod scripted;
mod ways_out;

use std::sync::Arc;

use zizou_ledger::{Ledger, Stage, Usage};
use zizou_providers::{CallError, Client, Message, Model, Provider, Providers, Reply, Request};
use zizou_testkit::{Format, Server};

const KEY: &str = "sk-test-0123456789";

const PROVIDERS: [(&str, Format); 7] = [
    ("anthropic", Format::Anthropic),
    ("openai", Format::Responses),
    ("google", Format::Gemini),
    ("groq", Format::Chat),
    ("openrouter", Format::Chat),
    ("ollama", Format::Ollama),
    ("named", Format::Chat),
];

/// Every provider at `server`, each with a priced model called `model`.
fn providers(server: &Server) -> Providers {
    let variables = server.variables(KEY);
    let mut providers =
        Providers::from_variables(|name| variables.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone()));
    providers.insert(Provider::chat_completions("named", &format!("{}/v1", server.url())));
    let entry = |(name, _)| {
        format!("[models.\"{name}:model\"]\nimages = true\nprice = {{ input = 10, output = 20, cache_read = 1 }}\n")
    };
    providers.catalog_mut().overlay("models.toml".as_ref(), &PROVIDERS.map(entry).concat()).unwrap();
    providers
}

/// The providers that these variables set up. No metadata service is ever asked.
fn with_variables(variables: &[(&str, &str)]) -> Providers {
    let switches = [("AWS_EC2_METADATA_DISABLED", "true"), ("NO_GCE_CHECK", "true")];
    Providers::from_environment(variables.iter().copied().chain(switches))
}

async fn named(providers: &Providers, name: &str) -> Arc<dyn Model> {
    providers.model(&name.parse().unwrap()).await.unwrap()
}

async fn model(server: &Server, name: &str) -> Arc<dyn Model> {
    let name = if name.contains(':') { name.to_owned() } else { format!("{name}:model") };
    providers(server).model(&name.parse().unwrap()).await.unwrap()
}

async fn ask(model: &dyn Model, messages: &[Message]) -> (Result<Reply, CallError>, Usage) {
    let ledger = Ledger::new();
    let request = Request::new(Stage::Build, "Be brief.", messages);
    (Client::new(ledger.clone()).call(model, request, &mut |_| {}).await, ledger.usage())
}

/// One attempt, with no retries.
async fn attempt(model: &dyn Model) -> Result<Reply, zizou_providers::ModelError> {
    model.respond(&Request::new(Stage::Build, "", &hello()), &mut |_| {}).await
}

fn hello() -> Vec<Message> {
    vec![Message::user("Hello.")]
}
