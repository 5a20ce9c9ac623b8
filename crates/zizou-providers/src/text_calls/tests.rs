use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

fn tools() -> Vec<ToolSpec> {
    let properties = json!({"path": {"type": "string"}, "content": {"type": "string"}});
    vec![ToolSpec::new("save", "", json!({"type": "object", "properties": properties, "required": ["path"]}))]
}

fn arguments(text: &str) -> Vec<Value> {
    let calls = rescue_calls(text, &tools()).map(|rescued| rescued.calls).unwrap_or_default();
    calls.into_iter().map(|call| call.arguments).collect()
}

const JSON: &str = r#"{"name": "save", "arguments": {"path": "a"}}"#;

#[test]
fn every_spelling_is_read() {
    let spellings = [
        JSON.to_owned(),
        format!("```json\n{JSON}\n```"),
        format!("I'll store it.\n```json\n{JSON}\n```"),
        format!("Storing.\n<tool_call>\n{JSON}\n</tool_call>"),
        format!("<think>hm</think>{{\"tool_calls\": [{{\"type\": \"function\", \"function\": {JSON}}}]}}"),
        format!("[TOOL_CALLS] [{JSON}]"),
        format!("<tools>\n{JSON}\n</tools>"),
        format!("<function_call>{JSON}</function_call>"),
        format!("<TOOLCALL>[{JSON}]</TOOLCALL>"),
        format!("<tool_calls>\n<tool_call>{JSON}</tool_call>\n</tool_calls>"),
        format!("{JSON}\n\nThat stores the file."),
        format!("```json\n{JSON}\n```\nI'll wait for the result."),
        format!("<tool_call>{JSON}</tool_call> I'll wait for the result."),
        r#"[TOOL_CALLS]save[ARGS]{"path": "a"}"#.into(),
        r#"<|python_tag|>{"name": "save", "parameters": {"file_path": "a"}}"#.into(),
        r#"<tool_call>{"name": "save", "arguments": "{\"path\": \"a\"}"}</tool_call>"#.into(),
        r#"<function=save>{"path": "a"}</function>"#.into(),
        "<tool_call>\n<function=save>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>".into(),
        "<tool_call>save\n<arg_key>path</arg_key>\n<arg_value>a</arg_value>\n</tool_call>".into(),
        "<minimax:tool_call><invoke name=\"save\"><parameter name=\"path\">a</parameter></invoke></minimax:tool_call>"
            .into(),
        "<|tool_call_start|>[save(path='a')]<|tool_call_end|>".into(),
        "```tool_code\nsave(path=\"a\")\n```".into(),
        "<|tool_call>call:save{path:<|\"|>a<|\"|>}<tool_call|>".into(),
        r#"<｜tool▁call▁begin｜>save<｜tool▁sep｜>{"path": "a"}<｜tool▁call▁end｜>"#.into(),
        "<｜tool▁call▁begin｜>function<｜tool▁sep｜>save\n```json\n{\"path\": \"a\"}\n```<｜tool▁call▁end｜>".into(),
        r#"<|channel|>commentary to=functions.save <|constrain|>json<|message|>{"path": "a"}<|call|>"#.into(),
        r#"<|tool_call_begin|> functions.save:0 <|tool_call_argument_begin|> {"path": "a"} <|tool_call_end|>"#.into(),
    ];
    for text in spellings {
        assert_eq!(arguments(&text), [json!({"path": "a"})], "{text}");
    }
}

#[test]
fn what_is_only_shown_never_runs() {
    let shown = [
        format!("Write it as `<tool_call>{JSON}</tool_call>` in the reply."),
        format!("The format:\n```xml\n<tool_call>{JSON}</tool_call>\n```\nNothing more."),
        format!("Your entry should be:\n```json\n{JSON}\n```"),
        format!("Let me show an example:\n```json\n{JSON}\n```"),
        format!("For example:\n<tool_call>{JSON}</tool_call>"),
        format!("Sending <tool_call>{JSON}</tool_call> stores the file."),
        format!("Sending <tool_call>{JSON}</tool_call> Stores the file."),
        format!("{JSON} is what a call holds."),
        format!("```json\n{JSON}\n```\nThat is an example of a call."),
        r#"<tools>{"name": "save", "description": "", "parameters": {"type": "object"}}</tools>"#.into(),
        format!("> <tool_call>{JSON}</tool_call>"),
        format!("<think>Maybe <tool_call>{JSON}</tool_call></think>No."),
        format!("<think>Maybe <tool_call>{JSON}</tool_call>"),
        format!("<tool_call>{JSON}</tool_call><tool_call>{{\"name\": \"sa"),
        r#"{"name": "nightly", "arguments": {"path": "a"}}"#.into(),
        r#"{"name": "save", "arguments": {"size": 1}}"#.into(),
    ];
    for text in shown {
        assert_eq!(arguments(&text), [] as [Value; 0], "{text}");
    }
}

#[test]
fn calls_may_share_a_line() {
    for separator in ["", " ", ", ", "; "] {
        let both = format!("{JSON}{separator}{JSON}");
        for text in [format!("<tool_call>{both}</tool_call>"), format!("{both}\nDone."), both] {
            assert_eq!(arguments(&text).len(), 2, "{text}");
        }
    }
}

#[test]
fn whitespace_in_a_value_survives() {
    let text =
        "Done.<function=save><parameter=path>a</parameter><parameter=content>\n    x `y`\n\n</parameter></function>";
    let rescued = rescue_calls(text, &tools()).unwrap();
    assert_eq!((rescued.text.as_str(), &rescued.calls[0].arguments["content"]), ("Done.", &json!("    x `y`\n")));
}

#[test]
fn deep_nesting_is_refused() {
    assert!(arguments(&format!("save(path={})", "[".repeat(100_000))).is_empty());
    assert!(arguments(&format!("<tool_call>{}", "{\"function\":".repeat(100_000))).is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2_000, ..ProptestConfig::default() })]

    #[test]
    fn any_jumble_gives_only_offered_tools(picks in prop::collection::vec(any::<prop::sample::Index>(), 0..12)) {
        let extra = ["save", JSON, "{", "}", "(", "'", "\\", "\\u", "`", "```", "\n", "é", ">", "=", "<think>", "[", "call:"];
        let pieces: Vec<_> = OPENERS.iter().map(|(opener, _)| *opener).chain(WRAPPERS.iter().copied()).chain(extra).collect();
        let text: String = picks.iter().map(|pick| *pick.get(&pieces)).collect();
        let calls = rescue_calls(&text, &tools()).map(|rescued| rescued.calls).unwrap_or_default();
        prop_assert!(calls.iter().all(|call| call.name == "save"));
    }
}
