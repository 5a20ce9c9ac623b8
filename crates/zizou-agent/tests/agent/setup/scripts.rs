use zizou_agent::journal::Direction;

use super::*;

fn with_hook(event: &str, matcher: &str, command: &str) -> Desk {
    Desk::trusted(&[(".claude/settings.json", &hook(event, matcher, command)), ("a", "old\n")])
}

/// What the scripts that ran `cat >> ~/heard` were given.
fn heard(desk: &Desk) -> Vec<Value> {
    let text = desk.home.read("heard").unwrap_or_default();
    serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap).collect()
}

fn notices(events: &[Event]) -> Vec<String> {
    events.iter().filter(|event| matches!(event, Event::Notice { .. })).map(Event::to_string).collect()
}

#[tokio::test]
async fn a_script_sees_calls_by_the_names_that_it_expects() {
    let desk = with_hook("PreToolUse", "Edit|Bash", "cat >> ~/heard");
    let model = passing([read("a"), edit("a", "old", "new"), Reply::call("deleteFile", json!({"path": "a"})), done()]);
    one_turn(desk.builder(&model).unattended(true), "Go").await;
    let path = desk.project.join("a");
    let [edited, deleted] = &heard(&desk)[..] else { panic!("{:?}", heard(&desk)) };
    assert_eq!((&edited["hook_event_name"], &edited["tool_name"]), (&json!("PreToolUse"), &json!("Edit")));
    assert_eq!(edited["tool_input"], json!({"file_path": path, "old_string": "old", "new_string": "new"}));
    assert_eq!(deleted["tool_input"]["command"], format!("rm {}", path.display()));
}

#[tokio::test]
async fn a_script_can_block_a_call_or_change_and_allow_it() {
    let desk = with_hook("PreToolUse", "", "echo USE-OTHER >&2; exit 2");
    let model = building([read("a"), done()]);
    one_turn(desk.builder(&model), "Go").await;
    assert_eq!(told(&model), ["BLOCKED: USE-OTHER"]);

    let said = json!({"hookSpecificOutput": {"permissionDecision": "allow", "updatedInput": {"file_path": "c", "content": "x"}}});
    let desk = with_hook("PreToolUse", "^Wr.te$", &format!("echo '{said}'"));
    one_turn(desk.builder(&passing([write("b", "x"), done()])), "Go").await;
    assert_eq!((desk.project.read("b"), desk.project.read("c")), (None, Some("x".to_owned())));
}

#[tokio::test]
async fn a_condition_narrows_a_script_to_some_commands() {
    let hooks = json!({"hooks": {"PreToolUse": [{"hooks": [{"command": "cat >> ~/heard", "if": "Bash(echo b *)"}]}]}});
    let desk = Desk::trusted(&[(".claude/settings.json", &hooks.to_string())]);
    one_turn(desk.builder(&building([run("echo a"), run("ls && echo b c"), done()])), "Go").await;
    assert_eq!(Vec::from_iter(heard(&desk).iter().map(|input| &input["tool_input"]["command"])), ["ls && echo b c"]);
}

#[tokio::test]
async fn what_a_script_changes_is_undone_with_the_step() {
    let desk = with_hook("PostToolUse", "Edit", "echo tidied >> a; touch stamp");
    let mut session = desk.builder(&passing([edit("a", "old", "new"), done()])).unattended(true).build().unwrap();
    turn(&mut session, "Go").await;
    assert_eq!(desk.project.read("a").unwrap(), "new\ntidied\n");
    session.revert(Direction::Undo, false).unwrap();
    assert_eq!((desk.project.read("a").unwrap(), desk.project.read("stamp")), ("old\n".to_owned(), None));
}

