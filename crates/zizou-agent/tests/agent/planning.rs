use std::sync::atomic::{AtomicBool, Ordering};

use zizou_agent::{
    Approval, Approver, Confirmation, Escalation, Permission, Plan, Route, StepStatus, Value, async_trait,
};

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
        .then(Stage::Verify, verdict(false, "No."))
        .then(Stage::Verify, verdict(true, "Fine."));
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
    let model = replies.into_iter().fold(passing([done()]), |model, reply| model.then(Stage::Plan, reply));
    one_turn(unattended(&folder, &model).mode(Mode::Plan), "Go").await;
    assert_eq!(folder.read("made"), None);
    assert!(requests(&model, Stage::Plan)[2].last().contains("cycle"));
}

#[tokio::test]
async fn an_interrupted_plan_resumes_in_another_process_where_it_stopped() {
    let (folder, state) = (Folder::empty(), Folder::empty());
    let steps = json!([{"id": "a", "title": "A"}, {"id": "b", "title": "B"}]);
    let model = passing([write("a", "x"), done()]).then(Stage::Plan, plan(steps));
    model.push(Stage::Build, failure(ErrorKind::NoCredit));
    let first = broken_turn(
        &mut unattended(&folder, &model).mode(Mode::Plan).state_folder(state.path()).build().unwrap(),
        "Go",
    )
    .await;

    let model = passing([write("b", "x"), done()]);
    let second =
        one_turn(unattended(&folder, &model).state_folder(state.path()).resume(first.session), "continue").await;
    assert_eq!((second.status, statuses(&second)), (Status::Done, vec![("b", StepStatus::Done)]));
}

#[tokio::test]
async fn a_resumed_plan_answers_for_a_check_that_its_earlier_steps_broke() {
    let (folder, state) = (Folder::empty(), Folder::empty());
    let agent = |model| unattended(&folder, &model).check("test ! -e a").state_folder(state.path());
    let steps = json!([{"id": "a", "title": "A"}, {"id": "b", "title": "B"}]);
    let model = passing([write("a", "x"), done()]).then(Stage::Plan, plan(steps));
    model.push(Stage::Build, failure(ErrorKind::NoCredit));
    let first = broken_turn(&mut agent(model).mode(Mode::Plan).build().unwrap(), "Go").await;

    let second = one_turn(agent(building([write("b", "x"), done(), done()])).resume(first.session), "continue").await;
    assert!(second.problem.unwrap().contains("`test ! -e a` fails"));
}

#[tokio::test]
async fn a_resumed_step_is_judged_on_what_it_did_before_the_interrupt() {
    let (folder, steps) = (Folder::empty(), json!([{"id": "a", "title": "A"}]));
    let model = building([write("a", "early")]).then(Stage::Plan, plan(steps));
    let mut session = unattended(&folder, &model).mode(Mode::Plan).build().unwrap();
    model.push(Stage::Build, failure(ErrorKind::NoCredit));
    broken_turn(&mut session, "Go").await;

    let model = model.then(Stage::Build, done()).then(Stage::Verify, verdict(true, "Fine."));
    turn(&mut session, "continue").await;
    assert!(requests(&model, Stage::Verify)[0].last().contains("+early"));
}

#[tokio::test]
async fn after_other_work_only_its_own_words_take_up_an_old_plan() {
    let folder = Folder::empty();
    let model = building([done(), done(), done()]).then(Stage::Plan, plan(json!([{"id": "a", "title": "A"}])));
    let mut session = Agent::builder(folder.path()).model(model).mode(Mode::Plan).build().unwrap();
    assert_eq!(turn(&mut session, "Go").await.0.status, Status::Planned);

    session.set_mode(Mode::Build);
    for (prompt, route) in [
        ("Continue.", Route::Plan),
        ("go ahead", Route::Build),
        ("continue", Route::Build),
        ("do not continue the plan", Route::Build),
        ("continue the plan", Route::Plan),
    ] {
        assert_eq!(turn(&mut session, prompt).await.0.route, route, "{prompt}");
    }
}

/// Answers questions, asks for one change to the first plan, and accepts everything else.
#[derive(Default)]
struct Engaged {
    has_seen_a_plan: AtomicBool,
}

#[async_trait]
impl Approver for Engaged {
    async fn approve(&self, _permission: &Permission) -> Approval {
        Approval::Once
    }

    async fn clarify(&self, questions: &[String]) -> Option<String> {
        Some(format!("Postgres, to {}", questions[0]))
    }

    async fn confirm(&self, _plan: &Plan) -> Confirmation {
        match self.has_seen_a_plan.swap(true, Ordering::Relaxed) {
            false => Confirmation::Change("Skip the docs".to_owned()),
            true => Confirmation::Run,
        }
    }

    async fn escalate(&self, _reason: Escalation) -> bool {
        true
    }
}

fn engaged(folder: &Folder, model: &ScriptedModel) -> Builder {
    Agent::builder(folder.path()).model(model.clone()).approver(Engaged::default())
}

#[tokio::test]
async fn the_builder_gets_the_answers_the_corrections_and_the_files_that_the_planner_read() {
    let folder = Folder::with(&[("db.py", "the old driver\n")]);
    let model = passing([write("db.py", "new\n"), done()])
        .then(Stage::Plan, read("db.py").and_call("askQuestions", json!({"questions": ["Which database?"]})))
        .then(Stage::Plan, plan(json!([{"id": "a", "title": "Code"}, {"id": "b", "title": "Docs"}])))
        .then(Stage::Plan, plan(json!([{"id": "a", "title": "Code"}])));
    let outcome = one_turn(engaged(&folder, &model).mode(Mode::Plan), "Go").await;
    assert_eq!((statuses(&outcome), outcome.tool_calls), (vec![("a", StepStatus::Done)], 2));

    let planner = requests(&model, Stage::Plan);
    assert!(planner[1].last().contains("Postgres, to Which database?") && planner[2].last().contains("Skip the docs"));
    let opening = requests(&model, Stage::Build)[0].last();
    assert!(["Postgres", "Skip the docs", "the old driver"].iter().all(|text| opening.contains(text)), "{opening}");
}

