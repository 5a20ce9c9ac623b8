//! MCP servers that are programs.

use crate::*;

fn take_note() -> Said {
    Said::call("notes__take_note", json!({}))
}

fn with_server(behaviour: &str) -> Desk {
    with_table("notes", behaviour, "", [take_note()])
}

fn with_table(name: &str, behaviour: &str, more: &str, replies: impl IntoIterator<Item = Said>) -> Desk {
    let desk = Desk::new(replies);
    desk.home.write("server.sh", include_str!("server.sh"));
    let command = json!(["sh", desk.home.join("server.sh"), behaviour]);
    desk.configure(&format!("[mcp.{name:?}]\ncommand = {command}\n{more}"));
    desk
}

fn go(desk: &Desk) {
    let ran = desk.run(&["--allow", "mcp(notes)", "-p", "Go"]);
    assert_eq!(ran.stdout, "All done.\n", "{}", ran.stderr);
}

/// The names of the tools that the model is told of in this request, without the built-in ones.
fn offered(desk: &Desk, request: usize) -> Vec<String> {
    let tools = desk.server.received()[request].body["tools"].take();
    let names = tools.as_array().unwrap().iter().map(|tool| tool["function"]["name"].as_str().unwrap().to_owned());
    names.filter(|name| name.contains("__") || name == "findTools").collect()
}

fn last_told(desk: &Desk, request: usize) -> String {
    desk.server.received()[request].body["messages"].as_array().unwrap().last().unwrap()["content"].to_string()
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
fn a_server_that_crashed_is_started_again_by_the_next_call() {
    let desk =
        with_table("notes", "crashes", "", [take_note(), Said::call("notes__take_note", json!({"again": true}))]);
    go(&desk);
    assert!(last_told(&desk, 1).contains("out of ink"), "{}", last_told(&desk, 1));
    assert!(last_told(&desk, 2).contains("started again") && last_told(&desk, 2).contains("Noted."));
    assert_eq!(desk.home.read("heard").unwrap().matches("tools/call").count(), 2);
}

#[test]
fn a_call_that_outlasts_the_timeout_is_given_up() {
    let desk = with_table("notes", "hangs", "timeout_seconds = 1", [take_note()]);
    go(&desk);
    assert!(last_told(&desk, 1).contains("no answer in 1 s, which `timeout_seconds` can raise"));
}

#[test]
fn instructions_and_a_changed_list_reach_the_model_in_the_old_revision_and_the_new() {
    for behaviour in ["grows", "is-new"] {
        let desk = with_server(behaviour);
        go(&desk);
        assert!(desk.server.received()[0].contains("Notes are short."), "{behaviour}");
        assert_eq!([offered(&desk, 0), offered(&desk, 1)], [["notes__take_note"], ["notes__erase"]], "{behaviour}");
    }
}

#[test]
fn an_odd_name_or_schema_costs_nothing() {
    let desk = with_table("1 notes", "is-odd", "", [Said::call("_1_notes__take_note", json!({"_a": [1]}))]);
    assert_eq!(desk.run(&["--allow", "mcp(1 notes)", "-p", "Go"]).code, 0);
    assert_eq!(offered(&desk, 0), ["_1_notes__take_note", "_1_notes__bare"]);
    assert!(!desk.server.received()[0].contains("oneOf"));
    assert!(desk.home.read("heard").unwrap().contains(r#""arguments":{"$a":[1]}"#));
}

#[test]
fn many_tools_wait_until_they_are_found_and_those_in_use_come_back_with_the_session() {
    let replies = [Said::call("findTools", json!({"query": "case 117"})), Said::call("notes__tool_117", json!({}))];
    let desk = with_table("notes", "is-large", "", replies);
    go(&desk);
    assert_eq!(offered(&desk, 0), ["findTools"]);
    assert_eq!(offered(&desk, 1), ["findTools", "notes__tool_117"]);
    assert!(last_told(&desk, 2).contains("Noted."));
    desk.run(&["--continue", "-p", "Go on"]);
    assert_eq!(offered(&desk, desk.server.received().len() - 1), ["findTools", "notes__tool_117"]);
}

#[test]
fn the_settings_choose_among_the_tools() {
    let choice = "enabled_tools = ['tool_1', 'tool_2']\ndisabled_tools = ['tool_1']";
    let desk = with_table("notes", "is-large", choice, [take_note()]);
    go(&desk);
    assert_eq!(offered(&desk, 0), ["notes__tool_2"]);
    assert!(last_told(&desk, 1).contains("UNKNOWN_TOOL"));
}

#[test]
fn resources_are_listed_and_read() {
    let read = |arguments| Said::call("notes__readResource", arguments);
    let desk = with_table("notes", "has-files", "", [read(json!({})), read(json!({"uri": "note://1"}))]);
    go(&desk);
    assert!(last_told(&desk, 1).contains("note://1: The first note") && last_told(&desk, 2).contains("Buy ink."));
}

#[test]
fn the_chat_shows_each_servers_state_and_starts_one_again() {
    let desk = with_table("notes", "works", "[mcp.gone]\ncommand = ['no-such-program']", []);
    let mut chat = zizou_testkit::Terminal::start(&desk.command(&["Hello"]), 150, 40);
    chat.wait_for("All done.");
    chat.send("/mcp restart gone\r");
    chat.wait_for("gone: starting");
    chat.wait_for("notes: connected, 1 tool");
}

#[test]
fn the_servers_can_be_tried_without_a_model() {
    let ran = with_table("notes", "works", "[mcp.gone]\ncommand = ['no-such-program']", []).run(&["mcp"]);
    assert!(ran.stdout.contains("gone: failed: cannot start") && ran.stdout.contains("\n  notes__take_note"));
    assert_eq!(ran.code, 1);
}
