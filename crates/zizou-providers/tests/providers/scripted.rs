//! The scripted model, as a guard for other tests.

use zizou_ledger::Stage;
use zizou_providers::{ErrorKind, Reply, ScriptedModel};

use crate::attempt;

#[tokio::test]
async fn a_lenient_script_may_run_out_or_be_left_over() {
    let model = ScriptedModel::new().then(Stage::Verify, Reply::text("Unused."));
    assert_eq!(attempt(&model).await.unwrap_err().kind, ErrorKind::Rejected);
}

#[tokio::test]
#[should_panic(expected = "no more replies for the build stage")]
async fn a_strict_script_that_runs_out_fails_the_test() {
    let _ = attempt(&ScriptedModel::strict()).await;
}

#[tokio::test]
#[should_panic(expected = "ran out of replies for the build stage")]
async fn a_strict_script_that_runs_out_in_a_task_still_fails_the_test() {
    let model = ScriptedModel::strict();
    let clone = model.clone();
    let _ = tokio::spawn(async move { attempt(&clone).await }).await;
}

#[test]
#[should_panic(expected = "replies left over")]
fn a_strict_script_that_is_left_over_fails_the_test() {
    ScriptedModel::strict().push(Stage::Verify, Ok(Reply::text("Unused.")));
}
