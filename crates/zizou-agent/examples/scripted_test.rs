//! Testing your own code around the agent, with no key or network.
//!
//! `cargo test -p zizou-agent --example scripted_test`

#![allow(clippy::print_stdout, reason = "it shows what happens")]

use std::error::Error;
use std::path::Path;

use zizou_agent::ledger::Stage;
use zizou_agent::providers::Reply;
use zizou_agent::{Agent, ApproveEdits, Model, ScriptedModel, json};

/// The code under test. It takes any model.
async fn add_notice(model: impl Model + 'static, project: &Path) -> Result<Vec<String>, Box<dyn Error>> {
    let mut session = Agent::builder(project).model(model).approver(ApproveEdits).build()?;
    let outcome = session.prompt("Add a NOTICE file.").outcome().await?;
    Ok(outcome.files.into_iter().map(|file| file.path).collect())
}

fn script() -> ScriptedModel {
    ScriptedModel::new()
        .then(Stage::Build, Reply::call("writeFile", json!({"path": "NOTICE", "content": "Ours.\n"})))
        .then(Stage::Build, Reply::text("Added it."))
        .then(Stage::Verify, Reply::call("reportVerdict", json!({"passed": true, "reason": "It is there."})))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    println!("{:?}", add_notice(script(), tempfile::tempdir()?.path()).await?);
    Ok(())
}

#[tokio::test]
async fn the_notice_is_asked_for_and_written() {
    let (model, project) = (script(), tempfile::tempdir().unwrap());
    assert_eq!(add_notice(model.clone(), project.path()).await.unwrap(), ["NOTICE"]);
    assert!(model.requests()[0].last().contains("Add a NOTICE file."));
}
