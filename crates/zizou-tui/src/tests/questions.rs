//! Typing never approves.

use zizou_agent::Confirmation;

use super::*;
use crate::message::Clarification;

const LONG_PAUSE: u64 = 5_000;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Permission,
    Plan,
    Evals,
}

/// A question on the screen, and the end at which the session waits for its answer.
enum Asked {
    Permission(oneshot::Receiver<Approval>),
    Plan(oneshot::Receiver<Confirmation>),
    Evals(oneshot::Receiver<bool>),
}

const KINDS: [Kind; 3] = [Kind::Permission, Kind::Plan, Kind::Evals];

impl Asked {
    /// Whether the answer let something run, or `None` while there is no answer.
    fn approved(&mut self) -> Option<bool> {
        fn heard<T>(answer: &mut oneshot::Receiver<T>, is_yes: impl Fn(T) -> bool) -> Option<bool> {
            match answer.try_recv() {
                Err(oneshot::error::TryRecvError::Empty) => None,
                received => Some(received.is_ok_and(is_yes)),
            }
        }
        match self {
            Self::Permission(answer) => heard(answer, |approval| !matches!(approval, Approval::Refuse(_))),
            Self::Plan(answer) => {
                heard(answer, |confirmation| matches!(confirmation, Confirmation::Run | Confirmation::RunWithEdits))
            }
            Self::Evals(answer) => heard(answer, |is_yes| is_yes),
        }
    }
}

/// A chat in the middle of a turn, and a permission that a real session asked for.
struct Turn {
    bench: Bench,
    permission: Permission,
}

impl Turn {
    async fn new() -> Self {
        let mut bench = Bench::new();
        bench.write("go\n");
        let permission = bench.permission_for("runBash", json!({"command": "make install"})).await;
        bench.wait(LONG_PAUSE);
        bench.effects();
        Self { bench, permission }
    }

    /// Starts again with an empty draft and no question.
    fn reset(&mut self) {
        self.bench = Bench::new();
        self.bench.write("go\n");
        self.bench.wait(LONG_PAUSE);
        self.bench.effects();
    }

    fn ask_permission(&mut self) -> oneshot::Receiver<Approval> {
        self.bench.ask(|reply| Question::Approve(Box::new(self.permission.clone()), reply))
    }

    fn ask(&mut self, kind: Kind) -> Asked {
        match kind {
            Kind::Permission => Asked::Permission(self.ask_permission()),
            Kind::Plan => Asked::Plan(self.bench.ask(Question::Confirm)),
            Kind::Evals => Asked::Evals(self.bench.ask(|reply| Question::PayForEvals(11, reply))),
        }
    }

    /// A fresh question that has been on the screen for a while.
    fn seen(&mut self, kind: Kind) -> Asked {
        self.reset();
        let asked = self.ask(kind);
        self.bench.wait(LONG_PAUSE);
        asked
    }
}

#[tokio::test]
async fn a_lone_letter_answers_after_a_pause_or_with_enter() {
    let mut turn = Turn::new().await;
    for kind in KINDS {
        for (letter, is_yes) in [("y", true), ("Y", true), ("n", false)] {
            let mut asked = turn.seen(kind);
            turn.bench.type_slowly(letter, 700);
            assert_eq!(asked.approved(), None);
            turn.bench.wait(100);
            assert_eq!((asked.approved(), turn.bench.app.draft.text()), (Some(is_yes), ""));

            let mut asked = turn.seen(kind);
            turn.bench.type_slowly(&format!("{letter}\n"), 100);
            assert_eq!((asked.approved(), turn.bench.effects()), (Some(is_yes), String::new()));
        }
    }
}

#[tokio::test]
async fn a_sentence_approves_nothing_at_any_speed() {
    let mut turn = Turn::new().await;
    for kind in KINDS {
        let sentences = [("you must not", 0), ("yes but later", 700), ("please dont", 120), ("2 are mine", 2_000)];
        for (sentence, gap) in sentences.into_iter().chain([("why", 2_000), ("keep 3", 2_000)]) {
            let mut asked = turn.seen(kind);
            turn.bench.type_slowly(sentence, gap);
            turn.bench.wait(LONG_PAUSE);
            assert_eq!((asked.approved(), turn.bench.app.draft.text()), (None, sentence));
            turn.bench.write("\n");
            assert_eq!(asked.approved(), Some(false), "{kind:?} {sentence}");
        }
    }
}

