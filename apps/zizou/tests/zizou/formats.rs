//! What a release stored must open, whole, in every later one. The files in the `format-` folders never change.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use zizou_agent::Settings;
use zizou_agent::journal::project_key;

use crate::*;

const SESSION: &str = "20261226-0f9c6fe0";

fn frozen(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/zizou/format-1").join(name)
}

/// Where Zizou keeps a frozen file.
fn place(desk: &Desk, name: &str) -> PathBuf {
    let (key, state) = (project_key(desk.project.path()), desk.home.join(".local/state/zizou"));
    match name {
        "grants.toml" => desk.home.join(format!(".config/zizou/grants/{key}.toml")),
        "session.jsonl" => state.join(format!("sessions/{key}/{SESSION}.jsonl")),
        "spend.jsonl" => state.join(name),
        "undo.json" => desk.project.join(format!(".zizou/undo/{SESSION}.json")),
        blob if blob.starts_with("blobs-1/") => state.join(format!("undo/{key}/{blob}")),
        setting => desk.home.join(".config/zizou").join(setting),
    }
}

/// A plan of two steps was run here, and the second was undone.
fn thawed(replies: impl IntoIterator<Item = Said>) -> Desk {
    let desk = Desk::new(replies);
    for entry in [frozen(""), frozen("blobs-1")].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap()) {
        let path = entry.unwrap().path();
        if let Ok(bytes) = fs::read(&path) {
            desk.home.write(place(&desk, path.strip_prefix(frozen("")).unwrap().to_str().unwrap()), bytes);
        }
    }
    for (name, text) in [("tax.py", "RATE = 21\n"), ("old.txt", "kept\n")] {
        desk.project.write(name, text);
        fs::set_permissions(desk.project.join(name), Permissions::from_mode(0o644)).unwrap();
    }
    desk
}

#[test]
fn the_session_opens_with_its_settings_key_and_grants() {
    let desk = thawed([Said::call("runBash", json!({"command": "touch granted"}))]);
    let ran = Ran::of(desk.command(&["--continue", "--json", "-p", "Go on"]).env_remove("GROQ_API_KEY"));
    assert_eq!((ran.code, &ran.json()["usage"]["cost"]["kind"]), (0, &json!("exact")), "{}", ran.stderr);
    assert!(desk.project.join("granted").exists() && !ran.stdout.contains("damaged"));
    let request = &desk.server.received()[0];
    assert_eq!(
        (request.header("authorization"), &request.body["max_completion_tokens"]),
        ("Bearer a-stored-key", &json!(3_000))
    );
    for said in ["Raise the tax", "Edited tax.py.", "rm old.txt", "Tidied.", "Undid: Tidy up"] {
        assert!(request.contains(said), "{said}");
    }
}

#[test]
fn the_undo_stack_moves_both_ways() {
    let desk = thawed([]);
    assert_eq!((desk.run(&["redo"]).code, desk.project.read("new.txt")), (0, Some("new\n".into())));
    assert_eq!([desk.run(&["undo"]).code, desk.run(&["undo"]).code], [0, 0]);
    assert_eq!(
        [desk.project.read("tax.py"), desk.project.read("old.txt")],
        ["RATE = 20\n", "kept\n"].map(|text| Some(text.into()))
    );
}

#[test]
fn the_spend_history_adds_up() {
    assert!(thawed([]).run(&["usage"]).stdout.contains("$0.0028"));
}

#[test]
fn a_newer_file_is_refused_and_left_as_it_is() {
    let turn = ["--continue", "-p", "Go on"];
    for (name, arguments) in [
        ("config.toml", &turn[..]),
        ("keys.toml", &turn),
        ("grants.toml", &turn),
        ("session.jsonl", &turn),
        ("spend.jsonl", &["usage"]),
        ("undo.json", &["undo"]),
    ] {
        let desk = thawed([]);
        let newer = fs::read_to_string(frozen(name))
            .unwrap()
            .replace("format = 1", "format = 99")
            .replace("\"format\":1", "\"format\":99");
        fs::write(place(&desk, name), &newer).unwrap();
        let ran = desk.run(arguments);
        assert!(ran.code != 0 && ran.stderr.contains("newer Zizou"), "{name}: {}", ran.stderr);
        assert_eq!(fs::read_to_string(place(&desk, name)).unwrap(), newer);
    }
}

