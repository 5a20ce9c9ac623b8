//! Which model is asked what, and how its refusals are cured.

use std::sync::Arc;

use zizou_agent::Lineup;
use zizou_agent::providers::{Edits, Tier};

use crate::*;

fn as_json(tool: &str, arguments: zizou_agent::Value) -> Reply {
    Reply::text(json!({"name": tool, "arguments": arguments}).to_string())
}

#[tokio::test]
async fn the_fast_model_verifies_until_it_fails_for_good() {
    let steps = ["a", "b", "c", "d"].into_iter().flat_map(|name| [write(name, "x"), done()]);
    let main = (0..3).fold(building(steps), |model, _| model.then(Stage::Verify, verdict(true, "Main.")));
    let fast = ScriptedModel::strict().then(Stage::Verify, verdict(true, "Fast."));
    fast.push(Stage::Verify, failure(ErrorKind::Declined));
    fast.push(Stage::Verify, failure(ErrorKind::UnknownModel));
    let mut lineup = Lineup::new(main);
    lineup.fast = Some(Arc::new(fast));

    let folder = Folder::empty();
    let mut session = Agent::builder(folder.path()).lineup(lineup).unattended(true).build().unwrap();
    for expected in ["Fast.", "Main.", "Main.", "Main."] {
        let (_, events) = turn(&mut session, "Go").await;
        assert!(events.iter().any(|event| matches!(event, Event::Verified { reason, .. } if reason == expected)));
    }
}

#[tokio::test]
async fn a_server_without_tools_is_asked_by_schema_from_then_on() {
    let model = ScriptedModel::strict();
    model.push(Stage::Build, failure(ErrorKind::NoTools));
    let model = model
        .then(Stage::Build, as_json("writeFile", json!({"path": "a.txt"})))
        .then(Stage::Build, Reply::text("hello\n```\n"))
        .then(Stage::Build, as_json("finish", json!({"summary": "Wrote it."})))
        .then(Stage::Verify, as_json("reportVerdict", json!({"passed": true, "reason": "Fine."})));
    let folder = Folder::empty();
    let outcome = one_turn(unattended(&folder, &model), "Go").await;
    assert_eq!((outcome.text.as_str(), outcome.tool_calls, outcome.fallbacks), ("Wrote it.", 1, 0));
    assert_eq!(folder.read("a.txt").unwrap(), "hello\n");
    assert!(model.requests()[1..].iter().all(|request| request.tools.is_empty()));
}

#[tokio::test]
async fn stale_reasoning_is_dropped_once() {
    let (folder, model) = (Folder::empty(), ScriptedModel::strict());
    let stale = || failure(ErrorKind::StaleReasoning);
    [stale(), Ok(done()), stale(), stale()].into_iter().for_each(|answer| model.push(Stage::Build, answer));
    let mut session = unattended(&folder, &model).build().unwrap();
    assert_eq!(turn(&mut session, "One").await.0.text, "Done.");
    assert_eq!(broken_turn(&mut session, "Two").await.status, Status::Error);
}

#[tokio::test]
async fn another_lineup_takes_over_the_conversation() {
    let (folder, first, second) = (Folder::empty(), building([Reply::text("First answer.")]), building([done()]));
    let mut session = unattended(&folder, &first).build().unwrap();
    turn(&mut session, "One").await;
    session.set_lineup(Lineup::new(second.clone())).unwrap();
    turn(&mut session, "Two").await;
    assert!(second.requests()[0].text().contains("First answer."));
}

#[tokio::test]
async fn a_hosted_model_has_room_for_a_file_and_for_its_verdict() {
    let model = passing([write("a", "x"), done()]).with_info(|info| info.tier = Tier::Hosted);
    one_turn(unattended(&Folder::empty(), &model), "Go").await;
    assert_eq!(model.requests().iter().map(|request| request.window).collect::<Vec<_>>(), [32_000, 32_000, 16_384]);
}

#[tokio::test]
async fn a_verdict_that_was_cut_off_is_asked_for_again() {
    for tier in [Tier::Local, Tier::Hosted] {
        let mut cut = verdict(true, "Cut.");
        cut.truncated = true;
        let model = building([write("a", "x"), done()]).with_info(|info| info.tier = tier);
        let model = model.then(Stage::Verify, cut).then(Stage::Verify, verdict(true, "Whole."));
        let folder = Folder::empty();
        let (_, events) = turn(&mut unattended(&folder, &model).build().unwrap(), "Go").await;
        assert!(events.iter().any(|event| matches!(event, Event::Verified { reason, .. } if reason == "Whole.")));
    }
}

#[tokio::test]
async fn a_declined_request_leaves_the_conversation_with_its_work() {
    let folder = Folder::with(&[("a.txt", "the file's text")]);
    let model = building([Reply::text("First answer."), read("a.txt")]);
    model.push(Stage::Build, failure(ErrorKind::Declined));
    let model = model.then(Stage::Build, write("b.txt", "x")).then(Stage::Build, done());
    let model = model.then(Stage::Verify, verdict(true, "Fine."));
    let mut session = unattended(&folder, &model).build().unwrap();
    turn(&mut session, "One").await;
    broken_turn(&mut session, "Unwelcome").await;
    turn(&mut session, "Three").await;
    for later in model.requests()[3..].iter().map(SeenRequest::text) {
        assert!(later.contains("First answer."), "{later}");
        assert!(!later.contains("Unwelcome") && !later.contains("the file's text"), "{later}");
    }
}

#[tokio::test]
async fn a_refused_image_leaves_and_an_earlier_one_stays() {
    let folder = Folder::empty();
    for name in ["a.png", "b.png"] {
        std::fs::write(folder.join(name), b"\x89PNG\r\n\x1a\n").unwrap();
    }
    let model = building([done()]).with_info(|info| info.images = true);
    model.push(Stage::Build, failure(ErrorKind::RefusedImage));
    let model = model.then(Stage::Build, done());
    let mut session = unattended(&folder, &model).build().unwrap();
    turn(&mut session, "See @a.png").await;
    assert_eq!(turn(&mut session, "See @b.png").await.0.status, Status::Done);

    let images_in = |request: &SeenRequest| json!(request.messages).to_string().matches("image/png").count();
    assert_eq!(model.requests().iter().map(images_in).collect::<Vec<_>>(), [1, 2, 1]);
}

#[tokio::test]
async fn a_model_is_told_only_of_its_own_way_to_edit_and_a_patch_works_for_any() {
    let patch = "*** Begin Patch\n*** Update File: a.txt\n-one\n+two\n*** End Patch";
    let cases: [(_, &[&str]); 3] =
        [(Edits::Patch, &["apply_patch"]), (Edits::Replace, &["editFile"]), (Edits::Whole, &[])];
    for (edits, editors) in cases {
        let folder = Folder::with(&[("a.txt", "one\r\n")]);
        let model = passing([Reply::call("apply_patch", json!({"patch": patch})), done()]);
        let model = model.with_info(|info| info.edits = edits);
        one_turn(unattended(&folder, &model), "Go").await;

        let offered = model.requests().remove(0).tools.into_iter().map(|tool| tool.name);
        assert_eq!(offered.filter(|name| name == "apply_patch" || name == "editFile").collect::<Vec<_>>(), editors);
        assert_eq!(folder.read("a.txt").unwrap(), "two\r\n");
    }
}
