use zizou_agent::providers::{Message, Part};
use zizou_agent::{Budget, Escalation, Route, StepStatus};

use crate::*;

#[tokio::test]
async fn the_verifier_reads_the_real_diff_and_a_failure_is_repaired() {
    let folder = Folder::empty();
    let model = building([write("a.txt", "wrong\n"), done(), write("a.txt", "right\n"), done()])
        .then(Stage::Verify, verdict(false, "It says wrong."))
        .then(Stage::Verify, verdict(true, "Fine."));
    let outcome = one_turn(unattended(&folder, &model), "Write it").await;
    assert_eq!((outcome.status, folder.read("a.txt").unwrap().as_str()), (Status::Done, "right\n"));
    assert!(requests(&model, Stage::Verify)[0].last().contains("+wrong"));
    assert!(requests(&model, Stage::Build)[2].last().contains("It says wrong."));
}

#[tokio::test]
async fn a_model_cannot_pass_what_code_failed() {
    let folder = Folder::with(&[("a.json", "{}")]);
    let break_it = Reply::call("editFile", json!({"path": "a.json", "old_string": "}", "new_string": ""}));
    let model = building([break_it, done(), done()]);
    let outcome = one_turn(unattended(&folder, &model), "Edit it").await;
    assert_eq!((outcome.status, outcome.escalation), (Status::Failed, Some(Escalation::Verification)));
    assert!(outcome.problem.unwrap().contains("no longer parses"));
    assert!(requests(&model, Stage::Verify).is_empty());
}

#[tokio::test]
async fn an_answer_is_not_verified_and_a_check_that_was_red_fails_nothing() {
    let (folder, model) = (Folder::empty(), passing([done(), write("a", "x"), done()]));
    let mut session = unattended(&folder, &model).check("false").build().unwrap();
    assert_eq!(turn(&mut session, "Hello").await.0.usage.calls, 1);
    assert_eq!(turn(&mut session, "Write it").await.0.status, Status::Done);
    assert!(requests(&model, Stage::Verify)[0].last().contains("As before this step"));
}

#[tokio::test]
async fn a_check_that_the_step_broke_fails_it() {
    let (folder, model) = (Folder::empty(), building([write("bad", "x"), done(), done()]));
    let outcome = one_turn(unattended(&folder, &model).check("test ! -e bad"), "Write it").await;
    assert!(outcome.problem.unwrap().contains("`test ! -e bad` fails"));
}

#[tokio::test]
async fn a_check_that_an_earlier_turn_broke_is_not_red_from_before() {
    let replies = [write("bad", "x"), done(), done(), write("other", "x"), done(), done()];
    let (folder, model) = (Folder::empty(), building(replies));
    let mut session = unattended(&folder, &model).check("test ! -e bad").build().unwrap();
    turn(&mut session, "Write it").await;
    assert_eq!(turn(&mut session, "Fix the check").await.0.status, Status::Failed);
}

#[tokio::test]
async fn of_what_changes_while_the_check_runs_only_the_step_s_own_files_are_undone() {
    let (folder, model) = (Folder::empty(), passing([write("a", "new"), done()]));
    let check = "if test -e a; then echo formatted > a; echo mine > notes; fi";
    let mut session = unattended(&folder, &model).check(check).build().unwrap();
    turn(&mut session, "Write it").await;
    session.revert(zizou_agent::journal::Direction::Undo, false).unwrap();
    assert_eq!((folder.read("a"), folder.read("notes")), (None, Some("mine\n".into())));
}

#[tokio::test]
async fn an_edit_by_shell_that_fails_is_no_answer() {
    let (folder, model) = (Folder::empty(), building([run("sed -i s/1/2/ missing"), done(), done()]));
    assert_eq!(one_turn(unattended(&folder, &model), "Change it").await.status, Status::Failed);
}

