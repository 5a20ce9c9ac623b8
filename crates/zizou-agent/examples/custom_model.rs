//! A model of your own. The agent adds retries, the spend cap and the ledger around it.

#![allow(clippy::print_stdout, reason = "it shows what happens")]

use zizou_agent::ledger::Tokens;
use zizou_agent::providers::{Delta, Message, ModelError, ModelInfo, Reply, Request, Sink};
use zizou_agent::{Agent, Mode, Model, async_trait};

/// Answers with the last line that it was sent, in capitals.
struct Shouter(ModelInfo);

#[async_trait]
impl Model for Shouter {
    fn info(&self) -> &ModelInfo {
        &self.0
    }

    async fn respond(&self, request: &Request<'_>, sink: &mut Sink<'_>) -> Result<Reply, ModelError> {
        let heard = request.messages.last().map(Message::text).unwrap_or_default();
        let answer = heard.lines().last().unwrap_or_default().to_uppercase();
        sink(Delta::Text(&answer));
        let tokens = Tokens::new(heard.len() as u64, answer.len() as u64);
        Ok(Reply::text(answer).using(tokens))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (workspace, model) = (tempfile::tempdir()?, Shouter(ModelInfo::new("mine:shouter")));
    let mut session = Agent::builder(workspace.path()).model(model).mode(Mode::Ask).build()?;
    let outcome = session.prompt("is anyone there?").outcome().await?;
    // It has no tariff, so the cost is unknown.
    println!("{} (cost {})", outcome.text, outcome.usage.cost);
    Ok(())
}
