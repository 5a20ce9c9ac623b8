use super::*;

#[test]
fn a_message_that_the_turn_missed_is_sent_next_or_handed_back() {
    let mut bench = Bench::new();
    bench.write("first\nheard\nmissed\n");
    bench.event(json!({"type": "prompt", "text": "heard", "steers": true}));
    bench.effects();
    bench.app.apply(Update::Idle { succeeded: true });
    assert_eq!(bench.effects(), "Order(Do(Prompt { text: \"missed\", mode: Build }))");

    bench.write("queued\nhalf a dra");
    bench.press(KeyCode::Esc);
    assert!(bench.effects().ends_with("Order(Interrupt)"));
    bench.app.apply(Update::Ended(Box::default()));
    bench.app.apply(Update::Idle { succeeded: false });
    assert_eq!(bench.app.draft.text(), "queued\nhalf a dra");
}

#[test]
fn everything_that_was_queued_runs_in_order() {
    let mut bench = Bench::new();
    bench.write("first\n/diff\nsecond\n");
    assert!(!bench.effects().contains("Steer"));
    for expected in ["Diff", "second"] {
        bench.app.apply(Update::Idle { succeeded: true });
        assert!(bench.effects().contains(expected));
    }
}

#[test]
fn history_keeps_the_draft_and_never_a_key() {
    let mut bench = Bench::new();
    bench.write("/keys groq gsk-secret\nunsent");
    let effects = format!("{:?}", bench.app.take_effects());
    assert!(effects.contains("Remember(\"/keys\")") && !effects.contains("gsk-secret"), "{effects}");
    for (key, expected) in
        [(KeyCode::Up, "/keys"), (KeyCode::Up, "an old prompt"), (KeyCode::Down, "/keys"), (KeyCode::Down, "unsent")]
    {
        bench.screen(80, 24);
        bench.press(key);
        assert_eq!(bench.app.draft.text(), expected);
    }
}

#[test]
fn enter_completes_a_command_or_a_file_before_it_sends() {
    let mut bench = Bench::new();
    bench.write("/und\n");
    assert_eq!((bench.app.draft.text().to_owned(), bench.effects()), ("/undo ".into(), String::new()));
    bench.control('u');
    bench.write("see @no");
    bench.app.apply(Update::Files { query: "no".into(), paths: vec!["node.js".into(), "my notes.md".into()] });
    bench.press(KeyCode::Down);
    bench.write("\n");
    assert_eq!(bench.app.draft.text(), "see @\"my notes.md\" ");
}

#[test]
fn copy_takes_the_source_and_not_the_screen() {
    let (mut bench, command) = (Bench::new(), format!("cargo build {}", "--features long ".repeat(9)));
    bench.say(&format!("Run:\n\n```sh\n{command}\n```"));
    bench.screen(60, 24);
    bench.write("/copy code\n");
    assert_eq!(bench.effects(), format!("Copy({command:?})"));
}

#[test]
fn control_c_clears_the_draft_for_a_yank_and_leaves_when_repeated() {
    let mut bench = Bench::new();
    bench.write("precious");
    bench.control('c');
    bench.control('y');
    assert_eq!(bench.app.draft.text(), "precious");
    (0..2).for_each(|_| bench.control('c'));
    assert_eq!(bench.effects(), "");
    bench.control('c');
    assert_eq!(bench.effects(), "Leave");
}

#[test]
fn an_idle_chat_sets_no_timer() {
    let mut bench = Bench::new();
    bench.write("go\n");
    assert!(bench.app.next_tick().is_some());
    bench.app.apply(Update::Idle { succeeded: true });
    assert_eq!(bench.app.next_tick(), None);
}

#[test]
fn control_r_narrows_with_every_key_and_forgets_its_last_query() {
    let mut bench = Bench::new();
    for line in ["fix the parser\n", "fix the lexer\n"] {
        bench.write(line);
        bench.app.apply(Update::Idle { succeeded: true });
    }
    for (query, presses, expected) in
        [("fix", 0, "fix the lexer"), ("fix", 1, "fix the parser"), ("OLD", 0, "an old prompt")]
    {
        bench.control('u');
        bench.control('r');
        bench.write(query);
        (0..presses).for_each(|_| bench.control('r'));
        bench.effects();
        bench.write("\n");
        assert_eq!((bench.app.draft.text().to_owned(), bench.effects()), (expected.into(), String::new()));
    }
}

