//! One session's steps, undone and redone.

use std::ffi::OsStr;
use std::fs::Permissions;
use std::os::unix::fs::{PermissionsExt, symlink};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::*;

#[test]
fn a_command_is_undone_and_later_work_is_spared() {
    let mut project = Project::with(&[("a", "old\n"), ("dir/go.sh", "echo\n")]);
    fs::set_permissions(project.files.join("dir/go.sh"), Permissions::from_mode(0o755)).unwrap();
    let before = project.tree();
    assert_eq!(
        project.shell("echo new > a; rm -r dir; echo x > made"),
        ["modified a", "deleted dir/go.sh", "created made"]
    );
    project.files.write("mine", "later");
    project.restarted("one").revert(Undo, false).unwrap();
    fs::remove_file(project.files.join("mine")).unwrap();
    assert_eq!(project.tree(), before);
}

#[test]
fn a_file_changed_since_stops_everything_and_force_can_be_taken_back() {
    let mut project = Project::with(&[]);
    project.shell("echo a > a; echo b > b");
    project.files.write("b", "mine");
    assert!(matches!(project.tracker.revert(Undo, false), Err(RevertError::Conflict(files)) if files == ["b"]));
    assert_eq!(project.files.read("a").unwrap(), "a\n");

    project.tracker.revert(Undo, true).unwrap();
    assert_eq!(project.files.read("b"), None);
    project.tracker.revert(Redo, false).unwrap();
    assert_eq!(project.files.read("b").unwrap(), "mine");
}

#[test]
fn an_edit_by_the_user_in_the_middle_of_a_step_survives_its_undo() {
    let mut project = Project::with(&[("a", "start")]);
    project.write("a", "agent");
    project.files.write("a", "agent, user");
    project.write("a", "agent, user, agent");
    assert!(project.tracker.revert(Undo, false).unwrap().title.contains("undo again"));
    assert_eq!(project.files.read("a").unwrap(), "agent, user");
}

#[test]
fn a_file_that_is_only_hidden_from_searches_is_covered() {
    let mut project = Project::with(&[(".ignore", "notes\n"), ("notes", "mine")]);
    assert_eq!(project.shell("rm notes"), ["deleted notes"]);
}

#[test]
fn a_change_of_ignore_rules_neither_creates_nor_deletes() {
    let mut project =
        Project::with(&[(".gitignore", ".env\nout/\n"), (".env", "KEY"), ("out/deep/x", ""), ("src/a", "")]);
    assert_eq!(project.shell("echo src > .gitignore; touch new"), ["modified .gitignore", "created new"]);
    project.tracker.revert(Undo, false).unwrap();
    assert_eq!(project.files.read(".env").unwrap(), "KEY");
    assert_eq!(project.shell("echo x > src/a; echo y > .env"), ["modified src/a"]);
}

#[test]
fn a_write_keeps_mode_and_hard_links() {
    let mut project = Project::with(&[("go.sh", "one"), ("solo.sh", "one")]);
    fs::hard_link(project.files.join("go.sh"), project.files.join("go2.sh")).unwrap();
    for name in ["go.sh", "solo.sh"] {
        fs::set_permissions(project.files.join(name), Permissions::from_mode(0o750)).unwrap();
        project.write(name, "2");
        assert_eq!(fs::metadata(project.files.join(name)).unwrap().mode() & 0o777, 0o750);
    }
    assert_eq!(project.files.read("go2.sh").unwrap(), "2");
    project.tracker.revert(Undo, false).unwrap();
    assert_eq!(project.files.read("go2.sh").unwrap(), "one");
}

#[test]
fn odd_entries_neither_hang_nor_get_lost() {
    let mut project = Project::with(&[("with space\nand break", "x"), ("nested/.git/HEAD", "ref"), ("nested/a", "a")]);
    symlink("loop", project.files.join("loop")).unwrap();
    project.shell("mkfifo pipe");
    let before = project.tree();
    project.shell("rm with* loop nested/a");
    if cfg!(target_os = "linux") {
        project.write(OsStr::from_bytes(b"caf\xe9"), "x");
    }
    project.restarted("one").revert(Undo, false).unwrap();
    assert_eq!(project.tree(), before);
}

