//! What only one provider does.

use serde_json::{Value, json};
use zizou_ledger::{Cost, Stage};
use zizou_providers::{Delta, ErrorKind, Message, Request, SetupError, Tier, ToolResult, ToolSpec};
use zizou_testkit::{Answer, Format, Said, Server};

use crate::{ask, attempt, hello, model, providers};

fn chat(deltas: &[Value], usage: Value) -> Answer {
    let chunks = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})).chain([json!({"usage": usage})]);
    Answer::new(200, chunks.map(|chunk| format!("data: {chunk}\n\n")).collect::<String>() + "data: [DONE]\n\n")
}

#[tokio::test]
async fn calls_are_told_apart_however_a_server_numbers_them() {
    let fragment = |index: Value, id: Value, name: Value, arguments: &str| json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]});
    for (index, ids) in [
        (json!(null), [json!("x"), json!("y")]),
        (json!(0), [json!("x"), json!("y")]),
        (json!(0), [json!(""), json!(null)]),
    ] {
        let deltas = [
            fragment(index.clone(), ids[0].clone(), json!("a"), "{\"n\":"),
            fragment(index.clone(), json!(null), json!(null), "1}"),
            fragment(index, ids[1].clone(), json!("b"), ""),
        ];
        let server = Server::scripted([chat(&deltas, json!(null))]);
        let calls = attempt(&model(&server, "named").await).await.unwrap().message.calls;
        let calls: Vec<_> = calls.iter().map(|call| (call.name.as_str(), call.arguments.clone())).collect();
        assert_eq!(calls, [("a", json!({"n": 1})), ("b", json!({}))]);
    }
}

#[tokio::test]
async fn openrouters_charge_wins_and_its_reasoning_is_joined() {
    let detail = |text: &str, signature: Value| json!({"reasoning_details": [{"type": "reasoning.text", "text": text, "signature": signature}]});
    let deltas = [detail("a", json!(null)), detail("b", json!("SIGNED")), json!({"content": "Hi."})];
    let server = Server::scripted([
        chat(&deltas, json!({"prompt_tokens": 5, "cost": 4.12e-7})),
        Said::text("x").answer(Format::Chat),
    ]);
    let model = model(&server, "openrouter").await;
    let (reply, usage) = ask(&model, &hello()).await;
    assert_eq!(usage.cost, Cost::Exact("0.000000412".parse().unwrap()));

    ask(&model, &[Message::Assistant(reply.unwrap().message)]).await.0.unwrap();
    let replayed = &server.received()[1].body["messages"][1]["reasoning_details"];
    assert_eq!(replayed, &json!([{"type": "reasoning.text", "text": "ab", "signature": "SIGNED"}]));
}

#[tokio::test]
async fn opaque_fields_and_reasoning_go_back_where_they_came_from() {
    let thinking =
        |text: &str| json!({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]});
    let signed = json!({"google": {"thought_signature": "SIGNED"}});
    let call =
        json!({"index": 0, "id": "a", "function": {"name": "save", "arguments": "null"}, "extra_content": signed});
    let deltas = [thinking("H"), thinking("m."), json!({"reasoning_opaque": "SEALED", "tool_calls": [call]})];
    let server = Server::scripted([chat(&deltas, json!(null)), Said::text("Done.").answer(Format::Chat)]);
    let model = model(&server, "named").await;
    let said = ask(&model, &hello()).await.0.unwrap().message;
    assert_eq!(said.calls[0].arguments, json!({}));

    ask(&model, &[Message::Assistant(said)]).await.0.unwrap();
    let replayed = &server.received()[1].body["messages"][1];
    assert_eq!(replayed["content"], thinking("Hm.")["content"]);
    assert_eq!(
        (&replayed["reasoning_opaque"], &replayed["tool_calls"][0]["extra_content"]),
        (&json!("SEALED"), &signed)
    );
}

#[tokio::test]
async fn a_cut_call_is_noticed_whatever_the_server_calls_it() {
    let call =
        |arguments: &str| json!({"tool_calls": [{"id": "a", "function": {"name": "save", "arguments": arguments}}]});
    let ending = |arguments, native: &str, usage: Value| {
        let choice = json!({"delta": call(arguments), "finish_reason": "tool_calls", "native_finish_reason": native});
        Answer::new(200, format!("data: {}\n\n", json!({"choices": [choice], "usage": usage})))
    };
    let used = |output: u64| json!({"prompt_tokens": 9, "completion_tokens": output});
    let cases = [
        (ending("{}", "max_output_tokens", used(5)), true),
        (ending("{}", "", used(2_048)), true),
        (ending("{\"a\": \"b", "", json!(null)), true),
        (ending("{\"a\": \"b", "", used(5)), false),
        (ending("{}", "tool_use", used(9_000)), false),
    ];
    for (number, (answer, is_cut)) in cases.into_iter().enumerate() {
        let server = Server::scripted([answer]);
        assert_eq!(attempt(&model(&server, "named").await).await.unwrap().truncated, is_cut, "case {number}");
    }
}

