//! Kills a real process at every crash point of the write, command and undo paths, and checks what is left.
//!
//! A seed gives a scenario: a few actions on a small tree. It is run once to its end, to learn the tree before and
//! after each action. Then, for each point in turn, a child process runs it until it is killed there.

use std::collections::BTreeMap;
use std::env;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use zizou_testkit::Folder;

use crate::crash;
use crate::history::Direction::{self, Redo, Undo};
use crate::revert::RevertError;
use crate::tracker::Tracker;

/// `ZIZOU_CRASH_SEEDS=20` tries more scenarios.
const SEEDS: u64 = 1;
/// Makes the test binary a victim: a seed, a point and a folder.
const VICTIM: &str = "ZIZOU_CRASH_VICTIM";
const FILES: [&str; 5] = ["plain", "linked", "dir/script", "new/deep/file", "fresh"];
const MINE: &[u8] = b"the user's own edit";

/// Each path's mode, and its contents or its link's target.
type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

#[derive(Clone, Copy, Debug)]
enum Action {
    Write(&'static str),
    Remove(&'static str),
    /// One command, which changes every kind of entry.
    Command,
    /// Two writes that are rolled back.
    FailedAttempt,
    Revert(Direction),
    /// The user edits what a step wrote, and undoes the step by force.
    ForcedUndo,
}

/// Every scenario has each kind of action, and the seed picks the files and the order.
fn scenario(seed: u64) -> Vec<Action> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut file = || FILES[random.usize(..FILES.len())];
    let mut actions = vec![
        Action::Write("linked"),
        Action::Write(file()),
        Action::Remove(file()),
        Action::Command,
        Action::FailedAttempt,
    ];
    random.shuffle(&mut actions);
    actions.extend([Undo; 3].map(Action::Revert));
    actions.extend([Redo; 2].map(Action::Revert));
    actions.extend([Action::Write("plain"), Action::ForcedUndo]);
    actions
}

struct Scene {
    root: PathBuf,
    state: PathBuf,
    /// Holds the number of the action that is under way.
    progress: PathBuf,
}

impl Scene {
    fn at(folder: &Path) -> Self {
        Self { root: folder.join("project"), state: folder.join("state"), progress: folder.join("progress") }
    }

    fn create() -> (Folder, Self) {
        let files =
            ["project/plain", "project/linked", "project/dir/script", "project/swapped/inner", "project/turned"];
        let folder = Folder::with(&files.map(|name| (name, name)));
        let scene = Self::at(folder.path());
        // A second link, outside the project, makes writes go in place.
        fs::hard_link(scene.root.join("linked"), folder.join("other-name")).unwrap();
        fs::set_permissions(scene.root.join("dir/script"), Permissions::from_mode(0o755)).unwrap();
        (folder, scene)
    }

    fn tracker(&self) -> Tracker {
        Tracker::new(&self.root, &self.state, "session")
    }

    fn perform(&self, tracker: &mut Tracker, number: usize, action: Action) {
        let at = |name| self.root.join(name);
        let text = format!("written by action {number}\n").repeat(number % 3 * 2 + 1);
        tracker.begin_step(&format!("{action:?}"));
        match action {
            Action::Write(name) => tracker.write(&at(name), text.as_bytes()).unwrap(),
            Action::Remove(name) if at(name).exists() => tracker.remove(&at(name)).unwrap(),
            Action::Remove(_) => {}
            Action::Command => {
                tracker.snapshot().unwrap();
                fs::write(at("dir/script"), &text).unwrap();
                fs::set_permissions(at("dir/script"), Permissions::from_mode(0o700)).unwrap();
                crash::point();
                fs::remove_dir_all(at("swapped")).unwrap();
                fs::write(at("swapped"), &text).unwrap();
                fs::remove_file(at("turned")).unwrap();
                symlink("plain", at("turned")).unwrap();
                tracker.compare().unwrap();
                // A second command adds to the baseline, where the first wrote it whole.
                tracker.snapshot().unwrap();
                fs::write(at("made"), &text).unwrap();
                tracker.compare().unwrap();
            }
            Action::FailedAttempt => {
                let mark = tracker.mark();
                tracker.write(&at("plain"), text.as_bytes()).unwrap();
                tracker.write(&at("draft/file"), text.as_bytes()).unwrap();
                tracker.roll_back(mark).unwrap();
            }
            Action::Revert(direction) => match tracker.revert(direction, false) {
                Ok(_) | Err(RevertError::Nothing(_)) => {}
                Err(error) => panic!("{error}"),
            },
            Action::ForcedUndo => {
                fs::write(at("plain"), MINE).unwrap();
                tracker.revert(Undo, true).unwrap();
            }
        }
    }