#[tokio::test]
async fn an_attached_file_brings_its_folder_s_conventions() {
    let (folder, model) = (Folder::with(&[("web/AGENTS.md", "Use tabs."), ("web/a.js", "")]), building([done()]));
    one_turn(unattended(&folder, &model), "Look at @web/a.js").await;
    assert!(requests(&model, Stage::Build)[0].last().contains("Use tabs."));
}

#[tokio::test]
async fn bad_calls_are_explained_and_the_turn_goes_on() {
    let calls = [Reply::call("teleport", json!({})), Reply::call("readFile", json!({})), run("exit 3"), run("exit 3")];
    let (folder, model) = (Folder::empty(), building(calls.into_iter().chain([done()])));
    assert_eq!(one_turn(unattended(&folder, &model), "Go").await.text, "Done.");
    for (told, expected) in told(&model).iter().zip(["teleport", "path", "exit code 3", "BLOCKED"]) {
        assert!(told.contains(expected), "{told}");
    }
}

#[tokio::test]
async fn a_call_written_as_text_runs_and_is_counted() {
    let written = r#"<tool_call>{"name": "writeFile", "arguments": {"path": "a", "content": "x"}}</tool_call>"#;
    let (folder, model) = (Folder::empty(), passing([Reply::text(written), done()]));
    let outcome = one_turn(unattended(&folder, &model), "Write it").await;
    assert_eq!((outcome.fallbacks, outcome.files.len()), (1, 1));
}

#[tokio::test]
async fn a_command_s_changes_are_reported_escalated_and_undone() {
    let (folder, model) = (Folder::with(&[("old", "kept")]), passing([run("rm old; touch a b c"), done()]));
    let mut session = unattended(&folder, &model).build().unwrap();
    let (outcome, _) = turn(&mut session, "Go").await;
    assert_eq!((outcome.files.len(), outcome.escalation), (4, Some(Escalation::Files)));
    session.revert(zizou_agent::journal::Direction::Undo, false).unwrap();
    assert_eq!((folder.read("old"), folder.read("a")), (Some("kept".into()), None));
}

#[tokio::test]
async fn auto_follows_its_router_and_builds_when_that_fails() {
    let folder = Folder::empty();
    let model = building([write("a", "x"), done(), done()])
        .then(Stage::Route, Reply::call("chooseRoute", json!({"route": "ask"})));
    model.push(Stage::Route, failure(ErrorKind::Rejected));
    let mut session = unattended(&folder, &model).mode(Mode::Auto).build().unwrap();
    assert_eq!(turn(&mut session, "What is this?").await.0.route, Route::Ask);
    assert_eq!(folder.read("a"), None);
    assert_eq!(turn(&mut session, "And now?").await.0.route, Route::Build);
}

#[tokio::test]
async fn requests_only_grow_at_their_end_and_carry_steering() {
    let (folder, model) = (Folder::with(&[("ZIZOU.md", "Use tabs.")]), building([run("ls"), done()]));
    let mut session = unattended(&folder, &model).build().unwrap();
    session.remote().steer("Also be brief.");
    turn(&mut session, "Go").await;
    let [first, second] = &requests(&model, Stage::Build)[..] else { panic!("two calls were scripted") };
    assert!(first.system.contains("Use tabs.") && first.system == second.system);
    assert!(second.messages.starts_with(&first.messages));
    assert!(second.last().contains("Also be brief."));
}

#[tokio::test]
async fn a_failing_command_is_the_verifier_s_to_judge_and_it_knows_what_yes_meant() {
    let folder = Folder::empty();
    let model = passing([Reply::text("Shall I?"), write("a", "x"), run("echo THE''-REASON; exit 2"), done()]);
    let mut session = unattended(&folder, &model).build().unwrap();
    turn(&mut session, "Add a failing test").await;
    assert_eq!(turn(&mut session, "yes").await.0.status, Status::Done);
    let evidence = requests(&model, Stage::Verify)[0].last();
    assert!(["Add a failing test", "(failed)", "THE-REASON"].iter().all(|text| evidence.contains(text)), "{evidence}");
}

