//! Undo as a session uses it, and what a session stores.

use std::fs;
use std::path::{Path, PathBuf};

use zizou_agent::journal::Direction::Undo;
use zizou_agent::providers::Key;
use zizou_agent::tools::Caution;
use zizou_agent::{Approval, Approver, JournalLevel, Permission, async_trait};

use crate::*;

/// Edits a file of its own while it is asked, and then agrees.
struct BusyUser(PathBuf);

#[async_trait]
impl Approver for BusyUser {
    async fn approve(&self, permission: &Permission) -> Approval {
        assert_eq!((permission.offer.caution, permission.subject.as_str()), (Some(Caution::NoUndo), "rm keep"));
        fs::write(&self.0, "mine").unwrap();
        Approval::Once
    }
}

#[tokio::test]
async fn a_command_that_undo_cannot_cover_asks_first_even_when_unattended() {
    let state = Folder::with(&[("undo", "a file where the folder belongs")]);
    let folder = Folder::with(&[("keep", "precious")]);
    let builder = |model: &ScriptedModel| unattended(&folder, model).state_folder(state.path());

    let model = building([run("rm keep"), done()]);
    assert_eq!(one_turn(builder(&model), "Go").await.status, Status::Failed);
    assert!(folder.read("keep").is_some() && told(&model)[0].contains("undo cannot cover it"));

    let removing = || builder(&passing([run("rm keep"), done()]));
    for willing in [removing().approver(BusyUser(folder.join("notes"))), removing().allow_no_undo(true)] {
        folder.write("keep", "precious");
        let files = one_turn(willing, "Go").await.files;
        assert_eq!(files.iter().map(|file| file.path.as_str()).collect::<Vec<_>>(), ["keep"]);
    }
    assert!(folder.read("notes").is_some());
}

#[tokio::test]
async fn a_turn_that_is_cancelled_before_its_command_runs_claims_no_later_edit() {
    let folder = Folder::with(&[("mine", "old")]);
    let model = building([write("a", "x"), run("sleep 60")]);
    let mut session = unattended(&folder, &model).build().unwrap();
    let remote = session.remote();
    let cancel_at_the_command = |event| {
        if matches!(event, Event::ToolStarted { name, .. } if name == "runBash") {
            remote.cancel();
        }
    };
    let outcome = session.prompt("Go").follow(std::future::pending(), cancel_at_the_command).await.unwrap();
    assert_eq!(outcome.status, Status::Cancelled);
    // The snapshot may still be under way on its thread.
    tokio::time::sleep(std::time::Duration::from_millis(300)).await;

    folder.write("mine", "new");
    session.revert(Undo, false).unwrap();
    assert_eq!((folder.read("a"), folder.read("mine")), (None, Some("new".into())));
}

#[tokio::test]
async fn what_a_background_job_changes_is_reported_and_undone() {
    // The job waits for the write, and so changes nothing before its own call has returned.
    let line = "until [ -e go ]; do sleep 0.02; done; rm keep; touch made";
    let in_background = Reply::call("runBash", json!({"command": line, "background": true}));
    for start in [in_background, run(&format!("({line}) &"))] {
        let folder = Folder::with(&[("keep", "precious")]);
        let wait = Reply::call("job", json!({"id": 1, "wait_seconds": 600}));
        let model = passing([start, write("go", ""), wait, done()]);
        let mut session = unattended(&folder, &model).build().unwrap();
        let files = turn(&mut session, "Go").await.0.files;
        assert_eq!(files.iter().map(|file| file.path.as_str()).collect::<Vec<_>>(), ["go", "keep", "made"]);
        session.revert(Undo, false).unwrap();
        assert_eq!((folder.read("keep"), folder.read("made")), (Some("precious".into()), None));
    }
}

#[tokio::test]
async fn an_edit_after_a_turn_is_not_put_down_to_its_job() {
    let folder = Folder::with(&[("mine", "old")]);
    let model = passing([write("a", "x"), run("tail -f a &"), done()]);
    let mut session = unattended(&folder, &model).build().unwrap();
    turn(&mut session, "Go").await;
    folder.write("mine", "new");
    session.revert(Undo, false).unwrap();
    assert_eq!((folder.read("a"), folder.read("mine")), (None, Some("new".into())));
}

#[tokio::test]
async fn the_note_of_large_undos_takes_a_small_share_of_a_small_window() {
    let folder = Folder::empty();
    let model = building([done()]).with_info(|info| info.context = 8_000);
    let mut session = unattended(&folder, &model).build().unwrap();
    for step in 0..10 {
        let command = format!("seq -f {step}-%0200g 50 | xargs touch");
        session.run_command(command).outcome().await.unwrap();
        session.revert(Undo, false).unwrap();
    }
    turn(&mut session, "Hello").await;
    let message = requests(&model, Stage::Build)[0].last();
    assert!(message.contains("Undid: seq") && message.len() < 3_000, "{message}");
}

#[tokio::test]
async fn the_planner_hears_of_an_undo() {
    let folder = Folder::empty();
    let model = ScriptedModel::strict().then(Stage::Plan, Reply::text("It is gone."));
    let mut session = unattended(&folder, &model).mode(Mode::Plan).build().unwrap();
    session.run_command("touch a").outcome().await.unwrap();
    session.revert(Undo, false).unwrap();
    turn(&mut session, "Where is a?").await;
    assert!(requests(&model, Stage::Plan)[0].last().contains("Undid: touch a"));
}

fn stored_text(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| stored_text(&entry.unwrap().path())).collect(),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned(),
    }
}

#[tokio::test]
async fn no_part_of_a_key_in_a_prompt_is_sent_or_stored() {
    let key = "SECRET".repeat(12);
    let state = Folder::empty();
    let folder = Folder::empty();
    let model = passing([write("a", "x"), done()]);
    let builder = unattended(&folder, &model).state_folder(state.path()).journal(JournalLevel::Prompts);
    let mut session = builder.build().unwrap();
    session.redact(Key::new(&key));

    // Titles and summaries are cut in the middle of these.
    let prompt = format!("Why is this refused? {}", format!("{key} ").repeat(10));
    let remote = session.remote();
    let mut notices = 0;
    let steer_and_count = |event| match event {
        Event::StepStarted { .. } => remote.steer(&prompt),
        Event::Notice { text, .. } if text.contains("API key") => notices += 1,
        _ => {}
    };
    session.prompt(&prompt).follow(std::future::pending(), steer_and_count).await.unwrap();
    session.run_command(format!("touch b # {key}")).outcome().await.unwrap();
    session.revert(Undo, false).unwrap();

    assert_eq!(notices, 2);
    let sent: String = model.requests().iter().map(SeenRequest::last).collect();
    for text in [sent, stored_text(state.path()), stored_text(folder.path())] {
        assert!(text.contains("Why is this refused?") && !text.contains("SECRET"), "{text}");
    }
}

#[tokio::test]
async fn a_revert_shows_nothing_of_a_secret_file() {
    let folder = Folder::with(&[(".env", "TOKEN=old\n")]);
    let mut session = unattended(&folder, &ScriptedModel::strict()).build().unwrap();
    session.run_command("echo TOKEN=new > .env").outcome().await.unwrap();
    let reverted = session.revert(Undo, false).unwrap();
    assert_eq!(folder.read(".env").unwrap(), "TOKEN=old\n");
    assert!(matches!(&reverted.files[..], [file] if !file.diff.contains("TOKEN")), "{reverted:?}");
}
