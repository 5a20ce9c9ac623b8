//! What `zizou doctor --live` finds.

use serde_json::json;
use zizou_ledger::Ledger;
use zizou_providers::{Client, Finding, probe};
use zizou_testkit::{Format, Said, Server};

use crate::{PROVIDERS, model};

/// How the tool call, the text, signed reasoning, caching and the cost were judged.
async fn judged(name: &str, format: Format, replies: [Said; 2]) -> Vec<&'static str> {
    let server = Server::scripted(replies.map(|said| said.answer(format)));
    let findings = probe(&Client::new(Ledger::new()), model(&server, name).await, &mut |_| {}).await.unwrap();
    let word = |(_, finding): &(_, Finding)| match finding {
        Finding::Works(_) => "works",
        Finding::Unproven(_) => "unproven",
        Finding::Fails(_) => "fails",
    };
    findings.iter().map(word).collect()
}

fn asks_for_the_code(thinks: bool) -> Said {
    Said { thinks, ..Said::call("getCode", json!({"door": 97})) }
}

#[tokio::test]
async fn reasoning_counts_as_signed_only_where_it_has_a_signature() {
    for (provider, format) in PROVIDERS {
        for thinks in [true, false] {
            let signs = thinks && matches!(provider, "anthropic" | "openai" | "google");
            let reasoning = if signs { "works" } else { "unproven" };
            let found = judged(provider, format, [asks_for_the_code(thinks), Said::text("It is 7351.")]).await;
            assert_eq!(found, ["works", "works", reasoning, "works", "works"], "{provider}, {thinks}");
        }
    }
}

#[tokio::test]
async fn what_was_not_seen_is_not_claimed() {
    let uncounted = Said { no_usage: true, ..Said::text("I do not know.") };
    let found = judged("named", Format::Chat, [Said::text("No."), uncounted]).await;
    assert_eq!(found, ["fails", "fails", "unproven", "unproven", "fails"]);

    let unpriced = judged("groq:new", Format::Chat, [asks_for_the_code(false), Said::text("7351")]).await;
    assert_eq!(unpriced[4], "unproven");
}
