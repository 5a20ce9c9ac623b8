use zizou_agent::{StepStatus, Value};

use crate::*;

fn plan(steps: Value) -> Reply {
    Reply::call("submitPlan", json!({"steps": steps}))
}

fn statuses(outcome: &Outcome) -> Vec<(&str, StepStatus)> {
    outcome.steps.iter().map(|step| (step.id.as_str(), step.status)).collect()
}

#[tokio::test]
async fn steps_run_in_order_and_a_failure_blocks_only_its_dependants() {
    let steps =
        json!([{"id": "c", "title": "C", "dependsOn": ["a"]}, {"id": "a", "title": "A"}, {"id": "b", "title": "B"}]);
    let model = building([write("a", "x"), done(), done(), write("b", "x"), done()])
        .then(Stage::Plan, plan(steps))
        .then(Stage::Verify, verdict(false, "No."))
        .then(Stage::Verify, verdict(false, "No."));
    let outcome = one_turn(unattended(&Folder::empty(), &model).mode(Mode::Plan), "Go").await;
    assert_eq!(statuses(&outcome), [("a", StepStatus::Failed), ("c", StepStatus::Blocked), ("b", StepStatus::Done)]);
}

#[tokio::test]
async fn the_planner_cannot_write_and_a_cycle_goes_back_to_it() {
    let (folder, cycle) = (
        Folder::empty(),
        json!([{"id": 1, "title": "A", "dependsOn": [2]}, {"id": 2, "title": "B", "dependsOn": [1]}]),
    );
    let replies = [run("touch made"), plan(cycle), plan(json!([{"id": 1, "title": "A"}]))];
    let model = replies.into_iter().fold(building([done()]), |model, reply| model.then(Stage::Plan, reply));
    one_turn(unattended(&folder, &model).mode(Mode::Plan), "Go").await;
    assert_eq!(folder.read("made"), None);
    assert!(requests(&model, Stage::Plan)[2].last().contains("cycle"));
}

#[tokio::test]
async fn an_interrupted_plan_resumes_in_another_process_where_it_stopped() {
    let (folder, state) = (Folder::empty(), Folder::empty());
    let steps = json!([{"id": "a", "title": "A"}, {"id": "b", "title": "B"}]);
    let model = building([write("a", "x"), done()]).then(Stage::Plan, plan(steps));
    let first = one_turn(unattended(&folder, &model).mode(Mode::Plan).state_folder(state.path()), "Go").await;
    assert_eq!(first.status, Status::Error);

    let model = building([write("b", "x"), done()]);
    let second =
        one_turn(unattended(&folder, &model).state_folder(state.path()).resume(first.session), "continue").await;
    assert_eq!((second.status, statuses(&second)), (Status::Done, vec![("b", StepStatus::Done)]));
}
