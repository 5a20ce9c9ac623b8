//! Rules, the sandbox and auto-approval, through a whole session. These need a sandbox, and fail without one.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex, OnceLock};

use zizou_agent::host::Response;
use zizou_agent::providers::Key;
use zizou_agent::tools::{Network, Rule};
use zizou_agent::{Approval, Approver, AutoApproval, Permission, Settings, async_trait};

use crate::*;

/// A project, and a home folder with a file that the sandbox hides.
struct Site {
    project: Folder,
    home: Folder,
}

const READ_HIDDEN: &str = "sh -c 'cat ~/.ssh/config'";

impl Site {
    fn with(files: &[(&str, &str)]) -> Self {
        Self { project: Folder::with(files), home: Folder::with(&[(".ssh/config", "hunter2")]) }
    }

    fn settings(&self) -> Settings {
        let variables = [("HOME", self.home.path()), ("PATH", "/usr/bin:/bin".as_ref())];
        Settings::from_variables(self.project.path(), variables).unwrap()
    }

    fn agent(&self, model: &ScriptedModel) -> Builder {
        Agent::builder(self.project.path()).settings(&self.settings()).model(model.clone())
    }
}

/// Gives one answer to everything, and first turns auto-approval on if it has the switch.
#[derive(Clone)]
struct Person {
    answer: Approval,
    asked: Arc<Mutex<Vec<String>>>,
    switch: Arc<OnceLock<AutoApproval>>,
}

impl Person {
    fn saying(answer: Approval) -> Self {
        Self { answer, asked: Arc::default(), switch: Arc::default() }
    }

    fn questions(&self) -> Vec<String> {
        self.asked.lock().unwrap().clone()
    }
}

#[async_trait]
impl Approver for Person {
    async fn approve(&self, permission: &Permission) -> Approval {
        self.asked.lock().unwrap().push(permission.subject.clone());
        if let Some(switch) = self.switch.get() {
            switch.switch(Some(true));
        }
        self.answer.clone()
    }
}

fn rules(texts: &[&str]) -> Vec<Rule> {
    texts.iter().map(|text| text.parse().unwrap()).collect()
}

/// A builder whose step is passed, if it comes to a verdict.
fn script(replies: impl IntoIterator<Item = Reply>) -> ScriptedModel {
    let replies = replies.into_iter().chain([done()]);
    let model = replies.fold(ScriptedModel::new(), |model, reply| model.then(Stage::Build, reply));
    model.then(Stage::Verify, verdict(true, "Fine."))
}

fn reply_to(command: &str, session: &mut Session, settings: &mut Settings) -> String {
    match session.send(command, settings) {
        Ok(Response::Text(text)) => text,
        Ok(other) => panic!("{other:?}"),
        Err(error) => error.to_string(),
    }
}

#[tokio::test]
async fn only_an_unconfined_rule_lifts_the_sandbox_of_an_unattended_session() {
    for (rule, is_read) in [("run(sh)", false), ("unconfined(sh)", true)] {
        let (site, model) = (Site::with(&[]), script([run(READ_HIDDEN)]));
        one_turn(site.agent(&model).unattended(true).allow(rules(&[rule])), "Go").await;
        assert_eq!(told(&model)[0].contains("hunter2"), is_read, "{rule}");
    }
}

#[tokio::test]
async fn a_project_s_check_needs_approval_however_harmless_and_the_user_s_does_not() {
    for (is_the_project_s, expected) in [(true, &["ls"][..]), (false, &[])] {
        let (site, person) = (Site::with(&[]), Person::saying(Approval::Refuse(None)));
        match is_the_project_s {
            true => site.project.write("zizou.toml", "check = 'ls'"),
            false => site.home.write(".config/zizou/config.toml", "check = 'ls'"),
        }
        let builder = site.agent(&script([write("a", "x")])).allow(rules(&["file(a)"]));
        one_turn(builder.approver(person.clone()), "Go").await;
        assert_eq!(person.questions(), expected);
    }
}