    fn tree(&self) -> Tree {
        let mut tree = Tree::new();
        let mut folders = vec![self.root.clone()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap().flatten() {
                let path = entry.path();
                let found = entry.metadata().unwrap();
                let link = fs::read_link(&path).map(|target| target.into_os_string().into_vec());
                let bytes = if found.is_file() { fs::read(&path) } else { link };
                tree.insert(path.strip_prefix(&self.root).unwrap().into(), (found.mode(), bytes.unwrap_or_default()));
                folders.extend(found.is_dir().then_some(path));
            }
        }
        tree
    }
}

/// Does nothing, unless the test below has started it.
#[test]
fn victim() {
    let Ok(orders) = env::var(VICTIM) else { return };
    let [seed, point, folder] = orders.splitn(3, ' ').collect::<Vec<_>>().try_into().unwrap();
    let scene = Scene::at(Path::new(folder));
    crash::die_at(point.parse().unwrap());
    for_each_action(&scene, seed.parse().unwrap(), |number| fs::write(&scene.progress, number.to_string()).unwrap());
}

fn for_each_action(scene: &Scene, seed: u64, mut before_each: impl FnMut(usize)) {
    let mut tracker = scene.tracker();
    for (number, action) in scenario(seed).into_iter().enumerate() {
        before_each(number);
        scene.perform(&mut tracker, number, action);
    }
}

/// Whether the victim was killed before it reached its end.
fn kill_at(seed: u64, point: u32, folder: &Path) -> bool {
    let mut victim = Command::new(env::current_exe().unwrap());
    victim.args(["--exact", "crash_test::victim"]).env(VICTIM, format!("{seed} {point} {}", folder.display()));
    let ended = victim.output().unwrap();
    assert!(ended.status.success() || ended.status.signal() == Some(9), "{}", String::from_utf8_lossy(&ended.stdout));
    !ended.status.success()
}

/// `trees` has the tree before each action, and after the last.
fn check_after_kill(scene: &Scene, seed: u64, trees: &[Tree], context: &str) {
    let number = fs::read_to_string(&scene.progress).map_or(0, |number| number.parse().unwrap());
    let action = scenario(seed)[number];
    let context = format!("{context}, in {action:?}");
    let (before, after) = (&trees[number], &trees[number + 1]);

    // Any session's start cleans up.
    Tracker::new(&scene.root, &scene.state, "another").mend();
    let found = scene.tree();
    for (path, (_, bytes)) in &found {
        let is_known = [before, after].iter().any(|tree| tree.get(path).is_some_and(|(_, known)| known == bytes));
        let is_draft = matches!(action, Action::FailedAttempt) && (path.starts_with("draft") || path == "plain");
        let is_whole_draft = is_draft && (bytes.is_empty() && path == "draft" || bytes.ends_with(b"\n"));
        assert!(is_known || is_whole_draft || bytes == MINE, "{} is torn or litter: {context}", path.display());
    }

    let mut tracker = scene.tracker();
    let is_unfinished = tracker.session_changes().is_ok() && !tracker.history().moving.is_empty();
    match action {
        Action::Revert(direction) if is_unfinished => drop(tracker.revert(direction, false).expect(&context)),
        Action::ForcedUndo
            if found.get(Path::new("plain")).is_some_and(|(_, bytes)| bytes == MINE) || is_unfinished =>
        {
            tracker.revert(Undo, !is_unfinished).expect(&context);
        }
        _ => {}
    }
    if is_unfinished {
        assert_eq!(&scene.tree(), after, "a second try did not finish the job: {context}");
    }
    if let Action::ForcedUndo = action {
        tracker.restore(&["plain".into()], None).expect(&context);
        assert_eq!(fs::read(scene.root.join("plain")).unwrap(), MINE, "{context}");
    }

    let recovered = scene.tree();
    let undone = (0..).take_while(|_| moves(&mut tracker, Undo, &context)).count();
    assert_eq!(scene.tree(), trees[0], "undo did not lead back to the start: {context}");
    assert!((0..undone).all(|_| moves(&mut tracker, Redo, &context)));
    assert_eq!(scene.tree(), recovered, "redo did not lead forward again: {context}");
}

fn moves(tracker: &mut Tracker, direction: Direction, context: &str) -> bool {
    match tracker.revert(direction, false) {
        Ok(reverted) => {
            assert!(reverted.not_kept.is_empty(), "{reverted}: {context}");
            true
        }
        Err(RevertError::Nothing(_)) => false,
        Err(error) => panic!("{error}: {context}"),
    }
}

#[test]
fn a_kill_at_any_point_leaves_every_file_and_the_record_whole() {
    let seeds = env::var("ZIZOU_CRASH_SEEDS").map_or(SEEDS, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let (_folder, scene) = Scene::create();
        let mut trees = Vec::new();
        for_each_action(&scene, seed, |_| trees.push(scene.tree()));
        trees.push(scene.tree());

        for point in 0.. {
            let (folder, scene) = Scene::create();
            if !kill_at(seed, point, folder.path()) {
                assert!(point > 100, "only {point} points were reached");
                break;
            }
            check_after_kill(&scene, seed, &trees, &format!("seed {seed}, point {point}"));
        }
    }
}
