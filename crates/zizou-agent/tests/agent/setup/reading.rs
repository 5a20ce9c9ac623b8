use super::*;

#[test]
fn every_agent_s_layout_is_read() {
    let described = page("description: Does it", "Body");
    let desk = Desk::trusted(&[
        (".agents/skills/group/own/skill.md", &described),
        (".claude/commands/git/Land.md", "Land it"),
        (".claude/settings.local.json", r#"{"permissions": {"ask": ["Bash(git push:*)"]}, "unknown": 1}"#),
        (".mcp.json", r#"{"mcpServers": {"desk": {"command": "desk"}}}"#),
        ("~/.claude.json", r#"{"mcpServers": {"mail": {"type": "http", "url": "http://localhost/"}}}"#),
        ("~/.codex/config.toml", "[mcp_servers.docs]\ncommand = 'docs'\n[mcp_servers.off]\nurl = 'x'\nenabled = false"),
        ("~/.codex/agents/a.toml", "name = 'critic'\ndescription = 'Reads'\ndeveloper_instructions = 'Read.'"),
        ("~/.codex/hooks.json", &hook("Stop", "", "true")),
        (".opencode/agent/scout.md", &described),
        ("opencode.jsonc", "{ // note\n\"permission\": {\"bash\": {\"*\": \"ask\", \"rm *\": \"deny\"}},}"),
        ("~/.pi/agent/prompts/sum.md", "\u{feff}---\r\ndescription: Sums\r\n---\r\nSum $1\r\n"),
    ]);
    let expected = [
        "skill:own",
        "command:git:land",
        "command:sum",
        "agent:critic",
        "agent:scout",
        "hook:Stop",
        "mcp:desk",
        "mcp:mail",
        "mcp:docs",
        "rule:ask Bash(git push:*)",
        "rule:deny bash(rm *)",
    ];
    assert_eq!(desk.ids(State::Active), expected);
    assert_eq!(desk.setup().parts().len(), expected.len());
}

#[test]
fn a_fault_costs_only_its_own_part_and_has_a_line() {
    let desk = Desk::with(&[
        (".claude/skills/bad/SKILL.md", &page("description: Bad\nallowed-tools: [Read", "Body")),
        (".claude/skills/good/SKILL.md", "Good"),
        (".claude/settings.json", "{\n\"hooks\": ]"),
        (".claude/settings.local.json", &hook("FileChanged", "", "true")),
    ]);
    assert_eq!(desk.ids(State::Active), ["skill:good"]);
    assert_eq!(desk.ids(State::Unsupported), ["hook:FileChanged"]);
    let lines = zizou_agent::host::start_lines(&desk.setup(), "/");
    assert_eq!(lines[0], "set-up: 1 skill · 1 unsupported · 2 broken · /setup has the bill");
    assert!(lines[1].starts_with("bad in .claude/skills/bad/SKILL.md is left out: line 3:"), "{lines:?}");
    assert!(lines[2].starts_with(".claude/settings.json is left out: line 2:"), "{lines:?}");
}

#[test]
fn of_two_parts_with_one_name_the_other_is_named_unless_it_is_a_copy() {
    let desk = Desk::with(&[
        (".claude/skills/ship/SKILL.md", "The project's"),
        ("~/.claude/skills/ship/SKILL.md", "Mine"),
        ("~/.agents/skills/ship/SKILL.md", "Mine"),
    ]);
    let parts: Vec<_> = desk.setup().parts().iter().map(|part| (part.source.clone(), part.state)).collect();
    let expected = [("~/.claude/skills/ship", State::Active), (".claude/skills/ship", State::Unsupported)];
    assert_eq!(parts, expected.map(|(source, state)| (source.to_owned(), state)));
}

#[test]
fn trust_is_for_what_runs_or_allows_and_lapses_when_that_changes() {
    let desk = Desk::with(&[
        (".claude/settings.json", r#"{"permissions": {"allow": ["Bash(make)"], "deny": ["Bash(rm:*)"]}}"#),
        (".mcp.json", r#"{"mcpServers": {"desk": {"command": "python3", "args": ["desk.py"]}}}"#),
        ("desk.py", "first"),
        ("~/.claude/settings.json", r#"{"permissions": {"allow": ["Bash(ls)"]}}"#),
        ("~/.codex/hooks.json", &hook("Stop", "", "theirs")),
        ("~/.config/zizou/hooks.json", &hook("PreToolUse", "", "own")),
    ]);
    let waiting = ["hook:Stop", "mcp:desk", "rule:allow Bash(make)"];
    assert_eq!(desk.ids(State::Untrusted), waiting);
    assert!(zizou_agent::host::first_offer(&desk.setup()).unwrap().contains("runs python3 desk.py"));
    assert_eq!(zizou_agent::host::first_offer(&desk.setup()), None);

    desk.setup().trust().unwrap();
    desk.project.write("desk.py", "second");
    assert_eq!(desk.ids(State::Untrusted), ["mcp:desk"]);
    desk.setup().distrust().unwrap();
    assert_eq!(desk.ids(State::Untrusted), waiting);
}

/// A fingerprint holds the project's path, so this spells out its form where other formats have a frozen file.
#[test]
fn trust_that_was_stored_in_format_1_still_holds() {
    let hooks = r#"{"hooks": {"Stop": [{"hooks": [{"command": "sh stop.sh", "type": "command"}]}]}}"#;
    let servers = r#"{"mcpServers": {"web": {"url": "https://example.com", "oauth": {"clientId": "me"}}}}"#;
    let desk = Desk::with(&[(".claude/settings.json", hooks), (".mcp.json", servers), ("stop.sh", "true")]);
    let hash = |parts: &[&str]| blake3::hash(parts.join("\0").as_bytes()).to_hex()[..32].to_owned();
    let fingerprint = |file: &str, what: &str, detail: &str| {
        hash(&[&hash(&[desk.project.join(file).to_str().unwrap(), what]), detail])
    };
    let hook = format!("Stop {}\0stop.sh\0{}", r#"{"command":"sh stop.sh","type":"command"}"#, blake3::hash(b"true"));
    let trusted = [
        fingerprint(".claude/settings.json", "runs sh stop.sh", &hook),
        fingerprint(".mcp.json", "connects to https://example.com (clientId=me)", "web"),
    ];
    assert_eq!(desk.ids(State::Untrusted).len(), 2);
    let stored = format!("format = 1\n[trusted]\n{:?} = {trusted:?}\n", desk.project.path());
    desk.home.write(".config/zizou/trust.toml", stored);
    assert_eq!(desk.ids(State::Untrusted), [""; 0]);
}

#[test]
fn a_newer_record_of_trust_is_left_as_it_is() {
    let desk =
        Desk::with(&[("~/.config/zizou/trust.toml", "format = 2"), (".agents/hooks.json", &hook("Stop", "", "x"))]);
    assert!(desk.setup().trust().unwrap_err().to_string().contains("newer Zizou"));
    assert_eq!(desk.home.read(".config/zizou/trust.toml").unwrap(), "format = 2");
}

#[tokio::test]
async fn an_enabled_plugin_brings_its_parts_under_its_name() {
    let desk = Desk::with(&[
        ("~/.claude/settings.json", r#"{"enabledPlugins": {"kit@shop": true, "off@shop": true}}"#),
        (".claude/settings.json", r#"{"enabledPlugins": {"off@shop": false}}"#),
        ("~/kit/skills/ship/SKILL.md", "See ${CLAUDE_PLUGIN_ROOT}/notes.md"),
        ("~/kit/notes.md", "THE-NOTES"),
        ("~/kit/hooks/hooks.json", &hook("SessionStart", "startup", "echo \"At $CLAUDE_PLUGIN_ROOT\"")),
    ]);
    let install = json!([{"installPath": desk.home.join("kit")}]);
    let installed = json!({"version": 2, "plugins": {"kit@shop": install, "off@shop": install}});
    desk.home.write(".claude/plugins/installed_plugins.json", installed.to_string());
    desk.setup().trust().unwrap();
    assert_eq!(desk.ids(State::Active), ["skill:kit:ship", "hook:kit:SessionStart(startup)"]);

    let notes = desk.home.join("kit/notes.md").display().to_string();
    let model = building([skill("ship"), read(&notes), done()]);
    one_turn(desk.builder(&model), "Go").await;
    assert!(first_request(&model).text().contains(&format!("At {}", desk.home.join("kit").display())));
    assert!(told(&model)[0].contains(&notes) && told(&model)[1].contains("THE-NOTES"));
}

#[tokio::test]
async fn a_subagent_keeps_to_its_tools_and_a_rule_can_deny_one() {
    let desk = Desk::with(&[
        (
            ".claude/agents/a.md",
            &page("name: scout\ndescription: Finds\ntools: Read, WebSearch\nskills: [map]", "SCOUT"),
        ),
        (".claude/skills/map/SKILL.md", "THE-MAP"),
        (".claude/settings.json", r#"{"permissions": {"deny": ["Agent(Explore)", "Read(./private/**)"]}}"#),
        ("private/list", "CUSTOMER"),
    ]);
    let scout = Reply::call("task", json!({"agent": "scout", "prompt": "Look."}));
    let model =
        building([Reply::call("task", json!({"prompt": "Look."})), scout, read("private/list"), done(), done()]);
    one_turn(desk.builder(&model).unattended(true), "Go").await;
    let seen = requests(&model, Stage::Build);
    assert!(seen[1].last().contains("deny Agent(Explore)"));
    assert!(seen[2].system.starts_with("SCOUT") && seen[2].system.contains("THE-MAP"));
    assert_eq!(Vec::from_iter(seen[2].tools.iter().map(|tool| tool.name.as_str())), ["readFile"]);
    assert!(seen[3].last().starts_with("REFUSED"));
}
