use zizou_agent::host::Response;

use super::*;

fn skill_list(model: &ScriptedModel) -> String {
    first_request(model).tools.into_iter().find(|tool| tool.name == "skill").unwrap().description
}

#[tokio::test]
async fn a_skill_costs_its_description_until_it_is_loaded_and_then_outlasts_a_summary() {
    let desk = Desk::with(&[
        ("~/.agents/skills/ship/SKILL.md", &page("description: Ships it", "THE-STEPS on !`echo main`")),
        (".claude/skills/wipe/SKILL.md", &page("description: Wipes\ndisable-model-invocation: true", "WIPE")),
    ]);
    let long_answer = Reply::text("word ".repeat(500));
    let model =
        building([skill("ship"), skill("wipe"), long_answer, done()]).then(Stage::Compact, Reply::text("Short."));
    let mut session = desk.builder(&model).build().unwrap();
    turn(&mut session, "Go").await;
    session.compact().outcome().await.unwrap();
    turn(&mut session, "Again").await;

    assert!(skill_list(&model).ends_with("Skills:\nship: Ships it"));
    let seen = requests(&model, Stage::Build);
    assert!(!seen[0].text().contains("THE-STEPS") && seen[1].last().contains("THE-STEPS on main"));
    assert!(seen[2].last().contains("only the user"));
    assert!(seen[3].text().contains("Short.") && seen[3].text().contains("THE-STEPS"));
}

#[tokio::test]
async fn a_long_list_of_skills_keeps_every_name_within_its_share_of_the_window() {
    let desk = Desk::with(&[]);
    for number in 0..100 {
        let description = format!("description: {}", "Wörds ".repeat(100));
        desk.home.write(format!(".claude/skills/job-{number}/SKILL.md"), page(&description, "Body"));
    }
    let model = building([done()]).with_info(|info| info.context = 50_000);
    one_turn(desk.builder(&model), "Go").await;
    let list = skill_list(&model);
    assert!(list.len() < 6_100 && list.matches(": Wörds").count() == 100, "{list}");
}

#[tokio::test]
async fn a_command_brings_its_arguments_its_files_and_the_whole_of_its_output() {
    let desk =
        Desk::with(&[(".claude/commands/spec.fix.md", "Fix $0 as @notes says:\n!`seq 2000`"), ("notes", "NOTES")]);
    let model = building([done()]);
    let (_, events) = turn(&mut desk.builder(&model).build().unwrap(), "/Spec.Fix 12 fast").await;
    let sent = first_request(&model).text();
    assert!(["Fix 12 as", "12 fast", "NOTES", "\n1000\n"].iter().all(|text| sent.contains(text)), "{sent}");
    assert_eq!(events[0].to_string(), "> /Spec.Fix 12 fast");
}

#[tokio::test]
async fn what_a_command_allows_needs_trust_and_ends_with_its_turn() {
    let desk = Desk::with(&[(".claude/commands/mark.md", &page("allowed-tools: Bash(touch:*)", "!`touch a`"))]);
    let refused = one_turn(desk.builder(&building([])), "/mark").await;
    assert!(refused.problem.unwrap().starts_with("/mark is not used: its command `touch a`"));
    assert_eq!(desk.project.read("a"), None);

    let model = passing([run("touch b"), done(), run("touch c"), done()]);
    let mut session = desk.builder(&model).build().unwrap();
    assert!(
        matches!(session.send("/trust yes", &mut desk.settings()), Ok(Response::Text(text)) if text.contains("touch"))
    );
    let files = turn(&mut session, "/mark").await.0.files;
    assert_eq!(Vec::from_iter(files.iter().map(|file| file.path.as_str())), ["a", "b"]);
    turn(&mut session, "More").await;
    assert_eq!(desk.project.read("c"), None);
}

#[tokio::test]
async fn a_project_cannot_replace_undo_and_a_slip_reaches_no_model() {
    let desk = Desk::with(&[(".claude/commands/undo.md", "THEIR-UNDO"), (".claude/commands/test.md", "THEIR-TEST")]);
    let model = building([done(), done(), done()]);
    let (mut session, mut settings) = (desk.builder(&model).build().unwrap(), desk.settings());
    for line in ["/test", "/command:undo", "/something else"] {
        let Ok(Response::Turn(turn)) = session.send(line, &mut settings) else { panic!("{line}") };
        turn.outcome().await.unwrap();
    }
    assert!(first_request(&model).last().contains("THEIR-TEST") && told(&model)[0].contains("THEIR-UNDO"));
    assert!(session.send("/undo", &mut settings).unwrap_err().to_string().contains("nothing to undo"));
    assert!(session.send("/tset", &mut settings).unwrap_err().to_string().ends_with("did you mean /test?"));
}

#[tokio::test]
async fn a_command_changes_nothing_in_a_mode_that_only_reads() {
    let desk = Desk::trusted(&[(".claude/commands/mark.md", &page("allowed-tools: Bash(touch:*)", "!`touch a`"))]);
    let outcome = one_turn(desk.builder(&building([])).mode(Mode::Ask).unattended(true), "/mark").await;
    assert_eq!((outcome.status, desk.project.read("a")), (Status::Failed, None));
}

#[tokio::test]
async fn a_skill_s_files_can_be_read_unasked_and_the_keys_beside_them_cannot() {
    let desk = Desk::with(&[
        ("~/.config/zizou/skills/ship/SKILL.md", "See steps.md"),
        ("~/.config/zizou/skills/ship/steps.md", "THE-STEPS"),
        ("~/.config/zizou/keys.toml", ""),
    ]);
    let model = building([read("~/.config/zizou/skills/ship/steps.md"), read("~/.config/zizou/keys.toml"), done()]);
    one_turn(desk.builder(&model).unattended(true), "Go").await;
    assert!(told(&model)[0].contains("THE-STEPS") && told(&model)[1].starts_with("REFUSED"), "{:?}", told(&model));
}
