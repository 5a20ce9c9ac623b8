//! `webFetch`, against servers on loopback.

use std::sync::Arc;

use serde_json::json;
use zizou_testkit::{Answer, Server};
use zizou_tools::{Context, Policy, Surroundings, Trust, Workspace};

use crate::{PNG, Project, assert_refused};

fn html(page: &str) -> Answer {
    Answer::new(200, page).header("content-type", "text/html")
}

fn moved(to: &str) -> Answer {
    Answer::new(302, "").header("location", to)
}

async fn fetched(answers: impl IntoIterator<Item = Answer>) -> Result<String, String> {
    let server = Server::scripted(answers);
    Project::with(&[]).call("webFetch", json!({"url": server.url()})).await
}

#[tokio::test]
async fn a_page_becomes_markdown_and_other_text_stays() {
    let page = "<style>p {}</style><h1>Café</h1><script>x()</script><p>Call <a href=/a><code>open()</code></a>.\
                <img src='data:image/png;base64,AAAA'></p><pre>a  = 1</pre>";
    assert_eq!(fetched([html(page)]).await.unwrap(), "# Café\n\nCall [`open()`](/a).\n\n```\na  = 1\n```");
    let json = Answer::new(200, r#"{"a": "<b>"}"#).header("content-type", "application/json");
    assert_eq!(fetched([json]).await.unwrap(), r#"{"a": "<b>"}"#);
}

#[tokio::test]
async fn a_page_is_read_in_its_own_encoding() {
    let in_header = Answer::bytes(200, b"caf\xe9".into()).header("content-type", "text/plain; Charset=ISO-8859-1");
    let in_page = Answer::bytes(200, b"<html><meta charset='latin1'>caf\xe9".into());
    for answer in [in_header, in_page] {
        assert_eq!(fetched([answer]).await.unwrap(), "café");
    }
}

#[tokio::test]
async fn a_long_page_comes_in_parts_and_an_endless_one_is_cut() {
    let server = Server::start(|_| Answer::new(200, format!("a{}z", "é".repeat(1_500))));
    let project = Project::with(&[]);
    let first = project.call("webFetch", json!({"url": server.url()})).await.unwrap();
    assert!(first.ends_with("é\n[cut at byte 1999 of 3002; go on with offset=1999]"), "{first}");
    let rest = project.call("webFetch", json!({"url": server.url(), "offset": 1999})).await.unwrap();
    assert_eq!(rest, format!("{}z", "é".repeat(501)));

    let endless = fetched([Answer::new(200, "a").then_repeat(&"a".repeat(1 << 16))]).await.unwrap();
    assert!(endless.ends_with("[only the first 5 MB of the page were fetched]"));
}

#[tokio::test]
async fn what_cannot_be_read_is_named() {
    assert!(fetched([Answer::new(404, "Gone.")]).await.unwrap_err().ends_with("answered 404 Not Found\nGone."));
    assert_refused(fetched([Answer::new(200, "a\0b")]).await, "BINARY");
    assert_refused(fetched([html(&"<div>".repeat(1_000))]).await, "UNREADABLE");
    assert!(fetched([html(&format!("{}deep", "<ul><li>".repeat(60)))]).await.unwrap().ends_with("deep"));
    assert_refused(fetched([moved("file:///a")]).await, "HTTP_ERROR");
    assert_refused(fetched(vec![moved("/"); 11]).await, "HTTP_ERROR: it redirects more than");
    assert_refused(Project::with(&[]).call("webFetch", json!({"url": "file:///a"})).await, "BAD_ARGUMENTS");
}

#[tokio::test]
async fn an_image_is_shown() {
    let server = Server::scripted([Answer::bytes(200, PNG.into())]);
    assert_eq!(Project::with(&[]).output("webFetch", json!({"url": server.url()})).await.images[0].bytes, PNG);
}

#[tokio::test]
async fn a_redirect_reaches_another_private_host_only_under_a_rule_that_names_it() {
    let inner = Server::start(|_| html("inside"));
    let target = inner.url().replace("127.0.0.1", "localhost");
    let outer = Server::start(move |_| moved(&target));
    for (rule, is_followed) in [("web(*)", false), ("web(localhost)", true)] {
        let mut policy = Policy::default();
        policy.set_unattended(true);
        policy.grant(rule.parse().unwrap());
        let mut project = Project::with(&[]);
        project.context = project.context.with_policy(policy);
        let told = project.call("webFetch", json!({"url": outer.url()})).await;
        assert_eq!(inner.received().len(), usize::from(is_followed), "{rule}");
        assert_eq!(told.is_ok_and(|text| text.starts_with("inside\n[redirected to http://localhost:")), is_followed);
    }
}

#[tokio::test]
async fn a_denied_address_is_not_reached_by_its_name() {
    let server = Server::start(|_| html("inside"));
    let mut project = Project::with(&[]);
    let mut surroundings = Surroundings::default();
    surroundings.deny.push("web(127.0.0.1)".parse().unwrap());
    let workspace = Workspace::open(project.files.path(), project.around.path(), "other", surroundings).unwrap();
    project.context = Context::new(Arc::new(workspace), Trust::Approved);
    let url = server.url().replace("127.0.0.1", "localhost");
    assert_refused(project.call("webFetch", json!({"url": url})).await, "REFUSED");
    assert!(server.received().is_empty());
}
