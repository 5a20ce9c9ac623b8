//! What stands behind a change, and what the model is told of its place.

use zizou_agent::{Evidence, Subagent};

use crate::*;

const TESTS: (&str, &str) = ("test_a.sh", "grep -q right a.sh\n");

async fn evidence(replies: impl IntoIterator<Item = Reply>) -> Option<Evidence> {
    let model = passing(replies.into_iter().chain([done()]));
    one_turn(unattended(&Folder::with(&[TESTS]), &model), "Go").await.evidence
}

#[tokio::test]
async fn only_the_last_test_run_after_the_last_change_counts() {
    let (right, wrong) = (|| write("a.sh", "right\n"), || write("a.sh", "wrong\n"));
    let tests = || run("sh test_a.sh");
    assert_eq!(evidence([wrong(), tests(), right(), tests()]).await, Some(Evidence::TestsPassed));
    assert_eq!(evidence([right(), tests(), wrong()]).await, Some(Evidence::Reviewed));
    assert_eq!(evidence([wrong(), run("sh test_a.sh | tail -1")]).await, Some(Evidence::TestsFailed));
    assert_eq!(evidence([right(), run("echo test_a.sh passed")]).await, Some(Evidence::Reviewed));
}

#[tokio::test]
async fn a_green_check_does_not_hide_the_model_s_failed_tests() {
    let model = passing([write("a.sh", "wrong\n"), run("sh test_a.sh; true"), done()]);
    let outcome = one_turn(unattended(&Folder::with(&[TESTS]), &model).check("true"), "Go").await;
    assert_eq!((outcome.status, outcome.evidence), (Status::Done, Some(Evidence::TestsFailed)));
    assert!(requests(&model, Stage::Verify)[0].text().contains("(its tests failed)"));
}

#[tokio::test]
async fn a_subagent_s_tests_count() {
    let child = building([run("sh test_a.sh"), done()]);
    let delegate = Reply::call("task", json!({"agent": "tester", "prompt": "Test it."}));
    let model = passing([write("a.sh", "right\n"), delegate, done()]);
    let folder = Folder::with(&[TESTS]);
    let builder = unattended(&folder, &model).subagent(Subagent::new("tester", "Tests.", "Test.").model(child));
    assert_eq!(one_turn(builder, "Go").await.evidence, Some(Evidence::TestsPassed));
}

#[tokio::test]
async fn with_no_verdict_a_change_is_unchecked_and_with_no_change_there_is_no_badge() {
    let model = building([write("a", "x\n"), done(), done()]).then(Stage::Verify, Reply::text("Hm."));
    let folder = Folder::empty();
    let mut session = unattended(&folder, &model).build().unwrap();
    assert_eq!(turn(&mut session, "Go").await.0.evidence, Some(Evidence::Unchecked));
    assert_eq!(turn(&mut session, "Thanks").await.0.evidence, None);
}

#[tokio::test]
async fn a_removed_test_is_named_to_the_user_and_to_the_verifier() {
    let folder = Folder::with(&[("test_a.py", "def test_a():\n    assert 1\ndef test_b():\n    assert 0\n")]);
    let model = passing([edit("test_a.py", "def test_b():\n    assert 0\n", ""), done()]);
    let (_, events) = turn(&mut unattended(&folder, &model).build().unwrap(), "Go").await;
    let how = "this step removed 1 test";
    assert!(events.iter().any(|event| matches!(event, Event::Verified { weakened_tests: Some(it), .. } if it == how)));
    assert!(requests(&model, Stage::Verify)[0].text().contains(how));
}

#[tokio::test]
async fn a_check_is_offered_once_and_only_for_code() {
    let folder = Folder::with(&[("Makefile", "test:\n\ttrue\n")]);
    let model = ScriptedModel::strict();
    let mut session = unattended(&folder, &model).build().unwrap();
    for (path, is_offered) in [("a.md", false), ("a.py", true), ("b.py", false)] {
        let _ = model.clone().then(Stage::Build, write(path, "x = 1\n")).then(Stage::Build, done());
        model.push(Stage::Verify, Ok(verdict(true, "Fine.")));
        let (_, events) = turn(&mut session, "Go").await;
        let is_offer = |event: &Event| matches!(event, Event::CheckOffered { command, .. } if command == "make test");
        assert_eq!(events.iter().any(is_offer), is_offered, "{path}");
    }
}

#[tokio::test]
async fn a_switch_of_branch_is_neither_verified_nor_a_job_for_a_plan() {
    let folder = Folder::with(&[("first", "")]);
    folder.git(&["init", "-q", "-b", "bare"]);
    folder.commit("First");
    folder.git(&["checkout", "-qb", "full"]);
    ["a", "b", "c", "d"].into_iter().for_each(|name| folder.write(name, "x"));
    folder.commit("Second");
    let outcome = one_turn(unattended(&folder, &building([run("git checkout -q bare"), done()])), "Go").await;
    assert_eq!((outcome.files.len(), outcome.escalation), (4, None));
}

#[tokio::test]
async fn the_model_is_told_its_place_once_and_hears_of_the_user_s_commands() {
    let folder = Folder::with(&[("a", "")]);
    folder.git(&["init", "-q", "-b", "feature"]);
    let model = building([done(), done()]);
    let mut session = unattended(&folder, &model).build().unwrap();
    turn(&mut session, "Hi").await;
    session.run_command("echo $((6 * 7))").outcome().await.unwrap();
    turn(&mut session, "And now?").await;
    let last = &model.requests()[1];
    assert_eq!(last.text().matches("Branch: feature\n").count(), 1);
    assert!(!last.system.contains("feature") && last.text().contains("42"));
    assert_eq!(last.text().contains("?? a"), zizou_agent::tools::sandbox_is_available());
}
