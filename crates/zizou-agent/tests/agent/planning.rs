use zizou_agent::{Route, StepStatus, Value};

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

#[tokio::test]
async fn a_resumed_plan_answers_for_a_check_that_its_earlier_steps_broke() {
    let (folder, state) = (Folder::empty(), Folder::empty());
    let agent = |model| unattended(&folder, &model).check("test ! -e a").state_folder(state.path());
    let steps = json!([{"id": "a", "title": "A"}, {"id": "b", "title": "B"}]);
    let model = building([write("a", "x"), done()]).then(Stage::Plan, plan(steps));
    let first = one_turn(agent(model).mode(Mode::Plan), "Go").await;

    let second = one_turn(agent(building([write("b", "x"), done(), done()])).resume(first.session), "continue").await;
    assert!(second.problem.unwrap().contains("`test ! -e a` fails"));
}

#[tokio::test]
async fn a_resumed_step_is_judged_on_what_it_did_before_the_interrupt() {
    let (folder, steps) = (Folder::empty(), json!([{"id": "a", "title": "A"}]));
    let model = building([write("a", "early")]).then(Stage::Plan, plan(steps));
    let mut session = unattended(&folder, &model).mode(Mode::Plan).build().unwrap();
    assert_eq!(turn(&mut session, "Go").await.0.status, Status::Error);

    let model = model.then(Stage::Build, done());
    turn(&mut session, "continue").await;
    assert!(requests(&model, Stage::Verify)[0].last().contains("+early"));
}

#[tokio::test]
async fn after_other_work_a_plain_go_ahead_does_not_run_an_old_plan() {
    let (folder, steps) = (Folder::empty(), json!([{"id": "a", "title": "A"}]));
    let model = ScriptedModel::new().then(Stage::Plan, plan(steps));
    let mut session = unattended(&folder, &model).mode(Mode::Plan).build().unwrap();
    turn(&mut session, "Go").await;

    session.set_mode(Mode::Build);
    let _model = [done(), done(), done()].into_iter().fold(model, |model, reply| model.then(Stage::Build, reply));
    for (prompt, route) in
        [("Something else", Route::Build), ("go ahead", Route::Build), ("continue the plan", Route::Plan)]
    {
        assert_eq!(turn(&mut session, prompt).await.0.route, route, "{prompt}");
    }
}
