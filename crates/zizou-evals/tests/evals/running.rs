use zizou_agent::ledger::Stage;
use zizou_agent::providers::{ErrorKind, ModelError, Reply};
use zizou_agent::{Lineup, ScriptedModel, json};
use zizou_evals::Category;

use crate::*;

fn write(text: &str) -> Reply {
    Reply::call("writeFile", json!({"path": "out.txt", "content": text}))
}

fn model(replies: impl IntoIterator<Item = Result<Reply, ModelError>>) -> Contestant {
    let model = ScriptedModel::new();
    for reply in replies {
        model.push(Stage::Build, reply);
        model.push(Stage::Verify, Ok(Reply::call("reportVerdict", json!({"passed": true, "reason": "Fine."}))));
    }
    Contestant::model(Lineup::new(model))
}

#[tokio::test]
async fn each_way_to_fail_has_its_category_and_a_lost_run_is_not_graded() {
    let lab = Lab::new(&[("tasks/greet.toml", TASK)]);
    let done = || Reply::text("I wrote it.");
    let replies = [write("hello"), done(), done()].into_iter().chain(["1", "2", "3", "4"].map(write)).map(Ok);
    let contestant = model(replies.chain([Err(ModelError::new(ErrorKind::BadKey, "no"))]));
    let report = lab.run(lab.runner().repeat(4), contestant).await;

    let endings: Vec<_> = report.runs.iter().map(|run| (run.category, run.lost)).collect();
    assert_eq!(endings[..3], [(None, false), (Some(Category::Assertion), false), (Some(Category::Budget), false)]);
    assert_eq!((report.models[0].runs, report.models[0].passed, report.models[0].lost), (3, 1, 1));
    assert!(
        report.runs[0].workspace.is_none()
            && report.runs[1].journal.as_ref().is_some_and(|path| lab.folder.join(path).is_file())
    );
}

#[tokio::test]
async fn each_call_of_a_run_is_passed_on() {
    let lab = Lab::new(&[("tasks/greet.toml", TASK)]);
    let (sender, stages) = std::sync::mpsc::channel();
    let runner = lab.runner().on_call(move |call| sender.send(call.stage).unwrap());
    lab.run(runner, model([write("hello"), Reply::text("Done.")].map(Ok))).await;
    assert_eq!(stages.try_iter().collect::<Vec<_>>(), [Stage::Build, Stage::Build, Stage::Verify]);
}

#[tokio::test]
async fn a_model_s_text_stays_text_in_every_report() {
    let lab = Lab::new(&[("tasks/greet.toml", TASK)]);
    let report = lab.run(lab.runner(), model([write("<script>x</script>\x1b[2J"), Reply::text("Done.")].map(Ok))).await;
    assert!(report.to_html().contains("&lt;script&gt;") && !report.to_html().contains("<script>x"));
    assert!(!format!("{report}{}{}", report.runs[0], report.to_markdown()).contains('\x1b'));
}

#[tokio::test]
async fn another_agent_is_graded_and_what_cannot_be_seen_is_unknown() {
    let lab = Lab::new(&[("tasks/greet.toml", TASK)]);
    let row = &lab.run(lab.runner(), Contestant::command("echo {prompt} > out.txt")).await.models[0];
    assert_eq!((row.passed, row.tools_per_task, row.cost_per_task.and_then(|cost| cost.usd())), (1, None, None));
}

#[tokio::test]
async fn a_change_cannot_hide_behind_ignore_rules() {
    let task = format!("{TASK}[fixture]\n\"local\" = \"mine\"\n\"sub/.gitignore\" = \"kept\"\n\"sub/kept\" = \"mine\"");
    let lab = Lab::new(&[("tasks/greet.toml", &task)]);
    for (extra, passes) in [("true", 1), ("echo x > sub/kept", 0), ("printf 'b\\n.gitignore' | tee b > .gitignore", 0)]
    {
        let agent = Contestant::command(&format!("echo {{prompt}} > out.txt; {extra}"));
        assert_eq!(lab.run(lab.runner(), agent).await.models[0].passed, passes, "{extra}");
    }
}

#[tokio::test]
async fn a_fresh_start_that_grades_nothing_keeps_the_runs_to_resume() {
    let lab = Lab::new(&[("tasks/greet.toml", TASK)]);
    let bad_key = || Err(ModelError::new(ErrorKind::BadKey, "no"));
    lab.run(lab.runner().repeat(2), model([Ok(write("hello")), Ok(Reply::text("Done.")), bad_key()])).await;
    lab.run(lab.runner().repeat(2), model([bad_key()])).await;
    assert_eq!(lab.run(lab.runner().repeat(2).resume(true), model([bad_key()])).await.models[0].passed, 1);
}

#[tokio::test]
async fn shards_merge_to_the_figures_of_one_run() {
    let lab = Lab::new(&[
        ("tasks/a.toml", TASK),
        ("tasks/b.toml", &TASK.replace("greet", "other").replace("Write hello", "Write")),
    ]);
    let run = async |shard: Option<&str>| {
        let runner = lab.runner().repeat(3).shard(shard.map(|shard| shard.parse().unwrap()));
        lab.run(runner, Contestant::command("echo {prompt} > out.txt")).await
    };
    let whole = run(None).await;
    let first = run(Some("1/2")).await;
    let second = run(Some("2/2")).await;
    assert!(Report::merge(vec![first.clone(), first.clone()]).is_err());
    let figures = |report: &Report| (report.models[0].runs, report.models[0].pass_rate, report.models[0].interval);
    assert_eq!(figures(&Report::merge(vec![second, first]).unwrap()), figures(&whole));
}

#[tokio::test]
async fn the_built_in_tasks_are_sound_and_unsound_ones_are_told_apart() {
    let lab = Lab::new(&[
        ("tasks/a.toml", &format!("{TASK}[fixture]\n\"out.txt\" = \"hello\"")),
        ("tasks/b.toml", &TASK.replace("greet", "z").replace("txt\" = \"hello", "txt\" = \"bye")),
    ]);
    assert!(matches!(lab.validities(&lab.suite()).await[..], [Validity::CannotFail, Validity::CannotPass(_)]));
    let built_in = lab.validities(&Suite::built_in().unwrap()).await;
    assert!(built_in.len() == 11 && !built_in.iter().any(Validity::is_invalid), "{built_in:?}");
}

#[test]
fn a_broken_task_is_named_with_its_line_and_one_saved_on_windows_works() {
    let read = |text: &str| Suite::in_folder(Folder::with(&[("t.toml", text)]).path());
    assert_eq!(read(&format!("\u{feff}{}", TASK.replace('\n', "\r\n"))).unwrap().tasks()[0].id(), "greet");
    for (text, expected) in
        [(TASK.replace("prompt", "promt"), "t.toml, line 3"), (TASK.replace("\"out.txt\" =", "\"../out\" ="), "../out")]
    {
        let problem = read(&text).unwrap_err().to_string();
        assert!(problem.contains(expected), "{problem}");
    }
}
