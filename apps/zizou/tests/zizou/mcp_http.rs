//! MCP servers over HTTP: keys, redirects and logging in.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use url::Url;
use zizou_testkit::{Answer, Received};

use crate::*;

fn json_answer(body: Value) -> Answer {
    Answer::new(200, body).header("content-type", "application/json")
}

/// A server whose one tool says how the caller was authorised.
fn whoami(request: &Received) -> Answer {
    let result = match request.body["method"].as_str() {
        Some("initialize") => {
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}})
        }
        Some("tools/list") => json!({"tools": [{"name": "whoami", "inputSchema": {"type": "object"}}]}),
        Some("tools/call") => json!({"content": [{"type": "text", "text": request.header("authorization")}]}),
        _ => return Answer::new(202, ""),
    };
    json_answer(json!({"jsonrpc": "2.0", "id": request.body["id"], "result": result}))
}

fn desk_for(url: &str, more: &str) -> Desk {
    let desk = Desk::new([Said::call("site__whoami", json!({}))]);
    desk.configure(&format!("allow = ['mcp(site)']\n[mcp.site]\nurl = '{url}'\n{more}"));
    desk
}

#[test]
fn a_server_is_reached_with_its_key_through_a_redirect_of_its_own() {
    let site = Server::start(|request| match request.path.as_str() {
        "/mcp" => Answer::new(307, "").header("location", "/mcp/"),
        _ => whoami(request),
    });
    let desk = desk_for(&format!("{}/mcp", site.url()), "key_env = 'SITE_KEY'");
    let ran = Ran::of(desk.command(&["-p", "Go"]).env("SITE_KEY", "open-sesame"));
    assert!(desk.server.received()[1].contains("Bearer open-sesame"), "{}", ran.stderr);
}

#[test]
fn a_redirect_to_another_origin_is_named_and_not_followed() {
    let other = Server::start(whoami);
    let target = format!("{}/mcp", other.url());
    let location = target.clone();
    let site = Server::start(move |_| Answer::new(307, "").header("location", &location));
    let ran = desk_for(&format!("{}/mcp?key=hush", site.url()), "").run(&["mcp"]);
    assert!(ran.stdout.contains(&format!("redirects to {target}")) && !ran.stdout.contains("hush"), "{}", ran.stdout);
    assert!(other.received().is_empty());
}

/// A server with its own authorisation server. It takes the token that it issued last, until that is revoked.
struct Guarded {
    server: Server,
    token: Arc<Mutex<Option<String>>>,
}

impl Guarded {
    fn start() -> Self {
        let token = Arc::new(Mutex::new(None));
        let valid = Arc::clone(&token);
        let mut issued = 0;
        let server = Server::start(move |request| {
            let origin = format!("http://{}", request.header("host"));
            match request.path.as_str() {
                "/about" => {
                    json_answer(json!({"resource": format!("{origin}/mcp"), "authorization_servers": [origin]}))
                }
                "/.well-known/oauth-authorization-server" => json_answer(json!({
                    "issuer": origin,
                    "authorization_endpoint": format!("{origin}/authorize"),
                    "token_endpoint": format!("{origin}/token"),
                    "registration_endpoint": format!("{origin}/register"),
                    "response_types_supported": ["code"],
                    "code_challenge_methods_supported": ["S256"],
                })),
                "/register" => json_answer(json!({"client_id": "id", "client_secret": "secret", "redirect_uris": []})),
                // The client's id and secret, in base64.
                "/token" if request.header("authorization") == "Basic aWQ6c2VjcmV0" => {
                    issued += 1;
                    *valid.lock().unwrap() = Some(format!("Bearer token-{issued}"));
                    json_answer(
                        json!({"access_token": format!("token-{issued}"), "token_type": "bearer", "refresh_token": "more"}),
                    )
                }
                "/mcp" if valid.lock().unwrap().as_deref() == Some(request.header("authorization")) => whoami(request),
                "/mcp" => Answer::new(401, "")
                    .header("www-authenticate", &format!("Bearer resource_metadata=\"{origin}/about\"")),
                _ => Answer::new(404, ""),
            }
        });
        Self { server, token }
    }