#[tokio::test]
async fn a_project_s_test_command_runs_in_the_sandbox() {
    let site = Site::with(&[("zizou.toml", "test = 'cat ~/.ssh/config > copy'")]);
    let mut session = site.agent(&ScriptedModel::new()).build().unwrap();
    let Ok(Response::Turn(turn)) = session.send("/test", &mut site.settings()) else { panic!() };
    assert_eq!(turn.outcome().await.unwrap().status, Status::Failed);
    assert_eq!(site.project.read("copy").as_deref(), Some(""));
}

#[tokio::test]
async fn a_project_s_deny_rule_beats_every_grant_and_keeps_the_file_from_the_model() {
    let site = Site::with(&[("zizou.toml", "deny = ['file(private/**)']"), ("private/a.py", "def hunter2(): pass\n")]);
    let search = Reply::call("grep", json!({"pattern": "def"}));
    let model = script([read("private/a.py"), search, run("sh -c 'cat priv*/*'"), write("private/b", "x")]);
    let builder = site.agent(&model).unattended(true).allow(rules(&["file(**)", "unconfined(sh)"]));
    one_turn(builder.budget(zizou_agent::Budget::Max), "Look at @private/a.py and @./").await;
    assert!(told(&model)[0].contains("file(private/**) denies"));
    let sent = format!("{:?}", model.requests());
    assert!(!sent.contains("hunter2") && !sent.contains("private/a.py\\n"), "{sent}");
    assert_eq!(site.project.read("private/b"), None);
}

#[tokio::test]
async fn a_wrong_guess_can_be_run_again_with_approval() {
    let line = "sed -n 'w copy' a";
    let (site, person) = (Site::with(&[("a", "text\n")]), Person::saying(Approval::Once));
    let model = script([run(line), run(line)]);
    one_turn(site.agent(&model).approver(person.clone()), "Go").await;
    assert!(told(&model)[0].contains("it ran read-only"));
    assert_eq!((person.questions(), site.project.read("copy")), (vec![line.to_owned()], Some("text\n".to_owned())));
}

#[tokio::test]
async fn a_limit_on_the_network_holds_for_a_command_that_a_rule_allows() {
    for (network, is_reached) in [(Network::Open, true), (Network::Registries, false), (Network::None, false)] {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        server.set_nonblocking(true).unwrap();
        let line = format!("bash -c ': > /dev/tcp/127.0.0.1/{}'", server.local_addr().unwrap().port());
        let site = Site::with(&[]);
        one_turn(site.agent(&script([run(&line)])).allow(rules(&["run(bash)"])).network(network), "Go").await;
        assert_eq!(server.accept().is_ok(), is_reached, "{network}");
    }
}

#[tokio::test]
async fn a_host_that_the_proxy_refused_is_asked_about_when_the_command_comes_again() {
    for (answer, is_reached) in [(Approval::Once, true), (Approval::Refuse(None), false)] {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let line = format!("curl -fsS --noproxy '' http://{}", server.local_addr().unwrap());
        std::thread::spawn(move || {
            let mut stream = server.accept().unwrap().0;
            assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
            stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\npong").unwrap();
        });
        let (site, person, model) = (Site::with(&[]), Person::saying(answer), script([run(&line), run(&line)]));
        let builder = site.agent(&model).unattended(true).network(Network::Registries);
        one_turn(builder.approver(person.clone()), "Go").await;
        assert!(told(&model)[0].contains("the sandbox kept it from 127.0.0.1"), "{:?}", told(&model));
        assert_eq!(person.questions(), ["127.0.0.1"]);
        assert_eq!(told(&model)[1].contains("pong"), is_reached, "{:?}", told(&model));
    }
}