#[test]
fn shift_enter_starts_a_line() {
    let mut bench = Bench::new();
    bench.write("one");
    crate::input::handle(&mut bench.app, Input::Key(KeyEvent::new(KeyCode::Enter, KeyModifiers::SHIFT)));
    assert_eq!((bench.app.draft.text().to_owned(), bench.effects()), ("one\n".into(), String::new()));
}

#[test]
fn a_long_paste_stays_folded_once_sent_and_opens_for_editing() {
    let mut bench = Bench::new();
    let log = "a line of the log\n".repeat(40);
    bench.paste(&log);
    bench.write("why?\n");
    let sent = format!("{log}why?");
    assert!(bench.effects().contains(&format!("{sent:?}")));
    bench.event(json!({"type": "prompt", "text": sent}));
    let screen = bench.screen(80, 24);
    assert!(screen.contains("▌ [paste 1: 40 lines]\n ▌ why?") && !screen.contains("of the log"), "{screen}");

    bench.press(KeyCode::Up);
    assert_eq!(bench.app.draft.text(), "[paste 1: 40 lines]\nwhy?");
    bench.press(KeyCode::Tab);
    bench.write("!");
    assert_eq!(bench.app.draft.text(), sent.replace("\nwhy", "!\nwhy"));
}

#[test]
fn an_image_is_a_label_that_is_sent_as_its_mention() {
    let mut bench = Bench::new();
    bench.write("see");
    bench.app.attach_image(Some("my shot.png"), Ok("@.zizou/images/1.png".into()));
    assert_eq!(bench.app.draft.text(), "see [image 1: my shot.png] ");
    bench.write("\n");
    assert!(bench.effects().contains("\"see @.zizou/images/1.png\""));
}

#[test]
fn only_a_user_who_is_away_is_notified() {
    let cases = [
        (None, 1_000, false),
        (None, 60_000, true),
        (Some(Input::FocusLost), 0, true),
        (Some(Input::FocusGained), 60_000, false),
    ];
    for (focus, wait, is_told) in cases {
        let mut bench = Bench::new();
        bench.write("go\n");
        assert_eq!(bench.app.title(), "Working · project · Zizou");
        if let Some(focus) = focus {
            crate::input::handle(&mut bench.app, focus);
        }
        bench.wait(wait);
        let _answer = bench.ask(Question::Confirm);
        assert_eq!(bench.app.title(), "Needs you · project · Zizou");
        assert_eq!(bench.effects().contains("needs your answer"), is_told);
        bench.app.apply(Update::Idle { succeeded: true });
        assert_eq!(bench.effects().contains("has finished"), is_told);
    }
}

#[test]
fn only_a_bang_that_the_user_can_see_runs_a_command() {
    let mut bench = Bench::new();
    bench.write("! ls");
    assert!(bench.screen(80, 24).contains("enter runs it in your shell"));
    bench.write("\n");
    assert_eq!(bench.effects(), "Order(Do(Shell(\"ls\")))");
    for pasted in ["![badge](a.svg)".to_owned(), "!important\n".repeat(40)] {
        bench.app.apply(Update::Idle { succeeded: true });
        bench.paste(&pasted);
        bench.write("\n");
        assert!(bench.effects().contains("Do(Prompt"), "{pasted}");
    }
}

#[test]
fn a_review_can_be_steered_and_a_shell_command_cannot() {
    let mut bench = Bench::new();
    bench.write("/review\n");
    bench.event(json!({"type": "prompt", "text": "Review the changes."}));
    bench.write("skip the docs\n");
    assert!(bench.effects().ends_with("Order(Steer(\"skip the docs\"))"));

    let mut bench = Bench::new();
    bench.write("!make\nwhy?\n");
    assert!(!bench.effects().contains("Steer"));
}
