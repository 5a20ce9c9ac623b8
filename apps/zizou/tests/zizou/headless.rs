use crate::*;

#[test]
fn stdout_has_the_answer_alone_and_undo_works_from_another_process() {
    let desk = Desk::new([write("a.txt", "x")]);
    let ran = desk.run(&["--yes", "-p", "Write it"]);
    assert_eq!((ran.code, ran.stdout.as_str()), (0, "All done.\n"));
    assert_eq!([desk.run(&["undo"]).code, desk.run(&["undo"]).code], [0, 1]);
    assert_eq!(desk.project.read("a.txt"), None);
}

#[test]
fn what_nobody_approved_is_refused_with_the_flag_that_would_allow_it() {
    let ran = Desk::new([write("a.txt", "x")]).run(&["--json", "-p", "Write it"]);
    assert_eq!((ran.code, &ran.json()["status"], &ran.json()["files"]), (1, &json!("failed"), &json!([])));
    assert!(ran.stderr.contains("--allow 'file(a.txt)'"), "{}", ran.stderr);
    let ran = Desk::new([Said::call("runBash", json!({"command": "echo $(touch x)"}))]).run(&["-p", "Go"]);
    assert!(ran.stderr.contains("--allow 'command(echo $(touch x))'"), "{}", ran.stderr);
}

#[test]
fn bad_set_up_exits_with_two_and_names_the_fix() {
    let desk = Desk::new([]);
    let without_terminal = desk.run(&[]);
    assert_eq!((without_terminal.code, without_terminal.stderr.contains("-p")), (2, true));
    desk.configure("\u{feff}\r\nmodle = \"groq:m\"\r\n");
    let broken = desk.run(&["-p", "Hi"]);
    assert_eq!(broken.code, 2);
    assert!(broken.stderr.contains("config.toml, line 2") && broken.stderr.contains("modle"), "{}", broken.stderr);
    desk.configure("model = \"grok:m\"\n");
    assert!(desk.run(&["-p", "Hi"]).stderr.contains("line 1, key `model`: there is no provider `grok`"));
}

#[test]
fn neither_a_key_nor_an_escape_sequence_reaches_the_terminal() {
    let desk = Desk::new([Said::call("runBash", json!({"command": "env; cat notes | tee copy"}))]);
    desk.project.write("notes", KEY);
    let ran = Ran::of(desk.command(&["--yes", "--json", "-p", "Go"]).env("ZIZOU_DEBUG", "prompts"));
    assert!(!ran.stdout.contains(KEY) && ran.stdout.contains("HOME=") && ran.stdout.contains("+[key]"));

    let desk = Desk::new([Said::call("readFile", json!({"path": "x\x1b[2Jy"})), Said::text("a\x1b[2Jb")]);
    let ran = desk.run(&["-p", "Go"]);
    assert!(ran.stdout.starts_with('a') && ran.stderr.contains("Read x"), "{}", ran.stderr);
    assert!(!ran.stdout.contains('\x1b') && !ran.stderr.contains('\x1b'));
}

#[test]
#[cfg(target_os = "linux")]
fn the_configured_network_holds_unless_a_flag_overrides_it() {
    let other = Server::start(|_| Said::text("Reached.").answer(Format::Chat));
    let fetch = || Said::call("runBash", json!({"command": format!("curl -s -d {{}} {}", other.url())}));
    for (flags, requests) in [(&[][..], 0), (&["--network", "open"], 1)] {
        let desk = Desk::new([fetch()]);
        desk.configure("network = \"none\"\n");
        desk.run(&[flags, &["--yes", "-p", "Go"]].concat());
        assert_eq!(other.received().len(), requests, "{flags:?}");
    }
}
