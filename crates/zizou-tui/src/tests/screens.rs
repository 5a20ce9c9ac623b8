use insta::assert_snapshot;
use zizou_agent::ledger::{Call, Cost, Stage, Tokens};

use super::*;
use crate::message::{Choice, Job, Picker};

const ANSWER: &str = "# Findings\n\nThe **total** in `cart.py` rounds too early, as [the docs](https://example.com) warn.\n\n\
    1. Round once\n   - at the end\n2. Add a test\n\n> Money is decimal.\n\n\
    | file | lines | why it matters |\n|-|-:|-|\n| cart.py | 12 | rounds each price before adding |\n\n\
    ```python\ndef total(items):\n\treturn round(sum(items), 2)\n```\n";

fn edit() -> Value {
    json!({"path": "tax.py", "old_string": "0.2", "new_string": "0.21"})
}

fn run_command(bench: &mut Bench, id: &str, ok: bool, output: &str) {
    let started = json!({"type": "tool_started", "id": id, "name": "runBash", "kind": "command", "subject": "make test", "arguments": {}, "origin": "model"});
    bench.event(started);
    bench.event(json!({"type": "tool_finished", "id": id, "name": "runBash", "ok": ok, "output": output, "milliseconds": 1_200, "files": []}));
}

#[test]
fn markdown_wide_and_narrow() {
    let mut bench = Bench::new();
    bench.say(ANSWER);
    assert_snapshot!(bench.screen(80, 26));
    assert_snapshot!(bench.screen(40, 30));
}

#[test]
fn a_plan_in_progress_with_the_sidebar() {
    let mut bench = Bench::new();
    bench.write("/plan Add tax\n");
    bench.event(json!({"type": "prompt", "text": "Add tax"}));
    let steps = json!([{"id": "a", "title": "Write tax.py", "files": ["tax.py"], "details": "One function."}, {"id": "b", "title": "Use it"}]);
    bench.event(json!({"type": "planned", "plan": {"steps": steps, "assumptions": ["The rate is 20%."]}}));
    for (number, id, title) in [(1, "a", "Write tax.py"), (2, "b", "Use it")] {
        bench.event(
            json!({"type": "step_started", "id": id, "title": title, "number": number, "total": 2, "tier": "hosted"}),
        );
        let tokens = Tokens::new(6_400, 480).with_cache_read(9_000);
        let call = Call::new(
            Stage::Build,
            "groq:model",
            tokens,
            if number == 1 { Cost::Exact("0.0412".parse().unwrap()) } else { Cost::Unknown },
        );
        bench.event(json!({"type": "usage", "call": call}));
        run_command(&mut bench, id, number == 1, "one\ntwo\nthree\nfour\nfive");
        if number == 1 {
            bench.event(json!({"type": "verified", "id": id, "passed": true, "judge": "model", "reason": "It adds tax.", "tier": "hosted"}));
            bench.event(json!({"type": "step_finished", "id": id, "status": "done"}));
        }
    }
    bench.write("keep it short\n");
    bench.wait(3_000);
    assert_snapshot!(bench.screen(100, 34));
    assert!(!bench.screen(89, 34).contains("Tokens"));
}

#[tokio::test]
async fn an_approval_shows_the_diff_and_every_choice() {
    let mut bench = Bench::new();
    let _answer = bench.ask_about("editFile", edit()).await;
    assert_snapshot!(bench.screen(80, 22));
}

#[test]
fn lists_and_the_key_field() {
    let mut bench = Bench::new();
    bench.write("/e");
    assert_snapshot!(bench.screen(70, 14));
    let choice = |label: &str| Choice {
        label: label.into(),
        detail: "128k".into(),
        is_current: label == "groq:b",
        job: Job::Sessions,
    };
    bench.app.apply(Update::Pick(Picker {
        title: "Choose a model".into(),
        choices: ["groq:a", "groq:b", "openai:c"].map(choice).into(),
    }));
    bench.write("groq");
    assert_snapshot!(bench.screen(70, 12));
    bench.app.apply(Update::AskForKey { provider: "groq".into() });
    bench.write("gsk-secret");
    assert_snapshot!(bench.screen(70, 8));
}

#[test]
fn a_streamed_reply_appears_once_and_a_void_attempt_not_at_all() {
    let mut bench = Bench::new();
    bench.event(json!({"type": "text", "text": "Broken off"}));
    bench.event(json!({"type": "retrying", "reason": "overloaded", "wait_ms": 500}));
    ["Hel", "lo"].into_iter().for_each(|text| bench.event(json!({"type": "text", "text": text})));
    assert!(bench.screen(60, 14).contains("Hello"));
    bench.say("Hello");
    let screen = bench.screen(60, 14);
    assert_eq!((screen.matches("Hello").count(), screen.contains("Broken")), (1, false));
}