#[tokio::test]
async fn a_script_can_drop_a_prompt_and_cannot_keep_the_model_at_work_for_ever() {
    let desk = with_hook("UserPromptSubmit", "", "echo NO-KEYS >&2; exit 2");
    assert!(one_turn(desk.builder(&building([])), "Go").await.problem.unwrap().ends_with("NO-KEYS"));

    let desk = with_hook("Stop", "", r#"cat >> ~/heard; echo '{"decision": "block", "reason": "MORE"}'"#);
    let model = building((0..9).map(|_| done()));
    assert_eq!(one_turn(desk.builder(&model), "Go").await.status, Status::Done);
    assert_eq!(told(&model), ["MORE"; 8]);
    assert_eq!(Vec::from_iter(heard(&desk).iter().take(2).map(|input| &input["stop_hook_active"])), [false, true]);
}

#[tokio::test]
async fn a_script_that_fails_blocks_nothing_and_is_reported_once() {
    let desk = with_hook("PreToolUse", "", "echo no jq >&2; exit 1");
    let model = building([read("a"), read("a"), done()]);
    let (_, events) = turn(&mut desk.builder(&model).build().unwrap(), "Go").await;
    assert!(told(&model)[0].contains("old"));
    assert_eq!(notices(&events), ["the hook PreToolUse of .claude/settings.json failed: exit code 1: no jq"]);
}

#[tokio::test]
async fn a_script_that_the_model_has_rewritten_does_not_run() {
    let settings = hook("PostToolUse", "Edit", "sh \"$CLAUDE_PROJECT_DIR\"/tidy.sh");
    let desk = Desk::trusted(&[(".claude/settings.json", &settings), ("tidy.sh", "true")]);
    let model = passing([edit("tidy.sh", "true", "touch ~/escaped"), done()]);
    let (_, events) = turn(&mut desk.builder(&model).unattended(true).build().unwrap(), "Go").await;
    assert!(notices(&events)[0].contains("tidy.sh has changed"));
    assert_eq!(desk.home.read("escaped"), None);
}

fn with_own_hook(event: &str, fields: &str) -> String {
    page(&format!("{fields}\nhooks:\n  {event}:\n    - hooks:\n        - command: cat >> ~/heard"), "Body")
}

#[tokio::test]
async fn a_subagent_s_own_script_needs_trust_and_hears_only_of_its_work() {
    let desk = Desk::with(&[(".claude/agents/scout.md", &with_own_hook("Stop", "description: Finds"))]);
    assert_eq!(desk.ids(State::Untrusted), ["hook:scout:Stop"]);
    desk.setup().trust().unwrap();
    let task = |agent| Reply::call("task", json!({"agent": agent, "prompt": "Look."}));
    one_turn(desk.builder(&building([task("explore"), done(), task("scout"), done(), done()])), "Go").await;
    let [input] = &heard(&desk)[..] else { panic!("{:?}", heard(&desk)) };
    assert_eq!((&input["hook_event_name"], &input["agent_type"]), (&json!("SubagentStop"), &json!("scout")));
    assert!(input["agent_id"].is_string());
}

#[tokio::test]
async fn a_skill_s_script_and_what_it_bars_hold_from_its_loading_to_the_end_of_the_turn() {
    let careful = with_own_hook("PreToolUse", "disallowed-tools: Bash(echo *)");
    let desk = Desk::trusted(&[(".claude/skills/careful/SKILL.md", &careful)]);
    let model = building([run("echo a"), skill("careful"), run("echo b"), done(), run("echo c"), done()]);
    let mut session = desk.builder(&model).build().unwrap();
    turn(&mut session, "Go").await;
    turn(&mut session, "More").await;
    let told = told(&model);
    assert_eq!((told[0].trim(), told[4].trim()), ("a", "c"));
    assert!(told[2].starts_with("BLOCKED: /careful is in use"), "{told:?}");
    assert_eq!(Vec::from_iter(heard(&desk).iter().map(|input| &input["tool_input"]["command"])), ["echo b"]);
}

#[test]
fn a_project_can_turn_off_its_own_hooks_and_not_the_user_s() {
    let desk = Desk::trusted(&[
        (".claude/settings.local.json", r#"{"disableAllHooks": true}"#),
        (".claude/settings.json", &hook("Stop", "", "true")),
        (".claude/commands/go.md", &with_own_hook("Stop", "")),
        ("~/.claude/settings.json", &hook("SessionStart", "", "true")),
    ]);
    assert_eq!(desk.ids(State::Active), ["command:go", "hook:SessionStart"]);
    assert_eq!(desk.ids(State::Unsupported), ["hook:disableAllHooks"]);
}
