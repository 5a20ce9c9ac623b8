//! A tool of your own, and an approver that allows it and nothing else.

#![allow(clippy::print_stdout, reason = "it shows what happens")]

use zizou_agent::ledger::Stage;
use zizou_agent::providers::Reply;
use zizou_agent::tools::{Context, ToolError};
use zizou_agent::{Agent, Approval, Approver, Permission, ScriptedModel, Tool, Value, async_trait, json};

struct Stock;

#[async_trait]
impl Tool for Stock {
    fn name(&self) -> &str {
        "stock"
    }

    fn description(&self) -> &str {
        "How many of an item are in stock."
    }

    fn parameters(&self) -> Value {
        json!({"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]})
    }

    async fn run(&self, arguments: Value, _context: &Context) -> Result<String, ToolError> {
        match arguments["item"].as_str() {
            Some("bolt") => Ok("12".to_owned()),
            _ => Err(ToolError::new("there is no such item; only bolts are stocked")),
        }
    }
}

struct OnlyStock;

#[async_trait]
impl Approver for OnlyStock {
    async fn approve(&self, permission: &Permission) -> Approval {
        match permission.tool.as_str() {
            "stock" => Approval::Target,
            _ => Approval::Refuse(Some("this agent only looks up stock".to_owned())),
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A real model would come from `Settings::lineup`, as in `minimal.rs`.
    let model = ScriptedModel::new()
        .then(Stage::Build, Reply::call("stock", json!({"item": "bolt"})))
        .then(Stage::Build, Reply::text("There are 12 bolts."));
    let workspace = tempfile::tempdir()?;
    let mut session = Agent::builder(workspace.path()).model(model).tool(Stock).approver(OnlyStock).build()?;
    let mut turn = session.prompt("How many bolts are left?");
    while let Some(event) = turn.next().await {
        println!("{event}");
    }
    Ok(())
}
