//! Where the record is kept, and what it survives.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::*;

#[test]
fn the_record_belongs_to_its_session_and_nothing_of_it_is_in_the_workspace() {
    let mut project = Project::with(&[("a", "a")]);
    project.write("b", "b");
    assert_eq!(fs::read_dir(project.files.path()).unwrap().count(), 2);
    assert!(matches!(project.restarted("two").revert(Undo, false), Err(RevertError::Nothing(Undo))));
    project.shell("find . -delete");
    let mut later = project.restarted("one");
    later.revert(Undo, false).unwrap();
    later.revert(Undo, false).unwrap();
    assert_eq!(project.read(["a", "b"]), ["a", "-"]);
    assert_eq!(project.tracker.take_reverts().unwrap().len(), 2);
}

#[test]
fn a_write_only_adds_to_the_record_and_adds_no_more_after_a_large_step() {
    let mut project = Project::with(&[]);
    let bytes_added_by = |project: &mut Project, name: &str| {
        let before = fs::read(project.record()).unwrap();
        let inode = fs::metadata(project.record()).unwrap().ino();
        project.write(name, "x");
        let after = fs::read(project.record()).unwrap();
        assert!(after.starts_with(&before) && fs::metadata(project.record()).unwrap().ino() == inode);
        after.len() - before.len()
    };
    project.write("first", "x");
    let usual = bytes_added_by(&mut project, "a");
    project.tracker.snapshot().unwrap();
    project.run("seq 2000 | xargs touch");
    project.tracker.compare().unwrap();
    assert_eq!(bytes_added_by(&mut project, "b"), usual);
}

#[test]
fn undo_follows_a_renamed_workspace_and_not_a_copy() {
    let home = Folder::with(&[("old/a", "0")]);
    let tracker = |name| Tracker::new(&home.join(name), &home.join("state"), "one");
    tracker("old").write(&home.join("old/a"), b"1").unwrap();
    fs::rename(home.join("old"), home.join("new")).unwrap();
    assert!(Command::new("cp").args(["-a", "new", "copy"]).current_dir(home.path()).status().unwrap().success());
    assert!(matches!(tracker("copy").revert(Undo, false), Err(RevertError::Nothing(Undo))));
    tracker("new").revert(Undo, false).unwrap();
    assert_eq!(home.read("new/a").unwrap(), "0");
}

#[test]
fn with_nowhere_to_record_a_write_is_refused_and_a_commands_changes_are_still_named() {
    let home = Folder::with(&[("project/keep", "precious"), ("not-a-folder", "")]);
    let mut tracker = Tracker::new(&home.join("project"), &home.join("not-a-folder"), "one");
    assert!(tracker.write(&home.join("project/keep"), b"lost").unwrap_err().to_string().contains("not-a-folder"));
    assert!(tracker.remove(&home.join("project/keep")).is_err());
    assert_eq!(home.read("project/keep").unwrap(), "precious");

    assert!(tracker.snapshot().is_err());
    fs::remove_file(home.join("project/keep")).unwrap();
    assert!(tracker.compare().is_err());
    assert_eq!(tracker.take_changes().files().collect::<Vec<_>>(), [Path::new("keep")]);
}

#[test]
fn a_command_whose_changes_could_not_be_recorded_is_recorded_once_they_can() {
    let mut project = Project::with(&[("keep", "precious")]);
    project.tracker.snapshot().unwrap();
    project.run("rm keep");
    let in_the_way = project.record().with_file_name("");
    fs::write(in_the_way.components().as_path(), "").unwrap();
    assert!(project.tracker.compare().is_err());
    fs::remove_file(in_the_way.components().as_path()).unwrap();
    project.tracker.revert(Undo, false).unwrap();
    assert_eq!(project.read(["keep"]), ["precious"]);
}

#[test]
fn a_damaged_or_newer_record_is_named_and_left() {
    for (text, problem) in [("{\"format\":3}\n", "newer Zizou"), ("nonsense\n", "damaged")] {
        let mut project = Project::with(&[]);
        project.state.write(project.record(), text);
        let error = project.tracker.revert(Undo, false).unwrap_err().to_string();
        assert!(error.contains(problem) && error.contains("one.jsonl"), "{error}");
        assert!(project.tracker.write(&project.files.join("a"), b"x").is_err());
        assert_eq!(fs::read_to_string(project.record()).unwrap(), text);
    }
}

/// A stack as the first release stored it, with one step that deleted the folder at `path`.
fn with_old_stack(path: &str, untold: &str) -> Project {
    let change = json!({"path": path, "before": {"folder": {"mode": 0o755}}, "after": "absent"});
    let stack = json!({"format": 1, "done": [{"title": "Old", "changes": [change]}], "undone": [], "untold": [untold]});
    Project::with(&[(".zizou/undo/one.json", &stack.to_string())])
}

#[test]
fn a_stack_in_the_first_format_moves_to_the_state_folder_once() {
    let mut project = with_old_stack("gone", &"  deleted a file\n".repeat(8000));
    assert!(project.tracker.take_reverts().unwrap().concat().ends_with("and 7960 more"));
    let stack = project.files.read(".zizou/undo/one.json").unwrap();
    project.run("rm -r .zizou");
    assert_eq!(project.restarted("one").revert(Undo, false).unwrap().title, "Old");
    assert!(project.files.join("gone").is_dir());
    project.files.write(".zizou/undo/one.json", stack);
    assert!(matches!(project.restarted("one").revert(Undo, false), Err(RevertError::Nothing(Undo))));
}

#[test]
fn a_doctored_stack_in_the_first_format_cannot_reach_outside() {
    let outside = Folder::empty();
    for path in ["../a", "door/a", ".git/hooks/a"] {
        let mut project = with_old_stack(path, "");
        symlink(outside.path(), project.files.join("door")).unwrap();
        assert!(matches!(project.tracker.revert(Undo, true), Err(RevertError::OutOfBounds(_))), "{path}");
    }
    with_old_stack(outside.join("a").to_str().unwrap(), "").tracker.revert(Undo, true).unwrap();
    assert!(!outside.join("a").exists());
}
