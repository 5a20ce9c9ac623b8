//! A small model, led through a step by short questions.

use zizou_agent::providers::{Profile, Tier};
use zizou_agent::{Evidence, Value};

use crate::*;

fn small(replies: impl IntoIterator<Item = Reply>) -> ScriptedModel {
    building(replies).with_info(|info| (info.profile, info.tier) = (Profile::Small, Tier::Local))
}

fn chooses(choice: Value) -> Reply {
    Reply::text(choice.to_string())
}

fn action(action: &str) -> Reply {
    chooses(json!({"action": action}))
}

#[tokio::test]
async fn it_chooses_among_real_files_and_the_first_sound_draft_is_written() {
    let folder = Folder::with(&[("a.json", "{\"a\": 1}\r\n"), ("b.txt", "text of b"), ("test_a.py", "")]);
    let drafts = ["{\"a\": 1}", "{\"a\": 2", "{\"a\": 2}"].map(Reply::text);
    let model = small([action("edit"), chooses(json!({"files": ["a.json"]}))].into_iter().chain(drafts));
    let outcome = one_turn(unattended(&folder, &model), "Pon a.json a 2").await;
    assert_eq!((outcome.text.as_str(), outcome.evidence), ("Changed a.json.", Some(Evidence::Unchecked)));
    assert_eq!(folder.read("a.json").unwrap(), "{\"a\": 2}\r\n");
    let choosing = &model.requests()[1];
    assert!(choosing.text().contains("text of b"));
    assert_eq!(choosing.schema.as_ref().unwrap()["properties"]["files"]["items"]["enum"], json!(["a.json", "b.txt"]));
}

#[tokio::test]
async fn the_project_s_check_chooses_among_drafts_even_if_it_failed_before() {
    for (drafts, kept) in [(&["one", "right"][..], "right\n"), (&["one", "two", "three"], "one\n")] {
        let folder = Folder::with(&[("a", "old\n")]);
        let model = small([action("edit")].into_iter().chain(drafts.iter().copied().map(Reply::text)));
        one_turn(unattended(&folder, &model).check("grep right a || ! echo NOT-RIGHT"), "Go").await;
        assert_eq!(folder.read("a").unwrap(), kept);
        assert!(model.requests()[2].text().contains("NOT-RIGHT"));
    }
}

#[tokio::test]
async fn a_step_with_no_usable_draft_is_not_called_done() {
    let model = small([action("edit"), Reply::text("old"), Reply::text(""), Reply::text(" old ")]);
    let outcome = one_turn(unattended(&Folder::with(&[("a", "old\n")]), &model), "Go").await;
    assert!(outcome.status != Status::Done && outcome.problem.unwrap().starts_with("Nothing was changed"));
}

#[tokio::test]
async fn a_part_of_a_long_file_is_removed_only_if_the_user_named_it() {
    let text = format!("# Keep\n{}\n\n# Old news\ngone\n", "word ".repeat(239));
    let remove = || [action("edit"), chooses(json!({"change": "remove", "part": "Old news"}))];
    let folder = Folder::with(&[("a.md", &text)]);
    one_turn(unattended(&folder, &small(remove().into_iter().chain([Reply::text("# Old news\nless")]))), "Trim").await;
    assert_eq!(folder.read("a.md").unwrap(), text.replace("gone", "less"));
    one_turn(unattended(&folder, &small(remove())), "Drop Old news").await;
    assert_eq!(folder.read("a.md").unwrap(), text.replace("\n# Old news\ngone\n", ""));
}

#[tokio::test]
async fn a_draft_needs_approval_like_any_write() {
    let (folder, model) = (Folder::empty(), small([action("create"), chooses(json!({"path": "a"})), Reply::text("x")]));
    let outcome = one_turn(Agent::builder(folder.path()).model(model), "Go").await;
    assert_eq!((outcome.status, folder.read("a")), (Status::Failed, None));
}

#[tokio::test]
async fn a_question_is_answered_from_the_files_and_a_command_goes_to_the_loop() {
    let folder = Folder::with(&[("a", "text of a")]);
    let model = small([action("answer"), Reply::text("It is a."), action("run"), run("rm a"), done()]);
    let mut session = unattended(&folder, &model).build().unwrap();
    assert_eq!(turn(&mut session, "Which?").await.0.text, "It is a.");
    assert!(model.requests()[1].text().contains("text of a"));
    assert_eq!(turn(&mut session, "Remove it").await.0.files.len(), 1);
}