#[tokio::test]
async fn any_key_or_paste_takes_a_letter_back() {
    let mut turn = Turn::new().await;
    let inputs: [fn(&mut Bench); 6] = [
        |bench| bench.press(KeyCode::Backspace),
        |bench| bench.press(KeyCode::Esc),
        |bench| bench.press(KeyCode::PageUp),
        |bench| bench.control('c'),
        |bench| bench.control('z'),
        |bench| bench.paste("ou must not"),
    ];
    for kind in KINDS {
        for input in inputs {
            let mut asked = turn.seen(kind);
            turn.bench.type_slowly("y", 300);
            input(&mut turn.bench);
            turn.bench.wait(LONG_PAUSE);
            assert_eq!(asked.approved(), None, "{kind:?}");
        }
    }
}

#[tokio::test]
async fn a_paste_approves_nothing_marked_or_not() {
    let mut turn = Turn::new().await;
    for kind in KINDS {
        for text in ["y", "yes", "y\n", "2", "3\n", " "] {
            let mut asked = turn.seen(kind);
            turn.bench.paste(text);
            turn.bench.wait(LONG_PAUSE);
            turn.bench.write("\n");
            turn.bench.wait(LONG_PAUSE);
            assert_ne!(asked.approved(), Some(true), "{kind:?} {text:?}");

            let mut asked = turn.seen(kind);
            turn.bench.write(&format!("{}\n", text.trim_end_matches('\n')));
            turn.bench.wait(LONG_PAUSE);
            assert_ne!(asked.approved(), Some(true), "{kind:?} {text:?}, unmarked");
        }
    }
}

#[tokio::test]
async fn keys_that_were_under_way_approve_nothing() {
    let mut turn = Turn::new().await;
    for kind in KINDS {
        let cases = [("", "y"), ("", "\n"), ("wh", "y"), ("y", ""), ("ok\n", "2\n"), ("\n\n", "\n\n\n\n\n\n")];
        for (before, after) in cases {
            turn.reset();
            turn.bench.type_slowly(before, 500);
            let mut asked = turn.ask(kind);
            turn.bench.wait(200);
            turn.bench.type_slowly(after, 700);
            turn.bench.wait(LONG_PAUSE);
            assert_eq!(asked.approved(), None, "{kind:?} {before:?} {after:?}");
        }
    }
}

#[tokio::test]
async fn keys_that_piled_up_while_the_chat_was_held_up_are_no_pause() {
    let mut turn = Turn::new().await;
    let hold_up = |bench: &mut Bench| bench.app.tick(bench.app.now + Duration::from_millis(LONG_PAUSE));
    let mut asked = turn.seen(Kind::Permission);
    turn.bench.write("y");
    hold_up(&mut turn.bench);
    turn.bench.type_slowly("ou", LONG_PAUSE / 10);
    assert_eq!(asked.approved(), None);

    turn.reset();
    let mut asked = turn.ask(Kind::Plan);
    hold_up(&mut turn.bench);
    turn.bench.type_slowly("\n", LONG_PAUSE);
    assert_eq!(asked.approved(), None);
}

#[tokio::test]
async fn a_message_that_was_begun_before_an_approval_stays_a_message() {
    let mut turn = Turn::new().await;
    turn.bench.write("also sa");
    let mut answer = turn.ask_permission();
    turn.bench.wait(LONG_PAUSE);
    assert!(turn.bench.screen(80, 24).contains("send or clear your message"));
    turn.bench.type_slowly("y 2\n\n", LONG_PAUSE);
    assert!(answer.try_recv().is_err());
    assert_eq!(turn.bench.effects(), "Order(Steer(\"also say 2\"))");
    turn.bench.type_slowly("y", LONG_PAUSE);
    assert_eq!(answer.try_recv(), Ok(Approval::Target));
}

