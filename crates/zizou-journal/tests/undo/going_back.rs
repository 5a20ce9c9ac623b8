//! Reopened steps, rewinding by turn, rolling back to a mark, and restoring what was removed.

use std::thread;

use parking_lot::Mutex;

use crate::*;

#[test]
fn a_step_is_reopened_by_its_id_and_not_by_its_title() {
    let mut project = Project::with(&[]);
    let mut ids = Vec::new();
    for name in ["a", "b"] {
        project.tracker.begin_step("Same title");
        project.write(name, "x");
        ids.push(project.tracker.step_id());
    }
    project.tracker = project.restarted("one");
    assert_eq!(project.tracker.reopen_step(ids[0]).unwrap(), None);
    let so_far = project.tracker.reopen_step(ids[1]).unwrap().unwrap();
    assert_eq!(so_far.files().collect::<Vec<_>>(), [Path::new("b")]);
    project.write("c", "x");
    assert_eq!(project.tracker.revert(Undo, false).unwrap().title, "Same title");
    assert_eq!(project.read(["a", "b", "c"]), ["x", "-", "-"]);
    assert_eq!(project.tracker.reopen_step(ids[1]).unwrap(), None);
}

fn three_turns() -> Project {
    let mut project = Project::with(&[("a", "0")]);
    for turn in ["1", "2", "3"] {
        project.tracker.begin_turn(turn);
        project.shell(&format!("printf {turn} > a"));
        project.shell(&format!("printf x > made-{turn}"));
    }
    project
}

#[test]
fn every_step_since_a_turn_is_undone_and_can_be_redone_one_by_one() {
    let project = three_turns();
    let mut tracker = project.restarted("one");
    assert!(matches!(tracker.undo_turns(&["only talk"], false), Err(RevertError::Nothing(Undo))));
    assert_eq!(tracker.undo_turns(&["only talk", "2"], false).unwrap().files.len(), 3);
    assert_eq!(project.read(["a", "made-1", "made-2", "made-3"]), ["1", "x", "-", "-"]);
    tracker.revert(Redo, false).unwrap();
    assert_eq!(project.read(["a", "made-2"]), ["2", "-"]);
}

#[test]
fn an_edit_by_the_user_between_two_turns_stops_the_whole_rewind() {
    let mut project = three_turns();
    project.files.write("a", "mine");
    project.tracker.begin_turn("4");
    project.shell("printf ', more' >> a");
    assert!(matches!(project.tracker.undo_turns(&["2"], false), Err(RevertError::Conflict(files)) if files == ["a"]));
    assert_eq!(project.read(["a", "made-3"]), ["mine, more", "x"]);
    project.tracker.undo_turns(&["2"], true).unwrap();
    assert_eq!(project.read(["a"]), ["1"]);
}

#[test]
fn a_step_that_goes_on_in_a_later_turn_is_one_undo_but_rewinds_by_turn() {
    let mut project = Project::with(&[]);
    for turn in ["1", "2"] {
        project.tracker.begin_turn(turn);
        project.write(turn, "x");
    }
    for (direction, text) in [(Undo, "-"), (Redo, "x")] {
        project.tracker.revert(direction, false).unwrap();
        assert_eq!(project.read(["1", "2"]), [text; 2]);
    }
    project.tracker.undo_turns(&["2"], false).unwrap();
    assert_eq!(project.read(["1", "2"]), ["x", "-"]);
}

#[test]
fn attempts_that_were_rolled_back_leave_one_step_and_spare_the_users_files() {
    let mut project = Project::with(&[("a", "0"), ("uncommitted", "mine")]);
    project.write("before", "x");
    let mark = project.tracker.mark();
    for attempt in ["first", "second"] {
        project.write("a", attempt);
        project.tracker.snapshot().unwrap();
        project.run("rm uncommitted; mkdir litter; touch litter/x");
        project.tracker.compare().unwrap();
        project.files.write("notes", "mine");
        assert_eq!(project.tracker.roll_back(mark).unwrap().files.len(), 3);
        assert_eq!(project.read(["before", "a", "uncommitted", "notes"]), ["x", "0", "mine", "mine"]);
    }
    project.write("a", "right");
    assert_eq!(project.tracker.take_changes().files().collect::<Vec<_>>(), [Path::new("a"), Path::new("before")]);
    project.tracker.revert(Undo, false).unwrap();
    assert_eq!(project.read(["before", "a"]), ["-", "0"]);
    assert!(matches!(project.tracker.revert(Undo, false), Err(RevertError::Nothing(Undo))));
}

#[test]
fn a_rollback_over_the_users_edit_is_refused_and_changes_nothing() {
    for agent_goes_on in [false, true] {
        let mut project = Project::with(&[("a", "0")]);
        let mark = project.tracker.mark();
        project.write("a", "agent");
        project.write("b", "agent");
        project.files.write("a", "agent, user");
        if agent_goes_on {
            project.write("a", "agent, user, agent");
        }
        let before = project.tree();
        assert!(matches!(project.tracker.roll_back(mark), Err(RevertError::Conflict(files)) if files == ["a"]));
        assert_eq!(project.tree(), before);
    }
}

