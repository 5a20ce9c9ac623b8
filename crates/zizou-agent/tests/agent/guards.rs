//! The built-in hooks.

use crate::*;

#[tokio::test]
async fn two_failed_edits_hand_over_the_file_and_close_editing_until_it_is_rewritten() {
    let folder = Folder::with(&[("a", "the real text\n")]);
    let edits = [edit("a", "one", "1"), edit("a", "two", "2"), edit("a", "real", "3")];
    let model = passing(edits.into_iter().chain([write("a", "whole\n"), edit("a", "whole", "edited"), done()]));
    assert_eq!(one_turn(unattended(&folder, &model), "Go").await.status, Status::Done);
    let told = told(&model);
    assert!(told[1].ends_with("which is:\nthe real text\n") && told[2].starts_with("BLOCKED"), "{told:?}");
    assert_eq!(folder.read("a").unwrap(), "edited\n");
}

#[tokio::test]
async fn a_file_too_long_to_rewrite_stays_open_to_edits() {
    let folder = Folder::with(&[("a", &("filler\n".repeat(5_000) + "last\n"))]);
    let model = passing([edit("a", "x", "1"), edit("a", "y", "2"), edit("a", "last", "final"), done()]);
    one_turn(unattended(&folder, &model), "Go").await;
    assert!(folder.read("a").unwrap().ends_with("final\n"));
}

#[tokio::test]
async fn a_model_that_only_repeats_itself_is_blocked_and_then_stopped() {
    let (folder, model) = (Folder::with(&[("a", "text")]), building((0..13).map(|_| read("a"))));
    let outcome = one_turn(unattended(&folder, &model), "Go").await;
    assert!(outcome.status == Status::Limit && outcome.problem.unwrap().contains("repeating"));
    assert_eq!(told(&model).iter().position(|text| text.starts_with("BLOCKED")), Some(5));
}

#[tokio::test]
async fn a_folder_s_conventions_come_once_by_any_tool_that_works_there() {
    let folder = Folder::with(&[("web/AGENTS.md", "Use tabs."), ("web/a", "")]);
    let model = passing([run("touch web/new"), read("web/a"), done()]);
    one_turn(unattended(&folder, &model), "Go").await;
    assert!(told(&model)[0].contains("Use tabs."));
    assert_eq!(requests(&model, Stage::Build)[2].text().matches("Use tabs.").count(), 1);
}
