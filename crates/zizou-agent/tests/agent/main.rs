//! The agent, through a scripted model.

#![allow(clippy::unwrap_used, reason = "a helper that cannot do its job fails the test")]

mod building;
mod permissions;
mod planning;
mod sessions;
#[cfg(feature = "grammars")]
mod small_models;

use zizou_agent::ledger::Stage;
use zizou_agent::providers::{Reply, SeenRequest};
use zizou_agent::{Agent, Builder, Event, Mode, Outcome, ScriptedModel, Session, Status, json};
use zizou_testkit::Folder;

fn building(replies: impl IntoIterator<Item = Reply>) -> ScriptedModel {
    replies.into_iter().fold(ScriptedModel::new(), |model, reply| model.then(Stage::Build, reply))
}

fn write(path: &str, content: &str) -> Reply {
    Reply::call("writeFile", json!({"path": path, "content": content}))
}

fn run(command: &str) -> Reply {
    Reply::call("runBash", json!({"command": command}))
}

fn done() -> Reply {
    Reply::text("Done.")
}

fn verdict(passed: bool, reason: &str) -> Reply {
    Reply::call("reportVerdict", json!({"passed": passed, "reason": reason}))
}

fn unattended(folder: &Folder, model: &ScriptedModel) -> Builder {
    Agent::builder(folder.path()).model(model.clone()).unattended(true)
}

async fn turn(session: &mut Session, prompt: &str) -> (Outcome, Vec<Event>) {
    let (mut turn, mut events) = (session.prompt(prompt), Vec::new());
    while let Some(event) = turn.next().await {
        events.push(event);
    }
    (turn.outcome().await.unwrap_or_else(|failure| *failure.outcome), events)
}

async fn one_turn(builder: Builder, prompt: &str) -> Outcome {
    turn(&mut builder.build().unwrap(), prompt).await.0
}

fn requests(model: &ScriptedModel, stage: Stage) -> Vec<SeenRequest> {
    model.requests().into_iter().filter(|request| request.stage == stage).collect()
}
