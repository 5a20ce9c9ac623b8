//! The catalog's providers, gateways, keys from commands, and proxies.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use serde_json::json;
use zizou_ledger::{Cost, Ledger, Stage};
use zizou_providers::{Api, CallError, Client, Edits, Provider, Providers, Reasoning, Request, SetupError, Tier};
use zizou_testkit::{Answer, Folder, Format, Said, Server};

use crate::{KEY, ask, attempt, hello, model, named, providers, with_variables};

fn with_gateway(gateway: Provider, variables: &[(&str, &str)]) -> Providers {
    let mut providers = with_variables(variables);
    providers.insert(gateway);
    providers
}

#[tokio::test]
async fn a_provider_of_the_catalog_needs_only_its_key() {
    let server = Server::scripted([Said::text("Hi.").answer(Format::Chat)]);
    let providers = with_variables(&[("DEEPSEEK_API_KEY", KEY), ("DEEPSEEK_BASE_URL", server.url())]);
    assert_eq!(providers.first_available().await.unwrap().name(), "deepseek");
    let model = named(&providers, "deepseek:balanced").await;
    assert_eq!(model.info().tier, Tier::Hosted);
    assert!(matches!(ask(&model, &hello()).await.1.cost, Cost::Exact(usd) if !usd.is_zero()));
    assert_eq!(server.received()[0].header("authorization"), format!("Bearer {KEY}"));

    let without = providers.model(&"togetherai:fast".parse().unwrap()).await.err().unwrap();
    assert!(without.to_string().contains("TOGETHER_API_KEY"), "{without}");
}

#[tokio::test]
async fn a_general_token_works_by_name_and_stays_with_commands() {
    let server = Server::scripted([Said::text("Hi.").answer(Format::Chat)]);
    let mut providers = with_variables(&[("HF_TOKEN", KEY), ("HUGGINGFACE_BASE_URL", server.url())]);
    assert!(providers.all().iter().all(|provider| provider.key().is_none()));
    providers.insert(providers.get("huggingface").unwrap().clone().with_header("x-hf-bill-to", "team"));
    assert!(!providers.key_variables().contains(&"HF_TOKEN"));
    attempt(&named(&providers, "huggingface:fast").await).await.unwrap();
}

#[test]
fn every_pick_is_in_the_catalog_with_a_price() {
    let providers = with_variables(&[]);
    let catalogued = providers.catalogued();
    for provider in ["azure", "bedrock", "vertex", "deepseek", "mistral", "xai"] {
        for effort in zizou_providers::Effort::ALL {
            let id = format!("{provider}:{}", providers.catalog().pick(provider, *effort).unwrap());
            assert!(catalogued.iter().any(|info| info.id == id && info.tariff.is_some()), "{id}");
        }
    }
}

#[tokio::test]
async fn a_hosted_model_starts_with_room_for_a_file_and_an_unknown_one_may_think() {
    let server = Server::scripted([]);
    for (name, tokens, thinks) in
        [("openrouter:new", 32_768, true), ("groq:new", 2_048, true), ("named:new", 2_048, false)]
    {
        let model = model(&server, name).await;
        assert_eq!((model.info().window(Reasoning::Medium).tokens(), model.info().thinks), (tokens, thinks), "{name}");
    }
    for (name, edits) in
        [("openai:gpt-7", Edits::Patch), ("openai:gpt-4o", Edits::Replace), ("groq:fast", Edits::Replace)]
    {
        assert_eq!(model(&server, name).await.info().edits, edits, "{name}");
    }
}

#[tokio::test]
async fn limits_come_from_the_servers_list_unless_a_file_has_them() {
    let list =
        json!({"data": [{"id": "new", "max_model_len": 9_000}, {"id": "openai/gpt-oss-20b", "max_model_len": 1}]});
    let server = Server::scripted([]).listing(Answer::new(200, list));
    for (name, context) in [("named:new", 9_000), ("groq:new", 9_000), ("groq:fast", 131_072)] {
        assert_eq!(model(&server, name).await.info().context, context, "{name}");
    }
}

