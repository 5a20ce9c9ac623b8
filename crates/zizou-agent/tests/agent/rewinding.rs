//! Going back to an earlier prompt, and going on in a copy.

use zizou_agent::journal::Direction;
use zizou_agent::{Rewind, RewindError, saved_sessions};

use crate::*;

/// A session whose two prompts have made the files `a` and `b`. The model has one more answer.
async fn two_jobs(folder: &Folder, state: &Folder) -> (Session, ScriptedModel) {
    let model = passing([write("a", "1\n"), done(), run("touch b"), done(), done()]);
    model.push(Stage::Verify, Ok(verdict(true, "Fine.")));
    let mut session = unattended(folder, &model).state_folder(state.path()).build().unwrap();
    turn(&mut session, "First job").await;
    turn(&mut session, "Second job").await;
    (session, model)
}

/// Which of the two prompts the next request holds.
async fn remembered(session: &mut Session, model: &ScriptedModel) -> [bool; 2] {
    turn(session, "Next").await;
    let request = model.requests().pop().unwrap().text();
    ["First job", "Second job"].map(|prompt| request.contains(prompt))
}

#[tokio::test]
async fn the_talk_and_the_files_go_back_together_or_apart() {
    for (turns, what, files, talk) in [
        (1, Rewind::Both, [true, false], [true, false]),
        (2, Rewind::Both, [false, false], [false, false]),
        (1, Rewind::Talk, [true, true], [true, false]),
        (2, Rewind::Files, [false, false], [true, true]),
    ] {
        let (folder, state) = (Folder::empty(), Folder::empty());
        let (mut session, model) = two_jobs(&folder, &state).await;
        session.rewind(turns, what, false).unwrap();
        assert_eq!(["a", "b"].map(|name| folder.read(name).is_some()), files, "{what:?}");
        assert_eq!(remembered(&mut session, &model).await, talk, "{what:?}");
    }
}

#[tokio::test]
async fn a_rewind_outlives_the_process_and_loses_nothing() {
    let (folder, state) = (Folder::empty(), Folder::empty());
    let (mut session, model) = two_jobs(&folder, &state).await;
    assert_eq!(session.rewind(1, Rewind::Both, false).unwrap().prompt, "Second job");
    let id = session.id().to_owned();
    drop(session);

    let mut session = unattended(&folder, &model).state_folder(state.path()).resume(id).build().unwrap();
    assert_eq!(session.prompts(), ["First job"]);
    session.cancel_rewind().unwrap();
    session.revert(Direction::Redo, false).unwrap();
    assert!(folder.read("b").is_some());
    assert_eq!(remembered(&mut session, &model).await, [true, true]);
}

#[tokio::test]
async fn a_rewind_that_cannot_be_whole_does_nothing() {
    let (folder, state) = (Folder::empty(), Folder::empty());
    let (mut session, model) = two_jobs(&folder, &state).await;
    folder.write("a", "mine\n");
    assert!(matches!(session.rewind(2, Rewind::Both, false), Err(RewindError::Files(_))));
    for turns in [0, 3] {
        assert!(matches!(session.rewind(turns, Rewind::Both, false), Err(RewindError::OutOfRange(2))));
    }
    assert!(matches!(session.cancel_rewind(), Err(RewindError::NotRewound)));
    assert!(folder.read("b").is_some());
    assert_eq!(remembered(&mut session, &model).await, [true, true]);
}

#[tokio::test]
async fn a_fork_goes_on_without_its_origin() {
    let (folder, state) = (Folder::empty(), Folder::empty());
    let (origin, model) = two_jobs(&folder, &state).await;
    let fork = saved_sessions(folder.path(), state.path())[0].fork().unwrap();
    let mut fork = unattended(&folder, &model).state_folder(state.path()).resume(fork.id).build().unwrap();
    assert_eq!(remembered(&mut fork, &model).await, [true, true]);
    assert_eq!((origin.prompts().len(), fork.prompts().len()), (2, 3));
}
