//! `zizou undo`, `redo` and `restore`.

use std::fs;

use crate::*;

fn shell(command: &str) -> Said {
    Said::call("runBash", json!({"command": command}))
}

#[test]
fn an_undo_says_what_it_will_remove_and_that_can_be_restored() {
    let desk = Desk::new([shell("echo mine > notes")]);
    desk.run(&["--yes", "-p", "Go"]);
    let preview = desk.run(&["undo", "--dry-run"]).stdout;
    assert!(preview.contains("deleted notes (+0 -1), which appeared while a command ran"), "{preview}");
    assert!(desk.project.read("notes").is_some());

    assert_eq!((desk.run(&["undo"]).code, desk.project.read("notes")), (0, None));
    assert_eq!(desk.run(&["restore", "--json"]).json()["removed"][0]["files"], json!(["notes"]));
    assert_eq!(desk.run(&["restore", "never"]).code, 1);
    assert_eq!((desk.run(&["restore", "notes"]).code, desk.project.read("notes")), (0, Some("mine\n".into())));
}

#[test]
fn an_undo_prints_no_diff_of_a_secret() {
    let desk = Desk::new([shell("echo B=1 | tee -a .e* plain")]);
    desk.project.write(".env", "TOKEN=hunter2\n");
    desk.run(&["--yes", "-p", "Go"]);
    let printed = desk.run(&["undo", "--json"]).stdout;
    assert!(printed.contains("-B=1") && printed.contains(".env") && !printed.contains("hunter2"), "{printed}");
}

#[test]
fn undo_survives_git_clean() {
    let desk = Desk::new([write("new", "x"), shell("git clean -fdx")]);
    desk.project.write("tracked", "x");
    desk.project.commit("Start");
    desk.project.write("untracked", "mine");
    desk.run(&["--yes", "-p", "Go"]);
    assert_eq!(desk.project.read("untracked"), None);
    assert_eq!((desk.run(&["undo"]).code, desk.project.read("untracked")), (0, Some("mine".into())));
}

#[test]
fn a_session_and_its_undo_follow_a_renamed_project() {
    let desk = Desk::new([write("a", "x")]);
    desk.project.write("old/README", "");
    desk.run(&["-C", "old", "--yes", "-p", "The first job"]);
    fs::rename(desk.project.join("old"), desk.project.join("new")).unwrap();
    assert_eq!(desk.run(&["-C", "new", "--continue", "-p", "Go on"]).code, 0);
    assert!(desk.server.received().last().unwrap().contains("The first job"));
    assert_eq!((desk.run(&["-C", "new", "undo"]).code, desk.project.read("new/a")), (0, None));
}

#[test]
fn a_command_that_undo_cannot_cover_is_refused_with_the_flag_that_allows_it() {
    let desk = Desk::new([shell("rm keep"), Said::text("I may not."), shell("rm keep")]);
    desk.project.write("keep", "precious");
    desk.home.write(".local/state/zizou/undo", "a file where the folder belongs");
    let refused = desk.run(&["--yes", "-p", "Go"]);
    assert!(refused.code == 1 && refused.stderr.contains("approve it; pass --allow-no-undo"), "{}", refused.stderr);
    let allowed = desk.run(&["--yes", "--allow-no-undo", "--json", "-p", "Go"]);
    let file = &allowed.json()["files"][0];
    assert_eq!((&file["path"], &file["change"]), (&json!("keep"), &json!("deleted")));
}

#[test]
fn with_nothing_to_undo_the_session_that_has_something_is_named() {
    let desk = Desk::new([write("a", "x")]);
    let writer = desk.run(&["--yes", "--json", "-p", "Write a"]).json();
    let writer = writer["session"].as_str().unwrap();
    desk.run(&["-p", "Only talk"]);
    let ran = desk.run(&["undo"]);
    assert!(ran.stderr.contains(&format!("\"Write a\": run `zizou undo --resume {writer}`")), "{}", ran.stderr);
    assert_eq!((ran.code, desk.project.read("a")), (1, Some("x".into())));
    assert_eq!((desk.run(&["undo", "--resume", writer]).code, desk.project.read("a")), (0, None));
    assert_eq!(desk.run(&["undo"]).stderr, "zizou: there is nothing to undo\n");
}
