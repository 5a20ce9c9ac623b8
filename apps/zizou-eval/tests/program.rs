//! The real program, against a model server on loopback.

#![allow(clippy::unwrap_used, reason = "a helper that cannot do its job fails the test")]

use std::process::Command;

use serde_json::json;
use zizou_testkit::{Answer, Folder, Format, Ran, Received, Said, Server};

const TASK: &str = r#"
id = "greet"
prompt = "Write hello to out.txt."
tags = ["manners"]
assertions = [{ file_contains = { path = "out.txt", text = "hello" } }]

[solution]
"out.txt" = "hello"
"#;

struct Desk {
    project: Folder,
    home: Folder,
    server: Server,
}

impl Desk {
    fn new(respond: fn(&Received) -> Answer) -> Self {
        let project = Folder::with(&[("tasks/greet.toml", TASK)]);
        Self { project, home: Folder::empty(), server: Server::start(respond) }
    }

    fn run(&self, arguments: &str) -> Ran {
        let mut command = Command::new(env!("CARGO_BIN_EXE_zizou-eval"));
        command.args(arguments.split(' ')).current_dir(self.project.path());
        command.env_clear().envs(self.server.variables("gsk-for-a-test"));
        command.env("HOME", self.home.path()).env("PATH", std::env::var_os("PATH").unwrap());
        Ran::of(&mut command)
    }
}

/// The model `able` does the work, and any other only says so.
fn two_models(request: &Received) -> Answer {
    let reply = if request.header("x-zizou-stage") == "verify" {
        Said::call("reportVerdict", json!({"passed": true, "reason": "Fine."}))
    } else if request.body["model"] == "able" && !request.contains("tool_call_id") {
        Said::call("writeFile", json!({"path": "out.txt", "content": "hello"}))
    } else {
        Said::text("It is done.")
    };
    reply.answer(Format::Chat)
}

#[test]
fn a_matrix_is_graded_by_the_disk_and_its_report_is_read_again_for_free() {
    let desk = Desk::new(two_models);
    let ran = desk.run("--tasks tasks --matrix groq:boastful,groq:able --repeat 2 --json");
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    let report = ran.json();
    let passes = |model| report["models"].as_array().unwrap().iter().find(|row| row["model"] == model).unwrap();
    assert_eq!((&passes("groq:able")["passed"], &passes("groq:boastful")["passed"]), (&json!(2), &json!(0)));

    let calls = desk.server.received().len();
    assert_eq!(desk.run("report --json").json(), report);
    assert_eq!(desk.server.received().len(), calls);
}

#[test]
fn min_pass_decides_the_exit_code() {
    let desk = Desk::new(two_models);
    assert_eq!(desk.run("--tasks tasks --model groq:able --min-pass 100").code, 0);
    let ran = desk.run("--tasks tasks --model groq:boastful --min-pass 1");
    assert_eq!(ran.code, 1);
    assert!(ran.stderr.contains("less than 1%"), "{}", ran.stderr);
}

#[test]
fn a_bad_key_is_the_provider_s_failure_and_not_the_model_s() {
    let desk = Desk::new(|_| Answer::new(401, json!({"error": {"message": "Invalid API Key"}})));
    let ran = desk.run("--tasks tasks --model groq:able --json");
    let report = ran.json();
    assert_eq!((ran.code, &report["models"][0]["runs"], &report["models"][0]["lost"]), (3, &json!(0), &json!(1)));
}

#[test]
fn bad_input_is_named_before_any_call() {
    let desk = Desk::new(two_models);
    let ran = desk.run("--tasks tasks --model groq:able --tag maners");
    assert!(ran.code == 2 && ran.stderr.contains("choose from manners"), "{}", ran.stderr);

    desk.project.write("tasks/greet.toml", TASK.replace("tags", "tag"));
    let ran = desk.run("validate --tasks tasks");
    assert!(ran.code == 1 && ran.stderr.contains("greet.toml, line 4, key `tag`"), "{}", ran.stderr);
    assert!(desk.server.received().is_empty());
}

#[test]
fn a_paid_suite_is_forecast_from_the_one_before() {
    let desk = Desk::new(two_models);
    let prices =
        "[models.\"groq:able\"]\ncontext = 100000\nmax_output = 8000\nprice = { input = \"2\", output = \"10\" }";
    desk.home.write(".config/zizou/models.toml", prices);
    for expected in ["1 run: unknown", "1 run: ~$"] {
        let ran = desk.run("--tasks tasks --model groq:able");
        assert!(ran.stderr.contains(expected), "{}", ran.stderr);
    }
}

