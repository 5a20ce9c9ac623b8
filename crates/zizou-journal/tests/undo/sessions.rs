//! Two sessions in one workspace, and sessions that end in the middle of a command.

use std::thread::sleep;
use std::time::Duration;

use crate::*;

#[test]
fn a_command_does_not_claim_what_another_session_wrote_or_undid() {
    let mut project = Project::with(&[("both", "0"), ("undone", "0")]);
    let mut other = project.restarted("two");
    other.write(&project.files.join("undone"), b"theirs").unwrap();

    project.tracker.snapshot().unwrap();
    project.files.write("mine", "mine");
    other.revert(Undo, false).unwrap();
    other.write(&project.files.join("new/theirs"), b"theirs").unwrap();
    other.write(&project.files.join("both"), b"theirs").unwrap();
    project.files.write("both", "theirs, then mine");
    project.tracker.compare().unwrap();

    project.tracker.revert(Undo, false).unwrap();
    assert_eq!(project.read(["mine", "new/theirs", "both", "undone"]), ["-", "theirs", "theirs", "0"]);
}

#[test]
fn what_another_session_wrote_over_a_commands_change_is_a_conflict() {
    let mut project = Project::with(&[("both", "0")]);
    project.tracker.snapshot().unwrap();
    project.files.write("both", "mine");
    project.restarted("two").write(&project.files.join("both"), b"theirs").unwrap();
    project.tracker.compare().unwrap();
    assert!(matches!(project.tracker.revert(Undo, false), Err(RevertError::Conflict(files)) if files == ["both"]));
}

#[test]
fn a_session_in_a_subfolder_is_another_session_too() {
    let mut project = Project::with(&[("web/a", "0")]);
    let mut other = Tracker::new(&project.files.join("web"), project.state.path(), "two");
    project.tracker.snapshot().unwrap();
    other.write(&project.files.join("web/a"), b"theirs").unwrap();
    project.tracker.compare().unwrap();
    assert!(project.tracker.take_changes().is_empty());
}

#[test]
fn of_two_commands_at_once_the_later_takes_the_changes_and_its_undo_asks_for_force() {
    for earlier_ends_first in [true, false] {
        let mut project = Project::with(&[]);
        let mut other = project.restarted("two");
        project.tracker.snapshot().unwrap();
        project.files.write("mine", "mine");
        other.snapshot().unwrap();
        project.files.write("theirs", "theirs");
        let mut order = [&mut project.tracker, &mut other];
        order.rotate_left(usize::from(!earlier_ends_first));
        order.into_iter().for_each(|tracker| tracker.compare().unwrap());

        project.tracker.revert(Undo, false).unwrap();
        assert_eq!(project.read(["mine", "theirs"]), ["-", "theirs"]);
        assert!(matches!(other.revert(Undo, false), Err(RevertError::Doubtful(files)) if files == ["theirs"]));
        other.revert(Undo, true).unwrap();
        assert_eq!(project.read(["theirs"]), ["-"]);
    }
}

#[test]
fn sessions_that_write_at_once_each_undo_their_own() {
    let project = Project::with(&[]);
    std::thread::scope(|threads| {
        for session in ["a", "b", "c"] {
            let project = &project;
            threads.spawn(move || {
                let mut tracker = project.restarted(session);
                for number in 0..10 {
                    tracker.snapshot().unwrap();
                    tracker.write(&project.files.join(format!("{session}{number}")), b"x").unwrap();
                    tracker.compare().unwrap();
                }
            });
        }
    });
    for session in ["a", "b", "c"] {
        let undone = project.restarted(session).revert(Undo, false).unwrap().files;
        assert!(undone.len() == 10 && undone.iter().all(|file| file.path.starts_with(session)), "{undone:?}");
    }
}

#[test]
fn a_command_that_its_session_did_not_outlive_is_undone_and_the_users_later_work_is_spared() {
    let project = Project::with(&[("keep", "precious"), ("changed", "0"), ("edited", "0")]);
    let mut killed = project.restarted("one");
    killed.begin_step("Clean up");
    killed.snapshot().unwrap();
    project.run("rm keep; printf 1 > changed; touch made");
    drop(killed);
    // Past the time in which the session might still have been alive.
    sleep(Duration::from_millis(500));
    project.run("printf mine > later; printf mine > edited");

    let mut tracker = project.restarted("one");
    assert!(matches!(tracker.revert(Undo, false), Err(RevertError::Doubtful(files)) if files == ["edited"]));
    assert_eq!(tracker.revert(Undo, true).unwrap().title, "Clean up");
    assert_eq!(project.read(["keep", "changed", "made", "later"]), ["precious", "0", "-", "mine"]);
}
