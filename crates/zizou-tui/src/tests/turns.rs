//! How a turn is judged, handed on and taken back.

use zizou_agent::host::Past;
use zizou_agent::ledger::{Call, Cost, Stage, Tokens};

use super::*;

fn verdict(passed: bool, evidence: &str) -> Value {
    json!({"type": "verified", "id": "1", "passed": passed, "judge": "model", "reason": "Why.", "tier": "hosted", "evidence": evidence})
}

#[test]
fn only_passing_tests_are_called_verified() {
    let cases = [
        (true, "tests_passed", "✓ Verified: tests passed"),
        (true, "tests_failed", "! Tests failed"),
        (true, "reviewed", "· Reviewed: no test ran"),
        (true, "unchecked", "· Unchecked"),
        (false, "tests_passed", "! Failed verification, though tests passed"),
    ];
    for (passed, evidence, badge) in cases {
        let mut bench = Bench::new();
        bench.event(verdict(passed, evidence));
        let screen = bench.screen(80, 12);
        assert!(screen.contains(&format!("{badge} [hosted] Why.")), "{screen}");
    }
}

#[test]
fn weakened_tests_stand_under_the_badge() {
    let mut bench = Bench::new();
    let mut event = verdict(true, "tests_passed");
    event["weakened_tests"] = json!("2 tests were removed");
    bench.event(event);
    assert!(bench.screen(80, 12).contains("Why.\n ! 2 tests were removed"));
}

#[test]
fn the_offer_of_plan_mode_takes_one_key_and_lapses_with_the_next_prompt() {
    let offered = || {
        let mut bench = Bench::new();
        bench.write("go\n");
        bench.event(json!({"type": "escalated", "reason": "files"}));
        bench.app.apply(Update::Idle { succeeded: true });
        bench.effects();
        assert!(bench.screen(80, 12).contains("tab plans the rest in Plan mode · this step touched more than 3 files"));
        bench
    };
    let mut bench = offered();
    bench.press(KeyCode::Tab);
    assert_eq!(bench.effects(), "Order(Do(Command(PlanTheRest)))");

    let mut bench = offered();
    bench.write("yes commit\n");
    assert!(bench.effects().contains("Do(Prompt"));
    bench.app.apply(Update::Idle { succeeded: true });
    bench.press(KeyCode::Tab);
    assert_eq!((bench.effects(), bench.screen(80, 12).contains("Plan mode")), (String::new(), false));
}

#[test]
fn the_status_bar_follows_the_work_up_the_ladder_and_back() {
    let mut bench = Bench::new();
    let rungs = [("ollama:small", Tier::Local), ("groq:large", Tier::Hosted), ("groq:huge", Tier::Hosted)];
    bench.app.apply(Update::Ladder(rungs.map(|(id, tier)| model(id, tier)).into()));
    bench.write("go\n");
    bench.event(verdict(false, "tests_failed"));
    bench.event(json!({"type": "handed_on", "from": "ollama:small", "to": "groq:large", "tier": "hosted", "reason": "Why.", "rolled_back": true}));
    insta::assert_snapshot!(bench.screen(80, 12));
    assert!(bench.screen(45, 12).contains("groq:large 2/3 [hosted]"));
    bench.app.apply(Update::Idle { succeeded: true });
    assert!(bench.screen(45, 12).contains("ollama:small 1/3 [local]"));
}

#[test]
fn escape_rewinds_only_when_pressed_twice_in_an_idle_chat() {
    let mut bench = Bench::new();
    bench.write("go\n");
    bench.event(json!({"type": "prompt", "text": "go"}));
    bench.press(KeyCode::Esc);
    bench.app.apply(Update::Ended(Box::default()));
    bench.app.apply(Update::Idle { succeeded: false });
    bench.effects();
    for pause in [5_000, 200] {
        bench.press(KeyCode::Esc);
        assert_eq!((bench.effects(), bench.screen(80, 12).contains("esc again")), (String::new(), true));
        bench.wait(pause);
    }
    bench.press(KeyCode::Esc);
    assert_eq!(bench.effects(), "Order(Do(Rewind(ChoosePrompt)))");
}

#[test]
fn a_rewind_returns_the_prompt_to_the_draft_and_keeps_the_cost() {
    let mut bench = Bench::new();
    bench.say("A wrong turn.");
    let call = Call::new(Stage::Build, "groq:model", Tokens::new(9_000, 10), Cost::Exact("0.5".parse().unwrap()));
    bench.event(json!({"type": "usage", "call": call}));
    bench.app.apply(Update::Rewound { past: Past::default(), prompt: Some("try this".into()) });
    let screen = bench.screen(100, 20);
    assert!(screen.contains("› try this") && screen.contains("$0.5") && screen.contains("0% of 128k"), "{screen}");
    assert!(!screen.contains("wrong turn"));
}

#[test]
fn the_check_is_named_and_a_pipe_does_not_hide_failing_tests() {
    let mut bench = Bench::new();
    bench.event(json!({"type": "step_started", "id": "1", "title": "", "number": 1, "total": 1, "tier": "hosted"}));
    bench.event(json!({"type": "tool_started", "id": "c", "name": "", "kind": "command", "subject": "pytest | tail", "arguments": {}, "origin": "harness"}));
    bench.event(json!({"type": "tool_finished", "id": "c", "name": "", "ok": true, "tests_failed": true, "output": "", "milliseconds": 0, "files": []}));
    assert!(bench.screen(80, 12).contains("✗ Check pytest | tail"));
}