#[tokio::test]
async fn a_gateway_speaks_any_format_and_is_not_free() {
    let formats = [
        (Api::Anthropic, Format::Anthropic, "/in/v1/messages", "x-api-key"),
        (Api::Responses, Format::Responses, "/in/responses", "authorization"),
        (Api::Gemini, Format::Gemini, "/in/v1beta/models/house:streamGenerateContent", "x-goog-api-key"),
        (Api::ChatCompletions, Format::Chat, "/in/chat/completions", "authorization"),
    ];
    for (api, format, path, key_header) in formats {
        let server = Server::scripted([Said::text("Hi.").answer(format)]);
        let gateway = Provider::new("work", api, &format!("{}/in", server.url()))
            .with_key_command("echo \"$VAULT\"; echo a note")
            .with_header("X-Team", "core")
            .with_tier(Tier::Hosted);
        let providers = with_gateway(gateway, &[("VAULT", KEY), ("PATH", "/usr/bin:/bin")]);
        assert_eq!(ask(&named(&providers, "work:house").await, &hello()).await.1.cost, Cost::Unknown);
        let request = &server.received()[0];
        assert_eq!((request.path.as_str(), request.header("x-team")), (path, "core"));
        assert!(request.header(key_header).ends_with(KEY), "{api}");
        assert_eq!(providers.secrets()[0].expose(), KEY);
    }
}

#[tokio::test]
async fn a_keys_command_runs_again_only_when_its_key_is_refused() {
    let hi = || Said::text("Hi.").answer(Format::Chat);
    let server = Server::scripted([hi(), Answer::new(401, "expired"), hi(), hi()]);
    let home = Folder::empty();
    let gateway = Provider::chat_completions("work", server.url()).with_key_command("printf x >> runs; cat runs");
    let providers = with_gateway(gateway, &[("HOME", home.path().to_str().unwrap()), ("PATH", "/usr/bin:/bin")]);
    let model = named(&providers, "work:house").await;
    for _ in 0..3 {
        attempt(&model).await.unwrap();
    }
    let keys: Vec<_> = server.received().iter().map(|request| request.header("authorization").to_owned()).collect();
    assert_eq!(keys, ["Bearer x", "Bearer x", "Bearer xx", "Bearer xx"]);
}

#[tokio::test]
async fn a_broken_command_or_header_is_named_before_any_call() {
    let server = Server::scripted([]);
    let gateway = || Provider::chat_completions("work", server.url());
    let cases = [
        (gateway().with_key_command("echo the vault is locked >&2; exit 3"), "the vault is locked"),
        (gateway().with_key_command("true"), "key_command"),
        (gateway().with_key_command("yes"), "more than 1 MiB"),
        (gateway().with_header("X-Team", "a\nb"), "x-team"),
    ];
    for (gateway, words) in cases {
        let providers = with_gateway(gateway, &[("PATH", "/usr/bin:/bin")]);
        let error = providers.model(&"work:house".parse().unwrap()).await.err().unwrap().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[tokio::test]
async fn a_cap_needs_no_price_where_each_reply_has_its_charge() {
    let charged = |usage| Answer::new(200, format!("data: {}\n\ndata: [DONE]\n\n", json!({"usage": usage})));
    let answers = [json!({"cost": 0.3}), json!({"cost_in_usd_ticks": 3_000_000_000u64}), json!({"prompt_tokens": 1})];
    let server = Server::scripted(answers.map(charged));
    let (model, messages) = (model(&server, "openrouter:unlisted").await, hello());
    let call =
        async |client: &Client| client.call(&model, Request::new(Stage::Build, "", &messages), &mut |_| {}).await;
    let capped = || Client::new(Ledger::new().with_cap(Some("0.6".parse().unwrap())));

    let client = capped();
    assert!(call(&client).await.is_ok() && call(&client).await.is_ok());
    assert!(matches!(call(&client).await, Err(CallError::Cap(_))));
    let client = capped();
    assert!(call(&client).await.is_ok());
    assert!(matches!(call(&client).await, Err(CallError::Uncappable(_))));
}

/// A SOCKS 5 proxy that takes one connection to `server`, and returns the name that was asked for.
fn socks_proxy(server: &Server) -> (String, thread::JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("socks5h://{}", listener.local_addr().unwrap());
    let mut upstream = TcpStream::connect(server.url().trim_start_matches("http://")).unwrap();
    let handshake = thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        let mut buffer = [0; 512];
        assert!(client.read(&mut buffer).unwrap() > 0 && buffer[0] == 5);
        client.write_all(&[5, 0]).unwrap();
        let length = client.read(&mut buffer).unwrap();
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
        let (mut from_client, mut to_upstream) = (client.try_clone().unwrap(), upstream.try_clone().unwrap());
        thread::spawn(move || std::io::copy(&mut from_client, &mut to_upstream));
        thread::spawn(move || std::io::copy(&mut upstream, &mut client));
        String::from_utf8_lossy(&buffer[5..length - 2]).into_owned()
    });
    (address, handshake)
}

