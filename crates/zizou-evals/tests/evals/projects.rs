//! Mining projects as they really are. These tests need `python3`.

use std::process::Command;

use zizou_agent::ledger::Stage;
use zizou_agent::providers::Reply;
use zizou_agent::{Lineup, ScriptedModel, json};
use zizou_evals::{Dropped, Mined, Miner};

use crate::*;

const BUGGY: &str = "def total(prices):\n    return sum(prices[1:])\n";
const FIXED: &str = "def total(prices):\n    return sum(prices)\n";
const TESTS: &str = "import unittest, cart\nclass Cart(unittest.TestCase):
    def test_empty(self): self.assertEqual(cart.total([]), 0)
    def test_database(self): self.fail('no database')\n";
const NEW_TEST: &str = "    def test_first(self): self.assertEqual(cart.total([7, 1]), 8)\n";
const MESSAGE: &str = "Count the first price in the total";
const FIX: &str = "sed -i.old 's/\\[1:\\]//' cart.py; :";

/// A project with a bug and a test that always fails. `opening` begins its source file.
fn cart(opening: &str, others: &[(&str, &str)]) -> Lab {
    let source = format!("{opening}{BUGGY}");
    let lab = Lab::new(&[&[("cart.py", source.as_str()), ("test_cart.py", TESTS)], others].concat());
    lab.folder.commit("Start");
    lab
}

impl Lab {
    fn commit_fix(&self) {
        self.folder.write("cart.py", self.folder.read("cart.py").unwrap().replace(BUGGY, FIXED));
        self.folder.write("test_cart.py", format!("{TESTS}{NEW_TEST}"));
        self.folder.commit(MESSAGE);
    }

    fn miner(&self) -> Miner {
        Miner::new(self.project.clone()).folder(Some(self.folder.join("tasks")))
    }

    fn task_file(&self, mined: &Mined) -> toml::Table {
        assert_eq!(mined.kept, 1, "{mined}");
        self.folder.read(format!("tasks/{}.toml", mined.tasks[0])).unwrap().parse().unwrap()
    }

    async fn failed_checks(&self, agent: &str) -> String {
        self.run(self.runner(), Contestant::command(agent)).await.runs[0].failed_checks.join("\n")
    }
}

async fn mine(miner: Miner) -> Mined {
    fn sendable<F: Send>(future: F) -> F {
        future
    }
    sendable(miner.mine(|_| {})).await.unwrap()
}