#[test]
fn a_mark_ends_with_its_step() {
    let ends: [fn(&mut Project); 3] = [
        |project| project.tracker.begin_step("Next"),
        |project| drop(project.tracker.revert(Undo, false).unwrap()),
        |project| drop(project.restarted("one").revert(Undo, false).unwrap()),
    ];
    for end in ends {
        let mut project = Project::with(&[]);
        let mark = project.tracker.mark();
        project.write("a", "x");
        end(&mut project);
        assert!(matches!(project.tracker.roll_back(mark), Err(RevertError::StaleMark)));
    }
}

#[test]
fn what_an_undo_removed_comes_back_after_redo_is_gone() {
    let mut project = Project::with(&[]);
    project.shell("mkdir notes; printf mine > notes/a; printf mine > notes/b; printf first > other");
    project.tracker.revert(Undo, false).unwrap();
    project.shell("printf second > other");
    project.tracker.revert(Undo, false).unwrap();
    project.shell("printf third > other");
    assert!(matches!(project.tracker.revert(Redo, false), Err(RevertError::Nothing(Redo))));

    let mut tracker = project.restarted("one");
    let removed = tracker.removed().unwrap();
    assert_eq!(removed[0].files, ["notes/a", "notes/b", "other"]);
    tracker.restore(&["notes".into(), "./other".into()], None).unwrap();
    assert_eq!(project.read(["notes/a", "notes/b", "other"]), ["mine", "mine", "second"]);
    tracker.revert(Undo, false).unwrap();
    assert_eq!(project.read(["notes/a", "other"]), ["-", "third"]);
    tracker.restore(&["other".into()], Some(removed[0].number)).unwrap();
    assert_eq!(project.read(["other"]), ["first"]);
    assert!(matches!(tracker.restore(&["never".into()], None), Err(RevertError::NotRemoved(_))));
}

#[test]
fn what_a_rollback_removed_comes_back() {
    let mut project = Project::with(&[]);
    let mark = project.tracker.mark();
    project.write("draft", "half right");
    project.tracker.roll_back(mark).unwrap();
    project.tracker.restore(&["draft".into()], None).unwrap();
    assert_eq!(project.read(["draft"]), ["half right"]);
}

#[test]
fn a_rollback_that_would_leave_something_behind_is_refused() {
    let mut project = Project::with(&[]);
    fs::File::create(project.files.join("huge")).unwrap().set_len(MAX_KEPT_BYTES + 1).unwrap();
    let mark = project.tracker.mark();
    project.tracker.snapshot().unwrap();
    project.run("rm huge; printf x > a");
    project.tracker.compare().unwrap();
    assert!(matches!(project.tracker.roll_back(mark), Err(RevertError::NotKept(files)) if files == ["huge"]));
    assert_eq!(project.read(["a"]), ["x"]);
}

#[test]
fn a_rollback_over_a_command_with_no_snapshot_is_refused_unless_it_was_called_off() {
    for has_run in [true, false] {
        let mut project = Project::with(&[("a", "0")]);
        let mark = project.tracker.mark();
        project.state.write("undo", "a file where the folder belongs");
        project.tracker.begin_command().unwrap_err();
        fs::remove_file(project.state.join("undo")).unwrap();
        if has_run {
            let _ = project.tracker.compare();
        } else {
            project.tracker.call_off_command();
        }
        assert_eq!(matches!(project.tracker.roll_back(mark), Err(RevertError::Uncovered)), has_run);
    }
}

#[test]
fn a_command_that_was_called_off_claims_none_of_the_users_edits() {
    let mut project = Project::with(&[("mine", "old")]);
    project.write("a", "x");
    project.tracker.begin_command().unwrap();
    project.tracker.call_off_command();
    project.files.write("mine", "new");
    project.tracker.revert(Undo, false).unwrap();
    assert_eq!(project.read(["a", "mine"]), ["-", "new"]);
}

#[test]
fn a_rewind_past_the_oldest_step_that_is_kept_takes_force() {
    let mut project = Project::with(&[]);
    let turns: Vec<_> = (0..202).map(|turn| turn.to_string()).collect();
    for turn in &turns {
        project.tracker.begin_turn(turn);
        project.tracker.begin_step(turn);
        project.write(turn, "x");
    }
    assert!(matches!(project.tracker.undo_turns(&turns[1..], false), Err(RevertError::TooOld)));
    assert_eq!(project.tracker.undo_turns(&turns[201..], false).unwrap().files.len(), 1);
    assert_eq!(project.tracker.undo_turns(&turns, true).unwrap().files.len(), 199);
}

#[test]
fn workers_that_write_and_run_commands_at_once_make_one_step() {
    let project = Project::with(&[("mine", "kept")]);
    let before = project.tree();
    let tracker = Mutex::new(project.restarted("one"));
    tracker.lock().begin_step("Together");
    let work = |worker: usize| {
        for round in 0..5 {
            tracker.lock().write(&project.files.join(format!("written/{worker}-{round}")), b"x").unwrap();
            tracker.lock().begin_command().unwrap();
            project.run(&format!("printf x >> made-{worker}"));
            tracker.lock().compare().unwrap();
        }
    };
    thread::scope(|scope| {
        for worker in 0..4 {
            scope.spawn(move || work(worker));
        }
    });
    assert_eq!(tracker.lock().revert(Undo, false).unwrap().files.len(), 24);
    assert_eq!(project.tree(), before);
}