/// A ladder's second rung raised the tax here, and a second prompt was rewound.
fn thawed_from_format_2() -> Desk {
    const SESSION: &str = "20261231-ca8d71e9";
    let (desk, folder) = (Desk::new([]), frozen("../format-2"));
    let key = project_key(desk.project.path());
    let mut places = vec![
        ("chosen.toml".to_owned(), format!(".config/zizou/projects/{key}.toml")),
        ("accounts.json".to_owned(), format!(".local/state/zizou/setup/{key}.json")),
        ("session.jsonl".to_owned(), format!(".local/state/zizou/sessions/{key}/{SESSION}.jsonl")),
        ("undo.jsonl".to_owned(), format!(".local/state/zizou/undo/{key}/sessions/{SESSION}.jsonl")),
    ];
    for blob in fs::read_dir(folder.join("blobs-1")).unwrap() {
        let name = format!("blobs-1/{}", blob.unwrap().file_name().display());
        places.push((name.clone(), format!(".local/state/zizou/undo/{key}/{name}")));
    }
    places.into_iter().for_each(|(name, place)| desk.home.write(place, fs::read(folder.join(name)).unwrap()));
    desk.project.write("tax.py", "RATE = 21\n");
    fs::set_permissions(desk.project.join("tax.py"), Permissions::from_mode(0o644)).unwrap();
    desk
}

#[test]
fn a_session_of_format_2_opens_on_its_branch_with_its_check_and_accounts() {
    let desk = thawed_from_format_2();
    let ran = desk.run(&["--continue", "--model", "groq:m", "--json", "-p", "Go on"]);
    assert!(ran.code == 0 && !ran.stdout.contains("damaged"), "{}", ran.stderr);
    let request = &desk.server.received()[0];
    let said = ["Raise the tax", "Edited tax.py.", "Edited it wrongly.", "Add a file"];
    assert_eq!(said.map(|text| request.contains(text)), [true, true, false, false]);
    assert!(desk.run(&["-p", "/check"]).stdout.contains("grep -qs 99"));
    assert_eq!(desk.run(&["setup"]).code, 0);
}

#[test]
fn the_undo_record_of_format_2_moves_both_ways_and_by_turns() {
    let desk = thawed_from_format_2();
    assert_eq!((desk.run(&["redo"]).code, desk.project.read("new.txt")), (0, Some("new\n".into())));
    assert_eq!([desk.run(&["rewind", "--cancel"]).code, desk.run(&["rewind", "--turns", "2"]).code], [0, 0]);
    assert_eq!((desk.project.read("tax.py"), desk.project.read("new.txt")), (Some("RATE = 20\n".into()), None));
}

#[test]
fn the_newer_settings_and_a_tuned_ladder_are_read() {
    let desk = Desk::new([]);
    desk.home.write(".config/zizou/config.toml", fs::read(frozen("../format-2/config.toml")).unwrap());
    let load =
        || Settings::from_variables(desk.project.path(), [("HOME", desk.home.path().to_str().unwrap())]).unwrap();
    let ladder = |settings: &Settings| settings.ladder.iter().map(ToString::to_string).collect::<Vec<_>>();
    let settings = load();
    assert_eq!((ladder(&settings), settings.mcp.len()), (vec!["groq:cheap".into(), "groq:dear".into()], 2));

    let tuned = format!(".config/zizou/projects/{}.toml", project_key(desk.project.path()));
    desk.home.write(tuned, fs::read(frozen("../format-2/tuned.toml")).unwrap());
    assert_eq!(ladder(&load()), ["groq:tuned", "groq:dear"]);
}