#[test]
fn scrolling_keeps_its_place_while_more_arrives_and_the_window_changes() {
    let mut bench = Bench::new();
    let stream = |bench: &mut Bench, numbers: std::ops::Range<u32>| {
        numbers.for_each(|number| bench.event(json!({"type": "text", "text": format!("line {number}\n")})));
    };
    stream(&mut bench, 0..100);
    bench.screen(80, 24);
    bench.press(KeyCode::PageUp);
    let top = bench.screen(80, 24).lines().next().unwrap().to_owned();
    stream(&mut bench, 100..200);
    assert_eq!(bench.screen(50, 30).lines().next().unwrap(), top);
    (0..20).for_each(|_| bench.press(KeyCode::PageDown));
    assert!(bench.screen(50, 30).contains("line 199"));
}

#[tokio::test]
async fn hostile_text_and_tiny_windows_are_drawn_safely() {
    let (mut bench, hostile) = (Bench::new(), "\x1b]52;c;eA==\x07\x1b[2J\u{9b}\r\u{202e}");
    bench.say(&format!("{}deep\n\n{}", ">".repeat(10_000), "x".repeat(100_000)));
    bench.say(&format!("{ANSWER}{hostile} &#27;[2J `{hostile}`\n```sh\n{hostile}\n```"));
    run_command(&mut bench, "1", false, hostile);
    bench.paste(hostile);
    let _answer = bench.ask_about("runBash", json!({"command": format!("make '{hostile}'")})).await;
    for (columns, rows) in [(1, 1), (2, 40), (3, 3), (5, 60), (90, 1), (200, 2), (120, 60)] {
        assert!(!bench.screen(columns, rows).contains(|c: char| c == '\u{202e}' || (c.is_control() && c != '\n')));
    }
    assert!(bench.screen(120, 60).contains("␛[2J"));
}

#[test]
fn a_search_walks_back_and_opens_what_is_folded() {
    let mut bench = Bench::new();
    run_command(&mut bench, "1", true, &format!("the first Needle here\n{}", "hay\n".repeat(50)));
    bench.say(&format!("A `needle` here.\n\n{}", "More hay.\n\n".repeat(50)));
    bench.control('f');
    bench.write("needle here");
    let screen = bench.screen(70, 14);
    assert!(screen.contains("A needle here.") && screen.contains("1 of 2"), "{screen}");
    bench.write("\n");
    assert_snapshot!(bench.screen(70, 14));
    bench.write("s");
    assert!(bench.screen(70, 14).contains("no match"));
}

#[test]
fn the_sidebar_can_be_hidden() {
    let mut bench = Bench::new();
    bench.write("/sidebar\n");
    assert!(!bench.screen(120, 30).contains("Tokens"));
    bench.write("/sidebar\n");
    assert!(bench.screen(120, 30).contains("Tokens"));
}

#[test]
fn a_subagent_folds_to_one_row_with_its_own_cost() {
    let started = |id: &str, kind: &str, subject: &str| json!({"type": "tool_started", "id": id, "name": "", "kind": kind, "subject": subject, "arguments": {}, "origin": "model"});
    let finished = |id: &str, output: &str| json!({"type": "tool_finished", "id": id, "name": "", "ok": true, "output": output, "milliseconds": 0, "files": []});
    let mut bench = Bench::new();
    bench.event(started("task", "subagent", "explore: Find the tax"));
    for file in ["a.py", "b.py", "c.py", "d.py"] {
        for event in [started(file, "read", file), finished(file, "pass")] {
            bench.event(json!({"type": "subagent", "task": "task", "name": "explore", "event": event}));
        }
        let call = Call::new(Stage::Build, "groq:fast", Tokens::new(90, 10), Cost::Exact("0.001".parse().unwrap()));
        bench.event(json!({"type": "usage", "task": "task", "call": call}));
    }
    assert_snapshot!(bench.screen(70, 13));
    bench.event(finished("task", "It is in d.py."));
    let folded = bench.screen(70, 13);
    assert!(folded.contains("4 calls · $0.004") && !folded.contains("d.py"), "{folded}");
    bench.control('o');
    let unfolded = bench.screen(70, 24);
    assert!(unfolded.contains("Read a.py") && unfolded.contains("It is in d.py."), "{unfolded}");
}

#[test]
fn help_that_is_longer_than_the_screen_is_read_from_its_start() {
    let mut bench = Bench::new();
    bench.write("/help\n");
    let screen = bench.screen(80, 24);
    assert!(screen.contains("/build") && screen.contains("ctrl+end for the latest"), "{screen}");
}