    fn url(&self) -> String {
        format!("{}/mcp", self.server.url())
    }

    fn token_requests(&self) -> Vec<HashMap<String, String>> {
        let requests = self.server.received().into_iter().filter(|request| request.path == "/token");
        requests.map(|request| url::form_urlencoded::parse(request.text.as_bytes()).into_owned().collect()).collect()
    }
}

fn visit(address: &Url, query: &str) -> String {
    let mut stream = TcpStream::connect(address.authority()).unwrap();
    write!(stream, "GET {}?{query} HTTP/1.1\r\nHost: localhost\r\n\r\n", address.path()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

/// Plays a browser that comes back with `answer`. Returns the login page's parameters, and what went to stderr.
fn log_in(desk: &Desk, answer: &str) -> (HashMap<String, String>, String) {
    let mut command = desk.command(&["mcp", "login", "site"]);
    let mut login = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(login.stderr.take().unwrap()).lines().map(Result::unwrap);
    let first = lines.next().unwrap();
    let page: HashMap<_, _> = Url::parse(&lines.next().expect(&first)).unwrap().query_pairs().into_owned().collect();

    let back = Url::parse(&page["redirect_uri"]).unwrap();
    let _idle = TcpStream::connect(back.authority()).unwrap();
    assert!(visit(&back, "code=stale&state=another").starts_with("HTTP/1.1 404"));
    assert!(visit(&back, &format!("{answer}&state={}", page["state"])).starts_with("HTTP/1.1 200"));
    let complaints: String = lines.collect();
    assert_eq!(login.wait().unwrap().success(), complaints.is_empty());
    (page, complaints)
}

#[test]
fn a_login_is_kept_renewed_and_forgotten() {
    let site = Guarded::start();
    let desk = desk_for(&site.url(), "");
    assert!(desk.run(&["mcp"]).stdout.contains("it needs a login; run `zizou mcp login site`"));

    let (page, complaints) = log_in(&desk, "code=granted");
    assert_eq!((complaints.as_str(), page["code_challenge_method"].as_str()), ("", "S256"));
    let exchange = &site.token_requests()[0];
    assert_eq!((&page["resource"], &exchange["resource"]), (&site.url(), &site.url()));
    assert!(exchange["code"] == "granted" && exchange["code_verifier"].len() >= 43);
    let file = std::fs::read_dir(desk.home.join(".config/zizou/mcp-logins")).unwrap().next().unwrap().unwrap();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    *site.token.lock().unwrap() = None;
    let ran = desk.run(&["-p", "Go"]);
    assert!(desk.server.received()[1].contains("Bearer token-2"), "{}", ran.stderr);
    assert_eq!(site.token_requests()[1]["grant_type"], "refresh_token");

    assert_eq!(desk.run(&["mcp", "logout", "site"]).stdout, "Logged out of site.\n");
    assert!(desk.run(&["mcp"]).stdout.contains("it needs a login"));
}

#[test]
fn a_login_that_is_refused_or_comes_from_another_issuer_asks_for_no_token() {
    let site = Guarded::start();
    let desk = desk_for(&site.url(), "");
    assert!(log_in(&desk, "error=access_denied").1.contains("the login was refused: access_denied"));
    assert!(log_in(&desk, "code=granted&iss=someone-else").1.contains("issuer mismatch"));
    assert!(site.token_requests().is_empty());
}

#[test]
fn a_login_is_not_lent_to_another_server_of_the_same_name() {
    let site = Guarded::start();
    let desk = desk_for(&site.url(), "");
    log_in(&desk, "code=granted");
    let namesake = Server::start(whoami);
    desk.configure(&format!("[mcp.site]\nurl = '{}/mcp'", namesake.url()));
    assert_eq!(desk.run(&["mcp"]).code, 0);
    assert!(namesake.received().iter().all(|request| request.header("authorization").is_empty()));
}
