//! A hook that guards a folder, and a subagent that reviews.

#![allow(clippy::print_stdout, reason = "it shows what happens")]

use zizou_agent::ledger::Stage;
use zizou_agent::providers::Reply;
use zizou_agent::{Advice, Agent, ApproveEdits, Call, Hook, HookContext, ScriptedModel, Subagent, async_trait, json};

struct FrozenMigrations;

#[async_trait]
impl Hook for FrozenMigrations {
    async fn before_call(&self, call: &Call, _context: &mut HookContext<'_>) -> Advice {
        if call.kind.changes_files() && call.files.iter().any(|file| file.starts_with("migrations")) {
            return Advice::block("migrations are generated; change the schema in its place");
        }
        Advice::default()
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A real model would come from `Settings::lineup`, as in `minimal.rs`.
    let model = ScriptedModel::new()
        .then(Stage::Build, Reply::call("writeFile", json!({"path": "migrations/2.sql", "content": "DROP TABLE a;"})))
        .then(Stage::Build, Reply::call("writeFile", json!({"path": "schema.sql", "content": "-- no tables\n"})))
        .then(Stage::Build, Reply::call("task", json!({"agent": "reviewer", "prompt": "Review schema.sql."})))
        .then(Stage::Build, Reply::text("The schema is sound."))
        .then(Stage::Build, Reply::text("I dropped the table from the schema, and had that reviewed."))
        .then(Stage::Verify, Reply::call("reportVerdict", json!({"passed": true, "reason": "The table is gone."})));
    let reviewer = Subagent::new("reviewer", "Reviews a change to the schema.", "You review SQL.").read_only();

    let workspace = tempfile::tempdir()?;
    let builder = Agent::builder(workspace.path()).model(model).approver(ApproveEdits);
    let mut session = builder.hook(FrozenMigrations).subagent(reviewer).build()?;
    let mut turn = session.prompt("Drop the table a.");
    while let Some(event) = turn.next().await {
        println!("{event}");
    }
    Ok(())
}
