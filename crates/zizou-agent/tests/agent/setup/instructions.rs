use std::os::unix::fs::symlink;

use super::*;

async fn system_prompt(builder: impl FnOnce(&ScriptedModel) -> Builder) -> String {
    let model = building([done()]);
    one_turn(builder(&model), "Go").await;
    first_request(&model).system
}

/// The letters of the `RULE-x` marks in `text`, in order.
fn marks(text: &str) -> String {
    text.split("RULE-").skip(1).filter_map(|rest| rest.chars().next()).collect()
}

#[tokio::test]
async fn each_file_comes_once_from_the_outside_in() {
    let mut desk = Desk::with(&[
        ("~/.claude/CLAUDE.md", "RULE-a"),
        ("~/.codex/AGENTS.md", "RULE-a"),
        (".git/HEAD", ""),
        ("AGENTS.md", "RULE-x"),
        ("AGENTS.override.md", "RULE-b"),
        ("Claude.md", "RULE-c @docs/one.md `@docs/no.md`\n\n<!-- RULE-y -->"),
        ("docs/one.md", "RULE-d @../Claude.md"),
        ("docs/no.md", "RULE-z"),
        ("shop/AGENTS.md", "RULE-e"),
    ]);
    symlink("AGENTS.md", desk.project.join("shop/CLAUDE.md")).unwrap();
    desk.workspace.push("shop");
    assert_eq!(marks(&system_prompt(|model| desk.builder(model)).await), "abcde");

    let fewer = desk.setup().without("../Claude.md").unwrap();
    assert_eq!(marks(&system_prompt(|model| desk.builder(model).setup(fewer)).await), "abe");
    assert!(desk.setup().without("skill:none").is_err());
}

#[test]
fn imports_go_four_deep() {
    let desk = Desk::with(&[("AGENTS.md", "@1.md")]);
    (1..=5).for_each(|number| desk.project.write(format!("{number}.md"), format!("@{}.md", number + 1)));
    let setup = desk.setup();
    let last = setup.parts().last().unwrap();
    assert_eq!((last.name.as_str(), last.remarks[0].as_str()), ("4.md", "@5.md is not read, since imports go 4 deep"));
}

#[tokio::test]
async fn a_secret_or_a_file_from_outside_waits_for_trust_and_a_denied_one_never_comes() {
    let desk = Desk::with(&[
        ("CLAUDE.md", "RULE-a @.env @~/notes.md @private/p.md"),
        (".env", "RULE-b"),
        ("~/notes.md", "RULE-c"),
        ("~/diary.md", "Dear diary"),
        ("private/p.md", "RULE-d"),
        (".claude/settings.json", r#"{"permissions": {"deny": ["Read(/private/)"]}}"#),
        (".claude/commands/.keep", ""),
    ]);
    symlink(desk.home.join("diary.md"), desk.project.join(".claude/commands/tell.md")).unwrap();
    assert_eq!(desk.ids(State::Untrusted), ["instructions:.env", "instructions:~/notes.md", "command:tell"]);
    assert_eq!(marks(&system_prompt(|model| desk.builder(model)).await), "a");
    desk.setup().trust().unwrap();
    assert_eq!(marks(&system_prompt(|model| desk.builder(model)).await), "abc");
}

#[tokio::test]
async fn a_rule_for_some_paths_and_a_folder_s_file_come_when_the_work_does() {
    let desk = Desk::with(&[
        (".claude/rules/web.md", &page("paths:\n  - \"src/**/*.{ts,tsx}\"", "RULE-a")),
        ("src/a.rs", ""),
        ("src/a.ts", ""),
        ("shop/CLAUDE.md", "RULE-b"),
        ("shop/list", "x"),
    ]);
    let model = building([read("src/a.rs"), read("src/a.ts"), run("cat shop/list"), read("src/a.ts"), done()]);
    one_turn(desk.builder(&model), "Go").await;
    let shown = requests(&model, Stage::Build).into_iter().map(|request| marks(&(request.text() + &request.system)));
    assert_eq!(Vec::from_iter(shown), ["", "", "a", "ab", "ab"]);
}