#[tokio::test]
async fn a_key_in_an_answer_or_a_correction_reaches_no_model() {
    let (folder, steps) = (Folder::empty(), json!([{"id": "a", "title": "Code"}]));
    let model = passing([write("db.py", "new\n"), done()])
        .then(Stage::Plan, Reply::call("askQuestions", json!({"questions": ["Which database?"]})))
        .then(Stage::Plan, plan(steps.clone()))
        .then(Stage::Plan, plan(steps));
    let typed = ["Postgres, to Which", "Skip the docs"];
    one_turn(engaged(&folder, &model).mode(Mode::Plan).redact(typed.map(zizou_agent::providers::Key::new)), "Go").await;
    let sent: String = model.requests().iter().map(|request| request.last()).collect();
    assert!(sent.contains("[key]") && !typed.iter().any(|key| sent.contains(key)), "{sent}");
}

#[tokio::test]
async fn unanswered_questions_are_not_the_turn_s_answer() {
    let model =
        ScriptedModel::strict().then(Stage::Plan, Reply::call("askQuestions", json!({"questions": ["Which?"]})));
    model.push(Stage::Plan, failure(ErrorKind::NoCredit));
    let folder = Folder::empty();
    let outcome = broken_turn(&mut unattended(&folder, &model).mode(Mode::Plan).build().unwrap(), "Go").await;
    assert_eq!(outcome.text, "");
    assert!(model.requests()[1].last().contains("assume"));
}

#[tokio::test]
async fn an_accepted_escalation_plans_what_is_left_and_keeps_the_work() {
    let folder = Folder::empty();
    let model = passing([run("touch a b c d"), done()]).then(Stage::Plan, plan(json!([])));
    let outcome = one_turn(engaged(&folder, &model), "Go").await;
    assert_eq!((outcome.status, outcome.route, outcome.files.len()), (Status::Done, Route::Plan, 4));
    assert!(requests(&model, Stage::Plan)[0].last().contains("It changed: a, b, c, d."));
}

#[tokio::test]
async fn a_question_gets_its_answer_and_the_builder_hears_it() {
    let folder = Folder::empty();
    let model = building([done()]).then(Stage::Plan, Reply::text("Because a imports b."));
    let mut session = unattended(&folder, &model).mode(Mode::Plan).build().unwrap();
    let (outcome, _) = turn(&mut session, "Why?").await;
    assert_eq!((outcome.status, outcome.text.as_str()), (Status::Done, "Because a imports b."));
    session.set_mode(Mode::Build);
    turn(&mut session, "Fix that").await;
    assert!(requests(&model, Stage::Build)[0].text().contains("Because a imports b."));
}

#[tokio::test]
async fn words_typed_while_planning_reach_the_planner_before_its_plan_counts() {
    let folder = Folder::empty();
    let plans = ["Early", "Late"].map(|title| plan(json!([{"id": "a", "title": title}])));
    let model = plans.into_iter().fold(ScriptedModel::strict(), |model, plan| model.then(Stage::Plan, plan));
    let mut session = Agent::builder(folder.path()).model(model.clone()).mode(Mode::Plan).build().unwrap();
    session.remote().steer("Use tabs.");
    assert_eq!(turn(&mut session, "Go").await.0.text, "1. Late");
    assert_eq!(model.requests()[1].last(), "Use tabs.");
}

#[tokio::test]
async fn a_question_s_options_reach_an_approver_that_knows_only_words() {
    let asked = json!({"questions": [{"question": "Which?", "options": ["Old", "New"]}, "Why?"]});
    let model = ScriptedModel::strict().then(Stage::Plan, Reply::call("askQuestions", asked)).then(Stage::Plan, done());
    one_turn(engaged(&Folder::empty(), &model).mode(Mode::Plan), "Go").await;
    assert_eq!(model.requests()[1].last(), "Postgres, to Which? (Old / New)");
}

#[tokio::test]
async fn the_rest_of_a_large_step_can_be_planned_later() {
    let model = passing([run("touch a b c d"), done()]).then(Stage::Plan, plan(json!([])));
    let folder = Folder::empty();
    let mut session = unattended(&folder, &model).build().unwrap();
    assert!(turn(&mut session, "The large job").await.0.escalation.is_some());
    assert_eq!(session.plan_the_rest().outcome().await.unwrap().status, Status::Done);
    let request = requests(&model, Stage::Plan)[0].text();
    assert!(request.contains("The large job") && request.contains("It changed: a, b, c, d."));
}

#[tokio::test]
async fn a_plan_that_is_approved_with_its_edits_still_asks_about_a_secret() {
    struct WithEdits;
    #[async_trait]
    impl Approver for WithEdits {
        async fn confirm(&self, _plan: &Plan) -> Confirmation {
            Confirmation::RunWithEdits
        }
    }
    let folder = Folder::empty();
    let model = passing([write(".env", "x"), write("a", "x"), done()])
        .then(Stage::Plan, plan(json!([{"id": "a", "title": "A"}])));
    one_turn(Agent::builder(folder.path()).model(model.clone()).approver(WithEdits).mode(Mode::Plan), "Go").await;
    assert_eq!((folder.read("a").as_deref(), folder.read(".env")), (Some("x"), None));
}
