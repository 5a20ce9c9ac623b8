//! One set of scenarios, run against every wire format.

use std::time::Duration;

use serde_json::json;
use zizou_ledger::{Cost, Decimal, Tokens};
use zizou_providers::{ErrorKind, Message, Part, Reply, Timeouts, ToolResult};
use zizou_testkit::{Answer, Format, Said, Server};

use crate::{KEY, PROVIDERS, ask, attempt, hello, model, named, providers};

fn two_calls() -> Said {
    let calls = vec![("save".into(), json!({"text": "é世🙂"})), ("list".into(), json!({}))];
    Said { text: "Déjà 世".into(), calls, thinks: true, ..Said::default() }
}

fn answered(reply: Reply) -> [Message; 2] {
    let results = reply.message.calls.iter().map(|call| ToolResult::ok(call, "the result")).collect();
    [Message::Assistant(reply.message), Message::Results(results)]
}

#[tokio::test]
async fn any_split_of_the_bytes_gives_the_same_reply_and_bill() {
    for (provider, format) in PROVIDERS {
        let sizes = [1, 2, 3, 5, 7, 64, 100_000];
        let server = Server::scripted(sizes.map(|size| two_calls().answer(format).in_chunks(size)));
        let model = model(&server, provider).await;
        for _ in sizes {
            let (reply, usage) = ask(&model, &hello()).await;
            let said = reply.unwrap().message;
            let calls: Vec<_> = said.calls.iter().map(|call| (call.name.clone(), call.arguments.clone())).collect();
            assert_eq!((said.text.as_str(), calls), ("Déjà 世", two_calls().calls), "{provider}");
            assert_ne!(said.calls[0].id, said.calls[1].id, "{provider}");
            assert_eq!(usage.tokens, Tokens::new(100, 50).with_cache_read(900), "{provider}");
            assert_eq!(usage.cost, Cost::Exact(Decimal::new(29, 4)), "{provider}");
        }
        assert_eq!(server.received()[0].header("x-zizou-stage"), "build");
    }
}

#[tokio::test]
async fn reasoning_goes_back_to_its_own_provider_and_no_other() {
    for (first, first_format) in PROVIDERS {
        for (second, second_format) in PROVIDERS {
            let server =
                Server::scripted([two_calls().answer(first_format), Said::text("Done.").answer(second_format)]);
            let mut history = hello();
            history.extend(answered(ask(&model(&server, first).await, &history).await.0.unwrap()));
            let stored: Vec<Message> = serde_json::from_str(&serde_json::to_string(&history).unwrap()).unwrap();
            ask(&model(&server, second).await, &stored).await.0.unwrap();

            let request = &server.received()[1];
            assert_eq!(request.contains("SIGNED"), first == second, "{first} to {second}");
            assert!(request.contains("é世🙂") && request.contains("the result"), "{first} to {second}");
        }
    }
}

#[tokio::test]
async fn an_image_is_sent() {
    for (provider, format) in PROVIDERS {
        let server = Server::scripted([Said::text("A dot.").answer(format)]);
        let image = Part::image("image/png", "UElYRUw=");
        ask(&model(&server, provider).await, &[Message::User(vec![image])]).await.0.unwrap();
        assert!(server.received()[0].contains("UElYRUw="), "{provider}");
    }
}

#[tokio::test]
async fn a_stream_that_ends_early_or_falls_silent_is_no_reply() {
    for (provider, format) in PROVIDERS {
        let server = Server::scripted([two_calls().cut(format), two_calls().cut(format).then_stall()]);
        let mut providers = providers(&server);
        let mut timeouts = Timeouts::default();
        timeouts.idle = Some(Duration::from_millis(20));
        providers.set_timeouts(timeouts);
        let model = providers.model(&format!("{provider}:model").parse().unwrap()).await.unwrap();
        for _ in 0..2 {
            assert_eq!(attempt(&model).await.unwrap_err().kind, ErrorKind::BrokenStream, "{provider}");
        }
    }
}

