//! What every front end gets from the host.

use zizou_agent::host::{Host, ModelChoice, Opening, Response, Resume, UndoAction, undo_saved};
use zizou_agent::journal::Direction;
use zizou_agent::{ApproveEdits, Settings};
use zizou_testkit::{Format, Said, Server};

use crate::*;

struct Desk {
    server: Server,
    home: Folder,
    project: Folder,
    host: Host,
}

impl Desk {
    fn new(replies: usize) -> Self {
        let server = Server::scripted((0..replies).map(|_| Said::text("Hello.").answer(Format::Chat)));
        let prices = "[models.\"groq:a\"]\nprice = { input = \"1000000\", output = \"0\" }";
        let home = Folder::with(&[(".config/zizou/models.toml", prices)]);
        Self { server, home, project: Folder::empty(), host: Host::default() }
    }

    fn settings(&self, model: &str) -> Settings {
        let mut variables = self.server.variables("key");
        variables.push(("HOME".into(), self.home.path().display().to_string()));
        variables.push(("PATH".into(), "/usr/bin:/bin".into()));
        variables.push(("ZIZOU_MODEL".into(), model.into()));
        Settings::from_variables(self.project.path(), variables).unwrap()
    }

    async fn open(&self, settings: &mut Settings, opening: Opening) -> Session {
        self.host.open(self.project.path(), settings, &opening, ApproveEdits).await.unwrap()
    }
}

#[tokio::test]
async fn a_conversation_keeps_its_model_unless_another_is_named_for_it() {
    let desk = Desk::new(1);
    turn(&mut desk.open(&mut desk.settings("groq:a"), Opening::default()).await, "Hi").await;
    for (named, expected) in [(None, "groq:a"), (Some("groq:c"), "groq:c")] {
        let model = ModelChoice { name: named.map(|name| name.parse().unwrap()), ..ModelChoice::default() };
        let opening = Opening { resume: Some(Resume::Latest), model, ..Opening::default() };
        assert_eq!(desk.open(&mut desk.settings("groq:b"), opening).await.lineup().main.info().id, expected);
    }
}

#[tokio::test]
async fn a_new_session_does_not_lift_the_cap_but_has_its_own_bill() {
    let desk = Desk::new(1);
    let mut settings = desk.settings("groq:a");
    settings.max_cost = Some(1.into());
    for (status, calls) in [(Status::Done, "|**all**|1|"), (Status::Limit, "|**all**|0|")] {
        let mut session = desk.open(&mut settings, Opening::default()).await;
        assert_eq!(turn(&mut session, "Hi").await.0.status, status);
        assert!(matches!(session.send("/cost", &mut settings), Ok(Response::Markdown(bill)) if bill.contains(calls)));
    }
}

#[tokio::test]
async fn a_session_that_only_ran_the_tests_is_the_latest_to_undo() {
    let desk = Desk::new(1);
    let mut settings = desk.settings("groq:a");
    settings.test = Some("touch litter".to_owned());
    turn(&mut desk.open(&mut settings, Opening::default()).await, "Hi").await;
    let mut session = desk.open(&mut settings, Opening::default()).await;
    let Ok(Response::Turn(tests)) = session.send("/TEST", &mut settings) else { panic!("/test is a turn") };
    assert_eq!(tests.outcome().await.unwrap().files.len(), 1);

    let undo = UndoAction::Revert { direction: Direction::Undo, force: false };
    undo_saved(desk.project.path(), &settings, &Resume::Id(session.id().into()), &undo, drop).unwrap();
    assert_eq!(desk.project.read("litter"), None);
}

