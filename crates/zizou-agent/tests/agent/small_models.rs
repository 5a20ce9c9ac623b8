//! A small model, led through a step by short questions.

use zizou_agent::providers::{Profile, Tier};
use zizou_agent::{Evidence, Value};

use crate::*;

fn small(replies: impl IntoIterator<Item = Reply>) -> ScriptedModel {
    building(replies).with_info(|info| (info.profile, info.tier) = (Profile::Small, Tier::Local))
}

fn chooses(choice: Value) -> Reply {
    Reply::text(choice.to_string())
}

fn action(action: &str) -> Reply {
    chooses(json!({"job": "Do it.", "action": action}))
}

fn removal(what: &str, from: &str) -> [Reply; 2] {
    [action("remove"), chooses(json!({"remove": what, "from": from}))]
}

/// Every second draft follows the model's explanation.
fn drafts(texts: &[&str]) -> Vec<Reply> {
    let with_explanation = |(number, text): (usize, &&str)| {
        (number % 2 == 1).then(|| Reply::text("WHAT-MUST-CHANGE")).into_iter().chain([Reply::text(*text)])
    };
    texts.iter().enumerate().flat_map(with_explanation).collect()
}

#[tokio::test]
async fn it_chooses_among_real_files_that_the_request_bears_on_and_the_first_sound_draft_is_written() {
    let folder = Folder::with(&[("a.json", "{\"a\": 1}\r\n"), ("b.txt", "text of b"), ("test_a.py", "")]);
    let choices = [action("edit"), chooses(json!({"files": ["a.json", "b.txt"]}))];
    let model = small(choices.into_iter().chain(drafts(&["{\"a\": 1}", "{\"a\": 2", "{\"a\": 2}"])));
    let outcome = one_turn(unattended(&folder, &model), "Pon a.json a 2").await;
    assert_eq!((outcome.text.as_str(), outcome.evidence), ("Changed a.json.", Some(Evidence::Unchecked)));
    assert_eq!(folder.read("a.json").unwrap(), "{\"a\": 2}\r\n");
    let choosing = &model.requests()[1];
    assert!(choosing.text().contains("text of b"));
    let files = &choosing.schema.as_ref().unwrap()["properties"]["files"];
    assert_eq!(files["items"]["enum"], json!(["a.json", "b.txt"]));
    assert!(model.requests()[4].text().contains("WHAT-MUST-CHANGE"));
}

#[tokio::test]
async fn the_project_s_check_chooses_among_drafts_even_if_it_failed_before() {
    let all_wrong = ["one", "two", "two", "three", "four", "five"];
    for (texts, kept) in [(&["one", "right"][..], "right\n"), (&all_wrong, "one\n")] {
        let folder = Folder::with(&[("a", "old\n")]);
        let model = small([action("edit")].into_iter().chain(drafts(texts)));
        one_turn(unattended(&folder, &model).check("grep right a || ! echo NOT-RIGHT"), "Go").await;
        assert_eq!(folder.read("a").unwrap(), kept);
        assert!(model.requests()[2].text().contains("NOT-RIGHT"));
    }
}

#[tokio::test]
async fn a_step_with_no_usable_draft_fails() {
    let choice = [action("create"), chooses(json!({"path": "a.json"}))];
    let model = small(choice.into_iter().chain(["{", "", " ", "[", "]", "}"].map(Reply::text)));
    let outcome = one_turn(unattended(&Folder::empty(), &model), "Go").await;
    assert!(outcome.status == Status::Failed && outcome.problem.unwrap().starts_with("Nothing was changed"));
}

#[tokio::test]
async fn a_part_is_removed_whole_only_if_the_user_named_it_and_nothing_inside_it() {
    let text = "# Keep\nthis\n\n# News\ngone\n";
    for (prompt, from, left) in
        [("Drop News", "a.md", "# Keep\nthis\n"), ("Trim", "", "less\n"), ("Trim News", "News", "less\n")]
    {
        let folder = Folder::with(&[("a.md", text)]);
        let draft = (left == "less\n").then(|| Reply::text("less"));
        one_turn(unattended(&folder, &small(removal("News", from).into_iter().chain(draft))), prompt).await;
        assert_eq!(folder.read("a.md").unwrap(), left);
    }
}

#[cfg(feature = "grammars")]
#[tokio::test]
async fn a_second_source_file_changes_only_if_it_is_tied_to_the_first() {
    let source = |name: &str, value: &str| format!("def {name}(rain):\n    return {value}\n");
    let (a, b, c) = (source("first", "1"), source("second", "first(rain)"), source("third", "1"));
    let folder = Folder::with(&[("a.py", &a), ("b.py", &b), ("c.py", &c)]);
    let choices = [action("edit"), chooses(json!({"files": ["a.py", "c.py", "b.py"]}))];
    let model = small(choices.into_iter().chain([source("first", "2"), source("second", "2")].map(Reply::text)));
    let (outcome, events) = turn(&mut unattended(&folder, &model).build().unwrap(), "The rain is wrong").await;
    assert_eq!(outcome.text, "Changed a.py, b.py.");
    assert!(events.iter().any(|event| matches!(event, Event::Notice { text, .. } if text.contains("also chose c.py"))));
}

#[tokio::test]
async fn a_copy_of_another_file_never_takes_the_place_of_the_one_to_change() {
    let other = "one\ntwo\nthree\n";
    let merged = format!("own\n{other}");
    let folder = Folder::with(&[("a.txt", "own\n"), ("b.txt", other)]);
    let choices = [action("edit"), chooses(json!({"files": ["a.txt"]}))];
    let model = small(choices.into_iter().chain(drafts(&[other, &merged])));
    one_turn(unattended(&folder, &model), "Add b.txt to a.txt").await;
    assert_eq!(folder.read("a.txt").unwrap(), merged);
}