#[tokio::test]
async fn a_wider_grant_takes_a_digit_or_the_arrows_and_then_enter_and_is_printed() {
    let mut turn = Turn::new().await;
    let cases = [
        (&[KeyCode::Char('2')][..], Approval::Wider, "allowed run(make install) for this session"),
        (&[KeyCode::Down; 4], Approval::Wider, "allowed run(make install) for this session"),
        (&[KeyCode::Char('2'), KeyCode::Down], Approval::Always, "allowed run(make install) in this project"),
    ];
    for (keys, approval, printed) in cases {
        turn.reset();
        let mut answer = turn.ask_permission();
        turn.bench.wait(LONG_PAUSE);
        for key in keys {
            turn.bench.press(*key);
            turn.bench.wait(LONG_PAUSE);
        }
        assert!(answer.try_recv().is_err());
        turn.bench.write("\n");
        assert_eq!((answer.try_recv(), turn.bench.app.draft.text()), (Ok(approval), ""));
        let screen = turn.bench.screen(80, 24);
        assert!(screen.contains(printed), "{screen}");
    }
}

#[tokio::test]
async fn enter_alone_runs_a_plan_and_nothing_else() {
    let mut turn = Turn::new().await;
    for (kind, expected) in KINDS.into_iter().zip([None, Some(true), None]) {
        let mut asked = turn.seen(kind);
        turn.bench.write("\n");
        assert_eq!(asked.approved(), expected);
    }
}

#[tokio::test]
async fn words_reach_the_model_and_a_command_does_not() {
    let mut turn = Turn::new().await;
    let mut approval = turn.ask_permission();
    turn.bench.wait(LONG_PAUSE);
    turn.bench.type_slowly("/cost\nnot yet\n", 100);
    assert_eq!(approval.try_recv(), Ok(Approval::Refuse(Some("not yet".into()))));

    let mut confirmation = turn.bench.ask(Question::Confirm);
    turn.bench.wait(LONG_PAUSE);
    turn.bench.type_slowly("you forgot docs\n", 100);
    assert_eq!(confirmation.try_recv(), Ok(Confirmation::Change("you forgot docs".into())));

    let mut asked = turn.seen(Kind::Evals);
    turn.bench.type_slowly("now commit\n", 100);
    assert_eq!((asked.approved(), turn.bench.effects()), (Some(false), "Order(Steer(\"now commit\"))".into()));
}

#[tokio::test]
async fn the_clocks_stop_while_a_question_waits() {
    let mut turn = Turn::new().await;
    let _answer = turn.ask_permission();
    turn.bench.wait(600_000);
    turn.bench.type_slowly("y", 1_000);
    turn.bench.wait(2_000);
    let screen = turn.bench.screen(80, 24);
    assert!(screen.contains("Running a command · 7s of 7s"), "{screen}");

    turn.bench.event(json!({"type": "tool_started", "id": "2", "name": "", "kind": "command", "subject": "make", "arguments": {}, "origin": "model"}));
    turn.bench.wait(60_000);
    assert!(turn.bench.screen(80, 24).contains("1m 00s of 1m 07s"));
}

#[test]
fn the_planner_is_answered_with_an_option_with_other_words_or_not_at_all() {
    let mut bench = Bench::new();
    let cases = [("2\n", Some("Dollars")), ("y\n", Some("y")), ("2 of them\n", Some("2 of them")), ("\n", None)];
    for (number, (typed, expected)) in (1..).zip(cases) {
        let asked = zizou_agent::Question::new("Which currency?", ["Euros", "Dollars"]);
        let mut answer = bench.ask(|reply| Question::Clarify(Clarification { asked, number, total: 4 }, reply));
        if number == 1 {
            bench.wait(LONG_PAUSE);
            insta::assert_snapshot!(bench.screen(70, 12));
        }
        bench.type_slowly(typed, 100);
        assert_eq!((answer.try_recv().ok().as_deref(), bench.app.overlay.is_none()), (expected, true));
    }
}

#[test]
fn a_plan_and_its_edits_are_approved_together_and_the_grant_is_printed() {
    let mut bench = Bench::new();
    let mut confirmation = bench.ask(Question::Confirm);
    bench.wait(LONG_PAUSE);
    bench.type_slowly("2\n", 100);
    assert_eq!(confirmation.try_recv(), Ok(Confirmation::RunWithEdits));
    assert!(bench.screen(80, 24).contains("allowed all edits in this workspace"));
}
