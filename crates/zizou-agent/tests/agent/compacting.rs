//! Making room in the window.

use crate::*;

const SUMMARY: &str = "It read some files.";

fn with_window(model: ScriptedModel, tokens: u64) -> ScriptedModel {
    model.with_info(|info| info.context = tokens)
}

/// A reply that takes about 2,000 tokens by itself, which no dropping of output can free.
fn long_reply_reading(path: &str) -> Reply {
    Reply::text("word ".repeat(1_400)).and_call("readFile", json!({"path": path}))
}

#[tokio::test]
async fn near_the_end_of_the_window_old_output_goes_and_recent_output_stays() {
    let folder = Folder::empty();
    for n in 0..6 {
        folder.write(format!("f{n}"), format!("line of file {n}\n").repeat(600));
    }
    let model = with_window(building((0..6).map(|n| read(&format!("f{n}"))).chain([done()])), 20_000);
    let (_, events) = turn(&mut unattended(&folder, &model).build().unwrap(), "Read them").await;
    assert_eq!(events.iter().filter(|event| matches!(event, Event::Compacted { .. })).count(), 1);

    let requests = model.requests();
    assert!(requests[4].text().contains("line of file 0"));
    assert_eq!([0, 4, 5].map(|n| requests[6].text().contains(&format!("line of file {n}"))), [false, true, true]);
}

#[tokio::test]
async fn a_summary_keeps_the_request_and_the_conventions_word_for_word_and_is_resumed() {
    let (folder, state) =
        (Folder::with(&[("web/AGENTS.md", "Use tabs."), ("web/a", "a"), ("b", "b")]), Folder::empty());
    let reads = ["web/a", "b", "web/a", "b"].map(long_reply_reading);
    let model = with_window(building(reads.into_iter().chain([done(), done()])), 11_000);
    let model = model.then(Stage::Compact, Reply::text(SUMMARY));
    let open = || unattended(&folder, &model).state_folder(state.path());
    let id = one_turn(open(), "THE-REQUEST").await.session;

    let live = requests(&model, Stage::Build).pop().unwrap();
    let opening = live.messages[0].text();
    assert!([SUMMARY, "THE-REQUEST", "Use tabs."].iter().all(|text| opening.contains(text)), "{opening}");
    assert!(live.messages.len() < 9);

    one_turn(open().resume(id), "Next").await;
    assert!(model.requests().pop().unwrap().messages.starts_with(&live.messages));
}

#[tokio::test]
async fn compacting_on_request_leaves_only_a_summary_and_forgets_what_was_read() {
    let folder = Folder::with(&[("a", "old")]);
    let replies = [long_reply_reading("a"), done(), write("a", "new"), done(), done()];
    let model = building(replies).then(Stage::Compact, Reply::text(SUMMARY));
    let mut session = unattended(&folder, &model).build().unwrap();
    turn(&mut session, "Read it").await;
    assert_eq!(session.compact().outcome().await.unwrap().usage.calls, 1);
    assert_eq!(session.compact().outcome().await.unwrap().usage.calls, 0);

    turn(&mut session, "Replace it").await;
    let after = requests(&model, Stage::Build)[2].text();
    assert!(after.contains(SUMMARY) && after.contains("<repo-map>") && !after.contains("word word"), "{after}");
    assert_eq!(folder.read("a").unwrap(), "old");
}

#[tokio::test]
async fn a_refused_size_drops_even_recent_output_and_then_gives_up() {
    let folder = Folder::with(&[("long.txt", &"a line of text\n".repeat(1_000))]);
    let model = building([read("long.txt")]);
    model.push(Stage::Build, failure(ErrorKind::ContextOverflow));
    model.push(Stage::Build, failure(ErrorKind::ContextOverflow));
    broken_turn(&mut unattended(&folder, &model).build().unwrap(), "Read it").await;
    assert_eq!(told(&model).iter().map(|text| text.contains("a line")).collect::<Vec<_>>(), [true, false]);
}
