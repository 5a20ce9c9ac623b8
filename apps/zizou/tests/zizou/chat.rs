use rustix::process::{Pid, Signal, kill_process};
use zizou_testkit::Terminal;

use crate::*;

fn open(command: &Command) -> Terminal {
    let mut chat = Terminal::start(command, 100, 30);
    chat.wait_for("Build");
    chat
}

/// By the window's latest title.
fn is_idle(chat: &Terminal) -> bool {
    chat.written.rfind("Ready ·") > chat.written.rfind("Working ·")
}

#[test]
fn every_way_out_hands_the_terminal_back() {
    let desk = Desk::new([]);
    for (keys, code) in [("/exit\r", 0), ("\x03\x03", 0), ("\x04", 0), ("", 130)] {
        let mut chat = open(&desk.command(&[]));
        assert!(!chat.is_restored());
        match keys {
            "" => kill_process(Pid::from_raw(chat.process_id() as i32).unwrap(), Signal::TERM).unwrap(),
            keys => chat.send(keys),
        }
        assert_eq!((chat.exit_code(), chat.is_restored()), (code, true), "{keys:?}");
    }
}

#[test]
fn a_turn_is_shown_undone_and_there_again_on_resuming() {
    let desk = Desk::new([write("a.txt", "first draft\n")]);
    let mut chat = open(&desk.command(&["--yes", "Write it"]));
    chat.wait_for("1 file +1 -0");
    chat.send("/undo\r");
    chat.wait_for("Undid: Write it");
    assert_eq!(desk.project.read("a.txt"), None);
    chat.send("/exit\r");
    chat.exit_code();
    open(&desk.command(&["--continue"])).wait_for("first draft");
}

#[test]
fn evals_in_the_chat_measure_the_ladder_that_it_is_on() {
    let desk = Desk::new([]);
    let task = "id = \"one\"\nprompt = \"Go.\"\nassertions = [{ file_exists = \"a\" }]";
    desk.project.write("evals/tasks/one.toml", task);
    let mut chat = open(&desk.command(&["--ladder", "groq:cheap,groq:dear"]));
    chat.send("/evals one\r");
    chat.wait_for("forecast for groq:cheap → groq:dear");
}

#[test]
fn an_unmarked_paste_is_one_draft_and_the_editor_can_change_it() {
    let desk = Desk::new([]);
    let mut chat = open(desk.command(&[]).env("EDITOR", "sed -i.old s/two/zwei/"));
    chat.send("one\r\ntwo\r\nthree");
    chat.wait_for("three");
    chat.send("\x07");
    chat.wait_for("zwei");
    chat.send("\r");
    chat.wait_for("All done.");
    assert!(desk.server.received()[0].contains(r"one\nzwei\nthree"));
}

#[test]
fn with_no_provider_a_key_is_taken_checked_and_stored_for_the_owner_alone() {
    let (desk, mut command) = (Desk::new([]), Command::new(env!("CARGO_BIN_EXE_zizou")));
    let lists_nothing = Server::start(|_| zizou_testkit::Answer::new(200, "{}"));
    command.current_dir(desk.project.path()).env("HOME", desk.home.path()).env("GROQ_BASE_URL", lists_nothing.url());
    let mut chat = open(command.env("OLLAMA_HOST", format!("{}/absent", lists_nothing.url())));
    chat.wait_for("Set up a model");
    chat.wait_until(|chat| !chat.screen().contains("Working"));
    chat.send("groq\r");
    chat.wait_for("Paste your groq API key");
    chat.send(&format!("\x1b[200~{KEY}\n\x1b[201~"));
    chat.wait_for("•••");
    chat.send("\r");
    chat.wait_for("[hosted]");
    let stored = desk.home.join(".config/zizou/keys.toml").metadata().unwrap();
    assert_eq!(std::os::unix::fs::PermissionsExt::mode(&stored.permissions()) & 0o777, 0o600);
    assert!(!chat.written.contains(KEY));
}

#[test]
fn a_key_in_a_prompt_stays_out_of_the_history() {
    let desk = Desk::new([]);
    let mut chat = open(&desk.command(&[&format!("Is {KEY} valid?")]));
    chat.wait_for("All done.");
    let mut files = std::fs::read_dir(desk.home.join(".local/state/zizou/history")).unwrap();
    let history = desk.home.read(files.next().unwrap().unwrap().path()).unwrap();
    assert!(history.contains("Is [key] valid?"), "{history}");
}

#[test]
fn a_prompt_is_rewound_through_the_picker_and_brought_back_into_a_fork() {
    let desk = Desk::new([write("a.txt", "first draft\n")]);
    let mut chat = open(&desk.command(&["--yes", "Write it"]));
    chat.wait_for("1 file +1 -0");
    for (keys, shown) in [("/rewind\r", "the latest"), ("\r", "What goes back?"), ("\r", "› Write it")] {
        chat.send(keys);
        chat.wait_until(|chat| chat.screen().contains(shown) && is_idle(chat));
    }
    assert_eq!((desk.project.read("a.txt"), chat.screen().contains("first draft")), (None, false));

    chat.send("\x15/rewind --cancel\r");
    chat.wait_for("first draft");
    chat.send("/fork\r");
    chat.wait_for("this is a fork");
    assert!(chat.screen().contains("first draft"));
    assert_eq!(desk.run(&["sessions"]).stdout.lines().count(), 2);
}
