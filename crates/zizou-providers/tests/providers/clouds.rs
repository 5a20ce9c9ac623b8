//! Azure, Bedrock and Vertex, against mocks of their documented rules. Their own programs are played by scripts, and
//! no metadata service is asked.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use aws_smithy_eventstream::frame::write_message_to;
use aws_smithy_types::event_stream::{Header, HeaderValue, Message as Frame};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use ring::{digest, hmac};
use serde_json::{Value, json};
use zizou_ledger::Cost;
use zizou_providers::{ErrorKind, Providers};
use zizou_testkit::{Answer, Folder, Format, Received, Said, Server};

use crate::{KEY, ask, attempt, hello, named, with_variables};

const SECRET: &str = "a/secret+key";
const HAIKU: &str = "bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0";

/// Providers whose home is `home`, and whose only programs are the shell and those in it.
fn at_home(home: &Folder, variables: &[(&str, &str)]) -> Providers {
    if !home.path().join("sh").exists() {
        std::os::unix::fs::symlink("/bin/sh", home.path().join("sh")).unwrap();
    }
    let home = home.path().to_str().unwrap();
    with_variables(&[variables, &[("HOME", home), ("PATH", home)]].concat())
}

fn install(home: &Folder, program: &str, prints: &str) {
    let path = home.path().join(program);
    fs::write(&path, format!("#!/bin/sh\necho \"$*\" >> {program}.log\necho '{prints}'\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn runs_of(home: &Folder, program: &str) -> String {
    fs::read_to_string(home.path().join(format!("{program}.log"))).unwrap()
}

async fn setup_error(providers: &Providers, name: &str) -> String {
    providers.model(&name.parse().unwrap()).await.err().unwrap().to_string()
}

#[tokio::test]
async fn azure_takes_a_deployments_name_and_a_key_or_a_token() {
    let cases = [
        ("my-deployment", Format::Responses, "/openai/v1/responses", "api-key"),
        ("Claude-Sonnet", Format::Anthropic, "/anthropic/v1/messages", "x-api-key"),
        ("deepseek-v4-pro", Format::Chat, "/openai/v1/chat/completions", "api-key"),
    ];
    for (deployment, format, path, key_header) in cases {
        let server = Server::start(move |_| Said::text("Hi.").answer(format));
        let home = Folder::empty();
        install(&home, "az", "entra-token");
        let endpoint = ("AZURE_OPENAI_ENDPOINT", server.url());
        for variables in [&[endpoint, ("AZURE_OPENAI_API_KEY", KEY)][..], &[endpoint]] {
            attempt(&named(&at_home(&home, variables), &format!("azure:{deployment}")).await).await.unwrap();
        }
        let [by_key, by_token] = &server.received()[..] else { panic!("two calls were made") };
        assert_eq!((by_key.path.as_str(), &by_key.body["model"]), (path, &json!(deployment)));
        assert_eq!([by_key.header(key_header), by_key.header("authorization")], [KEY, ""]);
        assert_eq!([by_token.header(key_header), by_token.header("authorization")], ["", "Bearer entra-token"]);
        assert!(runs_of(&home, "az").contains("--resource https://cognitiveservices.azure.com"));
    }
}

fn frame(headers: [(&'static str, &'static str); 2], payload: &Value) -> Vec<u8> {
    let add = |frame: Frame, (name, value): (&'static str, &'static str)| {
        frame.add_header(Header::new(name, HeaderValue::String(value.into())))
    };
    let mut bytes = Vec::new();
    write_message_to(&headers.into_iter().fold(Frame::new(payload.to_string()), add), &mut bytes).unwrap();
    bytes
}

fn framed_reply() -> Vec<u8> {
    let events = [
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 1_000}}}),
        json!({"type": "content_block_start", "content_block": {"type": "text", "text": "Déjà."}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 5}}),
        json!({"type": "message_stop"}),
    ];
    let wrap = |event: &Value| {
        let payload = json!({"bytes": BASE64_STANDARD.encode(event.to_string())});
        frame([(":message-type", "event"), (":event-type", "chunk")], &payload)
    };
    events.iter().flat_map(wrap).collect()
}

