//! The agent, through a scripted model.

#![allow(clippy::unwrap_used, reason = "a helper that cannot do its job fails the test")]

mod building;
mod compacting;
#[cfg(target_os = "linux")]
mod confinement;
mod costs;
mod evidence;
mod guards;
mod hooks;
mod hosting;
mod ladder;
mod models;
mod permissions;
mod planning;
mod rewinding;
mod sessions;
mod setup;
mod small_models;
mod subagents;
mod undoing;

use zizou_agent::ledger::Stage;
use zizou_agent::providers::{ErrorKind, ModelError, Reply, SeenRequest};
use zizou_agent::{Agent, Builder, Event, Mode, Outcome, ScriptedModel, Session, Status, json};
use zizou_testkit::Folder;

fn building(replies: impl IntoIterator<Item = Reply>) -> ScriptedModel {
    replies.into_iter().fold(ScriptedModel::strict(), |model, reply| model.then(Stage::Build, reply))
}

/// A builder whose step is then passed by the verifier.
fn passing(replies: impl IntoIterator<Item = Reply>) -> ScriptedModel {
    building(replies).then(Stage::Verify, verdict(true, "Fine."))
}

fn read(path: &str) -> Reply {
    Reply::call("readFile", json!({"path": path}))
}

fn edit(path: &str, old: &str, new: &str) -> Reply {
    Reply::call("editFile", json!({"path": path, "old_string": old, "new_string": new}))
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

fn failure(kind: ErrorKind) -> Result<Reply, ModelError> {
    Err(ModelError::new(kind, "the provider said no"))
}

/// A turn that the provider does not fail.
async fn turn(session: &mut Session, prompt: &str) -> (Outcome, Vec<Event>) {
    let mut events = Vec::new();
    let outcome = session.prompt(prompt).follow(std::future::pending(), |event| events.push(event)).await;
    (outcome.unwrap(), events)
}

/// A turn that ends on the provider's failure.
async fn broken_turn(session: &mut Session, prompt: &str) -> Outcome {
    *session.prompt(prompt).outcome().await.unwrap_err().outcome
}

async fn one_turn(builder: Builder, prompt: &str) -> Outcome {
    turn(&mut builder.build().unwrap(), prompt).await.0
}

fn requests(model: &ScriptedModel, stage: Stage) -> Vec<SeenRequest> {
    model.requests().into_iter().filter(|request| request.stage == stage).collect()
}

/// What the builder was last told before each of its replies but the first.
fn told(model: &ScriptedModel) -> Vec<String> {
    requests(model, Stage::Build).iter().skip(1).map(SeenRequest::last).collect()
}
