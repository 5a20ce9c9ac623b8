//! Tool calls for a model that has no native ones.

use serde_json::{Value, json};
use zizou_ledger::{Ledger, Price, Stage, Tariff, Tokens};
use zizou_providers::{
    CallError, Client, Delta, ErrorKind, Message, Model, ModelError, Profile, Progress, Reply, Request, SchemaTools,
    ScriptedModel, ToolResult, ToolSpec,
};

use crate::hello;

fn tools() -> [ToolSpec; 2] {
    let text = json!({"type": "string"});
    let read =
        json!({"type": "object", "properties": {"path": text, "limit": {"type": "integer"}}, "required": ["path"]});
    let write =
        json!({"type": "object", "properties": {"path": text, "content": text}, "required": ["path", "content"]});
    [
        ToolSpec::new("read", "Read a file.", read),
        ToolSpec::new("write", "Write one.", write).with_text_argument("content"),
    ]
}

fn plain(replies: impl IntoIterator<Item = Reply>) -> ScriptedModel {
    let model = ScriptedModel::strict().with_info(|info| info.tools = false);
    replies.into_iter().fold(model, |model, reply| model.then(Stage::Build, reply))
}

fn chooses(name: &str, arguments: Value) -> Reply {
    Reply::text(json!({"name": name, "arguments": arguments}).to_string())
}

#[derive(Default)]
struct Seen {
    text: String,
    drafts: Vec<(String, String)>,
    warnings: Vec<String>,
    sent: Vec<Value>,
}

async fn call(model: &SchemaTools, ledger: &Ledger, messages: &[Message]) -> (Result<Reply, CallError>, Seen) {
    let tools = tools();
    let mut request = Request::new(Stage::Build, "Be brief.", messages);
    request.tools = &tools;
    let mut seen = Seen::default();
    let mut observe = |progress: Progress<'_>| match progress {
        Progress::Sending(request) => seen.sent.push(json!(request)),
        Progress::Delta(Delta::Text(text)) => seen.text += text,
        Progress::Delta(Delta::Draft { path, text, .. }) => seen.drafts.push((path.into(), text.into())),
        Progress::Delta(Delta::Warning(text)) => seen.warnings.push(text.into()),
        _ => {}
    };
    let reply = Client::new(ledger.clone()).call(model, request, &mut observe).await;
    (reply, seen)
}

async fn ask(model: &ScriptedModel) -> (Reply, Seen) {
    let (reply, seen) = call(&SchemaTools::new(model.clone()), &Ledger::new(), &hello()).await;
    (reply.unwrap(), seen)
}

#[tokio::test]
async fn a_model_with_native_tools_is_left_alone() {
    let model = ScriptedModel::strict().then(Stage::Build, Reply::text("Hi."));
    assert_eq!(ask(&model).await.1.text, "Hi.");
    let request = &model.requests()[0];
    assert_eq!((request.system.as_str(), request.tools.len(), &request.schema), ("Be brief.", 2, &None));
}

#[tokio::test]
async fn the_text_is_asked_for_apart_and_each_request_is_counted_and_shown() {
    let model = plain([chooses("write", json!({"path": "a.py"})), Reply::text("x = 1")]);
    let ledger = Ledger::new();
    let (reply, seen) = call(&SchemaTools::new(model.clone()), &ledger, &hello()).await;
    assert_eq!(reply.unwrap().message.calls[0].arguments, json!({"path": "a.py", "content": "x = 1\n"}));
    assert_eq!((seen.text.as_str(), seen.drafts), ("", vec![("a.py".into(), "x = 1".into())]));
    assert_eq!(ledger.usage().calls, 2);

    let [choosing, writing] = &seen.sent[..] else { panic!("two requests were to be sent") };
    assert!(choosing["system"].as_str().unwrap().contains("read(path, limit?): Read a file."));
    assert_eq!(choosing["tools"], json!([]));
    assert!(!choosing["schema"].to_string().contains("content"));
    assert_eq!([&writing["prefill"], &writing["stop"]], ["```py\n", "\n```\n"]);
    assert_eq!((&writing["schema"], &writing["stage"]), (&json!(null), &json!("build")));
}

#[tokio::test]
async fn a_call_that_carries_its_text_is_used_as_it_stands() {
    let arguments = json!({"path": "a.txt", "content": "x"});
    let (reply, _) = ask(&plain([chooses("write", arguments.clone())])).await;
    assert_eq!(reply.message.calls[0].arguments, arguments);
}

