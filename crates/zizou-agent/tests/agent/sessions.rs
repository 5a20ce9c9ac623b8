use zizou_agent::ledger::{Ledger, Price, Tariff, Tokens};
use zizou_agent::providers::{ErrorKind, Message, ModelError};

use crate::*;

#[tokio::test]
async fn a_cancelled_turn_leaves_every_call_answered() {
    let folder = Folder::empty();
    let model = building([run("sleep 600").and_call("writeFile", json!({"path": "late", "content": "x"})), done()]);
    let mut session = unattended(&folder, &model).build().unwrap();
    let (remote, mut first) = (session.remote(), session.prompt("Go"));
    while let Some(event) = first.next().await {
        if matches!(event, Event::ToolStarted { .. }) {
            remote.cancel();
        }
    }
    assert_eq!(first.outcome().await.unwrap().status, Status::Cancelled);
    turn(&mut session, "Again").await;
    let results = model.requests()[1]
        .messages
        .iter()
        .filter(|message| !matches!(message, Message::User(_) | Message::Assistant(_)))
        .count();
    assert!(results > 0 && model.requests()[1].text().matches("CANCELLED").count() == 2);
    assert_eq!(folder.read("late"), None);
}

#[tokio::test]
async fn a_cap_stops_the_next_call_and_needs_a_price() {
    let (folder, cap) = (Folder::empty(), || Ledger::new().with_cap(Some("0.5".parse().unwrap())));
    let costly = run("ls").using(Tokens::new(1_000_000, 0));
    let model =
        building([costly, done()]).with_info(|info| info.tariff = Some(Tariff::flat(Price::new(1.into(), 1.into()))));
    let outcome = one_turn(unattended(&folder, &model).ledger(cap()), "Go").await;
    assert_eq!((outcome.status, outcome.usage.calls), (Status::Limit, 1));
    assert!(unattended(&folder, &model.with_info(|info| info.tariff = None)).ledger(cap()).build().is_err());
}

#[tokio::test]
async fn a_refused_size_is_compacted_and_the_request_survives() {
    let folder = Folder::with(&[("long.txt", &"a line of text\n".repeat(1_000))]);
    let model = building([Reply::call("readFile", json!({"path": "long.txt"}))]);
    model.push(Stage::Build, Err(ModelError::new(ErrorKind::ContextOverflow, "too long")));
    model.push(Stage::Build, Ok(done()));
    let (outcome, events) = turn(&mut unattended(&folder, &model).build().unwrap(), "Read the long file").await;
    assert_eq!(outcome.status, Status::Done);
    assert!(events.iter().any(|event| matches!(event, Event::Compacted { before, after, .. } if after < before)));
    assert!(model.requests().last().unwrap().text().contains("Read the long file"));
}

#[tokio::test]
async fn a_session_with_a_torn_last_line_resumes_and_goes_on_saving() {
    let (folder, state) = (Folder::empty(), Folder::empty());
    let open = |model: &ScriptedModel| unattended(&folder, model).state_folder(state.path());
    let id = one_turn(open(&building([Reply::text("First answer.")])), "One").await.session;
    let file = format!("sessions/{}/{id}.jsonl", zizou_agent::journal::project_key(folder.path()));
    state.write(&file, state.read(&file).unwrap() + r#"{"message":{"assi"#);

    one_turn(open(&building([Reply::text("Second answer.")])).resume(&id), "Two").await;
    let model = building([done()]);
    one_turn(open(&model).resume(&id), "Three").await;
    assert!(["First answer.", "Second answer."].iter().all(|text| model.requests()[0].text().contains(text)));
}
