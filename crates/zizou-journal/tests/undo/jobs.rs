//! What a command leaves running in the background.

use zizou_journal::Jobs;

use crate::*;

/// A project in which a command has just returned, and left a job behind.
fn with_a_job(files: &[(&str, &str)]) -> Project {
    let mut project = Project::with(files);
    project.tracker.begin_step("Start a job");
    project.tracker.begin_command().unwrap();
    project.tracker.watch_jobs();
    project.tracker.compare().unwrap();
    project
}

#[test]
fn what_a_job_changes_until_it_ends_is_undone_and_no_later_edit() {
    let mut project = with_a_job(&[("a", "old"), ("b", "old"), ("mine", "old")]);
    project.run("rm a");
    project.tracker.compare_jobs(Jobs::Awaited).unwrap();
    project.run("printf new > b; touch made");
    project.tracker.compare_jobs(Jobs::Ended).unwrap();
    project.run("printf new > mine");
    project.tracker.revert(Undo, false).unwrap();
    assert_eq!(project.read(["a", "b", "made", "mine"]), ["old", "old", "-", "new"]);
}

#[test]
fn a_change_beside_a_job_that_nobody_waits_for_takes_force() {
    let end_the_step: fn(&mut Project) = |project| project.tracker.compare_jobs(Jobs::LeftRunning).unwrap();
    let write: fn(&mut Project) = |project| project.write("other", "x");
    let begin_a_command: fn(&mut Project) = |project| project.tracker.begin_command().unwrap();
    for next in [end_the_step, write, begin_a_command] {
        let mut project = with_a_job(&[("a", "old")]);
        project.run("printf new > a");
        next(&mut project);
        assert!(matches!(project.tracker.revert(Undo, false), Err(RevertError::Doubtful(names)) if names == ["a"]));
        project.tracker.revert(Undo, true).unwrap();
        assert_eq!(project.read(["a", "other"]), ["old", "-"]);
    }
}

#[test]
fn writes_and_commands_beside_a_job_are_undone_as_usual() {
    let mut project = with_a_job(&[("a", "old"), ("b", "old")]);
    project.write("a", "new");
    project.tracker.begin_command().unwrap();
    project.tracker.call_off_command();
    project.tracker.begin_command().unwrap();
    project.run("printf new > b");
    project.tracker.compare().unwrap();
    project.tracker.compare_jobs(Jobs::LeftRunning).unwrap();
    project.tracker.revert(Undo, false).unwrap();
    assert_eq!(project.read(["a", "b"]), ["old", "old"]);
}