#[tokio::test]
async fn auto_approval_takes_effect_at_once_and_confines_even_the_call_that_was_waiting() {
    let (site, person) = (Site::with(&[]), Person::saying(Approval::Once));
    let model = script([run(READ_HIDDEN), run("touch made")]);
    let mut session = site.agent(&model).approver(person.clone()).build().unwrap();
    person.switch.set(session.auto_approval()).unwrap();
    turn(&mut session, "Go").await;
    assert_eq!(person.questions(), [READ_HIDDEN]);
    assert!(told(&model)[0].contains("Permission denied") && site.project.read("made").is_some());

    assert_eq!(session.auto_approval().state(), Some(Network::Registries));
    assert_eq!(reply_to("/yes", &mut session, &mut site.settings()), "Auto-approval is off.");
}

#[tokio::test]
async fn one_grant_can_be_dropped_and_stays_dropped() {
    let site = Site::with(&[("zizou.toml", "deny = ['run(make)']")]);
    let model = script([run("touch ./a"), run("mkdir ./b")]);
    let mut session = site.agent(&model).approver(Person::saying(Approval::Always)).build().unwrap();
    turn(&mut session, "Go").await;
    let mut say = |command| reply_to(command, &mut session, &mut site.settings());
    assert!(say("/permissions").ends_with("\n  1. run(touch)\n  2. run(mkdir)\nDenied:\n  run(make)"));
    assert!(say("/permissions drop 3").contains("not among the grants"));
    assert!(say("/permissions drop 1").starts_with("Dropped run(touch).\n"));
    assert_eq!(site.agent(&model).build().unwrap().grants(), rules(&["run(mkdir)"]));
}

#[tokio::test]
async fn a_key_that_a_command_prints_does_not_reach_the_model() {
    let key = "sk-0123456789abcdef0123456789";
    let (site, model) = (Site::with(&[("notes", key)]), script([run("cat notes")]));
    one_turn(site.agent(&model).redact([Key::new(key)]), "Go").await;
    assert!(told(&model)[0].contains("[key]"), "{:?}", told(&model));
}

#[tokio::test]
async fn polling_a_job_is_never_blocked() {
    let start = Reply::call("runBash", json!({"command": "sleep 600", "background": true}));
    let polls = std::iter::repeat_n(Reply::call("job", json!({"id": 1})), 7);
    let (site, model) = (Site::with(&[]), script([start].into_iter().chain(polls)));
    one_turn(site.agent(&model).unattended(true), "Go").await;
    assert!(told(&model)[7].contains("[job 1 is running]"), "{:?}", told(&model));
}

#[tokio::test]
async fn too_many_jobs_and_too_long_a_line_are_refused_with_the_limit() {
    let start = |number| Reply::call("runBash", json!({"command": format!("sleep 600.{number}"), "background": true}));
    let site = Site::with(&[]);
    let model = script((0..33).map(start).chain([run(&"x".repeat(120_001))])).with_info(|info| info.context = 1 << 20);
    one_turn(site.agent(&model).unattended(true), "Go").await;
    let told = told(&model);
    assert!(told[31].contains("Started job 32") && told[32].contains("at most 32 jobs"), "{told:?}");
    assert!(told[33].contains("at most 120000 bytes"), "{}", told[33]);
}

#[tokio::test]
async fn the_model_hears_what_an_interrupted_command_had_printed() {
    let (site, model) = (Site::with(&[]), script([run("sh -c 'echo $((40 + 2))-so-far; sleep 600'")]));
    let mut session = site.agent(&model).unattended(true).build().unwrap();
    let remote = session.remote();
    let interrupt = |event| {
        if let Event::ToolProgress { .. } = event {
            remote.cancel();
        }
    };
    session.prompt("Go").follow(std::future::pending(), interrupt).await.unwrap();
    turn(&mut session, "What happened?").await;
    assert!(format!("{:?}", requests(&model, Stage::Build)[1]).contains("42-so-far\\nCANCELLED"));
}
