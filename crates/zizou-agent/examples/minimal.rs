//! One turn in the current folder, with the user's own model and keys. It edits files without asking.
//!
//! `cargo run -p zizou-agent --example minimal -- "Create hello.py that prints a greeting"`

#![allow(clippy::print_stdout, reason = "it shows what happens")]

use zizou_agent::journal::printable;
use zizou_agent::{Agent, ApproveEdits, Settings};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let prompt = std::env::args().nth(1).ok_or("give a prompt as the argument")?;
    let workspace = std::env::current_dir()?;
    let settings = Settings::load(&workspace)?;
    let builder = Agent::builder(workspace).settings(&settings).lineup(settings.lineup().await?);
    let mut session = builder.approver(ApproveEdits).build()?;

    let remote = session.remote();
    tokio::spawn(async move {
        tokio::time::sleep(std::time::Duration::from_secs(300)).await;
        remote.cancel();
    });

    let mut turn = session.prompt(prompt);
    while let Some(event) = turn.next().await {
        if !event.is_transient() {
            println!("{}", printable(&event.to_string()));
        }
    }
    let outcome = turn.outcome().await?;
    println!("{} files, {}", outcome.files.len(), outcome.usage.cost);
    Ok(())
}