#[tokio::test]
async fn a_patch_is_raw_text_on_responses_and_an_argument_elsewhere() {
    let parameters = json!({"type": "object", "properties": {"input": {"type": "string"}}});
    let tools = [ToolSpec::new("apply_patch", "Patches.", parameters).with_text_argument("input")];
    let item = json!({"type": "custom_tool_call", "call_id": "a", "name": "apply_patch", "input": "*** \"x\"\n"});
    let event = json!({"type": "response.completed", "response": {"output": [item]}});
    let server = Server::scripted([
        Answer::new(200, format!("data: {event}\n\n")),
        Answer::new(400, json!({"error": {"message": "Invalid value: 'custom'."}})),
        Said::text("Done.").answer(Format::Responses),
        Said::text("Done.").answer(Format::Chat),
    ]);
    let mut history = hello();
    let send = async |name: &str, history: &[Message]| {
        let mut request = Request::new(Stage::Build, "", history);
        request.tools = &tools;
        model(&server, name).await.respond(&request, &mut |_| {}).await.unwrap().message
    };
    let mut said = send("openai:balanced", &history).await;
    assert_eq!(said.calls[0].arguments, json!({"input": "*** \"x\"\n"}));
    said.forget_reasoning();
    let results = Message::Results(vec![ToolResult::ok(&said.calls[0], "Applied.")]);
    history.extend([Message::Assistant(said), results]);
    send("openai:balanced", &history).await;
    send("openrouter:openai/gpt-6.2-sol", &history).await;

    let sent = server.received();
    let kinds =
        |n: usize| ["/tools/0/type", "/input/1/type", "/input/2/type"].map(|at| sent[n].body.pointer(at).unwrap());
    assert_eq!(kinds(1), ["custom", "custom_tool_call", "custom_tool_call_output"]);
    assert_eq!(sent[1].body["input"][1], item);
    assert_eq!(kinds(2), ["function", "function_call", "function_call_output"]);
    assert_eq!(sent[3].body["tools"][0]["function"]["parameters"], tools[0].parameters);
}

#[tokio::test]
async fn geminis_bare_error_between_events_is_seen() {
    let stream =
        "data: {\"candidates\":[]}\n\n{\n  \"error\": {\n    \"code\": 429,\n    \"message\": \"Slow.\"\n  }\n}\n";
    let server = Server::scripted([Answer::new(200, stream)]);
    assert_eq!(attempt(&model(&server, "google").await).await.unwrap_err().kind, ErrorKind::RateLimit);
}

#[tokio::test]
async fn a_thinking_model_gets_its_native_effort_room_to_think_and_no_temperature() {
    let cases = [
        ("anthropic:balanced", Format::Anthropic, "/output_config/effort", json!("medium")),
        ("anthropic:balanced", Format::Anthropic, "/max_tokens", json!(10_240)),
        ("anthropic:claude-haiku-4-5", Format::Anthropic, "/thinking/budget_tokens", json!(8_192)),
        ("openai:balanced", Format::Responses, "/reasoning/effort", json!("medium")),
        ("google:balanced", Format::Gemini, "/generationConfig/thinkingConfig/thinkingLevel", json!("MEDIUM")),
        ("openrouter:balanced", Format::Chat, "/reasoning/effort", json!("medium")),
    ];
    for (name, format, pointer, value) in cases {
        let server = Server::scripted([Said::text("Hi.").answer(format)]);
        ask(&model(&server, name).await, &hello()).await.0.unwrap();
        let request = &server.received()[0];
        assert_eq!(request.body.pointer(pointer), Some(&value), "{name}");
        assert!(!request.contains("temperature"), "{name}");
    }
}

#[tokio::test]
async fn reasoning_signed_over_another_system_prompt_is_dropped() {
    let thought = Said { thinks: true, ..Said::text("Hi.") };
    let server = Server::scripted([thought.answer(Format::Anthropic), thought.answer(Format::Anthropic)]);
    let model = model(&server, "anthropic").await;
    let history = [Message::Assistant(attempt(&model).await.unwrap().message), Message::user("More.")];
    ask(&model, &history).await.0.unwrap();
    assert!(!server.received()[1].contains("SIGNED"));
}

#[tokio::test]
async fn a_prompt_that_ollama_cut_is_noticed() {
    let server = Server::scripted([Said::text("Hi.").answer(Format::Ollama)]);
    let (model, long) = (model(&server, "ollama").await, [Message::user("word ".repeat(8_000))]);
    let mut warned = false;
    let request = Request::new(Stage::Build, "", &long);
    model.respond(&request, &mut |delta| warned |= matches!(delta, Delta::Warning(_))).await.unwrap();
    assert!(warned);
    assert_eq!(server.received()[0].body["options"]["num_ctx"], 16_384);
}

#[tokio::test]
async fn tier_and_price_follow_the_provider_and_not_its_address() {
    let server = Server::scripted([]);
    for (name, tier, free) in
        [("named:x", Tier::Local, true), ("ollama:x", Tier::Local, true), ("groq:x", Tier::Hosted, false)]
    {
        let model = model(&server, name).await;
        assert_eq!((model.info().tier, model.info().tariff.is_some()), (tier, free), "{name}");
    }
}

#[tokio::test]
async fn a_retired_model_names_its_successor() {
    let server = Server::scripted([]);
    let error = providers(&server).model(&"openai:gpt-5-mini".parse().unwrap()).await.err().unwrap();
    assert!(matches!(error, SetupError::Retired { successor, .. } if successor == "openai:gpt-6.1-terra"));
}

#[tokio::test]
async fn a_pull_reports_progress_and_failure() {
    let lines = "{\"status\":\"pulling\",\"total\":9,\"completed\":3}\n{\"status\":\"success\"}\n";
    let server = Server::scripted([Answer::new(200, lines), Answer::new(200, "{\"error\":\"no such model\"}\n")]);
    let ollama = providers(&server).ollama().unwrap();
    let mut seen = Vec::new();
    ollama.pull("a", |progress| seen.push((progress.completed, progress.total))).await.unwrap();
    assert_eq!(seen, [(3, 9)]);
    assert!(ollama.pull("b", |_| {}).await.unwrap_err().message.contains("no such model"));
}