#[tokio::test]
async fn a_truncated_reply_is_asked_for_again_and_both_are_counted() {
    for (provider, format) in PROVIDERS {
        let cut_off = Said { truncated: true, ..two_calls() };
        let server = Server::scripted([cut_off.answer(format), Said::text("Whole.").answer(format)]);
        let (reply, usage) = ask(&model(&server, provider).await, &hello()).await;
        assert_eq!((reply.unwrap().message.calls.len(), usage.calls), (0, 2), "{provider}");
    }
}

#[tokio::test]
async fn a_reply_without_usage_has_no_exact_cost() {
    for (provider, format) in PROVIDERS {
        let server = Server::scripted([Said { no_usage: true, ..Said::text("Hi.") }.answer(format)]);
        let (_, usage) = ask(&model(&server, provider).await, &hello()).await;
        assert_eq!((usage.calls, usage.cost), (1, Cost::Unknown), "{provider}");
    }
}

#[tokio::test]
async fn an_empty_reply_can_be_sent_back() {
    for (provider, format) in PROVIDERS.into_iter().filter(|(name, _)| *name != "ollama") {
        let server = Server::scripted([Said::default().answer(format), Said::text("Hi.").answer(format)]);
        let model = model(&server, provider).await;
        let empty = ask(&model, &hello()).await.0.unwrap().message;
        ask(&model, &[Message::user("a"), Message::Assistant(empty), Message::user("b")]).await.0.unwrap();
        assert!(server.received()[1].contains("(no reply)"), "{provider}");
    }
}

#[tokio::test]
async fn a_bad_key_stops_at_once_and_is_never_shown() {
    for (provider, _) in &PROVIDERS[..5] {
        let server = Server::scripted([Answer::new(401, json!({"error": {"message": format!("Bad key {KEY}")}}))]);
        let error = ask(&model(&server, provider).await, &hello()).await.0.unwrap_err().to_string();
        assert!(error.contains("_API_KEY") && !error.contains(KEY), "{error}");
        assert_eq!(server.received().len(), 1);
    }
}

#[tokio::test]
async fn an_error_or_a_web_page_under_status_200_is_a_failure() {
    for (provider, _) in PROVIDERS {
        let error = Answer::new(200, json!({"error": {"message": "Overloaded", "code": 503}}));
        let server = Server::scripted([error, Answer::new(200, "<html><title>Sign in</title></html>")]);
        let model = model(&server, provider).await;
        assert_eq!(attempt(&model).await.unwrap_err().kind, ErrorKind::Overloaded, "{provider}");
        assert!(attempt(&model).await.unwrap_err().message.contains("Sign in"), "{provider}");
    }
}

#[tokio::test]
async fn keep_alives_are_not_progress() {
    let blank = json!({"choices": [{"delta": {"content": " "}}], "message": {"content": " "}, "type": "ping"});
    for (provider, format) in PROVIDERS {
        let keep_alive =
            if format == Format::Ollama { format!("\n{blank}\n") } else { format!(": ping\n\ndata: {blank}\n\n") };
        let before_the_first_token = Answer::new(200, "").then_repeat(&keep_alive);
        let server = Server::scripted([before_the_first_token, two_calls().cut(format).then_repeat(&keep_alive)]);
        let mut providers = providers(&server);
        let mut timeouts = Timeouts::default();
        timeouts.first_token = Some(Duration::from_millis(200));
        timeouts.idle = Some(Duration::from_millis(20));
        providers.set_timeouts(timeouts);
        let model = named(&providers, &format!("{provider}:model")).await;
        for _ in 0..2 {
            assert!(attempt(&model).await.unwrap_err().message.contains("no progress"), "{provider}");
        }
    }
}

#[tokio::test]
async fn an_endless_reply_is_dropped_at_its_limit_and_not_asked_for_again() {
    let piece = "word ".repeat(100_000);
    let text = json!({"content": piece});
    let arguments = json!({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]});
    let call = json!({"tool_calls": [{"function": {"name": "list", "arguments": "{}"}}]});
    for (delta, limit) in [(text, "8 MiB"), (arguments, "34 MiB"), (call, "4096 calls")] {
        let event = format!("data: {}\n\n", json!({"choices": [{"delta": delta}]}));
        let server = Server::scripted([Answer::new(200, "").then_repeat(&event)]);
        let error = ask(&model(&server, "named").await, &hello()).await.0.unwrap_err().to_string();
        assert!(error.contains(limit), "{error}");
    }
}
