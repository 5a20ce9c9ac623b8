//! The `task` tool.

use std::sync::Arc;

use tokio::sync::Barrier;
use zizou_agent::journal::Direction;
use zizou_agent::providers::{ModelInfo, Request, Sink};
use zizou_agent::{Lineup, Model, Subagent, async_trait};

use crate::*;

fn task(agent: &str) -> Reply {
    Reply::call("task", json!({"agent": agent, "prompt": "Look into it."}))
}

fn on(name: &str, model: &ScriptedModel) -> Subagent {
    Subagent::new(name, "Helps.", "You help.").model(model.clone())
}

/// Replies only once as many requests are waiting as the barrier wants.
struct Meeting(ModelInfo, Arc<Barrier>);

#[async_trait]
impl Model for Meeting {
    fn info(&self) -> &ModelInfo {
        &self.0
    }

    async fn respond(&self, _request: &Request<'_>, _sink: &mut Sink<'_>) -> Result<Reply, ModelError> {
        self.1.wait().await;
        Ok(Reply::text("We met."))
    }
}

fn meeting(size: usize) -> Subagent {
    Subagent::new("meet", "Meets.", "You meet.").model(Meeting(ModelInfo::new("a:b"), Arc::new(Barrier::new(size))))
}

#[tokio::test]
async fn the_default_agent_reads_on_the_fast_model_and_only_its_answer_comes_back() {
    let folder = Folder::with(&[("a", "raw text")]);
    let main = building([Reply::call("task", json!({"prompt": "Look in a."})), done()]);
    let fast = building([read("a"), run("touch b"), Reply::text("The finding.")]);
    let mut lineup = Lineup::new(main.clone());
    lineup.fast = Some(Arc::new(fast.clone()));
    let mut session = unattended(&folder, &main).lineup(lineup).build().unwrap();
    let (outcome, events) = turn(&mut session, "The parent's words").await;

    assert_eq!(told(&main), ["The finding."]);
    assert!(!fast.requests()[0].text().contains("parent's words") && folder.read("b").is_none());
    assert!(fast.requests()[0].tools.iter().all(|tool| tool.name != "task" && tool.name != "writeFile"));
    assert_eq!((outcome.text.as_str(), outcome.usage.total().calls, outcome.tool_calls), ("Done.", 5, 3));
    assert_eq!(events.iter().filter(|event| matches!(event, Event::Usage { task: Some(_), .. })).count(), 3);
    assert_eq!(events.iter().filter(|event| matches!(event, Event::ToolStarted { .. })).count(), 1);
}

#[tokio::test]
async fn what_a_subagent_changes_is_part_of_its_parent_s_step() {
    let (folder, child) = (Folder::empty(), building([write("theirs", "x\n"), done()]));
    let main = passing([task("Helper"), write("mine", "x\n"), done()]);
    let mut session = unattended(&folder, &main).subagent(on("helper", &child)).build().unwrap();
    assert_eq!(turn(&mut session, "Go").await.0.files.len(), 2);
    assert!(requests(&main, Stage::Verify)[0].text().contains("theirs"));
    session.revert(Direction::Undo, false).unwrap();
    assert_eq!((folder.read("theirs"), folder.read("mine")), (None, None));
}

#[tokio::test]
async fn a_subagent_s_read_does_not_let_its_parent_overwrite() {
    let (folder, child) = (Folder::with(&[("a", "precious\n")]), building([read("a"), done()]));
    let main = building([task("helper"), write("a", "blind\n"), done(), done()]);
    one_turn(unattended(&folder, &main).subagent(on("helper", &child)), "Go").await;
    assert_eq!(folder.read("a").unwrap(), "precious\n");
}

#[tokio::test]
async fn a_subagent_keeps_to_its_tools_and_to_the_session_s_mode() {
    type Narrowing = fn(Subagent) -> Subagent;
    let cases: [(Mode, Narrowing); 4] = [
        (Mode::Ask, |agent| agent),
        (Mode::Build, Subagent::read_only),
        (Mode::Build, |agent| agent.tools(["read*"])),
        (Mode::Build, |agent| agent.without_tools(["writeFile", "editFile"])),
    ];
    for (mode, narrowed) in cases {
        let folder = Folder::with(&[("a", "text\n")]);
        let child = building([read("a"), write("b", "x"), edit("a", "text", "other"), done()]);
        let main = building([task("helper"), done()]);
        let outcome =
            one_turn(unattended(&folder, &main).mode(mode).subagent(narrowed(on("helper", &child))), "Go").await;
        assert!(outcome.files.is_empty() && told(&child)[0].contains("text"));
    }
}

#[tokio::test]
async fn the_tasks_of_one_reply_run_at_once() {
    let arguments = json!({"agent": "meet", "prompt": "Meet."});
    let eight = (1..8).fold(task("meet"), |reply, _| reply.and_call("task", arguments.clone()));
    let (folder, main) = (Folder::empty(), building([eight, done()]));
    one_turn(unattended(&folder, &main).subagent(meeting(8)), "Go").await;
    assert_eq!(told(&main)[0].matches("We met.").count(), 8);
}

#[tokio::test]
async fn cancelling_stops_every_subagent() {
    let two = task("meet").and_call("task", json!({"agent": "meet", "prompt": "Meet."}));
    let (folder, main) = (Folder::empty(), building([two, done()]));
    let mut session = unattended(&folder, &main).subagent(meeting(3)).build().unwrap();
    let (remote, mut waiting) = (session.remote(), 0);
    let cancel_once_both_wait = |event| {
        waiting += usize::from(matches!(event, Event::Subagent { .. }));
        if waiting == 2 {
            remote.cancel();
        }
    };
    let outcome = session.prompt("Go").follow(std::future::pending(), cancel_once_both_wait).await.unwrap();
    assert_eq!(outcome.status, Status::Cancelled);
    turn(&mut session, "Well?").await;
    assert_eq!(main.requests()[1].text().matches("CANCELLED").count(), 2);
}

#[tokio::test]
async fn a_subagent_s_failure_is_a_result_and_an_unknown_one_names_the_others() {
    let child = ScriptedModel::strict();
    child.push(Stage::Build, failure(ErrorKind::BadKey));
    let (folder, main) = (Folder::empty(), building([task("helper"), task("nobody"), done()]));
    let outcome = one_turn(unattended(&folder, &main).subagent(on("helper", &child)), "Go").await;
    assert_eq!(outcome.status, Status::Done);
    assert!(told(&main)[0].starts_with("STOPPED") && told(&main)[1].ends_with("explore, general, helper"));
}
