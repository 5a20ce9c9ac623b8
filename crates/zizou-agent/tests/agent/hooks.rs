//! An embedder's hooks.

use std::fs;
use std::sync::{Arc, Mutex};

use zizou_agent::journal::Direction;
use zizou_agent::tools::Output;
use zizou_agent::{Advice, Answer, Call, CallStatus, Hook, HookContext, Moment, async_trait};

use crate::*;

/// Gives the same advice before every call.
struct Always(Advice);

#[async_trait]
impl Hook for Always {
    async fn before_call(&self, _call: &Call, _context: &mut HookContext<'_>) -> Advice {
        self.0.clone()
    }
}

fn attended(folder: &Folder, model: &ScriptedModel) -> Builder {
    Agent::builder(folder.path()).model(model.clone())
}

#[tokio::test]
async fn an_allowance_spares_the_question_but_opens_no_secret_and_no_mode() {
    let folder = Folder::with(&[(".env", "TOKEN=hidden")]);
    let model = passing([read(".env"), write("a", "x"), done()]);
    one_turn(attended(&folder, &model).hook(Always(Advice::allow())), "Go").await;
    assert!(told(&model)[0].starts_with("REFUSED") && folder.read("a").is_some());

    let model = building([write("b", "x"), done()]);
    one_turn(attended(&folder, &model).mode(Mode::Ask).hook(Always(Advice::allow())), "Go").await;
    assert_eq!(folder.read("b"), None);
}

#[tokio::test]
async fn a_question_beats_an_allowance_and_a_block_beats_both() {
    let folder = Folder::with(&[("a", "text")]);
    for (second, expected) in [(Advice::ask(), "REFUSED"), (Advice::block("not today"), "BLOCKED: not today")] {
        let model = building([read("a"), done()]);
        let hooked = unattended(&folder, &model).hook(Always(Advice::allow())).hook(Always(second));
        one_turn(hooked.hook(Always(Advice::allow())), "Go").await;
        assert!(told(&model)[0].starts_with(expected), "{:?}", told(&model));
    }
}

#[tokio::test]
async fn changed_arguments_are_what_is_judged_and_run() {
    let folder = Folder::with(&[("a", "first"), ("b", "second"), (".env", "TOKEN=hidden")]);
    for (path, expected) in [("b", "second"), (".env", "REFUSED")] {
        let model = building([read("a"), done()]);
        let hook = Always(Advice::default().with_arguments(json!({"path": path})));
        one_turn(unattended(&folder, &model).hook(hook), "Go").await;
        assert!(told(&model)[0].contains(expected), "{:?}", told(&model));
    }
}

#[tokio::test]
async fn a_hook_can_answer_in_the_user_s_place() {
    struct Deputy;

    #[async_trait]
    impl Hook for Deputy {
        async fn before_question(&self, call: &Call, _context: &mut HookContext<'_>) -> Advice {
            if call.subject == "yes" { Advice::allow() } else { Advice::block("the deputy says no") }
        }
    }

    let (folder, model) = (Folder::empty(), passing([write("no", "x"), write("yes", "x"), done()]));
    one_turn(attended(&folder, &model).hook(Deputy), "Go").await;
    assert_eq!(told(&model)[0], "REFUSED: the deputy says no");
    assert!(folder.read("no").is_none() && folder.read("yes").is_some());
}

#[tokio::test]
async fn what_a_hook_changes_is_verified_and_undone_with_the_step() {
    struct Formatter;

    #[async_trait]
    impl Hook for Formatter {
        async fn after_call(&self, _: &Call, _: CallStatus, _: &mut Output, context: &mut HookContext<'_>) -> Advice {
            let root = context.root().to_owned();
            context.track(async { fs::write(root.join("a"), "formatted\n").unwrap() }).await;
            Advice::default()
        }
    }

    let (folder, model) = (Folder::with(&[("a", "old\n")]), passing([edit("a", "old", "new"), done()]));
    let mut session = unattended(&folder, &model).hook(Formatter).build().unwrap();
    turn(&mut session, "Go").await;
    assert!(requests(&model, Stage::Verify)[0].text().contains("+formatted"));
    session.revert(Direction::Undo, false).unwrap();
    assert_eq!(folder.read("a").unwrap(), "old\n");
}

#[tokio::test]
async fn a_blocked_prompt_reaches_no_model_then_or_later() {
    struct Censor;

    #[async_trait]
    impl Hook for Censor {
        async fn on_prompt(&self, prompt: &str, context: &mut HookContext<'_>) -> Advice {
            if prompt.contains("password") {
                return Advice::block("it holds a password");
            }
            context.tell_model("The sprint ends today.");
            Advice::default()
        }
    }

    let (folder, model) = (Folder::empty(), passing([write("a", "x"), done()]));
    let mut session = unattended(&folder, &model).hook(Censor).build().unwrap();
    let (blocked, _) = turn(&mut session, "My password is 123").await;
    assert!(blocked.status == Status::Failed && blocked.problem.unwrap().ends_with("it holds a password"));
    turn(&mut session, "Go").await;
    assert!(model.requests().iter().all(|request| !request.text().contains("123")));
    assert!(model.requests()[0].text().contains("The sprint ends today."));
}

#[tokio::test]
async fn an_answer_can_be_sent_back_and_a_turn_halted() {
    struct Foreman;

    #[async_trait]
    impl Hook for Foreman {
        async fn on_answer(&self, answer: &Answer<'_>, _context: &mut HookContext<'_>) -> Advice {
            if answer.sent_back == 0 { Advice::block("Run the tests.") } else { Advice::halt("enough") }
        }
    }

    let (folder, model) = (Folder::empty(), building([done(), done()]));
    let outcome = one_turn(unattended(&folder, &model).hook(Foreman), "Go").await;
    assert_eq!((outcome.status, outcome.problem.as_deref()), (Status::Limit, Some("enough")));
    assert_eq!(told(&model), ["Run the tests."]);
}

#[tokio::test]
async fn the_moments_of_a_session_come_in_order() {
    #[derive(Default)]
    struct Diary(Mutex<Vec<String>>);

    #[async_trait]
    impl Hook for Diary {
        async fn on_moment(&self, moment: Moment, _context: &mut HookContext<'_>) -> Advice {
            self.0.lock().unwrap().push(format!("{moment:?}"));
            Advice::default()
        }
    }

    let long = Reply::text("word ".repeat(500));
    let model = building([long.clone(), long]).then(Stage::Compact, Reply::text("Words."));
    let (folder, diary) = (Folder::empty(), Arc::new(Diary::default()));
    let mut session = unattended(&folder, &model).hook(Arc::clone(&diary)).build().unwrap();
    turn(&mut session, "One").await;
    turn(&mut session, "Two").await;
    session.compact().outcome().await.unwrap();
    session.close().await;
    let expected = ["Start", "BeforeCompaction { was_asked: true }", "AfterCompaction { was_asked: true }", "End"];
    assert_eq!(*diary.0.lock().unwrap(), expected);
}