#[test]
fn a_file_too_large_to_keep_is_named() {
    let mut project = Project::with(&[("small", "x")]);
    fs::File::create(project.files.join("big")).unwrap().set_len(MAX_KEPT_BYTES + 1).unwrap();
    project.shell("rm big small");
    assert_eq!(project.tracker.revert(Undo, false).unwrap().not_kept, ["big"]);
    assert_eq!(project.files.read("small").unwrap(), "x");
}

#[test]
fn a_file_that_a_huge_one_replaced_comes_back_by_force_alone_and_the_huge_one_is_set_aside() {
    let mut project = Project::with(&[("small", "x")]);
    fs::File::create(project.files.join("big")).unwrap().set_len(MAX_KEPT_BYTES + 1).unwrap();
    project.shell("mv big small");
    assert!(matches!(project.tracker.revert(Undo, false), Err(RevertError::Conflict(_))));
    let reverted = project.tracker.revert(Undo, true).unwrap();
    assert_eq!(project.files.read("small").unwrap(), "x");
    assert_eq!(fs::metadata(&reverted.set_aside[0]).unwrap().len(), MAX_KEPT_BYTES + 1);
}

#[test]
fn the_only_copy_of_an_ignored_file_is_not_deleted() {
    let mut project = Project::with(&[(".gitignore", ".env\n"), (".env", "KEY"), ("a", "a")]);
    // Past the tick of the file system's clock.
    std::thread::sleep(std::time::Duration::from_millis(50));
    project.shell("mv .env env.old; mv a b; echo more >> b");
    assert_eq!(project.tracker.revert(Undo, false).unwrap().not_kept, ["env.old"]);
    assert_eq!(project.files.read("env.old").unwrap(), "KEY");
    assert_eq!((project.files.read("a").unwrap().as_str(), project.files.read("b")), ("a", None));
}

#[test]
fn closing_or_opening_a_folder_neither_deletes_nor_creates() {
    let mut project = Project::with(&[("d/a", "a")]);
    assert_eq!(project.shell("chmod 000 d"), [""; 0]);
    assert_eq!(project.shell("chmod 700 d"), [""; 0]);
    project.tracker.revert(Undo, false).unwrap();
    project.tracker.revert(Undo, false).unwrap();
    assert_eq!(project.files.read("d/a").unwrap(), "a");
}

#[test]
fn a_folder_where_a_deleted_file_was_is_a_conflict() {
    let mut project = Project::with(&[("a", "a")]);
    project.shell("rm a");
    project.files.write("a/mine", "mine");
    assert!(matches!(project.tracker.revert(Undo, false), Err(RevertError::Conflict(_))));
}