#[tokio::test]
async fn the_largest_budget_brings_the_files_once() {
    let (folder, model) =
        (Folder::with(&[("a.txt", "the text of a")]), passing([done(), write("a.txt", "new"), done()]));
    let mut session = unattended(&folder, &model).budget(Budget::Max).build().unwrap();
    turn(&mut session, "Look").await;
    turn(&mut session, "Replace it").await;
    assert_eq!(requests(&model, Stage::Build)[1].text().matches("the text of a").count(), 1);
    assert_eq!(folder.read("a.txt").unwrap(), "new");
}

#[tokio::test]
async fn an_image_is_attached_only_for_a_model_that_takes_one() {
    let folder = Folder::empty();
    folder.write("shot.png", b"\x89PNG\r\n\x1a\n");
    for takes_images in [true, false] {
        let model = building([done()]).with_info(|info| info.images = takes_images);
        let (_, events) = turn(&mut unattended(&folder, &model).build().unwrap(), "See @shot.png").await;
        let Message::User(parts) = &model.requests()[0].messages[0] else { panic!("the user speaks first") };
        assert_eq!(parts.iter().any(|part| matches!(part, Part::Image { .. })), takes_images);
        assert_eq!(events.iter().any(|event| event.to_string().contains("takes no images")), !takes_images);
    }
}

#[tokio::test]
async fn a_refused_write_is_not_hidden_by_another_in_the_same_reply() {
    let both = write(".env", "x").and_call("writeFile", json!({"path": "a", "content": "x"}));
    let outcome = one_turn(unattended(&Folder::empty(), &building([both, done()])), "Go").await;
    assert!(outcome.problem.unwrap().contains("`writeFile .env` was needed"));
}

#[tokio::test]
async fn silence_is_asked_about_once_and_is_no_success() {
    let model = building([Reply::text(""), Reply::text("")]);
    let outcome = one_turn(unattended(&Folder::empty(), &model), "Go").await;
    assert_eq!((outcome.status, outcome.steps[0].status), (Status::Limit, StepStatus::Failed));
    assert!(requests(&model, Stage::Build)[1].last().contains("empty"));
}

#[tokio::test]
async fn polling_between_sleeps_is_never_blocked() {
    let rounds = (0..8).flat_map(|_| [run("sleep 0"), run("ls")]);
    let model = building(rounds.chain([done()]));
    assert_eq!(one_turn(unattended(&Folder::empty(), &model), "Go").await.text, "Done.");
    assert!(requests(&model, Stage::Build).iter().all(|request| !request.last().contains("BLOCKED")));
}

#[tokio::test]
async fn a_change_to_a_secret_is_reported_without_its_text() {
    let (folder, model) = (Folder::with(&[(".env", "TOKEN=hunter2\n")]), passing([run("echo A=1 >> .e*"), done()]));
    let (outcome, events) = turn(&mut unattended(&folder, &model).build().unwrap(), "Go").await;
    assert_eq!(outcome.files[0].to_string(), "modified .env (+1 -0)");
    assert!(!format!("{outcome:?} {events:?} {:?}", model.requests()).contains("hunter2"));
}

#[tokio::test]
async fn reads_and_searches_say_how_much_they_found() {
    let folder = Folder::with(&[("a.txt", "hay\nneedle\nneedle\n"), ("b.txt", "needle\n")]);
    let model = building([
        read("a.txt"),
        Reply::call("readFile", json!({"path": "a.txt", "offset": 2})),
        Reply::call("grep", json!({"pattern": "needle"})),
        Reply::call("grep", json!({"pattern": "thread"})),
        Reply::call("glob", json!({"pattern": "*.txt"})),
        done(),
    ]);
    let mut session = unattended(&folder, &model).build().unwrap();
    let mut turn = session.prompt("Look");
    let mut extents = Vec::new();
    while let Some(event) = turn.next().await {
        if let Event::ToolFinished { extent, .. } = event {
            extents.push(extent.unwrap().to_string());
        }
    }
    assert_eq!(extents, ["3 lines", "lines 2-3 of 3", "3 matches in 2 files", "no match", "2 names"]);
}
