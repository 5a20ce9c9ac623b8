use zizou_agent::Value;

use crate::*;

fn call(name: &str, arguments: Value) -> Reply {
    Reply::text(json!({"name": name, "arguments": arguments}).to_string())
}

fn pick(path: &str) -> Reply {
    call("writeFile", json!({"path": path}))
}

fn finish() -> Reply {
    call("finish", json!({"summary": "Done."}))
}

fn small(replies: impl IntoIterator<Item = Reply>) -> ScriptedModel {
    building(replies).with_info(|info| (info.tools, info.context) = (false, 8_192))
}

fn long_module() -> String {
    (0..40).map(|n| format!("def step_{n}(x):\r\n    return x + {n}\r\n\r\n\r\n")).collect()
}

#[tokio::test]
async fn one_function_of_a_long_file_is_shown_and_only_its_bytes_change() {
    let folder = Folder::with(&[("steps.py", &long_module())]);
    let model =
        small([pick("steps.py"), Reply::text("def step_7(x):\n     return x * 7\n\nprint(step_7(1))"), finish()]);
    one_turn(unattended(&folder, &model), "step_7 should multiply").await;
    assert_eq!(folder.read("steps.py").unwrap(), long_module().replace("x + 7\r", "x * 7\r"));
    let requests = model.requests();
    assert!(requests[0].schema.is_some() && requests[0].tools.is_empty());
    assert!(requests[1].last().contains("step_7") && !requests[1].last().contains("step_8"));
}

#[tokio::test]
async fn a_draft_that_does_not_parse_is_sampled_again_and_never_written() {
    let folder = Folder::with(&[("a.json", "{\"n\": 1}\n")]);
    let model = small([pick("a.json"), Reply::text("{\"n\": 2"), Reply::text("{\"n\": 2}"), finish()]);
    let outcome = one_turn(unattended(&folder, &model), "Set n to 2 in a.json").await;
    assert_eq!((outcome.tool_calls, folder.read("a.json").unwrap().as_str()), (1, "{\"n\": 2}\n"));
}

#[tokio::test]
async fn a_slip_is_mended_by_what_the_model_writes_without_seeing_it() {
    let source = "def restock(item, amount):\n    if amount > 0:\n        item[\"count\"] -= amount\n";
    let folder = Folder::with(&[("stock.py", source)]);
    let model = small([pick("stock.py"), Reply::text(" > 0:"), Reply::text(" += amount"), finish()]);
    let model = model.with_info(|info| info.tier = zizou_agent::providers::Tier::Local);
    one_turn(unattended(&folder, &model), "restock() is wrong: the count goes down").await;
    assert_eq!(folder.read("stock.py").unwrap(), source.replace("-=", "+="));
    assert!(!requests(&model, Stage::Build)[2].last().contains("-="));
}

#[tokio::test]
async fn a_rename_reaches_every_file_and_still_needs_permission() {
    let files = [("a.py", "def old_name():\n    pass\n"), ("b.py", "from a import old_name\nold_name()\n")];
    for is_allowed in [false, true] {
        let (folder, model) =
            (Folder::with(&files), small([call("renameSymbol", json!({"old": "old_name", "new": "fresh"})), finish()]));
        one_turn(unattended(&folder, &model).unattended(is_allowed), "Rename old_name to fresh").await;
        for (path, text) in files {
            assert_eq!(
                folder.read(path).unwrap(),
                text.replace("old_name", if is_allowed { "fresh" } else { "old_name" })
            );
        }
    }
}

#[tokio::test]
async fn a_function_that_the_model_copied_is_imported_instead() {
    let folder = Folder::with(&[("lib.js", "function a() {}\n\nmodule.exports = { a };\n"), ("main.js", "run();\n")]);
    let model = small([
        pick("lib.js"),
        Reply::text("function twice(n) {\n  return 2 * n;\n}"),
        pick("main.js"),
        Reply::text("function twice(n) {\n  return n + n;\n}\n\nrun(twice(2));"),
        finish(),
    ]);
    one_turn(unattended(&folder, &model), "Add twice(n) to lib.js and call it in main.js").await;
    assert!(folder.read("lib.js").unwrap().ends_with("}\n\nmodule.exports = { a, twice };\n"));
    assert_eq!(folder.read("main.js").unwrap(), "const { twice } = require(\"./lib.js\");\n\nrun(twice(2));\n");
}

#[tokio::test]
async fn its_own_verdict_fails_a_step_only_where_code_has_doubts_too() {
    for (written, expected) in [("n = 5", Status::Done), ("n = 4", Status::Failed)] {
        let attempts = if expected == Status::Done { 1 } else { 2 };
        let drafts = std::iter::repeat_n(Reply::text(written), attempts);
        let replies = [pick("a.py")].into_iter().chain(drafts).chain([finish(), finish()]);
        let refusal = || call("reportVerdict", json!({"passed": false, "reason": "No."}));
        let model = small(replies).then(Stage::Verify, refusal()).then(Stage::Verify, refusal());
        let folder = Folder::with(&[("a.py", "n = 1\n")]);
        assert_eq!(one_turn(unattended(&folder, &model), "Set n to 5 in a.py").await.status, expected);
    }
}

#[tokio::test]
async fn a_question_is_offered_no_way_to_write() {
    let (folder, model) = (Folder::with(&[("a.py", "n = 1\n")]), small([finish()]));
    one_turn(unattended(&folder, &model), "What is n in a.py?").await;
    let request = &model.requests()[0];
    assert!(!request.schema.as_ref().unwrap().to_string().contains("writeFile") && request.last().contains("n = 1"));
}