/// The credential's scope, if the signature is right. This follows AWS's description, and not the signer's code.
fn verified_scope(request: &Received) -> Option<String> {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let hash = |bytes: &[u8]| hex(digest::digest(&digest::SHA256, bytes).as_ref());
    let mac =
        |key: &[u8], text: &str| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes()).as_ref().to_vec();
    let part = |name: &str| request.header("authorization").split_once(name)?.1.split(',').next();

    let (id, scope) = part("Credential=")?.split_once('/')?;
    let signed = part("SignedHeaders=")?;
    let headers: String = signed.split(';').map(|name| format!("{name}:{}\n", request.header(name))).collect();
    let encoded_again = request.path.replace('%', "%25");
    let canonical = format!("POST\n{encoded_again}\n\n{headers}\n{signed}\n{}", hash(&request.bytes));
    let text = format!("AWS4-HMAC-SHA256\n{}\n{scope}\n{}", request.header("x-amz-date"), hash(canonical.as_bytes()));
    let key = scope.split('/').fold(format!("AWS4{SECRET}").into_bytes(), |key, step| mac(&key, step));
    let is_right = signed.contains("host") && hex(&mac(&key, &text)) == part("Signature=")?;
    is_right.then(|| format!("{id}{}", &scope["20261225".len()..]))
}

#[tokio::test]
async fn bedrock_signs_with_keys_from_wherever_aws_keeps_them() {
    let server = Server::start(|_| Answer::bytes(200, framed_reply()).in_chunks(7));
    let home = Folder::empty();
    let profile = format!("[work]\r\naws_access_key_id = PROFILE\r\naws_secret_access_key = {SECRET}\r\n");
    fs::create_dir(home.path().join(".aws")).unwrap();
    fs::write(home.path().join(".aws/credentials"), profile).unwrap();
    fs::write(home.path().join(".aws/config"), "[profile work]\nregion = eu-west-1\n").unwrap();
    let exported = json!({"AccessKeyId": "SSO", "SecretAccessKey": SECRET, "SessionToken": "t", "Expiration": "2999-01-01T00:00:00+00:00"});
    install(&home, "aws", &exported.to_string());

    let region = ("AWS_REGION", "us-east-2");
    let cases: [(&[_], _); 3] = [
        (&[region, ("AWS_ACCESS_KEY_ID", "ENV"), ("AWS_SECRET_ACCESS_KEY", SECRET)], "ENV/us-east-2"),
        (&[("AWS_PROFILE", "work")], "PROFILE/eu-west-1"),
        (&[region], "SSO/us-east-2"),
    ];
    for (variables, scope) in cases {
        let providers = at_home(&home, &[variables, &[("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", server.url())]].concat());
        let (reply, usage) = ask(&named(&providers, HAIKU).await, &hello()).await;
        assert_eq!(reply.unwrap().message.text, "Déjà.");
        assert!(matches!(usage.cost, Cost::Exact(usd) if !usd.is_zero()));
        let request = server.received().pop().unwrap();
        assert_eq!(verified_scope(&request), Some(format!("{scope}/bedrock/aws4_request")));
    }
    let request = server.received().pop().unwrap();
    assert_eq!(request.path, "/model/us.anthropic.claude-haiku-4-5-20251001-v1%3A0/invoke-with-response-stream");
    assert_eq!(request.header("x-amz-security-token"), "t");
    assert_eq!(request.body["anthropic_version"], "bedrock-2023-05-31");
    assert!(["model", "stream", "cache_control"].iter().all(|field| request.body.get(field).is_none()));
    assert_eq!(request.body["messages"][0]["content"][0]["cache_control"]["type"], "ephemeral");
    assert_eq!(runs_of(&home, "aws"), "configure export-credentials --format process\n");
}

#[tokio::test]
async fn bedrock_takes_a_bearer_token_and_reports_what_breaks_a_stream() {
    let throttled = frame([(":message-type", "exception"), (":exception-type", "throttlingException")], &json!({}));
    let mut damaged = framed_reply();
    damaged[40] ^= 1;
    let answers =
        [Answer::bytes(200, throttled), Answer::bytes(200, damaged), Said::text("Hi.").answer(Format::Responses)];
    let server = Server::scripted(answers);
    let variables = [
        ("AWS_BEARER_TOKEN_BEDROCK", KEY),
        ("AWS_REGION", "us-east-1"),
        ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", server.url()),
        ("AWS_ENDPOINT_URL_BEDROCK_MANTLE", server.url()),
    ];
    let providers = at_home(&Folder::empty(), &variables);
    let model = named(&providers, HAIKU).await;
    assert_eq!(attempt(&model).await.unwrap_err().kind, ErrorKind::RateLimit);
    assert_eq!(attempt(&model).await.unwrap_err().kind, ErrorKind::BrokenStream);
    attempt(&named(&providers, "bedrock:openai.gpt-5.6-sol").await).await.unwrap();
    assert_eq!(server.received()[2].path, "/openai/v1/responses");
    assert!(server.received().iter().all(|request| request.header("authorization") == format!("Bearer {KEY}")));
}