#[tokio::test]
async fn finish_and_plain_prose_are_answers() {
    for said in [chooses("finish", json!({"summary": "Done."})), Reply::text("Done.")] {
        let (reply, seen) = ask(&plain([said])).await;
        assert_eq!((reply.message.text.as_str(), seen.text.as_str()), ("Done.", "Done."));
        assert!(reply.message.calls.is_empty());
    }
}

#[tokio::test]
async fn the_prompt_only_grows_at_its_end() {
    let finish = chooses("finish", json!({"summary": "Done."}));
    let model = plain([chooses("write", json!({"path": "a.py"})), Reply::text("x = 1"), finish]);
    let said = ask(&model).await.0.message;
    let results = Message::Results(vec![ToolResult::ok(&said.calls[0], "Created.")]);
    let history = [Message::user("Hello."), Message::Assistant(said), results, Message::user("Go on.")];
    call(&SchemaTools::new(model.clone()), &Ledger::new(), &history).await.0.unwrap();

    let requests = model.requests();
    let (earlier, added) = requests[2].messages.split_at(3);
    assert_eq!(earlier, requests[1].messages);
    let added: Vec<_> = added.iter().map(Message::text).collect();
    assert_eq!(added, ["```py\nx = 1\n```", "write gave:\nCreated.\n\nGo on."]);
}

#[tokio::test]
async fn the_cap_stops_the_request_for_the_text() {
    let costly = chooses("write", json!({"path": "a.py"})).using(Tokens::new(1_000_000, 0));
    let model = plain([costly]).with_info(|info| info.tariff = Some(Tariff::flat(Price::new(2.into(), 2.into()))));
    let (reply, _) = call(&SchemaTools::new(model), &Ledger::new().with_cap(Some(1.into())), &hello()).await;
    assert!(matches!(reply, Err(CallError::Cap(_))));
}

#[tokio::test]
async fn text_that_was_cut_off_is_asked_for_again() {
    let mut cut = Reply::text("x =");
    cut.truncated = true;
    let (reply, _) = ask(&plain([chooses("write", json!({"path": "a.py"})), cut, Reply::text("x = 1")])).await;
    assert_eq!(reply.message.calls[0].arguments["content"], "x = 1\n");
}

#[tokio::test]
async fn a_server_that_refuses_tools_is_remembered() {
    let model = ScriptedModel::strict();
    model.push(Stage::Build, Err(ModelError::new(ErrorKind::NoTools, "No tools.")));
    let wrapped = SchemaTools::new(model.clone());
    for warnings in [1, 0] {
        model.push(Stage::Build, Ok(chooses("read", json!({"path": "a"}))));
        let (reply, seen) = call(&wrapped, &Ledger::new(), &hello()).await;
        assert_eq!((reply.unwrap().message.calls[0].name.as_str(), seen.warnings.len()), ("read", warnings));
    }
}

#[tokio::test]
async fn a_required_call_has_no_finish_and_a_small_model_gives_a_short_reason() {
    let reason = "é".repeat(200);
    let model = plain([chooses("judge", json!({"reason": reason}))]).with_info(|info| info.profile = Profile::Small);
    let tools = [ToolSpec::new("judge", "", json!({"type": "object", "properties": {"reason": {"type": "string"}}}))];
    let messages = hello();
    let mut request = Request::new(Stage::Build, "", &messages);
    request.tools = &tools;
    request.must_call = true;
    let reply = SchemaTools::new(model.clone()).respond(&request, &mut |_| {}).await.unwrap();
    assert_eq!(reply.message.calls[0].arguments["reason"], format!("{reason}…"));
    assert_eq!(model.requests()[0].schema.as_ref().unwrap()["properties"]["name"], json!({"enum": ["judge"]}));
}

#[tokio::test]
async fn without_a_client_the_reply_counts_both_requests() {
    let used = Tokens::new(10, 1);
    let model = plain([chooses("write", json!({"path": "a"})).using(used), Reply::text("x").using(used)]);
    let (tools, messages) = (tools(), hello());
    let mut request = Request::new(Stage::Build, "", &messages);
    request.tools = &tools;
    let reply = SchemaTools::new(model).respond(&request, &mut |_| {}).await.unwrap();
    assert_eq!(reply.tokens, Some(Tokens::new(20, 2)));
}
