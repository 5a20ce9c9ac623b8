use zizou_agent::ledger::Stage;
use zizou_agent::providers::Reply;
use zizou_agent::{Agent, ApproveEdits, ScriptedModel, Session, json};
use zizou_evals::save_turn;

use crate::*;

const PROMPT: &str = "Raise the rate";

async fn session_after(lab: &Lab, replies: Vec<Reply>) -> Session {
    let model = replies.into_iter().fold(ScriptedModel::new(), |model, reply| model.then(Stage::Build, reply));
    let mut session = Agent::builder(lab.folder.path()).model(model).approver(ApproveEdits).build().unwrap();
    session.prompt(PROMPT).outcome().await.unwrap();
    session
}

#[tokio::test]
async fn a_saved_turn_is_a_valid_task_without_secrets_and_replaces_no_other() {
    let lab = Lab::new(&[("tax.txt", "rate = 20\n"), ("old.txt", "unused\n"), (".env", "TOKEN=hunter2\n")]);
    let edit = Reply::call("editFile", json!({"path": "tax.txt", "old_string": "20", "new_string": "21"}));
    let delete = Reply::call("deleteFile", json!({"path": "old.txt"}));
    let session = session_after(&lab, vec![edit, delete, Reply::text("Done.")]).await;

    let [first, second] = [(); 2].map(|()| save_turn(&lab.project, &session, PROMPT, &[]).unwrap());
    assert_ne!(first, second);
    let text = std::fs::read_to_string(&first).unwrap();
    assert!(text.contains("rate = 20") && !text.contains("hunter2"), "{text}");
    assert!(text.contains("\nassertions = [\n  { file_absent = \"old.txt\" },\n"), "{text}");
    let suite = Suite::in_folder(first.parent().unwrap()).unwrap();
    assert_eq!(lab.validities(&suite).await, [Validity::Valid, Validity::Valid]);
}

#[tokio::test]
async fn a_turn_that_changed_nothing_cannot_be_saved() {
    let lab = Lab::new(&[("tax.txt", "rate = 20\n")]);
    let session = session_after(&lab, vec![Reply::text("It is high enough.")]).await;
    let error = save_turn(&lab.project, &session, PROMPT, &[]).unwrap_err();
    assert!(error.to_string().contains("nothing to grade"), "{error}");
}