#[tokio::test]
async fn the_mended_and_the_kept_tests_decide_and_one_that_was_always_red_does_not() {
    let lab = cart("", &[]);
    lab.commit_fix();
    let mined = mine(lab.miner()).await;
    assert!(mined.failure_at_head.as_ref().is_some_and(|failure| failure.contains("no database")), "{mined:?}");
    assert_eq!(mined.terse, 1);
    let task = lab.task_file(&mined);
    assert_eq!(task["tests"]["mended"].to_string(), r#"["test_cart.Cart.test_first"]"#);
    assert_eq!((task["check"].as_str(), task["source"]["lines"].as_integer()), (Some("python3 -m unittest"), Some(2)));

    assert_eq!(lab.failed_checks(FIX).await, "");
    let failed = lab.failed_checks("echo 'def total(prices): return 8' > cart.py; :").await;
    assert!(failed.contains("that passed before did not pass:\n  test_cart.Cart.test_empty"), "{failed}");
    let failed = lab.failed_checks("echo 'import os; os._exit(0)' > cart.py; :").await;
    assert!(failed.contains("test_first (it did not run)"), "{failed}");

    let shown = zizou_evals::show(&lab.project, &lab.suite().tasks()[0]).unwrap();
    assert!(shown.contains(MESSAGE) && shown.contains(&format!("+{NEW_TEST}")), "{shown}");
}

#[tokio::test]
async fn only_the_ignored_files_that_the_tests_need_are_lent() {
    let ignored = [(".gitignore", "_version.py\nbuild\n"), ("_version.py", ""), ("build/cart.py", FIXED)];
    let lab = cart("import _version\n", &ignored);
    lab.commit_fix();
    let task = lab.task_file(&mine(lab.miner()).await);
    assert_eq!(task["source"]["generated"].to_string(), r#"["_version.py"]"#);
    assert_eq!(lab.failed_checks(&format!("test -f _version.py && test ! -e build && {FIX}")).await, "");

    std::fs::remove_file(lab.folder.join("_version.py")).unwrap();
    let run = lab.run(lab.runner(), Contestant::command(FIX)).await.runs.remove(0);
    assert!(run.lost && run.failed_checks[0].contains("_version.py"), "{run}");
}

#[tokio::test]
async fn tests_that_cannot_work_stop_it_at_once_and_a_set_up_step_mends_that() {
    let lab = cart("import made\n", &[]);
    lab.commit_fix();
    let mined = mine(lab.miner()).await;
    assert!(mined.dropped.is_empty() && mined.problem.is_some_and(|problem| problem.contains("'made'")));
    let mined = mine(lab.miner().setup(Some("echo no compiler; false".into()))).await;
    assert!(mined.problem.is_some_and(|problem| problem.contains("no compiler\n") || problem.ends_with("no compiler")));

    assert_eq!(mine(lab.miner().setup(Some("touch made.py".into()))).await.kept, 1);
    assert_eq!(lab.failed_checks(&format!("test -f made.py && {FIX}")).await, "");
}

#[tokio::test]
async fn a_merged_pull_request_is_one_change() {
    let lab = cart("", &[]);
    lab.folder.git(&["checkout", "-qb", "fix"]);
    lab.folder.write("test_cart.py", format!("{TESTS}{NEW_TEST}"));
    lab.folder.commit("Add a failing test");
    lab.folder.write("cart.py", FIXED);
    lab.folder.commit("Mend it");
    lab.folder.git(&["checkout", "-q", "-"]);
    lab.folder.git(&["merge", "--no-ff", "fix", "-m", &format!("Merge pull request #7 from a/fix\n\n{MESSAGE}")]);

    let mined = mine(lab.miner()).await;
    let task = lab.task_file(&mined);
    assert!(task["prompt"].as_str().is_some_and(|prompt| prompt.contains(MESSAGE) && !prompt.contains("#7")));
    assert_eq!(mined.dropped.keys().collect::<Vec<_>>(), [&Dropped::NoParent]);
}

#[tokio::test]
async fn a_day_and_a_path_narrow_the_search() {
    let lab = cart("", &[]);
    lab.commit_fix();
    assert_eq!(mine(lab.miner().since(Some(jiff::civil::date(2099, 1, 1)))).await.kept, 0);
    assert_eq!(mine(lab.miner().paths(["docs".to_owned()])).await.kept, 0);
    assert_eq!(mine(lab.miner().since(Some(jiff::civil::date(2020, 1, 1))).paths(["c*.py".to_owned()])).await.kept, 1);
}

#[tokio::test]
async fn any_runner_that_writes_junit_is_graded_by_name() {
    let runner = r#"python3 -c 'import cart; assert cart.total([1]) == 1' || failure='<failure/>'
        echo "<testsuite><testcase name='first'>$failure</testcase><testcase name='other'/></testsuite>" > out.xml
        exit 1"#;
    let lab = cart("", &[("tests/run.sh", runner)]);
    lab.commit_fix();
    let task = lab.task_file(&mine(lab.miner().test_command(Some("sh tests/run.sh".into()))).await);
    assert_eq!(
        [&task["tests"]["mended"], &task["tests"]["kept"]].map(ToString::to_string),
        [r#"["first"]"#, r#"["other"]"#]
    );
}

#[tokio::test]
async fn a_model_s_prompt_is_marked_and_cannot_quote_the_fix() {
    let lab = cart("", &[]);
    lab.commit_fix();
    let issue = "A total leaves out the first price\n\nWrite return sum(prices) there.";
    let model = ScriptedModel::new().then(Stage::Plan, Reply::text(issue));
    let task = lab.task_file(&mine(lab.miner().model(Some(Lineup::new(model)))).await);
    let prompt = task["prompt"].as_str().unwrap();
    assert!(prompt.contains("leaves out the first price") && !prompt.contains("sum("), "{prompt}");
    assert!(task["tags"].to_string().contains("model-written") && task["source"].get("prompt_by").is_some());
}

#[tokio::test]
async fn the_agent_s_verification_runs_the_task_s_check_or_the_user_s() {
    let task = TASK.replace("budget", "check = 'echo own-$((1 + 1))'\nbudget");
    let lab = Lab::new(&[("tasks/greet.toml", &task)]);
    for (check, printed) in [(None, "own-2"), (Some("echo given-$((1 + 2))".to_owned()), "given-3")] {
        let model = ScriptedModel::new()
            .then(Stage::Build, Reply::call("writeFile", json!({"path": "out.txt", "content": "bye"})))
            .then(Stage::Build, Reply::text("Done."))
            .then(Stage::Verify, Reply::call("reportVerdict", json!({"passed": true, "reason": "Fine."})));
        let report = lab.run(lab.runner().check(check), Contestant::model(Lineup::new(model))).await;
        let journal = lab.folder.read(report.runs[0].journal.as_ref().unwrap()).unwrap();
        assert!(journal.contains(printed), "{journal}");
        assert_eq!(report.failed_by_all, ["greet"]);
    }
}

#[tokio::test]
async fn an_exported_task_fails_untouched_and_passes_with_its_solution() {
    let lab = cart("import made\n", &[]);
    lab.commit_fix();
    let mined = mine(lab.miner().setup(Some("touch made.py".into()))).await;
    let out = Folder::empty();
    zizou_evals::export_harbor(&lab.project, &lab.suite(), out.path()).unwrap();
    let home = out.join(&mined.tasks[0]);
    assert!(out.read(home.join("environment/Dockerfile")).unwrap().contains("touch made.py"));

    for (scripts, reward) in [(&["tests/test.sh"][..], "0\n"), (&["solution/solve.sh", "tests/test.sh"], "1\n")] {
        for script in scripts {
            let mut command = Command::new("bash");
            command.arg(home.join(script)).current_dir(home.join("environment/workspace"));
            assert!(command.env("VERIFIER_LOGS", out.path()).output().unwrap().status.success());
        }
        assert_eq!(out.read("reward.txt").unwrap(), reward);
    }
}

#[test]
fn the_exported_grader_names_tests_as_zizou_does() {
    let manifest = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let names =
        ["test_cart > test_adds", "cart.test.mjs > cart > adds", "cart > adds", "/app/cart.test.js > cart > adds"];
    let names = [names.as_slice(), &["cart > TestAdds", "cart src/lib.rs > tests::adds"]].concat();
    let failing: Vec<_> = names.iter().map(|name| name.replace("adds", "rounds").replace("Adds", "Rounds")).collect();
    let all: Vec<_> = names.iter().copied().chain(failing.iter().map(String::as_str)).collect();
    let folder = Folder::with(&[("graded.json", &json!(all).to_string())]);

    let mut command = Command::new("python3");
    command.arg(manifest.join("src/harbor/grade.py")).arg(folder.join("graded.json"));
    let output = command.env("ZIZOU_TEST_RESULTS", manifest.join("tests/evals/reports")).output().unwrap();
    let expected: String = failing.iter().map(|name| format!("did not pass: {name}\n")).collect();
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
}
