//! Errors that must not end the turn.

use serde_json::{Value, json};
use zizou_ledger::{Cost, Ledger, Stage};
use zizou_providers::{Client, ErrorKind, Message, Part, Request, Window};
use zizou_testkit::{Answer, Format, Said, Server};

use crate::{ask, attempt, hello, model, providers};

fn refusal(status: u16, message: &str) -> Answer {
    Answer::new(status, json!({"error": {"type": "invalid_request_error", "message": message}}))
}

fn events(events: &[Value]) -> Answer {
    Answer::new(200, events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>())
}

#[tokio::test]
async fn a_refused_field_is_mended_once_and_remembered() {
    let cases = [
        ("openai:balanced", Format::Responses, "/reasoning/summary", "Verify to generate reasoning summaries."),
        ("named:model", Format::Chat, "/max_tokens", "Unsupported: 'max_tokens'. Use 'max_completion_tokens' instead."),
        ("named:model", Format::Chat, "/stream_options", "unknown field stream_options"),
        ("groq:model", Format::Chat, "/reasoning_effort", "`reasoning_effort` is not supported with this model"),
        ("anthropic:balanced", Format::Anthropic, "/cache_control", "cache_control: Extra inputs are not permitted"),
        ("google:balanced", Format::Gemini, "/generationConfig/thinkingConfig", "Thinking is not enabled"),
    ];
    for (name, format, field, message) in cases {
        let server = Server::start(move |request| match request.body.pointer(field) {
            Some(_) => refusal(400, message),
            None => Said::text("Hi.").answer(format),
        });
        let model = model(&server, name).await;
        ask(&model, &hello()).await.0.unwrap();
        let learning = server.received().len();
        let (_, usage) = ask(&model, &hello()).await;
        assert!(learning > 1, "{field} was never sent");
        assert_eq!((server.received().len(), usage.calls), (learning + 1, 1), "{field}");
    }
}

#[tokio::test]
async fn a_field_that_was_not_at_fault_is_sent_again() {
    let server = Server::start(|_| refusal(400, "The temperature in here is too high."));
    let model = model(&server, "named").await;
    for _ in 0..2 {
        assert_eq!(attempt(&model).await.unwrap_err().kind, ErrorKind::Rejected);
    }
    let has_it: Vec<_> = server.received().iter().map(|request| request.contains("temperature")).collect();
    assert_eq!(has_it, [true, false, true, false]);
}

#[tokio::test]
async fn the_window_shrinks_to_what_the_account_affords() {
    let poor = refusal(402, "This request requires more credits, or fewer max_tokens. You can only afford 1500.");
    let server = Server::scripted([poor, Said::text("Hi.").answer(Format::Chat)]);
    ask(&model(&server, "openrouter").await, &hello()).await.0.unwrap();
    assert_eq!(server.received()[1].body["max_tokens"], 1_500);
}

#[tokio::test]
async fn a_model_that_turns_out_to_think_gets_room_even_for_a_short_answer() {
    let cut = Said { thinks: true, truncated: true, ..Said::default() };
    let server = Server::scripted([cut.answer(Format::Chat), Said::text("Yes.").answer(Format::Chat)]);
    let messages = hello();
    let mut request = Request::new(Stage::Verify, "", &messages);
    request.window = Window::Fixed(300);
    let reply = Client::new(Ledger::new()).call(&model(&server, "named").await, request, &mut |_| {}).await.unwrap();
    assert_eq!((reply.message.text.as_str(), &server.received()[1].body["max_tokens"]), ("Yes.", &json!(8_492)));
}

#[tokio::test]
async fn a_call_that_failed_validation_is_explained_to_the_model() {
    let invalid = json!({"error": {"code": "tool_use_failed", "message": "missing properties: 'path'"}});
    let server = Server::scripted([Answer::new(400, invalid), Said::text("Hi.").answer(Format::Chat)]);
    ask(&model(&server, "groq").await, &hello()).await.0.unwrap();
    assert!(server.received()[1].contains("missing properties: 'path'"));
}

#[tokio::test]
async fn an_error_that_only_repeats_a_cut_is_a_cut() {
    let cut = json!({"choices": [{"delta": {"content": "Ha"}, "finish_reason": "length"}]});
    let error = json!({"error": {"code": 400, "message": "Token limit"}, "usage": {"prompt_tokens": 7}});
    let server = Server::scripted([events(&[cut, error])]);
    let reply = attempt(&model(&server, "openrouter").await).await.unwrap();
    assert_eq!((reply.truncated, reply.tokens.unwrap().input), (true, 7));
}

#[tokio::test]
async fn a_refusal_before_any_output_is_not_billed() {
    let start = json!({"type": "message_start", "message": {"usage": {"input_tokens": 1_000}}});
    let said = json!({"type": "content_block_start", "content_block": {"type": "text", "text": "Well"}});
    let end = json!({"type": "message_delta", "delta": {"stop_reason": "refusal"}, "usage": {"output_tokens": 0}});
    let stop = json!({"type": "message_stop"});
    let at_once = events(&[start.clone(), end.clone(), stop.clone()]);
    let server = Server::scripted([at_once, events(&[start, said, end, stop])]);
    let model = model(&server, "anthropic").await;
    assert_eq!(ask(&model, &hello()).await.1.cost, Cost::FREE);
    assert_eq!(ask(&model, &hello()).await.1.cost.usd(), Some("0.01".parse().unwrap()));
}

#[tokio::test]
async fn only_a_request_with_an_image_can_have_one_refused() {
    let server = Server::start(|_| refusal(400, "An image is over 8000 pixels tall."));
    let model = model(&server, "anthropic").await;
    assert_eq!(attempt(&model).await.unwrap_err().kind, ErrorKind::Rejected);
    let image = [Message::User(vec![Part::image("image/png", "UElYRUw=")])];
    let refused = model.respond(&Request::new(Stage::Build, "", &image), &mut |_| {}).await;
    assert_eq!(refused.unwrap_err().kind, ErrorKind::RefusedImage);
}

#[tokio::test]
async fn a_free_key_moves_every_model_to_the_free_one_which_costs_nothing() {
    let server = Server::start(|request| match request.path.contains("hydrogen") {
        true => Said::text("Hi.").answer(Format::Gemini),
        false => refusal(429, "Quota exceeded for generate_content_free_tier_requests, limit: 0"),
    });
    let providers = providers(&server);
    let tier = providers.free_tier("google").unwrap();
    for name in ["google:balanced", "google:max"] {
        let model = tier.behind(model(&server, name).await);
        let (reply, usage) = ask(&model, &hello()).await;
        assert_eq!((reply.unwrap().message.text.as_str(), usage.cost), ("Hi.", Cost::FREE));
        assert_eq!(model.info().id, "google:gemini-4-hydrogen");
    }
    assert_eq!(server.received().len(), 3);
    assert!(providers.free_tier("anthropic").is_none());
}
