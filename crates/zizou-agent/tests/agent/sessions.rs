use zizou_agent::ledger::{Ledger, Price, Tariff, Tokens};
use zizou_agent::providers::Message;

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
    let model = building([costly]).with_info(|info| info.tariff = Some(Tariff::flat(Price::new(1.into(), 1.into()))));
    let outcome = one_turn(unattended(&folder, &model).ledger(cap()), "Go").await;
    assert_eq!((outcome.status, outcome.usage.calls), (Status::Limit, 1));
    assert!(unattended(&folder, &model.with_info(|info| info.tariff = None)).ledger(cap()).build().is_err());
}

#[tokio::test]
async fn what_a_cancelled_command_changed_is_reported_and_can_be_undone() {
    let (folder, model) = (Folder::empty(), building([run("touch made; echo begun; sleep 600")]));
    let mut session = unattended(&folder, &model).build().unwrap();
    let remote = session.remote();
    let cancel_once_begun = |event| {
        if matches!(event, Event::ToolProgress { .. }) {
            remote.cancel();
        }
    };
    let outcome = session.prompt("Go").follow(std::future::pending(), cancel_once_begun).await.unwrap();
    assert_eq!((outcome.status, outcome.files.len(), outcome.steps.len()), (Status::Cancelled, 1, 1));
    session.revert(zizou_agent::journal::Direction::Undo, false).unwrap();
    assert_eq!(folder.read("made"), None);
}

#[test]
fn a_cancellation_during_the_snapshot_runs_nothing_and_waits_for_nothing() {
    // With its one blocking thread taken, the runtime cannot finish the snapshot.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(1).build().unwrap();
    let (release, held) = std::sync::mpsc::channel::<()>();
    runtime.spawn_blocking(move || held.recv());
    let (folder, model) = (Folder::empty(), passing([run("touch early"), run("touch late"), done()]));
    let mut session = unattended(&folder, &model).budget(zizou_agent::Budget::Light).build().unwrap();
    runtime.block_on(async {
        let remote = session.remote();
        let mut finished = 0;
        let cancel_once_started = |event| match event {
            Event::ToolStarted { .. } => remote.cancel(),
            Event::ToolFinished { .. } => finished += 1,
            _ => {}
        };
        let outcome = session.prompt("Go").follow(std::future::pending(), cancel_once_started).await.unwrap();
        assert_eq!((outcome.status, finished), (Status::Cancelled, 1));

        drop(release);
        let files = turn(&mut session, "Again").await.0.files;
        assert_eq!(files.iter().map(|file| file.path.as_str()).collect::<Vec<_>>(), ["late"]);
    });
}

#[tokio::test]
async fn a_stop_that_came_before_the_turn_still_cancels_it() {
    let (folder, model) = (Folder::empty(), building([]));
    let mut session = unattended(&folder, &model).build().unwrap();
    assert_eq!(session.prompt("Go").follow(async {}, |_| {}).await.unwrap().status, Status::Cancelled);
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
