//! What a command's output and details say of tests, time, jobs and interruption.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Notify;
use zizou_testkit::Folder;
use zizou_tools::{Context, Details, Ending, Output, Surroundings, Trust, Workspace, built_in_tools};

/// Its script `test.sh` prints `$WORD`, and ends with the status that it is given.
fn project() -> (Folder, Context) {
    let folder = Folder::with(&[("project/test.sh", "echo \"ran$WORD\"; exit $1\n")]);
    let mut surroundings = Surroundings::default();
    surroundings.variables.extend(std::env::var_os("PATH").map(|path| ("PATH".into(), path)));
    let workspace = Workspace::open(&folder.join("project"), &folder.join("state"), "s", surroundings).unwrap();
    (folder, Context::new(Arc::new(workspace), Trust::Unattended))
}

async fn call(name: &str, arguments: Value, context: &Context) -> Output {
    built_in_tools().into_iter().find(|tool| tool.name() == name).unwrap().call(arguments, context).await
}

#[tokio::test]
async fn the_tests_own_status_is_known_and_the_line_s_is_unchanged() {
    let (_folder, context) = project();
    for (line, of_line, of_tests) in [
        ("sh test.sh 3", 3, Some(3)),
        ("sh test.sh 3 2>&1 | tail -n 5", 0, Some(3)),
        ("sh test.sh 3 || true", 0, Some(3)),
        ("set -e; sh test.sh 3; echo never", 3, Some(3)),
        ("sh test.sh 3; sh test.sh 0", 0, Some(3)),
        ("for n in 0 4; do time sh test.sh $n; done | cat", 0, Some(4)),
        ("sh test.sh 0 | grep absent", 1, Some(0)),
        ("false && sh test.sh 0", 1, None),
        ("./absent/pytest | cat", 0, None),
        ("false | cat", 0, None),
    ] {
        let output = call("runBash", json!({"command": line}), &context).await;
        let Details::Command { ending, tests, .. } = output.details else { panic!("{output:?}") };
        assert_eq!((ending, tests), (Ending::Exited(of_line), of_tests.map(Ending::Exited)), "{line}");
    }
}

#[tokio::test]
async fn the_model_is_told_of_a_failure_that_a_pipe_hides() {
    let (_folder, context) = project();
    let output = call("runBash", json!({"command": "WORD=-with-this sh test.sh 1 | cat"}), &context).await;
    assert_eq!(output.text, "ran-with-this\n[the tests in it ended with exit code 1]");
}

#[tokio::test]
async fn a_command_s_time_is_in_its_details() {
    let (_folder, context) = project();
    let output = call("runBash", json!({"command": "sleep 0.2"}), &context).await;
    assert!(matches!(output.details, Details::Command { took, .. } if took >= Duration::from_millis(100)));
}

#[tokio::test]
async fn a_job_is_waited_for_until_it_ends_or_the_time_is_up() {
    let (folder, context) = project();
    let command = "until [ -e go ]; do sleep 0.02; done; sleep 0.3; echo late; exit 2";
    call("runBash", json!({"command": command, "background": true}), &context).await;
    assert_eq!(call("job", json!({"id": 1, "wait_seconds": 1}), &context).await.text, "[job 1 is running]");
    folder.write("project/go", "");
    let ended = call("job", json!({"id": 1, "wait_seconds": 600}), &context).await;
    assert_eq!(ended.text, "late\n[job 1 ended with exit code 2]");
}

#[tokio::test]
async fn an_interrupted_command_leaves_its_output_so_far() {
    let (_folder, context) = project();
    let printed = Arc::new(Notify::new());
    let notifier = Arc::clone(&printed);
    let context = context.with_progress(move |_| notifier.notify_one());
    tokio::select! {
        output = call("runBash", json!({"command": "echo so far; sleep 600"}), &context) => panic!("{output:?}"),
        () = printed.notified() => {}
    }
    assert_eq!(context.take_unfinished_output(), "so far");
}
