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
    assert_eq!((mined.kept, mined.terse, mined.dropped[&Dropped::PassedBefore]), (1, 1, 1));
    assert_eq!(lab.folder.git(&["status", "--short"]).trim(), "?? tasks/");

    for (agent, passes) in [
        ("! grep -rq hello . && ! git log --all -p | grep -q hello && sed -i.old s/hi/hello/ greet.sh", 1),
        ("echo true > tests/test_greet.sh", 0),
    ] {
        assert_eq!(lab.run(lab.runner(), Contestant::command(agent)).await.models[0].passed, passes, "{agent}");
    }
}