#[tokio::test]
async fn vertex_trades_a_service_accounts_key_for_one_token() {
    let token = Answer::new(200, json!({"access_token": "oauth-token", "expires_in": 3_600}));
    let hi = || Said::text("Hi.").answer(Format::Anthropic);
    let server = Server::scripted([token, hi(), hi()]);
    let key = Command::new("openssl").args(["genpkey", "-algorithm", "RSA"]).output().expect("this test needs openssl");
    let account = json!({
        "type": "service_account",
        "project_id": "shop",
        "client_email": "zizou@shop.test",
        "private_key": String::from_utf8(key.stdout).unwrap(),
        "token_uri": format!("{}/token", server.url()),
    });
    let home = Folder::empty();
    let file = home.path().join("account.json");
    fs::write(&file, account.to_string()).unwrap();
    let variables =
        [("GOOGLE_APPLICATION_CREDENTIALS", file.to_str().unwrap()), ("GOOGLE_VERTEX_BASE_URL", server.url())];
    let model = named(&at_home(&home, &variables), "vertex:claude-haiku-4-5@20251001").await;
    for _ in 0..2 {
        attempt(&model).await.unwrap();
    }

    let [exchange, _, call] = &server.received()[..] else { panic!("one token serves both calls") };
    let (_, assertion) = url::form_urlencoded::parse(&exchange.bytes).find(|(name, _)| name == "assertion").unwrap();
    let claims = BASE64_URL_SAFE.decode(assertion.split('.').nth(1).unwrap()).unwrap();
    let claims: Value = serde_json::from_slice(&claims).unwrap();
    assert_eq!(
        [&claims["iss"], &claims["scope"]],
        ["zizou@shop.test", "https://www.googleapis.com/auth/cloud-platform"]
    );
    let models = "/v1/projects/shop/locations/global/publishers/anthropic/models";
    assert_eq!(call.path, format!("{models}/claude-haiku-4-5@20251001:streamRawPredict"));
    assert_eq!(call.header("authorization"), "Bearer oauth-token");
    assert_eq!((&call.body["anthropic_version"], call.body.get("model")), (&json!("vertex-2023-10-16"), None));
}

#[tokio::test]
async fn vertex_asks_gcloud_for_a_persons_token() {
    let server = Server::scripted([Said::text("Hi.").answer(Format::Gemini)]);
    let home = Folder::empty();
    install(&home, "gcloud", "oauth-token");
    let folder = home.path().join(".config/gcloud");
    fs::create_dir_all(&folder).unwrap();
    let person = json!({"type": "authorized_user", "quota_project_id": "shop"});
    fs::write(folder.join("application_default_credentials.json"), person.to_string()).unwrap();
    let variables = [("GOOGLE_CLOUD_LOCATION", "europe-west1"), ("GOOGLE_VERTEX_BASE_URL", server.url())];
    attempt(&named(&at_home(&home, &variables), "vertex:gemini-4-neon").await).await.unwrap();

    let call = &server.received()[0];
    let models = "/v1/projects/shop/locations/europe-west1/publishers/google/models";
    assert_eq!(call.path, format!("{models}/gemini-4-neon:streamGenerateContent"));
    assert_eq!([call.header("authorization"), call.header("x-goog-user-project")], ["Bearer oauth-token", "shop"]);
}

#[tokio::test]
async fn what_a_cloud_lacks_is_named_before_any_call() {
    let server = Server::scripted([]);
    let addresses = [("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", server.url()), ("GOOGLE_VERTEX_BASE_URL", server.url())];
    let cases = [
        ("azure:fast", ("AZURE_API_KEY", KEY), "AZURE_RESOURCE_NAME"),
        ("azure:fast", ("AZURE_OPENAI_ENDPOINT", server.url()), "AZURE_OPENAI_API_KEY"),
        ("bedrock:fast", ("AWS_PROFILE", "none"), "AWS_REGION"),
        ("bedrock:fast", ("AWS_REGION", "us-east-1"), "aws sso login"),
        ("vertex:fast", ("GOOGLE_CLOUD_LOCATION", "global"), "GOOGLE_CLOUD_PROJECT"),
        ("vertex:fast", ("GOOGLE_CLOUD_PROJECT", "shop"), "GOOGLE_APPLICATION_CREDENTIALS"),
    ];
    for (name, variable, words) in cases {
        let home = Folder::empty();
        let error = setup_error(&at_home(&home, &[&addresses[..], &[variable]].concat()), name).await;
        assert!(error.contains(words), "{error}");
    }
    assert!(server.received().is_empty());
}