#[tokio::test]
async fn a_socks_proxy_is_used_and_named_when_it_fails() {
    let server = Server::scripted([Said::text("Hi.").answer(Format::Responses)]);
    let (proxy, handshake) = socks_proxy(&server);
    let variables =
        [("ALL_PROXY", proxy.as_str()), ("OPENAI_BASE_URL", "http://models.test/v1"), ("OPENAI_API_KEY", KEY)];
    attempt(&named(&with_variables(&variables), "openai:fast").await).await.unwrap();
    assert_eq!(handshake.join().unwrap(), "models.test");

    let error = attempt(&named(&with_variables(&variables), "openai:fast").await).await.unwrap_err();
    assert!(error.message.contains("ALL_PROXY"), "{error}");
}

#[tokio::test]
async fn a_refreshed_snapshot_brings_prices_and_never_an_address() {
    let facts = json!({
        "tool_call": true,
        "modalities": {"output": ["text"]},
        "limit": {"context": 7_000, "output": 0},
        "cost": {"input": 0.1, "output": 0.3},
    });
    let listed = json!({"npm": "@ai-sdk/openai-compatible", "api": "https://other.test", "env": ["A_API_KEY"], "models": {"new": facts}});
    let catalog = Answer::new(200, json!({"deepseek": listed, "newcomer": listed}));
    let server = Server::scripted([catalog, Answer::new(200, "<html>"), Said::text("Hi.").answer(Format::Chat)]);
    let url = server.url();
    let mut providers =
        with_variables(&[("ZIZOU_CATALOG_URL", url), ("DEEPSEEK_BASE_URL", url), ("DEEPSEEK_API_KEY", KEY)]);
    let folder = Folder::empty();
    let path = folder.path().join("catalog.gz");
    let snapshot = providers.download_snapshot().await.unwrap();
    assert!(providers.download_snapshot().await.unwrap_err().message.contains("unusable"));

    std::fs::write(&path, &snapshot).unwrap();
    providers.catalog_mut().use_snapshot(&path);
    let model = named(&providers, "deepseek:new").await;
    assert_eq!(ask(&model, &hello()).await.1.cost, Cost::Exact("0.000115".parse().unwrap()));
    assert!(matches!(providers.get("newcomer"), Err(SetupError::UnknownProvider { .. })));

    std::fs::write(&path, &snapshot[..snapshot.len() - 9]).unwrap();
    providers.catalog_mut().use_snapshot(&path);
    assert!(named(&providers, "deepseek:fast").await.info().tariff.is_some());
}

#[tokio::test]
async fn a_makers_model_behind_a_gateway_keeps_its_limits() {
    let server = Server::scripted([]);
    let mut providers = providers(&server);
    providers.insert(Provider::new("work", Api::Anthropic, server.url()).with_tier(Tier::Hosted));
    let model = named(&providers, "work:claude-sonnet-5-6").await;
    assert_eq!((model.info().context, &model.info().tariff), (1_000_000, &None));
}