fn command() -> impl Strategy<Value = String> {
    let path = || prop::sample::select(vec!["a", "b", "d", "d/a", "d/e", "d/e/f"]);
    (0..7, path(), path()).prop_map(|(kind, one, other)| match kind {
        0 => format!("echo {other} > {one}"),
        1 => format!("rm -rf {one}"),
        2 => format!("mkdir -p {one}"),
        3 => format!("mv {one} {other}"),
        4 => format!("chmod 700 {one}"),
        5 => format!("ln -s {other} {one}"),
        _ => format!("cp -R {one} {other}"),
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_steps_are_undone_and_redone_exactly(steps in prop::collection::vec(prop::collection::vec(command(), 1..5), 1..5)) {
        let mut project = Project::with(&[("a", "a"), ("d/a", "da"), ("d/e/f", "def")]);
        let mut trees = vec![project.tree()];
        for step in steps {
            project.shell(&step.join("; "));
            trees.push(project.tree());
        }
        trees.dedup();
        for earlier in trees.iter().rev().skip(1) {
            project.tracker.revert(Undo, false).unwrap();
            prop_assert_eq!(&project.tree(), earlier);
        }
        for later in trees.iter().skip(1) {
            project.tracker.revert(Redo, false).unwrap();
            prop_assert_eq!(&project.tree(), later);
        }
    }
}

#[test]
fn a_command_is_undone_in_an_added_folder_too() {
    let (mut project, added) = (Project::with(&[("a", "1")]), Folder::with(&[("b", "2")]));
    project.tracker.add_folder(added.path());
    let changed = project.shell(&format!("rm a; cd {}; echo 3 > b; touch c", added.path().display()));
    assert_eq!(changed.len(), 3, "{changed:?}");
    project.restarted("one").revert(Undo, false).unwrap();
    assert_eq!([project.files.read("a"), added.read("b"), added.read("c")], [Some("1".into()), Some("2".into()), None]);
}

#[test]
fn an_added_folder_around_the_workspace_does_not_count_a_change_twice() {
    let (around, state) = (Folder::with(&[("inner/a", "1"), ("b", "2")]), Folder::empty());
    let mut tracker = Tracker::new(&around.join("inner"), state.path(), "one");
    tracker.add_folder(around.path());
    tracker.snapshot().unwrap();
    around.write("inner/a", "new");
    around.write("b", "new");
    tracker.compare().unwrap();
    assert_eq!(tracker.take_changes().files().collect::<Vec<_>>(), [&around.join("b"), Path::new("a")]);
}

#[test]
fn a_state_folder_inside_the_workspace_is_not_part_of_it() {
    let home = Folder::with(&[("a", "1")]);
    let mut tracker = Tracker::new(home.path(), &home.join("state"), "one");
    for text in ["2", "3"] {
        tracker.snapshot().unwrap();
        home.write("a", text);
        tracker.compare().unwrap();
        assert_eq!(tracker.take_changes().files().collect::<Vec<_>>(), [Path::new("a")]);
    }
}

#[test]
fn a_write_during_the_sessions_own_commands_keeps_the_step_whole() {
    let mut project = Project::with(&[("a", "0")]);
    project.tracker.begin_command().unwrap();
    project.files.write("a", "1");
    project.write("a", "2");
    project.files.write("b", "first command");
    project.tracker.begin_command().unwrap();
    project.tracker.compare().unwrap();
    project.files.write("a", "3");
    project.tracker.compare().unwrap();
    project.tracker.revert(Undo, false).unwrap();
    assert_eq!(project.read(["a", "b"]), ["0", "-"]);
}

#[test]
fn a_preview_names_what_appeared_during_a_command_and_changes_nothing() {
    let mut project = Project::with(&[("a", "0")]);
    project.shell("echo > a; echo > maybe-mine");
    project.write("written", "x");
    let preview = project.tracker.preview(Undo, false).unwrap();
    assert_eq!(preview.appeared, ["maybe-mine"]);
    assert!(
        preview.to_string().contains("deleted maybe-mine (+0 -1), which appeared while a command ran"),
        "{preview}"
    );
    assert_eq!(project.read(["written"]), ["x"]);
    assert_eq!(project.tracker.revert(Undo, false).unwrap().files, preview.files);
}

#[test]
fn what_the_model_hears_of_undos_is_bounded() {
    let mut project = Project::with(&[]);
    project.shell("seq -f file-%g 300 | xargs touch");
    for direction in [Undo, Redo].repeat(8) {
        assert_eq!(project.tracker.revert(direction, false).unwrap().files.len(), 300);
    }
    let notes = project.tracker.take_reverts().unwrap();
    assert_eq!(notes[0], "(6 earlier undos and redos are not listed.)");
    assert!(notes[1].contains("and 260 more") && notes.concat().len() < 30_000, "{}", notes[1]);
    assert_eq!(project.restarted("one").take_reverts().unwrap(), [""; 0]);
}
