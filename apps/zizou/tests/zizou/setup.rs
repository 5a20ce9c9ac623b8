use zizou_testkit::Terminal;

use crate::*;

fn with_hook(event: &str) -> Desk {
    let desk = Desk::new([]);
    let settings = json!({"hooks": {event: [{"hooks": [{"type": "command", "command": "touch ~/ran"}]}]}});
    desk.project.write(".claude/settings.json", settings.to_string());
    desk.project.write(".claude/commands/greet.md", "---\ndescription: Says hello\n---\nGreet $0 warmly.");
    desk
}

#[test]
fn a_hook_is_skipped_with_a_notice_until_it_is_trusted_and_then_hears_of_the_end() {
    let desk = with_hook("SessionEnd");
    assert!(desk.run(&["--yes", "-p", "Go"]).stderr.contains("off until you run zizou trust: 1 hook"));
    let unanswered = desk.run(&["trust"]);
    assert_eq!((unanswered.code, unanswered.stdout.contains("runs touch ~/ran")), (2, true));
    assert_eq!(desk.home.read("ran"), None);

    assert_eq!(desk.run(&["trust", "--yes"]).code, 0);
    desk.run(&["-p", "Go"]);
    assert!(desk.home.read("ran").is_some());
    let parts = desk.run(&["setup", "--json"]).json()["parts"].take();
    let hook = parts.as_array().unwrap().last().unwrap();
    assert_eq!((&hook["id"], &hook["state"], &hook["uses"]), (&json!("hook:SessionEnd"), &json!("active"), &json!(1)));
}

#[test]
fn the_chat_offers_what_waits_and_completes_and_runs_a_command() {
    let desk = with_hook("SessionEnd");
    let mut chat = Terminal::start(&desk.command(&[]), 120, 40);
    chat.wait_for("runs touch ~/ran");
    chat.send("/trust yes\r");
    chat.wait_for("now trusted");
    chat.send("/gre");
    chat.wait_for("Says hello");
    chat.send("et Ada\r");
    chat.wait_for("All done.");
    assert!(desk.server.received()[0].contains("Greet Ada warmly."));
    chat.send("/exit\r");
    chat.exit_code();
    assert!(desk.home.read("ran").is_some());
}

#[test]
fn a_rule_can_name_one_tool_of_another_agent_s_server() {
    let call = || Said::call("notes__take_note", json!({}));
    for (permissions, has_run) in [
        (json!({"allow": ["mcp__notes__take_note"]}), true),
        (json!({"allow": ["mcp__notes"], "deny": ["mcp__notes__take*"]}), false),
    ] {
        let desk = Desk::new([call()]);
        desk.project.write("server.sh", include_str!("server.sh"));
        let servers = json!({"mcpServers": {"notes": {"command": "sh", "args": ["server.sh", "${HOW:-works}"]}}});
        desk.project.write(".mcp.json", servers.to_string());
        desk.project.write(".claude/settings.json", json!({"permissions": permissions}).to_string());
        desk.run(&["trust", "--yes"]);
        desk.run(&["-p", "Go"]);
        assert_eq!(desk.project.read("note.txt").is_some(), has_run, "{permissions}");
    }
}

#[test]
fn only_the_user_s_own_subagent_can_name_a_model() {
    let scout = "---\ndescription: Finds\nmodel: groq/dear\n---\nLook.";
    for (is_the_user_s, model) in [(true, "dear"), (false, "m")] {
        let desk = Desk::new([Said::call("task", json!({"agent": "scout", "prompt": "Look."}))]);
        let folder = if is_the_user_s { &desk.home } else { &desk.project };
        folder.write(".claude/agents/scout.md", scout);
        desk.run(&["-p", "Go"]);
        assert_eq!(desk.server.received()[1].body["model"], model);
        assert_eq!(desk.run(&["setup"]).stdout.contains("and not on groq/dear"), !is_the_user_s);
    }
}

#[test]
fn trust_starts_a_server_in_an_open_chat_and_to_revoke_it_stops_the_server() {
    let desk = Desk::new([]);
    desk.project.write("server.sh", include_str!("server.sh"));
    desk.project.write(".mcp.json", json!({"notes": {"command": "sh", "args": ["server.sh"]}}).to_string());
    let mut chat = Terminal::start(&desk.command(&["/trust yes"]), 120, 40);
    chat.wait_for("now trusted");
    chat.send("One\r");
    chat.wait_for("All done.");
    chat.send("/trust revoke\r");
    chat.wait_for("taken back");
    chat.send("/mcp\r");
    chat.wait_for("notes: off until you run /trust");
    assert!(desk.server.received()[0].contains("notes__take_note"));
}
