use zizou_testkit::Answer;

use crate::*;

fn with_server(behaviour: &str) -> Desk {
    let desk = Desk::new([Said::call("notes__take_note", json!({}))]);
    desk.home.write("server.sh", include_str!("server.sh"));
    desk.configure(&format!("[mcp.notes]\ncommand = {}", json!(["sh", desk.home.join("server.sh"), behaviour])));
    desk
}

#[test]
fn a_tool_needs_its_own_permission_and_its_changes_are_seen() {
    let refused = with_server("works").run(&["--yes", "--json", "-p", "Go"]);
    assert_eq!((refused.code, &refused.json()["files"]), (1, &json!([])));
    let allowed = with_server("works").run(&["--allow", "mcp(notes)", "--json", "-p", "Go"]);
    assert_eq!(allowed.json()["files"][0]["path"], "note.txt");
}

#[test]
fn a_server_that_crashes_or_floods_does_not_end_the_turn() {
    for (behaviour, told) in [("crashes", "the MCP server notes failed"), ("floods", "more bytes were cut")] {
        let desk = with_server(behaviour);
        assert_eq!(desk.run(&["--allow", "mcp(notes)", "-p", "Go"]).stdout, "All done.\n");
        let next = &desk.server.received()[1];
        assert!(next.contains(told) && next.size < 100_000, "{behaviour}");
    }
}

#[test]
fn a_server_that_cannot_start_is_reported() {
    let desk = Desk::new([]);
    desk.configure("[mcp.gone]\ncommand = [\"no-such-program\"]");
    let ran = desk.run(&["-p", "Go"]);
    assert_eq!((ran.code, ran.stderr.contains("gone is left out: cannot start no-such-program")), (0, true));
}

#[test]
fn a_server_is_reached_over_http_with_its_key() {
    let site = Server::start(|request| {
        let result = match request.body["method"].as_str() {
            Some("initialize") => {
                json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}})
            }
            Some("tools/list") => json!({"tools": [{"name": "whoami", "inputSchema": {"type": "object"}}]}),
            Some("tools/call") => json!({"content": [{"type": "text", "text": request.header("authorization")}]}),
            _ => return Answer::new(202, ""),
        };
        Answer::new(200, json!({"jsonrpc": "2.0", "id": request.body["id"], "result": result}))
            .header("content-type", "application/json")
    });
    let desk = Desk::new([Said::call("site__whoami", json!({}))]);
    desk.configure(&format!(
        "allow = [\"mcp(site)\"]\n[mcp.site]\nurl = \"{}/mcp\"\nkey_env = \"SITE_KEY\"",
        site.url()
    ));
    let ran = Ran::of(desk.command(&["-p", "Go"]).env("SITE_KEY", "open-sesame"));
    assert!(desk.server.received()[1].contains("Bearer open-sesame"), "{}", ran.stderr);
}
