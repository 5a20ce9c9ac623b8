//! What git tracks is covered, whatever the ignore rules say.

use crate::*;

const HIDDEN: [&str; 5] = ["node_modules/pad/index.js", ".venv/notes", "src/__pycache__/a", "out/kept", "app.log"];

fn repository() -> Project {
    let project = Project::with(&HIDDEN.map(|name| (name, "tracked")));
    project.files.write(".gitignore", "out/\n*.log\n");
    project.run("git init; git add --force .");
    project
}

#[test]
fn tracked_files_are_covered_in_any_folder_and_their_untracked_neighbours_are_not() {
    let mut project = repository();
    project.files.write("out/built", "");
    assert_eq!(project.shell("rm -r node_modules .venv src out; echo > app.log; echo > other.log").len(), HIDDEN.len());
    project.tracker.revert(Undo, false).unwrap();
    assert_eq!(project.read(HIDDEN), ["tracked"; 5]);
    assert_eq!(project.read(["out/built", "other.log"]), ["-", "\n"]);
}

#[test]
fn a_file_is_covered_from_the_moment_that_it_is_tracked() {
    let mut project = repository();
    project.files.write("out/deep/later", "mine");
    assert_eq!(project.shell("git add --force out/deep/later"), [""; 0]);
    assert_eq!(project.shell("git rm -f out/deep/later"), ["deleted out/deep/later"]);
    project.tracker.revert(Undo, false).unwrap();
    assert_eq!(project.read(["out/deep/later"]), ["mine"]);
}

#[test]
fn a_subfolder_a_linked_worktree_and_a_nested_repository_know_their_tracked_files() {
    let project = repository();
    project.files.commit("Start");
    project.run("git worktree add linked; git clone . nested/clone");
    for (workspace, file) in [("src", "__pycache__/a"), ("linked", "out/kept"), ("nested", "clone/app.log")] {
        let root = project.files.join(workspace);
        let mut tracker = Tracker::new(&root, project.state.path(), "one");
        tracker.snapshot().unwrap();
        fs::remove_file(root.join(file)).unwrap();
        tracker.compare().unwrap();
        assert_eq!(tracker.take_changes().files().collect::<Vec<_>>(), [Path::new(file)]);
    }
}

#[test]
fn an_ignore_file_that_links_to_a_device_does_not_stop_a_snapshot() {
    let mut project = Project::with(&[("a", "")]);
    assert_eq!(project.shell("ln -s /dev/zero .gitignore; rm a"), ["created .gitignore", "deleted a"]);
}