#[tokio::test]
async fn a_command_is_not_run_a_second_time() {
    let (folder, append) = (Folder::empty(), || call("runBash", json!({"command": "echo x >> log"})));
    one_turn(unattended(&folder, &small([append(), append(), finish()])), "Run echo x >> log").await;
    assert_eq!(folder.read("log").unwrap(), "x\n");
}

#[tokio::test]
async fn a_follow_up_is_about_the_last_turn_s_file() {
    let folder = Folder::with(&[("a.txt", "one\n"), ("louder.txt", "louder\n")]);
    let model = small([pick("a.txt"), Reply::text("two"), finish(), finish()]);
    let mut session = unattended(&folder, &model).build().unwrap();
    turn(&mut session, "Change a.txt to say two").await;
    turn(&mut session, "Now make it louder").await;
    let offered = requests(&model, Stage::Build)[3].schema.as_ref().unwrap().to_string();
    assert!(offered.contains("a.txt") && !offered.contains("louder.txt"), "{offered}");
}

#[tokio::test]
async fn a_claim_to_have_changed_a_missing_file_is_not_passed_on() {
    let outcome = one_turn(unattended(&Folder::empty(), &small([finish()])), "Fix the sum in gone.py").await;
    assert_eq!(outcome.text, "There is no file gone.py in this project.\nI changed nothing.");
}

#[tokio::test]
async fn a_constant_of_another_named_file_is_imported() {
    let folder = Folder::with(&[("limits.py", "MOST = 3\n")]);
    let model = small([pick("cap.py"), Reply::text("def cap(n):\n    return min(n, MOST)"), finish()]);
    one_turn(unattended(&folder, &model), "Create cap.py with cap(n), using limits.py").await;
    assert!(folder.read("cap.py").unwrap().starts_with("from limits import MOST\n"));
}

#[tokio::test]
async fn after_a_refused_command_its_file_is_not_offered_for_writing() {
    let folder = Folder::with(&[("a.py", "x = 1\n")]);
    let model = small([call("runBash", json!({"command": "rm a.py"})), finish()]);
    let outcome = one_turn(Agent::builder(folder.path()).model(model.clone()), "Run rm a.py").await;
    assert!(outcome.text.contains("not allowed"));
    assert!(!requests(&model, Stage::Build)[1].schema.as_ref().unwrap().to_string().contains("writeFile"));
}

#[tokio::test]
async fn small_talk_is_offered_no_tool() {
    for (route, may_search) in [("chat", false), ("ask", true)] {
        let model = small([finish()]).then(Stage::Route, call("chooseRoute", json!({"route": route})));
        one_turn(unattended(&Folder::empty(), &model).mode(Mode::Auto), "Nice weather, is it not?").await;
        let offered = requests(&model, Stage::Build)[0].schema.as_ref().unwrap().to_string();
        assert_eq!(offered.contains("grep"), may_search, "{offered}");
    }
}

#[tokio::test]
async fn a_new_file_is_not_written_over_an_unrelated_one() {
    let folder = Folder::with(&[("notes.txt", "mine\n"), ("square.py", "def area(side):\n    return side * side\n")]);
    let model = small([pick("notes.txt"), pick("notes.txt")]);
    let outcome = one_turn(unattended(&folder, &model), "Add the area of a circle, in a new module").await;
    assert_eq!((outcome.status, folder.read("notes.txt").unwrap().as_str()), (Status::Failed, "mine\n"));
    assert!(outcome.text.contains("notes.txt exists"), "{}", outcome.text);
}

#[tokio::test]
async fn a_function_is_kept_although_the_example_file_has_one_of_its_name() {
    let folder = Folder::with(&[("square.py", "def area(size):\n    return size * size\n")]);
    let circle = "import math\n\n\ndef area(size):\n    return math.pi * size * size\n";
    let model = small([pick("circle.py"), Reply::text(circle), finish()]);
    one_turn(unattended(&folder, &model), "Create circle.py with area(size), like square.py").await;
    assert_eq!(folder.read("circle.py").unwrap(), circle);
}

#[tokio::test]
async fn a_function_that_is_asked_for_in_both_files_stays_in_both() {
    let folder = Folder::with(&[("a.py", "def a():\n    pass\n"), ("b.py", "def b():\n    pass\n")]);
    let draft = || Reply::text("def version():\n    return 1");
    let model = small([pick("a.py"), draft(), pick("b.py"), draft(), finish()]);
    one_turn(unattended(&folder, &model), "Add a function version() to both a.py and b.py").await;
    for path in ["a.py", "b.py"] {
        assert!(folder.read(path).unwrap().contains("def version():"), "{path}");
    }
}

#[tokio::test]
async fn a_function_of_the_next_file_is_not_written_into_the_first() {
    let folder = Folder::with(&[("a.py", "def a():\n    pass\n"), ("b.py", "def show():\n    print(1)\n")]);
    let model = small([
        pick("a.py"),
        Reply::text("def a():\n    pass\n\n\ndef one():\n    return 1\n\n\ndef show():\n    print(one())"),
        pick("b.py"),
        Reply::text("def show():\n    print(one())"),
        finish(),
    ]);
    one_turn(unattended(&folder, &model), "Add one() to a.py, and have show() in b.py call it").await;
    let written = folder.read("a.py").unwrap();
    assert!(written.contains("def one():") && !written.contains("show"), "{written}");
}