#[tokio::test]
async fn only_a_pick_outside_a_measurement_gives_way_to_the_free_model() {
    let server = Server::start(|request| match request.path.contains("hydrogen") {
        true => Said::text("Hello.").answer(Format::Gemini),
        false => zizou_testkit::Answer::new(429, json!({"error": {"message": "free_tier_requests, limit: 0"}})),
    });
    let desk = Desk { server, ..Desk::new(0) };
    let mut picked = desk.open(&mut desk.settings("google:balanced"), Opening::default()).await;
    let (_, events) = turn(&mut picked, "Hi").await;
    assert!(events.iter().any(|event| matches!(event, Event::Notice { text, .. } if text.contains("takes over"))));

    let mut named = desk.open(&mut desk.settings("google:gemini-4-neon"), Opening::default()).await;
    assert!(broken_turn(&mut named, "Hi").await.problem.unwrap().contains("needs a paid key"));
    named.set_lineup(desk.settings("google:balanced").lineup().await.unwrap().alone()).unwrap();
    broken_turn(&mut named, "Hi").await;
}

#[tokio::test]
async fn a_key_that_a_command_printed_is_kept_out_of_events() {
    let desk = Desk::new(1);
    desk.home.write(".config/zizou/config.toml", "[providers.groq]\nkey_command = \"echo from-the-vault\"");
    let mut session = desk.open(&mut desk.settings("groq:a"), Opening::default()).await;
    let (_, events) = turn(&mut session, "Is from-the-vault right?").await;
    assert_eq!(desk.server.received()[0].header("authorization"), "Bearer from-the-vault");
    assert!(!json!(events).to_string().contains("from-the-vault"));
}

#[tokio::test]
async fn an_export_holds_the_talk_and_replaces_no_file() {
    let desk = Desk::new(1);
    let mut settings = desk.settings("groq:a");
    let mut session = desk.open(&mut settings, Opening::default()).await;
    assert!(session.send("/export", &mut settings).unwrap_err().to_string().contains("nothing to export"));
    turn(&mut session, "Hi\x1b[2J").await;
    session.send("/export talk.md", &mut settings).unwrap();
    assert!(desk.project.read("talk.md").unwrap().contains("## You\n\n> Hi␛[2J\n\n## Zizou\n\nHello."));
    assert!(session.send("/export talk.md", &mut settings).unwrap_err().to_string().contains("exists already"));
    for ending in [".md", "-2.md"] {
        session.send("/export", &mut settings).unwrap();
        assert!(desk.project.read(format!("zizou-{}{ending}", session.id())).is_some());
    }
}

#[tokio::test]
async fn a_conversation_climbs_only_the_ladder_that_it_was_given() {
    let desk = Desk::new(2);
    let rungs = |session: &Session| session.ladder().map(|rung| rung.main.info().id.clone()).collect::<Vec<_>>();
    let resume = || Opening { resume: Some(Resume::Latest), ..Opening::default() };
    let mut with_ladder = desk.settings("groq:a");
    with_ladder.set_ladder(["groq:a", "groq:b"].map(|name| name.parse().unwrap()).to_vec());

    turn(&mut desk.open(&mut desk.settings("groq:a"), Opening::default()).await, "Hi").await;
    assert_eq!(rungs(&desk.open(&mut with_ladder.clone(), resume()).await), ["groq:a"]);
    let id = turn(&mut desk.open(&mut with_ladder, Opening::default()).await, "Hi").await.0.session;
    let opening = Opening { resume: Some(Resume::Id(id)), ..Opening::default() };
    assert_eq!(rungs(&desk.open(&mut desk.settings("groq:c"), opening).await), ["groq:a", "groq:b"]);
}

#[tokio::test]
async fn a_chosen_check_holds_in_later_sessions_and_beats_the_project_s() {
    let desk = Desk::new(0);
    desk.project.write("zizou.toml", "check = \"theirs\"");
    for (command, check) in [("/check make test", Some("make test")), ("/check OFF", None)] {
        let mut settings = desk.settings("groq:a");
        desk.open(&mut settings, Opening::default()).await.send(command, &mut settings).unwrap();
        assert_eq!(desk.open(&mut desk.settings("groq:a"), Opening::default()).await.check().as_deref(), check);
    }
}