#[test]
fn a_local_model_is_forecast_only_once_it_has_a_price() {
    let desk = Desk::new(two_models);
    let provider = format!("[providers.mine]\napi = \"chat-completions\"\nbase_url = \"{}\"", desk.server.url());
    desk.home.write(".config/zizou/config.toml", provider);
    for (dollars, is_forecast) in [("0", false), ("2", true)] {
        let price = format!("price = {{ input = \"{dollars}\", output = \"{dollars}\" }}");
        desk.home.write(".config/zizou/models.toml", format!("[models.\"mine:able\"]\ncontext = 100000\n{price}"));
        let ran = desk.run("--tasks tasks --model mine:able");
        assert_eq!(ran.stderr.contains("forecast for"), is_forecast, "{}", ran.stderr);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_is_piped_into_the_project_is_no_change_to_it() {
    let desk = Desk::new(two_models);
    desk.project.write("log.txt", "");
    let line = "set -o pipefail; \"$0\" --tasks tasks --agent 'sleep 0.2; :' --repeat 2 2>&1 | cat | tee log.txt";
    let mut command = Command::new("bash");
    command.args(["-c", line, env!("CARGO_BIN_EXE_zizou-eval")]).current_dir(desk.project.path());
    command.env_clear().env("HOME", desk.home.path()).env("PATH", std::env::var_os("PATH").unwrap());
    let ran = Ran::of(&mut command);
    assert_eq!(ran.code, 0, "{}", ran.stdout);
}

const PRICES: &str = r#"
[models."groq:boastful"]
context = 100000
max_output = 8000
price = { input = "0.1", output = "0.5" }

[models."groq:able"]
context = 100000
max_output = 8000
price = { input = "20", output = "100" }
"#;

/// `able` does every task. Any other model does the easy ones, and writes something wrong for the rest.
fn easy_and_hard(request: &Received) -> Answer {
    let is_able = request.body["model"] == "able" || request.contains("An easy one");
    let reply = if request.header("x-zizou-stage") == "verify" {
        Said::call("reportVerdict", json!({"passed": true, "reason": "Fine."}))
    } else if request.contains("tool_call_id") {
        Said::text("It is done.")
    } else {
        Said::call("writeFile", json!({"path": "out.txt", "content": if is_able { "hello" } else { "wrong" }}))
    };
    reply.answer(Format::Chat)
}

fn desk_to_tune(check: &str) -> Desk {
    let desk = Desk::new(easy_and_hard);
    desk.home.write(".config/zizou/models.toml", PRICES);
    let task = TASK.replace("tags", &format!("check = '{check}'\ntags"));
    desk.project.write("tasks/easy.toml", task.replace("greet", "easy").replace("Write", "An easy one: write"));
    desk.project.write("tasks/greet.toml", task);
    desk
}

#[test]
fn tuning_recommends_a_ladder_only_if_the_check_catches_wrong_work() {
    for (check, recommended, catch_rate) in
        [("! grep -qs wrong out.txt", json!(["groq:boastful", "groq:able"]), 1.0), ("true", json!(["groq:able"]), 0.0)]
    {
        let tuning = desk_to_tune(check).run("tune --tasks tasks --matrix groq:able,groq:boastful --json").json();
        assert_eq!(tuning["recommended"], recommended, "{tuning}");
        let rates: Vec<_> =
            tuning["options"].as_array().unwrap().iter().filter_map(|it| it["catch_rate"].as_f64()).collect();
        assert_eq!(rates, [catch_rate]);
    }
}

#[test]
fn a_real_ladder_does_what_its_replay_forecast() {
    let desk = desk_to_tune("! grep -qs wrong out.txt");
    let tuning = desk.run("tune --tasks tasks --matrix groq:able,groq:boastful --apply --json").json();
    let replayed = tuning["options"].as_array().unwrap().iter().find(|it| it["models"] == tuning["recommended"]);
    for flags in ["--json", "--json --ladder groq:boastful,groq:able"] {
        let report = desk.run(&format!("--tasks tasks {flags}")).json();
        let row = &report["models"][0];
        assert_eq!(row["model"], "groq:boastful → groq:able");
        assert_eq!(
            [&row["pass_rate"], &row["cost_per_task"]],
            ["pass_rate", "cost_per_task"].map(|key| &replayed.unwrap()[key])
        );
    }
    assert!(desk.run("report").stdout.contains("had an attempt fail in 1 of 2 runs"));
    assert_eq!(desk.run("--tasks tasks --model groq:boastful --json").json()["models"][0]["pass_rate"], 0.5);
}

#[test]
fn each_try_has_the_task_s_whole_budget() {
    let desk = desk_to_tune("! grep -qs wrong out.txt");
    let task = desk.project.read("tasks/greet.toml").unwrap();
    desk.project.write("tasks/greet.toml", task.replace("tags", "budget = { max_tool_calls = 1 }\ntags"));
    let report = desk.run("--tasks tasks --task greet --model groq:boastful --tries 3 --json").json();
    let run = &report["runs"][0];
    assert_eq!(
        [&run["model"], &run["category"], &run["failed_attempts"]],
        [&json!("groq:boastful ×3"), &json!("assertion"), &json!(3)]
    );
}

/// It reads `AGENTS.md` and the skill's notes, and does the work if it has met both of their secrets.
fn well_briefed(request: &Received) -> Answer {
    let read = |path: &str| Said::call("readFile", json!({"path": path}));
    let messages = request.body["messages"].as_array().unwrap();
    let results: Vec<_> =
        messages.iter().filter_map(|it| it["content"].as_str().filter(|_| it["role"] == "tool")).collect();
    let reply = match results[..] {
        _ if request.header("x-zizou-stage") == "verify" => {
            Said::call("reportVerdict", json!({"passed": true, "reason": "Fine."}))
        }
        [] => Said::call("skill", json!({"name": "greet"})),
        [skill] => read(&format!("{}/notes.txt", skill.split('"').nth(3).unwrap_or_default())),
        [_, _] => read("AGENTS.md"),
        [_, _, _] if request.contains("SECRET-RULE") && request.contains("SECRET-NOTE") => {
            Said::call("writeFile", json!({"path": "out.txt", "content": "hello"}))
        }
        _ => Said::text("It is done."),
    };
    reply.answer(Format::Chat)
}

#[test]
fn an_arm_lacks_one_part_of_the_set_up_and_cannot_find_it_in_the_workspace() {
    let desk = Desk::new(well_briefed);
    desk.project.write("AGENTS.md", "SECRET-RULE");
    desk.project.write(".agents/skills/greet/SKILL.md", "---\ndescription: Greets\n---\nRead notes.txt.");
    desk.project.write(".agents/skills/greet/notes.txt", "SECRET-NOTE");
    desk.project.write("tasks/greet.toml", format!("{TASK}[fixture]\n'AGENTS.md' = 'An older SECRET-RULE'"));

    let ran = desk.run("--tasks tasks --model groq:able --without AGENTS.md --without skill:greet --json");
    let report = ran.json();
    let passed: Vec<_> = report["runs"].as_array().unwrap().iter().filter(|run| run["passed"] == true).collect();
    assert!(report["models"][2].is_object() && passed.len() == 1 && passed[0]["model"] == "groq:able", "{report}");
    let text = desk.run("report").stdout;
    assert!(text.contains("groq:able without AGENTS.md differs from groq:able by -100 points"), "{text}");

    for (flags, passes) in [("--json", false), ("--json --with-setup", true)] {
        assert_eq!(desk.run(&format!("--tasks tasks --model groq:able {flags}")).json()["runs"][0]["passed"], passes);
    }
    let ran = desk.run("--tasks tasks --model groq:able --without skill:absent");
    assert!(ran.code == 2 && ran.stderr.contains("zizou setup"), "{}", ran.stderr);
}

#[test]
fn a_server_that_did_not_start_is_named_in_the_report() {
    let desk = Desk::new(two_models);
    desk.home.write(".config/zizou/config.toml", "[mcp.desk]\ncommand = ['false']");
    let text = desk.run("--tasks tasks --model groq:able --without mcp:desk").stdout;
    assert!(text.contains("In 1 run: the MCP server desk is left out"), "{text}");
}

#[test]
fn a_tuning_is_replayed_and_applied_without_another_call() {
    let desk = desk_to_tune("true");
    assert!(desk.run("tune --tasks tasks --matrix groq:able").stderr.contains("from 2 to 8 models"));
    desk.run("tune --tasks tasks --matrix groq:able,groq:boastful");
    let calls = desk.server.received().len();
    let ran = desk.run("tune --replay --max-loss 100 --apply");
    assert!(ran.code == 0 && ran.stdout.contains("Recommended: groq:boastful."), "{}{}", ran.stdout, ran.stderr);
    assert_eq!(desk.server.received().len(), calls);
    assert_eq!(desk.run("--tasks tasks --json").json()["models"][0]["model"], "groq:boastful");
}

#[test]
fn a_model_that_got_worse_is_told_from_chance_and_a_changed_task_is_left_out() {
    let desk = Desk::new(two_models);
    for number in 0..6 {
        desk.project.write(format!("tasks/{number}.toml"), TASK.replace("greet", &format!("greet-{number}")));
    }
    desk.project.write(".zizou/old.json", desk.run("--tasks tasks --model groq:able --json").stdout);
    assert!(desk.run("report --against .zizou/old.json").stderr.contains("is the latest report"));

    desk.project.write("tasks/greet.toml", TASK.replace("Write", "Please write"));
    desk.run("--tasks tasks --model groq:boastful");
    let ran = desk.run("report --against .zizou/old.json --json");
    assert_eq!(
        (ran.code, &ran.json()["models"][0]["trend"], &ran.json()["left_out"]),
        (1, &json!("worse"), &json!(["greet"]))
    );

    desk.run("--tasks tasks --task greet-0 --model groq:boastful");
    let ran = desk.run("report --against .zizou/old.json");
    assert!(ran.code == 0 && ran.stdout.contains("too close to call"), "{}", ran.stdout);
}

#[test]
fn a_flag_that_tune_would_ignore_is_refused_before_anything_is_spent() {
    let desk = Desk::new(two_models);
    let ran = desk.run("--tasks tasks --resume tune --matrix groq:boastful,groq:able --yes");
    assert!(ran.code == 2 && ran.stderr.contains("--resume has no effect before `tune`"), "{}", ran.stderr);
    assert!(desk.server.received().is_empty());
}