#[tokio::test]
async fn a_new_file_is_offered_the_paths_that_the_request_holds() {
    let folder = Folder::with(&[("docs/old.md", "old\n")]);
    let path = |path: &str| chooses(json!({"path": path}));
    let model = small([action("create"), path("other"), path("./b.md"), Reply::text("new")]);
    one_turn(unattended(&folder, &model), "Like old.md 1.5, write TODO.md in docs.").await;
    let offered = &model.requests()[1].schema.clone().unwrap()["properties"]["path"]["enum"];
    assert_eq!(*offered, json!(["docs/TODO.md", "TODO.md", "other"]));
    assert_eq!(folder.read("b.md").unwrap(), "new\n");
}

#[cfg(feature = "grammars")]
#[tokio::test]
async fn the_exports_follow_a_definition_that_comes_or_goes() {
    let text = |middle: &str, names: &str| {
        let padding = "word ".repeat(240);
        format!("// {padding}\n\nfunction a() {{}}\n\nfunction b() {{}}\n\n{middle}module.exports = {{ {names} }};\n")
    };
    let folder = Folder::with(&[("m.js", &text("", "a, b"))]);
    let part = |part: &str, change: &str| [Reply::text("That one."), chooses(json!({"part": part, "change": change}))];
    let written = ["function c() {}", "module.exports = { a, b, c };"].map(Reply::text);
    let adding = small([action("add")].into_iter().chain(part("b", "add")).chain(written));
    one_turn(unattended(&folder, &adding), "Add c").await;
    assert_eq!(folder.read("m.js").unwrap(), text("function c() {}\n\n", "a, b, c"));

    let removing = small(removal("c", ""));
    assert_eq!(one_turn(unattended(&folder, &removing), "Drop c").await.text, "Changed m.js.");
    assert_eq!(folder.read("m.js").unwrap(), text("", "a, b"));
}

#[cfg(feature = "grammars")]
#[tokio::test]
async fn a_draft_may_not_leave_a_use_of_what_it_removed() {
    let user = |value: &str| format!("def b():\n    return {value}\n");
    let folder = Folder::with(&[("m.py", &format!("def a():\n    pass\n\n{}", user("a()")))]);
    let model = small(removal("a", "").into_iter().chain(drafts(&[&user("a()"), &user("None")])));
    one_turn(unattended(&folder, &model), "Drop a").await;
    assert_eq!(folder.read("m.py").unwrap(), user("None"));
}

#[cfg(feature = "grammars")]
#[tokio::test]
async fn a_rename_is_named_by_the_model_and_made_by_code() {
    let folder = Folder::with(&[("a.py", "from b import calc\ncalc()\n"), ("b.py", "def calc():\n    pass\n")]);
    let intent = chooses(json!({"job": "Rename calc to total.", "action": "rename"}));
    let model = small([intent, chooses(json!({"old_name": "calc", "new_name": "total"}))]);
    let outcome = one_turn(unattended(&folder, &model), "def calc heißt jetzt total").await;
    assert_eq!(outcome.text, "Changed a.py, b.py.");
    assert_eq!(folder.read("a.py").unwrap(), "from b import total\ntotal()\n");
    assert_eq!(model.requests()[1].schema.as_ref().unwrap()["properties"]["old_name"]["enum"], json!(["calc"]));
}

#[tokio::test]
async fn a_rename_that_the_model_s_own_words_do_not_bear_out_is_an_edit() {
    let folder = Folder::with(&[("a", "old\n")]);
    one_turn(unattended(&folder, &small([action("rename"), Reply::text("mended")])), "old is wrong").await;
    assert_eq!(folder.read("a").unwrap(), "mended\n");
}

#[tokio::test]
async fn a_draft_needs_approval_like_any_write() {
    let folder = Folder::empty();
    let model = small([action("create"), chooses(json!({"path": "a"})), Reply::text("x")]);
    let outcome = one_turn(Agent::builder(folder.path()).model(model), "Go").await;
    assert_eq!((outcome.status, folder.read("a")), (Status::Failed, None));
}

#[tokio::test]
async fn a_question_is_answered_from_the_files_and_a_command_goes_to_the_loop() {
    let folder = Folder::with(&[("a", "text of a")]);
    let model = small([action("answer"), Reply::text("It is a."), action("run"), run("rm a"), done()]);
    let mut session = unattended(&folder, &model).build().unwrap();
    assert_eq!(turn(&mut session, "Which?").await.0.text, "It is a.");
    assert!(model.requests()[1].text().contains("text of a"));
    assert_eq!(turn(&mut session, "Remove it").await.0.files.len(), 1);
}

#[tokio::test]
async fn a_change_that_is_only_shown_is_sent_back_once_and_a_quotation_is_not() {
    let shows = |lines: &str| Reply::text(format!("Here:\n```txt\n{lines}```"));
    let (old, new) = ("one\ntwo\n", "one\n2\n");
    for (replies, on_disk, answer) in [
        (vec![shows(new), read("a.txt"), write("a.txt", new), Reply::text("Written.")], new, "Written."),
        (vec![shows(new), shows(new)], old, "No file was changed."),
        (vec![shows(old)], old, "Here:"),
    ] {
        let folder = Folder::with(&[("a.txt", old)]);
        let outcome =
            one_turn(unattended(&folder, &small([action("run")].into_iter().chain(replies))), "See a.txt").await;
        assert_eq!(folder.read("a.txt").unwrap(), on_disk);
        assert!(outcome.text.starts_with(answer), "{}", outcome.text);
    }
}
