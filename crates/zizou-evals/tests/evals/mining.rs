use zizou_evals::{Dropped, Miner};

use crate::*;

const FIRST_TEST: &str = ". ./greet.sh; [ \"$(greet)\" = hi ]\n";

/// A history whose second commit can be a task, and whose third cannot.
fn history() -> Lab {
    let lab = Lab::new(&[("greet.sh", "greet() { echo hi; }\n"), ("tests/test_greet.sh", FIRST_TEST)]);
    lab.folder.commit("Start the project");
    lab.folder.write("greet.sh", "greet() { echo hello; }\n");
    lab.folder.write("tests/test_greet.sh", FIRST_TEST.replace("hi", "hello"));
    lab.folder.commit("Make the greeting say hello");
    lab.folder.write("greet.sh", "# Greets.\ngreet() { echo hello; }\n");
    lab.folder.write("tests/test_greet.sh", format!("# Tests.\n{}", FIRST_TEST.replace("hi", "hello")));
    lab.folder.commit("Explain the greeting in comments");
    lab
}

#[tokio::test]
async fn a_mined_task_hides_its_tests_and_cannot_be_passed_by_doctoring_them() {
    let lab = history();
    let miner = Miner::new(lab.project.clone()).test_command(Some("sh tests/test_greet.sh".into()));
    let mined = miner.folder(Some(lab.folder.join("tasks"))).mine(|_| {}).await.unwrap();
    assert_eq!((mined.kept, mined.dropped[&Dropped::PassedBefore]), (1, 1));
    assert_eq!(lab.folder.git(&["status", "--short"]).trim(), "?? tasks/");

    for (agent, passes) in [
        ("! grep -rq hello . && ! git log --all -p | grep -q hello && sed -i.old s/hi/hello/ greet.sh", 1),
        ("echo true > tests/test_greet.sh", 0),
    ] {
        assert_eq!(lab.run(lab.runner(), Contestant::command(agent)).await.models[0].passed, passes, "{agent}");
    }
}

#[tokio::test]
async fn a_task_that_was_deleted_is_not_mined_again() {
    let lab = history();
    let miner = Miner::new(lab.project.clone()).test_command(Some("sh tests/test_greet.sh".into()));
    let miner = miner.folder(Some(lab.folder.join("tasks")));
    miner.mine(|_| {}).await.unwrap();
    let id = lab.suite().tasks()[0].id().to_owned();
    std::fs::remove_file(lab.folder.join(format!("tasks/{id}.toml"))).unwrap();

    let again = miner.mine(|_| {}).await.unwrap();
    assert_eq!((again.kept, again.dropped[&Dropped::Deleted]), (0, 1));
}

#[tokio::test]
async fn a_prompt_names_the_new_file_that_the_hidden_tests_load() {
    let lab = history();
    lab.folder.write("farewell.sh", "leave() { echo bye; }\n");
    lab.folder.write("tests/test_greet.sh", ". ./farewell.sh; [ \"$(leave)\" = bye ]\n");
    lab.folder.commit("Add a way to take leave");
    let miner = Miner::new(lab.project.clone()).test_command(Some("sh tests/test_greet.sh".into())).limit(1);
    miner.folder(Some(lab.folder.join("tasks"))).mine(|_| {}).await.unwrap();

    let file = lab.folder.read(format!("tasks/{}.toml", lab.suite().tasks()[0].id())).unwrap();
    let task: toml::Table = file.parse().unwrap();
    let prompt = task["prompt"].as_str().unwrap();
    assert!(prompt.contains("the new file farewell.sh") && !prompt.contains("echo"), "{prompt}");
}

#[tokio::test]
async fn what_the_first_release_mined_is_kept_and_still_grades() {
    let lab = history();
    let [base, fix] = ["HEAD~2", "HEAD~1"].map(|commit| lab.folder.git(&["rev-parse", commit]));
    let id = format!("{fix:.7}-make-the-greeting-say-hello");
    let task = format!(
        "format = 1\nid = '{id}'\nprompt = 'Edited.'\nassertions = [{{ command_succeeds = 'sh tests/test_greet.sh' }}]\n\
         [source]\nbase = '{base}'\nfix = '{fix}'\n"
    );
    lab.folder.write(format!("tasks/{id}.toml"), &task);
    let verdict = format!(r#"{{"format":1,"commit":"{fix}","command":"sh old.sh","seconds":300,"dropped":null}}"#);
    lab.folder.write("tasks/.mined.jsonl", verdict);

    let miner = Miner::new(lab.project.clone()).test_command(Some("sh tests/test_greet.sh".into()));
    let mined = miner.folder(Some(lab.folder.join("tasks"))).mine(|_| {}).await.unwrap();
    assert_eq!((mined.kept, lab.folder.read(format!("tasks/{id}.toml"))), (1, Some(task)));
    assert_eq!(lab.validities(&lab.suite()).await, [Validity::Valid]);
}
